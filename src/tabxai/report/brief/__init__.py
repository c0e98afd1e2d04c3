"""A run in about one screen, under the names that the flags use."""
