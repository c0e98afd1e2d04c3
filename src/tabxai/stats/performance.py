"""How well a model predicts. Each measure takes resamples × rows of weights, so a bootstrap is one call."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from tabxai.core.arrays import Array, ratio
from tabxai.stats.intervals import small_sample_factor

_SMALLEST_RISK = 0.001
_ROUNDING = 1e-16
_NEWTON_STEPS = 30
_FEWEST_PAIRS = 4  # within the splits, for each row of the rarer side


def regression_measures(y: Array, predicted: Array, weights: Array) -> dict[str, Array]:
    centred = y - y.mean()
    errors = predicted - y
    squared, absolute, mean, square = _means(
        weights, np.column_stack([errors**2, np.abs(errors), centred, centred**2])
    ).T
    variance = square - mean**2
    return {
        "rmse": np.sqrt(squared),
        "mae": absolute,
        "r2": 1 - ratio(squared, np.where(variance > 1e-12 * square, variance, 0)),
    }


def two_class_measures(y: Array, decisions: Array, positive: int, weights: Array) -> dict[str, Array]:
    """As in scikit-learn, an undefined precision, recall or F1 is 0."""
    accuracy, by_class, _ = _by_class(y, decisions, 2, weights)
    precision, recall = by_class["precision"], by_class["recall"]
    return {
        "accuracy": accuracy,
        **{name: np.nan_to_num(values[:, positive]) for name, values in by_class.items()},
        "sensitivity": recall[:, positive],
        "specificity": recall[:, 1 - positive],
        "ppv": precision[:, positive],
        "npv": precision[:, 1 - positive],
    }


def macro_measures(y: Array, decisions: Array, n_classes: int, weights: Array) -> dict[str, Array]:
    """Accuracy, and the means over the classes that occur or are predicted."""
    accuracy, by_class, n_present = _by_class(y, decisions, n_classes, weights)
    means = {name: np.nan_to_num(values).sum(axis=1) / n_present for name, values in by_class.items()}
    return {"accuracy": accuracy, **means}


def _by_class(
    y: Array, decisions: Array, n_classes: int, weights: Array
) -> tuple[Array, dict[str, Array], Array]:
    """The accuracy; precision, recall and F1 as resamples × classes; and how many classes take part."""
    classes = np.arange(n_classes)
    is_true, is_predicted = y[:, None] == classes, decisions[:, None] == classes
    true, predicted, hits = weights @ is_true, weights @ is_predicted, weights @ (is_true & is_predicted)
    by_class = {
        "precision": ratio(hits, predicted),
        "recall": ratio(hits, true),
        "f1": ratio(2 * hits, true + predicted),
    }
    return hits.sum(axis=1) / true.sum(axis=1), by_class, (true + predicted > 0).sum(axis=1)


def risk_measures(
    y: Array, outputs: Array, scored: list[int], weights: Array, splits: Array | None
) -> dict[str, Array]:
    """The mean over the `scored` classes, each against the rest, and their summed Brier score.

    With `splits`, the AUROC compares only rows of one split: two models' risks are not on one scale. Splits
    of a few rows each hold too few pairs for that, and are pooled.
    """
    areas = np.array([_areas(y == label, outputs[:, label], weights) for label in scored])
    if splits is not None:
        for area, label in zip(areas, scored, strict=True):
            if has_pairs_within(y == label, splits):
                area[0] = _auroc_within(y == label, outputs[:, label], weights, splits)
    auroc, auprc = ratio(np.nansum(areas, axis=0), np.isfinite(areas).sum(axis=0))
    return {
        "auroc": auroc,
        "auprc": auprc,
        "brier": _means(weights, squared_errors(y, outputs, scored)[:, None])[:, 0],
    }


def squared_errors(y: Array, outputs: Array, scored: list[int]) -> Array:
    return ((outputs[:, scored] - (y[:, None] == scored)) ** 2).sum(axis=1)


def log_losses(y: Array, outputs: Array) -> Array:
    return -np.log(_above_zero(outputs)[np.arange(len(y)), y])


def log_odds(risks: Array) -> Array:
    return np.log(_above_zero(risks)) - np.log(_above_zero(1 - risks))


def auroc_worth(auroc: float, n_positive: int, n_negative: int) -> float:
    """The cap on an AUROC's effective sample size.

    Near 1 a sample often lacks the few discordant pairs, and its variance is far too small. The cap keeps the
    variance at no less than half of Hanley and McNeil's, with the mean size of the two classes used for both.
    """
    shape = (1 - auroc) / (2 - auroc) + auroc / (1 + auroc)
    return 2 * n_positive * n_negative / (1 + ((n_positive + n_negative) / 2 - 1) * shape)


def _above_zero(risks: Array) -> Array:
    """Raise risks of exactly 0, which forests give, to just below the smallest other risk, so that logs are finite."""
    floor = min(_SMALLEST_RISK, risks.min(where=risks > 0, initial=1) / 2)
    return np.maximum(risks, max(floor, _ROUNDING))


def has_pairs_within(is_positive: Array, splits: Array) -> bool:
    positives, negatives = (np.bincount(splits, side) for side in (is_positive, ~is_positive))
    return bool(positives @ negatives >= _FEWEST_PAIRS * min(positives.sum(), negatives.sum()))


def _auroc_within(is_positive: Array, risks: Array, weights: Array, splits: Array) -> Array:
    """The mean of the splits' AUROCs, weighted by their numbers of positive–negative pairs."""
    total, n_pairs = np.zeros((2, len(weights)))
    for rows in (splits == split for split in np.unique(splits)):
        split_weights = weights[:, rows]
        pairs = (split_weights @ is_positive[rows]) * (split_weights @ ~is_positive[rows])
        total += np.nan_to_num(_areas(is_positive[rows], risks[rows], split_weights)[0]) * pairs
        n_pairs += pairs
    return ratio(total, n_pairs)


def calibration(
    is_positive: Array, risks: Array, clusters: Array, *, corrected: bool = True
) -> dict[str, tuple[float, float]]:
    """The slope of the outcome on the log-odds, and the intercept at a slope of 1, each with its standard error.

    Unless `corrected`, risks are cut off at 0.001, which biases the slope for a rare outcome, and the error is
    the robust one alone, which is too small with few events or few clusters.
    """
    margin = log_odds(risks) if corrected else logit(np.clip(risks, _SMALLEST_RISK, 1 - _SMALLEST_RISK))
    fit = partial(_logistic, outcome=is_positive, clusters=clusters, corrected=corrected)
    ones = np.ones((len(margin), 1))
    overlap = 0 < is_positive.sum() < len(margin) and (
        margin[is_positive].min() < margin[~is_positive].max()
        and margin[~is_positive].min() < margin[is_positive].max()
    )
    return {
        # If the risks separate the classes perfectly, the slope is infinite.
        "calibration_slope": fit(np.column_stack([ones, margin]), 0 * margin)
        if overlap
        else (np.nan, np.nan),
        "calibration_intercept": fit(ones, margin),
    }


def _means(weights: Array, columns: Array) -> Array:
    return weights @ columns / weights.sum(axis=1, keepdims=True)


def _areas(is_positive: Array, risks: Array, weights: Array) -> tuple[Array, Array]:
    """The area under the ROC curve, and the average precision."""
    order = np.argsort(-risks, kind="stable")
    starts = np.flatnonzero(np.diff(risks[order], prepend=np.inf))
    ordered = weights[:, order]
    positives, both = (
        np.add.reduceat(side, starts, axis=1) for side in (ordered * is_positive[order], ordered)
    )
    true_positives, flagged = positives.cumsum(axis=1), both.cumsum(axis=1)
    n_positive, n_negative = true_positives[:, -1], flagged[:, -1] - true_positives[:, -1]
    auroc = ratio(
        ((both - positives) * (true_positives - positives / 2)).sum(axis=1), n_positive * n_negative
    )
    return auroc, ratio(
        (positives * true_positives / np.maximum(flagged, 1e-300)).sum(axis=1), n_positive * (n_negative > 0)
    )


class LogisticFit(NamedTuple):
    coefficients: Array
    usual: Array  # their covariance
    robust: Array  # the same, robust to clusters
    few: float  # by how much a robust error must be widened for the few clusters


def logistic_fit(
    design: Array, offset: Array, outcome: Array, clusters: Array, weights: Array | float = 1.0
) -> LogisticFit | None:
    coefficients, codes = np.zeros(design.shape[1]), np.unique(clusters, return_inverse=True)[1]
    for _ in range(_NEWTON_STEPS):
        risks = expit(design @ coefficients + offset)
        inverse = np.linalg.pinv(design.T @ (design * (weights * risks * (1 - risks))[:, None]))
        step = inverse @ design.T @ (weights * (outcome - risks))
        coefficients += step / max(1.0, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-10:
            influence = (design * (weights * (outcome - risks))[:, None]) @ inverse
            by_cluster = np.column_stack([np.bincount(codes, column) for column in influence.T])
            return LogisticFit(
                coefficients, inverse, by_cluster.T @ by_cluster, small_sample_factor(len(by_cluster))
            )
    return None


def _logistic(
    design: Array, offset: Array, outcome: Array, clusters: Array, corrected: bool
) -> tuple[float, float]:
    """The last coefficient of a logistic regression, with a standard error that is robust to clusters."""
    if outcome.all() or not outcome.any() or (fit := logistic_fit(design, offset, outcome, clusters)) is None:
        return np.nan, np.nan
    error = np.sqrt(fit.robust[-1, -1])
    if corrected:
        error = np.maximum(error * fit.few, np.sqrt(fit.usual[-1, -1]))
    return float(fit.coefficients[-1]), float(error)
