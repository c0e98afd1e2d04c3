"""A split with its data, and the name of a model that is fitted on it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tabxai.core import streams
from tabxai.core.arrays import Array, Rows
from tabxai.core.hashing import digest
from tabxai.core.schema import Schema
from tabxai.data.dataset import Dataset
from tabxai.data.perturbations import Noise, perturb


class FitKey(NamedTuple):
    dataset: str
    repeat: int
    fold: int
    model: str
    replicate: int = 0  # 0 is the model that the study reports on, and each refit is one more

    def seed(self, study_seed: int) -> int:
        if self.replicate == 0:
            return study_seed
        return streams.key(study_seed, "replicate", self.repeat, self.fold, self.replicate) % 2**32


@dataclass(frozen=True, eq=False)
class DataSplit:
    """One split of one data set: what a model is trained and tested on."""

    name: str  # the data set's name in the tables
    dataset: Dataset
    train: Array  # positions in the data set
    test: Array
    repeat: int = 0
    fold: int = 0
    replicate: int = 0  # from 1 for the halves on which models are refitted
    explained: Array = field(default_factory=lambda: np.empty(0, np.intp))  # positions in `test`
    kept: Array | None = None  # after feature selection, the positions of the chosen features
    patients: Array | None = None  # per test row, the number that keys its draws and gives its pool
    source: "DataSplit | None" = (
        None  # for one of several landmarks, the split of all, on which the model is fitted
    )

    def at_landmark(self, name: str, dataset: Dataset, rows: Array) -> "DataSplit":
        """Restrict this split of the stacked rows to one landmark. `rows` are that landmark's positions in the stack."""
        places = np.full(len(self.dataset.y), -1)
        places[rows] = np.arange(len(rows))
        train, test = (side[side >= 0] for side in (places[self.train], places[self.test]))
        return DataSplit(name, dataset, train, test, self.repeat, self.fold, self.replicate, source=self)

    @property
    def training(self) -> Dataset:
        """All that a procedure may learn from."""
        source = self.source or self
        return source.dataset.take(source.train, self.kept)

    def fit_key(self, model: str) -> FitKey:
        return FitKey(self.name, self.repeat, self.fold, model, self.replicate)

    @cached_property
    def digest(self) -> str:
        return digest(
            self.dataset.digest, self.train, self.test, self.kept, self.source and self.source.digest
        )

    @property
    def positions(self) -> Array:
        """The positions of the explained rows in the data set."""
        return self.test[self.explained]

    @cached_property
    def schema(self) -> Schema:
        return self.dataset.schema if self.kept is None else self.dataset.schema.take(self.kept)

    @cached_property
    def X_train(self) -> Rows:
        return self.narrowed(self.dataset.X[self.train])

    @cached_property
    def X_test(self) -> Rows:
        return self.narrowed(self.dataset.X[self.test])

    def narrowed(self, rows: Rows) -> Rows:
        return rows if self.kept is None else np.ascontiguousarray(rows[:, self.kept])

    def kept_first(self, rows: Rows) -> Rows:
        return (
            rows if self.kept is None else np.hstack([rows[:, self.kept], np.delete(rows, self.kept, axis=1)])
        )

    def noisy(self, noise: Noise, seed: int) -> Rows:
        """The explained rows under noise. A feature gets the same noise with and without selection."""
        data, positions = self.dataset, self.positions
        training = data.X[self.train]
        return self.narrowed(
            perturb(
                data.X[positions],
                data.row_numbers[positions],
                noise,
                schema=data.schema,
                training=training,
                seed=seed,
            )
        )
