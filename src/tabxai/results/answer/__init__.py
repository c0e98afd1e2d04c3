"""What a reader came for: whether the model is good, what may be said, which explainer to use, and what next."""
