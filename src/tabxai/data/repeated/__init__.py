"""Repeated measurements as one row for each patient and landmark, made of what was known by then."""
