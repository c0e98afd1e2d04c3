"""What further columns add to a given model, once that is recalibrated."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.hashing import digest
from tabxai.core.schema import Column, Schema
from tabxai.data.dataset import Dataset
from tabxai.models.learners.base import TrainingOptions
from tabxai.models.learners.encoding import IS_MISSING, Encoding
from tabxai.models.learners.registry import learner
from tabxai.models.learners.spline_basis import SplineBasis, knots_allowed
from tabxai.models.recalibration import response_of
from tabxai.stats.regression import with_intercept
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.updating import cross_validated, folds_of, margins_of
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.pieces import PieceKey
from tabxai.study.validation.predictions import Predictions
from tabxai.study.validation.procedures import Training

_LEVEL = 0.05
_MARKER_KNOTS = 3  # each further one costs power


class AddedValue(NamedTuple):
    without: Predictions
    with_markers: Predictions
    p: float

    @property
    def is_shown(self) -> bool:
        """The markers must pass the test, and also predict better for patients who were left out."""
        before, after = (
            side.task.row_losses(side.y, side.outputs).sum() for side in (self.without, self.with_markers)
        )
        return bool(self.p < _LEVEL and after < before)


def added_value(
    cohort: Cohort, given: Predictions, markers: Sequence[int], seed: int, executor: Executor
) -> AddedValue:
    """Compare the model with and without the markers, both with a spline of its prediction and missingness flags.

    So a marker gets no credit for mending calibration, or for having been ordered.
    """
    data, (margins, _) = cohort.dataset, margins_of(given)
    values = data.X[:, markers]
    is_missing = np.isnan(values)[:, np.isnan(values).any(axis=0)]
    columns = [
        Column("prediction"),
        *(Column(f"missing {index}", "category", (0, 1)) for index in range(is_missing.shape[1])),
    ]
    # Centred, since the spline would take the logarithm of a prediction that is never negative.
    plain = _with_features(data, columns, np.column_stack([margins - margins.mean(), is_missing]))
    full = _with_features(
        data, [*columns, *data.schema.take(markers).columns], np.column_stack([plain.X, values])
    )
    spline = Training("spline", learner("spline"), TrainingOptions(), PieceKey(digest("added value")))
    before, after = (
        cross_validated(spline, folds_of(cohort, dataset, seed), seed, executor) for dataset in (plain, full)
    )

    response, _ = response_of(data.task, data.y, margins, cohort.clusters)
    n_knots = knots_allowed(data.y, 1)
    baseline = _basis(plain.schema, plain.X, n_knots)
    if data.sites is not None:  # a marker that only tells the sites apart adds nothing at any of them
        baseline = np.column_stack([baseline, data.sites[:, None] == np.arange(1, data.sites.max() + 1)])
    added = _basis(data.schema.take(markers), values, min(n_knots, _MARKER_KNOTS))
    start = np.full(len(margins), response.y.mean() if response.link == "identity" else 0.0)
    return AddedValue(before, after, response.score_test(with_intercept(baseline), start, added))


def _with_features(data: Dataset, columns: Sequence[Column], table: Array) -> Dataset:
    return replace(
        data.take(np.arange(len(data.y))), X=np.ascontiguousarray(table), schema=Schema(tuple(columns))
    )


def _basis(schema: Schema, rows: Array, n_knots: int) -> Array:
    """The standardised spline basis, without the indicators of missing values."""
    basis = SplineBasis.of(schema, rows, Encoding.of(schema, rows, impute=True), n_knots)
    table = basis.transform(rows)[:, basis.levels != IS_MISSING]
    table = table[:, np.ptp(table, axis=0) > 0]
    return (table - table.mean(axis=0)) / table.std(axis=0)
