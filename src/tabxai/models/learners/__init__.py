"""The built-in learners, one module per library."""
