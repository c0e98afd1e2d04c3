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
    """By data set and summary, on the run's own splits. The other features stay."""
    # Only a run has explainers. `simplify` and `select` choose among the summaries themselves.
    trials: dict[tuple[str, str], list[Trial]] = {}
    for cohort in cohorts if study.explainers and not study.given else ():
        model, summaries = (
            recommended[cohort.name],
            [column.summary for column in cohort.dataset.schema.columns],
        )
        for summary in (own for own in (FIRST, LAST) if own in summaries and set(summaries) - {"", own}):
            kept, procedure = np.flatnonzero(np.isin(summaries, ["", summary])), procedures(cohort)[model]
            trials[cohort.name, summary] = [
                Trial(procedure, replace(split, kept=kept), study.config.seed)
                for split in cohort.splits_for(study.learners[model])
            ]
    everything = [trial for own in trials.values() for trial in own]
    fits = {
        trial: result
        if isinstance(result, Problem)
        else Fit.from_piece(result.piece, trial.split.dataset.task)
        for trial, result in validate(everything, Fit.assess, executor, "Training on less history")
    }
    predictions = {}
    for key, own in trials.items():
        by_key: dict[FitKey, Fit | Problem] = {trial.split.fit_key(""): fits[trial] for trial in own}
        predictions[key] = Predictions.of(study, tuple(trial.split for trial in own), "", by_key)
    return predictions
