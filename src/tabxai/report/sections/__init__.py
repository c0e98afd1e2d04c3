"""One module for each part of a run's report. Each turns tables into blocks of the document."""
