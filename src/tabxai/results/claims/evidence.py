"""What a cohort's development rows say about each feature, whichever model is explained."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.data.sampling import sample_rows
from tabxai.results.claims.effects import Effect, effect_of
from tabxai.results.claims.regression import Pair
from tabxai.results.claims.signal import LEVEL, Signal, find_signal, fit_regressions, pairs_of
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.halves import Halves
from tabxai.tasks import Survival

MOST_ROWS = 50_000


class PairEvidence(NamedTuple):
    members: Pair
    p_adjusted: float
    refit_share: float  # of the halves in which the regression, refitted, finds it again


@dataclass(frozen=True, eq=False)
class Evidence:
    values: Array  # the adjusted p-values of the features, and then of the groups
    recording: Array  # per feature, the adjusted p-value of being recorded
    effects: list[Effect]  # per feature
    pairs: list[PairEvidence]  # those that pass the test, the clearest first
    sources: dict[int, int]  # a feature that only recodes another → that one
    leaders: list[int]  # per feature, the column that its effect and direction are about

    @classmethod
    def of(cls, cohort: Cohort, halves: Halves | None, min_cell: int, seed: int) -> "Evidence":
        """Without `halves`, no groups are tested and no pairs are listed."""
        data, rows = cohort.dataset, cohort.development.train
        rows = rows[sample_rows(len(rows), MOST_ROWS, seed, data.task.strata(data.y[rows]))]
        X, y, schema = data.X[rows], data.y[rows], data.schema
        signal = find_signal(
            schema,
            X,
            y,
            patients=cohort.clusters[rows],
            sites=_sites(cohort, rows),
            groups=halves.groups.members if halves else (),
            horizon=_horizon(cohort),
            recording=None if data.landmarks is None else data.landmarks.take(rows).recording,
        )
        effects = [
            effect_of(signal, column, X[:, column], y, min_cell, members)
            for column, members in zip(signal.leaders, schema.members, strict=True)
        ]
        sources = {
            int(schema.owners[column]): int(schema.owners[source])
            for model in signal.regressions.values()
            for column, source in model.sources.items()
            if max(column, source) < len(schema) and not schema.columns[column].test
        }
        pairs = _pairs(signal, cohort, halves) if halves else []
        return cls(signal.values, signal.recording, effects, pairs, sources, signal.leaders)


def _sites(cohort: Cohort, rows: Array) -> Array | None:
    return None if cohort.dataset.sites is None else cohort.dataset.sites[rows]


def _horizon(cohort: Cohort) -> float:
    task = cohort.dataset.task
    return task.horizon if isinstance(task, Survival) else np.inf


def _pairs(signal: Signal, cohort: Cohort, halves: Halves) -> list[PairEvidence]:
    passed = sorted((p, pair) for pair, p in signal.pairs.items() if p <= LEVEL)
    data, by_half = cohort.dataset, []
    for rows, _ in halves.halves if passed else ():
        _, regressions = fit_regressions(
            data.schema,
            data.X[rows],
            data.y[rows],
            cohort.clusters[rows],
            _horizon(cohort),
            _sites(cohort, rows),
        )
        by_half.append(
            {
                pair
                for regression in regressions.values()
                for pair in pairs_of(regression, data.schema).values()
            }
        )
    return [PairEvidence(pair, p, float(np.mean([pair in half for half in by_half]))) for p, pair in passed]
