"""For each explainer, whether to rely on it here, and the one reason that decides."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tabxai.core.wording import counted, percent
from tabxai.results.answer.model import is_at_chance
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import grouped
from tabxai.results.headlines import at_main_setting
from tabxai.results.records import CheckRow, SummaryRow
from tabxai.results.verdicts import (
    AHEAD,
    BEHIND,
    Standing,
    asked_precision,
    over_splits,
    share_of_gap,
    standings,
)
from tabxai.scoring.status import MEASURED

RELY, UNSURE, CARE, AVOID = "rely on it", "the data cannot tell", "use with care", "do not use here"
_ORDER = (AVOID, CARE, UNSURE, RELY)
_FEWEST_ROWS = 30


class Reliance(NamedTuple):
    model: str
    explainer: str
    verdict: str
    reason: str  # a clause, without a capital or a full stop


class _Limit(NamedTuple):
    metric: str
    avoid: float | None
    care: float
    reason: str  # {share} is the metric's mean, and {rest} what that leaves


_LIMITS = (
    _Limit(
        "sign_faithfulness",
        0.6,
        0.8,
        "{only}{share} of the features that it names move the prediction as it says",
    ),
    _Limit("repeatability", 0.3, 0.1, "{share} of an explanation changes when it is simply run again"),
    _Limit(
        "decision_fidelity", None, 0.9, "it implies another decision than the model's for {rest} of patients"
    ),
    _Limit(
        "relative_robustness",
        0.4,
        0.2,
        "{share} of an explanation changes if a patient's values are slightly off",
    ),
    _Limit(
        "refit_stability",
        None,
        0.6,
        "{only}{share} of a patient's main reasons stay the same if the model learns from other patients",
    ),
    _Limit("validity", 0.5, 0.9, "it finds a valid change for {only}{share} of patients"),
    _Limit("missed_threshold", None, 0.2, "it finds no precise rule for {share} of patients"),
    _Limit("coverage", None, 0.05, "its rules cover {only}{share} of patients"),
)
_SHORTFALLS = {AVOID: 0.15, CARE: 0.05}  # of a rule's precision
_POOR_FIT = 0.25  # of the way from a constant to a perfect fidelity

Scores = dict[str, SummaryRow]  # by metric


def reliances(results: DatasetResults) -> list[Reliance]:
    """A verdict on each explainer of each model, the most reliable first."""
    against, entries = standings(results), []
    for (model, explainer), scores in leading_scores(results).items():
        judged = _judged(results, model, explainer, scores, against.get((model, explainer)))
        entries.append(Reliance(model, explainer, *min(judged, key=lambda entry: _ORDER.index(entry[0]))))
    return sorted(entries, key=lambda entry: -_ORDER.index(entry.verdict))


def leading_scores(results: DatasetResults) -> dict[tuple[str, str], Scores]:
    """By model and explainer, each metric at its main setting."""
    rows = (
        row
        for row in at_main_setting(results.rows(SummaryRow))
        if row.has_value and not row.versus and not results.is_control(row.explainer)
    )
    return {
        key: {row.metric: row for row in its_rows}
        for key, its_rows in grouped(rows, "model", "explainer").items()
    }


def _judged(
    results: DatasetResults, model: str, explainer: str, scores: Scores, standing: Standing | None
) -> Iterator[tuple[str, str]]:
    """Verdicts with their reasons: every objection to the explainer, the weightiest first, and then its
    merit.
    """
    kind = results.kind(explainer)
    if any(row.code == "untrained_model" and row.model == model for row in results.rows(CheckRow)):
        yield AVOID, "its model was never trained"
    # The recommended model decides whether the data hold signal. Another model may clear or miss chance by
    # luck.
    if is_at_chance(results, results.leading[0] if results.run.manifest["recommended_by_rule"] else model):
        yield AVOID, "the model is not clearly better than chance, so there may be only noise to explain"
    elif is_at_chance(results, model):
        yield UNSURE, "its model is not clearly better than chance"
    if standing and standing.verdict != AHEAD:
        control = (
            "random numbers"
            if results.run.explainers[standing.test.versus].is_random
            else "one list of features for all patients"
        )
        yield (
            (AVOID, f"it describes the model worse than {control}")
            if standing.verdict == BEHIND
            else (
                CARE if standing.is_one_ranking or standing.contrary else UNSURE,
                f"it was not shown to describe the model better than {control}",
            )
        )
    precision = scores.get("precision")
    if precision and (asked := asked_precision(precision)):
        reason = f"its rules hold for {percent(precision.mean)} of simulated patients, where {percent(asked)} was asked"
        yield from (
            (verdict, reason)
            for verdict in _against(
                results, precision, 1, asked - _SHORTFALLS[AVOID], asked - _SHORTFALLS[CARE]
            )
        )
    yield from _beyond_limits(results, scores)
    if (
        (fit := scores.get("score_fidelity"))
        and fit.status == MEASURED
        and share_of_gap(results, fit, fit.mean) < _POOR_FIT
    ):
        yield CARE, "it gives back the model's output hardly better than a constant"
    if results.facts.n_explained < _FEWEST_ROWS:
        yield CARE, f"it was judged on only {counted(results.facts.n_explained, 'row')}"
    if standing:
        direction = ", in the direction that it shows" if "sign_faithfulness" in scores else ""
        yield RELY, f"the features that it names do drive the model's predictions{direction}"
    elif precision:
        yield RELY, f"its rules hold for {percent(precision.mean)} of simulated patients"
    elif "validity" in scores:
        yield RELY, f"it finds a valid change for {percent(scores['validity'].mean)} of patients"
    else:
        yield (
            CARE,
            "it shows similar patients, and no reasons"
            if kind == "examples"
            else "it was not tested against uninformative explanations",
        )


def _beyond_limits(results: DatasetResults, scores: Scores) -> Iterator[tuple[str, str]]:
    for metric, avoid, care, reason in _LIMITS:
        if (row := scores.get(metric)) is not None and row.status == MEASURED:
            sign = 1 if results.declared(row).better == "high" else -1
            for verdict in _against(results, row, sign, avoid, care):
                doubt = ", which is too close to our limit" if verdict == UNSURE else ""
                clause = reason.format(
                    share=percent(row.mean), rest=percent(1 - row.mean), only="" if doubt else "only "
                )
                yield verdict, clause + doubt


def _against(
    results: DatasetResults, row: SummaryRow, sign: int, avoid: float | None, care: float
) -> Iterator[str]:
    """A limit is crossed only if the whole interval lies beyond it. `sign` is 1 where high is good."""
    worst, best = sorted(
        sign * (row.mean if math.isnan(end) else end)
        for end in over_splits(results, row.ci_low, row.ci_high, row.key)
    )
    if avoid is not None and best < sign * avoid:
        yield AVOID
    elif best < sign * care:
        yield CARE
    elif worst < sign * care:
        yield UNSURE


def reliances_beside(results: DatasetResults, model: str) -> list[Reliance]:
    """The verdicts that belong in the answer about one leading model."""
    if not results.run.explainers:
        return []
    models = [model] if len(results.leading) > 1 else [model, *results.focal]
    return [entry for entry in reliances(results) if entry.model in models or results.family(entry.explainer)]
