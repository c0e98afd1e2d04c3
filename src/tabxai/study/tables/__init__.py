"""From scored cells to the plain tables of a run."""
