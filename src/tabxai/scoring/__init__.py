"""Explain, perturb and score for one fitted model."""
