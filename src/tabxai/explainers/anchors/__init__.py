"""Anchors: per row, an if-then rule under which the model keeps its answer.

`space` knows the predicates and the training rows, `search` grows one row's rule, and `arena` runs the
races of many rows together, so that the model gets large batches.
"""

from tabxai.explainers.anchors.explainer import Anchors

__all__ = ["Anchors"]
