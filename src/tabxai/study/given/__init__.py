"""The kinds of model that are given, and not trained."""
