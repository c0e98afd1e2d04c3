"""Signs that the numbers of a run may mislead. Each has a code, its evidence and what to do."""
