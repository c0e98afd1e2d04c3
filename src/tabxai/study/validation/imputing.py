"""Multiple imputation as a procedure, so that it is learnt from each split's training rows alone."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.special import ndtri

from tabxai.core import streams
from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Column
from tabxai.data.dataset import Dataset
from tabxai.models.imputation import Imputer
from tabxai.models.model import Model
from tabxai.study.validation.loop import Fitting, Procedure
from tabxai.study.validation.pieces import PieceKey

N_IMPUTATIONS = 5
GIVES_UP = (
    f"Missing values were imputed {N_IMPUTATIONS} times from the other features and marked, and each prediction is the mean "
    f"of {N_IMPUTATIONS} models. Such a mean has no exact explanation and no equation, and cannot be stored."
)


@dataclass(frozen=True, eq=False)
class MultiplyImputed:
    inner: Procedure

    @property
    def key(self) -> PieceKey:
        return self.inner.key.then("multiple imputation")

    @property
    def cost(self) -> int:
        return self.inner.cost

    def fit(self, data: Dataset, fitting: Fitting) -> Model:
        marked = np.flatnonzero(np.isnan(data.X).any(axis=0))
        if not len(marked):
            return cast(Model, self.inner.fit(data, fitting))
        markers = (
            Column(f"{data.schema.names[feature]} (is missing)", "category", (0, 1)) for feature in marked
        )
        schema = replace(data.schema, columns=(*data.schema.columns, *markers))
        random = streams.generator(fitting.seed, "imputations")
        # Every patient to predict gets the same draws, which are spread evenly over the imputations.
        evenly = ndtri((np.arange(N_IMPUTATIONS) + 0.5) / N_IMPUTATIONS)
        draws = random.permuted(np.tile(evenly[:, None], len(data.schema)), axis=0)
        parts = []
        for number, noise in enumerate(draws):
            imputer = Imputer.fit(data.schema, data.X, streams.key(fitting.seed, number))
            X = _completed(imputer, marked, data.X, random.normal(size=data.X.shape))
            parts.append(
                (
                    imputer,
                    noise,
                    self.inner.fit(replace(data, schema=schema, X=X), fitting._replace(progress=None)),
                )
            )
        first = parts[0][2]
        return Model(
            name=first.name,
            schema=data.schema,
            task=first.task,
            predict_own=_Pooled(marked, tuple(parts)),
            why_no_trees="The model is a mean over several imputations.",
            untrained=first.untrained,
            notes=(*first.notes, GIVES_UP),
        )


@dataclass(frozen=True, eq=False)
class _Pooled:
    marked: Array
    parts: tuple[tuple[Imputer, Array, Model], ...]

    def __call__(self, rows: Rows) -> Array:
        outputs = [
            model.predict(_completed(imputer, self.marked, rows, noise))
            for imputer, noise, model in self.parts
        ]
        return np.asarray(np.mean(outputs, axis=0))


def _completed(imputer: Imputer, marked: Array, rows: Rows, noise: Array) -> Rows:
    is_missing, filled = np.isnan(rows), rows.copy()
    gappy = is_missing.any(axis=1)
    filled[gappy] = imputer.fill(rows[gappy], noise if noise.ndim == 1 else noise[gappy])
    return np.hstack([filled, is_missing[:, marked]])
