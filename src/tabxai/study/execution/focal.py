"""The rule, fixed in advance, that picks the model for the post-hoc explainers."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from tabxai.core.errors import InputError, MissingDependencyError
from tabxai.core.task import Measure
from tabxai.models.learners.base import Learner
from tabxai.models.learners.registry import learner
from tabxai.scoring.status import MISSING_DEPENDENCY, Problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.predictions import AllPredictions, Predictions


@dataclass(frozen=True, eq=False)
class FocalChoice:
    focal: list[str]
    mean_ranks: dict[
        str, tuple[float, float]
    ]  # per candidate, by the measure and by the one that breaks ties
    # The reason is a sentence. If it begins with a model, that stands apart, so that a report can use its title.
    subject: str
    reason: str


def choose_focal(study: Study, datasets: list[str], predictions: AllPredictions) -> FocalChoice:
    config = study.config
    scored = {key: found for key, found in predictions.items() if isinstance(found, Predictions)}
    usable = [model for model in config.models if all((name, model) in scored for name in datasets)]
    if not usable:
        raise _no_model(predictions)
    black_boxes = [model for model in usable if config.model is None and _is_black_box(learner(model))]
    candidates = black_boxes if study.profile.black_boxes_first and black_boxes else usable
    losses = np.array([[_losses(scored[name, model]) for model in candidates] for name in datasets])
    mean_ranks = dict(zip(candidates, map(tuple, rankdata(losses, axis=1).mean(axis=0)), strict=True))
    best = min(candidates, key=mean_ranks.__getitem__)

    if config.model is not None:
        return FocalChoice([best], mean_ranks, "", "It is the model that was given.")
    if config.focal == "all":
        return FocalChoice(usable, mean_ranks, "", "Every model is explained (--focal all).")
    if config.focal is not None:
        return FocalChoice([config.focal], mean_ranks, config.focal, "was named with --focal.")
    if len(usable) == 1:
        return FocalChoice([best], mean_ranks, best, "is the only model.")
    rankings = [scored[name, best].task.ranking for name in datasets]
    return FocalChoice([best], mean_ranks, best, _reason(best, mean_ranks, rankings, candidates != usable))


def _is_black_box(found: Learner) -> bool:
    return not found.family and not found.is_baseline


def _losses(predictions: Predictions) -> list[float]:
    """Rounded, so that scores that are equal on paper tie."""
    signs = {measure.name: -1 if measure.better == "high" else 1 for measure in predictions.task.ranking}
    return [float(f"{sign * predictions.values[name]:.12g}") for name, sign in signs.items()]


def _reason(
    best: str,
    mean_ranks: dict[str, tuple[float, float]],
    rankings: list[tuple[Measure, Measure]],
    is_among_some: bool,
) -> str:
    first, second = (
        " or ".join(sorted({measure.title for measure in side})) for side in zip(*rankings, strict=True)
    )
    what = (
        f"the best {first} on the test rows"
        if len(rankings) == 1
        else f"the best average {first} rank over the {len(rankings)} data sets"
    )
    among = " among the models with no explanation of their own" if is_among_some else ""
    is_tied = sum(rank == mean_ranks[best][0] for rank, _ in mean_ranks.values()) > 1
    tie = f" A tie went by {second}, then by the order of the list." if is_tied else ""
    return f"has {what}{among} ({', '.join(mean_ranks)}).{tie}"


def _no_model(predictions: AllPredictions) -> Exception:
    (dataset, model), problem = next(
        (key, found) for key, found in predictions.items() if isinstance(found, Problem)
    )
    if problem.status == MISSING_DEPENDENCY:
        return MissingDependencyError(problem.note)
    return InputError(f"No model could be trained. {model} on {dataset}: {problem.note}")
