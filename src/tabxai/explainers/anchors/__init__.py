"""Anchors: per row, an if-then rule under which the model keeps its answer.

`space` knows the columns and the training rows, `budget` how much a search may draw, and `arena` runs the
compiled searches of many rows together, so that the model gets large batches.
"""

from tabxai.explainers.anchors.explainer import Anchors

__all__ = ["Anchors"]
