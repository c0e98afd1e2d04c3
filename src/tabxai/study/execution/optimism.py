"""Harrell's bootstrap: how much better a regression looks on its own rows than on others."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.data.resampling import Bootstrap
from tabxai.models.model import Model
from tabxai.scoring.status import Problem
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Procedure, Trial, validate
from tabxai.study.validation.pieces import Piece
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import Binary

_MEASURES = ("auroc", "concordance", "brier", "scaled_brier", "accuracy", "r2", "rmse", "mae")


class Optimism(NamedTuple):
    apparent: float  # of the model of all development rows, on those rows
    optimism: float
    n_samples: int  # in which the measure was defined


def bootstrap_optimism(
    cohort: Cohort, procedures: Mapping[str, Procedure], n_samples: int, seed: int, executor: Executor
) -> dict[str, dict[str, Optimism] | Problem]:
    """The optimism by model and measure. Each sample repeats the whole procedure, with its selection and tuning."""
    development = cohort.whole.development.train
    data = cohort.whole.dataset.take(development)
    rows = np.arange(len(data.y))
    whole = DataSplit(cohort.name, data, rows, rows)
    samples = [
        DataSplit(cohort.name, data, **vars(split)) for split in Bootstrap(n_samples, seed).split(data, [])
    ]
    if cohort.stack is not None:
        landmark_rows = np.flatnonzero(np.isin(development, cohort.stacked_rows))
        data = cohort.dataset.take(np.searchsorted(cohort.stacked_rows, development[landmark_rows]))
        whole, *samples = (split.at_landmark(cohort.name, data, landmark_rows) for split in (whole, *samples))
    results: dict[str, dict[str, Optimism] | Problem] = {}
    for name, procedure in procedures.items():
        trials = [Trial(procedure, split, seed) for split in (whole, *samples)]
        by_trial = dict(validate(trials, _on_both, executor, "Bootstrapping"))
        apparent, *others = (by_trial[trial] for trial in trials)
        if isinstance(apparent, Problem):
            results[name] = apparent
            continue
        figures = [result.piece[1] for result in others if not isinstance(result, Problem)]
        results[name] = {
            measure: _optimism(
                float(values[0]), np.array([sample[measure][0] - sample[measure][1] for sample in figures])
            )
            for measure, values in apparent.piece[1].items()
        }
    return results


def _optimism(apparent: float, gaps: Array) -> Optimism:
    gaps = gaps[np.isfinite(gaps)]
    return Optimism(apparent, float(gaps.mean()) if len(gaps) else np.nan, len(gaps))


def _on_both(model: Model, trial: Trial) -> Piece:
    """Each measure on the bootstrap sample and on the original rows."""
    task, data = model.task, trial.split.dataset
    y, outputs = task.recode(data.y, data.task), model.predict(data.X)
    counts = np.array([np.bincount(trial.split.train, minlength=len(y)), np.ones(len(y))])
    measures = task.measures(y, outputs, task.decide(outputs), counts)
    figures = {
        name: measures[name]
        for name in _MEASURES
        if name in measures and not (name == "accuracy" and isinstance(task, Binary))
    }
    if isinstance(task, Binary):
        slopes = [
            task.calibration(y[rows], outputs[rows], rows) for rows in (trial.split.train, trial.split.test)
        ]
        figures |= {name: np.array([calibration[name][0] for calibration in slopes]) for name in slopes[0]}
    return {}, figures
