"""LIME's loops: drawing samples, and the weighted sums of bits from which its ridges are solved.

`samples` is always columns × samples and holds states (bins). A sample "differs" in a column when its state
is not the row's, and its distance is the count of such columns, so that a weight is a look-up by distance.
"""

import numpy as np

from tabxai.kernels.bits import count_bits
from tabxai.kernels.jit import Array, kernel, lean_kernel

# Sums may be regrouped for vector instructions. The grouping depends on the length of the sum alone.
_summing_kernel = kernel(_nrt=False, fastmath={"reassoc"})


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


def count_differences(samples: Array, states: Array) -> Array:
    """Each sample's distance from the row."""
    distances = np.zeros(samples.shape[1], np.uint32)
    _add_differences(samples, states, distances)
    return distances


@lean_kernel
def _add_differences(samples: Array, states: Array, distances: Array) -> None:
    for column in range(len(samples)):
        state = states[column]
        for sample in range(len(distances)):
            distances[sample] += np.uint32(samples[column, sample] != state)


@_summing_kernel
def weighted_overlaps(bits: Array, word_weights: Array, overlaps: Array) -> None:
    """For each two bitsets, the sum of the weights of their common bits. A word's bits share a weight."""
    for first in range(overlaps.shape[0]):
        for second in range(first + 1):
            total = 0.0
            for word in range(len(word_weights)):
                total += word_weights[word] * np.int32(count_bits(bits[first, word] & bits[second, word]))
            overlaps[first, second] = total
            overlaps[second, first] = total


@lean_kernel
def _place_by_distance(
    distances: Array, weights: Array, next_place: Array, places: Array, word_weights: Array
) -> int:
    """A bit for each sample such that every 64-bit word holds one distance only, and each word's weight.

    `next_place` comes as a zero for each distance. Gives the count of words.
    """
    for sample in range(len(distances)):
        next_place[distances[sample]] += 1
    n_words = 0
    for distance in range(len(weights)):
        needed = (np.int64(next_place[distance]) + 63) >> 6
        next_place[distance] = 64 * n_words
        for _ in range(needed):
            word_weights[n_words] = weights[distance]
            n_words += 1
    for sample in range(len(distances)):
        places[sample] = next_place[distances[sample]]
        next_place[distances[sample]] += 1
    return n_words


@lean_kernel
def _difference_bits(
    samples: Array, states: Array, columns: Array, places: Array, words: Array, tiles: Array
) -> None:
    """For each of at most 64 `columns`, the bitset of the samples that differ in it.

    First `words` gets a bit per column for each sample; then each 64 × 64 tile of `tiles` is transposed.
    Both come as zeros.
    """
    for at in range(len(columns)):
        column, state, bit = samples[columns[at]], states[columns[at]], np.uint64(1) << np.uint64(at)
        for sample in range(len(words)):
            words[sample] |= bit if column[sample] != state else np.uint64(0)
    for sample in range(len(words)):
        tiles[places[sample] & 63, places[sample] >> 6] = words[sample]
    span, mask = 32, np.uint64(0xFFFFFFFF)
    while span:
        shift = np.uint64(span)
        for line in range(64):
            if not line & span:
                upper, lower = tiles[line], tiles[line + span]
                for word in range(len(upper)):
                    swapped = ((upper[word] >> shift) ^ lower[word]) & mask
                    lower[word] ^= swapped
                    upper[word] ^= swapped << shift
        span >>= 1
        mask ^= mask << np.uint64(span)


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
    size = len(distances)
    places, word_weights = np.empty_like(distances), np.empty(size // 64 + len(weights))
    n_words = _place_by_distance(distances, weights, np.zeros(len(weights), np.uint32), places, word_weights)
    bits = np.zeros((-(-len(columns) // 64) * 64, n_words), np.uint64)
    for start in range(0, len(columns), 64):
        some = slice(start, start + 64)
        _difference_bits(samples, states, columns[some], places, np.zeros(size, np.uint64), bits[some])
    weighted_overlaps(bits, word_weights[:n_words], gram)
    _centre(
        samples, outputs, states, own, weights, columns, distances, np.empty(size), gram, cross, shares, means
    )


@_summing_kernel
def _centre(
    samples: Array,
    outputs: Array,
    states: Array,
    row_outputs: Array,
    weights: Array,
    columns: Array,
    distances: Array,
    weighted: Array,
    gram: Array,
    cross: Array,
    shares: Array,
    means: Array,
) -> None:
    total = 1.0
    for sample in range(len(distances)):
        total += weights[distances[sample]]
    for first in range(len(columns)):
        shares[first] = gram[first, first] / total
    for first in range(len(columns)):
        for second in range(len(columns)):
            gram[first, second] -= shares[first] * shares[second] * total

    for output in range(len(row_outputs)):
        output_sum = 0.0
        for sample in range(len(weighted)):
            weighted[sample] = weights[distances[sample]] * (outputs[output, sample] - row_outputs[output])
            output_sum += weighted[sample]
        means[output] = row_outputs[output] + output_sum / total
        for at in range(len(columns)):
            column, state = samples[columns[at]], states[columns[at]]
            product = 0.0
            for sample in range(len(weighted)):
                product += weighted[sample] * (column[sample] != state)
            cross[output, at] = product - shares[at] * output_sum


def surrogate_error(
    samples: Array, outputs: Array, states: Array, weights: Array, values: Array, base: float
) -> float:
    """The weighted mean of |output − (base + the values of the columns in the row's bin)| over the samples."""
    distances = count_differences(samples, states)
    return _mean_gap(samples, outputs, states, weights, values, base, distances, np.zeros(len(outputs)))


@_summing_kernel
def _mean_gap(
    samples: Array,
    outputs: Array,
    states: Array,
    weights: Array,
    values: Array,
    base: float,
    distances: Array,
    surrogate: Array,
) -> float:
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
