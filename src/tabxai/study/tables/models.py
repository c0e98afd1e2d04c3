"""The models' performance, and their ROC and calibration curves."""

import numpy as np
import pandas as pd

from tabxai.scoring.status import MEASURED, Problem
from tabxai.study.findings import Findings
from tabxai.study.predictions import Predictions
from tabxai.study.tables.layout import table
from tabxai.tasks.measures import MEASURES


def performance_table(findings: Findings) -> pd.DataFrame:
    present = {
        name
        for found in findings.predictions.values()
        if isinstance(found, Predictions)
        for name in found.estimates
    }
    names = [name for name in MEASURES if name in present]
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
        for point in found.task.curve_points(found.y, found.outputs)
    ]
    return table(rows, ("dataset", "model", "curve", "class", "x", "y", "n"))
