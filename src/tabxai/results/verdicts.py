"""Who did better, and whether a figure beats chance. The tables, the report and the terminal all ask here."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from tabxai.core.arrays import ratio
from tabxai.core.explanations.attributions import Attributions
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import DifferenceRow, FoldRow, GapRow, KeyedRow, ScoreKey, SummaryRow
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED

BEHIND, NOT_SHOWN, AHEAD = "behind", "not shown to be ahead", "ahead"
TELLING_METRICS = ("deletion", "insertion")  # on these an explanation must beat the controls

_LEVEL = 0.05
_FEWEST_SPLITS = 5
_ROUNDING = 1e-6  # relative to the scores: smaller gaps may be rounding in single precision
_LEAST_VARIETY = 0.05  # with less `_variety`, the explanations count as one fixed ranking
# Larger attributions shift further, so only the relative form of robustness compares explainers.
_UNIT_FREE = {"robustness": "relative_robustness"}


class Contest(NamedTuple):
    """The paired tests among rivals, on one model, setting and unit."""

    model: str
    setting: str
    unit: str
    tests: list[DifferenceRow]
    beaten: dict[str, list[str]]  # for each rival, those that it is clearly ahead of

    @property
    def best(self) -> str:
        """The explainer that beats every other, or ""."""
        return next((name for name, losers in self.beaten.items() if len(losers) == len(self.beaten) - 1), "")


class Standing(NamedTuple):
    """How one explainer stands against the control that it does worst against."""

    verdict: str  # BEHIND, NOT_SHOWN or AHEAD
    test: DifferenceRow  # the test that decides the verdict
    is_one_ranking: bool = False  # it beats the controls, but hardly varies from row to row
    contrary: DifferenceRow | None = None  # a test on which it is clearly ahead, though behind on `test`
    varies_by_split: bool = False  # `test` is clear, but does not hold from split to split


class Comparison(NamedTuple):
    """How the explainers compare on one metric."""

    contests: list[Contest]
    ahead_by_cap: list[str]  # explainers that name fewer features only because of their cap
    by_construction: list[SummaryRow]


def stand_in(results: DatasetResults, *rows: KeyedRow) -> str:
    """The metric that replaces that of the rows in comparisons, if the run has one."""
    other, kinds = _UNIT_FREE.get(rows[0].metric), {results.kind(row.explainer) for row in rows}
    twins = (twin for twin in results.rows(SummaryRow) if twin.metric == other and twin.status == MEASURED)
    return next((twin.metric for twin in twins if results.kind(twin.explainer) in kinds), "")


def is_capped(results: DatasetResults, row: KeyedRow) -> bool:
    """Whether the row's count of features would be higher without the explainer's cap."""
    return row.key in results.run.shares_at_cap


def winner(results: DatasetResults, test: DifferenceRow) -> str:
    """The explainer that is clearly ahead, or "". A lead by a control, by construction, by a cap or by scale
    does not count.
    """
    ahead = _clearly_ahead(results, test)
    if ahead is None or not _may_win(results, ahead) or is_capped(results, ahead) or stand_in(results, ahead):
        return ""
    return ahead.explainer


def tests_among(results: DatasetResults, rows: Sequence[SummaryRow]) -> list[DifferenceRow]:
    """The paired tests in which both sides are among the rows, and may win."""
    rivals = {row.key for row in rows if _may_win(results, row)}
    return [test for test in results.rows(DifferenceRow) if set(_sides(test)) <= rivals]


def compare(results: DatasetResults, rows: Sequence[SummaryRow]) -> Comparison:
    """Compare the explainers in these rows, which share one metric and kind of explanation."""
    fair, by_cap = [], []
    for test in tests_among(results, rows):
        if (ahead := _clearly_ahead(results, test)) and is_capped(results, ahead):
            by_cap.append(ahead.explainer)
        else:
            fair.append(test)
    contests = []
    for (model, setting, unit), tests in grouped(fair, "model", "setting", "unit").items():
        beaten: dict[str, list[str]] = {name: [] for test in tests for name in test.explainers}
        for test in (test for test in tests if test.better):
            beaten[test.better] += [name for name in test.explainers if name != test.better]
        contests.append(Contest(model, setting, unit, tests, beaten))
    certain = [row for row in rows if row.status == BY_CONSTRUCTION and not results.is_control(row.explainer)]
    return Comparison(contests, distinct(by_cap), certain)


def beats_chance(results: DatasetResults, row: SummaryRow) -> bool | None:
    """Whether the whole interval is on the good side of the chance level. None where that is not asked."""
    if row.status != MEASURED or math.isnan(row.chance) or results.is_control(row.explainers[-1]):
        return None
    return row.ci_low > row.chance if results.declared(row).better == "high" else row.ci_high < row.chance


def share_of_gap(results: DatasetResults, row: SummaryRow, value: float) -> float:
    """The value on a scale from chance (0) to a perfect score (1). NaN if either is undefined."""
    declared = results.declared(row)
    best = declared.high if declared.better == "high" else declared.low
    return (
        (value - row.chance) / (best - row.chance) if math.isfinite(best) and best != row.chance else math.nan
    )


def asked_precision(row: SummaryRow) -> float | None:
    """The precision that a search for rules was asked to reach, if the row has one."""
    return next(
        (
            float(value)
            for name, _, value in (part.partition("=") for part in row.settings)
            if name == "threshold"
        ),
        None,
    )


def is_clear_gap(results: DatasetResults, gap: GapRow) -> bool:
    row = results.summary[gap.key]
    return row.status == MEASURED and gap.ci_low > _ROUNDING * abs(row.mean)


def standings(results: DatasetResults) -> dict[tuple[str, str], Standing]:
    """Each explainer's standing against the controls, by model and explainer.

    To be ahead is to be clearly ahead on one metric, and ahead in the sum of both. As between two explainers,
    a lead is clear if its p-value is under 0.05 after Holm's correction.
    """
    tests = [
        test
        for test in results.rows(DifferenceRow)
        if test.metric in TELLING_METRICS and results.is_control(test.versus) and not math.isnan(test.ci_low)
    ]
    order = [BEHIND, NOT_SHOWN, AHEAD]
    by_explainer = {}
    for (model, explainer), explainer_tests in grouped(tests, "model", "explainer").items():
        against = [
            _standing(results, control_tests) for control_tests in grouped(explainer_tests, "versus").values()
        ]
        worst = min(against, key=lambda standing: order.index(standing.verdict))
        if worst.verdict == AHEAD and _variety(results, model, explainer) < _LEAST_VARIETY:
            worst = Standing(NOT_SHOWN, worst.test, is_one_ranking=True)
        by_explainer[model, explainer] = worst
    return by_explainer


def over_splits(
    results: DatasetResults, low: float, high: float, key: ScoreKey, less: ScoreKey | None = None
) -> tuple[float, float]:
    """The interval of a score, or of a difference of two, widened to cover the variation between splits.

    An interval over patients holds for these fitted models. A verdict must also hold for those of another
    seed.
    """
    means = (
        _by_split(results, key)
        if less is None
        else (_by_split(results, key) - _by_split(results, less)).dropna()
    )
    if len(means) < _FEWEST_SPLITS:
        return low, high
    margin = stdtrit(len(means) - 1, 1 - _LEVEL / 2) * means.sem()
    return float(np.fmin(low, means.mean() - margin)), float(np.fmax(high, means.mean() + margin))


def _by_split(results: DatasetResults, key: ScoreKey) -> pd.Series:
    means = {(row.repeat, row.fold): row.mean for row in results.rows(FoldRow) if row.key == key}
    return pd.Series(means, dtype=float).dropna()


def _standing(results: DatasetResults, tests: list[DifferenceRow]) -> Standing:
    clear = {test: row for test in tests if (row := _clearly_ahead(results, test))}
    lasting = [test for test in clear if _holds_over_splits(results, test)]
    ahead = [test for test in lasting if clear[test].explainer == test.explainer]
    behind = [test for test in lasting if test not in ahead]
    if ahead and behind:
        return Standing(NOT_SHOWN, behind[0], contrary=ahead[0])
    # A gap that is clear but tiny must not outweigh a larger one the other way whose interval is wide.
    in_all = sum(test.difference * (1 if results.declared(test).better == "high" else -1) for test in tests)
    if ahead and in_all > 0:
        return Standing(AHEAD, ahead[0])
    if behind and in_all < 0:
        return Standing(BEHIND, behind[0])
    deciding = next((test for test in tests if test not in ahead), tests[0])
    return Standing(NOT_SHOWN, deciding, varies_by_split=deciding in clear and deciding not in lasting)


def _holds_over_splits(results: DatasetResults, test: DifferenceRow) -> bool:
    low, high = over_splits(results, test.difference, test.difference, *_sides(test))
    return low > 0 or high < 0


def _variety(results: DatasetResults, model: str, explainer: str) -> float:
    """The mean share of a row's attributions that would have to move to give those of the mean row."""
    varieties = []
    for entry in results.explained:
        explanation = entry.passes["original"]
        if (entry.model, entry.explainer) == (model, explainer) and isinstance(explanation, Attributions):
            shares = ratio(explanation.values, np.abs(explanation.values).sum(axis=1, keepdims=True))
            shares = shares[np.isfinite(shares).all(axis=1)]
            if len(shares) > 1:
                varieties.append(np.abs(shares - shares.mean(axis=0)).sum(axis=1).mean() / 2)
    return float(np.mean(varieties)) if varieties else np.nan


def _sides(test: DifferenceRow) -> list[ScoreKey]:
    return [test.key._replace(explainer=name, versus="") for name in test.explainers]


def _may_win(results: DatasetResults, row: SummaryRow) -> bool:
    return row.status == MEASURED and not row.versus and not results.is_control(row.explainer)


def _clearly_ahead(results: DatasetResults, test: DifferenceRow) -> SummaryRow | None:
    first, second = _sides(test)
    if not test.p_holm < _LEVEL or abs(test.difference) <= _ROUNDING * abs(results.summary[first].mean):
        return None
    is_first = (test.difference > 0) == (results.declared(test).better == "high")
    return results.summary[first if is_first else second]
