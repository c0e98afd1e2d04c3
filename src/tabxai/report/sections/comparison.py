"""Several data sets side by side."""

import math
from collections.abc import Sequence

from tabxai.core.wording import NO_VALUE, number
from tabxai.report.document import Block, Cell, Table
from tabxai.report.sections.metrics import by_metric
from tabxai.report.sections.verdicts import cap_caution
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.grouping import distinct
from tabxai.results.records import PerformanceRow, RankRow, SummaryRow
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED


def blocks(views: Sequence[View]) -> list[Block]:
    of_view = [by_metric(view) for view in views]
    metrics = distinct(
        name
        for view, groups in zip(views, of_view, strict=True)
        for name, lines in groups.items()
        if any(view.declared(line).headline for line in lines)
    )
    return [
        _models(views),
        *(_metric(views, name, [groups.get(name, []) for groups in of_view]) for name in metrics),
    ]


def _models(views: Sequence[View]) -> Table:
    rows: list[list[str | Cell]] = []
    for rank in views[0].rows(RankRow):
        name = Cell(
            " or ".join(distinct(view.model_title(rank.model) for view in views)),
            "focal" if rank.focal else "",
            bool(rank.focal),
        )
        place = (
            (NO_VALUE if math.isnan(rank.mean_rank) else f"{rank.mean_rank:.3g}")
            if rank.candidate
            else Cell("no candidate", tone="muted")
        )
        rows.append([name, *(_performance(view, rank.model) for view in views), place])
    header = [
        "Model",
        *(f"{view.name} ({view.task.headline[0].title})" for view in views),
        "Mean rank",
    ]
    return Table("The models, with 95% intervals", header, rows, note=views[0].focal_reason)


def _performance(view: View, model: str) -> Cell:
    line = next(line for line in view.rows(PerformanceRow) if line.model == model)
    return (
        estimate(*line.estimate(view.task.headline[0]))
        if line.status == MEASURED
        else Cell(line.status, tone="muted")
    )


def _cell(line: SummaryRow) -> Cell:
    if not line.has_value:
        return Cell(line.status, tone="muted")
    cell = estimate(line.mean, line.ci_low, line.ci_high)
    details = (BY_CONSTRUCTION if line.status == BY_CONSTRUCTION else cell.detail, line.unit)
    chance = f"chance {number(line.chance)}" if not math.isnan(line.chance) else ""
    return Cell(cell.text, "; ".join(filter(None, (*details, chance))))


def _metric(views: Sequence[View], name: str, of_view: Sequence[Sequence[SummaryRow]]) -> Table:
    columns = [
        {view.who(line): _cell(line) for line in lines if not view.is_control(line.versus or line.explainer)}
        for view, lines in zip(views, of_view, strict=True)
    ]
    labels = distinct(label for column in columns for label in column)
    rows: list[list[str | Cell]] = [
        [label, *(column.get(label, NO_VALUE) for column in columns)] for label in labels
    ]
    caution = views[0].other_models(line.explainer for lines in of_view for line in lines)
    caps = distinct(cap_caution(view, lines) for view, lines in zip(views, of_view, strict=True))
    caution = " ".join(filter(None, (*caps, caution)))
    direction = next(
        view.declared(lines[0]) for view, lines in zip(views, of_view, strict=True) if lines
    ).direction
    header = ["Explainer", *(view.name for view in views)]
    return Table(f"{metric_title(name)}: means with 95% intervals; {direction}", header, rows, note=caution)
