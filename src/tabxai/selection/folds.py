"""The rows that a ranking or a model may learn from, and all that is learnt from them alone."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.schema import Schema
from tabxai.data.dataset import Dataset
from tabxai.data.resampling import RandomSplits, make_splits
from tabxai.selection.columns import Matrix, by_block, dense
from tabxai.selection.filters import Filter, ranks_of, scores_of
from tabxai.selection.sample import Sample
from tabxai.tasks import task_for

_FOLDS = _PORTIONS = 5
_MOST_LEVELS = 32  # of a category, the models see the most frequent levels
MOST_DENSE = 1000  # features of a sparse matrix that a model gets as a dense one


class Fold:
    """Training rows and test rows. Nothing here is learnt from the test rows."""

    def __init__(self, sample: Sample, train: Array, test: Array, *, is_category: Array, seed: int) -> None:
        self._sample, self._is_category, self._seed = sample, is_category, seed
        self.train, self.test = train, test = sample.counted(train), sample.counted(test)
        self.y_train, self.y_test = sample.target[train], sample.target[test]
        self.w_train, self.w_test = (
            np.ones(len(rows)) if sample.weights is None else sample.weights[rows] for rows in (train, test)
        )
        if sample.weights is not None:
            self.w_train = self.w_train / self.w_train.mean()
        self._ranks: dict[int, tuple[Filter, Array]] = {}

    @cached_property
    def _fills(self) -> Array:
        """What stands for a missing cell: the median, or a category of its own."""
        X = self._sample.X
        fills = np.where(self._sample.is_category, -1.0, 0.0)
        has_gaps = np.isnan(np.asarray(X.sum(axis=0)).ravel()) & ~self._sample.is_category
        for column in np.flatnonzero(has_gaps):
            values = dense(X[:, [column]])[self.train]
            if len(known := values[~np.isnan(values)]):
                fills[column] = np.median(known)
        return fills

    def _filled(self, rows: Array, features: Array, source: Matrix | None = None) -> Matrix:
        X, fills = self._sample.X if source is None else source, self._fills[features]
        if sparse.issparse(X):
            part = X[:, features][rows].tocsc()
            part.data = np.where(np.isnan(part.data), np.repeat(fills, np.diff(part.indptr)), part.data)
            return part
        part = X[np.ix_(rows, features)]
        np.copyto(part, fills, where=np.isnan(part))
        return part

    @cached_property
    def varies(self) -> Array:
        X = self._filled(self.train, np.arange(len(self._is_category)))
        return by_block(X, self._is_category, lambda block, _: np.ptp(block, axis=1) > 0)

    @property
    def _more(self) -> dict[str, Array]:
        more = {} if self._sample.quantity is None else {"quantity": self.y_train}
        return more if self._sample.weights is None else {"sample_weight": self.w_train}

    @cached_property
    def constant(self) -> Array:
        """The outputs of a model that knows no feature."""
        if self._sample.quantity is not None:
            return self.y_train.mean(keepdims=True)
        return np.bincount(self.y_train, self.w_train, self._sample.n_classes) / self.w_train.sum()

    def ranks(self, name: str, function: Filter) -> Array:
        if id(function) not in self._ranks:
            usable = np.flatnonzero(self.varies)
            labels = np.unique(self._sample.y[self.train], return_inverse=True)[1]
            scores = np.zeros(len(usable))
            if len(usable) and labels.any():
                X = self._filled(self.train, usable)
                if self._sample.is_category.any():
                    X[:, self._sample.is_category[usable]] += 1  # some filters refuse negative codes
                scores = scores_of(
                    function, name, X, labels, self._is_category[usable], self._seed, **self._more
                )
            self._ranks[id(function)] = function, ranks_of(scores, self.varies)
        return self._ranks[id(function)][1]

    def columns(self, features: Array) -> tuple[Array, Array]:
        """For each column of the design, its feature's position and the category that it marks, or else NaN."""
        levels = [
            _levels(self._filled(self.train, np.array([feature]))[:, 0])
            if self._is_category[feature]
            else [np.nan]
            for feature in features
        ]
        return np.repeat(np.arange(len(features)), list(map(len, levels))), np.concatenate(levels)

    def design(
        self, features: Array, *, scaled: bool, new_rows: Matrix | None = None
    ) -> tuple[Matrix, Matrix, Array]:
        """The training and test rows for a model, and how many columns each feature has become.

        Any `new_rows` take the place of the test rows.
        """
        tested = self.test if new_rows is None else np.arange(new_rows.shape[0])
        train, test = self._filled(self.train, features), self._filled(tested, features, new_rows)
        if len(features) <= MOST_DENSE:
            train, test = dense(train), dense(test)
        widths = np.ones(len(features), dtype=np.int64)
        if self._is_category[features].any():
            sources, levels = self.columns(features)
            widths = np.bincount(sources)
            train, test = (
                np.where(np.isnan(levels), side[:, sources], side[:, sources] == levels)
                for side in (train, test)
            )
        if scaled:
            scaler = StandardScaler(with_mean=not sparse.issparse(train)).fit(train)
            train, test = (
                side @ sparse.diags(1 / scaler.scale_)
                if sparse.issparse(side)
                else (side - scaler.mean_) / scaler.scale_
                for side in (train, test)
            )
        return train, test, widths


def _levels(codes: Array) -> list[float]:
    levels, counts = np.unique(codes, return_counts=True)
    return list(levels[np.argsort(-counts, kind="stable")[: 1 if len(levels) == 2 else _MOST_LEVELS]])


class Folds:
    """All the splits of one sample. Searches that share it share its rankings."""

    def __init__(self, sample: Sample, *, profile: str, seed: int) -> None:
        self.sample, self.profile, self.seed = sample, profile, seed

    def fold(self, train: Array, test: Array) -> Fold:
        is_category = self.sample.is_category & (self.profile != "paper")
        return Fold(self.sample, train, test, is_category=is_category, seed=self.seed)

    @cached_property
    def whole(self) -> Fold:
        """The rows whose ranking gives the chosen set."""
        rows = np.arange(len(self.sample.y))
        return self.scoring[0] if self.profile == "paper" else self.fold(rows, rows[:0])

    @cached_property
    def scoring(self) -> list[Fold]:
        parts = partings(self.sample, None if self.profile == "paper" else _FOLDS, self.seed)
        return [self.fold(train, test) for train, test in parts]

    @cached_property
    def portions(self) -> list[Fold]:
        """The first one, two, ... five fifths of the shuffled training rows."""
        rows = self.whole.train
        parts = partings(self.sample.take(rows), _PORTIONS, self.seed + 1)
        later = [np.concatenate([test for _, test in parts[at:]]) for at in range(1, len(parts))]
        return [*(self.fold(np.delete(rows, rest), rows[:0]) for rest in later), self.whole]


def partings(sample: Sample, folds: int | None, seed: int) -> list[tuple[Array, Array]]:
    """Stratified folds, or one 70/30 split, with each group on one side. Few rows give fewer folds."""
    rows = np.arange(len(sample.y))
    classes, y = np.unique(sample.y, return_inverse=True)
    dataset = Dataset(
        name="",
        target="",
        schema=Schema(()),
        task=task_for(tuple(classes)),
        X=sample.X,
        y=y,
        row_numbers=rows,
        row_labels=pd.RangeIndex(len(y)),
        n_read=len(rows),
        groups=sample.groups,
    )
    for count in [None] if folds is None else range(folds, 1, -1):
        try:
            splits = make_splits(dataset, RandomSplits(seed=seed % 2**32, folds=count))[0]
        except InputError:
            continue
        return [(split.train, split.test) for split in splits]
    what = "rows" if sample.groups is None else "groups"
    raise InputError(f"There are too few {what} of each class to test a selection on. Add more {what}.")
