"""Feature selection by OFEE, and the small models that are built on it."""
