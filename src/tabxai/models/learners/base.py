"""What a learner is given and what it hands back."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from tabxai.core.arrays import Array, Rows
from tabxai.core.design import Design
from tabxai.core.errors import check_choice, import_extra
from tabxai.core.forest import Forest
from tabxai.core.schema import Schema
from tabxai.models.linear import Effects

MANY_CLASSES = "The number of unique classes is greater than"  # a warning of scikit-learn


@dataclass(frozen=True)
class TrainingOptions:
    """The settings in which the profiles differ."""

    ebm: Literal["current", "0.6.1"] = "current"  # whose defaults: today's interpret, or that release
    tabnet: Literal["tuned", "defaults"] = "tuned"
    boosting: Literal["regularised", "defaults"] = "regularised"
    budget: bool = True  # bound the work on large and on wide tables

    def __post_init__(self) -> None:
        check_choice("ebm setting", self.ebm, ("current", "0.6.1"))
        check_choice("tabnet setting", self.tabnet, ("tuned", "defaults"))


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    """One model to train."""

    schema: Schema
    X: Rows
    y: Array  # 0 to `n_classes` − 1, each of them present; floats for regression; with `follow_up`, the event at any time
    groups: Array | None = None  # the rows of one patient stay on one side of an inner split
    weights: Array | None = None  # with censoring, per row; their mean is 1
    follow_up: Array | None = None  # for a learner that `takes_times`, records of time and status
    horizon: float = 0.0
    n_classes: int  # 0 for regression
    seed: int
    options: TrainingOptions
    n_jobs: int
    progress: Callable[[float], None]

    def weighting(self, rows: Array | slice = slice(None)) -> dict[str, Array]:
        """The keyword for a library's `fit`, if there are weights."""
        return {} if self.weights is None else {"sample_weight": self.weights[rows]}

    @property
    def n_margins(self) -> int:
        """How many scores a boosted model learns."""
        return self.n_classes if self.n_classes > 2 else 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitted:
    """A trained estimator, which takes what `design` gives, or `inputs` if that is set."""

    estimator: Any
    design: Design
    inputs: Callable[[Rows], Any] | None = None
    block: int = 0  # set if a row's last bits depend on the size of its batch: always predict this many
    notes: tuple[str, ...] = ()
    untrained: bool = False
    effects: Effects | None = None
    forest: Forest | None = None  # trees that we grew ourselves; they predict, and `estimator` is a `Gains`


@dataclass(frozen=True, eq=False)
class Gains:
    """How much the splits on each column gained, under scikit-learn's name."""

    feature_importances_: Array


@dataclass(frozen=True, kw_only=True)
class Learner:
    """A kind of model that tabxai can train."""

    title: str
    titles: Mapping[str, str] = field(default_factory=dict)  # by kind of task, where it differs from `title`
    citations: tuple[str, ...] = ()
    describe: Callable[[TrainingOptions], str] = lambda _: ""  # its settings, for a paper's methods
    if_censored: str = ""  # replaces `describe` for censored outcomes, if its settings differ there
    fit: Callable[[Job], Fitted] | None = None
    takes_times: bool = False  # it trains on the follow-up itself, and needs no censoring weights
    is_proportional: bool = False  # it assumes proportional hazards
    recipe: Any = None  # in place of `fit`: a user's estimator, which takes the columns as they stand
    family: str = ""  # "ebm" or "tabnet": the explanation that it has of its own
    extra: str = ""  # the extra that brings `module`
    module: str = ""
    packages: tuple[str, ...] = ()  # optional ones whose versions decide its numbers
    cost: int = 1  # a rough time to train, by which the slowest start first
    is_baseline: bool = False  # simple enough to be its own explanation

    @property
    def is_slow(self) -> bool:
        return self.cost > 5

    def require(self) -> None:
        """Raise `MissingDependencyError` if its library is not installed."""
        if self.extra:
            import_extra(self.module, extra=self.extra, purpose=self.title)


@contextmanager
def muted(message: str) -> Iterator[None]:
    """Hide the warnings that match. `catch_warnings` would undo what another thread does meanwhile."""
    entry = ("ignore", re.compile(message), Warning, None, 0)
    filters: Any = warnings.filters
    filters.insert(0, entry)
    try:
        yield
    finally:
        with suppress(ValueError):
            filters.remove(entry)
