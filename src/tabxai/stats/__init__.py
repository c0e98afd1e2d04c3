"""Statistics on plain arrays: intervals, paired tests and measures of performance. Nothing here knows a study."""
