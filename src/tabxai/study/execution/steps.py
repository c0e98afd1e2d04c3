"""The steps of a study: select features, train, choose the focal model, and explain."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tabxai.core.arrays import Array
from tabxai.scoring.chunks import Chunk
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.status import Problem
from tabxai.study.config.options import StudyConfig
from tabxai.study.config.resolve import Study
from tabxai.study.execution.executor import Executor
from tabxai.study.execution.explaining import Explaining
from tabxai.study.execution.focal import FocalChoice, choose_focal
from tabxai.study.execution.inspection import ModelInspection
from tabxai.study.execution.predictions import AllPredictions, Predictions
from tabxai.study.execution.training import Fit, Trainer
from tabxai.study.execution.validation import validation_losses
from tabxai.study.execution.workers import in_threads
from tabxai.study.plan.experiments import Experiment, plan_experiments
from tabxai.study.plan.fit_key import FitKey
from tabxai.study.plan.splits import Cohort, DataSplit


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyOutput:
    """All that a study computed. It holds no model, so it is the same whether it was computed or restored."""

    study: Study
    cohorts: list[Cohort]
    fits: dict[FitKey, Fit | Problem]
    predictions: AllPredictions
    choice: FocalChoice
    experiments: list[Experiment]
    data: dict[FitKey, EvaluationData]
    explanations: dict[tuple[DataSplit, Experiment], Chunk | Problem]
    inspections: dict[FitKey, ModelInspection | Problem]


def execute(study: Study, given: list[Cohort], executor: Executor) -> StudyOutput:
    cohorts, models = _with_selection(study, given, executor), study.config.models
    trainer = Trainer(study, executor)
    trainer.fit_all(
        [(split, split.fit_key(model)) for cohort in cohorts for split in cohort.splits for model in models]
    )
    predictions = {
        (cohort.name, model): Predictions.of(study, cohort, cohort.splits, model, trainer.fits)
        for cohort in cohorts
        for model in models
    }
    choice = choose_focal(
        study, given, predictions, partial(validation_losses, study, trainer=trainer, executor=executor)
    )
    experiments = plan_experiments(study, choice.focal)
    explaining = Explaining(study, trainer, choice.focal, executor)
    explaining.run([split for cohort in cohorts for split in cohort.explained_splits], experiments)
    return StudyOutput(
        study=study,
        cohorts=cohorts,
        fits=trainer.fits,
        predictions=predictions,
        choice=choice,
        experiments=experiments,
        data=explaining.data,
        explanations=explaining.explanations,
        inspections=explaining.inspections,
    )


def _with_selection(study: Study, cohorts: list[Cohort], executor: Executor) -> list[Cohort]:
    """Each data set, followed by itself with the features that were chosen on each split's training rows."""
    if study.config.select is None:
        return cohorts
    step, kept, calls = "Selecting features", {}, {}
    for split in (split for cohort in cohorts for split in cohort.splits):
        if (piece := executor.store.get(executor.keys.selection(split))) is not None:
            kept[split] = piece[1]["kept"]
        else:
            calls[split] = partial(_select, study.config, split)
            executor.progress.add(step, 1)
            executor.progress.advance(step)
    for split, positions in in_threads(calls, executor.n_jobs):
        kept[split] = positions
        executor.store.put(executor.keys.selection(split), ({}, {"kept": positions}))
        executor.progress.advance(step, 1)
    return [both for cohort in cohorts for both in (cohort, cohort.with_features(study.config.select, kept))]


def _select(config: StudyConfig, split: DataSplit) -> Array:
    from tabxai.selection.ofee import OFEE

    data, rows = split.dataset, split.train
    selector = OFEE(random_state=config.seed, profile=config.profile)
    selector.fit(
        split.schema.decode(split.X_train),
        data.y[rows],
        groups=None if data.groups is None else data.groups[rows],
    )
    return np.flatnonzero(selector.get_support())
