"""The plan of work: which explainer explains which model, and which pairs are compared."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from tabxai.core.errors import InputError
from tabxai.explainers.shap.automatic import Shap
from tabxai.study.config.explainers import NamedExplainer
from tabxai.study.config.resolve import Study


@dataclass(frozen=True)
class Experiment:
    """One explainer on one model."""

    model: str
    explainer: NamedExplainer


def families(study: Study) -> dict[str, str]:
    """By model, the kind of built-in explanation that it has, or ""."""
    return {name: model.family for name, model in (study.given or study.learners).items()}


def check_plan(study: Study) -> None:
    """Refuse, before any work, an explainer that was asked for without its model."""
    present = set(families(study).values())
    for explainer in study.explainers if "explainers" in study.named else ():
        if explainer.family and explainer.family not in present:
            remedy = f"Add {explainer.family} to --models" if not study.given else "Give such a model"
            raise InputError(
                f"The explainer {explainer.name!r} is the own explanation of the model {explainer.family!r}, which is "
                f"not in this run. {remedy}, or leave the explainer out."
            )
    if len(study.given) != 1 and any(explainer.is_stored for explainer in study.explainers):
        raise InputError("Stored attributions explain one fitted model. Give that model as model=.")
    for explainer in study.explainers:
        _check_index(explainer, study.sources[0].test)


def _check_index(explainer: NamedExplainer, test: Any) -> None:
    """Refuse stored attributions whose index is in another order than the test rows, since they match by position."""
    given = explainer.given
    if not (isinstance(given, pd.DataFrame) and isinstance(test, pd.DataFrame)) or given.index.equals(
        test.index
    ):
        return
    if len(given) == len(test) and set(given.index) == set(test.index):
        raise InputError(
            f"The index of {explainer.name!r} names the test rows in another order. Give it as .loc[test.index], "
            "or with .set_axis(test.index) if its rows are in the right order."
        )


def plan_experiments(study: Study, focal: list[str], recommended: Collection[str]) -> list[Experiment]:
    """Post-hoc explainers on the focal models, glass boxes on themselves, and controls beside them all.

    A recommended model gets SHAP too, which is exact for our trees and regressions.
    """
    of_model = families(study)
    opaque = [name for name, given in study.given.items() if not given.can_be_explained]
    focal, recommended = ([name for name in names if name not in opaque] for names in (focal, recommended))
    with_shap = [model for model in recommended if not of_model[model]]
    experiments = [
        Experiment(model, explainer)
        for explainer in study.explainers
        for model in study.config.models
        if not explainer.is_control
        and (
            of_model[model] == explainer.family
            if explainer.family
            else model in focal or (model in with_shap and isinstance(explainer.given, Shap))
        )
    ]
    explained = list(dict.fromkeys([*focal, *(experiment.model for experiment in experiments)]))
    experiments += [
        Experiment(model, explainer)
        for explainer in study.explainers
        if explainer.is_control
        for model in explained
    ]
    return sorted(
        experiments,
        key=lambda experiment: (experiment.explainer.is_control, explained.index(experiment.model)),
    )


def plan_pairs(experiments: list[Experiment]) -> list[tuple[Experiment, Experiment]]:
    """Explainers of one model with each other, and each with the glass boxes' own explanations."""
    pairs = []
    for first, second in combinations(experiments, 2):
        if first.explainer.name == second.explainer.name or first.explainer.is_control:
            continue
        if first.model == second.model or second.explainer.family:
            pairs.append((first, second))
        elif first.explainer.family and not second.explainer.is_control:
            pairs.append(
                (second, first)
            )  # the key names the first one's model, which must be the post-hoc one's
    return pairs
