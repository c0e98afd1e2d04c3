"""The halves of a data set on which a model is refitted, and the rows that judge each refit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.explanations.axis import FeatureAxis
from tabxai.core.streams import generator, key
from tabxai.data.dataset import Dataset, Split
from tabxai.data.groups import feature_groups
from tabxai.data.sampling import sample_rows
from tabxai.stats.folds import inner_folds
from tabxai.study.plan.cohorts import Cohort

MOST_TRAINING_ROWS = 5000
MOST_JUDGES = 4000

_FEWEST_ROWS, _FEWEST_GROUPS = 20, 4


class Half(NamedTuple):
    train: Array  # positions in the data set
    held: Array  # positions in `Halves.judges`


@dataclass(frozen=True, eq=False)
class Halves:
    """A `Resampling` of a cohort's development rows."""

    n_rows: int  # the number of rows that are halved
    judges: Array  # positions in the data set, in random order, so that the first few are a sample
    halves: list[Half]
    groups: FeatureAxis  # its members are positions of features
    stack: "Halves | None" = None  # for one of several landmarks, the halves of all

    @classmethod
    def of(cls, cohort: Cohort, count: int, seed: int) -> "Halves":
        if cohort.stack is not None:
            return cls.of(cohort.stack, count, seed)._at_landmark(cohort)
        data, rows = cohort.dataset, cohort.development.train
        clusters, strata = cohort.clusters[rows], data.task.strata(data.y[rows])
        if len(rows) < _FEWEST_ROWS:
            raise NotApplicableError(
                f"Halving needs at least {_FEWEST_ROWS} training rows, and there are {len(rows)}."
            )
        if (n_groups := len(np.unique(clusters))) < _FEWEST_GROUPS:
            raise NotApplicableError(f"Halving needs at least {_FEWEST_GROUPS} groups, and has {n_groups}.")
        judges = generator(seed, "judges").permutation(len(rows))[:MOST_JUDGES]
        halves = []
        for pair in range(-(-count // 2)):
            parted = inner_folds(len(rows), strata, clusters, 2, key(seed, "halves", pair))
            if len(parted) < 2:
                raise NotApplicableError("The training rows cannot be halved with every class on both sides.")
            for train, held in parted:
                train_strata = None if strata is None else strata[train]
                train = train[
                    sample_rows(len(train), MOST_TRAINING_ROWS, key(seed, pair) % 2**32, train_strata)
                ]
                halves.append(Half(rows[train], np.flatnonzero(np.isin(judges, held))))
        return cls(len(rows), rows[judges], halves[:count], _groups(data, rows))

    def _at_landmark(self, cohort: Cohort) -> "Halves":
        places = np.full(len(cohort.whole.dataset.y), -1)
        places[cohort.stacked_rows] = np.arange(len(cohort.stacked_rows))
        judging = np.flatnonzero(places[self.judges] >= 0)
        halves = [
            Half(places[half.train][places[half.train] >= 0], np.flatnonzero(np.isin(judging, half.held)))
            for half in self.halves
        ]
        if not all(len(half.train) and len(half.held) for half in halves):
            raise NotApplicableError("Too few patients are left at this landmark to be halved.")
        rows = cohort.development.train
        return Halves(len(rows), places[self.judges[judging]], halves, _groups(cohort.dataset, rows), self)

    def split(self, dataset: Dataset, notes: list[str]) -> list[Split]:
        return [Split(half.train, self.judges[half.held]) for half in self.halves]


def _groups(data: Dataset, rows: Array) -> FeatureAxis:
    """Group the features. A repeated test is represented by its first summary, which is its last value."""
    schema, firsts = data.schema, [members[0] for members in data.schema.members]
    named = {
        column.test or column.name: data.feature_groups[column.name]
        for column in schema.columns
        if column.name in data.feature_groups
    }
    return feature_groups(schema.features, data.X[:, firsts][rows], named)
