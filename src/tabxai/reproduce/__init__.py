"""The experiments of the two papers, repeated and set beside their published figures."""
