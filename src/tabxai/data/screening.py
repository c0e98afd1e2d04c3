"""How well each column predicts the target alone."""

import numpy as np
from scipy.stats import rankdata

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema
from tabxai.core.streams import generator
from tabxai.core.task import Task
from tabxai.stats.censoring import with_chances
from tabxai.tasks import Survival
from tabxai.tasks.measures import R2

_FOLDS = 5
_MOST_BINS = 32
_MOST_LEVELS = 128  # rarer categories share a bin
_BLOCK = 1_000_000  # numbers held at a time


def score_of(y: Array, outputs: Array, task: Task) -> float:
    """AUROC, or R² for regression; NaN if `y` has one value.

    With several classes it is the AUROC of each against the rest, weighted by the class's share of rows.
    """
    task, y, weights = task.weighted(y)
    rows = _by_weight(weights)
    y, outputs = y[rows], np.asarray(outputs, dtype=np.float64).reshape(len(y), -1)[rows]
    if len(np.unique(y)) < 2:
        return float("nan")
    if task.discrimination == R2:
        return float(1 - np.mean((y - outputs[:, 0]) ** 2) / np.var(y))
    is_class = task.screening_targets(y)
    counts = is_class.sum(axis=0)
    lead = (_centred_ranks(outputs[:, task.reported_outputs]) * is_class).sum(axis=0)
    return float(_mean_auroc(lead, counts * (len(y) - counts), counts))


def alone_scores(schema: Schema, X: Rows, y: Array, task: Task, *, groups: Array | None = None) -> Array:
    """Each column's cross-validated `score_of`, and at least that of chance (0.5, or 0 for R²).

    Two small models are tried and the better counts: the mean target in each bin or category, where
    missing is a bin too, and for numbers a straight trend. The rows of a group share a fold.
    """
    if isinstance(task, Survival):
        task, y, weights = task.weighted(with_chances(X, schema.is_category, y, task.horizon))
        rows = _by_weight(weights)
        X, y, groups = X[rows], y[rows], rows if groups is None else groups[rows]
    scores = np.full(len(schema), task.discrimination.chance)
    if len(np.unique(y)) < 2:
        return scores
    fold = _folds(y, groups)
    targets = task.screening_targets(y)
    score = _r_squared if task.discrimination == R2 else _aurocs
    n_bins = int(np.clip(np.sqrt(len(y)) / 2, 3, _MOST_BINS))
    # Columns with equally many bins are scored together; 0 stands for numbers.
    levels = np.array([min(len(column.categories), _MOST_LEVELS) for column in schema.columns])
    for n_levels in np.unique(levels):
        size = (n_levels or n_bins) + 1
        step = max(1, _BLOCK // max(len(y), _FOLDS * targets.shape[1] * size**2))
        alike = np.flatnonzero(levels == n_levels)
        for start in range(0, len(alike), step):
            block = alike[start : start + step]
            values = X[:, block]
            values = np.where(np.isfinite(values), values, np.nan)
            bins = _category_bins(values, n_levels) if n_levels else _quantile_bins(values, n_bins)
            block_scores = score(None if n_levels else values, bins, size, targets, fold)
            scores[block] = np.fmax(scores[block], block_scores)
    return scores


def _by_weight(weights: Array) -> Array:
    """Row positions, each repeated about as often as its censoring weight, so that unweighted scores apply."""
    return np.repeat(np.arange(len(weights)), np.diff(weights.cumsum().round(), prepend=0).astype(np.intp))


def _folds(y: Array, groups: Array | None) -> Array:
    """Units are dealt out in the order of the target, so that every fold gets its share of it."""
    _, firsts, units = np.unique(
        np.arange(len(y)) if groups is None else groups, return_index=True, return_inverse=True
    )
    order = np.lexsort((generator("screening", 0).random(len(firsts)), y[firsts]))
    return (np.argsort(order) % _FOLDS)[units]


def _centred_ranks(values: Array) -> Array:
    """Half of (cells below − cells above) in each column. A missing cell ties with every other."""
    is_missing = np.isnan(values)
    ranks = rankdata(np.where(is_missing, np.inf, values), axis=0)
    return np.where(is_missing, 0.0, ranks - ((~is_missing).sum(axis=0) + 1) / 2)


def _quantile_bins(values: Array, n_bins: int) -> Array:
    is_missing = np.isnan(values)
    shares = _centred_ranks(values) / np.maximum((~is_missing).sum(axis=0), 1) + 0.5
    return np.where(is_missing, n_bins, shares * n_bins).astype(np.intp)


def _category_bins(values: Array, n_levels: int) -> Array:
    bins = np.full(values.shape, n_levels)
    for column, codes in zip(bins.T, values.T, strict=True):
        is_known = ~np.isnan(codes)
        known = codes[is_known].astype(np.intp)
        by_frequency = np.argsort(np.argsort(-np.bincount(known), kind="stable"))
        column[is_known] = np.minimum(by_frequency[known], n_levels - 1)
    return bins


def _bin_means(bins: Array, size: int, targets: Array, fold: Array) -> tuple[Array, Array, Array]:
    """As columns × outputs × folds × bins: the rows, the targets' sum, and the other folds' prediction."""
    shape = (bins.shape[1], _FOLDS, size)
    cells = ((np.arange(shape[0]) * _FOLDS + fold[:, None]) * size + bins).ravel()

    def total(weights: Array) -> Array:
        return np.bincount(cells, np.repeat(weights, shape[0]), int(np.prod(shape))).reshape(shape)

    counts = total(np.ones(len(bins)))[:, None]
    sums = np.stack([total(target) for target in targets.T], axis=1)
    other_counts, other_sums = (part.sum(axis=2, keepdims=True) - part for part in (counts, sums))
    prior = other_sums.sum(axis=3, keepdims=True) / np.maximum(other_counts.sum(axis=3, keepdims=True), 1)
    return counts, sums, np.where(other_counts > 0, other_sums / np.maximum(other_counts, 1), prior)


def _aurocs(numbers: Array | None, bins: Array, size: int, targets: Array, fold: Array) -> Array:
    """Each column's cross-validated AUROC, from pairs within a fold. Pooling the folds would bias it down."""
    counts, hits, means = _bin_means(bins, size, targets, fold)
    misses = counts - hits
    order = np.sign(means[..., :, None] - means[..., None, :])
    lead = (hits * (order @ misses[..., None])[..., 0]).sum(axis=(2, 3)) / 2
    if numbers is not None:
        rises = np.array(
            [_centred_ranks(numbers[fold == at]).T @ targets[fold == at] for at in np.unique(fold)]
        )
        lead = np.maximum(lead, (np.sign(rises.sum(axis=0) - rises) * rises).sum(axis=0))
    pairs = (hits[0].sum(axis=2) * misses[0].sum(axis=2)).sum(axis=1)
    return _mean_auroc(lead, pairs, targets.sum(axis=0))


def _mean_auroc(lead: Array, pairs: Array, counts: Array) -> Array:
    weights = np.where(pairs > 0, counts, 0)
    return 0.5 + (lead / np.maximum(pairs, 1)) @ weights / max(weights.sum(), 1)


def _r_squared(numbers: Array | None, bins: Array, size: int, targets: Array, fold: Array) -> Array:
    """Each column's cross-validated R². The targets must have mean 0 and variance 1."""
    counts, sums, means = _bin_means(bins, size, targets, fold)
    binned = (2 * means * sums - counts * means**2).sum(axis=(1, 2, 3)) / len(bins)
    if numbers is None:
        return binned
    centres = np.nansum(numbers, axis=0) / np.maximum((~np.isnan(numbers)).sum(axis=0), 1)
    x = np.nan_to_num(numbers - centres)
    errors = np.zeros(x.shape[1])
    for at in np.unique(fold):
        is_held = fold == at
        if is_held.all():
            return binned
        centre, level = x[~is_held].mean(axis=0), targets[~is_held].mean()
        fitted = x[~is_held] - centre
        spread = (fitted**2).sum(axis=0)
        slope = (targets[~is_held, 0] - level) @ fitted / np.where(spread > 0, spread, np.inf)
        errors += ((targets[is_held] - level - slope * (x[is_held] - centre)) ** 2).sum(axis=0)
    return np.maximum(binned, 1 - errors / len(x))
