"""LIME: the samples around a row, and the linear surrogate that is fitted to them."""
