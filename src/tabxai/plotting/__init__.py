"""Plain arrays on matplotlib axes. Explanations and the report both draw with it, and load it only then."""
