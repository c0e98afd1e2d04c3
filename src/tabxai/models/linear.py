"""A linear or logistic model's weights, found by its attributes and proved against its predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.design import Design
from tabxai.core.links import Link, through

_ROUNDING = 1e-5  # of the largest output, which allows for single precision


@dataclass(frozen=True, eq=False)
class Linear:
    design: Design
    weights: Array  # the design's columns × margins
    intercept: Array  # per margin
    link: Link
    centre: Array | None = (
        None  # the training means of the columns, for a model that is kept without its rows
    )
    baselines: Array | None = None  # with competing events, as `cumulative_incidence` takes them

    def margins(self, rows: Rows) -> Array:
        # Unlike BLAS, einsum adds up each row alike in any batch.
        return np.einsum("rc,cm->rm", self.design.transform(rows), self.weights) + self.intercept

    def predict(self, rows: Rows) -> Array:
        return through(self.link, self.margins(rows), self.baselines)


@dataclass(frozen=True, eq=False)
class LinearRisk:
    """An estimator of one risk, with the attributes by which `linear_path` knows it."""

    coef_: Array
    intercept_: float
    link: Link = "logistic"

    def predict_proba(self, table: Array) -> Array:
        return through(self.link, (np.einsum("rc,c->r", table, self.coef_) + self.intercept_)[:, None])


@dataclass(frozen=True, eq=False)
class CompetingRisk:
    """An estimator of a cumulative incidence, from a Cox model of the competing event and one of the event."""

    coef_: Array  # causes × columns
    intercept_: Array
    baselines: Array

    def predict_proba(self, table: Array) -> Array:
        return through("hazard", np.einsum("rc,mc->rm", table, self.coef_) + self.intercept_, self.baselines)


def linear_path(
    estimator: Any, design: Design, predict_own: Callable[[Rows], Array], probe: Rows
) -> Linear | None:
    try:
        weights = np.atleast_2d(np.asarray(estimator.coef_, dtype=np.float64)).T
        intercept = np.asarray(estimator.intercept_, dtype=np.float64).reshape(-1)
    except (AttributeError, TypeError, ValueError):
        return None
    if len(weights) != len(design.sources) or len(intercept) not in (1, weights.shape[1]):
        return None
    if isinstance(estimator, CompetingRisk):
        return Linear(
            design, np.ascontiguousarray(weights), intercept, "hazard", baselines=estimator.baselines
        )
    expected = predict_own(probe)
    for link in [estimator.link] if isinstance(estimator, LinearRisk) else get_args(Link):
        candidate = Linear(design, np.ascontiguousarray(weights), intercept, link)
        with np.errstate(all="ignore"):
            outputs = through(link, candidate.margins(probe))
        if (
            outputs.shape == expected.shape
            and np.abs(outputs - expected).max() <= _ROUNDING * np.abs(expected).max()
        ):
            return candidate
    return None


class Effects(NamedTuple):
    """The coefficients of a design's columns, for drawing each feature's effect with its band."""

    coefficients: Array
    # The model-based covariance, and a cluster-robust one if patients have several rows. The latter is too small
    # for a rare level, so a band takes the wider of the two.
    covariances: tuple[Array, ...]
    unit: str
