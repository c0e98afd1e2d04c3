"""The rule, fixed in advance, that picks the model for the post-hoc explainers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from tabxai.core.errors import InputError, MissingDependencyError
from tabxai.scoring.status import MISSING_DEPENDENCY, Problem
from tabxai.study.cells import families
from tabxai.study.predictions import AllPredictions, Predictions
from tabxai.study.settings import Settings

_BASELINES = ("logistic",)  # its coefficients are its explanation


@dataclass(frozen=True, eq=False)
class Choice:
    focal: list[str]
    reason: str
    ranks: pd.DataFrame


def choose_focal(settings: Settings, datasets: list[str], predictions: AllPredictions) -> Choice:
    scored = {key: found for key, found in predictions.items() if isinstance(found, Predictions)}
    usable = [model for model in settings.models if all((name, model) in scored for name in datasets)]
    if not usable:
        raise _no_model(predictions)
    of_model = families(settings)
    black_boxes = [model for model in usable if not of_model[model] and model not in _BASELINES]
    candidates = black_boxes if settings.profile.black_boxes_first and black_boxes else usable
    losses = np.array([[_losses(scored[name, model]) for model in candidates] for name in datasets])
    mean_ranks = dict(zip(candidates, rankdata(losses, axis=1).mean(axis=0), strict=True))
    best = min(candidates, key=lambda model: tuple(mean_ranks[model]))

    focal = usable if settings.focal == "all" else [settings.focal or best]
    ranks = pd.DataFrame(
        [
            (model, model in candidates, *mean_ranks.get(model, (np.nan, np.nan)), model in focal)
            for model in settings.models
        ],
        columns=["model", "candidate", "mean_rank", "tie_rank", "focal"],
    )
    kinds = {scored[name, best].task.kind == "regression" for name in datasets}
    measure = " or ".join(("F1", "RMSE")[is_regression] for is_regression in sorted(kinds))
    is_tied = sum(rank[0] == mean_ranks[best][0] for rank in mean_ranks.values()) > 1
    return Choice(focal, _reason(settings, best, candidates, usable, measure, len(datasets), is_tied), ranks)


def _losses(predictions: Predictions) -> list[float]:
    """Rounded, so that scores that are equal on paper tie."""
    values = predictions.values
    losses = [values["rmse"], values["mae"]] if "rmse" in values else [-values["f1"], -values["accuracy"]]
    return [float(f"{loss:.12g}") for loss in losses]


def _reason(
    settings: Settings,
    best: str,
    candidates: list[str],
    usable: list[str],
    measure: str,
    n_datasets: int,
    is_tied: bool,
) -> str:
    if settings.own_model is not None:
        return "It is the model that was given."
    if settings.focal is not None:
        return (
            "Every model is explained (--focal all)."
            if settings.focal == "all"
            else f"{settings.focal} was named with --focal."
        )
    if len(usable) == 1:
        return f"{best} is the only model."
    among = "" if candidates == usable else " among the models with no explanation of their own"
    what = (
        f"the best {measure} on the test rows"
        if n_datasets == 1
        else f"the best average {measure} rank over the {n_datasets} data sets"
    )
    second = "MAE" if measure == "RMSE" else "accuracy"
    tie = f" A tie went by {second}, then by the order of the list." if is_tied else ""
    return f"{best} has {what}{among} ({', '.join(candidates)}).{tie}"


def _no_model(predictions: AllPredictions) -> Exception:
    (dataset, model), problem = next(
        (key, found) for key, found in predictions.items() if isinstance(found, Problem)
    )
    if problem.status == MISSING_DEPENDENCY:
        return MissingDependencyError(problem.note)
    return InputError(f"No model could be trained. {model} on {dataset}: {problem.note}")
