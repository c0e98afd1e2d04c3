"""The steps of a study: select features, train, choose the focal model, explain, and refit."""

from dataclasses import dataclass
from functools import partial

from tabxai.scoring.chunks import Chunk
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.status import Problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.executor import Executor
from tabxai.study.execution.explaining import Explaining
from tabxai.study.execution.focal import FocalChoice, choose_focal
from tabxai.study.execution.inspection import ModelInspection
from tabxai.study.execution.predictions import AllPredictions, Predictions
from tabxai.study.execution.refitting import Refits, refit_all
from tabxai.study.execution.selecting import with_selection
from tabxai.study.execution.training import Fit, Trainer
from tabxai.study.execution.validation import validation_losses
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
    refits: dict[tuple[str, str], Refits | Problem]  # by data set and focal model


def execute(study: Study, given: list[Cohort], executor: Executor) -> StudyOutput:
    cohorts, models = with_selection(study, given, executor), study.config.models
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
        refits=refit_all(study, cohorts, choice.focal, trainer.fits, executor),
    )
