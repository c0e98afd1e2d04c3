"""Samples under a rule. Each is a function of its key, so it can be drawn again rather than stored.

A rule's `bounds` hold the lowest and the highest state of each column: 0 and FREE for a free one. A sample
is a bootstrapped training row whose violating cells are drawn again from the training values in range.
Where the range holds no training value, the explained row's own value stands in.

Samples come in numbered blocks. Block 0 is a single sample.
"""

from typing import NamedTuple

import numpy as np

from tabxai.kernels.bits import below, subkey
from tabxai.kernels.jit import Array, inner_kernel, kernel

FREE = np.iinfo(np.int32).max
ASK_MODEL = -1
COVERAGE_SAMPLES = 10_000


class Training(NamedTuple):
    """The training rows, arranged for drawing. "Columns" are those that rules may use."""

    rows: Array  # float64, rows × all features
    decisions: Array  # int64 per row: the model's class
    features: Array  # int64 per column: its position among all features
    n_edges: Array  # int64 per column; -1 for a category
    missing: Array  # int32 per column: the state of a missing value
    states: Array  # int32, rows × columns
    sorted_values: Array  # float64, columns × rows, in the order of their states
    sorted_states: Array  # int32, columns × rows
    starts: Array  # int64, columns × (states + 1): where each state begins in that order


@kernel()
def draw_samples(
    training: Training,
    rule_keys: Array,
    blocks: Array,
    bounds: Array,
    own_values: Array,
    block_size: int,
    samples: Array,
    decisions: Array,
) -> int:
    """Draw one block for each rule, and count the rows written to `samples`.

    `decisions` has a place for every sample. A training row that meets the rule as it is gets its known
    class there. Every other sample is marked ASK_MODEL and goes to `samples`.
    """
    rows, states, starts = training.rows, training.states, training.starts
    picked = np.empty(block_size, np.int64)
    keys = np.empty(block_size, np.uint64)
    count = start = 0
    for rule in range(len(rule_keys)):
        block_key = subkey(rule_keys[rule], blocks[rule])
        size = block_size if blocks[rule] else 1
        changed = 0
        for at in range(size):
            keys[changed] = subkey(block_key, at)
            row = picked[changed] = below(keys[changed], len(rows))
            breaks = False
            for column in range(states.shape[1]):
                state = states[row, column]
                breaks |= (state < bounds[rule, 0, column]) | (state > bounds[rule, 1, column])
            decisions[start + at] = ASK_MODEL if breaks else training.decisions[row]
            changed += breaks
        for at in range(changed):
            row = picked[at]
            for feature in range(rows.shape[1]):
                samples[count + at, feature] = rows[row, feature]
        for column in range(states.shape[1]):
            least, most = bounds[rule, 0, column], bounds[rule, 1, column]
            if most == FREE:
                continue
            first, feature, row_value = (
                starts[column, least],
                training.features[column],
                own_values[rule, column],
            )
            donors = starts[column, most + 1] - first
            for at in range(changed):
                state, kept = states[picked[at], column], samples[count + at, feature]
                donor = first + below(subkey(keys[at], column), donors)
                drawn = training.sorted_values[column, donor] if donors else row_value
                samples[count + at, feature] = drawn if (state < least) | (state > most) else kept
        count += changed
        start += size
    return count


@kernel(no_cpython_wrapper=True)
def predicate_bits(
    training: Training,
    block_key: np.uint64,
    size: int,
    bounds: Array,
    own_states: Array,
    predicates: Array,
    bits: Array,
) -> None:
    """Mark which samples of a block meet each predicate, in `bits[word, predicate]`.

    `predicates` has rows of (column, lowest state, highest state), sorted by column.
    """
    states, starts = training.states, training.starts
    picked, keys, drawn = np.empty(64, np.int64), np.empty(64, np.uint64), np.empty(64, np.int32)
    for word in range((size + 63) // 64):
        count = min(64, size - 64 * word)
        for at in range(count):
            keys[at] = subkey(block_key, 64 * word + at)
            picked[at] = below(keys[at], len(states))
        for at in range(count, 64):
            drawn[at] = -1  # meets no predicate
        column = -1
        for predicate in range(len(predicates)):
            if predicates[predicate, 0] != column:
                column = predicates[predicate, 0]
                for at in range(count):
                    drawn[at] = states[picked[at], column]
                least, most = bounds[0, column], bounds[1, column]
                if most != FREE:
                    first, row_state = starts[column, least], own_states[column]
                    donors = starts[column, most + 1] - first
                    for at in range(count):
                        state, donor = drawn[at], first + below(subkey(keys[at], column), donors)
                        other = training.sorted_states[column, donor] if donors else row_state
                        drawn[at] = other if (state < least) | (state > most) else state
            least, most = predicates[predicate, 1], predicates[predicate, 2]
            packed = np.uint64(0)
            for bit in range(64):
                packed |= np.uint64((drawn[bit] >= least) & (drawn[bit] <= most)) << np.uint64(bit)
            bits[word, predicate] = packed


@inner_kernel
def count_covered(states: Array, key: np.uint64, bounds: Array, predicates: Array, counts: Array) -> int:
    """How many bootstrapped training rows meet the rule. `counts` gets how many of those meet each predicate."""
    for predicate in range(len(predicates)):
        counts[predicate] = 0
    covered = 0
    for at in range(COVERAGE_SAMPLES):
        row = below(subkey(key, at), len(states))
        breaks = False
        for column in range(states.shape[1]):
            breaks |= (states[row, column] < bounds[0, column]) | (states[row, column] > bounds[1, column])
        if not breaks:
            covered += 1
            for predicate in range(len(predicates)):
                state = states[row, predicates[predicate, 0]]
                counts[predicate] += (state >= predicates[predicate, 1]) & (state <= predicates[predicate, 2])
    return covered
