"""Samples under a rule. Each is a function of its key, so it can be drawn again rather than stored.

A rule is a range of states per column, `low <= state <= high`; a free column has `high == FREE`. A sample
is a bootstrapped training row whose violating cells are drawn again from the training values in range.
Where the range holds no training value, the explained row's own value stands in.
"""

from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.kernels.jit import kernel

FREE = np.iinfo(np.int32).max
ASK_MODEL = -1
NO_SAMPLE = -2


class Training(NamedTuple):
    """The training rows, arranged for drawing. "Columns" are those that rules may use."""

    rows: Array  # float64, rows × all features
    decisions: Array  # int64 per row: the model's class
    features: Array  # int64 per column: its position among all features
    states: Array  # int32, rows × columns
    sorted_values: Array  # float64, columns × rows, in the order of their states
    sorted_states: Array  # int32, columns × rows
    starts: Array  # int64, columns × (states + 1): where each state begins in that order


@kernel()
def subkey(key: np.uint64, number: int) -> np.uint64:
    """Output `number` of the SplitMix64 generator that starts at `key`."""
    state = key + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel()
def below(key: np.uint64, count: int) -> np.int64:
    """A uniform whole number from 0 to `count` − 1."""
    return np.int64(((key >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@kernel()
def draw_samples(
    training: Training,
    rule_keys: Array,
    blocks: Array,
    low: Array,
    high: Array,
    own_values: Array,
    block_size: int,
    samples: Array,
    decisions: Array,
) -> int:
    """Draw one block for each rule, and count the rows written to `samples`. Block 0 is a single sample.

    A training row that meets the rule as it is gets its known class in `decisions` (rules × samples).
    Every other sample is marked ASK_MODEL there and goes to `samples`.
    """
    rows, known, features, states, sorted_values, _, starts = training
    picked = np.empty(block_size, np.int64)
    keys = np.empty(block_size, np.uint64)
    count = 0
    for rule in range(len(rule_keys)):
        block_key = subkey(rule_keys[rule], blocks[rule])
        size = block_size if blocks[rule] else 1
        for at in range(size):
            keys[at] = subkey(block_key, at)
            picked[at] = below(keys[at], len(rows))
            decisions[rule, at] = known[picked[at]]
        for column in range(len(features)):
            least, most = low[rule, column], high[rule, column]
            if most != FREE:
                for at in range(size):
                    state = states[picked[at], column]
                    decisions[rule, at] |= -np.int64((state < least) | (state > most))  # -1 is ASK_MODEL
        changed = 0
        for at in range(size):
            keys[changed], picked[changed] = keys[at], picked[at]
            changed += decisions[rule, at] == ASK_MODEL
        for at in range(changed):
            source, target = rows[picked[at]], samples[count + at]
            for feature in range(len(source)):
                target[feature] = source[feature]
        for column in range(len(features)):
            least, most = low[rule, column], high[rule, column]
            if most == FREE:
                continue
            first, feature, own = starts[column, least], features[column], own_values[rule, column]
            donors = starts[column, most + 1] - first
            for at in range(changed):
                state, kept = states[picked[at], column], samples[count + at, feature]
                drawn = (
                    sorted_values[column, first + below(subkey(keys[at], column), donors)] if donors else own
                )
                samples[count + at, feature] = drawn if (state < least) | (state > most) else kept
        count += changed
    return count


@kernel()
def predicate_bits(
    training: Training,
    rule_key: np.uint64,
    blocks: Array,
    low: Array,
    high: Array,
    own_states: Array,
    block_size: int,
    predicates: Array,
    bits: Array,
) -> None:
    """Mark which samples of one rule's blocks meet each predicate.

    `predicates` has rows of (column, low, high), sorted by column. `bits` is predicates × blocks × words.
    """
    _, _, _, states, _, sorted_states, starts = training
    picked = np.empty(block_size, np.int64)
    keys = np.empty(block_size, np.uint64)
    drawn = np.empty(bits.shape[2] * 64, np.int32)
    for position in range(len(blocks)):
        block_key = subkey(rule_key, blocks[position])
        size = block_size if blocks[position] else 1
        for at in range(size):
            keys[at] = subkey(block_key, at)
            picked[at] = below(keys[at], len(states))
        for at in range(size, len(drawn)):
            drawn[at] = -1  # meets no predicate
        column = -1
        for predicate in range(len(predicates)):
            if predicates[predicate, 0] != column:
                column = predicates[predicate, 0]
                for at in range(size):
                    drawn[at] = states[picked[at], column]
                least, most = low[column], high[column]
                if most != FREE:
                    first, own = starts[column, least], own_states[column]
                    donors = starts[column, most + 1] - first
                    for at in range(size):
                        state, donor = drawn[at], first + below(subkey(keys[at], column), donors)
                        other = sorted_states[column, donor] if donors else own
                        drawn[at] = other if (state < least) | (state > most) else state
            least, most = predicates[predicate, 1], predicates[predicate, 2]
            for word in range(bits.shape[2]):
                part = drawn[word * 64 :]
                packed = np.uint64(0)
                for bit in range(64):
                    packed |= np.uint64((part[bit] >= least) & (part[bit] <= most)) << np.uint64(bit)
                bits[predicate, position, word] = packed
