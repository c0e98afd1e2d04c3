"""A user's fitted estimator, pipeline or function."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.schema import Schema
from tabxai.data.dataset import Dataset
from tabxai.models.adapters.adapt import adapt, required_columns
from tabxai.models.adapters.pipeline import take_apart
from tabxai.models.adapters.survival import adapt_at_horizon
from tabxai.models.equation.terms import place_of
from tabxai.models.libraries import family_of
from tabxai.models.model import Model
from tabxai.models.widening import Selection, widened_model
from tabxai.study.given.base import Given
from tabxai.tasks import Survival

OWN_MODEL = "model"  # the name under which a user's model stands in the tables


@dataclass(frozen=True, eq=False)
class OwnModel(Given):
    estimator: Any
    others: Collection[str] = ()  # columns that are in the data set only for other models

    @property
    def title(self) -> str:
        return str(getattr(self.estimator, "__name__", type(self.estimator).__name__))

    @property
    def family(self) -> str:  # type: ignore[override]
        return family_of(take_apart(self.estimator).final)

    @property
    def columns(self) -> Sequence[str] | None:
        return required_columns(self.estimator)

    def positions(self, schema: Schema) -> Array:
        foreign = [place_of(name, schema.names) for name in self.others]
        return np.array(
            [position for position in range(len(schema)) if position not in foreign], dtype=np.intp
        )

    def model(self, data: Dataset) -> Model:
        positions = self.positions(data.schema)
        if len(positions) == len(data.schema):
            return self.adapted(data)
        model = self.adapted(data.take(np.arange(len(data.y)), positions))
        return widened_model(model, Selection(positions), data.schema, data.X)

    def adapted(self, data: Dataset) -> Model:
        if isinstance(data.task, Survival):
            return adapt_at_horizon(self.estimator, data.schema, data.X, data.y, data.task)
        return adapt(
            self.estimator,
            data.schema,
            data.X,
            name=OWN_MODEL,
            task=data.task,
            pooled=data.pooled,
            y=data.y,
            kind=data.told_task,
        )
