"""Each metric by subgroup, and the gaps between the groups."""

from collections.abc import Sequence
from typing import TypeVar

from tabxai.core.wording import NO_VALUE
from tabxai.report.document import Block, Cell, Paragraph, Section, Table
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import GapRow, KeyedRow, MetricRow, SubgroupRow
from tabxai.results.verdicts import is_clear_gap, stand_in

K = TypeVar("K", bound=KeyedRow)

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


def blocks(view: View) -> list[Block]:
    sections: list[Block] = [
        Section(f"By {view.feature_title(column)}", [_table(view, column, lines)])
        for column, lines in grouped(view.rows(SubgroupRow), "column").items()
    ]
    return (
        [Paragraph("Are the explanations as good for one group as for another?"), *sections]
        if sections
        else []
    )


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
