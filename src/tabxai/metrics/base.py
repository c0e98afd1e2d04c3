"""What a metric declares about itself."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tabxai.core.arrays import Array
from tabxai.core.errors import check_choice

# A metric's function names what it needs by its parameters; scoring passes just those.
NEEDS = {
    "explanation": "the explanation of the rows; `explanation.rows` are the rows themselves",
    "perturbed": "the explanation of the perturbed rows",
    "repeated": "the explanation of the same rows under another seed",
    "other": "another explainer's explanation of the same rows",
    "outputs": "the model's outputs for the rows, rows × classes",
    "task": "the classes and the decision rule",
    "model": "the model, to predict other rows",
    "background": "the training rows",
    "background_outputs": "the model's outputs for the training rows",
    "held_out": "all test rows",
    "held_out_outputs": "the model's outputs for all test rows",
    "patients": "per row, its patient's number, which keys its draws; None under the paper's statistics",
    "held_out_patients": "the same for all test rows",
    "neighbour_error": "the surrogate's error on fresh neighbours",
    "refit_leaders": "rows × refits × places: the positions of the leading features; NaN where a refit saw the row",
    "terms": "rows × places: the leading main effects and pairs of a tree model's SHAP interaction values",
    "other_terms": "the same of an EBM's own terms",
    "truth": "the true attributions of synthetic data; those of features that selection dropped come last",
    "memo": "a cache shared by the metrics of this model",
    "options": "the run's MetricOptions",
    "seed": "the run's seed",
}

# One value per row, NaN where undefined; or one such array per setting, such as "tau=0.1".
# Rows × elements is allowed too: the row's score is their mean, and the SD is taken over all elements.
Values = Array | Mapping[str, Array]


@dataclass(frozen=True)
class MetricOptions:
    """The choices in which the profiles' metrics differ. The defaults are those of `standard`."""

    taus: tuple[float, ...] = (0.1, 0.05, 0.01)
    depths: tuple[int, ...] = (2, 3, 4, 5)
    shift: Literal["l1", "l2", "range"] = "l1"
    tie_tolerance: float | None = 1e-9  # None: a bare g > threshold
    rule_estimates: Literal["fresh", "search"] = "fresh"
    rule_length: Literal["features", "predicates"] = "features"
    # "paths": on the scale on which the model adds up, and deletion adds the sizes of its steps.
    faithfulness: Literal["paths", "gaps"] = "paths"
    population_sd: bool = False  # ddof 0 for the metrics that allow it


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One metric for one kind of explanation. Several may share a name.

    Parameters
    ----------
    name : str
        Its name in the tables and in `--metrics`.
    question : str
        What it asks, in plain words.
    compute : callable
        It names what it needs by its parameters, such as `explanation` or `model`, and gives one value per row,
        NaN where that is undefined. If it takes `model`, a row's value may not depend on the other rows.
    requires : frozenset of str
        What an explainer must give for the metric to apply.
    better : {"high", "low"}
        Which end is good.
    low, high : float
        The range of its values.
    unit : str, optional
        Its unit. "{unit}" stands for that of the attributions.
    binary : bool, default False
        Whether every value is 0 or 1.
    headline : bool, default False
        Whether it stands in the summary.
    needs_classes : bool, default False
        Whether it has no meaning for regression.
    population_sd : bool, default False
        Whether its SD has ddof 0 under the `paper` profile.
    chance : callable, optional
        Like `compute`, and gives what chance would score.
    caveat : str, optional
        What to keep in mind when explainers are compared by it.
    jackknife : callable, optional
        For a metric whose rows judge each other, it gives the values with one pool of patients left out.
    """

    name: str
    question: str
    compute: Callable[..., Values]
    requires: frozenset[str]
    better: Literal["high", "low"]
    low: float
    high: float
    unit: str = ""
    binary: bool = False
    headline: bool = False
    needs_classes: bool = False
    population_sd: bool = False
    chance: Callable[..., Values] | None = None
    caveat: str = ""
    # For a metric that scores a row on other test rows: its values with each pool left out, as rows × pools.
    jackknife: Callable[..., Array | None] | None = None

    def __post_init__(self) -> None:
        check_choice(f"direction of the metric {self.name!r}", self.better, ("high", "low"))
        for need in self.needs:
            check_choice(f"need of the metric {self.name!r}", need, NEEDS)

    @property
    def needs(self) -> frozenset[str]:
        functions = filter(None, (self.compute, self.chance, self.jackknife))
        return frozenset(need for function in functions for need in needs_of(function))


def needs_of(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)
