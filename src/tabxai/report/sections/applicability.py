"""Which metric applies to which explainer, and why a cell has no number."""

from collections.abc import Sequence

from tabxai.core.wording import NO_VALUE, joined, sentence
from tabxai.report.document import Block, Bullets, Cell, Section, Table
from tabxai.report.view import View
from tabxai.report.words import metric_title
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import ExplainerRow, MetricRow, SummaryRow
from tabxai.scoring.status import BY_CONSTRUCTION, FAILED, MEASURED, NOT_APPLICABLE


def blocks(view: View) -> list[Block]:
    lines = view.rows(SummaryRow)
    explainers = sorted(distinct(line.explainer for line in lines), key=view.is_control)
    of_metric = grouped(lines, "metric")
    rows: list[list[str | Cell]] = [
        [metric_title(metric), *(_cell(name, of_metric[metric]) for name in explainers)]
        for metric in distinct(entry.metric for entry in view.rows(MetricRow) if entry.metric in of_metric)
    ]
    header = ["Metric", *map(view.title, explainers)]
    note = f"✓ measured; {NO_VALUE} not applicable. {view.other_models(explainers)}".strip()
    reasons = [
        f"{status.capitalize()} for {joined(distinct(_name(view, line) for line in same))} "
        f"({', '.join(distinct(line.metric.replace('_', ' ') for line in same))}). {sentence(why)}"
        for (status, why), same in grouped(lines, "status", "note").items()
        if status != MEASURED
    ]
    described = [
        f"{view.title(line.explainer)}: {line.description}"
        for line in view.rows(ExplainerRow)
        if line.description
    ]
    return [
        *([Bullets(distinct(described))] if described else []),
        Table("Which metric applies to which explainer", header, rows, note=note),
        *([Section("The reasons", [Bullets(reasons)], folded=True)] if reasons else []),
    ]


def _name(view: View, line: SummaryRow) -> str:
    models = {row.model for row in view.rows(SummaryRow) if row.explainer == line.explainer}
    return view.explainer_of(line.explainer, line.model) if len(models) > 1 else view.title(line.explainer)


def _cell(explainer: str, lines: Sequence[SummaryRow]) -> Cell:
    its_lines = [line for line in lines if explainer in (line.explainer, line.versus)]
    statuses = distinct(line.status for line in its_lines if line.status != NOT_APPLICABLE)
    if not statuses:
        return Cell(NO_VALUE, tone="muted")
    # A pair that works shows that the fault in another pair is the partner's.
    others = (
        []
        if MEASURED in statuses and its_lines[0].versus
        else [status for status in statuses if status != MEASURED]
    )
    if MEASURED in statuses:
        return Cell("✓", f"in part {joined(others)}" if others else "", shade=0.25)
    if others == [BY_CONSTRUCTION]:
        return Cell(BY_CONSTRUCTION, tone="muted", shade=0.1)
    return Cell(joined(others), tone="bad" if FAILED in others else "muted")
