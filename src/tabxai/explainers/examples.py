"""The training rows that are most like a row, as the model sees them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabxai.core import streams
from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, check_whole
from tabxai.core.explanations.examples import Examples
from tabxai.core.gower import Gower
from tabxai.data.neighbours import Neighbours, spread
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.unlike import leaves_of, training_outputs
from tabxai.models.trees.path import TreePath

_IMPORTANCE_ROWS = 512
_IMPORTANCE_PREDICTIONS = 100_000  # wide tables get fewer rows a feature
_FEWEST_IMPORTANCE_ROWS = 16


class SimilarRows(Explainer[Examples]):
    """The most similar training rows. They are real patients' records: share them as you would the data.

    For a tree model, similarity is the share of trees in which two rows reach the same leaf. For any
    other, it is 1 − Gower's distance, with each feature weighted by how much the model uses it.

    Parameters
    ----------
    n_examples : int, default 5
        How many training rows to give for each row.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = RandomForestClassifier(20, random_state=0).fit(X[1:], y[1:])
    >>> SimilarRows(n_examples=3).fit(model, X[1:]).explain(X[:1]).to_frame(index=True)["prediction"].tolist()
    [0, 0, 0]
    """

    name = "examples"
    title = "Examples"
    colour = "#332288"
    summary = "the most similar training rows, as the model sees them"
    gives = frozenset({"examples"})

    def __init__(self, *, n_examples: int = 5) -> None:
        self.n_examples = n_examples

    def prepare(self) -> None:
        model, training = self.context.model, self.context.background
        check_whole("n_examples", self.n_examples, low=1, high=len(training))
        self._gower = Gower.of(model.schema, training)
        self._likeness: _SharedLeaves | _WeightedDistance
        if model.trees is not None:
            self._likeness = _SharedLeaves(self._gower, model.trees)
        else:
            self._likeness = _WeightedDistance(self._gower, _importance(self.context))
        self._search = Neighbours(self._likeness.coordinates, training, weights=self._likeness.weights)
        self._predictions = model.task.predictions(training_outputs(self.context))

    def explain_batch(self, batch: Batch) -> Examples:
        positions = self._search.nearest(batch.rows, self.n_examples)
        values = self.context.background[positions]
        # The examples are the same whatever class is asked about, so the one on record is the predicted.
        batch = replace(batch, class_index=self.context.model.decide(batch.rows))
        return Examples(
            **self.about(batch),
            positions=positions,
            values=values,
            similarity=self._likeness.similarity(batch.rows, values),
            measure=self._likeness.name,
            predictions=self._predictions[positions],
            gaps=self._gower.gaps(batch.rows[:, None], values).astype(np.float32),
            note="The examples are real training rows.",
        )

    def _default_classes(self, outputs: Array) -> Array:
        return self.context.model.task.decide(outputs)

    def _class_index(self, rows: Rows, classes: Any) -> Array:
        predicted = self.context.model.decide(rows)
        if classes is not None and (super()._class_index(rows, classes) != predicted).any():
            raise InputError(f"{self.name} explains the predicted class only. Leave `classes` out.")
        return predicted


@dataclass(frozen=True)
class _SharedLeaves:
    gower: Gower
    trees: TreePath
    name = "shared leaves"

    @property
    def weights(self) -> Array:
        # All features together weigh less than one tree, so Gower's distance only breaks ties.
        n_features = len(self.gower.span)
        return np.concatenate([np.ones(len(self.trees.forest.roots)), np.full(n_features, 0.5 / n_features)])

    def coordinates(self, rows: Rows) -> Array:
        return np.hstack([leaves_of(self.trees, rows), self.gower.scaled(rows)], dtype=np.float32)

    def similarity(self, rows: Rows, examples: Array) -> Array:
        theirs = leaves_of(self.trees, examples.reshape(-1, rows.shape[1])).reshape(*examples.shape[:2], -1)
        return (theirs == leaves_of(self.trees, rows)[:, None]).mean(axis=2)


@dataclass(frozen=True)
class _WeightedDistance:
    gower: Gower
    weights: Array
    name = "weighted similarity"

    def coordinates(self, rows: Rows) -> Array:
        return self.gower.scaled(rows)

    def similarity(self, rows: Rows, examples: Array) -> Array:
        return np.maximum(1 - (self.gower.gaps(rows[:, None], examples) * self.weights).sum(axis=2), 0)


def _importance(context: Context) -> Array:
    """Weights that add up to 1: how far the outputs move when a feature takes another row's value."""
    model, training = context.model, context.background
    n_features = training.shape[1]
    count = int(np.clip(_IMPORTANCE_PREDICTIONS // n_features, _FEWEST_IMPORTANCE_ROWS, _IMPORTANCE_ROWS))
    # The shuffle ignores the run's seed, since the weights define what "similar" means.
    rows = training[streams.generator("importance").permutation(spread(len(training), count))]
    outputs = model.predict(rows)
    moved = np.empty(n_features)
    for feature in range(n_features):
        swapped = rows.copy()
        swapped[:, feature] = np.roll(rows[:, feature], 1)
        moved[feature] = np.abs(model.predict(swapped) - outputs).mean()
    return moved / moved.sum() if moved.any() else np.full(n_features, 1 / n_features)
