"""The steps of a study: select features, train, choose the focal model, explain, and refit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tabxai.scoring.chunks import Chunk
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.status import Problem, required
from tabxai.study.config.resolve import Study
from tabxai.study.execution.choosing import Choice, choose
from tabxai.study.execution.effect_curves import effect_curves
from tabxai.study.execution.explaining import Explaining
from tabxai.study.execution.history import with_less_history
from tabxai.study.execution.inner_validation import inner_predictions
from tabxai.study.execution.inspection import ModelInspection
from tabxai.study.execution.optimism import Optimism, bootstrap_optimism
from tabxai.study.execution.refitting import Refits, refit_all
from tabxai.study.execution.selecting import with_selection
from tabxai.study.execution.training import Trainer
from tabxai.study.execution.transporting import Transport, transport
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.experiments import Experiment, plan_experiments
from tabxai.study.plan.keys import Keys
from tabxai.study.plan.procedures import training
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.loop import Procedure, Trial, validate
from tabxai.study.validation.predictions import AllPredictions, Predictions
from tabxai.study.validation.split import DataSplit, FitKey


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyOutput:
    """All that a study computed. It holds no model, so it is the same whether it was computed or restored."""

    study: Study
    cohorts: list[Cohort]
    fits: dict[FitKey, Fit | Problem]
    predictions: AllPredictions
    choice: Choice
    experiments: list[Experiment]
    data: dict[FitKey, EvaluationData]
    explanations: dict[tuple[DataSplit, Experiment], Chunk | Problem]
    inspections: dict[FitKey, ModelInspection | Problem]
    refits: dict[tuple[str, str], Refits | Problem]  # by data set and leading model
    optimism: dict[
        tuple[str, str], dict[str, Optimism] | Problem
    ]  # by data set and model, and then by measure
    transports: dict[tuple[str, str], Transport | Problem]  # by data set and leading model
    effect_curves: dict[str, list[list[Any]]]  # by data set, the points of the spline model
    # By data set and by the single summary of each test that the recommended model was retrained on.
    history: dict[tuple[str, str], Predictions | Problem]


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
        for split in cohort.splits_for(study.learners[model])
    }
    trainer = Trainer(trials, executor, "Checking the model" if study.given else "Training models")
    trainer.fit_all()
    for fit in trainer.fits.values() if study.given else ():
        required(fit)  # a model that is given is the user's input
    predictions = {
        (cohort.name, model): Predictions.of(
            study, cohort.splits_for(study.learners[model]), model, trainer.fits
        )
        for cohort in cohorts
        for model in models
    }

    def cross_validate(cohort: Cohort, names: list[str]) -> dict[str, Predictions]:
        return inner_predictions(
            cohort, {name: training(study, keys, name) for name in names}, config.seed, executor
        )

    choice, predictions = choose(study, given, predictions, cross_validate)
    experiments = plan_experiments(study, choice.focal, list(choice.recommended.values()))
    explaining = Explaining(study, keys, trainer, [*choice.focal, *choice.recommended.values()], executor)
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
        refits=refit_all(study, keys, cohorts, choice, trainer.fits, executor),
        optimism=_optimism(study, given, procedures, executor),
        transports={
            (cohort.name, model): transport(
                cohort, procedures(cohort)[model], not study.given, config.seed, executor
            )
            for cohort in given
            if _has_new_patients(study, cohort)
            for model in choice.leading(cohort)
            if isinstance(predictions[cohort.name, model], Predictions)
            and (not study.given or study.given[model].can_be_explained)
        },
        effect_curves=_effect_curves(study, keys, given, executor),
        history=with_less_history(study, given, choice.recommended, procedures, executor),
    )


def _has_new_patients(study: Study, cohort: Cohort) -> bool:
    """Whether the tested patients come from another site or time, and each has one prediction."""
    data = cohort.dataset
    is_elsewhere = study.validates or data.has_fixed_test or data.sites is not None
    return is_elsewhere and study.profile.corrected_statistics and len(data.task.reported_outputs) == 1


def _optimism(
    study: Study,
    cohorts: list[Cohort],
    procedures: Callable[[Cohort], Mapping[str, Procedure]],
    executor: Executor,
) -> dict[tuple[str, str], dict[str, Optimism] | Problem]:
    results: dict[tuple[str, str], dict[str, Optimism] | Problem] = {}
    if (n_samples := study.config.bootstrap) is not None:
        for cohort in cohorts:
            regressions = {
                name: procedure
                for name, procedure in procedures(cohort).items()
                if study.learners[name].is_baseline
            }
            by_model = bootstrap_optimism(cohort, regressions, n_samples, study.config.seed, executor)
            results |= {(cohort.name, model): optimism for model, optimism in by_model.items()}
    return results


def _effect_curves(
    study: Study, keys: Keys, cohorts: list[Cohort], executor: Executor
) -> dict[str, list[list[Any]]]:
    if "spline" not in study.learners:
        return {}
    trials = [
        Trial(training(study, keys, "spline"), cohort.development, study.config.seed) for cohort in cohorts
    ]
    by_trial = dict(validate(trials, effect_curves, executor, "Fitting the effects"))
    return {
        trial.split.name: result.piece[0]["points"]
        for trial in trials
        if not isinstance(result := by_trial[trial], Problem)
    }
