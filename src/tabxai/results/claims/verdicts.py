"""From a model's refits to a verdict on each feature and each group."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.stats import false_discovery_control

from tabxai.core.arrays import Array, ratio
from tabxai.results.claims.directions import MIXED, Direction, direction_of
from tabxai.scoring.refit import Refit
from tabxai.stats.claims import is_in_top, rank_bounds, signal_p_values
from tabxai.study.execution.refitting import Refits

FIRM, CONTRIBUTES, UNSUPPORTED = "firm", "contributes", "unsupported"
LEVEL = 0.05
USUALLY = 0.9  # of the refits

_FREEDOM = 5  # that a model may spend on a column. Trees spent about 1 in simulations.
_MINOR = 0.25  # of the importance of a group's leading member


@dataclass(frozen=True, kw_only=True)
class Claim:
    name: str
    members: tuple[int, ...]
    rank: int
    rank_low: int
    rank_high: int
    top_share: float
    direction: Direction
    p_adjusted: float
    models_agree: int

    @property
    def verdict(self) -> str:
        if not self.p_adjusted <= LEVEL:
            return UNSUPPORTED
        return FIRM if self.top_share >= USUALLY else CONTRIBUTES


@dataclass(frozen=True, eq=False)
class Claims:
    """Of one focal model on one data set. Its units are the features, followed by the groups."""

    refits: Refits
    asked_top: int

    @cached_property
    def of_features(self) -> list[Claim]:
        return self._judged(np.arange(self._n_features))

    @cached_property
    def of_groups(self) -> list[Claim]:
        """The groups are ranked among themselves and the features that are in none."""
        groups = self.refits.halves.groups
        alone = np.setdiff1d(
            np.arange(self._n_features), [at for members in groups.members for at in members]
        )
        return (
            self._judged(np.append(alone, self._n_features + np.arange(len(groups))).astype(int))
            if len(groups)
            else []
        )

    def top(self, n_ranked: int) -> int:
        """To be among the top five of five says nothing."""
        return self.asked_top if n_ranked > self.asked_top else max(1, n_ranked // 2)

    @cached_property
    def rivals(self) -> dict[str, list[Refit]]:
        """The other models that are not clearly worse, on the same two halves."""
        own, halves = self.refits.own[:2], self.refits.halves
        judges = halves.judges[np.concatenate([half.held for half in halves.halves[:2]])]

        def is_worse(refits: list[Refit]) -> bool:
            losses = np.concatenate(
                [theirs.errors - ours.errors for theirs, ours in zip(refits, own, strict=True)]
            )
            clusters = self.refits.cohort.clusters[judges]
            return bool(signal_p_values(losses[:, None], clusters, _FREEDOM * self._n_features)[0] < LEVEL)

        return {name: refits for name, refits in self.refits.rivals.items() if not is_worse(refits)}

    @property
    def _n_features(self) -> int:
        return len(self.refits.cohort.dataset.schema)

    @cached_property
    def _p_values(self) -> Array:
        """A unit must both lower the error and go with the outcome, so the larger p-value counts."""
        own, halves = self.refits.own, self.refits.halves
        units = np.unique(np.concatenate([refit.shuffled for refit in own]))
        sums, counts = np.zeros((2, len(halves.judges), len(units))), np.zeros(len(halves.judges))
        for refit, half in zip(own, halves.halves, strict=True):
            sums[:, half.held[:, None], np.searchsorted(units, refit.shuffled)] += [
                refit.rises,
                refit.agreements,
            ]
            counts[half.held] += 1
        clusters = self.refits.cohort.clusters[halves.judges[counts > 0]]
        p_values = np.ones(len(own[0].importance))
        gains = sums[:, counts > 0] / counts[counts > 0, None]
        freedom = np.array([self._freedom(unit) for unit in units])
        p_values[units] = np.maximum(*(signal_p_values(side, clusters, freedom) for side in gains))
        return p_values

    def _freedom(self, unit: int) -> int:
        data = self.refits.cohort.dataset
        columns = (data.schema.columns[at] for at in self._named(unit)[1])
        return sum(max(_FREEDOM, len(column.categories)) for column in columns) * len(
            data.task.reported_outputs
        )

    def _judged(self, units: Array) -> list[Claim]:
        top, importance = (
            self.top(len(units)),
            np.array([refit.importance[units] for refit in self.refits.own]),
        )
        (best, worst), (rank, _) = rank_bounds(importance), rank_bounds(_mean_share(self.refits.own, units))
        agreeing = sum(
            is_in_top(_mean_share(refits, units), top) for refits in (self.refits.own, *self.rivals.values())
        )
        shares, adjusted = (
            is_in_top(importance, top).mean(axis=0),
            false_discovery_control(self._p_values[units]),
        )
        claims = []
        for at in np.argsort(rank, kind="stable"):
            name, members = self._named(units[at])
            claims.append(
                Claim(
                    name=name,
                    members=members,
                    rank=int(rank[at]),
                    rank_low=int(min(rank[at], best[:, at].min())),
                    rank_high=int(max(rank[at], worst[:, at].max())),
                    top_share=float(shares[at]),
                    direction=self._direction(members) if adjusted[at] <= LEVEL else Direction(),
                    p_adjusted=float(adjusted[at]),
                    models_agree=int(np.asarray(agreeing)[at]),
                )
            )
        return claims

    def _named(self, unit: int) -> tuple[str, tuple[int, ...]]:
        if unit < self._n_features:
            return self.refits.cohort.dataset.schema.names[unit], (int(unit),)
        groups = self.refits.halves.groups
        return groups.names[unit - self._n_features], groups.members[unit - self._n_features]

    def _direction(self, members: tuple[int, ...]) -> Direction:
        """A group has one only if all its members that matter have the same."""
        sizes = _mean_share(self.refits.own, np.array(members))
        found = [
            direction_of(self.refits, at, USUALLY) for at in compress(members, sizes >= _MINOR * sizes.max())
        ]
        weakest = min(found, key=lambda direction: direction.share)
        is_one = len(members) == 1 or (
            len({(own.trend, own.output) for own in found}) == 1 and all(own.level is None for own in found)
        )
        return weakest if is_one else Direction(MIXED, weakest.share)


def _mean_share(refits: list[Refit], units: Array) -> Array:
    importance = np.array([refit.importance[units] for refit in refits])
    return np.nan_to_num(ratio(importance, importance.sum(axis=1, keepdims=True))).mean(axis=0)
