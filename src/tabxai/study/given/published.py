"""A model as a paper gives it: a column of risks, or an equation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, listed
from tabxai.core.wording import counted, measurement
from tabxai.data.dataset import Dataset
from tabxai.models.adapters.survival import NO_COMPETING
from tabxai.models.equation.binding import equation_model, fitted_to
from tabxai.models.equation.equation import Development, Equation
from tabxai.models.model import Model
from tabxai.stats.survival import COMPETING
from tabxai.study.config.options import Source
from tabxai.study.given.base import Given, position_in
from tabxai.tasks import Binary, Survival


@dataclass(frozen=True, eq=False)
class RiskColumn(Given):
    """Each patient's risk, or predicted quantity, as it was worked out elsewhere."""

    column: str
    can_be_explained = False

    @property
    def title(self) -> str:
        return f"The model in “{self.column}”"

    @property
    def columns(self) -> Sequence[str]:
        return [self.column]

    def prepared(self, data: Dataset, source: Source) -> Dataset:
        position = position_in(data.schema, self.column)
        column, values = data.schema.columns[position], data.X[:, position]
        known, start = values[~np.isnan(values)], f"--risk {column.name!r}"
        if column.categories or not len(known):
            raise InputError(
                f"{start} holds {listed(column.categories, 4) or 'no value'}, and must hold each patient's predicted "
                "risk as a number. A yes or no, or a class of risk, cannot be checked for calibration."
            )
        if isinstance(data.task, Binary):
            _check_risks(start, known, data.units.get(column.name, ""), column.name)
        if not (n_unknown := len(values) - len(known)):
            return data
        note = f"Dropped {counted(n_unknown, 'row')} with no value for the risk {column.name!r}."
        return replace(data.only(np.flatnonzero(~np.isnan(values))), notes=(*data.notes, note))

    def model(self, data: Dataset) -> Model:
        predict = _Column(position_in(data.schema, self.column), isinstance(data.task, Binary))
        return Model(name=self.column, schema=data.schema, task=data.task, predict_own=predict)


@dataclass(frozen=True)
class _Column:
    position: int
    is_risk: bool

    def __call__(self, rows: Rows) -> Array:
        values = rows[:, [self.position]]
        return np.hstack([1 - values, values]) if self.is_risk else values


def _check_risks(start: str, values: Array, unit: str, name: str) -> None:
    if values.min() >= 0 and values.max() <= 1 and unit != "%":
        return
    problem = f"{start} runs from {measurement(values.min())} to {measurement(values.max())}{unit}, and a risk from 0 to 1."
    percentages = (
        "If these are percentages, divide them by 100. " if 0 <= values.min() <= values.max() <= 100 else ""
    )
    raise InputError(
        f"{problem} {percentages}If they are points or log-odds, give --equation a file that turns them into a risk, "
        f'such as link = "logit" with linear_predictor = "-4 + 0.5 * `{name}`", in the score\'s own figures.'
    )


@dataclass(frozen=True, eq=False)
class GivenEquation(Given):
    equation: Equation

    @property
    def title(self) -> str:
        return self.equation.name

    @property
    def columns(self) -> Sequence[str]:
        return self.equation.columns

    @property
    def horizons(self) -> Sequence[float]:
        return self.equation.horizons

    @property
    def development(self) -> Development:
        return self.equation.development

    def prepared(self, data: Dataset, source: Source) -> Dataset:
        _, notes = fitted_to(self.equation, data.schema, data.X, data.task)
        if isinstance(data.task, Survival) and not self.horizons:
            notes.append(f"The risk of {self.title!r} was taken for that by {data.task.horizon_words}.")
        elif isinstance(data.task, Survival) and self.equation.competing_predictor is None:
            notes += [NO_COMPETING] if (data.y["status"] == COMPETING).any() else []
        return replace(data, notes=tuple(dict.fromkeys([*data.notes, *notes])))

    def model(self, data: Dataset) -> Model:
        return equation_model(
            fitted_to(self.equation, data.schema, data.X, data.task)[0], data.schema, data.task
        )
