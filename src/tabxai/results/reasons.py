"""A prediction's reasons in the prediction's own unit, such as points of risk, where SHAP gives them in log-odds."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.links import through
from tabxai.models.model import Model
from tabxai.models.recalibration import Recalibrated
from tabxai.models.trees.shapley import ShapleyValues
from tabxai.study.keeping import KeptModel

_STEPS = 32
_SHORTEST = 1e-6  # a smaller shift of a margin gives an unstable slope


class Reasons(NamedTuple):
    start: Array  # per row, the prediction for a patient who is average in everything
    values: Array  # rows × features. With `start`, they add up to the prediction.


class _Margins(NamedTuple):
    base: Array  # per margin
    values: Array  # rows × features × margins: their SHAP values
    outputs: Callable[[Array], Array]


def reasons_of(kept: KeptModel, rows: Rows, classes: Array) -> Reasons:
    """SHAP values times the mean slope of the prediction between the average patient's margins and the row's.

    With one margin, that shares the change in proportion to the SHAP values. With competing events, a
    feature's effects on both count.
    """
    if (margins := _margins(kept.model, rows, kept.training)) is None:
        plain = kept.explain(rows, classes)  # KernelSHAP's, which are in the prediction's unit
        assert plain.base is not None
        return Reasons(plain.base, plain.values)
    shift = margins.values.sum(axis=1)
    shift = np.where(np.abs(shift) < _SHORTEST, _SHORTEST, shift)
    position, slopes, each_row = (
        np.tile(margins.base, (len(rows), 1)),
        np.zeros(shift.shape),
        np.arange(len(rows)),
    )
    start = before = margins.outputs(position)[each_row, classes]
    for margin in list(range(shift.shape[1])) * _STEPS:
        position[:, margin] += shift[:, margin] / _STEPS
        after = margins.outputs(position)[each_row, classes]
        slopes[:, margin] += (after - before) / shift[:, margin]
        before = after
    return Reasons(start, kept.model.schema.summed(np.einsum("rfm,rm->rf", margins.values, slopes)))


def _margins(model: Model, rows: Rows, training: Rows) -> _Margins | None:
    if isinstance(outer := model.predict_own, Recalibrated) and isinstance(model.estimator, Model):
        inner = _margins(model.estimator, rows, training)
        return inner and inner._replace(outputs=_recalibrated(outer, inner.outputs))
    if (trees := model.trees) is not None:
        shapley, inputs = ShapleyValues(trees.layout, trees.design.sources, rows.shape[1]), trees.inputs(rows)
        values = np.stack([shapley.of(inputs, margin) for margin in range(len(shapley.base))], axis=-1)
        return _Margins(shapley.base, values, trees.forest.outputs)
    if (linear := model.linear) is None:
        return None
    centre = linear.design.transform(training).mean(axis=0) if linear.centre is None else linear.centre
    values = np.zeros((rows.shape[1], len(rows), len(linear.intercept)))
    for term, centred in enumerate((linear.design.transform(rows) - centre).T):
        values[linear.design.sources[term]] += np.outer(centred, linear.weights[term])
    outputs: Callable[[Array], Array] = partial(through, linear.link, baselines=linear.baselines)
    return _Margins(
        centre @ linear.weights + linear.intercept,
        values.transpose(1, 0, 2),
        _recalibrated(outer, outputs) if isinstance(outer, Recalibrated) else outputs,
    )


def _recalibrated(outer: Recalibrated, outputs: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return Recalibrated(outputs, outer.link, outer.intercept, outer.slope, outer.floor)
