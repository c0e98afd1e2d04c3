"""The model's performance and each metric by subgroup, and the gaps between the groups."""

from collections.abc import Sequence
from typing import TypeVar

from tabxai.core.wording import NO_VALUE, counted, joined, number
from tabxai.report.document import Block, Cell, Paragraph, Section, Table
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.answer.model import subgroup_words
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import GapRow, KeyedRow, MetricRow, SubgroupPerformanceRow, SubgroupRow
from tabxai.results.verdicts import is_clear_gap, stand_in
from tabxai.tasks import Binary
from tabxai.tasks.measures import CALIBRATION_INTERCEPT, CALIBRATION_SLOPE

K = TypeVar("K", bound=KeyedRow)

_NOT_ASKED = (
    "This run does not tell whether the model and its explanations are as good for every group of patients. "
    "Name the columns to compare by, as in --subgroups sex."
)
_NOTE = (
    "Mean, 95% CI and rows. The gap is the highest group's mean less the lowest's; it is bold where its interval "
    "leaves out 0. That is not corrected for the number of metrics. † A small group: read it with care. Its gap "
    "has no interval, and may be chance however large it is."
)


def labelled(view: View, line: KeyedRow) -> Cell:
    """For tables that hold several metrics."""
    who = view.who_and_unit(line)
    return Cell(f"{metric_title(line.metric)}: {who.text}", who.detail, colour=who.colour)


def by_importance(view: View, lines: Sequence[K]) -> list[list[K]]:
    """The lines of each summary key, headline metrics at their first setting first, without the controls."""
    real = [line for line in lines if not view.is_control(line.versus or line.explainer)] or lines
    metrics = distinct(entry.metric for entry in view.rows(MetricRow))

    first_settings = {
        id(same[0]) for same in grouped(real, "metric", "model", "explainer", "versus").values()
    }

    def order(same: list[K]) -> tuple[bool, int]:
        line = same[0]
        leads = id(line) in first_settings and view.declared(line).headline and not stand_in(view, line)
        return not leads, metrics.index(line.metric)

    return sorted(grouped(real, "key").values(), key=order)


def groups_of(view: View) -> list[SubgroupPerformanceRow]:
    """Without the sites, if those have a section of their own."""
    return [row for row in view.rows(SubgroupPerformanceRow) if not (row.is_site and view.facts.sites)]


def blocks(view: View) -> list[Block]:
    scores, performance = grouped(view.rows(SubgroupRow), "column"), grouped(groups_of(view), "column")
    sections: list[Block] = []
    for column in distinct([*performance, *scores]):
        parts: list[Block] = []
        for model, rows in grouped(
            (row for row in performance.get(column, ()) if row.model in view.leading), "model"
        ).items():
            parts.append(
                Paragraph(
                    subgroup_words(view, rows)[1],
                    title=f"Is {view.model_title(model)} as good for each group?",
                )
            )
            parts.append(performance_table(view, rows))
        if column in scores:
            parts.append(Paragraph(_gaps(view, column), title="Are the explanations as good for each group?"))
            parts.append(_table(view, column, scores[column]))
        sections.append(Section(f"By {view.feature_title(column)}", parts))
    was_asked = any(source.get("subgroups") for source in view.run.manifest["settings"]["datasets"])
    return sections or [Paragraph(view.withholding if was_asked else _NOT_ASKED)]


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


def _gaps(view: View, column: str) -> str:
    leading = [
        same[0] for same in by_importance(view, [gap for gap in view.rows(GapRow) if gap.column == column])
    ]
    judged = [
        gap for gap in leading if not gap.small and view.declared(gap).headline and not stand_in(view, gap)
    ]
    if not judged:
        return "That cannot be told, as fewer than two groups have 30 explained patients. Use --rows all or --folds."
    clear = [gap for gap in judged if is_clear_gap(view, gap)]
    if not clear:
        return f"None of the {len(judged)} gaps in the main metrics is clear."
    named = joined(
        f"{metric_title(gap.metric).lower()} of {view.who(gap).text} "
        f"({number(gap.gap)} higher for {gap.highest} than for {gap.lowest})"
        for gap in clear[:3]
    )
    return f"Not quite: {len(clear)} of {len(judged)} gaps are clear, where chance gives about 1 in 20. Among them: {named}."


def _table(view: View, column: str, lines: Sequence[SubgroupRow]) -> Table:
    groups = distinct(line.group for line in lines)
    gaps = {gap.key: gap for gap in view.rows(GapRow) if gap.column == column}
    rows: list[list[str | Cell]] = []
    for same in by_importance(view, lines):
        cells = {
            line.group: _flagged(estimate(line.mean, line.ci_low, line.ci_high, line.n), line.small)
            for line in same
        }
        gap = gaps.get(same[0].key)
        rows.append(
            [
                labelled(view, same[0]),
                *(cells.get(group, NO_VALUE) for group in groups),
                _gap(view, gap) if gap else NO_VALUE,
            ]
        )
    note = f"{_NOTE} {view.other_models(line.explainer for line in lines)}".strip()
    return Table(
        f"The metrics by {view.feature_title(column)}",
        ["Metric", *groups, "Gap"],
        rows,
        note=note,
        first_rows=10,
    )


def _flagged(cell: Cell, is_small: bool, *, strong: bool = False) -> Cell:
    return Cell(cell.text + (" †" if is_small else ""), cell.detail, strong, "muted" if is_small else "")


def _gap(view: View, gap: GapRow) -> Cell:
    return _flagged(estimate(gap.gap, gap.ci_low, gap.ci_high), gap.small, strong=is_clear_gap(view, gap))
