"""The plan of work: which explainer explains which model, and which pairs are compared."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from tabxai.core.errors import InputError
from tabxai.models.adapters.pipeline import take_apart
from tabxai.models.learners.registry import learner
from tabxai.models.libraries import family_of
from tabxai.study.lineup import Entrant
from tabxai.study.settings import OWN_MODEL, Settings


@dataclass(frozen=True)
class Cell:
    model: str
    entrant: Entrant


def families(settings: Settings) -> dict[str, str]:
    """By model, the kind of explanation that it has of its own, or nothing."""
    if settings.own_model is not None:
        return {OWN_MODEL: family_of(take_apart(settings.own_model).final)}
    return {name: learner(name).family for name in settings.models}


def check_plan(settings: Settings) -> None:
    """Refuse, before any work, an explainer that was asked for without its model."""
    present = set(families(settings).values())
    for entrant in settings.entrants if "explainers" in settings.named else ():
        if entrant.family and entrant.family not in present:
            remedy = (
                f"Add {entrant.family} to --models" if settings.own_model is None else "Give such a model"
            )
            raise InputError(
                f"The explainer {entrant.name!r} is the own explanation of the model {entrant.family!r}, which is "
                f"not in this run. {remedy}, or leave the explainer out."
            )
    if settings.own_model is None and any(entrant.is_stored for entrant in settings.entrants):
        raise InputError("Stored attributions explain one fitted model. Give that model as model=.")
    for entrant in settings.entrants:
        _check_index(entrant, settings.sources[0].test)


def _check_index(entrant: Entrant, test: Any) -> None:
    """Stored attributions are matched by position, so a DataFrame that was sorted would pass in silence."""
    given = entrant.given
    if not (isinstance(given, pd.DataFrame) and isinstance(test, pd.DataFrame)) or given.index.equals(
        test.index
    ):
        return
    if len(given) == len(test) and set(given.index) == set(test.index):
        raise InputError(
            f"The index of {entrant.name!r} names the test rows in another order. Give it as .loc[test.index], "
            "or with .set_axis(test.index) if its rows are in the right order."
        )


def plan_cells(settings: Settings, focal: list[str]) -> list[Cell]:
    """Post-hoc explainers on the focal models, glass boxes on themselves, and controls beside them all."""
    of_model = families(settings)
    cells = [
        Cell(model, entrant)
        for entrant in settings.entrants
        for model in settings.models
        if not entrant.is_control
        and (of_model[model] == entrant.family if entrant.family else model in focal)
    ]
    explained = list(dict.fromkeys([*focal, *(cell.model for cell in cells)]))
    cells += [
        Cell(model, entrant) for entrant in settings.entrants if entrant.is_control for model in explained
    ]
    return sorted(cells, key=lambda cell: (cell.entrant.is_control, explained.index(cell.model)))


def plan_pairs(cells: list[Cell]) -> list[tuple[Cell, Cell]]:
    """Explainers of one model with each other, and each with the glass boxes' own explanations."""
    pairs = []
    for first, second in combinations(cells, 2):
        if first.entrant.name == second.entrant.name or first.entrant.is_control:
            continue
        if first.model == second.model or second.entrant.family:
            pairs.append((first, second))
        elif first.entrant.family and not second.entrant.is_control:
            pairs.append(
                (second, first)
            )  # the key names the first one's model, which must be the post-hoc one's
    return pairs
