"""One class for the rows of each table. Its fields are the table's columns, in order, with their types."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from itertools import product
from typing import Any, ClassVar, NamedTuple, Self

import pandas as pd

from tabxai.core.task import Measure
from tabxai.core.wording import as_note
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED
from tabxai.stats.intervals import Estimate
from tabxai.tasks.measures import MEASURES

_DTYPES: dict[Any, Any] = {
    kind: pd.api.types.pandas_dtype(name)
    for kind, name in {str: "str", int: "int64", float: "float64", bool: "bool", int | None: "Int64"}.items()
}


@dataclass(frozen=True)
class Row:
    """A field's trailing underscore is not part of its column's name."""

    table: ClassVar[str]

    @classmethod
    def to_frame(cls, rows: Iterable[Self]) -> pd.DataFrame:
        """The rows as a table, with fixed columns and types even if it is empty."""
        rows = list(rows)
        return pd.DataFrame({entry.name.removesuffix("_"): _column(rows, entry) for entry in fields(cls)})

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> list[Self]:
        columns = (frame[entry.name.removesuffix("_")].tolist() for entry in fields(cls))
        return [
            cls(*(None if cell is pd.NA else cell for cell in cells)) for cells in zip(*columns, strict=True)
        ]


def _column(rows: Sequence[Row], entry: Field[Any]) -> Any:
    return pd.array([getattr(row, entry.name) for row in rows], dtype=_DTYPES[entry.type])


class ScoreKey(NamedTuple):
    dataset: str
    model: str
    explainer: str
    versus: str  # the second explainer of a pair
    metric: str
    setting: str  # such as "tau=0.1"; several are parted by commas


@dataclass(frozen=True)
class KeyedRow(Row):
    """A row about one metric of one explainer, or of a pair."""

    dataset: str
    model: str
    explainer: str
    versus: str
    metric: str
    setting: str

    @property
    def key(self) -> ScoreKey:
        return ScoreKey(self.dataset, self.model, self.explainer, self.versus, self.metric, self.setting)

    @property
    def explainers(self) -> list[str]:
        return [name for name in (self.explainer, self.versus) if name]

    @property
    def settings(self) -> list[str]:
        return self.setting.split(", ") if self.setting else []


@dataclass(frozen=True)
class SummaryRow(KeyedRow):
    table = "summary"

    n: int = 0
    n_excluded: int = 0
    mean: float = math.nan
    sd: float = math.nan
    ci_low: float = math.nan
    ci_high: float = math.nan
    chance: float = math.nan
    unit: str = ""
    method: str = ""
    status: str = MEASURED
    note: str = ""

    @property
    def has_value(self) -> bool:
        return self.status in (MEASURED, BY_CONSTRUCTION)


@dataclass(frozen=True)
class ScoreRow(KeyedRow):
    table = "scores"

    repeat: int
    fold: int
    row: int
    predicted: str
    value: float


@dataclass(frozen=True)
class SourceRow(Row):
    """Where a tested row came from. `row` is that of the other tables."""

    table = "rows"

    dataset: str
    row: int
    line: int | None
    identifier: str


@dataclass(frozen=True)
class DifferenceRow(KeyedRow):
    """The score of `explainer` minus that of `versus`, on the same rows."""

    table = "differences"

    unit: str
    n: int
    difference: float
    ci_low: float
    ci_high: float
    p: float
    p_holm: float = math.nan
    better: str = ""


@dataclass(frozen=True)
class ByClassRow(KeyedRow):
    table = "by_class"

    predicted: str
    n: int
    mean: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class SubgroupRow(KeyedRow):
    table = "subgroups"

    column: str
    group: str
    n: int
    mean: float
    ci_low: float
    ci_high: float
    small: bool


@dataclass(frozen=True)
class GapRow(KeyedRow):
    table = "gaps"

    column: str
    highest: str
    lowest: str
    gap: float
    ci_low: float
    ci_high: float
    small: bool


@dataclass(frozen=True)
class FoldRow(KeyedRow):
    """Without an explainer, `metric` is a measure of the model's performance."""

    table = "folds"

    repeat: int
    fold: int
    n: int
    mean: float


@dataclass(frozen=True)
class SweepRow(KeyedRow):
    table = "sweep"

    noise: str
    level: float
    n: int
    mean: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class SelectionRow(KeyedRow):
    """Without an explainer, `metric` is a measure of the model's performance."""

    table = "selection"

    n: int
    all_features: float
    selected: float
    difference: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class SelectedRow(Row):
    table = "selected"

    dataset: str
    feature: str
    share: float


@dataclass(frozen=True)
class NoteRow(Row):
    """Something that was assumed, changed or left out. A note on the data has no model."""

    table = "notes"

    dataset: str
    model: str
    explainer: str
    note: str
    fact: str  # the note without its advice, and without the cells, lines and small counts that it quotes
    advice: str

    @classmethod
    def of(cls, dataset: str, model: str, explainer: str, note: str) -> "NoteRow":
        parts = as_note(note)
        return cls(dataset, model, explainer, str(note), parts.fact, parts.advice)


@dataclass(frozen=True)
class CheckRow(Row):
    table = "checks"

    dataset: str
    model: str
    code: str
    evidence: str
    advice: str
    fact: str  # the evidence without the cells and small counts that it quotes


@dataclass(frozen=True)
class MetricRow(Row):
    table = "metrics"

    metric: str
    kind: str
    question: str
    better: str
    low: float
    high: float
    binary: bool
    headline: bool

    @property
    def direction(self) -> str:
        return f"{self.better}er is better"


@dataclass(frozen=True)
class ExplainerRow(Row):
    """`kind` is empty if the explainer gave no explanation."""

    table = "explainers"

    explainer: str
    kind: str
    family: str
    control: bool
    description: str


@dataclass(frozen=True)
class RankRow(Row):
    table = "ranks"

    model: str
    candidate: bool
    mean_rank: float
    tie_rank: float
    focal: bool


@dataclass(frozen=True)
class CurveRow(Row):
    table = "curves"

    dataset: str
    model: str
    curve: str
    class_: str
    x: float
    y: float
    n: int


@dataclass(frozen=True)
class CohortRow(Row):
    """`n` counts the rows with a value, or with the level; `share` is of the rows with a value.

    Where `missing` is withheld, `share` and a number's `n` count all rows.
    """

    table = "cohort"

    dataset: str
    feature: str
    level: str
    outcome: str
    n: int
    missing: float
    share: float = math.nan
    median: float = math.nan
    q1: float = math.nan
    q3: float = math.nan
    mean: float = math.nan
    sd: float = math.nan
    patients: int = 0  # the distinct patients among the `n` rows


@dataclass(frozen=True)
class SampleRow(CohortRow):
    """The cohort by sample, where the test rows are fixed. `outcome` is "development" or "validation", and
    the target is listed as a feature.
    """

    table = "cohort_by_sample"


@dataclass(frozen=True)
class FollowUpRow(Row):
    """The events are those by the horizon, and `censored` counts the rows whose outcome there is unknown."""

    table = "follow_up"

    dataset: str
    sample: str  # "all", "development" or "validation"
    n: int
    events: int | None  # None where it is withheld
    competing: int | None
    censored: int | None
    median_follow_up: float
    risk: float


@dataclass(frozen=True)
class IncidenceRow(Row):
    """The test rows of one third of the predicted risks, at one time."""

    table = "incidence"

    dataset: str
    model: str
    group: str
    time: float
    incidence: float
    at_risk: int


@dataclass(frozen=True)
class NetBenefitRow(Row):
    """`model` may also be "treat all" or "treat none"."""

    table = "net_benefit"

    dataset: str
    model: str
    threshold: float
    net_benefit: float
    ci_low: float
    ci_high: float
    gain_low: float  # the lower end of its lead over the better of treating all and treating none


@dataclass(frozen=True)
class CalibrationRow(Row):
    table = "calibration_curve"

    dataset: str
    model: str
    predicted: float
    observed: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class RiskRow(Row):
    """How many test rows of one outcome have a risk from `low` to `high`."""

    table = "risks"

    dataset: str
    model: str
    outcome: str
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class ModelDifferenceRow(Row):
    """The performance of `model` minus that of `versus`, on the same rows."""

    table = "model_differences"

    dataset: str
    model: str
    versus: str
    measure: str
    difference: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class SampleSizeRow(Row):
    table = "sample_size"

    dataset: str
    criterion: str
    needed: int
    available: int
    parameters: int
    r2: float
    is_assumed: bool  # the model found nothing, so its own R² could not be used


@dataclass(frozen=True)
class OptimismRow(Row):
    table = "optimism"

    dataset: str
    model: str
    measure: str
    apparent: float
    optimism: float
    corrected: float
    n_samples: int


@dataclass(frozen=True)
class HistoryRow(Row):
    """The recommended model on each test's "first" or "last" value, or on "all" summaries."""

    table = "history"

    dataset: str
    model: str
    values: str
    measure: str
    value: float
    ci_low: float
    ci_high: float
    gain: float = math.nan  # over the row before
    gain_low: float = math.nan
    gain_high: float = math.nan


@dataclass(frozen=True)
class EffectRow(Row):
    """A point of a feature's effect in the spline model, against its median or its commonest level."""

    table = "effect_curves"

    dataset: str
    feature: str
    level: str
    value: float
    effect: float
    ci_low: float
    ci_high: float
    unit: str


@dataclass(frozen=True)
class ImportanceRow(Row):
    table = "importance"

    dataset: str
    model: str
    method: str
    feature: str
    importance: float
    sd: float
    unit: str
    rank: int
    rank_low: float
    rank_high: float
    class_: str = ""  # with more than two classes, the one that the line is about


@dataclass(frozen=True)
class InteractionRow(Row):
    """One of the strongest pairs of a tree model, on `n` test rows of the first split."""

    table = "interactions"

    dataset: str
    model: str
    feature: str
    other: str
    strength: float
    share: float
    unit: str
    n: int
    class_: str = ""


@dataclass(frozen=True)
class ClaimRow(Row):
    """What may be said of a feature. Its signal and effect come from the data, and its rank from the refits."""

    table = "claims"

    dataset: str
    model: str
    feature: str
    rank: int
    rank_low: int
    rank_high: int
    top_share: float
    direction: str
    direction_share: float
    p_adjusted: float
    models_agree: int
    verdict: str
    evidence: str  # "value", "recorded", "both" or "none"; empty in a folder that was made without it
    effect: float  # an adjusted ratio of odds or hazards, or a difference
    effect_low: float
    effect_high: float
    contrast: str
    effect_note: str  # its shape, or why there is no effect
    shape: str  # of a feature with signal whose association turns, such as "U-shaped, lowest near 4.2"


@dataclass(frozen=True)
class AssociationRow(Row):
    """What the data say of one of a small model's candidate features. The columns are as in `ClaimRow`."""

    table = "associations"

    dataset: str
    feature: str
    p_adjusted: float
    evidence: str
    effect: float
    effect_low: float
    effect_high: float
    contrast: str
    effect_note: str
    shape: str


@dataclass(frozen=True)
class GroupClaimRow(ClaimRow):
    """`feature` is the name of a group, or of a feature that is in none."""

    table = "group_claims"

    members: str
    size: int


@dataclass(frozen=True)
class PairClaimRow(Row):
    """Two features whose product passed the test. The conclusions name them only if it `holds` over the refits."""

    table = "pair_claims"

    dataset: str
    model: str
    feature: str
    other: str
    p_adjusted: float
    refit_share: float
    holds: bool


@dataclass(frozen=True)
class StabilityRow(Row):
    """One explained patient, over the refits that did not see them."""

    table = "stability"

    dataset: str
    model: str
    repeat: int
    fold: int
    row: int
    n_refits: int
    prediction: float
    prediction_low: float
    prediction_high: float
    decision_share: float
    reason: str
    reason_share: float


@dataclass(frozen=True)
class ConclusionRow(Row):
    """A sentence that an author may quote."""

    table = "conclusions"

    dataset: str
    model: str
    topic: str  # "features", "groups", "patients", "method" or "details"
    sentence: str


@dataclass(frozen=True)
class ShapeRow(Row):
    table = "shapes"

    dataset: str
    model: str
    feature: str
    class_: str
    label: str
    low: float
    high: float
    score: float
    sd: float


@dataclass(frozen=True)
class FaceValidityRow(Row):
    table = "face_validity"

    dataset: str
    model: str
    method: str
    feature: str
    expected: str
    rank: int
    direction: str
    agrees: str


@dataclass(frozen=True)
class NoiseRow(Row):
    table = "noise"

    dataset: str
    feature: str
    changed: float


@dataclass(frozen=True)
class MeasuredRow(Row):
    """A row whose measures, in its field `estimates`, depend on the task. Each gets a column, as do its
    interval's ends.
    """

    def estimate(self, measure: Measure) -> Estimate:
        return vars(self)["estimates"].get(measure.name, Estimate())

    @classmethod
    def to_frame(cls, rows: Iterable[Self]) -> pd.DataFrame:
        rows = list(rows)
        measures = [
            measure
            for name, measure in MEASURES.items()
            if any(name in vars(row)["estimates"] for row in rows)
        ]
        columns = {entry.name: _column(rows, entry) for entry in fields(cls) if entry.name != "estimates"}
        figures = {measure.name: [row.estimate(measure).value for row in rows] for measure in measures}
        for measure, end in product(measures, ("low", "high")):
            figures[f"{measure.name}_{end}"] = [getattr(row.estimate(measure), end) for row in rows]
        leading = {
            name: columns.pop(name)
            for name in ("dataset", "model", "column", "group", "site", "step", "focal", "recommended")
            if name in columns
        }
        return pd.DataFrame(leading | figures | columns)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> list[Self]:
        plain = [entry.name for entry in fields(cls) if entry.name != "estimates"]
        return [
            cls(**{name: row[name] for name in plain}, **{"estimates": _estimates_in(row)})  # noqa: PIE804
            for row in frame.to_dict("records")
        ]


def _estimates_in(row: Mapping[Any, Any]) -> dict[str, Estimate]:
    return {
        name: Estimate(row[name], row[f"{name}_low"], row[f"{name}_high"]) for name in MEASURES if name in row
    }


@dataclass(frozen=True)
class PerformanceRow(MeasuredRow):
    table = "performance"

    dataset: str
    model: str
    focal: bool
    estimates: Mapping[str, Estimate] = field(default_factory=dict)
    threshold: float = math.nan
    n: int = 0
    status: str = MEASURED
    note: str = ""
    recommended: bool = False


@dataclass(frozen=True)
class SubgroupPerformanceRow(PerformanceRow):
    """Performance in one subgroup or site. `events` counts the positive outcome of two, or else the rarest."""

    table = "subgroup_performance"

    column: str = ""
    group: str = ""
    is_site: bool = False
    events: int | None = None
    patients: int = 0
    small: bool = False  # too few rows of an outcome to compare it with other groups


@dataclass(frozen=True)
class SiteRow(MeasuredRow):
    table = "sites"

    dataset: str
    model: str
    site: str
    estimates: Mapping[str, Estimate]
    n: int
    patients: int
    events: int | None
    pooled: bool  # False if the site is too small for intervals and for the pooled summary


@dataclass(frozen=True)
class SiteSummaryRow(Row):
    """One measure, pooled over the sites by random effects."""

    table = "site_summary"

    dataset: str
    model: str
    measure: str
    estimate: float
    ci_low: float
    ci_high: float
    new_site_low: float
    new_site_high: float
    p_heterogeneity: float
    n_sites: int
    n_left_out: int


@dataclass(frozen=True)
class TransportRow(Row):
    """Whether one feature's attribution predicts the outcome of new patients as the model says."""

    table = "transport"

    dataset: str
    model: str
    feature: str
    slope: float
    ci_low: float
    ci_high: float
    new_site_low: float
    new_site_high: float
    verdict: str
    odd_sites: str
    p_heterogeneity: float
    n_sites: int
    note: str


@dataclass(frozen=True)
class UpdateRow(MeasuredRow):
    """One step of updating a given model. Its measures are cross-validated; its coefficients are fitted on
    all rows.
    """

    table = "updates"

    dataset: str
    model: str
    step: str
    recommended: bool
    estimates: Mapping[str, Estimate]
    mean_prediction: float
    intercept: float
    slope: float
    p_value: float  # against the step before


@dataclass(frozen=True)
class AddedValueRow(Row):
    """What added columns gain on one measure. `p_value` and `adds` test the columns, and are the same for
    each measure.
    """

    table = "added_value"

    dataset: str
    model: str
    columns: str
    measure: str
    before: float
    after: float
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    adds: bool


@dataclass(frozen=True)
class CaseMixRow(Row):
    """A feature's mean, or a level's share, in a given model's development data and in the validation data."""

    table = "case_mix"

    dataset: str
    model: str
    feature: str
    level: str
    development: float
    validation: float
    smd: float  # their difference, in SDs of these patients
    is_outcome: bool = False
