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

    n_rows: int  # that are halved
    judges: Array  # positions in the data set, in random order, so that the first few are a sample
    halves: list[Half]
    groups: FeatureAxis

    @classmethod
    def of(cls, cohort: Cohort, count: int, seed: int) -> "Halves":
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
                own = None if strata is None else strata[train]
                train = train[sample_rows(len(train), MOST_TRAINING_ROWS, key(seed, pair) % 2**32, own)]
                halves.append(Half(rows[train], np.flatnonzero(np.isin(judges, held))))
        groups = feature_groups(data.schema, data.X[rows], data.feature_groups)
        return cls(len(rows), rows[judges], halves[:count], groups)

    def split(self, dataset: Dataset, notes: list[str]) -> list[Split]:
        return [Split(half.train, self.judges[half.held]) for half in self.halves]
