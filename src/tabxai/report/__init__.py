"""Results as a document.

`sections` make the report of a run, `brief` its summary for the terminal, and `selection` that of a selection.
They all give plain blocks, which `writers` turn into HTML, LaTeX, Word or terminal text.
"""
