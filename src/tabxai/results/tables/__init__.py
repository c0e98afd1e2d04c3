"""From a study's output to the rows of its tables. Nothing here trains or explains."""
