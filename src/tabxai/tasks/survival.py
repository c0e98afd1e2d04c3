"""The risk of an event by a horizon. It is two classes, but `y` holds records of follow-up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.special import expit

from tabxai.core.arrays import Array, ratio
from tabxai.core.digits import significant
from tabxai.core.task import CurvePoint, MeasureGroup, Task, Weighted
from tabxai.core.wording import percent, time_words
from tabxai.stats import clinical, performance, survival
from tabxai.stats.cox_slope import cox_slope
from tabxai.stats.curves import calibration_points, roc_points
from tabxai.stats.intervals import resample_counts, share_interval, small_sample_factor
from tabxai.stats.likelihoods import cox
from tabxai.stats.model_intervals import bootstrap_variance
from tabxai.tasks import measures as m
from tabxai.tasks.binary import Binary

_RESAMPLES = 200
_RISKS, _DECISIONS = Binary.measure_groups


@dataclass(frozen=True)
class Survival(Binary):
    """Every measure weighs rows by the inverse of their chance of not being censored, which their records carry."""

    horizon: float = field(kw_only=True)  # the time by which the risk is predicted
    unit: str = field(default="", kw_only=True)  # of the times, such as "days", if it is known
    earlier: tuple[float, ...] = field(default=(), kw_only=True)  # the run's horizons before this one

    kind: ClassVar[str] = "survival"
    measure_groups: ClassVar[tuple[MeasureGroup, ...]] = (
        _RISKS._replace(
            measures=(m.AUROC, m.CONCORDANCE, *_RISKS.measures[1:]),
            legend=f"{_RISKS.legend} Concordance: how often the earlier event, up to the horizon, has the higher risk. "
            "All allow for censoring.",
        ),
        _DECISIONS,
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "earlier", tuple(self.earlier))  # JSON gives a list

    @property
    def horizon_words(self) -> str:
        return time_words(self.horizon, self.unit)

    def weighted(self, y: Array) -> Weighted:
        plain = Binary(self.classes, self.positive, self.threshold, self.ties_positive)
        return Weighted(plain, self._labels(y), survival.censoring_weights(y, self.horizon))

    def strata(self, y: Array) -> Array:
        """Stratify by the event at any time, so that all horizons share a split. A lone row without one joins the others."""
        had_event = y["status"] == survival.EVENT
        return (had_event | ((~had_event).sum() == 1)).astype(np.intp)

    def outcome_groups(self, y: Array) -> dict[str, Array]:
        groups = super().outcome_groups(self._labels(y))
        return {name: has & survival.is_known(y, self.horizon) for name, has in groups.items()}

    def recode(self, y: Array, source: Task) -> Array:
        return y

    def targets(self, y: Array) -> Array:
        return self.events(y)[:, None]

    def events(self, y: Array) -> Array:
        return self._labels(y).astype(np.float64)

    def measures(
        self, y: Array, outputs: Array, decisions: Array, weights: Array, splits: Array | None = None
    ) -> dict[str, Array]:
        censoring_weights = survival.censoring_weights(y, self.horizon, weights)
        measures = super().measures(self._labels(y), outputs, decisions, censoring_weights, splits)
        # Every patient has a predicted risk, so the expected share needs no weights.
        described = weights * survival.is_followable(y)
        measures["oe_ratio"] = ratio(
            ratio(censoring_weights @ self._labels(y), censoring_weights.sum(axis=1)),
            ratio(described @ outputs[:, 1], described.sum(axis=1)),
        )
        return measures | {"concordance": survival.concordance(y, outputs[:, 1], self.horizon, weights)}

    def intervals(
        self,
        y: Array,
        outputs: Array,
        clusters: Array,
        values: Mapping[str, float],
        resampled: Mapping[str, Array],
    ) -> dict[str, tuple[float, float]]:
        """Bootstrap intervals. The censoring weights were estimated again in each resample."""
        is_described = survival.is_followable(y)
        controls, cases = (
            len(np.unique(clusters[has & is_described])) for has in self.outcome_groups(y).values()
        )
        inflation = small_sample_factor(max(2, min(cases, controls)))
        effective_n = dict.fromkeys(values, float(len(np.unique(clusters)))) | {
            "brier": np.inf,
            "specificity": controls,
        }
        effective_n |= {"sensitivity": cases, "recall": cases, "auprc": 2 * cases}
        effective_n |= {
            name: performance.auroc_worth(values[name], cases, len(y) - cases)
            for name in ("auroc", "concordance")
        }
        return {
            name: share_interval(
                value, inflation**2 * bootstrap_variance(resampled[name]), min(effective_n[name], 1e9)
            )
            for name, value in values.items()
            if name not in ("scaled_brier", "oe_ratio")
        } | self._ratio_intervals(y, clusters, values, resampled)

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
        _, events, weights = self.weighted(y)
        margin, codes = performance.log_odds(outputs[:, 1]), np.unique(clusters, return_inverse=True)[1]
        drawn = survival.censoring_weights(
            y, self.horizon, resample_counts(codes.max() + 1, _RESAMPLES)[:, codes]
        )
        estimates = {}
        for name, design, offset in (
            ("calibration_slope", np.column_stack([np.ones(len(y)), margin]), 0 * margin),
            ("calibration_intercept", np.ones((len(y), 1)), margin),
        ):
            estimates[name] = np.nan, np.nan
            has_both = 0 < events.sum() < np.count_nonzero(weights)
            if has_both and (fit := performance.logistic_fit(design, offset, events, clusters, weights)):
                # One Newton step from the full fit approximates each resample's own fit.
                steps = drawn * (events - expit(design @ fit.coefficients + offset)) @ design @ fit.usual[-1]
                estimates[name] = (
                    float(fit.coefficients[-1]),
                    float(np.maximum(steps.std() * fit.few, fit.usual[-1, -1] ** 0.5)),
                )
        if corrected and not (y["status"] == survival.COMPETING).any():
            rows, predictor = survival.is_followable(y), np.log(np.logaddexp(0, margin))
            times = np.minimum(y["time"], self.horizon)
            estimates["linear_predictor_slope"] = cox_slope(
                predictor[rows], times[rows], events[rows] > 0, clusters[rows]
            )
        return estimates

    def curve_points(self, y: Array, outputs: Array) -> Iterator[CurvePoint]:
        _, events, weights = self.weighted(y)
        for point in roc_points(events[weights > 0] > 0, outputs[weights > 0, 1], weights[weights > 0]):
            yield CurvePoint("roc", self.output_name(1), *point, len(y))
        is_described, observed = survival.is_followable(y), partial(survival.incidence, horizon=self.horizon)
        for tenth in calibration_points(outputs[is_described, 1], y[is_described], observed):
            yield CurvePoint("calibration", self.output_name(1), *tenth)

    def rows_needed(
        self, parameters: int, training: Array, y: Array, outputs: Array, *, has_signal: bool
    ) -> tuple[float, dict[str, int]]:
        """The R² is Cox and Snell's, from the likelihood ratio of a Cox model on the predicted log hazard."""
        margins = np.log(-np.log(np.clip(outputs[:, :1], 1e-9, 1 - 1e-9)))
        events = y["status"] == survival.EVENT
        slope = survival.cox_coefficients(margins, y["time"], events, 1e-6).clip(0)
        likelihood = cox(margins, y["time"], events)
        observed = -np.expm1(
            -2 * (likelihood(slope).log_likelihood - likelihood(0 * slope).log_likelihood) / len(y)
        )
        event_share = float((training["status"] == survival.EVENT).mean())
        r2 = clinical.expected_r2(
            float(observed), clinical.largest_survival_r2(event_share), has_signal=has_signal
        )
        return r2, clinical.rows_for_survival(
            parameters, r2, event_share, self.horizon / training["time"].mean()
        )

    def loss(self, y: Array, outputs: Array) -> float:
        _, labels, weights = self.weighted(y)
        return -float(self._decision_measures(labels, self.decide(outputs), weights[None])["f1"][0])

    def proper_losses(self, y: Array, outputs: Array) -> tuple[float, float]:
        _, labels, weights = self.weighted(y)
        losses = performance.log_losses(labels, outputs), (outputs[:, 1] - labels) ** 2
        return float(weights @ losses[0] / len(y)), float(weights @ losses[1] / len(y))

    def errors(self, y: Array, outputs: Array, decisions: Array) -> Array:
        return super().errors(self._labels(y), outputs, decisions) * survival.is_known(y, self.horizon)

    def describe_target(self, y: Array) -> str:
        censored, events, competing = np.bincount(y["status"], minlength=3)
        others = f", {competing:,} competing events" if competing else ""
        risk = percent(survival.plain_incidence(y, self.horizon))
        return (
            f"{events:,} events{others} and {censored:,} censored; the risk by {self.horizon_words} is {risk}"
        )

    def describe_output(self, position: int, target: str) -> str:
        return f"the predicted risk of “{self.output_name(position)}”"

    def describe_performance(self, values: Mapping[str, float], target: str, threshold: float) -> str:
        return (
            f"finds {percent(values['sensitivity'])} of those with “{self.output_name(1)}” and rightly clears "
            f"{percent(values['specificity'])} of the others, at a threshold of {significant(threshold, 3)}"
        )

    def describe_value(self, outcome: Array) -> str:
        status = ("censored", "event", "competing event")[outcome["status"]]
        return f"{status} at {time_words(float(outcome['time']), self.unit)}"

    def _labels(self, y: Array) -> Array:
        return survival.has_event(y, self.horizon).astype(np.intp)
