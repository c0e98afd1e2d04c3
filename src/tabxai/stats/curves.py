"""The points of ROC and calibration curves."""

from collections.abc import Callable, Iterator

import numpy as np

from tabxai.core.arrays import Array

_ROC_POINTS = 200
_ROWS_PER_BIN = 10


def roc_points(has: Array, risks: Array, weights: Array | None = None) -> list[tuple[float, float]]:
    """The false and true positive rates. There are none if all rows are alike."""
    from sklearn.metrics import roc_curve  # slow to load, and only a study needs it

    if has.all() or not has.any():
        return []
    false, true, _ = roc_curve(has, risks, sample_weight=weights)
    kept = np.unique(np.linspace(0, len(false) - 1, _ROC_POINTS).round().astype(int))
    return list(zip(false[kept], true[kept], strict=True))


def calibration_points(
    predicted: Array, observed: Array, mean: Callable[[Array], float] = np.mean
) -> Iterator[tuple[float, float, int]]:
    """For each tenth of the predictions, their mean, the mean outcome and the count."""
    n_bins = int(np.clip(len(predicted) // _ROWS_PER_BIN, 1, 10))
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, n_bins) / n_bins), predicted)
    for among in (bins == at for at in np.unique(bins)):
        yield float(predicted[among].mean()), float(mean(observed[among])), int(among.sum())
