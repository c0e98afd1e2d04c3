"""What a patient's history is worth: the recommended model, trained on the first or the last values alone."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from tabxai.core.summaries import FIRST, LAST
from tabxai.scoring.status import Problem
from tabxai.study.config.resolve import Study
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.loop import Procedure, Trial, validate
from tabxai.study.validation.predictions import Predictions
from tabxai.study.validation.split import FitKey


def with_less_history(
    study: Study,
    cohorts: list[Cohort],
    recommended: Mapping[str, str],
    procedures: Callable[[Cohort], Mapping[str, Procedure]],
    executor: Executor,
) -> dict[tuple[str, str], Predictions | Problem]:
    """Predictions by data set and by the one summary that is kept, on the run's own splits. Other features stay."""
    # Only a run has explainers. `simplify` and `select` choose among the summaries themselves.
    trials: dict[tuple[str, str], list[Trial]] = {}
    for cohort in cohorts if study.explainers and not study.given else ():
        model, summaries = (
            recommended[cohort.name],
            [column.summary for column in cohort.dataset.schema.columns],
        )
        for summary in (name for name in (FIRST, LAST) if name in summaries and set(summaries) - {"", name}):
            kept, procedure = np.flatnonzero(np.isin(summaries, ["", summary])), procedures(cohort)[model]
            trials[cohort.name, summary] = [
                Trial(procedure, replace(split, kept=kept), study.config.seed)
                for split in cohort.splits_for(study.learners[model])
            ]
    everything = [trial for split_trials in trials.values() for trial in split_trials]
    fits = {
        trial: result
        if isinstance(result, Problem)
        else Fit.from_piece(result.piece, trial.split.dataset.task)
        for trial, result in validate(everything, Fit.assess, executor, "Training on less history")
    }
    predictions = {}
    for key, split_trials in trials.items():
        by_key: dict[FitKey, Fit | Problem] = {trial.split.fit_key(""): fits[trial] for trial in split_trials}
        predictions[key] = Predictions.of(study, tuple(trial.split for trial in split_trials), "", by_key)
    return predictions
