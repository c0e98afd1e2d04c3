"""The steps of a study: select features, train, choose the focal model, explain, and refit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tabxai.scoring.chunks import Chunk
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.status import Problem, required
from tabxai.study.config.resolve import Study
from tabxai.study.execution.explaining import Explaining
from tabxai.study.execution.focal import FocalChoice, choose_focal
from tabxai.study.execution.focal_losses import Losses, validation_losses
from tabxai.study.execution.inspection import ModelInspection
from tabxai.study.execution.refitting import Refits, refit_all
from tabxai.study.execution.selecting import with_selection
from tabxai.study.execution.training import Trainer
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.experiments import Experiment, plan_experiments
from tabxai.study.plan.keys import Keys
from tabxai.study.plan.procedures import training
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.loop import Procedure, Trial
from tabxai.study.validation.predictions import AllPredictions, Predictions
from tabxai.study.validation.split import DataSplit, FitKey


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
    refits: dict[tuple[str, str], Refits | Problem]  # by data set and focal model


def execute(
    study: Study,
    keys: Keys,
    given: list[Cohort],
    procedures: Callable[[Cohort], Mapping[str, Procedure]],
    executor: Executor,
) -> StudyOutput:
    config = study.config
    cohorts, models = with_selection(study, given, executor), config.models
    trials = {
        split.fit_key(model): Trial(procedure, split, config.seed)
        for cohort in cohorts
        for model, procedure in procedures(cohort).items()
        for split in cohort.splits
    }
    trainer = Trainer(trials, executor, "Training models" if config.model is None else "Checking the model")
    trainer.fit_all()
    for fit in trainer.fits.values() if config.model is not None else ():
        required(fit)  # the user's one model is their input, and nothing else could run
    predictions = {
        (cohort.name, model): Predictions.of(study, cohort, cohort.splits, model, trainer.fits)
        for cohort in cohorts
        for model in models
    }

    def cross_validate(candidates: list[str]) -> Losses:
        plain = {name: training(study, keys, name) for name in candidates}
        return validation_losses(given, plain, config.seed, executor)

    choice = choose_focal(study, given, predictions, cross_validate)
    experiments = plan_experiments(study, choice.focal)
    explaining = Explaining(study, keys, trainer, choice.focal, executor)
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
        refits=refit_all(study, keys, cohorts, choice.focal, trainer.fits, executor),
    )
