"""KL-LUCB races between rules, many at once, each of which pauses when it needs the model.

Samples come in blocks, and a block's outcome is one bit per sample: whether the model gave the class.
Outcomes pass through a cache of fixed size that threads share without a lock. An entry carries a checksum
of its key and its bits, so one that was replaced, or is half written, reads as absent.
"""

import math
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.kernels.anchor_samples import subkey
from tabxai.kernels.jit import kernel

# What a slot is doing. PROBE samples the empty rule. RACE goes on to VERIFY its winners; PICK does not.
IDLE, PROBE, RACE, PICK, VERIFY, DONE = range(6)

MARGIN = 0.05  # how far below the threshold an accepted rule's lower bound may lie
_HALVINGS = 16


class Settings(NamedTuple):
    threshold: float
    delta: float
    tau: float
    block_size: int


class Races(NamedTuple):
    """One race per slot. Arrays are int64 per slot unless said otherwise."""

    phase: Array
    n_arms: Array
    n_winners: Array
    round: Array
    allowance: Array  # the samples that the race may still draw
    verify_level: Array  # float64: the confidence term of the bounds that accept a rule
    keys: Array  # uint64, slots × arms
    samples: Array  # slots × arms
    hits: Array  # slots × arms
    blocks: Array  # slots × arms: the full blocks drawn so far
    winners: Array  # slots × beam: arms, the least precise first
    accepted: Array  # bool, slots × beam
    n_logged: Array
    log: Array  # slots × entries × 2: the arm and number of each block drawn
    outcomes: Array  # uint64, slots × entries × words: the bits of those blocks


@kernel()
def _clipped(share: float) -> float:
    return min(1 - 1e-16, max(1e-7, share))


@kernel()
def _negative_entropy(mean: float) -> float:
    share = _clipped(mean)
    return share * math.log(share) + (1 - share) * math.log(1 - share)


@kernel()
def kl_bound(mean: float, level: float, side: float) -> float:
    """The share furthest above (side 1) or below (side −1) `mean` at a KL divergence of `level`."""
    share, own = _clipped(mean), _negative_entropy(mean)
    near, far = mean, min(1.0, max(0.0, mean + side * math.sqrt(level / 2)))
    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        other = _clipped(middle)
        if own - share * math.log(other) - (1 - share) * math.log(1 - other) > level:
            far = middle
        else:
            near = middle
    return far


@kernel()
def _choose_leaders(means: Array, leaders: Array, leads: Array) -> None:
    """The arms of highest mean, in rising order. The later of two equals is the higher."""
    for arm in range(len(means)):
        leads[arm] = False
    for place in range(len(leaders) - 1, -1, -1):
        best, highest = 0, -1.0
        for arm in range(len(means)):
            if means[arm] >= highest and not leads[arm]:
                best, highest = arm, means[arm]
        leaders[place], leads[best] = best, True


@kernel()
def _challenger(
    means: Array, entropies: Array, samples: Array, leads: Array, beta: float
) -> tuple[int, float]:
    """The other arm of highest upper bound, and that bound. Of two equals, the one of lower mean."""
    best, highest = -1, -1.0
    bar = log_bar = log_rest = 0.0
    for arm in range(len(means)):
        mean = means[arm]
        if leads[arm] or (highest == 1 and mean >= means[best]):
            continue
        share, level = _clipped(mean), beta / samples[arm]
        # Most arms fall short of the best bound so far, which shows without solving for their own.
        if share < bar and entropies[arm] - share * log_bar - (1 - share) * log_rest > level:
            continue
        upper = kl_bound(mean, level, 1.0)
        if upper > highest or (upper == highest and mean < means[best]):
            best, highest = arm, upper
            bar = _clipped(upper - 2.0 ** (1 - _HALVINGS))
            log_bar, log_rest = math.log(bar), math.log(1 - bar)
    return best, highest


@kernel()
def _checksum(key: np.uint64, words: Array) -> np.uint64:
    for at in range(len(words)):
        key = subkey(key ^ words[at], at)
    return key


@kernel()
def _count_bits(words: Array) -> int:
    count = 0
    for word in words:
        while word:
            word &= word - np.uint64(1)
            count += 1
    return count


@kernel()
def _recall(cache: Array, key: np.uint64, words: Array) -> bool:
    entry = cache[key % np.uint64(len(cache))]
    for at in range(len(words)):
        words[at] = entry[at + 1]
    return entry[0] == _checksum(key, words)


@kernel()
def remember(cache: Array, rule_keys: Array, blocks: Array, outcomes: Array) -> None:
    """Put blocks into the cache (entries × (1 + words)), in place of whatever was there."""
    for at in range(len(blocks)):
        key = subkey(rule_keys[at], blocks[at])
        entry = cache[key % np.uint64(len(cache))]
        entry[0] = _checksum(key, outcomes[at])
        for word in range(outcomes.shape[1]):
            entry[word + 1] = outcomes[at, word]


@kernel()
def _next_arms(
    races: Races, slot: int, settings: Settings, means: Array, entropies: Array, leads: Array, wanted: Array
) -> int:
    """Write the arms to sample next into `wanted` and count them, or move on to the next phase."""
    threshold, delta, tau, _ = settings
    samples, phase = races.samples[slot], races.phase[slot]
    winners = races.winners[slot, : races.n_winners[slot]]
    count = 0
    for arm in range(len(means)):
        if samples[arm] == 0:
            wanted[count] = arm
            count += 1
    if count:
        return count

    if phase == PROBE:
        lower = kl_bound(means[0], math.log(1 / delta) / samples[0], -1.0)
        winners[0] = wanted[0] = 0
        races.accepted[slot, 0] = lower > threshold
        if means[0] > threshold and lower < threshold - tau and races.allowance[slot] > 0:
            return 1
    elif phase == VERIFY:
        for place, arm in enumerate(winners):
            level = races.verify_level[slot] / samples[arm]
            if means[arm] >= threshold:
                lower = kl_bound(means[arm], level, -1.0)
                is_open, is_accepted = lower < threshold - MARGIN, lower > threshold - MARGIN
            else:
                is_open, is_accepted = kl_bound(means[arm], level, 1.0) >= threshold + MARGIN, False
            races.accepted[slot, place] = is_accepted
            wanted[count] = arm
            count += is_open
        if count:
            return count
    else:
        _choose_leaders(means, winners, leads)
        if len(means) > len(winners) and races.allowance[slot] > 0:
            # The exploration rate of Kaufmann and Kalyanakrishnan, with the constants that Anchors uses.
            beta = math.log(405.5 * len(means) * races.round[slot] ** 1.1 / delta)
            beta += math.log(beta)
            wanted[0], upper = _challenger(means, entropies, samples, leads, beta)
            lowest = 2.0
            for arm in winners:
                lower = kl_bound(means[arm], beta / samples[arm], -1.0)
                if lower < lowest:
                    wanted[1], lowest = arm, lower
            if upper - lowest > tau:
                races.round[slot] += 1
                return 2
    races.phase[slot] = VERIFY if phase == RACE else DONE
    return 0


@kernel()
def advance(races: Races, settings: Settings, cache: Array, requests: Array) -> int:
    """Run every race until it ends, misses the cache or may overfill its log. Count the misses.

    Each miss is a row (slot, log entry) of `requests`. Its samples are already counted; the caller
    fills in its outcome and adds its hits.
    """
    most_arms = races.keys.shape[1]
    all_means, entropies = np.empty(most_arms), np.empty(most_arms)
    leads, wanted = np.empty(most_arms, np.bool_), np.empty(most_arms + 1, np.int64)
    count = 0
    for slot in range(len(races.phase)):
        if races.phase[slot] == IDLE:
            continue
        means, samples, hits = all_means[: races.n_arms[slot]], races.samples[slot], races.hits[slot]
        for arm in range(len(means)):
            means[arm] = hits[arm] / max(1, samples[arm])
            entropies[arm] = _negative_entropy(means[arm])
        count_before = count
        while (
            count == count_before
            and races.phase[slot] != DONE
            and races.n_logged[slot] + most_arms <= races.log.shape[1]
        ):
            for at in range(_next_arms(races, slot, settings, means, entropies, leads, wanted)):
                arm, entry = wanted[at], races.n_logged[slot]
                block, size = 0, 1
                if samples[arm]:
                    races.blocks[slot, arm] += 1
                    block, size = races.blocks[slot, arm], settings.block_size
                samples[arm] += size
                races.allowance[slot] -= size
                races.n_logged[slot] += 1
                races.log[slot, entry, 0], races.log[slot, entry, 1] = arm, block
                outcome = races.outcomes[slot, entry]
                if _recall(cache, subkey(races.keys[slot, arm], block), outcome):
                    hits[arm] += _count_bits(outcome)
                    means[arm] = hits[arm] / samples[arm]
                    entropies[arm] = _negative_entropy(means[arm])
                else:
                    requests[count, 0], requests[count, 1] = slot, entry
                    count += 1
    return count
