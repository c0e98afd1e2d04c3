"""Models of one data set on the same held-out rows, outside of a study."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.data.dataset import Dataset, Split
from tabxai.models.learners.training import train
from tabxai.study.execution.predictions import Predictions


def held_out_outputs(
    data: Dataset, split: Split, model: str, seed: int, features: Array | None = None
) -> Array:
    kept = np.arange(len(data.schema)) if features is None else features
    if not len(kept):
        _, y, weights = data.task.weighted(data.y[split.train])
        constant = (
            np.bincount(y, weights, data.task.n_outputs) / weights.sum()
            if data.task.has_classes
            else [y.mean()]
        )
        return np.tile(constant, (len(split.test), 1))
    groups, X = None if data.groups is None else data.groups[split.train], data.X[:, kept]
    trained = train(
        model,
        data.schema.take(kept),
        X[split.train],
        data.y[split.train],
        data.task,
        seed=seed,
        groups=groups,
    )
    return trained.predict(np.ascontiguousarray(X[split.test]))


def pooled(data: Dataset, splits: Sequence[Split], outputs: Sequence[Array]) -> Predictions:
    tested, joined = np.concatenate([split.test for split in splits]), np.concatenate(outputs)
    return Predictions(
        task=data.task,
        y=data.y[tested],
        outputs=joined,
        predicted=data.task.decide(joined),
        clusters=tested if data.groups is None else data.groups[tested],
        splits=np.repeat(np.arange(len(splits)), [len(split.test) for split in splits]),
        n_rows=len(np.unique(tested)),
        n_features=len(data.schema),
    )


def selection_costs(data: Dataset, splits: Sequence[Split], sets: Sequence[Array], seed: int) -> pd.DataFrame:
    """What each split's chosen features cost a regression and a forest."""
    measure, lines = data.task.discrimination, []
    for model, title in (
        ("logistic", "Logistic regression" if data.task.has_classes else "Ridge regression"),
        ("rf", "Random forest"),
    ):
        everything = pooled(data, splits, [held_out_outputs(data, split, model, seed) for split in splits])
        own = pooled(
            data,
            splits,
            [
                held_out_outputs(data, split, model, seed, kept)
                for split, kept in zip(splits, sets, strict=True)
            ],
        )
        values = everything.values[measure.name], own.values[measure.name]
        lines.append((title, measure.title, *values, *own.gain_over(everything, measure.name)))
    return pd.DataFrame(
        lines, columns=["model", "measure", "all_features", "selected", "difference", "ci_low", "ci_high"]
    )
