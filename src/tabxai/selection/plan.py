"""The selector's settings, checked, with the profile's defaults filled in."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, check_choice, check_number, check_whole, unknown
from tabxai.selection.filters import FILTERS, Filter, jittered_mutual_info, scaled_chi2
from tabxai.selection.measures import ACCURACIES, COMBINERS, EXPLAINABILITIES, SCORES
from tabxai.selection.models import REGRESSIONS, Judge
from tabxai.selection.sample import Sample

PROFILES = ("standard", "paper")
OPTIMIZERS = ("exact", "grid", "random")
DEFAULT_FILTERS = ("chi2", "anova", "mutual_info")
REGRESSION_FILTERS = ("forward", "lasso")
_REGRESSION_LOSS = 0.01
_PAPER_FILTERS: dict[str, Filter] = {"chi2": scaled_chi2, "mutual_info": jittered_mutual_info}
_MOST_SEARCHED = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan:
    """What to search and how to judge it. A setting of the ensemble that is None is searched."""

    profile: str
    seed: int
    filters: Mapping[str, Filter]
    judge: Judge
    performance: Any  # one of ACCURACIES or SCORES, or a scorer
    explainability: Any
    combiner: Any
    weight: float
    optimizer: Any
    max_loss: float | None  # None: any loss, and no need to beat a constant
    max_features: int | None
    keep_fraction: float | None
    drop_count: int
    min_votes: int | None
    forced: Array

    @property
    def most_features(self) -> int:
        return self.max_features or _MOST_SEARCHED + len(self.forced)

    @property
    def has_fixed_cut(self) -> bool:
        return self.keep_fraction is not None or self.drop_count > 0

    @property
    def is_fixed(self) -> bool:
        return self.has_fixed_cut and None not in (self.max_features, self.min_votes)


def make_plan(given: Mapping[str, Any], sample: Sample) -> Plan:
    """The plan for the parameters of `OFEE` and these rows."""
    check_choice("profile", given["profile"], PROFILES)
    is_paper = given["profile"] == "paper"
    for what, allowed in (
        ("explainability", EXPLAINABILITIES),
        ("combiner", COMBINERS),
        ("optimizer", OPTIMIZERS),
    ):
        if not callable(given[what]):
            check_choice(what, given[what], allowed)
    check_number("weight", given["weight"], low=0, high=1, strict=True)
    model, is_quantity = _model(given, sample), sample.quantity is not None
    is_regression = isinstance(model, str) and model in REGRESSIONS
    default = REGRESSION_FILTERS if is_regression else DEFAULT_FILTERS
    filters, seed = (
        _filters(default if given["filters"] is None else given["filters"], is_paper),
        _seed(given["random_state"]),
    )
    performance = _performance(given["performance"], is_paper, is_regression, sample)
    forced = _forced(given["force"], sample.names)
    # Among many classes, weights would let those of two or three rows shape the whole model.
    is_balanced = performance not in ("accuracy", *SCORES) and len(np.unique(sample.y)) == 2
    _check_cuts(given, len(filters))
    return Plan(
        profile=given["profile"],
        seed=seed,
        filters=filters,
        judge=Judge(model, is_paper, is_balanced=is_balanced, seed=seed, is_quantity=is_quantity),
        performance=performance,
        explainability=given["explainability"],
        combiner=given["combiner"],
        weight=given["weight"],
        optimizer=given["optimizer"],
        max_loss=given["max_loss"]
        if given["max_loss"] is not None or is_paper
        else _REGRESSION_LOSS
        if is_regression
        else 0.0,
        max_features=_max_features(given["max_features"], len(sample.names), len(forced)),
        keep_fraction=given["keep_fraction"],
        drop_count=given["drop_count"] or 0,
        min_votes=given["min_votes"],
        forced=forced,
    )


def _check_cuts(given: Mapping[str, Any], n_filters: int) -> None:
    if given["max_loss"] is not None:
        check_number("max_loss", given["max_loss"], low=0, high=1)
    if given["min_votes"] is not None:
        check_whole(f"min_votes, with {n_filters} filters,", given["min_votes"], low=1, high=n_filters)
    if given["keep_fraction"] is not None:
        check_number("keep_fraction", given["keep_fraction"], low=0, high=1)
    if given["drop_count"] is not None:
        check_whole("drop_count", given["drop_count"], low=1)
        if given["keep_fraction"] is not None:
            raise InputError("keep_fraction and drop_count both say how to cut the lists. Give only one.")


def _seed(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    check_whole("random_state", random_state, low=0, high=2**32 - 1)
    return int(random_state)


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) or not np.iterable(given) else list(given)


def _filters(given: Any, is_paper: bool) -> dict[str, Filter]:
    filters: dict[str, Filter] = {}
    for entry in _as_list(given):
        if callable(entry):
            name, function = getattr(entry, "__name__", type(entry).__name__), entry
        else:
            name = str(entry)
            function = (is_paper and _PAPER_FILTERS.get(name)) or FILTERS.load(name)
        if function in filters.values():
            raise InputError(f"The filter {name!r} is given twice. Give each once.")
        filters[f"{name}_{len(filters) + 1}" if name in filters else name] = function
    if not filters:
        raise InputError(f"filters is empty. Give at least one of {', '.join(FILTERS.names())}.")
    return filters


def _model(given: Mapping[str, Any], sample: Sample) -> Any:
    if sample.weights is not None and given["model"] not in (None, "logistic"):
        raise InputError(
            f"With --duration the model must be logistic, which takes censoring weights; got {given['model']!r}."
        )
    if given["model"] is not None:
        return given["model"]
    if sample.quantity is not None or sample.weights is not None:
        return "logistic" if sample.quantity is None else "linear"
    return "pruned_tree" if given["profile"] != "paper" and given["explainability"] == "size" else "tree"


def _performance(
    given: Any, is_paper: bool, is_regression: bool, sample: Sample
) -> str | Callable[..., float]:
    given = (
        {"neg_log_loss": "log_loss", "auroc": "roc_auc"}.get(given, given)
        if isinstance(given, str)
        else given
    )
    if sample.quantity is not None and not callable(given):
        check_choice("performance for a quantity", given or "r2", ["r2"])
        return "r2"
    if sample.weights is not None:
        check_choice("performance with --duration", given or "log_loss", ["log_loss", "roc_auc"])
    if given is None:
        return "log_loss" if is_regression else "accuracy" if is_paper else "balanced_accuracy"
    if given == "log_loss" or (given == "roc_auc" and is_regression):
        return given
    if callable(given) or given in ACCURACIES:
        return given
    unbounded = ("neg_", "positive_likelihood", "mutual_info")
    others = [
        name for name in get_scorer_names() if not name.startswith(unbounded) and name not in ACCURACIES
    ]
    check_choice(
        "performance", given, dict.fromkeys([*ACCURACIES, "log_loss", "roc_auc", "f1", "f1_macro", *others])
    )
    return get_scorer(given)


def _max_features(given: Any, n_features: int, n_forced: int) -> int | None:
    if given is None:
        return None
    if isinstance(given, numbers.Real) and not isinstance(given, numbers.Integral):
        if not 0 < float(given) <= 1:
            raise InputError(
                f"max_features must be a whole number, or a share above 0 and up to 1; got {given!r}."
            )
        given = max(1, int(float(given) * n_features + 1e-9))
    check_whole("max_features", given, low=1)
    if given < n_forced:
        raise InputError(
            f"{n_forced} features are forced in, but max_features is {given}. Raise max_features."
        )
    return int(given)


def _forced(given: Any, names: tuple[str, ...]) -> Array:
    positions = []
    for entry in _as_list(() if given is None else given):
        if not isinstance(entry, str):
            check_whole("A position in force", entry, low=0, high=len(names) - 1)
        elif entry not in names:
            raise unknown("feature", entry, names, where="force")
        positions.append(names.index(entry) if isinstance(entry, str) else entry)
    return np.unique(np.array(positions, dtype=np.int64))
