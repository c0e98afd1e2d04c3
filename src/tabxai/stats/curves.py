"""The points of ROC and calibration curves."""

from collections.abc import Callable, Iterator

import numpy as np

from tabxai.core.arrays import Array

_ROC_POINTS = 200
_ROWS_PER_BIN = 10


def roc_points(has: Array, risks: Array, weights: Array | None = None) -> list[tuple[float, float]]:
    """The false and true positive rates. The list is empty if only one class occurs."""
    from sklearn.metrics import roc_curve  # slow to load, and only a study needs it

    if has.all() or not has.any():
        return []
    false, true, _ = roc_curve(has, risks, sample_weight=weights)
    thinned = np.unique(np.linspace(0, len(false) - 1, _ROC_POINTS).round().astype(int))
    return list(zip(false[thinned], true[thinned], strict=True))


def calibration_points(
    predicted: Array, observed: Array, mean: Callable[[Array], float] = np.mean
) -> Iterator[tuple[float, float, int]]:
    """For each tenth of the predictions, their mean, the mean outcome and the count."""
    n_bins = int(np.clip(len(predicted) // _ROWS_PER_BIN, 1, 10))
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, n_bins) / n_bins), predicted)
    for in_bin in (bins == index for index in np.unique(bins)):
        yield float(predicted[in_bin].mean()), float(mean(observed[in_bin])), int(in_bin.sum())
