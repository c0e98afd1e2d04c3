"""Explanations that the user brings: a function, or attributions that were computed beforehand."""
