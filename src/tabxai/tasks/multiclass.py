"""Several classes, of which the likeliest is predicted."""

from collections.abc import Mapping
from typing import ClassVar

from tabxai.core.arrays import Array
from tabxai.core.task import Measure, MeasureGroup
from tabxai.core.wording import percent, shortened
from tabxai.stats import performance
from tabxai.tasks import measures as m
from tabxai.tasks.classification import Classification

_MOST_LISTED = 12


class Multiclass(Classification):
    kind: ClassVar[str] = "multiclass"
    link_unit: ClassVar[str] = "logit"
    screening_title: ClassVar[str] = "mean AUROC"
    headline: ClassVar[tuple[Measure, ...]] = (m.ACCURACY, m.F1, m.AUROC, m.BRIER)
    measure_groups: ClassVar[tuple[MeasureGroup, ...]] = (
        MeasureGroup(
            "Performance",
            (m.ACCURACY, m.PRECISION, m.RECALL, m.F1, m.AUROC, m.AUPRC, m.BRIER),
            "Precision, recall, F1, AUROC and AUPRC are means over the classes, each against the rest.",
        ),
    )

    def describe_outcome(self) -> str:
        return f"{len(self.classes)} classes"

    def describe_target(self, y: Array) -> str:
        return f"{self.describe_outcome()}, {shortened(self._counts(y), _MOST_LISTED)}"

    def describe_direction(self) -> str:
        return "towards the class that is shown"

    def describe_performance(self, values: Mapping[str, float], target: str, threshold: float) -> str:
        return f"names the right one of {self.describe_outcome()} in {percent(values['accuracy'])}"

    def _decision_measures(self, y: Array, decisions: Array, weights: Array) -> dict[str, Array]:
        return performance.macro_measures(y, decisions, len(self.classes), weights)
