"""LIME's loops: drawing samples, and the weighted sums of bits from which its ridges are solved.

`samples` is always columns × samples and holds states (bins). A sample "differs" in a column when its state
is not the row's, and its distance is the count of such columns, so that a weight is a look-up by distance.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic, overload

from tabxai.kernels.jit import Array, kernel

# Sums may be regrouped for vector instructions. The grouping depends on the length of the sum alone.
_REGROUP = {"reassoc"}


def _count_bits(word: Any) -> int:
    return int(word).bit_count()


@intrinsic
def _popcount_instruction(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@overload(_count_bits)
def _compiled_count_bits(word):  # type: ignore[no-untyped-def]  # numba wants both signatures alike
    return lambda word: np.int32(_popcount_instruction(word))


@kernel()
def draw_states(rng: np.random.Generator, training: Array, samples: Array) -> None:
    """Fill `samples` with states drawn, column by column, from `training` (columns × rows)."""
    for column in range(samples.shape[0]):
        for sample in range(samples.shape[1]):
            samples[column, sample] = training[column, np.int64(rng.random() * training.shape[1])]


@kernel()
def draw_values(
    rng: np.random.Generator, samples: Array, start: int, first_state: Array, normals: Array, rows: Array
) -> None:
    """Fill `rows` with values for the samples from `start` on.

    `normals[first_state[column] + state]` is a mean, an SD and the two bounds. The mean and SD are those of
    values within the bounds, so about half of all draws at the least are accepted.
    """
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            at = first_state[column] + samples[column, start + row]
            value = mean = normals[at, 0]
            while normals[at, 1] > 0:
                value = mean + normals[at, 1] * rng.standard_normal()
                if (value >= normals[at, 2]) & (value <= normals[at, 3]):
                    break
            rows[row, column] = value


@kernel()
def count_differences(samples: Array, states: Array) -> Array:
    """Each sample's distance from the row."""
    distances = np.zeros(samples.shape[1], np.uint32)
    for column in range(samples.shape[0]):
        state = states[column]
        for sample in range(samples.shape[1]):
            distances[sample] += np.uint32(samples[column, sample] != state)
    return distances


@kernel(fastmath=_REGROUP)
def weighted_overlaps(bits: Array, word_weights: Array, overlaps: Array) -> None:
    """For each two bitsets, the sum of the weights of their common bits. A word's bits share a weight."""
    for first in range(overlaps.shape[0]):
        for second in range(first + 1):
            total = 0.0
            for word in range(len(word_weights)):
                total += word_weights[word] * _count_bits(bits[first, word] & bits[second, word])
            overlaps[first, second] = total
            overlaps[second, first] = total


@kernel()
def _places_by_distance(distances: Array, weights: Array) -> tuple[Array, Array]:
    """A bit for each sample such that every 64-bit word holds one distance only, and each word's weight."""
    next_place = np.zeros(len(weights), np.uint32)
    for sample in range(len(distances)):
        next_place[distances[sample]] += 1
    word_weights = np.empty(len(distances) // 64 + len(weights))
    n_words = 0
    for distance in range(len(weights)):
        needed = (np.int64(next_place[distance]) + 63) // 64
        next_place[distance] = 64 * n_words
        for _ in range(needed):
            word_weights[n_words] = weights[distance]
            n_words += 1
    places = np.empty(len(distances), np.uint32)
    for sample in range(len(distances)):
        places[sample] = next_place[distances[sample]]
        next_place[distances[sample]] += 1
    return places, word_weights[:n_words]


@kernel()
def _difference_bits(samples: Array, states: Array, columns: Array, places: Array, n_words: int) -> Array:
    """For each of `columns`, the bitset of the samples that differ in it."""
    bits = np.zeros(((len(columns) + 63) // 64 * 64, n_words), np.uint64)
    for start in range(0, len(columns), 64):
        # First a word per sample with a bit per column; then every 64 × 64 tile of bits is transposed.
        words = np.zeros(len(places), np.uint64)
        for at in range(start, min(start + 64, len(columns))):
            column, bit = samples[columns[at]], np.uint64(1) << np.uint64(at - start)
            state = states[columns[at]]
            for sample in range(len(words)):
                words[sample] |= bit if column[sample] != state else np.uint64(0)
        tiles = bits[start : start + 64]
        for sample in range(len(words)):
            tiles[places[sample] & 63, places[sample] >> 6] = words[sample]
        span, mask = 32, np.uint64(0xFFFFFFFF)
        while span:
            shift = np.uint64(span)
            for line in range(64):
                if not line & span:
                    upper, lower = tiles[line], tiles[line + span]
                    for word in range(n_words):
                        swapped = ((upper[word] >> shift) ^ lower[word]) & mask
                        lower[word] ^= swapped
                        upper[word] ^= swapped << shift
            span //= 2
            mask ^= mask << np.uint64(span)
    return bits


@kernel(fastmath=_REGROUP)
def centred_moments(
    samples: Array,
    outputs: Array,
    states: Array,
    own: Array,
    weights: Array,
    columns: Array,
    gram: Array,
    cross: Array,
    shares: Array,
    means: Array,
) -> None:
    """The weighted moments of "differs" in `columns`, over the samples and the row itself (weight 1).

    Takes `outputs` (outputs × samples) and the row's `own`. Fills `gram` (columns × columns) and `cross`
    (outputs × columns), both about the means, and those means: `shares` per column, `means` per output.
    Differences and outputs are counted from the row, which makes what never varies an exact 0.
    """
    distances = count_differences(samples, states)
    places, word_weights = _places_by_distance(distances, weights)
    bits = _difference_bits(samples, states, columns, places, len(word_weights))
    weighted_overlaps(bits, word_weights, gram)

    total = 1.0
    for sample in range(len(distances)):
        total += weights[distances[sample]]
    for first in range(len(columns)):
        shares[first] = gram[first, first] / total
    for first in range(len(columns)):
        for second in range(len(columns)):
            gram[first, second] -= shares[first] * shares[second] * total

    weighted = np.empty(len(distances))
    for output in range(len(own)):
        output_sum = 0.0
        for sample in range(len(weighted)):
            weighted[sample] = weights[distances[sample]] * (outputs[output, sample] - own[output])
            output_sum += weighted[sample]
        means[output] = own[output] + output_sum / total
        for at in range(len(columns)):
            column, state = samples[columns[at]], states[columns[at]]
            product = 0.0
            for sample in range(len(weighted)):
                product += weighted[sample] * (column[sample] != state)
            cross[output, at] = product - shares[at] * output_sum


@kernel(fastmath=_REGROUP)
def surrogate_error(
    samples: Array, outputs: Array, states: Array, weights: Array, values: Array, base: float
) -> float:
    """The weighted mean of |output − (base + the values of the columns in the row's bin)| over the samples."""
    distances = count_differences(samples, states)
    surrogate = np.zeros(len(outputs))
    for column in range(len(values)):
        value, state = values[column], states[column]
        if value != 0:
            for sample in range(len(outputs)):
                surrogate[sample] += value * (samples[column, sample] == state)
    error = total = 0.0
    for sample in range(len(outputs)):
        error += weights[distances[sample]] * abs(outputs[sample] - base - surrogate[sample])
        total += weights[distances[sample]]
    return error / total
