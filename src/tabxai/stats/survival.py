"""Censored follow-up: inverse probability of censoring weights, concordance, and Cox's model.

An outcome is a `FOLLOW_UP` record, and G(t) is the probability of being uncensored at t. At tied times,
events come before censoring, so that the weighted share of events is the Kaplan–Meier estimate, or with
competing events the Aalen–Johansen one.
"""

import numpy as np
from scipy.special import chdtrc
from scipy.stats import rankdata

from tabxai.core.arrays import Array, ratio
from tabxai.stats.likelihoods import cox, ridge_maximum

CENSORED, EVENT, COMPETING = 0, 1, 2

# `chance` is G given the patient's features, just before their event or the horizon, as `stats.censoring` finds it.
# It is 0 if they could not have been followed to the horizon, and `SAME_FOR_ALL` if one curve of G serves everyone.
# `start` is the day on which follow-up began and `site` is the site's code, or 0 for all if that is not known.
# Only the model of censoring sees those two.
FOLLOW_UP = np.dtype(
    [
        ("time", np.float64),
        ("status", np.int8),
        ("chance", np.float64),
        ("start", np.float64),
        ("site", np.int32),
    ]
)
SAME_FOR_ALL = -1
FEWEST_FOLLOWED = 10  # with fewer, the weights cannot stand in for the rows that were lost

_PAIRS_AT_ONCE = 4_000_000
_INTERVALS = 32


def follow_up(times: Array, statuses: Array, starts: Array | float = 0, sites: Array | int = 0) -> Array:
    """One record for each patient: when follow-up ended, and with which of the three statuses."""
    records = np.empty(len(times), FOLLOW_UP)
    records["time"], records["status"], records["chance"] = times, statuses, SAME_FOR_ALL
    records["start"], records["site"] = starts, sites
    return records


def without_origins(y: Array) -> Array:
    """Outcomes without the start date and site of follow-up, which could identify a patient if stored."""
    if y.dtype == FOLLOW_UP:
        y = y.copy()
        y["start"] = y["site"] = 0
    return y


def has_event(y: Array, horizon: float) -> Array:
    return (y["time"] <= horizon) & (y["status"] == EVENT)


def is_followed(y: Array, horizon: float) -> Array:
    """Whether a row was seen without an event up to the horizon. Censoring on that very day counts."""
    return (y["time"] > horizon) | ((y["time"] == horizon) & (y["status"] == CENSORED))


def is_known(y: Array, horizon: float) -> Array:
    return is_followed(y, horizon) | (y["status"] != CENSORED)


def is_followable(y: Array) -> Array:
    """Whether a patient had a chance of being followed to the horizon. The weighted figures describe only those."""
    return y["chance"] != 0


def uncensored_chances(y: Array, horizon: float, counts: Array) -> Array:
    """G just before each row's time or the horizon, by one Kaplan–Meier curve for each line of `counts`."""
    return _uncensored(follow_up(np.where(is_followed(y, horizon), np.inf, y["time"]), y["status"]), counts)[
        0
    ]


def censoring_weights(y: Array, horizon: float, counts: Array | None = None) -> Array:
    """1/G(T−) for any event by the horizon, 1/G(h−) for a row followed to it, and otherwise 0.

    Each line of `counts` is a resample. If one G serves all rows, it is estimated anew for each line.
    Otherwise the weights are rescaled to the line's sum.
    """
    if counts is None:
        return censoring_weights(y, horizon, np.ones((1, len(y))))[0]
    is_plain, chances = y["chance"] == SAME_FOR_ALL, y["chance"]
    if is_plain.any():
        chances = np.where(is_plain, uncensored_chances(y, horizon, counts * is_plain), chances)
    weights = _over(counts * is_known(y, horizon), chances)
    return weights if is_plain.all() else weights * _over(counts.sum(axis=1), weights.sum(axis=1))[:, None]


def incidence(y: Array, horizon: float, by: float = np.inf) -> float:
    """The observed risk by the horizon, or `by` an earlier time."""
    return float(censoring_weights(y, horizon) @ has_event(y, min(by, horizon)) / len(y))


def plain_incidence(y: Array, horizon: float) -> float:
    """The Kaplan–Meier or Aalen–Johansen risk, ignoring any dependence of censoring on the features."""
    return incidence(follow_up(y["time"], y["status"]), horizon)


def median_follow_up(y: Array) -> float:
    """The median follow-up by the reverse Kaplan–Meier method; NaN if the curve does not fall to a half."""
    reached = y["time"][_uncensored(y, np.ones((1, len(y))))[1][0] <= 0.5]
    return float(reached.min()) if len(reached) else np.nan


def concordance(y: Array, risks: Array, horizon: float, counts: Array) -> Array:
    """Uno's concordance up to the horizon. As in Wolbers's, a row with a competing event never has the event."""
    cases, is_competing = np.flatnonzero(has_event(y, horizon)), y["status"] == COMPETING
    if (y["chance"] == SAME_FOR_ALL).all():
        before, after = _uncensored(y, counts)
        weights, later = _over(counts, before), counts
    else:  # a later row's own chance at the event's time is not kept, so it counts by its weight at the horizon
        weights = later = censoring_weights(y, horizon, counts)
        after = np.ones_like(weights)
    times, totals = y["time"], np.zeros((2, len(counts)))
    for part in np.array_split(cases, 1 + len(cases) * len(y) // _PAIRS_AT_ONCE):
        is_later, wins = times[:, None] > times[part], (np.sign(risks[part] - risks[:, None]) + 1) / 2
        for total, scores in zip(totals, (wins, np.ones_like(wins)), strict=True):
            others = _over(later @ (scores * is_later), after[:, part])
            others += weights[:, is_competing] @ (scores * ~is_later)[is_competing]
            total += (weights[:, part] * others).sum(axis=1)
    return ratio(*totals)


def cox_coefficients(design: Array, times: Array, events: Array, penalty: float) -> Array:
    """Fit Cox's model with Breslow's handling of ties and an L2 penalty."""
    return ridge_maximum(cox(design, times, events), np.zeros(design.shape[1]), penalty, 1e-9)


def baseline_hazard(times: Array, events: Array, hazards: Array, at: Array) -> Array:
    """Breslow's cumulative hazard at these times, for a hazard ratio of 1."""
    order = np.argsort(times, kind="stable")
    times, at_risk = times[order], hazards[order][::-1].cumsum()[::-1]
    steps = np.append(0, np.cumsum(events[order] / at_risk[np.searchsorted(times, times)]))
    return steps[np.searchsorted(times, at, side="right")]


class RiskSets:
    """Who is still followed at each event, sorted once for many hazard ratios."""

    def __init__(self, times: Array, events: Array) -> None:
        self._order = np.argsort(-times, kind="stable")
        self._ends = np.searchsorted(-times[self._order], -times[events], side="right") - 1

    def totals(self, values: Array) -> Array:
        """For each event, the sum over the rows at risk. The rows are the last axis."""
        return values[..., self._order].cumsum(axis=-1)[..., self._ends]

    def expected(self, hazards: Array) -> Array:
        """For each row, the events that Cox's model expects during its follow-up."""
        baseline = np.empty(len(hazards))
        steps = np.bincount(self._ends, 1 / self.totals(hazards), len(hazards))
        baseline[self._order] = steps[::-1].cumsum()[::-1]
        return baseline * hazards


def expected_events(times: Array, events: Array) -> Array:
    """For each row, Nelson and Aalen's cumulative hazard at the end of its follow-up."""
    return RiskSets(times, events).expected(np.ones(len(times)))


def causes_of(y: Array) -> list[Array]:
    """Which rows had a competing event, if any did, and then which had the event."""
    return [y["status"] == cause for cause in (COMPETING, EVENT) if (y["status"] == cause).any()]


def interval_ends(y: Array) -> Array:
    """Quantiles of the event times of all causes. They do not depend on the horizon, so a risk can only rise with it."""
    shares = np.arange(1, _INTERVALS + 1) / _INTERVALS
    return np.unique(np.quantile(y["time"][y["status"] != CENSORED], shares, method="inverted_cdf"))


def risk_by_horizon(y: Array, margins: list[Array], horizon: float) -> tuple[Array, Array | None]:
    """The offsets and the `baselines` that turn the log hazard ratios of `causes_of` into a risk, by the link "hazard"."""

    def baseline(cause: int, at: Array) -> Array:
        return baseline_hazard(y["time"], causes_of(y)[cause], np.exp(margins[cause]), at)

    if len(margins) == 1:
        return np.log(baseline(0, np.array([horizon]))), None
    ends = interval_ends(y)
    competing, event = baseline(0, ends), baseline(1, np.minimum(ends, horizon))
    middles = competing - np.diff(competing, prepend=0) / 2
    return np.zeros(2), np.column_stack([middles, event])[np.diff(event, prepend=0) > 0]


def proportional_hazards_test(
    design: Array, times: Array, events: Array, sources: Array
) -> dict[int, tuple[float, float]]:
    """Grambsch and Therneau's test on the rank of time, for the standardised columns of each source.

    It gives the p-value, and the largest change of a log hazard ratio from the first event to the last.
    """
    hazards = np.exp(design @ cox_coefficients(design, times, events, 1.0))
    risk_sets = RiskSets(times, events)
    residuals = design[events] - (risk_sets.totals(design.T * hazards) / risk_sets.totals(hazards)).T
    when = (rankdata(times[events]) - 0.5) / events.sum() - 0.5
    # Each event's own residual gives the variance, which falls as the rows at risk grow alike.
    plain, timed = residuals, residuals * when[:, None]
    shared = np.linalg.solve(plain.T @ plain + np.eye(design.shape[1]), plain.T @ timed)
    scores = timed - plain @ shared
    tests = {}
    for source in np.unique(sources).tolist():
        terms = scores[:, sources == source]
        change, _, rank, _ = np.linalg.lstsq(terms, np.ones(len(terms)), rcond=1e-3)
        tests[source] = float(chdtrc(max(1, rank), terms.sum(axis=0) @ change)), float(np.abs(change).max())
    return tests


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
