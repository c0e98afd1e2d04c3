"""Curves made so coarse that no step is that of a few patients."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tabxai.results.grouping import grouped
from tabxai.results.records import CalibrationRow, CurveRow, IncidenceRow, NetBenefitRow, RiskRow
from tabxai.results.sharing.limit import Limit

_MOST_STEPS, _SAMPLES_A_STEP = 100, 200


def curves(limit: Limit) -> Iterator[CurveRow]:
    for (model, curve, label), points in grouped(
        limit.results.rows(CurveRow), "model", "curve", "class_"
    ).items():
        n_events = _fewer_outcome(limit, model, label) if label else math.inf
        if curve == "roc":
            yield from _staircase(points, int(np.clip(n_events // limit.fewest, 1, _MOST_STEPS)))
        elif n_events >= limit.fewest:  # or the observed shares would add up to their number
            for run in _runs([point.n for point in points], limit.fewest):
                x, y, n = np.array([(point.x, point.y, point.n) for point in points[run]]).T
                yield replace(
                    points[0], x=np.average(x, weights=n), y=np.average(y, weights=n), n=int(n.sum())
                )


def _fewer_outcome(limit: Limit, model: str, label: str) -> int:
    """The number of test rows with this outcome, or without it if those are fewer."""
    results = limit.results
    if label in limit.rare_outcomes:
        return 0
    if "predictions" not in results.run.tables:
        size, facts = results.outcome_sizes.get(label, 0), results.facts
        return min(size, facts.n_rows - size) * facts.n_test // facts.n_rows
    rows = results.run.tables["predictions"]
    rows = rows[(rows["dataset"] == results.name) & (rows["model"] == model) & (rows["repeat"] == 0)]
    outcomes = rows["outcome"][rows["class"] == label] if len(results.facts.classes) > 2 else rows["outcome"]
    return int(min((outcomes == 1).sum(), (outcomes == 0).sum()))


def _staircase(points: list[CurveRow], n_steps: int) -> list[CurveRow]:
    """A ROC curve in steps of equal height. Each stands at its patients' mean, which keeps the area under the curve."""
    heights = (np.arange(n_steps * _SAMPLES_A_STEP) + 0.5) / (n_steps * _SAMPLES_A_STEP)
    x, y = np.array([(point.x, point.y) for point in points]).T
    means = np.interp(heights, y, x).reshape(n_steps, -1).mean(axis=1)
    corners = [(mean, (step + rise) / n_steps) for step, mean in enumerate(means) for rise in (0, 1)]
    return [replace(points[0], x=x, y=y) for x, y in [(0.0, 0.0), *corners, (1.0, 1.0)]]


def _runs(counts: Sequence[float], fewest: int) -> list[slice]:
    """Slices of neighbouring counts that each add up to `fewest` or more. Empty if the total is less."""
    starts, total = [0], 0.0
    for position, count in enumerate(counts):
        if (total := total + count) >= fewest:
            starts.append(position + 1)
            total = 0
    return [slice(*ends) for ends in pairwise([*starts[:-1], len(counts)])] if starts[1:] else []


def risks(limit: Limit) -> Iterator[RiskRow]:
    for bins in grouped(limit.results.rows(RiskRow), "model", "outcome").values():
        filled = [row for row in bins if row.n]
        for run in _runs([row.n for row in filled], limit.fewest) if not limit.rare_outcomes else ():
            yield replace(filled[run][0], high=filled[run][-1].high, n=sum(row.n for row in filled[run]))


def net_benefit(limit: Limit) -> list[NetBenefitRow]:
    """Withheld if the outcome is rare, since the curve for treating everyone reveals its share."""
    return [] if limit.rare_outcomes else limit.results.rows(NetBenefitRow)


def calibration(limit: Limit) -> list[CalibrationRow]:
    return [] if limit.rare_outcomes else limit.results.rows(CalibrationRow)


def incidence(limit: Limit) -> Iterator[IncidenceRow]:
    """A curve keeps the points between which enough events happened. The numbers at risk are rounded up."""
    for rows in grouped(limit.results.rows(IncidenceRow), "model", "group").values():
        known = [row for row in rows if not math.isnan(row.incidence)]
        # The rise times the number at risk just before it is the number of events, or less if some were censored.
        events = [
            (after.incidence - before.incidence) / max(1 - before.incidence, 1e-9) * after.at_risk + 1e-9
            for before, after in pairwise(known)
        ]
        ends = [known[run.stop] for run in _runs(events, limit.fewest)]
        kept = [] if limit.rare_outcomes else [*known[:1], *ends, *known[-1:]]
        for row in rows if kept else ():
            at_risk = -(-row.at_risk // limit.fewest) * limit.fewest
            yield replace(row, incidence=row.incidence if row in kept else math.nan, at_risk=at_risk)
