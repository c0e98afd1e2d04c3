"""Interventional values of boosted trees on the scale of their probabilities."""

import numpy as np
from scipy.special import expit, softmax

from tabxai.core.arrays import Array
from tabxai.models.trees.layout import Layout
from tabxai.models.trees.shapley import ShapleyValues

_POINTS = 96


def in_probabilities(
    shapley: ShapleyValues, layout: Layout, inputs: Array, background: Array, classes: Array
) -> Array:
    """Against each background row, the values of each margin times the probability's mean slope between the two rows."""
    margins, total = layout.margins(inputs), np.zeros(())
    for other, start in zip(background, layout.margins(background), strict=True):
        for margin, slopes in enumerate(_mean_slopes(start, margins - start, classes).T):
            total = total + slopes[:, None] * shapley.against(inputs, other[None], margin)
    return total / len(background)


def _mean_slopes(start: Array, gaps: Array, classes: Array) -> Array:
    if len(start) == 1:
        is_near = np.abs(gaps) < 1e-5
        middle = expit(start + gaps / 2)
        slopes = np.where(
            is_near, middle * (1 - middle), (expit(start + gaps) - expit(start)) / np.where(is_near, 1, gaps)
        )
        return np.where(classes[:, None] == 1, slopes, -slopes)
    points, weights = np.polynomial.legendre.leggauss(_POINTS)
    shares = softmax(start + (points[:, None, None] + 1) / 2 * gaps, axis=2)
    explained, is_explained = (
        shares[:, np.arange(len(gaps)), classes, None],
        classes[:, None] == np.arange(len(start)),
    )
    return np.einsum("p,prm->rm", weights / 2, explained * (is_explained - shares))
