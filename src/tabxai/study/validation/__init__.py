"""Fitting a procedure on some rows and testing it on the others. `loop.validate` is the only code that does so."""
