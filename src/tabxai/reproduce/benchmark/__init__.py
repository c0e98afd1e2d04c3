"""The benchmark paper's experiment, computed from the data and set beside its tables."""
