"""KL-LUCB: which of some rules to sample next, until the most precise are known and verified."""

import math
from typing import Any, NamedTuple

import numpy as np

from tabxai.kernels.jit import Array, inner_kernel, lean_kernel

MARGIN = 0.05  # how far below the threshold an accepted rule's lower bound may lie
_HALVINGS = 16


def record(**fields: type) -> np.dtype[Any]:
    """A structured type whose fields are attributes, with or without compilation."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


RULE = record(
    key=np.uint64,
    parent=np.int64,  # among the rules that the search has kept
    added=np.int64,  # the predicate by which it is longer than its parent
    samples=np.int64,
    hits=np.int64,
    blocks=np.int64,  # the full blocks that it has drawn
    share=np.float64,  # hits / samples
    entropy=np.float64,  # of that share, negated
    leads=np.bool_,
    accepted=np.bool_,
)


class Settings(NamedTuple):
    threshold: float
    delta: float
    tau: float
    block_size: int
    max_samples: int  # for one row
    race_samples: int  # for one race
    fresh_samples: int  # if not 0, a winner is verified on at least so many new samples and no others
    inherits: bool  # whether a rule starts with those of its parent's samples that meet it


@inner_kernel
def _clipped(share: float) -> float:
    return min(1 - 1e-16, max(1e-7, share))


@inner_kernel
def _negative_entropy(mean: float) -> float:
    share = _clipped(mean)
    return share * math.log(share) + (1 - share) * math.log(1 - share)


@lean_kernel
def tally(rule: Any, samples: int, hits: int) -> None:
    """Add to what is known of a rule."""
    rule.samples += samples
    rule.hits += hits
    rule.share = rule.hits / max(1, rule.samples)
    rule.entropy = _negative_entropy(rule.share)


@lean_kernel
def kl_bound(rule: Any, beta: float, side: float) -> float:
    """The precision furthest above (side 1) or below (−1) the rule's share at a KL divergence of beta / n."""
    share, level = _clipped(rule.share), beta / rule.samples
    near, far = rule.share, min(1.0, max(0.0, rule.share + side * math.sqrt(level / 2)))
    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        other = _clipped(middle)
        if rule.entropy - share * math.log(other) - (1 - share) * math.log(1 - other) > level:
            far = middle
        else:
            near = middle
    return far


@inner_kernel
def choose_leaders(arms: Array, leaders: Array, caution: float) -> None:
    """Write the best arms to `leaders`, best last, by share or (with `caution`) lower bound. The later arm wins a tie."""
    for arm in range(len(arms)):
        arms[arm].leads = False
    for place in range(len(leaders) - 1, -1, -1):
        best, highest = 0, -1.0
        for arm in range(len(arms)):
            if arms[arm].share >= highest and not arms[arm].leads:
                score = kl_bound(arms[arm], caution, -1.0) if caution else arms[arm].share
                if score >= highest:
                    best, highest = arm, score
        leaders[place], arms[best].leads = best, True


@inner_kernel
def _challenger(arms: Array, beta: float) -> tuple[int, float]:
    """The non-leading arm with the highest upper bound, and that bound. Ties go to the lower share."""
    best, highest = -1, -1.0
    bar = log_bar = log_rest = 0.0
    for position in range(len(arms)):
        arm = arms[position]
        if arm.leads or (highest == 1 and arm.share >= arms[best].share):
            continue
        share = _clipped(arm.share)
        # Most arms fall short of the best bound so far, which shows without solving for their own.
        if share < bar and (arm.entropy - share * log_bar - (1 - share) * log_rest) * arm.samples > beta:
            continue
        upper = kl_bound(arm, beta, 1.0)
        if upper > highest or (upper == highest and arm.share < arms[best].share):
            best, highest = position, upper
            bar = _clipped(upper - 2.0 ** (1 - _HALVINGS))
            log_bar, log_rest = math.log(bar), math.log(1 - bar)
    return best, highest


@inner_kernel
def race_round(arms: Array, leaders: Array, number: int, settings: Settings, wanted: Array) -> int:
    """Choose the leaders, write the two arms to sample next into `wanted`, and count them: 0 at the end."""
    choose_leaders(arms, leaders, 0.0)
    if len(arms) == len(leaders):
        return 0
    # The exploration rate of Kaufmann and Kalyanakrishnan, with the constants that Anchors uses.
    beta = math.log(405.5 * len(arms) * number**1.1 / settings.delta)
    beta += math.log(beta)
    wanted[0], upper = _challenger(arms, beta)
    lowest = 2.0
    for place in range(len(leaders)):
        lower = kl_bound(arms[leaders[place]], beta, -1.0)
        if lower < lowest:
            wanted[1], lowest = leaders[place], lower
    return 2 if upper - lowest > settings.tau else 0


@inner_kernel
def verify_round(arms: Array, winners: Array, beta: float, settings: Settings, wanted: Array) -> int:
    """Accept or refuse the winners, write those that are still in doubt into `wanted`, and count them."""
    count, threshold = 0, settings.threshold
    for place in range(len(winners)):
        arm = arms[winners[place]]
        if arm.samples < settings.fresh_samples:
            is_open = True
        elif arm.share >= threshold:
            lower = kl_bound(arm, beta, -1.0)
            is_open, arm.accepted = lower < threshold - MARGIN, lower > threshold - MARGIN
        else:
            is_open, arm.accepted = kl_bound(arm, beta, 1.0) >= threshold + MARGIN, False
        wanted[count] = winners[place]
        count += is_open
    return count
