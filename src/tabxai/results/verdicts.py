"""Who did better, and whether a figure beats chance. The tables, the report and the terminal all ask here."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import DifferenceRow, GapRow, KeyedRow, ScoreKey, SummaryRow, distinct, grouped
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED

_LEVEL = 0.05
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
        """The one that beats every other, if there is one."""
        return next((name for name, losers in self.beaten.items() if len(losers) == len(self.beaten) - 1), "")


class Comparison(NamedTuple):
    """Of the explainers on one metric."""

    contests: list[Contest]
    ahead_by_cap: list[str]  # they name fewer features, but are held to a cap
    by_construction: list[SummaryRow]


def stand_in(results: DatasetResults, *rows: KeyedRow) -> str:
    """The metric that replaces that of the rows in comparisons, if the run has one."""
    other, kinds = _UNIT_FREE.get(rows[0].metric), {results.kind(row.explainer) for row in rows}
    twins = (twin for twin in results.rows(SummaryRow) if twin.metric == other and twin.status == MEASURED)
    return next((twin.metric for twin in twins if results.kind(twin.explainer) in kinds), "")


def is_capped(results: DatasetResults, row: KeyedRow) -> bool:
    """Whether its count of features would be higher without the explainer's cap."""
    return row.key in results.run.shares_at_cap


def winner(results: DatasetResults, test: DifferenceRow) -> str:
    """The explainer that is clearly ahead, unless its lead is no merit."""
    ahead = _clearly_ahead(results, test)
    if ahead is None or not _may_win(results, ahead) or is_capped(results, ahead) or stand_in(results, ahead):
        return ""
    return ahead.explainer


def tests_among(results: DatasetResults, rows: Sequence[SummaryRow]) -> list[DifferenceRow]:
    """The paired tests in which both sides are among the rows, and may win."""
    rivals = {row.key for row in rows if _may_win(results, row)}
    return [test for test in results.rows(DifferenceRow) if set(_sides(test)) <= rivals]


def compare(results: DatasetResults, rows: Sequence[SummaryRow]) -> Comparison:
    """For rows of one metric and kind of explanation."""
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


def is_clear_gap(gap: GapRow) -> bool:
    return gap.ci_low > 1e-9  # less is rounding


def _sides(test: DifferenceRow) -> list[ScoreKey]:
    return [test.key._replace(explainer=name, versus="") for name in test.explainers]


def _may_win(results: DatasetResults, row: SummaryRow) -> bool:
    return row.status == MEASURED and not row.versus and not results.is_control(row.explainer)


def _clearly_ahead(results: DatasetResults, test: DifferenceRow) -> SummaryRow | None:
    if not test.p_holm < _LEVEL:
        return None
    first, second = _sides(test)
    is_first = (test.difference > 0) == (results.declared(test).better == "high")
    return results.summary[first if is_first else second]
