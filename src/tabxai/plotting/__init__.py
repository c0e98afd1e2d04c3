"""Drawing plain arrays on matplotlib axes, for explanations and the report. It is imported only to draw."""
