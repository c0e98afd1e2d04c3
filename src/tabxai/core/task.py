"""What a model predicts. Each kind of task, in `tabxai.tasks`, owns the rules that differ between kinds."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

from tabxai.core.arrays import Array


class Measure(NamedTuple):
    """A measure of a model's performance."""

    name: str  # its column in the tables
    title: str
    better: Literal["high", "low", ""] = "high"  # empty where the best value lies in between
    chance: float = math.nan  # what a model scores that knows only the base rate, where that is fixed
    low: float = 0.0  # the range of its values
    high: float = 1.0
    # The weight of the variance correction for overlapping splits: 1 if the measure compares rows of both outcomes,
    # 0.5 if it is about one class, and 0 if the spread of the outcomes decides it.
    overlap: float = 1.0
    grades: tuple[float, ...] = ()  # the lowest values that count as moderate, good and very good


class MeasureGroup(NamedTuple):
    """Measures that are shown in one table."""

    title: str
    measures: tuple[Measure, ...]
    legend: str
    uses_threshold: bool = False


class Curve(NamedTuple):
    """How a curve of performance is labelled and read."""

    title: str
    x_label: str
    y_label: str
    legend: str


class CurvePoint(NamedTuple):
    curve: str
    label: str  # of the class, if there is one
    x: float
    y: float
    n: int


class Weighted(NamedTuple):
    """Outcomes and censoring weights, for methods that cannot handle censoring. An unknown outcome weighs 0."""

    task: "Task"
    y: Array
    weights: Array


class Outputs(Protocol):
    """What a model gives: rows × `n_outputs` numbers, and the decisions that follow from them."""

    output_unit: ClassVar[str]
    link_unit: ClassVar[str]  # the other scale on which attributions may add up

    @property
    def classes(self) -> tuple[Any, ...]:
        """The names of the outputs, in their order. A quantity has none."""

    @property
    def n_outputs(self) -> int: ...

    @property
    def reported_outputs(self) -> list[int]:
        """The outputs that are worth showing. Of two classes, that is the positive one."""

    def decide(self, outputs: Array, tolerance: float = 0.0) -> Array:
        """The position of each row's predicted class, or 0. Outputs within `tolerance` of a tie count as one."""

    def explained_classes(self, outputs: Array) -> Array:
        """Per row, the output that attributions explain by default."""

    def predictions(self, outputs: Array) -> Array:
        """Per row, the model's answer in the form of `y`."""

    def output_name(self, position: int) -> str:
        """The class as text, or nothing for a quantity."""

    def output_scale(self, background_outputs: Array) -> float:
        """What a gap between two outputs is divided by."""


class Outcomes(Protocol):
    """What happened to the patients. `y` holds positions in `classes`, numbers, or `FOLLOW_UP` records."""

    def strata(self, y: Array) -> Array | None:
        """Per row, the position in `classes` by which splits and samples are balanced."""

    def weighted(self, y: Array) -> Weighted:
        """The outcomes as plain labels or numbers, with a weight for each row: 1, or its censoring weight."""

    def outcome_groups(self, y: Array) -> dict[str, Array]:
        """By name, which rows have each outcome."""

    def recode(self, y: Array, source: "Task") -> Array:
        """Convert outcomes from the class order of `source` to that of this task."""

    def targets(self, y: Array) -> Array:
        """rows × `reported_outputs`: what those outputs would be, were the model always right."""

    def screening_targets(self, y: Array) -> Array:
        """rows × `reported_outputs`: what a single column is asked to predict."""

    def constant_outputs(self, y: Array) -> Array:
        """The outputs of a model that knows these outcomes and no feature."""


class Performance(Protocol):
    """How outputs are measured against outcomes."""

    measure_groups: ClassVar[tuple[MeasureGroup, ...]]
    headline: ClassVar[tuple[Measure, ...]]  # the few that a summary shows
    ranking: ClassVar[tuple[Measure, Measure]]  # what the paper ranks models by, and what breaks a tie
    proper_scores: ClassVar[tuple[Measure, Measure]]  # the same, by scores that reward only the true risks
    discrimination: ClassVar[Measure]  # the one that is judged against its chance level
    screening_title: ClassVar[str]  # what `discrimination` is called when one column predicts alone
    curves: ClassVar[Mapping[str, Curve]]

    def measures(
        self, y: Array, outputs: Array, decisions: Array, weights: Array, splits: Array | None = None
    ) -> dict[str, Array]:
        """Each measure by name, with one value for each row of `weights`, which is resamples × rows.

        `splits` says which model predicted each row, if there were several.
        """

    def intervals(
        self,
        y: Array,
        outputs: Array,
        clusters: Array,
        values: Mapping[str, float],
        resampled: Mapping[str, Array],
    ) -> dict[str, tuple[float, float]]:
        """Confidence intervals of the `measures` other than `proportions`, from their values and bootstrap values."""

    def proportions(self, y: Array, decisions: Array) -> dict[str, Array]:
        """The measures that are a share of right answers: per row 1 or 0, and NaN where it does not count."""

    def calibration(
        self,
        y: Array,
        outputs: Array,
        clusters: Array,
        splits: Array | None = None,
        *,
        corrected: bool = True,
    ) -> dict[str, tuple[float, float]]:
        """The measures that come from a fitted model, each with its standard error. `splits` is as for `measures`."""

    def curve_points(self, y: Array, outputs: Array) -> Iterator[CurvePoint]: ...

    def rows_needed(
        self, parameters: int, training: Array, y: Array, outputs: Array, *, has_signal: bool
    ) -> tuple[float, dict[str, int]]:
        """The R² on the test rows, and the training rows that each of Riley's criteria needs, if any applies.

        A model without signal shows no R², so a modest one is assumed.
        """

    def loss(self, y: Array, outputs: Array) -> float:
        """The first measure of `ranking`, signed so that low is good."""

    def proper_losses(self, y: Array, outputs: Array) -> tuple[float, float]:
        """The values of `proper_scores`. Low is good."""

    def row_losses(self, y: Array, outputs: Array) -> Array:
        """Per row, the log loss or the squared error."""

    def errors(self, y: Array, outputs: Array, decisions: Array) -> Array:
        """Per row, how far off the model is. It is 0 where a predicted class is right."""


class Wording(Protocol):
    """The outcome and the predictions in words."""

    def describe_outcome(self) -> str:
        """The outcome in a few words, such as "3 classes"."""

    def describe_target(self, y: Array) -> str:
        """The outcome with its counts or its range."""

    def describe_value(self, outcome: Any) -> str:
        """One entry of `y`."""

    def describe_prediction(self, outputs: Array, decision: int) -> tuple[str, str]:
        """For one row, what the model says and how sure it is."""

    def describe_output(self, position: int, target: str) -> str:
        """What a feature raises or lowers, such as "the predicted risk"."""

    def describe_direction(self) -> str:
        """Where a positive attribution pushes the prediction."""

    def describe_performance(self, values: Mapping[str, float], target: str, threshold: float) -> str:
        """The end of a sentence that begins with "The model"."""


class Task(Outputs, Outcomes, Performance, Wording, Protocol):
    """All that the kinds of outcome share. What only some have, such as a threshold, is a field of their class."""

    kind: ClassVar[str]  # the name in manifests, and the one that plug-in models are asked for

    def changed(self, **fields: Any) -> Self:
        """A copy with other values of its fields."""
