"""Censored follow-up: the weights that undo it, concordance, and Cox's model.

An outcome is a `FOLLOW_UP` record. Of tied times, events come before censoring, so that the weighted share of
events is the estimate of Kaplan and Meier, or with competing events that of Aalen and Johansen.
"""

import numpy as np
from scipy.special import chdtrc

from tabxai.core.arrays import Array, ratio
from tabxai.stats.likelihoods import cox

CENSORED, EVENT, COMPETING = 0, 1, 2

FOLLOW_UP = np.dtype([("time", np.float64), ("status", np.int8)])
FEWEST_FOLLOWED = 10  # with fewer, the weights cannot stand in for the rows that were lost

_PAIRS_AT_ONCE = 4_000_000
_NEWTON_STEPS = 50


def follow_up(times: Array, statuses: Array) -> Array:
    """One record for each patient: when follow-up ended, and with which of the three statuses."""
    records = np.empty(len(times), FOLLOW_UP)
    records["time"], records["status"] = times, statuses
    return records


def has_event(y: Array, horizon: float) -> Array:
    return (y["time"] <= horizon) & (y["status"] == EVENT)


def is_followed(y: Array, horizon: float) -> Array:
    """Seen without an event up to the horizon. In a trial, follow-up often ends on that very day."""
    return (y["time"] > horizon) | ((y["time"] == horizon) & (y["status"] == CENSORED))


def is_known(y: Array, horizon: float) -> Array:
    return is_followed(y, horizon) | (y["status"] != CENSORED)


def censoring_weights(y: Array, horizon: float, counts: Array | None = None) -> Array:
    """1/G(T−) for any event by the horizon, 1/G(h−) if followed to it, else 0. Each line of `counts` has its own G."""
    if counts is None:
        return censoring_weights(y, horizon, np.ones((1, len(y))))[0]
    before, _ = _uncensored(
        follow_up(np.where(is_followed(y, horizon), np.inf, y["time"]), y["status"]), counts
    )
    return _over(counts * is_known(y, horizon), before)


def incidence(y: Array, horizon: float) -> float:
    return float(censoring_weights(y, horizon) @ has_event(y, horizon) / len(y))


def median_follow_up(y: Array) -> float:
    """By the reverse Kaplan–Meier estimate; NaN if it does not fall to a half."""
    reached = y["time"][_uncensored(y, np.ones((1, len(y))))[1][0] <= 0.5]
    return float(reached.min()) if len(reached) else np.nan


def concordance(y: Array, risks: Array, horizon: float, counts: Array) -> Array:
    """Uno's, up to the horizon. As in Wolbers's form, an earlier competing event counts as never having the event."""
    times, (before, after) = y["time"], _uncensored(y, counts)
    cases, is_competing = np.flatnonzero(has_event(y, horizon)), y["status"] == COMPETING
    weights, totals = _over(counts, before), np.zeros((2, len(counts)))
    for part in np.array_split(cases, 1 + len(cases) * len(y) // _PAIRS_AT_ONCE):
        is_later, wins = times[:, None] > times[part], (np.sign(risks[part] - risks[:, None]) + 1) / 2
        for total, scores in zip(totals, (wins, np.ones_like(wins)), strict=True):
            others = _over(counts @ (scores * is_later), after[:, part])
            others += weights[:, is_competing] @ (scores * ~is_later)[is_competing]
            total += (weights[:, part] * others).sum(axis=1)
    return ratio(*totals)


def cox_coefficients(design: Array, times: Array, events: Array, penalty: float) -> Array:
    """With Breslow's handling of ties, and an L2 penalty."""
    likelihood, coefficients = cox(design, times, events), np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        _, gradient, information = likelihood(coefficients)
        step = np.linalg.solve(
            information + penalty * np.eye(len(coefficients)), gradient - penalty * coefficients
        )
        coefficients += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return coefficients


def baseline_hazard(times: Array, events: Array, hazards: Array, at: Array) -> Array:
    """Breslow's cumulative hazard at these times, for a hazard ratio of 1."""
    order = np.argsort(times, kind="stable")
    times, at_risk = times[order], hazards[order][::-1].cumsum()[::-1]
    steps = np.append(0, np.cumsum(events[order] / at_risk[np.searchsorted(times, times)]))
    return steps[np.searchsorted(times, at, side="right")]


def score_test(column: Array, times: Array, events: Array) -> tuple[float, float]:
    """Of one standardised column in Cox's model: its approximate log hazard ratio, and the p-value."""
    order = np.argsort(-times, kind="stable")
    column, ends = column[order], np.searchsorted(-times[order], -times[events], side="right") - 1
    mean, square = (np.cumsum(power)[ends] / (ends + 1) for power in (column, column**2))
    score, variance = column[events[order]].sum() - mean.sum(), (square - mean**2).sum()
    return (score / variance, float(chdtrc(1, score**2 / variance))) if variance > 1e-9 else (0.0, 1.0)


def _uncensored(y: Array, counts: Array) -> tuple[Array, Array]:
    """G just before and just after each row's time, for each line of counts."""
    order = np.argsort(y["time"], kind="stable")
    _, starts, place = np.unique(y["time"][order], return_index=True, return_inverse=True)
    ended, lost = (
        np.add.reduceat(part[:, order], starts, axis=1)
        for part in (counts, counts * (y["status"] == CENSORED))
    )
    later = counts.sum(axis=1, keepdims=True) - ended.cumsum(axis=1)
    after = np.cumprod(1 - _over(lost, later + lost), axis=1)
    place = place[np.argsort(order)]
    return np.column_stack([np.ones(len(counts)), after])[:, place], after[:, place]


def _over(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 0)
