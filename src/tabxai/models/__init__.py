"""Fitted models behind one interface, `Model`.

`learners` trains ours, `adapters` wraps a user's, and `trees` converts each library's trees for the kernels.
"""
