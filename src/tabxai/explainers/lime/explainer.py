"""LIME for tables."""

import warnings
from itertools import islice
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import TabxaiWarning, check_number, check_whole, listed
from tabxai.core.explanations.attributions import Attributions
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.explainers.lime.sampling import Sampler, kernel_weights, neighbour_error
from tabxai.explainers.lime.surrogate import Neighbourhood, Surrogates, fit_surrogates
from tabxai.tasks import Binary

_UNSEEN = (
    "Some rows have a value in a bin that holds no training row. LIME's weight for it there is the "
    "surrogate's error, not the feature's effect."
)
_CELLS_PER_FIT = 2**20  # rows are fitted together while their matrices stay within this


class Lime(Explainer[Attributions]):
    """LIME: a linear model of a few features, fitted to the model's outputs around each row.

    The method is that of Ribeiro, Singh and Guestrin, as their `lime` package does it for tables. Numbers
    are cut at their training quartiles; each category, and "missing", is a bin of its own. Samples are drawn
    column by column from the training frequencies, and count the more the more bins they share with the row.
    A feature's value is how much higher the output is in the row's bin than outside it.

    Parameters
    ----------
    n_samples : int, default 5000
        Samples per explanation, the row itself included. Rows share 32 independent pools of samples, so the
        model is asked about at most 32 times this many, however many rows are explained.
    n_features : int, default 10
        The most features in an explanation; the others get 0. Up to 6 are chosen by forward selection, more
        by the largest weights of a ridge on all features.
    kernel_width : float, optional
        The w in a sample's weight sqrt(exp(-d / w²)), where d counts the columns in which it leaves the row's
        bin. The default is 0.75 times the square root of the number of columns.
    random_state : int, optional
        The seed. The default is the run's seed, or 42.

    Notes
    -----
    `base` is the intercept, and `base` plus a row's values is the surrogate's output for the row. That is not
    the model's output, and it may leave the range from 0 to 1. No sample shares a bin that holds no training
    row, such as a new category. That feature then takes up the surrogate's error at the row, as in the `lime`
    package, and `explain` warns of it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from tabxai.explainers import Lime
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = DecisionTreeClassifier(random_state=0).fit(X, y)
    >>> attributions = Lime(n_features=2).fit(model, X).explain(X.head(3))
    >>> (attributions.values != 0).sum(axis=1).tolist()
    [2, 2, 2]
    """

    name = "lime"
    title = "LIME"
    colour = "#e69f00"
    citations = (
        "Ribeiro MT, Singh S, Guestrin C. “Why should I trust you?”: Explaining the predictions of any classifier. "
        "KDD 2016:1135–1144. doi:10.1145/2939672.2939778",
    )
    summary = "A small linear model fitted to the model's outputs around each row"
    gives = frozenset({"attributions", "signs", "reconstruction", "neighbourhood"})
    is_random = True
    _shares_draws = True

    def __init__(
        self,
        *,
        n_samples: int = 5000,
        n_features: int = 10,
        kernel_width: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_samples = n_samples
        self.n_features = n_features
        self.kernel_width = kernel_width
        self.random_state = random_state

    def _check_options(self) -> None:
        check_whole("n_samples", self.n_samples, low=2)
        check_whole("n_features", self.n_features, low=1)
        if self.kernel_width is not None:
            check_number("kernel_width", self.kernel_width, low=0, high=np.inf, strict=True)

    def prepare(self) -> None:
        self._sampler = Sampler.of(self.context)

    def explain(self, X: Any, *, classes: Any = None) -> Attributions:
        explanation = super().explain(X, classes=classes)
        unseen = self._sampler.unseen(explanation.rows) & (explanation.values != 0)
        if unseen.any():
            names = listed(explanation.features[column] for column in np.flatnonzero(unseen.any(axis=0)))
            warnings.warn(
                f"In {unseen.any(axis=1).sum()} of {len(unseen)} rows, {names} is in a bin that holds no "
                "training row. LIME's weight for it there is the surrogate's error, not the feature's effect.",
                TabxaiWarning,
                stacklevel=2,
            )
        return explanation

    def explain_batch(self, batch: Batch) -> Attributions:
        task = self.context.model.task
        states = self._sampler.states(batch.rows)
        features, weights, at_row = self._surrogates(batch, states)
        rows, explained = np.arange(len(states)), batch.class_index
        if isinstance(task, Binary):
            features, weights = (
                features[:, 0],
                np.where(explained[:, None], weights[:, 0], 0.0 - weights[:, 0]),
            )
            at_row = np.hstack([1 - at_row, at_row])
        else:
            features, weights = features[rows, explained], weights[rows, explained]
        values = np.zeros(states.shape)
        values[rows[:, None], features] = weights
        conditions = np.full(states.shape, -1, dtype=np.int32)
        conditions[rows[:, None], features] = states[rows[:, None], features]
        return Attributions(
            **self.about(batch),
            values=values,
            base=at_row[rows, explained] - values.sum(axis=1),
            unit=task.output_unit,
            reconstruction=at_row,
            conditions=conditions,
            note=_UNSEEN if (self._sampler.unseen(batch.rows) & (values != 0)).any() else "",
            cap=int(self.n_features) if self.n_features < states.shape[1] else None,
        )

    def _neighbour_error(self, batch: Batch, explanation: Attributions) -> Array:
        return neighbour_error(self.context, batch, explanation)

    def _surrogates(self, batch: Batch, states: Array) -> Surrogates:
        """One surrogate per row and output. With two classes only the second gets one, as the first mirrors it."""
        first = int(isinstance(self.context.model.task, Binary))
        row_outputs = np.ascontiguousarray(self.context.model.predict(batch.rows)[:, first:])
        n_columns, count = states.shape[1], min(int(self.n_features), states.shape[1])
        weights = kernel_weights(n_columns, self.kernel_width)
        shape = (*row_outputs.shape, count)
        surrogates = Surrogates(np.empty(shape, dtype=np.intp), np.empty(shape), np.empty(row_outputs.shape))
        step = max(1, _CELLS_PER_FIT // (n_columns**2 + row_outputs.shape[1] * (n_columns + count**2)))
        pools = self._sampler.pools(self.context, batch, int(self.n_samples) - 1, "lime")
        while block := dict(islice(pools, step)):
            neighbourhoods = [
                Neighbourhood(pool.states, pool.outputs[first:], states[row], row_outputs[row])
                for row, pool in block.items()
            ]
            for whole, part in zip(surrogates, fit_surrogates(neighbourhoods, weights, count), strict=True):
                whole[list(block)] = part
        return surrogates
