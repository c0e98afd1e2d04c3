"""Checks of what the metrics can show."""

from collections.abc import Iterator

import numpy as np

from tabxai.core.errors import listed
from tabxai.core.explanations.rules import Rules
from tabxai.scoring.chunks import Chunk
from tabxai.study.checks.base import Flag, Subject
from tabxai.study.tables.data import noise_rates

_TELLING = ("deletion", "insertion")
_NOTICEABLE = 0.01  # of a column's SD
_LEAST_REACH = 0.1  # the share of the cells that move, weighted by importance
_NAMED = 3
_OVERSTATED = 0.1


def no_better_than_control(subject: Subject) -> Iterator[Flag]:
    differences, explainers = subject.table("differences"), subject.tables["explainers"]
    controls = explainers.loc[explainers["control"], "explainer"]
    rows = differences[differences["metric"].isin(_TELLING) & differences["versus"].isin(controls)].dropna(
        subset="ci_low"
    )
    is_low_good = rows["metric"] == "deletion"
    is_ahead = np.where(is_low_good, rows["difference"] < 0, rows["difference"] > 0)
    is_clear = np.where(is_low_good, rows["ci_high"] < 0, rows["ci_low"] > 0)
    # Random numbers must be beaten beyond doubt. A good global ranking is close to the best that some
    # models allow, so there a lead that is only uncertain is no reason for a warning.
    rows = rows.assign(wins=np.where(rows["versus"] == "random", is_clear, is_ahead))
    for (model, explainer), against in rows.groupby(["model", "explainer"], sort=False):
        unbeaten = [found for _, found in against.groupby("versus", sort=False) if not found["wins"].any()]
        if unbeaten:
            row = next(unbeaten[0].itertuples())
            whose = f"{explainer}'s own explanation" if explainer == model else f"{explainer} on {model}"
            gap = f"{row.metric} differs by {row.difference:+.3f}, {row.ci_low:.3f} to {row.ci_high:.3f}"
            yield Flag(
                str(model),
                "no_better_than_control",
                f"The ranking of {whose} is no better than the control {row.versus!r} ({gap}).",
                "Do not read such a ranking as made for the row. If the interval is wide, explain more rows.",
            )


def noise_missed(subject: Subject) -> Iterator[Flag]:
    if not any("perturbed" in metric.needs for metric in subject.findings.settings.metrics):
        return
    weights = subject.weights()
    weights = weights[weights.cumsum() - weights < weights.sum() / 2]  # the leading half of the importance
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


def rule_precision_overstated(subject: Subject) -> Iterator[Flag]:
    """The search counts a longer rule's precision on its parent's samples, in which correlated columns still agree."""
    findings, summary = subject.findings, subject.table("summary")
    worst: dict[str, tuple[float, str]] = {}
    for series in findings.scored:
        if series.sample.cohort is not subject.cohort or series.key.metric != "precision":
            continue
        wholes = [findings.outcome.wholes.get((part, series.cell)) for part in subject.cohort.parts]
        rules = [whole.passes["original"] for whole in wholes if isinstance(whole, Chunk)]
        claimed = np.concatenate(
            [batch.precision for batch in rules if isinstance(batch, Rules)] or [np.array([np.nan])]
        ).mean()
        fresh, (_, model, explainer, _, _, setting) = np.nanmean(series.values), series.key
        if claimed - fresh > worst.get(model, (_OVERSTATED,))[0]:
            own = summary[
                (summary["model"] == model)
                & (summary["explainer"] == explainer)
                & (summary["setting"] == setting)
            ]
            real = own.loc[own["metric"] == "held_out_precision", "mean"].dropna()
            on_real = f", and real test rows {real.iloc[0]:.2f}" if len(real) else ""
            claim = f"The search of {explainer} on {model} ({setting}) puts its precision at {claimed:.2f}"
            worst[model] = claimed - fresh, f"{claim}; fresh samples give {fresh:.2f}{on_real}."
    for model, (_, evidence) in worst.items():
        yield Flag(
            model,
            "rule_precision_overstated",
            evidence,
            "The rules lean on correlated columns that they do not name: they describe such rows, but do not alone "
            "fix the answer. Anchors' option reuse_samples=false finds rules that do.",
        )
