"""From the data's evidence and a model's refits to a verdict on each feature and each group."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.core.summaries import LANDMARK
from tabxai.core.wording import counted
from tabxai.results.claims.directions import MIXED, Direction, direction_of
from tabxai.results.claims.effects import Effect
from tabxai.results.claims.evidence import Evidence
from tabxai.results.claims.signal import LEVEL
from tabxai.scoring.refit import Refit
from tabxai.stats.claims import is_in_top, p_of_higher_loss, rank_bounds
from tabxai.study.execution.refitting import Refits
from tabxai.tasks import Classification

FIRM, CONTRIBUTES, UNSUPPORTED = "firm", "contributes", "unsupported"
VALUE, RECORDED, BOTH, NONE = "value", "recorded", "both", "none"
USUALLY = 0.9  # of the refits

_OF_GROUP = Effect(why_not="A group has no single contrast.")
_HARDLY = 0.2  # of an even share of all importance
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
    p_adjusted: float  # NaN for a recoding, which has no test of its own
    models_agree: int
    is_recording_informative: bool
    effect: Effect
    weight: float  # its share of all importance, where an even share is 1
    recodings: Mapping[int, float]  # the weight of each feature that only recodes it

    @property
    def evidence(self) -> str:
        if self.verdict == UNSUPPORTED:
            return RECORDED if self.is_recording_informative else NONE
        return BOTH if self.is_recording_informative else VALUE

    @property
    def is_overlooked(self) -> bool:
        """It carries signal, and the model hardly uses it in any form."""
        return self.verdict == CONTRIBUTES and self.weight + sum(self.recodings.values()) < _HARDLY

    @property
    def is_used_recoded(self) -> bool:
        """It carries signal, and the model uses a recoding in its place."""
        return self.verdict == CONTRIBUTES and self.weight < _HARDLY and not self.is_overlooked

    @property
    def verdict(self) -> str:
        if not self.p_adjusted <= LEVEL:
            return UNSUPPORTED
        return FIRM if self.top_share >= USUALLY else CONTRIBUTES


@dataclass(frozen=True, eq=False)
class Claims:
    """The claims for one focal model on one data set. Its units are the features, followed by the groups."""

    refits: Refits
    evidence: Evidence
    asked_top: int

    @cached_property
    def of_features(self) -> list[Claim]:
        return self._judged(self._ranked)

    @cached_property
    def of_groups(self) -> list[Claim]:
        """The groups are ranked among themselves and the features that are in none."""
        groups = self.refits.halves.groups
        alone = np.setdiff1d(self._ranked, [member for members in groups.members for member in members])
        return (
            self._judged(np.append(alone, self._n_features + np.arange(len(groups))).astype(int))
            if len(groups)
            else []
        )

    def top(self, n_ranked: int) -> int:
        """How many ranks count as the top: at most half, since to be among the top five of six says next to
        nothing.
        """
        return max(1, min(self.asked_top, n_ranked // 2))

    @cached_property
    def overrated(self) -> list[Claim]:
        """Features that the model ranks high, with no evidence for them, their group or the feature that they recode."""
        excused = {
            feature for claim in self.of_groups if claim.verdict != UNSUPPORTED for feature in claim.members
        }
        excused |= {
            feature
            for feature, source in self.evidence.sources.items()
            if self.evidence.values[source] <= LEVEL
        }
        return [
            claim
            for claim in self.of_features[: self.top(len(self._ranked))]
            if claim.evidence == NONE and claim.weight >= 1 and claim.members[0] not in excused
        ]

    @cached_property
    def rivals(self) -> dict[str, list[Refit]]:
        """The other models that are not clearly worse, on the same two halves."""
        our_refits, halves = self.refits.own[:2], self.refits.halves
        judges = halves.judges[np.concatenate([half.held for half in halves.halves[:2]])]

        def is_worse(refits: list[Refit]) -> bool:
            losses = np.concatenate(
                [theirs.errors - ours.errors for theirs, ours in zip(refits, our_refits, strict=True)]
            )
            clusters = self.refits.cohort.clusters[judges]
            return p_of_higher_loss(losses, clusters) < LEVEL

        return {name: refits for name, refits in self.refits.rivals.items() if not is_worse(refits)}

    @property
    def _n_features(self) -> int:
        return len(self.refits.cohort.dataset.schema.members)

    @property
    def _ranked(self) -> Array:
        """All features but the landmark, which is the same for every patient."""
        data = self.refits.cohort.dataset
        return np.flatnonzero([name != LANDMARK or not data.landmarks for name in data.schema.features.names])

    def _judged(self, units: Array) -> list[Claim]:
        top, importance = (
            self.top(len(units)),
            np.array([refit.importance[units] for refit in self.refits.own]),
        )
        weights = _mean_share(self.refits.own, units) * len(units)
        (best, worst), (rank, _) = rank_bounds(importance), rank_bounds(weights)
        agreeing = sum(
            is_in_top(_mean_share(refits, units), top) for refits in (self.refits.own, *self.rivals.values())
        )
        shares, adjusted = is_in_top(importance, top).mean(axis=0), self.evidence.values[units]
        claims, by_unit = [], dict(zip(units.tolist(), weights.tolist(), strict=True))
        sources = self.evidence.sources
        for index in np.argsort(rank, kind="stable"):
            name, members = self._named(units[index])
            claims.append(
                Claim(
                    name=name,
                    members=members,
                    rank=int(rank[index]),
                    rank_low=int(min(rank[index], best[:, index].min())),
                    rank_high=int(max(rank[index], worst[:, index].max())),
                    top_share=float(shares[index]),
                    direction=self._direction(members) if adjusted[index] <= LEVEL else Direction(),
                    p_adjusted=np.nan if units[index] in sources else float(adjusted[index]),
                    models_agree=int(np.asarray(agreeing)[index]),
                    is_recording_informative=bool((self.evidence.recording[list(members)] <= LEVEL).any()),
                    effect=self.evidence.effects[members[0]] if len(members) == 1 else _OF_GROUP,
                    weight=float(weights[index]),
                    recodings={
                        other: by_unit.get(other, 0) for other in sources if sources[other] == units[index]
                    },
                )
            )
        return claims

    def _named(self, unit: int) -> tuple[str, tuple[int, ...]]:
        """A group that no codebook names is called after its strongest member."""
        data, groups = self.refits.cohort.dataset, self.refits.halves.groups
        if unit < self._n_features:
            return data.schema.features.names[unit], (int(unit),)
        name, members = groups.names[unit - self._n_features], groups.members[unit - self._n_features]
        if not data.feature_groups:
            strongest = members[_mean_share(self.refits.own, np.array(members)).argmax()]
            name = (
                f"{data.schema.features.names[strongest]} and {counted(len(members) - 1, 'related feature')}"
            )
        return name, members

    def _direction(self, members: tuple[int, ...]) -> Direction:
        """The direction of a feature or group. A group has one only if all its members that matter have the
        same.
        """
        sizes = _mean_share(self.refits.own, np.array(members))
        directions = [
            direction_of(self.refits, member, self.evidence.leaders[member], USUALLY)
            for member in compress(members, sizes >= _MINOR * sizes.max())
        ]
        weakest = min(directions, key=lambda direction: direction.share)
        if len(members) == 1 and self._has_no_trend(members[0]):
            return Direction(MIXED, weakest.share)
        is_one = len(members) == 1 or (
            len({(other.trend, other.output) for other in directions}) == 1
            and all(other.level is None for other in directions)
        )
        return weakest if is_one else Direction(MIXED, weakest.share)

    def _has_no_trend(self, feature: int) -> bool:
        """A straight model finds a trend even in a lopsided U, and by chance in a feature that acts only in a pair."""
        effect, is_ratio = (
            self.evidence.effects[feature],
            isinstance(self.refits.cohort.dataset.task, Classification),
        )
        is_paired = any(feature in pair.members for pair in self.evidence.pairs)
        return bool(effect.turn) or (is_paired and effect.low <= is_ratio <= effect.high)


def _mean_share(refits: list[Refit], units: Array) -> Array:
    importance = np.array([refit.importance[units] for refit in refits])
    return np.nan_to_num(ratio(importance, importance.sum(axis=1, keepdims=True))).mean(axis=0)
