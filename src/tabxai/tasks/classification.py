"""What two classes and several classes share. `y` holds positions in `classes`."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.task import Curve, CurvePoint, Measure, Task
from tabxai.core.wording import percent
from tabxai.stats import performance
from tabxai.stats.curves import calibration_points, roc_points
from tabxai.stats.intervals import few_groups_factor, mean_interval, share_interval
from tabxai.stats.model_intervals import bootstrap_variance, worth_of_mean
from tabxai.tasks.base import BaseTask
from tabxai.tasks.measures import ACCURACY, AUROC, BRIER, F1, LOG_LOSS


class Classification(BaseTask):
    output_unit: ClassVar[str] = "probability"
    ranking: ClassVar[tuple[Measure, Measure]] = (F1, ACCURACY)
    proper_scores: ClassVar[tuple[Measure, Measure]] = (LOG_LOSS, BRIER)
    discrimination: ClassVar[Measure] = AUROC
    curves: ClassVar[Mapping[str, Curve]] = {
        "roc": Curve(
            "ROC curve", "1 − specificity", "Sensitivity", "The closer to the upper left corner, the better."
        ),
        "calibration": Curve(
            "Calibration",
            "Mean predicted risk",
            "Observed share",
            "Each point is a group of rows with like risks; on the diagonal, risks can be taken at face value.",
        ),
    }

    def predictions(self, outputs: Array) -> Array:
        return self.decide(outputs)

    def output_name(self, position: int) -> str:
        return str(self.classes[position])

    def output_scale(self, background_outputs: Array) -> float:
        return 1.0

    def strata(self, y: Array) -> Array | None:
        return y

    def outcome_groups(self, y: Array) -> dict[str, Array]:
        return {str(label): y == at for at, label in enumerate(self.classes)}

    def recode(self, y: Array, source: Task) -> Array:
        return np.array([self.classes.index(label) for label in source.classes])[y]

    def constant_outputs(self, y: Array) -> Array:
        _, labels, weights = self.weighted(y)
        return np.bincount(labels, weights, self.n_outputs) / weights.sum()

    def screening_targets(self, y: Array) -> Array:
        return self.targets(y)

    def targets(self, y: Array) -> Array:
        return (np.asarray(y)[:, None] == np.array(self.reported_outputs)).astype(np.float64)

    def measures(
        self, y: Array, outputs: Array, decisions: Array, weights: Array, splits: Array | None = None
    ) -> dict[str, Array]:
        of_risks = performance.risk_measures(y, outputs, self.reported_outputs, weights, splits)
        return self._decision_measures(y, decisions, weights) | of_risks

    def intervals(
        self,
        y: Array,
        outputs: Array,
        clusters: Array,
        values: Mapping[str, float],
        resampled: Mapping[str, Array],
    ) -> dict[str, tuple[float, float]]:
        sizes = [
            (len(np.unique(clusters[y == at])), len(np.unique(clusters[y != at])))
            for at in self.reported_outputs
        ]
        rows = worth_of_mean(n_members for n_members, _ in sizes)
        effective_n = dict.fromkeys(
            ("precision", "recall", "f1"), rows if len(sizes) > 1 else len(np.unique(clusters))
        )
        effective_n["auprc"] = 2 * rows
        effective_n["auroc"] = worth_of_mean(
            performance.auroc_worth(values["auroc"], *both) for both in sizes if min(both)
        )
        # The rarest class gives most of the variance, and few degrees of freedom to estimate it.
        rarest = min((min(both) for both in sizes if min(both)), default=0)
        inflation = few_groups_factor(max(2, rarest + len(sizes) - 1))
        intervals = {
            name: share_interval(
                values[name], inflation**2 * bootstrap_variance(resampled[name]), effective_n[name]
            )
            for name in effective_n
        }
        return intervals | {
            "brier": mean_interval(performance.squared_errors(y, outputs, self.reported_outputs), clusters)
        }

    def proportions(self, y: Array, decisions: Array) -> dict[str, Array]:
        return {"accuracy": (y == decisions).astype(np.float64)}

    def curve_points(self, y: Array, outputs: Array) -> Iterator[CurvePoint]:
        for at in self.reported_outputs:
            has, risks, label = y == at, outputs[:, at], self.output_name(at)
            for false, true in roc_points(has, risks):
                yield CurvePoint("roc", label, false, true, len(risks))
            for point in calibration_points(risks, has):
                yield CurvePoint("calibration", label, *point)

    def loss(self, y: Array, outputs: Array) -> float:
        return -float(self._decision_measures(y, self.decide(outputs), np.ones((1, len(y))))["f1"][0])

    def proper_losses(self, y: Array, outputs: Array) -> tuple[float, float]:
        squared = performance.squared_errors(y, outputs, self.reported_outputs)
        return float(performance.log_losses(y, outputs).mean()), float(squared.mean())

    def row_losses(self, y: Array, outputs: Array) -> Array:
        _, labels, weights = self.weighted(y)
        return weights * performance.log_losses(labels, outputs)

    def errors(self, y: Array, outputs: Array, decisions: Array) -> Array:
        return (1 - outputs[np.arange(len(y)), y.astype(int)]) * (decisions != y)

    def describe_output(self, position: int, target: str) -> str:
        return f"the predicted probability of “{target} = {self.output_name(position)}”"

    def describe_value(self, outcome: Any) -> str:
        return self.output_name(int(outcome))

    def describe_prediction(self, outputs: Array, decision: int) -> tuple[str, str]:
        return self.output_name(decision), f"probability {percent(outputs[decision])}"

    def _decision_measures(self, y: Array, decisions: Array, weights: Array) -> dict[str, Array]:
        raise NotImplementedError

    def _counts(self, y: Array) -> list[str]:
        return [f"{label!r} ({has.sum():,})" for label, has in self.outcome_groups(y).items()]
