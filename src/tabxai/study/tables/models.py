"""The models' performance, and their ROC and calibration curves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from tabxai.core.arrays import Array
from tabxai.scoring.status import MEASURED, Problem
from tabxai.study.findings import Findings
from tabxai.study.predictions import Predictions
from tabxai.study.tables.layout import table

_ORDER = (
    *(
        "accuracy",
        "precision",
        "recall",
        "f1",
        "sensitivity",
        "specificity",
        "ppv",
        "npv",
        "auroc",
        "auprc",
        "brier",
    ),
    *("calibration_slope", "calibration_intercept", "rmse", "mae", "r2"),
)
_ROC_POINTS = 200
_ROWS_PER_BIN = 10


def performance_table(findings: Findings) -> pd.DataFrame:
    present = {
        name
        for found in findings.predictions.values()
        if isinstance(found, Predictions)
        for name in found.estimates
    }
    names = [name for name in _ORDER if name in present]
    rows = []
    for (dataset, model), found in findings.predictions.items():
        estimates = {} if isinstance(found, Problem) else found.estimates
        figures = np.array([estimates.get(name, (np.nan,) * 3) for name in names])
        rest = (
            (np.nan, 0, found.status, found.note)
            if isinstance(found, Problem)
            else (_threshold(found), found.n_rows, MEASURED, _note(found))
        )
        rows.append(
            (dataset, model, model in findings.choice.focal, *figures[:, 0], *figures[:, 1:].ravel(), *rest)
        )
    ends = [f"{name}_{end}" for name in names for end in ("low", "high")]
    return table(rows, ("dataset", "model", "focal", *names, *ends, "threshold", "n", "status", "note"))


def _threshold(predictions: Predictions) -> float:
    return (
        float(np.median([fit.task.threshold for fit in predictions.fits]))
        if predictions.task.kind == "binary"
        else np.nan
    )


def _note(predictions: Predictions) -> str:
    estimates = predictions.estimates
    undefined = [name for name, (value, *_) in estimates.items() if np.isnan(value)]
    bare = [name for name, (value, low, _) in estimates.items() if np.isnan(low) and not np.isnan(value)]
    notes = [f"Undefined on these test rows: {', '.join(undefined)}."] * bool(undefined)
    notes += [f"These test rows give no interval for {', '.join(bare)}."] * bool(bare)
    if len({fit.task.threshold for fit in predictions.fits}) > 1:
        notes.append("Each split has its own threshold; this is their median.")
    return " ".join(notes)


def curves_table(findings: Findings) -> pd.DataFrame:
    rows = [
        (*key, *point)
        for key, found in findings.predictions.items()
        if isinstance(found, Predictions)
        for point in _curves(found)
    ]
    return table(rows, ("dataset", "model", "curve", "class", "x", "y", "n"))


def _curves(found: Predictions) -> Iterator[tuple[Any, ...]]:
    task = found.task
    if task.kind == "regression":
        yield from (("calibration", "", *point) for point in _by_tenth(found.outputs[:, 0], found.y))
    for at in [task.positive] if task.kind == "binary" else range(len(task.classes)):
        is_class, risks, label = found.y == at, found.outputs[:, at], str(task.classes[at])
        if is_class.any() and not is_class.all():
            false, true, _ = roc_curve(is_class, risks)
            kept = np.unique(np.linspace(0, len(false) - 1, _ROC_POINTS).round().astype(int))
            yield from (("roc", label, false[point], true[point], len(risks)) for point in kept)
        yield from (("calibration", label, *point) for point in _by_tenth(risks, is_class))


def _by_tenth(predicted: Array, observed: Array) -> Iterator[tuple[float, float, int]]:
    n_bins = int(np.clip(len(predicted) // _ROWS_PER_BIN, 1, 10))
    bins = np.searchsorted(np.quantile(predicted, np.arange(1, n_bins) / n_bins), predicted)
    for among in (bins == at for at in np.unique(bins)):
        yield float(predicted[among].mean()), float(observed[among].mean()), int(among.sum())
