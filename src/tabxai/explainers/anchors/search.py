"""The beam search for one row's rule. It hands out races, and is sent back their results."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.streams import row_keys
from tabxai.explainers.anchors.space import Space
from tabxai.kernels.anchor_races import PICK, PROBE, RACE, Settings
from tabxai.kernels.anchor_samples import FREE, predicate_bits

COVERAGE_SAMPLES = 10_000
_COVERAGE_BLOCK = 2_000
UNLIMITED = 2**62


@dataclass(frozen=True)
class Plan:
    """How every row of a batch is searched."""

    space: Space
    settings: Settings
    beam_width: int
    first_allowance: int  # samples for the race between single predicates, which rows share
    allowance: int  # samples for all longer rules


class Arms(NamedTuple):
    """Rules, and what is known of their precision."""

    keys: Array
    low: Array  # rules × columns
    high: Array
    samples: Array
    hits: Array
    blocks: Array


class Race(NamedTuple):
    phase: int
    arms: Arms
    n_winners: int
    allowance: int
    verify_level: float


class Result(NamedTuple):
    """How a race ended. It holds views, which last until the search hands out its next race."""

    arms: Arms
    winners: Array
    accepted: Array
    allowance: int  # what is left
    log: Array
    outcomes: Array


class Found(NamedTuple):
    low: Array
    high: Array
    n_predicates: int
    precision: float
    coverage: float
    met: bool


class _Evidence(NamedTuple):
    """The samples of a rule and of its ancestors, one bit each."""

    meets: Array  # predicates × words
    counted: Array  # words: the samples that meet the rule
    hits: Array  # words: those of them that got the class


@dataclass(eq=False)
class _Rule:
    members: Array  # bool per predicate
    covered: Array  # words: the coverage samples that meet it
    arm: Arms  # of this one rule

    @property
    def n_covered(self) -> int:
        return int(np.bitwise_count(self.covered).sum())


class Search:
    """One row's search. Rows with the same `pool_key` draw the same samples for the same rule."""

    def __init__(self, plan: Plan, values: Array, states: Array, row_key: np.uint64, pool_key: np.uint64):
        self.plan, self.values, self.states = plan, values, states
        self.row_key, self.pool_key = row_key, pool_key
        self.predicates = plan.space.predicates(states)
        # A rule's key is the sum of these, whatever the order in which its predicates were added.
        self.predicate_keys = row_keys(self.predicates.astype(np.float64), "predicate", int(pool_key))
        starts, columns = plan.space.training.starts, np.arange(len(states))
        self.unseen = np.flatnonzero(starts[columns, states] == starts[columns, states + 1])

    def run(self) -> Generator[Race, Result, Found]:
        plan, n_predicates = self.plan, len(self.predicates)
        verify_level = math.log((1 + (plan.beam_width - 1) * n_predicates) / plan.settings.delta)
        empty = self._empty_arm()
        # With no predicate to add, the empty rule is the answer, and needs more than a glance.
        result = yield Race(PROBE if n_predicates else RACE, empty, 1, plan.first_allowance, verify_level)
        root = _Rule(np.zeros(n_predicates, dtype=bool), ~np.zeros(1, np.uint64), _one(result.arms, 0))
        if result.accepted[0] or not n_predicates:
            return _found(root, bool(result.accepted[0]), COVERAGE_SAMPLES)

        coverage_blocks = np.arange(1, COVERAGE_SAMPLES // _COVERAGE_BLOCK + 1)
        covers = self._meets(empty._replace(keys=~empty.keys), coverage_blocks, _COVERAGE_BLOCK)
        root.covered = np.full(covers.shape[1], root.covered[0])
        beam, inherited = [root], [self._evidence(root, result, 0, None)]
        winners: list[_Rule] = []
        best, best_covered, allowance = None, -1, plan.first_allowance
        parents, added = self._candidates(beam, covers, best_covered)
        while len(added):
            arms = self._children(beam, inherited, parents, added)
            result = yield Race(RACE, arms, min(plan.beam_width, len(added)), allowance, verify_level)
            allowance = result.allowance if winners else plan.allowance
            lines = [(arm, parents[arm], added[arm]) for arm in result.winners]
            beam = [
                _Rule(
                    _with(beam[parent].members, new),
                    beam[parent].covered & covers[new],
                    _one(result.arms, arm),
                )
                for arm, parent, new in lines
            ]
            winners += beam
            for rule, is_accepted in zip(beam, result.accepted, strict=True):
                if is_accepted and rule.n_covered > best_covered:
                    best, best_covered = rule, rule.n_covered
            if allowance <= 0 or all(rule.n_covered <= best_covered for rule in beam):
                break
            parents, added = self._candidates(beam, covers, best_covered)
            inherited = [
                self._evidence(rule, result, arm, _narrowed(inherited[parent], new))
                for rule, (arm, parent, new) in zip(beam, lines, strict=True)
            ]
        if best is not None:
            return _found(best, True, best_covered)

        finalists = Arms(*map(np.concatenate, zip(*(rule.arm for rule in winners), strict=True)))
        result = yield Race(PICK, finalists, 1, plan.allowance, verify_level)
        best = winners[result.winners[0]]
        best.arm = _one(result.arms, result.winners[0])
        return _found(best, False, best.n_covered)

    def _empty_arm(self) -> Arms:
        """Its samples are training rows, which cost the model nothing, so each row draws its own."""
        free = np.full((1, len(self.states)), FREE, dtype=np.int32)
        return Arms(np.array([self.row_key]), np.zeros_like(free), free, *np.zeros((3, 1), dtype=np.int64))

    def _candidates(self, beam: list[_Rule], covers: Array, best_covered: int) -> tuple[Array, Array]:
        """Each rule that is one predicate longer and could cover more than the best: (parent, predicate)."""
        is_open = np.array([~rule.members for rule in beam])
        if best_covered >= 0:
            is_open &= [_counts(covers, rule.covered) > best_covered for rule in beam]
        parents, added = np.nonzero(is_open)
        # Ties go by position. An order of the row's own keeps them from favouring a column or a pool.
        shuffled = self._sums(beam, parents, added) * (self.row_key | np.uint64(1))
        _, order = np.unique(shuffled, return_index=True)
        return parents[order], added[order]

    def _sums(self, beam: list[_Rule], parents: Array, added: Array) -> Array:
        sums = np.array([self.predicate_keys[rule.members].sum() for rule in beam])
        return sums[parents] + self.predicate_keys[added]

    def _children(self, beam: list[_Rule], evidence: list[_Evidence], parents: Array, added: Array) -> Arms:
        """The candidates, each of which starts with those of its parent's samples that meet it."""
        low = np.concatenate([rule.arm.low for rule in beam])[parents]
        high = np.concatenate([rule.arm.high for rule in beam])[parents]
        columns, least, most = self.predicates[added].T
        cells = np.arange(len(added)), columns
        low[cells], high[cells] = np.maximum(low[cells], least), np.minimum(high[cells], most)
        samples = np.array([_counts(known.meets, known.counted) for known in evidence])[parents, added]
        hits = np.array([_counts(known.meets, known.hits) for known in evidence])[parents, added]
        keys = self._sums(beam, parents, added)
        if len(self.unseen):
            keys += self._own_value_keys(low[:, self.unseen], high[:, self.unseen])
        return Arms(keys, low, high, samples, hits, np.zeros_like(samples))

    def _own_value_keys(self, low: Array, high: Array) -> Array:
        """Where no training row is in range, samples take this row's value, which must be part of the key."""
        starts, columns = self.plan.space.training.starts, self.unseen
        is_empty = (high != FREE) & (
            starts[columns, low] == starts[columns, np.where(high == FREE, 0, high) + 1]
        )
        keys = row_keys(np.column_stack([columns, self.values[columns]]), "own value")
        return (keys * is_empty).sum(axis=1, dtype=np.uint64)

    def _evidence(self, rule: _Rule, result: Result, arm: int, inherited: _Evidence | None) -> _Evidence:
        """The samples that a rule drew in its race, after those that it inherited."""
        entries = np.flatnonzero(result.log[:, 0] == arm)
        if inherited is not None and not len(entries):
            return inherited
        meets = self._meets(rule.arm, result.log[entries, 1], self.plan.settings.block_size)
        # The bits that pad a block meet no predicate, so no child counts them.
        own = _Evidence(meets, ~np.zeros(meets.shape[1], np.uint64), result.outcomes[entries].ravel())
        if inherited is None:
            return own
        alive = np.flatnonzero(inherited.counted)
        pairs = zip(inherited, own, strict=True)
        return _Evidence(*(np.concatenate([old.take(alive, axis=-1), new], axis=-1) for old, new in pairs))

    def _meets(self, arm: Arms, blocks: Array, block_size: int) -> Array:
        bits = np.empty((len(self.predicates), len(blocks), -(-block_size // 64)), dtype=np.uint64)
        rule = arm.keys[0], blocks, arm.low[0], arm.high[0]
        predicate_bits(self.plan.space.training, *rule, self.states, block_size, self.predicates, bits)
        return bits.reshape(len(bits), -1)


def _counts(bits: Array, mask: Array) -> Array:
    return np.bitwise_count(bits & mask).sum(axis=1, dtype=np.int64)


def _narrowed(evidence: _Evidence, predicate: int) -> _Evidence:
    meets = evidence.meets[predicate]
    return _Evidence(evidence.meets, evidence.counted & meets, evidence.hits & meets)


def _with(members: Array, predicate: int) -> Array:
    members = members.copy()
    members[predicate] = True
    return members


def _one(arms: Arms, arm: int) -> Arms:
    return Arms(*(values[arm : arm + 1].copy() for values in arms))


def _found(rule: _Rule, met: bool, n_covered: int) -> Found:
    arm = rule.arm
    precision = float(arm.hits[0] / arm.samples[0])
    return Found(
        arm.low[0], arm.high[0], int(rule.members.sum()), precision, n_covered / COVERAGE_SAMPLES, met
    )
