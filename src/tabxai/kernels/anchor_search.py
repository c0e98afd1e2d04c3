"""The beam searches of many rows at once. Each has a slot, and pauses when it needs the model."""

import math
from typing import Any, NamedTuple

import numpy as np

from tabxai.kernels.anchor_cache import recall
from tabxai.kernels.anchor_growth import (
    add_children,
    inherit,
    list_predicates,
    rule_bounds,
    shuffle,
    start_rule,
)
from tabxai.kernels.anchor_races import Settings, choose_leaders, race_round, record, tally, verify_round
from tabxai.kernels.anchor_samples import COVERAGE_SAMPLES, Training, count_covered, predicate_bits
from tabxai.kernels.bits import count_bits, subkey
from tabxai.kernels.jit import Array, inner_kernel, kernel, lean_kernel

# SEED samples the empty rule. A RACE goes on to VERIFY its winners. If none is ever accepted, PICK ends it.
IDLE, SEED, RACE, VERIFY, PICK = range(5)
_SEEDS_PER_FRESH_SAMPLE = 4  # training rows cost the model nothing

PROGRESS = record(
    phase=np.int64,
    row=np.int64,
    n_predicates=np.int64,
    n_arms=np.int64,
    n_winners=np.int64,
    n_kept=np.int64,
    first_of_beam=np.int64,
    n_rounds=np.int64,
    spent=np.int64,
    race_end=np.int64,  # the race stops once so many samples are spent
    n_logged=np.int64,
    n_words=np.int64,
    best=np.int64,  # the accepted rule that covers most; 0 if there is none
    best_covered=np.int64,
)
ROW = record(
    key=np.uint64,
    pool_key=np.uint64,  # rows that have the same one draw the same samples for the same rule
    n_predicates=np.int64,
    precision=np.float64,
    coverage=np.float64,
    met=np.bool_,
    cut_short=np.bool_,
)
REQUEST = record(key=np.uint64, block=np.int64, row=np.int64, slot=np.int64, arm=np.int64, entry=np.int64)


class Rows(NamedTuple):
    """The rows to explain. The searches fill in `bounds`, and all of `facts` except the keys."""

    facts: Array  # ROW
    states: Array  # int32, rows × columns
    value_keys: Array  # uint64, rows × columns
    bounds: Array  # int32, rows × 2 × columns


class Slots(NamedTuple):
    """Every array has one entry per slot. Samples that overflow `log` or `evidence` are not handed down."""

    progress: Array  # PROGRESS
    predicates: Array  # int32, predicates × 3
    keys: Array  # uint64 per predicate
    arms: Array  # RULE, beam width × predicates + 1
    kept: Array  # the same
    winners: Array  # int64, beam width
    log: Array  # uint64, entries × (2 + words): the arm, number and outcome of each block of this race
    evidence: Array  # see `anchor_growth`


@inner_kernel
def _next_arms(
    state: Any, arms: Array, winners: Array, beam_width: int, settings: Settings, wanted: Array
) -> int:
    """Write the arms to sample next into `wanted` and count them: 0 once the winners are settled."""
    if state.phase == SEED:
        winners[0] = wanted[0] = 0
        # One sample, and a block more if it has the class.
        seeds = max(1 + min(1, arms[0].hits), _SEEDS_PER_FRESH_SAMPLE * settings.fresh_samples)
        return int(arms[0].samples < seeds)
    if state.phase != VERIFY:
        count = 0
        for arm in range(len(arms) if state.n_rounds == 0 else 0):
            wanted[count] = arm
            count += arms[arm].samples == 0
        if count:
            return count
        state.n_rounds += 1
        count = race_round(arms, winners, state.n_rounds, settings, wanted)
        if count and state.spent < state.race_end:
            return count
        if count:
            choose_leaders(arms, winners, math.log(1 / settings.delta))
        if state.phase == PICK:
            return 0
        state.phase = VERIFY
        for place in range(len(winners) if settings.fresh_samples else 0):
            arms[winners[place]].samples = arms[winners[place]].hits = 0
    chances = 1 + (beam_width - 1) * state.n_predicates
    return verify_round(arms, winners, math.log(chances / settings.delta), settings, wanted)


@kernel(no_cpython_wrapper=True)
def _hand_down(training: Training, rows: Rows, slots: Slots, slot: int, block_size: int) -> None:
    """Make the winners the beam, with the samples that they inherited and those that they drew."""
    state, kept, evidence, log = slots.progress[slot], slots.kept[slot], slots.evidence[slot], slots.log[slot]
    hit, first, width = state.n_predicates, state.n_kept, state.n_winners
    predicates, bounds, own_states = (
        slots.predicates[slot, :hit],
        rows.bounds[state.row],
        rows.states[state.row],
    )
    for place in range(width):
        kept[first + place] = slots.arms[slot, slots.winners[slot, place]]
    beam, masks = kept[first : first + width], np.empty(width, np.uint64)
    count = inherit(evidence[: state.n_words], beam, state.first_of_beam, hit, masks)
    state.first_of_beam, state.n_kept = first, first + width
    for place in range(width):
        rule_bounds(beam[place], kept, predicates, bounds)
        end = count + (len(evidence) - count) // (width - place)
        for entry in range(state.n_logged):
            block = np.int64(log[entry, 1])
            size = block_size if block else 1
            words = (size + 63) // 64
            if np.int64(log[entry, 0]) != slots.winners[slot, place] or count + words > end:
                continue
            block_key = subkey(beam[place].key, block)
            predicate_bits(training, block_key, size, bounds, own_states, predicates, evidence[count:])
            for word in range(words):
                evidence[count, hit] = log[entry, 2 + word]
                for other in range(width):
                    evidence[count, hit + 1 + other] = ~np.uint64(0) if other == place else np.uint64(0)
                count += 1
    state.n_words = count


@kernel(no_cpython_wrapper=True)
def _grow(states: Array, rows: Rows, slots: Slots, slot: int) -> int:
    """Note the beam's best accepted rule. Write the children that could cover more, and count them."""
    state, kept, arms = slots.progress[slot], slots.kept[slot], slots.arms[slot]
    predicates, keys = slots.predicates[slot, : state.n_predicates], slots.keys[slot, : state.n_predicates]
    row_key, bounds, first = rows.facts[state.row].key, rows.bounds[state.row], state.first_of_beam
    covers, is_worth = np.empty(len(keys), np.int64), np.empty(len(keys), np.bool_)
    for rule in range(first, state.n_kept):
        if kept[rule].accepted:
            rule_bounds(kept[rule], kept, predicates, bounds)
            covered = count_covered(states, ~row_key, bounds, predicates[:0], covers)
            if covered > state.best_covered:
                state.best, state.best_covered = rule, covered
    count, evidence = 0, slots.evidence[slot, : state.n_words]
    for rule in range(first, state.n_kept):
        if kept[rule].accepted:
            continue
        if state.best:
            rule_bounds(kept[rule], kept, predicates, bounds)
            count_covered(states, ~row_key, bounds, predicates, covers)
        for predicate in range(len(keys)):
            is_worth[predicate] = not state.best or covers[predicate] > state.best_covered
        count += add_children(kept, first, rule - first, keys, evidence, is_worth, arms[count:])
    shuffle(arms, count, subkey(row_key, 2**32 + first))
    return count


@kernel()
def next_races(training: Training, rows: Rows, slots: Slots, settings: Settings, ended: Array) -> None:
    """Take the slots whose races have ended to their next race, or write their row's rule and free them."""
    for at in range(len(ended)):
        slot = ended[at]
        state, kept, arms = slots.progress[slot], slots.kept[slot], slots.arms[slot]
        facts, bounds, predicates = rows.facts[state.row], rows.bounds[state.row], slots.predicates[slot]
        if state.phase != PICK:
            if not settings.inherits:
                state.n_logged = 0
            _hand_down(training, rows, slots, slot, settings.block_size)
            state.n_arms = _grow(training.states, rows, slots, slot)
            state.n_rounds = state.n_logged = 0
            state.race_end = state.spent + settings.race_samples
            facts.cut_short = state.n_arms > 0 and state.spent >= settings.max_samples
            if state.n_arms and not facts.cut_short:
                state.phase, state.n_winners = RACE, min(slots.winners.shape[1], state.n_arms)
                continue
            if not state.best and state.n_kept > 1:
                state.phase, state.n_arms, state.n_winners = PICK, state.n_kept - 1, 1
                for arm in range(state.n_arms):
                    arms[arm] = kept[arm + 1]
                continue
        rule = arms[slots.winners[slot, 0]] if state.phase == PICK else kept[state.best]
        facts.n_predicates = rule_bounds(rule, kept, predicates, bounds)
        covered = count_covered(training.states, ~facts.key, bounds, predicates[:0], slots.winners[slot, :0])
        facts.precision, facts.coverage, facts.met = rule.share, covered / COVERAGE_SAMPLES, state.best > 0
        state.phase = IDLE


@lean_kernel
def admit(training: Training, rows: Rows, slots: Slots, free: Array, waiting: Array) -> None:
    """Start the searches of waiting rows in free slots, as far as both go."""
    for at in range(min(len(free), len(waiting))):
        slot, row = free[at], waiting[at]
        state, facts = slots.progress[slot], rows.facts[row]
        state.n_predicates = list_predicates(
            training,
            rows.states[row],
            rows.value_keys[row],
            facts.pool_key,
            slots.predicates[slot],
            slots.keys[slot],
        )
        state.phase, state.row, state.best_covered = SEED, row, -1
        state.n_arms = state.n_winners = 1
        state.n_kept = state.spent = state.n_logged = state.n_words = state.best = 0
        start_rule(slots.arms[slot, 0], facts.key, np.int64(-1), np.int64(-1))


@inner_kernel
def _count(arm: Any, block: int, outcome: Array, block_size: int) -> None:
    hits = 0
    for word in range(len(outcome)):
        hits += count_bits(outcome[word])
    tally(arm, block_size if block else 1, hits)


@lean_kernel
def advance(
    slots: Slots,
    settings: Settings,
    cache: Array,
    wanted: Array,
    requests: Array,
    bounds: Array,
    ended: Array,
) -> tuple[int, int]:
    """Run every race until it ends or misses the cache, and count the misses and the ends.

    The misses are written to `requests`, with their rules' `bounds`, and the slots that ended to `ended`.
    """
    n_requests = n_ended = 0
    for slot in range(len(slots.progress)):
        state, log, before = slots.progress[slot], slots.log[slot], n_requests
        arms, winners = slots.arms[slot, : state.n_arms], slots.winners[slot, : state.n_winners]
        while state.phase != IDLE and n_requests == before:
            count = _next_arms(state, arms, winners, slots.winners.shape[1], settings, wanted)
            if count == 0:
                ended[n_ended] = slot
                n_ended += 1
                break
            for at in range(count):
                arm, entry, block = arms[wanted[at]], state.n_logged, 0
                if arm.samples or state.phase == VERIFY:
                    arm.blocks += 1
                    block = arm.blocks
                if state.phase != SEED:
                    state.spent += settings.block_size if block else 1
                state.n_logged = min(entry + 1, len(log) - 1)  # the last entry takes the overflow
                log[entry, 0], log[entry, 1] = wanted[at], block
                if recall(cache, subkey(arm.key, block), log[entry, 2:]):
                    _count(arm, block, log[entry, 2:], settings.block_size)
                    continue
                request = requests[n_requests]
                request.key, request.block, request.row = arm.key, block, state.row
                request.slot, request.arm, request.entry = slot, wanted[at], entry
                rule_bounds(arm, slots.kept[slot], slots.predicates[slot], bounds[n_requests])
                n_requests += 1
    return n_requests, n_ended


@lean_kernel
def deliver(arms: Array, log: Array, requests: Array, outcomes: Array, block_size: int) -> None:
    """Give each request its outcome."""
    for at in range(len(requests)):
        request = requests[at]
        for word in range(outcomes.shape[1]):
            log[request.slot, request.entry, 2 + word] = outcomes[at, word]
        _count(arms[request.slot, request.arm], request.block, outcomes[at], block_size)
