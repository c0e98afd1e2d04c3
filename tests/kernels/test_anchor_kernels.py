"""The kernels of Anchors against plain twins that draw from the same keys."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr

from tabxai.explainers import Anchors
from tabxai.explainers.hooks import Batch
from tabxai.kernels.anchor_cache import recall, remember
from tabxai.kernels.anchor_races import RULE, kl_bound, tally
from tabxai.kernels.anchor_samples import ASK_MODEL, COVERAGE_SAMPLES, FREE, draw_samples
from tabxai.kernels.bits import count_bits

# Without compilation, NumPy warns of the wrapping that the keys rely on.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered:RuntimeWarning")

BLOCK = 70  # one word and a part of another
WORD = 2**64


def subkey(key, number):
    state = (int(key) + (int(number) + 1) * 0x9E3779B97F4A7C15) % WORD
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % WORD
    state = (state ^ state >> 27) * 0x94D049BB133111EB % WORD
    return state ^ state >> 31


def below(key, count):
    return (key >> 32) * count >> 32


def bound(hits, samples, beta, side):
    mean, end = hits / samples, 1 - 1e-15 if side > 0 else 1e-15

    def excess(other):
        return rel_entr(mean, other) + rel_entr(1 - mean, 1 - other) - beta / samples

    return float(side > 0) if excess(end) <= 0 else brentq(excess, mean, end)


def model(table):
    risk = (
        (table["age"].fillna(70) - 50) / 15
        + (table["ward"] == "b") * 1.5
        + np.sin(40 * table["age"]).fillna(0)
    )
    return 1 / (1 + np.exp(-risk.to_numpy(float)))


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    age = np.where(random.random(60) < 0.15, np.nan, random.normal(50, 15, 60))
    return pd.DataFrame(
        {"age": age, "ward": random.choice(list("abc"), 60), "visits": random.integers(2, size=60)}
    )


def plain_block(space, key, block, ranges, own):
    """The samples of one block, for a rule given as (column, lowest state, highest state)."""
    rows, states = space.training.rows, space.training.states
    samples = []
    for at in range(BLOCK if block else 1):
        sample_key = subkey(subkey(key, block), at)
        row = below(sample_key, len(rows))
        samples.append(rows[row].copy())
        for column in {column for column, _, _ in ranges}:
            allowed = meets(states, [entry for entry in ranges if entry[0] == column])
            if not allowed[row]:
                donors = rows[allowed, column][np.argsort(states[allowed, column], kind="stable")]
                drawn = below(subkey(sample_key, column), len(donors))
                samples[-1][column] = donors[drawn] if len(donors) else own[column]
    return np.array(samples)


def meets(states, ranges):
    holds = np.ones(len(states), dtype=bool)
    for column, low, high in ranges:
        holds &= (low <= states[:, column]) & (states[:, column] <= high)
    return holds


@dataclass
class Arm:
    ranges: frozenset
    key: int
    states: np.ndarray  # of its samples, inherited or drawn
    hits: np.ndarray
    blocks: int = 0

    def bound(self, beta, side):
        """The bound itself is checked on its own; here it must round as the kernel's does."""
        rule = np.zeros(1, RULE)[0]
        tally(rule, len(self.hits), int(self.hits.sum()))
        return kl_bound(rule, beta, float(side))


class PlainSearch:
    """One row's beam search, keeping every sample."""

    def __init__(self, explainer, row):
        self.options, self.space, self.row = explainer, explainer._space(), row
        self.decide = explainer.context.model.decide
        self.label = self.decide(row[None])
        rows = explainer._rows(Batch(row[None], self.label), row[None])
        self.key, self.predicates, bins = int(rows.facts["key"][0]), {}, self.space.bins
        for column, own in enumerate(rows.states[0].tolist()):
            key, missing = subkey(rows.facts["pool_key"][0], column), int(bins.missing[column])
            if own not in self.space.training.states[:, column]:
                key = subkey(key ^ int(rows.value_keys[0, column]), column)
            sides = [(edge + 1, missing - 1) if own > edge else (0, edge) for edge in range(missing - 1)]
            for low, high in [(own, own)] if bins.is_category[column] or own == missing else sides:
                self.predicates[column, low, high] = subkey(subkey(key, low), high)
        count = len(self.space.training.rows)
        self.bootstrap = self.space.training.states[
            [below(subkey(WORD - 1 - self.key, at), count) for at in range(COVERAGE_SAMPLES)]
        ]

    def draw(self, arm):
        arm.blocks += len(arm.hits) > 0
        samples = plain_block(self.space, arm.key, arm.blocks, arm.ranges, self.row)
        arm.states = np.vstack([arm.states, self.space.bins.states(samples)])
        arm.hits = np.append(arm.hits, self.decide(samples) == self.label)

    def race(self, arms, width):
        for arm in arms:
            if not len(arm.hits):
                self.draw(arm)
        for number in range(1, 10_000):
            ranked = sorted(arms, key=lambda arm: arm.hits.mean())
            if len(arms) <= width:
                break
            beta = math.log(405.5 * len(arms) * number**1.1 / self.options.delta)
            beta += math.log(beta)
            challenger = max(ranked[:-width], key=lambda arm: arm.bound(beta, 1))
            weakest = min(ranked[-width:], key=lambda arm: arm.bound(beta, -1))
            if challenger.bound(beta, 1) - weakest.bound(beta, -1) <= self.options.tau:
                break
            self.draw(challenger)
            self.draw(weakest)
        return ranked[-width:]

    def accepts(self, arm):
        threshold = self.options.threshold
        beta = math.log((1 + (self.options.beam_width - 1) * len(self.predicates)) / self.options.delta)
        while True:
            if arm.hits.mean() >= threshold and arm.bound(beta, -1) > threshold - 0.05:
                return True
            if arm.hits.mean() < threshold and arm.bound(beta, 1) < threshold + 0.05:
                return False
            self.draw(arm)

    def coverage(self, ranges):
        return meets(self.bootstrap, ranges).mean()

    def children(self, beam, best_coverage, first):
        found = {}
        for parent in beam:
            for predicate in self.predicates:
                ranges, keep = parent.ranges | {predicate}, meets(parent.states, [predicate])
                if ranges != parent.ranges and self.coverage(ranges) > best_coverage:
                    key = sum(self.predicates[member] for member in ranges) % WORD
                    found.setdefault(ranges, Arm(ranges, key, parent.states[keep], parent.hits[keep]))
        arms = list(found.values())
        for at in range(1, len(arms)):
            other = below(subkey(subkey(self.key, 2**32 + first), at), at + 1)
            arms[at], arms[other] = arms[other], arms[at]
        return arms

    def run(self):
        root = Arm(frozenset(), self.key, np.empty((0, len(self.row))), np.empty(0, bool))
        self.draw(root)
        if root.hits[0]:
            self.draw(root)
        beam, kept, best, best_coverage = [root], [], None, -1
        while arms := self.children(beam, best_coverage, 1 + len(kept) - len(beam)):
            beam = self.race(arms, self.options.beam_width)
            kept += beam
            for arm in beam:
                if self.accepts(arm) and self.coverage(arm.ranges) > best_coverage:
                    best, best_coverage = arm, self.coverage(arm.ranges)
        rule = best or self.race(kept, 1)[0]
        return len(rule.ranges), rule.hits.mean(), self.coverage(rule.ranges), best is not None


@pytest.mark.parametrize(("beam_width", "threshold"), [(1, 0.9), (1, 0.99), (3, 0.85)])
def test_the_search_equals_one_that_keeps_every_sample(table, beam_width, threshold):
    options = {"beam_width": beam_width, "threshold": threshold, "batch_size": BLOCK, "tau": 0.35}
    explainer = Anchors(search="published", **options).fit(model, table)
    rows = pd.DataFrame({"age": [20, 52, np.nan, 45], "ward": list("abca"), "visits": [0, 1, 1, 7]})
    rules = explainer.explain(rows)
    ours = zip(rules.n_predicates, rules.precision, rules.coverage, rules.met, strict=True)
    assert list(ours) == [PlainSearch(explainer, row).run() for row in rules.rows]
    assert rules.n_predicates.max() > 1


@pytest.mark.parametrize("ranges", [[], [(0, 1, 2)], [(0, 4, 4), (1, 2, 2)], [(0, 0, 0), (2, 3, 3)]])
@pytest.mark.parametrize("block", [0, 3])
def test_samples_equal_the_plain_ones(table, ranges, block):
    explainer = Anchors(search="published").fit(model, table)
    space, own = explainer._space(), np.array([30.0, 1, 7])
    bounds = np.array([[[0] * 3, [FREE] * 3]], np.int32)
    for column, low, high in ranges:
        bounds[0, :, column] = low, high
    expected = plain_block(space, 99, block, ranges, own)
    samples, decisions = np.empty((BLOCK, 3)), np.empty(len(expected), np.int64)
    named = np.array([99], np.uint64), np.array([block])
    count = draw_samples(space.training, *named, bounds, own[None], BLOCK, samples, decisions)
    is_asked = decisions == ASK_MODEL
    np.testing.assert_array_equal(samples[:count], expected[is_asked])
    np.testing.assert_array_equal(decisions[~is_asked], explainer.context.model.decide(expected)[~is_asked])


@pytest.mark.parametrize(("hits", "samples"), [(0, 1), (1, 1), (3, 10), (95, 100), (100, 100), (4000, 5000)])
@pytest.mark.parametrize("side", [-1.0, 1.0])
def test_bounds_solve_the_divergence(hits, samples, side):
    rule = np.zeros(1, RULE)[0]
    tally(rule, samples, hits)
    for beta in (2.3, 17.0):
        assert kl_bound(rule, beta, side) == pytest.approx(bound(hits, samples, beta, side), abs=2**-15)


def test_bits_are_counted():
    words = [0, WORD - 1, *(subkey(1, number) for number in range(20))]
    assert [count_bits(np.uint64(word)) for word in words] == [word.bit_count() for word in words]


def test_the_cache_gives_back_only_whole_entries_of_the_same_key():
    cache, outcomes, words = np.zeros((1, 3), np.uint64), np.zeros((1, 2), np.uint64), np.empty(2, np.uint64)
    decisions = np.array([1, 0, ASK_MODEL, ASK_MODEL] + [0] * 65 + [1])
    remember(
        cache,
        np.array([5], np.uint64),
        np.array([2]),
        BLOCK,
        np.array([1]),
        decisions,
        np.array([0, 1]),
        outcomes,
    )
    assert recall(cache, np.uint64(subkey(5, 2)), words)
    assert words.tolist() == outcomes[0].tolist() == [0b1001, 1 << 5]
    assert not recall(cache, np.uint64(subkey(5, 3)), words)
    cache[0, 2] = 0
    assert not recall(cache, np.uint64(subkey(5, 2)), words)
