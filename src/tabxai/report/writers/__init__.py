"""One module for each format. Only these know markup, and they escape all text."""
