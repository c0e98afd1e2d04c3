"""Two classes, and a threshold on the risk of the positive one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.core.digits import significant
from tabxai.core.task import Measure, MeasureGroup
from tabxai.core.wording import percent
from tabxai.stats import clinical, performance
from tabxai.stats.model_intervals import explained_variance_interval, ratio_interval
from tabxai.tasks import measures as m
from tabxai.tasks.classification import Classification


@dataclass(frozen=True)
class Binary(Classification):
    positive: int = 1  # the position of the class whose risk is predicted
    threshold: float = 0.5  # the risk above which the decision is positive
    ties_positive: bool = False  # the decision at exactly the threshold

    kind: ClassVar[str] = "binary"
    link_unit: ClassVar[str] = "log-odds"
    screening_title: ClassVar[str] = "AUROC"
    headline: ClassVar[tuple[Measure, ...]] = (m.AUROC, m.SENSITIVITY, m.SPECIFICITY, m.PPV, m.NPV)
    measure_groups: ClassVar[tuple[MeasureGroup, ...]] = (
        MeasureGroup(
            "Predicted risks",
            (
                m.AUROC,
                m.AUPRC,
                m.BRIER,
                m.SCALED_BRIER,
                m.OE_RATIO,
                m.CALIBRATION_SLOPE,
                m.CALIBRATION_INTERCEPT,
            ),
            "AUROC: how often a positive row gets a higher risk than a negative one; 0.5 is a coin toss. AUPRC: the "
            "area under the precision–recall curve. Brier score: the mean squared error of the risk; scaled, it is "
            "the share of a constant risk's error that is saved. O/E: observed over expected events. Well calibrated "
            "risks have an O/E and a slope of 1, and an intercept of 0.",
        ),
        MeasureGroup(
            "Decisions",
            (m.SENSITIVITY, m.SPECIFICITY, m.PPV, m.NPV, m.ACCURACY, m.F1),
            "PPV and NPV: the shares of positive and of negative predictions that are right.",
            uses_threshold=True,
        ),
    )

    @property
    def reported_outputs(self) -> list[int]:
        return [self.positive]

    def decide(self, outputs: Array, tolerance: float = 0.0) -> Array:
        lead = outputs[:, self.positive] - self.threshold
        is_positive = lead >= -tolerance if self.ties_positive else lead > tolerance
        return np.where(is_positive, self.positive, 1 - self.positive)

    def explained_classes(self, outputs: Array) -> Array:
        return np.full(len(outputs), self.positive)

    def measures(
        self, y: Array, outputs: Array, decisions: Array, weights: Array, splits: Array | None = None
    ) -> dict[str, Array]:
        measures = super().measures(y, outputs, decisions, weights, splits)
        observed = weights @ (y == self.positive) / weights.sum(axis=1)
        return measures | {
            "scaled_brier": 1 - ratio(measures["brier"], observed * (1 - observed)),
            "oe_ratio": ratio(observed, weights @ outputs[:, self.positive] / weights.sum(axis=1)),
        }

    def intervals(
        self,
        y: Array,
        outputs: Array,
        clusters: Array,
        values: Mapping[str, float],
        resampled: Mapping[str, Array],
    ) -> dict[str, tuple[float, float]]:
        return super().intervals(y, outputs, clusters, values, resampled) | self._ratio_intervals(
            y, clusters, values, resampled
        )

    def _ratio_intervals(
        self, y: Array, clusters: Array, values: Mapping[str, float], resampled: Mapping[str, Array]
    ) -> dict[str, tuple[float, float]]:
        rarest = max(2, min(len(np.unique(clusters[has])) for has in self.outcome_groups(y).values()))
        return {
            "scaled_brier": explained_variance_interval(
                values["scaled_brier"], resampled["scaled_brier"], rarest
            ),
            "oe_ratio": ratio_interval(values["oe_ratio"], resampled["oe_ratio"], rarest),
        }

    def proportions(self, y: Array, decisions: Array) -> dict[str, Array]:
        has, flagged = y == self.positive, decisions == self.positive
        among = {"recall": has, "sensitivity": has, "specificity": ~has}
        among |= {"precision": flagged, "ppv": flagged, "npv": ~flagged}
        shares = {name: np.where(rows, y == decisions, np.nan) for name, rows in among.items()}
        return super().proportions(y, decisions) | shares

    def calibration(
        self,
        y: Array,
        outputs: Array,
        clusters: Array,
        splits: Array | None = None,
        *,
        corrected: bool = True,
    ) -> dict[str, tuple[float, float]]:
        return performance.calibration(
            y == self.positive, outputs[:, self.positive], clusters, corrected=corrected
        )

    def events(self, y: Array) -> Array:
        """Per row, 1 if it has the outcome whose risk is predicted, and else 0."""
        return (y == self.positive).astype(np.float64)

    def rows_needed(
        self, parameters: int, training: Array, y: Array, outputs: Array, *, has_signal: bool
    ) -> tuple[float, dict[str, int]]:
        prevalence, tested = float(self.events(training).mean()), float(self.events(y).mean())
        observed = 1 - (1 - clinical.largest_r2(tested)) * np.exp(
            2 * performance.log_losses(y, outputs).mean()
        )
        r2 = clinical.expected_r2(float(observed), clinical.largest_r2(prevalence), has_signal=has_signal)
        return r2, clinical.rows_for_risks(parameters, r2, prevalence)

    def describe_outcome(self) -> str:
        return f"positive class “{self.output_name(self.positive)}”"

    def describe_target(self, y: Array) -> str:
        counts = self._counts(y)
        return f"positive {counts[self.positive]} against {counts[1 - self.positive]}"

    def describe_direction(self) -> str:
        return f"towards “{self.output_name(self.positive)}”"

    def describe_performance(self, values: Mapping[str, float], target: str, threshold: float) -> str:
        return (
            f"finds {percent(values['sensitivity'])} of those whose “{target}” is “{self.output_name(self.positive)}” "
            f"and rightly clears {percent(values['specificity'])} of the others, "
            f"at a threshold of {significant(threshold, 3)}"
        )

    def _decision_measures(self, y: Array, decisions: Array, weights: Array) -> dict[str, Array]:
        return performance.two_class_measures(y, decisions, self.positive, weights)
