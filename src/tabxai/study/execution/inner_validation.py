"""Cross-validation inside the training rows, so that models are chosen without the rows that the user set aside."""

from collections.abc import Mapping

from tabxai.data.resampling import InnerFolds
from tabxai.data.sampling import sample_rows
from tabxai.scoring.status import Problem, all_or_problem
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Procedure, Trial, held_out_outputs, validate
from tabxai.study.validation.predictions import Predictions
from tabxai.study.validation.split import DataSplit

N_FOLDS = 3
MOST_ROWS = 20_000


def inner_predictions(
    cohort: Cohort, procedures: Mapping[str, Procedure], seed: int, executor: Executor
) -> dict[str, Predictions]:
    """Out-of-fold predictions by model. A model that cannot be trained on the folds is left out."""
    folds = _folds(cohort.splits[0], seed)
    trials = {
        model: [Trial(procedure, fold, seed) for fold in folds] for model, procedure in procedures.items()
    }
    all_trials = [trial for model_trials in trials.values() for trial in model_trials]
    outputs = {
        trial: result if isinstance(result, Problem) else result.piece[1]["outputs"]
        for trial, result in validate(all_trials, held_out_outputs, executor, "Choosing the model")
    }
    by_model = {
        model: all_or_problem(outputs[trial] for trial in model_trials)
        for model, model_trials in trials.items()
        if model_trials
    }
    return {
        model: Predictions.of_outputs(folds, parts)
        for model, parts in by_model.items()
        if not isinstance(parts, Problem)
    }


def _folds(split: DataSplit, seed: int) -> list[DataSplit]:
    data = split.dataset
    sample = data.take(
        split.train[sample_rows(len(split.train), MOST_ROWS, seed, data.task.strata(data.y[split.train]))]
    )
    return [
        DataSplit(split.name, sample, **vars(fold)) for fold in InnerFolds(N_FOLDS, seed).split(sample, [])
    ]
