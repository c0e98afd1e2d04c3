"""Penalised linear, logistic or Cox regression with restricted cubic splines."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.links import through
from tabxai.core.patients import patients_of
from tabxai.core.schema import Schema
from tabxai.core.summaries import LAST, SUMMARIES
from tabxai.models.blocks import BLOCK
from tabxai.models.learners.base import MANY_CLASSES, Fitted, Job, Learner, muted
from tabxai.models.learners.budget import strongest_columns
from tabxai.models.learners.cox import cause_specific_model
from tabxai.models.learners.encoding import FILLED_IN_A_REGRESSION, VALUE, Encoding
from tabxai.models.learners.spline_basis import SplineBasis, knots_allowed
from tabxai.models.linear import Effects, LinearRisk
from tabxai.stats import likelihoods
from tabxai.stats.likelihoods import ByRow
from tabxai.stats.regression import with_intercept
from tabxai.stats.shrinkage import FREE, STRAIGHT, ShrunkFit, clustered_covariance, shrunk_fit
from tabxai.stats.survival import causes_of

_MOST_FEATURES = 200
_CLASSES_TRIED = 3


@dataclass(frozen=True, eq=False)
class _Quantity:
    coef_: Array
    intercept_: float

    def predict(self, table: Array) -> Array:
        return np.einsum("rc,c->r", table, self.coef_) + self.intercept_


@dataclass(frozen=True, eq=False)
class _Classes:
    coef_: Array
    intercept_: Array

    def predict_proba(self, table: Array) -> Array:
        return through("softmax", np.einsum("rc,mc->rm", table, self.coef_) + self.intercept_)


class _Standardised(NamedTuple):
    """The basis in the form that is penalised: `(basis - centre) @ rotation`."""

    basis: Array
    table: Array
    centre: Array
    rotation: Array
    blocks: Array
    groups: Array | None  # None unless there are several, and some have several rows

    def with_intercept(self, likelihood_of: Any) -> tuple[ShrunkFit, ByRow]:
        likelihood = likelihood_of(with_intercept(self.table))
        return shrunk_fit(likelihood, np.append(FREE, self.blocks)), likelihood

    def effects(self, fit: ShrunkFit, likelihood: ByRow, unit: str, scale: float = 1.0) -> Effects:
        start, rotation = len(fit.coefficients) - len(self.blocks), scale * self.rotation
        clustered = [] if self.groups is None else [clustered_covariance(fit, likelihood, self.groups)]
        covariances = (
            rotation @ covariance[start:, start:] @ rotation.T for covariance in (fit.covariance, *clustered)
        )
        return Effects(rotation @ fit.coefficients[start:], tuple(covariances), unit)


def basis_for(job: Job) -> tuple[SplineBasis, tuple[str, ...]]:
    keep, notes = strongest_columns(job, _MOST_FEATURES)
    encoding = Encoding.of(job.schema, job.X, impute=True, keep=keep)
    encoding = encoding.without_rare_markers(job.schema, job.X, job.groups)
    n_knots = knots_allowed(
        job.y if job.follow_up is None else job.follow_up, int((~job.schema.is_category[keep]).sum())
    )
    patients = patients_of(job.groups, len(job.X))
    return SplineBasis.of(job.schema, job.X, encoding, n_knots, patients), encoding.notes + notes


def _standardised(basis: SplineBasis, job: Job) -> _Standardised:
    """Standardise the basis. Curved terms are made orthogonal to linear ones, so that shrinking them leaves a line."""
    plain = basis.transform(job.X)
    centre = plain.mean(axis=0)
    table = plain - centre
    is_number = (basis.levels == VALUE) & ~job.schema.is_category[basis.sources]
    spread = np.where(is_number & (np.ptp(table, axis=0) > 0), table.std(axis=0), 0.5)
    rotation = np.diag(1 / spread)
    is_curved = basis.is_bent | ~np.isnan(basis.shift)
    for source in np.unique(basis.sources[is_curved]):
        of_source = is_number & (basis.sources == source)
        straight, bent = np.flatnonzero(of_source & ~is_curved), np.flatnonzero(of_source & is_curved)
        shared = np.linalg.lstsq(table[:, straight], table[:, bent])[0]
        _, sizes, axes = np.linalg.svd(table[:, bent] - table[:, straight] @ shared, full_matrices=False)
        # The smoothest shape gets an SD of 1, and wigglier ones less, which penalises them more.
        is_real = sizes > 1e-6 * np.linalg.norm(table[:, bent])
        scaled = axes.T * np.sqrt(np.divide(len(table), sizes * sizes[0], out=0 * sizes, where=is_real))
        rotation[np.ix_(bent, bent)], rotation[np.ix_(straight, bent)] = scaled, -shared @ scaled
    blocks = _blocks(job.schema, basis.sources, is_curved)
    is_clustered = job.groups is not None and 1 < len(np.unique(job.groups)) < len(job.groups)
    return _Standardised(
        plain, table @ rotation, centre, rotation, blocks, job.groups if is_clustered else None
    )


def _blocks(schema: Schema, sources: Array, is_curved: Array) -> Array:
    """The terms that share a penalty. A test's last value is a feature like any other.

    Each other kind of summary has one penalty for its straight terms and one for its curves, over all tests. So the
    data can shrink all first values or all trends away, without weakening the last values.
    """
    others = [summary for summary in SUMMARIES if summary != LAST]
    kinds = pd.Index(others).get_indexer([column.summary for column in schema.columns])[sources]
    return np.where(kinds < 0, np.where(is_curved, sources, STRAIGHT), len(schema) + 2 * kinds + is_curved)


def _fit(job: Job) -> Fitted:
    basis, notes = basis_for(job)
    columns = _standardised(basis, job)
    fit = _cox if job.follow_up is not None else {0: _linear, 2: _logistic}.get(job.n_classes, _multinomial)
    estimator, effects = fit(columns, job)
    return Fitted(estimator=estimator, design=basis, block=BLOCK, notes=notes, effects=effects)


def _logistic(columns: _Standardised, job: Job) -> tuple[Any, Effects]:
    fit, likelihood = columns.with_intercept(
        lambda design: likelihoods.logistic(design, job.y, np.ones(len(job.y)))
    )
    effects = columns.effects(fit, likelihood, "log-odds")
    return LinearRisk(
        effects.coefficients, float(fit.coefficients[0] - columns.centre @ effects.coefficients)
    ), effects


def _linear(columns: _Standardised, job: Job) -> tuple[Any, Effects]:
    scale, variance = job.y.std() or 1.0, 1.0
    y = (job.y - job.y.mean()) / scale
    for _ in range(3):  # the penalties and the residual variance depend on each other
        fit, likelihood = columns.with_intercept(partial(likelihoods.gaussian, y=y, variance=variance))
        residuals = y - columns.table @ fit.coefficients[1:]
        variance = max(1e-6, residuals @ residuals / max(1.0, len(y) - fit.degrees_of_freedom))
    effects = columns.effects(fit, likelihood, "target", scale)
    return _Quantity(
        effects.coefficients, float(job.y.mean() - columns.centre @ effects.coefficients)
    ), effects


def _cox(columns: _Standardised, job: Job) -> tuple[Any, Effects]:
    assert job.follow_up is not None
    times = job.follow_up["time"]
    by_cause = [likelihoods.cox(columns.table, times, events) for events in causes_of(job.follow_up)]
    effects = [
        columns.effects(shrunk_fit(likelihood, columns.blocks), likelihood, "log hazard")
        for likelihood in by_cause
    ]
    coefficients = [cause.coefficients for cause in effects]
    return cause_specific_model(job.follow_up, job.horizon, columns.basis, coefficients), effects[-1]


def _multinomial(columns: _Standardised, job: Job) -> tuple[Any, None]:
    """Each term gets the mildest penalty that any of the commonest classes, against the rest, asks for."""
    from sklearn.linear_model import LogisticRegression

    fits = [
        columns.with_intercept(partial(likelihoods.logistic, y=job.y == label, weights=np.ones(len(job.y))))
        for label in np.argsort(-np.bincount(job.y), kind="stable")[:_CLASSES_TRIED]
    ]
    scale = np.min([fit.penalties[1:] for fit, _ in fits], axis=0) ** -0.5
    with muted(f"lbfgs failed to converge|{MANY_CLASSES}"):
        model = LogisticRegression(max_iter=1000).fit(columns.table * scale, job.y)
    coefficients = (model.coef_ * scale) @ columns.rotation.T
    return _Classes(coefficients, model.intercept_ - coefficients @ columns.centre), None


SPLINE = Learner(
    title="Logistic regression with splines",
    titles={"regression": "Linear regression with splines", "survival": "Cox regression with splines"},
    fit=_fit,
    takes_times=True,
    is_proportional=True,
    describe=lambda _: (
        "restricted cubic splines with up to five knots, as the events allowed, of the logarithm for skewed values, "
        "with each number clipped at its outer 0.5%, or in a small sample somewhat beyond its fifth lowest and highest "
        f"patients, and L2 penalties chosen by marginal likelihood; {FILLED_IN_A_REGRESSION}"
    ),
    citations=(
        "Harrell FE. Regression Modeling Strategies. 2nd ed. Springer; 2015. doi:10.1007/978-3-319-19425-7",
    ),
    is_baseline=True,
)
