"""The models' performance, their curves, and their ranks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tabxai.results.analysis import Analysis
from tabxai.results.records import CurveRow, PerformanceRow, RankRow
from tabxai.scoring.status import Problem
from tabxai.study.validation.predictions import Predictions


def performance_rows(analysis: Analysis) -> Iterator[PerformanceRow]:
    for (dataset, model), found in analysis.predictions.items():
        row = PerformanceRow(dataset, model, model in analysis.choice.focal)
        if isinstance(found, Problem):
            yield replace(row, status=found.status, note=found.note)
            continue
        yield replace(
            row, estimates=found.estimates, threshold=found.threshold, n=found.n_rows, note=_note(found)
        )


def _note(predictions: Predictions) -> str:
    estimates, notes = predictions.estimates, []
    if undefined := [name for name, found in estimates.items() if np.isnan(found.value)]:
        notes.append(f"Undefined on these test rows: {', '.join(undefined)}.")
    if bare := [name for name, found in estimates.items() if np.isnan(found.low) and name not in undefined]:
        notes.append(f"These test rows give no interval for {', '.join(bare)}.")
    if len(set(predictions.thresholds)) > 1:
        notes.append("Each split has its own threshold; this is their median.")
    return " ".join(notes)


def curve_rows(analysis: Analysis) -> Iterator[CurveRow]:
    for (dataset, model), found in analysis.predictions.items():
        if isinstance(found, Predictions):
            yield from (
                CurveRow(dataset, model, *point) for point in found.task.curve_points(found.y, found.outputs)
            )


def rank_rows(analysis: Analysis) -> Iterator[RankRow]:
    ranks = analysis.choice.mean_ranks
    for model in analysis.study.config.models:
        yield RankRow(
            model, model in ranks, *ranks.get(model, (np.nan, np.nan)), model in analysis.choice.focal
        )
