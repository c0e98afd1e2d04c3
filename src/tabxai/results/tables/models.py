"""The models' performance, their curves, and their ranks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tabxai.core.wording import number
from tabxai.results.analysis import Analysis
from tabxai.results.records import CurveRow, EffectRow, OptimismRow, PerformanceRow, RankRow
from tabxai.scoring.status import Problem
from tabxai.study.validation.predictions import Predictions

ONLY_FOLLOWABLE = "The figures and counts are of the rows that could be followed to the horizon."


def performance_rows(analysis: Analysis) -> Iterator[PerformanceRow]:
    cohorts = {cohort.name: cohort for cohort in analysis.cohorts}
    for (dataset, model), predictions in analysis.predictions.items():
        cohort = cohorts[dataset]
        is_recommended = model == analysis.choice.leading(cohort)[0]
        row = PerformanceRow(dataset, model, model in analysis.choice.focal, recommended=is_recommended)
        if isinstance(predictions, Problem):
            yield replace(row, status=predictions.status, note=predictions.note)
            continue
        yield replace(
            row,
            estimates=predictions.estimates,
            threshold=predictions.threshold,
            n=predictions.n_described,
            note=_note(predictions, cohort.splits[-1].repeat + 1),
        )


def _note(predictions: Predictions, n_repeats: int) -> str:
    estimates, notes = predictions.estimates, []
    if undefined := [name for name, estimate in estimates.items() if np.isnan(estimate.value)]:
        notes.append(f"Undefined on these test rows: {', '.join(undefined)}.")
    if bare := [
        name for name, estimate in estimates.items() if np.isnan(estimate.low) and name not in undefined
    ]:
        notes.append(f"These test rows give no interval for {', '.join(bare)}.")
    if predictions.n_described < predictions.n_rows:
        notes.append(ONLY_FOLLOWABLE)
    if len(set(predictions.thresholds)) > 1:
        notes.append("Each split has its own threshold; this is their median.")
    if predictions.repeats.max() + 1 < n_repeats:
        notes.append(f"It is slow to train, so it had one of the {n_repeats} repeats.")
    if predictions.optimism:
        measure = predictions.task.discrimination
        notes.append(
            "Its figures allow for its having been chosen on these rows. "
            f"Without that, its {measure.title} is {number(predictions.values[measure.name])}."
        )
    return " ".join(notes)


def curve_rows(analysis: Analysis) -> Iterator[CurveRow]:
    for (dataset, model), predictions in analysis.predictions.items():
        if isinstance(predictions, Predictions):
            yield from (
                CurveRow(dataset, model, *point)
                for point in predictions.task.curve_points(predictions.y, predictions.outputs)
            )


def rank_rows(analysis: Analysis) -> Iterator[RankRow]:
    ranks = analysis.choice.mean_ranks
    for model in analysis.study.config.models:
        yield RankRow(
            model, model in ranks, *ranks.get(model, (np.nan, np.nan)), model in analysis.choice.focal
        )


def optimism_rows(analysis: Analysis) -> Iterator[OptimismRow]:
    for key, by_measure in analysis.optimism.items():
        for measure, (apparent, optimism, n_samples) in (
            () if isinstance(by_measure, Problem) else by_measure.items()
        ):
            yield OptimismRow(*key, measure, apparent, optimism, apparent - optimism, n_samples)


def effect_rows(analysis: Analysis) -> Iterator[EffectRow]:
    return (
        EffectRow(dataset, *point) for dataset, points in analysis.effect_curves.items() for point in points
    )
