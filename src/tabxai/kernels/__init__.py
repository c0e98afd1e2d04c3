"""Compiled loops over plain arrays. Each has a plain, slow twin in the tests."""
