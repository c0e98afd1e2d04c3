"""Settings and profiles, the plan of work, running it, and the run folder. It gives plain tables."""
