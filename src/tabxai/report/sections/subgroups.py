"""The model's performance and each metric by subgroup, and the gaps between the groups."""

from collections.abc import Sequence
from typing import TypeVar

from tabxai.core.wording import NO_VALUE, counted, in_a_sentence
from tabxai.report.document import Block, Cell, Paragraph, Section, Table
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.answer.subgroups import (
    FEWEST_EXPLAINED,
    ExplanationGaps,
    compare_groups,
    comparison_words,
    explanation_gap_words,
    explanation_gaps,
)
from tabxai.results.grouping import distinct, grouped
from tabxai.results.headlines import at_main_setting, main_scores
from tabxai.results.records import (
    GapRow,
    KeyedRow,
    MetricRow,
    SubgroupPerformanceRow,
    SubgroupRow,
    SummaryRow,
)
from tabxai.results.verdicts import stand_in
from tabxai.tasks import Binary
from tabxai.tasks.measures import CALIBRATION_INTERCEPT, CALIBRATION_SLOPE

K = TypeVar("K", bound=KeyedRow)

_NOT_ASKED = (
    "This run does not tell whether the model and its explanations are as good for every group of patients. "
    "Name the columns to compare by, as in --subgroups sex."
)
_NOTE = (
    f"Mean, 95% CI and rows. † A group of fewer than {FEWEST_EXPLAINED} explained patients. The gap is the highest mean "
    "less the lowest among the other groups. Its interval allows for the number of groups, but not for the number of "
    "metrics, and the gap is bold where that leaves out 0. subgroups.csv has the other metrics and settings."
)


def labelled(view: View, line: KeyedRow) -> Cell:
    """A label with the metric and the explainer, for tables that hold several metrics."""
    who = view.who_and_unit(line)
    return Cell(f"{metric_title(line.metric)}: {who.text}", who.detail, colour=who.colour)


def by_importance(view: View, lines: Sequence[K]) -> list[list[K]]:
    """The lines of each summary key, headline metrics at their main setting first, without the controls."""
    real = [line for line in lines if not view.is_control(line.versus or line.explainer)] or lines
    metrics = distinct(entry.metric for entry in view.rows(MetricRow))
    main = {row.key for row in at_main_setting(view.rows(SummaryRow))}

    def order(same: list[K]) -> tuple[bool, int]:
        line = same[0]
        leads = line.key in main and view.declared(line).headline and not stand_in(view, line)
        return not leads, metrics.index(line.metric)

    return sorted(grouped(real, "key").values(), key=order)


def groups_of(view: View) -> list[SubgroupPerformanceRow]:
    """The subgroups' performance, without the sites if those have a section of their own."""
    return [row for row in view.rows(SubgroupPerformanceRow) if not (row.is_site and view.facts.sites)]


def blocks(view: View) -> list[Block]:
    sections: list[Block] = []
    for column, column_rows in grouped(
        (row for row in groups_of(view) if row.model in view.leading), "column"
    ).items():
        parts: list[Block] = []
        for model, rows in grouped(column_rows, "model").items():
            question = f"Is {in_a_sentence(view.model_title(model))} as good for each group?"
            parts.append(Paragraph(comparison_words(view, compare_groups(view, rows)), title=question))
            parts.append(performance_table(view, rows))
        sections.append(Section(f"By {view.feature_title(column)}", parts))
    was_asked = any(source.get("subgroups") for source in view.run.manifest["settings"]["datasets"])
    return [*sections, *_explanations(view)] or [Paragraph(view.withholding if was_asked else _NOT_ASKED)]


def performance_table(view: View, rows: Sequence[SubgroupPerformanceRow]) -> Table:
    measures = distinct(
        [
            view.task.discrimination,
            *(
                measure
                for measure in (CALIBRATION_SLOPE, CALIBRATION_INTERCEPT)
                if measure.name in rows[0].estimates
            ),
            *view.task.headline,
        ]
    )[:5]
    has_events, is_one = isinstance(view.task, Binary), len(grouped(rows, "column")) == 1
    lines: list[list[str | Cell]] = []
    for row in rows:
        name = row.group if is_one else f"{view.feature_title(row.column)}: {row.group}"
        events = counted(row.events, "event") if has_events and row.events is not None else ""
        size = Cell(f"{row.n:,}", events) if row.n else Cell("withheld", tone="muted")
        lines.append([name, size, *(estimate(*row.estimate(measure)) for measure in measures)])
    by = view.feature_title(rows[0].column) if is_one else "subgroup"
    caption = f"{view.model_title(rows[0].model)} by {by}, with 95% intervals"
    return Table(
        caption,
        ["Group", "Test rows", *(measure.title for measure in measures)],
        lines,
        note=" ".join(filter(None, distinct([*(row.note for row in rows), view.withholding]))),
    )


def _explanations(view: View) -> list[Block]:
    keys, gaps = {row.key for row in main_scores(view)}, explanation_gaps(view)
    of_column = grouped((line for line in view.rows(SubgroupRow) if line.key in keys), "column")
    if not of_column:
        return []
    tables = [_table(view, column, lines, gaps) for column, lines in of_column.items()]
    return [
        Paragraph(explanation_gap_words(view, gaps), title="Are the explanations as good for each group?"),
        Section("The explanations' metrics by group", tables, folded=True),
    ]


def _table(view: View, column: str, lines: Sequence[SubgroupRow], gaps: ExplanationGaps) -> Table:
    groups = distinct(line.group for line in lines)
    judged = {gap.key: _gap(gap, gap in gaps.clear) for gap in gaps.judged if gap.column == column}
    rows: list[list[str | Cell]] = []
    for same in by_importance(view, lines):
        cells = {line.group: _mean(line) for line in same}
        means = (cells.get(group, NO_VALUE) for group in groups)
        rows.append([labelled(view, same[0]), *means, judged.get(same[0].key, NO_VALUE)])
    note = f"{_NOTE} {view.other_models(line.explainer for line in lines)}".strip()
    return Table(f"The metrics by {view.feature_title(column)}", ["Metric", *groups, "Gap"], rows, note=note)


def _mean(line: SubgroupRow) -> Cell:
    cell = estimate(line.mean, line.ci_low, line.ci_high, line.n)
    return Cell(f"{cell.text} †", cell.detail, tone="muted") if line.small else cell


def _gap(gap: GapRow, is_clear: bool) -> Cell:
    cell = estimate(gap.gap, gap.ci_low, gap.ci_high)
    return Cell(
        cell.text, "; ".join(filter(None, (cell.detail, f"{gap.highest} less {gap.lowest}"))), is_clear
    )
