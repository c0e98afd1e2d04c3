"""Samples under a rule and under its neighbours, on common random numbers.

A sample is that of `anchor_samples`. Its training row and its redraws follow from its key alone, so two rules that
differ in one column have the same samples but for some cells of that column. Only those need the model again.
"""

import numpy as np

from tabxai.kernels.anchor_samples import FREE, Training
from tabxai.kernels.bits import below, subkey
from tabxai.kernels.jit import Array, inner_kernel, lean_kernel
from tabxai.kernels.simd import load, store

WHOLE = -1  # in place of a column: all samples of the rule itself

_LANES = 8


@inner_kernel
def _cell(ordered: Array, key: np.uint64, column: int, first: int, end: int, row_value: float) -> float:
    return ordered[column, first + below(subkey(key, column), end - first)] if end > first else row_value


@inner_kernel
def _copy(source: Array, target: Array) -> None:
    whole = len(source) // _LANES * _LANES
    for at in range(0, whole, _LANES):
        store(target, at, load(source, at, _LANES))
    for at in range(whole, len(source)):
        target[at] = source[at]


@lean_kernel
def moved_samples(
    training: Training,
    keys: Array,
    own: Array,
    bounds: Array,
    moves: Array,
    numbers: Array,
    work: tuple[Array, Array, Array],
    out: Array,
    origins: Array,
) -> int:
    """Write the samples that each move changes, and return how many there are.

    A move is a rule's position, a column, and its new lowest and highest state. A rule's moves stand together.
    `numbers` names each rule's samples, and `origins` gets positions in moves × samples.
    `work` is room for one rule's samples, their keys and their training rows.
    """
    rows, states, starts, ordered = training.rows, training.states, training.starts, training.sorted_values
    last, size = starts.shape[1] - 2, numbers.shape[1]
    spare, sample_keys, donors = work
    count = 0
    for move in range(len(moves)):
        rule, moved = moves[move, 0], moves[move, 1]
        samples = out[count : count + size] if moved == WHOLE else spare
        if move == 0 or rule != moves[move - 1, 0] or moved == WHOLE or moves[move - 1, 1] == WHOLE:
            for at in range(size):
                sample_keys[at] = subkey(keys[rule], numbers[rule, at])
                donors[at] = below(sample_keys[at], len(rows))
                _copy(rows[donors[at]], samples[at])
            for column in range(bounds.shape[2]):
                low, high, feature = (
                    bounds[rule, 0, column],
                    bounds[rule, 1, column],
                    training.features[column],
                )
                if high != FREE:
                    first, end = starts[column, low], starts[column, high + 1]
                    for at in range(size):
                        drawn = _cell(ordered, sample_keys[at], column, first, end, own[rule, column])
                        state = states[donors[at], column]
                        samples[at, feature] = (
                            samples[at, feature] if (low <= state) & (state <= high) else drawn
                        )

        if moved == WHOLE:
            for at in range(size):
                origins[count + at] = move * size + at
            count += size
            continue
        low, high = moves[move, 2], min(moves[move, 3], last)
        feature, first, end = training.features[moved], starts[moved, low], starts[moved, high + 1]
        for at in range(size):
            value, old = rows[donors[at], feature], samples[at, feature]
            if not low <= states[donors[at], moved] <= high:
                value = _cell(ordered, sample_keys[at], moved, first, end, own[rule, moved])
            if value != old and not (np.isnan(value) and np.isnan(old)):
                _copy(samples[at], out[count])
                out[count, feature], origins[count] = value, move * size + at
                count += 1
    return count
