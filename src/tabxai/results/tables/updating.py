"""The tables of a given model: its updates, the value of added columns, and the case mix."""

from collections.abc import Iterator, Mapping

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.schema import Column
from tabxai.core.summaries import LANDMARK
from tabxai.data.dataset import Dataset
from tabxai.models.equation.equation import OTHER_LEVELS, Development
from tabxai.models.equation.terms import place_of
from tabxai.results.records import AddedValueRow, CaseMixRow, UpdateRow
from tabxai.study.added_value import AddedValue
from tabxai.study.updating import Updates
from tabxai.tasks import Binary

_UPDATE_MEASURES = (
    *(
        "auroc",
        "concordance",
        "brier",
        "scaled_brier",
        "oe_ratio",
        "calibration_slope",
        "calibration_intercept",
    ),
    *("linear_predictor_slope", "r2", "rmse", "mae", "mean_error"),
)
_ADDED_MEASURES = ("auroc", "concordance", "brier", "scaled_brier", "r2", "rmse", "mae")


def update_rows(dataset: str, model: str, updates: Updates) -> Iterator[UpdateRow]:
    for step in updates.steps:
        held_out = step.held_out
        yield UpdateRow(
            dataset,
            model,
            step.name,
            step is updates.recommended,
            {name: held_out.estimates[name] for name in _UPDATE_MEASURES if name in held_out.estimates},
            float(held_out.outputs[held_out.is_described, held_out.task.reported_outputs[0]].mean()),
            step.update.intercept,
            step.update.slope,
            step.p,
        )


def added_value_rows(dataset: str, model: str, columns: str, added: AddedValue) -> Iterator[AddedValueRow]:
    before, after = added.without, added.with_markers
    for name in (name for name in _ADDED_MEASURES if name in before.values):
        figures = before.values[name], after.values[name], *after.gain_over(before, name)
        yield AddedValueRow(dataset, model, columns, name, *figures, added.p, added.is_shown)


def case_mix_rows(data: Dataset, model: str, development: Development) -> Iterator[CaseMixRow]:
    if development.outcome is not None:
        here = float(data.task.constant_outputs(data.y)[-1])
        spread = (here * (1 - here)) ** 0.5 if isinstance(data.task, Binary) else data.y.std()
        gap = _gap(here, development.outcome, spread)
        yield CaseMixRow(data.name, model, data.target, "", development.outcome, here, gap, is_outcome=True)
    for name, mean in development.means.items():
        if (position := place_of(name, data.schema.names)) is None or (data.landmarks and name == LANDMARK):
            continue
        column, values = data.schema.columns[position], data.X[:, position]
        for level, there, observed in _compared(column, values[~np.isnan(values)], mean):
            spread = observed.std() or (there * (1 - there) if level else 0) ** 0.5
            yield CaseMixRow(
                data.name,
                model,
                column.name,
                level,
                there,
                observed.mean(),
                _gap(observed.mean(), there, spread),
            )


def _compared(
    column: Column, known: Array, mean: float | Mapping[str, float]
) -> Iterator[tuple[str, float, Array]]:
    """For each level or number: its name, its development mean, and the validation values to compare with
    that.
    """
    if not len(known):
        return
    values, codes = np.unique(known, return_inverse=True)
    labels = [column.categories[int(value)] if column.categories else value for value in values.tolist()]
    if isinstance(mean, Mapping):
        for level, share in list(mean.items())[len(mean) == 2 :]:  # of two levels, the second is enough
            if level == OTHER_LEVELS:  # the rare levels that were pooled there are spelt out here
                continue
            code = place_of(level, labels)
            yield (
                level if code is None or not column.categories else str(labels[code]),
                share,
                (codes == code).astype(float),
            )
    elif not any(isinstance(label, str) for label in labels):
        yield "", mean, np.array(labels, dtype=np.float64)[codes]


def _gap(here: float, there: float, spread: float) -> float:
    return float((here - there) / spread) if spread > 0 else np.nan
