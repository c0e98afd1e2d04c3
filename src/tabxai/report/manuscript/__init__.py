"""A run as the methods and results of a paper, and its supplement."""
