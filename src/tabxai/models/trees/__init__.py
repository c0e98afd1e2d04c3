"""Tree models: one converter per library into `Forest`, and the fast path that proves itself."""
