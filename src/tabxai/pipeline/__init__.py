"""Whole jobs, from the user's arguments to a folder and a report. The API and the command line both call these."""
