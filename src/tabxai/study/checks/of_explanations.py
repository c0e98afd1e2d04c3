"""Checks of what the metrics can show."""

from collections.abc import Iterator

import numpy as np

from tabxai.core.errors import listed
from tabxai.study.checks.base import Flag, Subject
from tabxai.study.tables.data import noise_rates

_TELLING = ("deletion", "insertion")
_NOTICEABLE = 0.01  # of a column's SD
_LEAST_REACH = 0.1  # the share of the cells that move, weighted by importance
_NAMED = 3


def no_better_than_control(subject: Subject) -> Iterator[Flag]:
    differences, explainers = subject.table("differences"), subject.tables["explainers"]
    controls = explainers.loc[explainers["control"], "explainer"]
    rows = differences[differences["metric"].isin(_TELLING) & differences["versus"].isin(controls)]
    rows = rows.assign(wins=np.where(rows["metric"] == "deletion", rows["ci_high"] < 0, rows["ci_low"] > 0))
    for (model, explainer), against in rows.groupby(["model", "explainer"], sort=False):
        unbeaten = [found for _, found in against.groupby("versus", sort=False) if not found["wins"].any()]
        if unbeaten:
            found = unbeaten[0]
            gaps = ", ".join(
                f"{row.metric} {row.difference:+.3f} ({row.ci_low:.3f} to {row.ci_high:.3f})"
                for row in found.itertuples()
            )
            yield Flag(
                str(model),
                "no_better_than_control",
                f"{explainer} on {model} does not clearly beat the control {found['versus'].iloc[0]}. Differences: {gaps}.",
                "Do not read its ranking as one made for the row. If the intervals are wide, explain more rows.",
            )


def noise_missed(subject: Subject) -> Iterator[Flag]:
    if not any("perturbed" in metric.needs for metric in subject.findings.settings.metrics):
        return
    weights = subject.weights()
    rates = (
        noise_rates(subject.findings, subject.cohort, least=_NOTICEABLE).reindex(weights.index).fillna(0.0)
    )
    if len(weights) and (weights * rates).sum() < _LEAST_REACH * weights.sum():
        missed = rates[rates < _LEAST_REACH].iloc[:_NAMED]
        yield Flag(
            "",
            "noise_missed",
            f"The noise moved {listed(missed.index)}, which matter most, in at most {missed.max():.1%} of the rows.",
            "Robustness then looks better than it is. Raise --noise, or set those columns' noise in a codebook.",
        )
