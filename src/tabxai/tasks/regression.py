"""A quantity. There is one output, and `y` holds floats."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.digits import significant
from tabxai.core.task import Curve, CurvePoint, Measure, MeasureGroup, Task
from tabxai.core.wording import measurement, number
from tabxai.stats import clinical, performance
from tabxai.stats.curves import calibration_points
from tabxai.stats.intervals import error_interval, few_groups_factor, standard_error
from tabxai.stats.model_intervals import explained_variance_interval
from tabxai.tasks.base import BaseTask
from tabxai.tasks.measures import CALIBRATION_SLOPE, MAE, MEAN_ERROR, R2, RMSE

_ROWS_FOR_A_SLOPE = 10  # in a split


class Regression(BaseTask):
    kind: ClassVar[str] = "regression"
    output_unit: ClassVar[str] = "target"
    link_unit: ClassVar[str] = "log target"
    screening_title: ClassVar[str] = "R²"
    headline: ClassVar[tuple[Measure, ...]] = (R2, RMSE, MAE)
    ranking: ClassVar[tuple[Measure, Measure]] = (RMSE, MAE)
    proper_scores: ClassVar[tuple[Measure, Measure]] = (RMSE, MAE)
    discrimination: ClassVar[Measure] = R2
    measure_groups: ClassVar[tuple[MeasureGroup, ...]] = (
        MeasureGroup(
            "Performance",
            (R2, RMSE, MAE, MEAN_ERROR, CALIBRATION_SLOPE),
            "R²: the share of the variance explained. RMSE and MAE: the root mean squared and the mean absolute error. "
            "Mean error: the outcome less the prediction. It should be 0, and the calibration slope 1.",
        ),
    )
    curves: ClassVar[Mapping[str, Curve]] = {
        "calibration": Curve(
            "Calibration",
            "Mean prediction",
            "Mean outcome",
            "Each point is a group of rows with like predictions; on the diagonal they are right on average.",
        )
    }

    def predictions(self, outputs: Array) -> Array:
        return outputs[:, 0]

    def output_name(self, position: int) -> str:
        return ""

    def output_scale(self, background_outputs: Array) -> float:
        """NaN if the model predicts one value only."""
        return float(np.ptp(background_outputs)) or np.nan

    def strata(self, y: Array) -> Array | None:
        return None

    def outcome_groups(self, y: Array) -> dict[str, Array]:
        return {}

    def recode(self, y: Array, source: Task) -> Array:
        return y

    def targets(self, y: Array) -> Array:
        return y[:, None]

    def constant_outputs(self, y: Array) -> Array:
        return y.mean(keepdims=True)

    def screening_targets(self, y: Array) -> Array:
        return ((y - y.mean()) / y.std())[:, None]

    def measures(
        self, y: Array, outputs: Array, decisions: Array, weights: Array, splits: Array | None = None
    ) -> dict[str, Array]:
        return performance.regression_measures(y, outputs[:, 0], weights)

    def intervals(
        self,
        y: Array,
        outputs: Array,
        clusters: Array,
        values: Mapping[str, float],
        resampled: Mapping[str, Array],
    ) -> dict[str, tuple[float, float]]:
        errors = np.abs(outputs[:, 0] - y)
        low, high = np.sqrt(error_interval(errors**2, clusters))
        return {
            "rmse": (float(low), float(high)),
            "mae": error_interval(errors, clusters),
            "r2": explained_variance_interval(values["r2"], resampled["r2"], len(np.unique(clusters))),
        }

    def proportions(self, y: Array, decisions: Array) -> dict[str, Array]:
        return {}

    def calibration(
        self,
        y: Array,
        outputs: Array,
        clusters: Array,
        splits: Array | None = None,
        *,
        corrected: bool = True,
    ) -> dict[str, tuple[float, float]]:
        errors, few = y - outputs[:, 0], few_groups_factor(len(np.unique(clusters)))
        # A split whose outcomes are high was predicted from lower ones, which would flatten a pooled slope.
        if splits is None or np.bincount(splits).mean() < _ROWS_FOR_A_SLOPE:
            splits = np.zeros(len(y), np.intp)
        observed, predicted = (
            values - (np.bincount(splits, values) / np.bincount(splits))[splits]
            for values in (y, outputs[:, 0])
        )
        slope = np.nan, np.nan
        if np.ptp(predicted) > 1e-9 * np.abs(outputs).max():  # constant predictions leave rounding errors
            weights = predicted / predicted.var()
            value = float((weights * observed).mean())
            slope = value, few * standard_error(weights * (observed - value * predicted), clusters)
        return {
            "mean_error": (float(errors.mean()), few * standard_error(errors, clusters)),
            "calibration_slope": slope,
        }

    def curve_points(self, y: Array, outputs: Array) -> Iterator[CurvePoint]:
        return (CurvePoint("calibration", "", *point) for point in calibration_points(outputs[:, 0], y))

    def loss(self, y: Array, outputs: Array) -> float:
        return float(performance.regression_measures(y, outputs[:, 0], np.ones((1, len(y))))["rmse"][0])

    def proper_losses(self, y: Array, outputs: Array) -> tuple[float, float]:
        return self.loss(y, outputs), float(np.abs(outputs[:, 0] - y).mean())

    def row_losses(self, y: Array, outputs: Array) -> Array:
        return (outputs[:, 0] - y) ** 2

    def errors(self, y: Array, outputs: Array, decisions: Array) -> Array:
        return np.abs(outputs[:, 0] - y)

    def rows_needed(
        self, parameters: int, training: Array, y: Array, outputs: Array, *, has_signal: bool
    ) -> tuple[float, dict[str, int]]:
        observed = performance.regression_measures(y, outputs[:, 0], np.ones((1, len(y))))["r2"][0]
        r2 = clinical.expected_r2(float(observed), 1.0, has_signal=has_signal)
        return r2, clinical.rows_for_quantity(parameters, r2)

    def describe_outcome(self) -> str:
        return "a quantity"

    def describe_target(self, y: Array) -> str:
        return f"regression, from {significant(y.min())} to {significant(y.max())}"

    def describe_value(self, outcome: float) -> str:
        return measurement(outcome)

    def describe_prediction(self, outputs: Array, decision: int) -> tuple[str, str]:
        return measurement(outputs[0]), ""

    def describe_output(self, position: int, target: str) -> str:
        return f"the prediction of “{target}”"

    def describe_direction(self) -> str:
        return "up"

    def describe_performance(self, values: Mapping[str, float], target: str, threshold: float) -> str:
        return f"misses “{target}” by {number(values['mae'])} on average"
