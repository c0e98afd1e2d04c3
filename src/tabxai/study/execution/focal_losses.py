"""The losses by which the focal model is chosen, cross-validated on the training rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from tabxai.data.resampling import InnerFolds
from tabxai.data.sampling import sample_rows
from tabxai.scoring.status import Problem, all_or_problem
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Procedure, Trial, held_out_outputs, validate
from tabxai.study.validation.split import DataSplit

N_FOLDS = 3
MOST_ROWS = 5000
Losses = dict[tuple[str, str], tuple[float, ...]]  # by data set and model


def validation_losses(
    cohorts: Sequence[Cohort], procedures: Mapping[str, Procedure], seed: int, executor: Executor
) -> Losses:
    """The two proper scores of each model. They are infinite if it cannot be trained on the folds."""
    folds = {cohort.name: _folds(cohort.splits[0], seed) for cohort in cohorts}
    trials = {
        (dataset, model): [Trial(procedure, fold, seed) for fold in folds[dataset]]
        for dataset in folds
        for model, procedure in procedures.items()
    }
    everything = [trial for own in trials.values() for trial in own]
    outputs = {
        trial: result if isinstance(result, Problem) else result.piece[1]["outputs"]
        for trial, result in validate(everything, held_out_outputs, executor, "Choosing the model")
    }
    losses: Losses = dict.fromkeys(trials, (np.inf, np.inf))
    for key, own in trials.items():
        if own and not isinstance(parts := all_or_problem(outputs[trial] for trial in own), Problem):
            data, tested = own[0].split.dataset, np.concatenate([trial.split.test for trial in own])
            losses[key] = data.task.proper_losses(data.y[tested], np.concatenate(parts))
    return losses


def _folds(split: DataSplit, seed: int) -> list[DataSplit]:
    data = split.dataset
    sample = data.take(
        split.train[sample_rows(len(split.train), MOST_ROWS, seed, data.task.strata(data.y[split.train]))]
    )
    return [
        DataSplit(split.name, sample, **vars(fold)) for fold in InnerFolds(N_FOLDS, seed).split(sample, [])
    ]
