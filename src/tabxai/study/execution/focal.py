"""The rule, fixed in advance, that picks the model for the post-hoc explainers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from tabxai.core.errors import InputError, MissingDependencyError
from tabxai.core.wording import joined
from tabxai.models.learners.base import Learner
from tabxai.scoring.status import MISSING_DEPENDENCY, Problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.focal_losses import MOST_ROWS, Losses
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.predictions import AllPredictions, Predictions


@dataclass(frozen=True, eq=False)
class FocalChoice:
    focal: list[str]
    mean_ranks: dict[
        str, tuple[float, float]
    ]  # per candidate, by the measure and by the one that breaks ties
    # The reason is a sentence. If it begins with a model, that stands apart, so that a report can use its title.
    subject: str
    reason: str
    saw_test_rows: bool = False  # then the focal model's performance is a little too good


def choose_focal(
    study: Study,
    cohorts: list[Cohort],
    predictions: AllPredictions,
    cross_validate: Callable[[list[str]], Losses],
) -> FocalChoice:
    config, is_proper = study.config, study.profile.proper_scores
    scored = {key: found for key, found in predictions.items() if isinstance(found, Predictions)}
    usable = [model for model in config.models if all((cohort.name, model) in scored for cohort in cohorts)]
    if not usable:
        raise _no_model(predictions)
    black_boxes = [model for model in usable if config.model is None and _is_black_box(study.learners[model])]
    candidates = black_boxes if study.profile.black_boxes_first and black_boxes else usable

    # With folds, the run's own predictions are cross-validated already.
    on_training = is_proper and config.folds is None and len(candidates) > 1
    failed: list[str] = []
    if on_training and config.focal is not None:
        ranks = dict.fromkeys(
            candidates, (np.nan, np.nan)
        )  # they would cost more training, and decide nothing
    else:
        keys = [(cohort.name, model) for cohort in cohorts for model in candidates]
        losses = (
            cross_validate(candidates)
            if on_training
            else {key: _losses(scored[key], is_proper) for key in keys}
        )
        failed = list(dict.fromkeys(key[1] for key in keys if np.isinf(losses[key][0])))
        # Rounded, so that scores that are equal on paper tie.
        table = np.array([[float(f"{loss:.12g}") for loss in losses[key]] for key in keys])
        means = rankdata(table.reshape(len(cohorts), len(candidates), 2), axis=1).mean(axis=0)
        ranks = dict(zip(candidates, map(tuple, means), strict=True))
    best = min(candidates, key=ranks.__getitem__)

    if config.model is not None:
        return FocalChoice([best], ranks, "", "It is the model that was given.")
    if config.focal == "all":
        return FocalChoice(usable, ranks, "", "Every model is explained (--focal all).")
    if config.focal is not None:
        return FocalChoice([config.focal], ranks, config.focal, "was named with --focal.")
    if len(usable) == 1:
        return FocalChoice([best], ranks, best, "is the only model.")
    if len(candidates) == 1:
        return FocalChoice([best], ranks, best, "is the only model with no explanation of its own.")
    saw_test_rows = not on_training or config.repeats > 1
    if len(failed) == len(candidates):
        reason = "is the first in the list, since no model could be cross-validated on the training rows."
        return FocalChoice([best], ranks, best, reason)
    reason = _reason(study, cohorts, best, ranks, candidates != usable)
    if failed:
        reason += f" Training on its folds failed for {joined(failed)}."
    return FocalChoice([best], ranks, best, reason, saw_test_rows)


def _is_black_box(found: Learner) -> bool:
    return not found.family and not found.is_baseline


def _losses(predictions: Predictions, is_proper: bool) -> tuple[float, ...]:
    task = predictions.task
    if is_proper:
        return task.proper_losses(predictions.y, predictions.outputs)
    return tuple(
        predictions.values[measure.name] * (-1 if measure.better == "high" else 1) for measure in task.ranking
    )


def _reason(
    study: Study, cohorts: list[Cohort], best: str, ranks: dict[str, tuple[float, float]], is_among_some: bool
) -> str:
    config, is_proper = study.config, study.profile.proper_scores
    measures = [
        task.proper_scores if is_proper else task.ranking
        for task in (cohort.dataset.task for cohort in cohorts)
    ]
    first, second = (
        " or ".join(sorted({measure.title for measure in side})) for side in zip(*measures, strict=True)
    )
    what = (
        f"the best {first}"
        if len(cohorts) == 1
        else f"the best average {first} rank over the {len(cohorts)} data sets"
    )
    remarks = []
    if sum(rank == ranks[best][0] for rank, _ in ranks.values()) > 1:
        remarks.append(f"A tie went by {second}, then by the order of the list.")
    if not is_proper:
        where = "on the test rows"
    elif config.folds is not None:
        where = "over the folds"
        remarks.append("That choice saw all rows, so its performance is a little too good.")
    else:
        is_sampled = any(len(cohort.splits[0].train) > MOST_ROWS for cohort in cohorts)
        where = f"in cross-validation on {f'up to {MOST_ROWS:,}' if is_sampled else 'the'} training rows"
        if any(len(np.unique(cohort.clusters[cohort.splits[0].train])) == 1 for cohort in cohorts):
            remarks.append("They are all of one group, so its folds part rows and not groups.")
        if config.repeats > 1:
            remarks.append("Those are the first split's, and later repeats test some of them.")
    among = " among the models with no explanation of their own" if is_among_some else ""
    return " ".join([f"has {what} {where}{among} ({', '.join(ranks)}).", *remarks])


def _no_model(predictions: AllPredictions) -> Exception:
    (dataset, model), problem = next(
        (key, found) for key, found in predictions.items() if isinstance(found, Problem)
    )
    if problem.status == MISSING_DEPENDENCY:
        return MissingDependencyError(problem.note)
    return InputError(f"No model could be trained. {model} on {dataset}: {problem.note}")
