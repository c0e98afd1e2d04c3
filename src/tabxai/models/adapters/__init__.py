"""Users' own fitted models, from objects, functions or files, each turned into a `Model`."""
