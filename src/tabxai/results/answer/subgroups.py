"""Whether a model and its explanations are as good for each group of patients."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from tabxai.core.task import Measure
from tabxai.core.wording import counted, in_a_sentence, joined, number, percent
from tabxai.results.answer.grades import figures
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import distinct, grouped
from tabxai.results.headlines import main_scores
from tabxai.results.records import GapRow, PerformanceRow, SubgroupPerformanceRow, SubgroupRow
from tabxai.results.verdicts import is_clear_gap
from tabxai.stats.intervals import gap_interval
from tabxai.tasks import Binary
from tabxai.tasks.measures import SENSITIVITY

FEWEST_EXPLAINED = 30  # patients of a group, for its explanations to be compared
_FEWEST_EVENTS = 10
_MOST_NAMED = 3


class PerformanceGap(NamedTuple):
    """In one measure: the widest gap between two groups that is clear, or else the widest of all."""

    measure: Measure
    lower: SubgroupPerformanceRow
    higher: SubgroupPerformanceRow
    is_clear: bool
    largest_possible: float  # the highest upper end of any pair's interval


class GroupComparison(NamedTuple):
    """One model's performance, compared between the groups of one column."""

    column: str
    gaps: list[PerformanceGap]  # one for each measure that two groups or more have
    small: list[str]  # the groups that were left out for their size
    without_interval: list[tuple[Measure, str]]  # large groups that were left out of one measure
    has_withheld: bool  # groups may be missing because they are too small to be named

    @property
    def differs(self) -> bool:
        return any(gap.is_clear for gap in self.gaps)


class ExplanationGaps(NamedTuple):
    """The gaps between groups in the explanations' main metrics, over all columns."""

    judged: list[GapRow]
    clear: list[GapRow]
    small: list[tuple[str, str]]  # the column and name of each group that was left out for its size


def is_small_group(n_rows: int, events: int | None) -> bool:
    return (n_rows if events is None else min(events, n_rows - events)) < _FEWEST_EVENTS


def group_comparisons(results: DatasetResults, model: str) -> list[GroupComparison]:
    """A comparison for each column of --subgroups. Sites have a verdict of their own."""
    rows = (row for row in results.rows(SubgroupPerformanceRow) if row.model == model and not row.is_site)
    return [compare_groups(results, same) for same in grouped(rows, "column").values()]


def compare_groups(results: DatasetResults, rows: Sequence[SubgroupPerformanceRow]) -> GroupComparison:
    """Compare the groups of one model and column. Intervals are widened for the number of pairs in all
    measures.
    """
    # A model can rank the patients of two groups equally well, and still miss far more events in one of them.
    measures = [results.task.discrimination, *([SENSITIVITY] if isinstance(results.task, Binary) else [])]
    large = [row for row in rows if not row.small]
    judged = {
        measure: [row for row in large if not math.isnan(row.estimate(measure).low)] for measure in measures
    }
    n_pairs = sum(math.comb(len(groups), 2) for groups in judged.values())
    n_tested = next(row.n for row in results.rows(PerformanceRow) if row.model == rows[0].model)
    return GroupComparison(
        rows[0].column,
        [_widest(measure, groups, n_pairs) for measure, groups in judged.items() if len(groups) > 1],
        [row.group for row in rows if row.small],
        [(measure, row.group) for measure in measures for row in large if row not in judged[measure]],
        sum(row.n for row in rows) < n_tested,
    )


def _widest(measure: Measure, groups: Sequence[SubgroupPerformanceRow], n_pairs: int) -> PerformanceGap:
    pairs = []
    for lower, higher in combinations(sorted(groups, key=lambda row: row.estimate(measure).value), 2):
        low, high = gap_interval(higher.estimate(measure), lower.estimate(measure), n_pairs)
        pairs.append(PerformanceGap(measure, lower, higher, low > 0, high))
    widest = max(
        pairs,
        key=lambda gap: (
            gap.is_clear,
            gap.higher.estimate(measure).value - gap.lower.estimate(measure).value,
        ),
    )
    return widest._replace(largest_possible=max(gap.largest_possible for gap in pairs))


def comparison_words(results: DatasetResults, comparison: GroupComparison) -> str:
    """Clear differences come first, and what was left out last."""
    sentences = [_gap_words(gap) for gap in sorted(comparison.gaps, key=lambda gap: not gap.is_clear)]
    sentences = sentences or ["Fewer than two groups can be compared."]
    sentences[0] = (
        f"By {results.feature_title(comparison.column)}, {sentences[0][0].lower()}{sentences[0][1:]}"
    )
    if comparison.small:
        what = "test rows of one outcome" if results.facts.classes else "test rows"
        sentences.append(
            f"Left out for having fewer than {_FEWEST_EVENTS} {what}: {_quoted(comparison.small)}."
        )
    for measure in distinct(measure for measure, _ in comparison.without_interval):
        names = _quoted(group for lacking, group in comparison.without_interval if lacking == measure)
        sentences.append(f"Left out for having no interval of the {in_a_sentence(measure.title)}: {names}.")
    if comparison.has_withheld:
        sentences.append("Any group that is too small to be named is left out.")
    return " ".join(sentences)


def difference_words(results: DatasetResults, comparison: GroupComparison) -> str:
    """Only the clear gaps, for a reader who has no table at hand."""
    clear = [gap for gap in comparison.gaps if gap.is_clear]
    clauses = [
        f"it detects {percent(gap.lower.estimate(SENSITIVITY).value)} of the cases for “{gap.lower.group}”, against "
        f"{percent(gap.higher.estimate(SENSITIVITY).value)} for “{gap.higher.group}”"
        if gap.measure == SENSITIVITY
        else f"the {gap.measure.title} is "
        + ", against ".join(
            f"{figures(row.estimate(gap.measure))[0]} for “{row.group}”" for row in (gap.lower, gap.higher)
        )
        for gap in clear
    ]
    lead = f"The model's performance differs by “{results.feature_title(comparison.column)}”"
    why = (
        " With one threshold for all, a group with lower risks has fewer of its cases detected, even if those "
        "risks are right."
    )
    return f"{lead}: {', and '.join(clauses)}." + why * any(gap.measure == SENSITIVITY for gap in clear)


def _quoted(groups: Iterable[str]) -> str:
    return joined(f"“{group}”" for group in groups)


def _gap_words(gap: PerformanceGap) -> str:
    is_share = gap.measure == SENSITIVITY
    lower, higher = (
        f"{percent(value) if is_share else number(value)} for “{row.group}”"
        for row in (gap.lower, gap.higher)
        for value in [row.estimate(gap.measure).value]
    )
    subject = "The sensitivity at the threshold" if is_share else f"The {gap.measure.title}"
    if gap.is_clear:
        why = " At one threshold, that can follow from one group's higher risks alone." if is_share else ""
        return f"{subject} clearly differs: {lower}, against {higher}.{why}"
    possible = f"{100 * gap.largest_possible:.0f} points" if is_share else f"{gap.largest_possible:.2f}"
    return (
        f"{subject} ranges from {lower} to {higher}. "
        f"That is no clear difference, though one of up to {possible} is possible."
    )


def explanation_gaps(results: DatasetResults) -> ExplanationGaps:
    keys = {row.key for row in main_scores(results)}
    judged = [gap for gap in results.rows(GapRow) if gap.key in keys and not gap.small]
    small = distinct(
        (row.column, row.group) for row in results.rows(SubgroupRow) if row.key in keys and row.small
    )
    return ExplanationGaps(judged, [gap for gap in judged if is_clear_gap(results, gap)], small)


def explanation_gap_words(results: DatasetResults, gaps: ExplanationGaps) -> str:
    if not gaps.judged:
        return (
            f"The explanations cannot be compared between groups, as fewer than two have {FEWEST_EXPLAINED} "
            "explained patients. Explain more with --rows."
        )
    among = f"of {counted(len(gaps.judged), 'gap')} between groups in the explanations' metrics"
    if not gaps.clear:
        verdict = f"None {among} is clear."
    else:
        verb = "is" if len(gaps.clear) == 1 else "are"
        verdict = f"{len(gaps.clear)} {among} {verb} clear, where chance gives about 1 in 20."
    if not gaps.small:
        return verdict
    names = [f"{results.feature_title(column)} “{group}”" for column, group in gaps.small]
    left_out = joined(names) if len(names) <= _MOST_NAMED else f"{len(names)} groups"
    return f"{verdict} Left out where they have fewer than {FEWEST_EXPLAINED} explained patients: {left_out}."
