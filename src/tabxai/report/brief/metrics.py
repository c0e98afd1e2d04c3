"""The summary as compact tables: one for each kind of explanation, and one for each metric of pairs."""

import math
from collections.abc import Iterator

from tabxai.core.wording import number
from tabxai.report.document import Block, Cell, Paragraph, Section, Table
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.answer.subgroups import (
    comparison_words,
    explanation_gap_words,
    explanation_gaps,
    group_comparisons,
)
from tabxai.results.grouping import distinct, grouped
from tabxai.results.headlines import at_main_setting
from tabxai.results.records import (
    KeyedRow,
    ScoreKey,
    SelectedRow,
    SelectionRow,
    SummaryRow,
)
from tabxai.results.verdicts import is_capped
from tabxai.scoring.status import BY_CONSTRUCTION, MEASURED, NOT_APPLICABLE

_BY_CONSTRUCTION = "† By construction: it cannot come out otherwise."


def blocks(view: View, *, details: bool) -> list[Block]:
    rows = [
        row
        for row in view.rows(SummaryRow)
        if view.kind(row.explainer) and view.declared(row).kind == view.kind(row.explainer)
    ]
    if details:
        tables = _all([row for row in rows if row.status != NOT_APPLICABLE], view)
    else:
        rows = _leading(view, rows)
        tables = _headlines(view, rows)
    shown = {row.key for row in at_main_setting(rows) if row.status == MEASURED}
    return [*tables, *_subgroups(view), *_selection(view, shown)]


def sensitivity(view: View) -> list[Block]:
    """The clear gaps between subgroups and what feature selection did, in short."""
    return [*_subgroups(view, in_short=True), *_selection(view, set())]


def _leading(view: View, rows: list[SummaryRow]) -> list[SummaryRow]:
    """Other metrics, and the controls, are shown only if they were asked for by name."""
    named = view.run.manifest["settings"]["named"]
    if "metrics" in named:
        return rows
    headlines = [row for row in rows if view.declared(row).headline]
    return [
        row for row in headlines if "explainers" in named or not any(map(view.is_control, row.explainers))
    ]


def _cell(row: SummaryRow) -> Cell:
    if not row.has_value:
        return Cell("" if row.status == NOT_APPLICABLE else row.status)
    if row.status == BY_CONSTRUCTION:
        return Cell(f"{number(row.mean)} †")
    return estimate(row.mean, row.ci_low, row.ci_high) if row.ci_high > row.ci_low else Cell(number(row.mean))


def _headlines(view: View, rows: list[SummaryRow]) -> list[Block]:
    if all(row.status == NOT_APPLICABLE for row in rows):
        return [Paragraph(f"Nothing was scored. {note}") for note in grouped(view.rows(SummaryRow), "note")]
    alone = [row for row in rows if not row.versus]
    of_kind = {
        kind: [row for row in alone if view.kind(row.explainer) == kind]
        for kind in distinct(view.kind(row.explainer) for row in alone)
    }
    tables: list[Block] = [table for kind, same in of_kind.items() for table in _of_kind(view, kind, same)]
    for metric, pairs in grouped((row for row in rows if row.versus), "metric").items():
        better = view.declared(pairs[0]).better
        tables.append(
            Table(
                f"{metric_title(metric)} of two explainers ({better} is good; read it against chance)",
                ["pair", "model of the first", "mean", "chance", "rows"],
                [[_who(row), row.model, _cell(row), number(row.chance), f"{row.n:,}"] for row in pairs],
                left=2,
            )
        )
    remarks = []
    if any(row.status == BY_CONSTRUCTION for row in alone):
        remarks.append(_BY_CONSTRUCTION)
    if len(grouped(rows, "model")) > 1:
        remarks.append("Explainers of different models are not rivals.")
    for same in of_kind.values():
        for metric, valued in grouped((row for row in same if row.has_value), "metric").items():
            if len(grouped(valued, "unit")) > 1:
                remarks.append(f"{metric_title(metric)} is in each explainer's own unit.")
    return [*tables, Paragraph(" ".join(distinct(remarks)))] if remarks else tables


def _of_kind(view: View, kind: str, rows: list[SummaryRow]) -> Iterator[Table]:
    """A table with a row for each explainer and a column for each metric, at the metric's first setting."""
    applying = {row.metric for row in rows if row.status != NOT_APPLICABLE}
    cells: dict[tuple[str, str], dict[str, SummaryRow]] = {}
    for row in (row for row in rows if row.metric in applying):
        name = " ".join([row.explainer, *(part for part in row.settings if _is_variant(view, row, part))])
        cells.setdefault((name, row.model), {}).setdefault(row.metric, row)
    shown = [row for by_metric in cells.values() for row in by_metric.values()]
    if not shown:
        return
    better = {row.metric: view.declared(row).better for row in shown}
    lines: list[list[str | Cell]] = [
        [*key, *(_cell(by_metric[metric]) if metric in by_metric else "" for metric in better)]
        for key, by_metric in cells.items()
    ]
    # What an explanation that knows nothing scores: for fidelity a constant, for precision no rule.
    for model, same in grouped((row for row in shown if not math.isnan(row.chance)), "model").items():
        chances = {metric: number(alike[0].chance) for metric, alike in grouped(same, "metric").items()}
        lines.append(["(chance)", model, *(chances.get(metric, "") for metric in better)])
    settings = distinct(
        f"; {_title(row.metric)} at {part}"
        for row in shown
        for part in row.settings
        if not _is_variant(view, row, part)
    )
    yield Table(
        f"{kind.capitalize()} of {view.facts.n_explained:,} rows{''.join(settings)} (95% intervals in brackets)",
        ["\nexplainer", "\nmodel", *(f"{_title(metric)}\n{way} is good" for metric, way in better.items())],
        lines,
        left=2,
        note=_cautions(view, shown),
    )


def _is_variant(view: View, row: SummaryRow, setting: str) -> bool:
    """Whether a setting is the explainer's, and not the metric's."""
    return setting in view.run.explainers[row.explainer].settings


def _cautions(view: View, rows: list[SummaryRow]) -> str:
    notes = []
    if fewer := grouped((row for row in rows if row.n_excluded and row.n), "metric"):
        counts = (f"{_title(metric)} {min(row.n for row in same):,}" for metric, same in fewer.items())
        notes.append(f"Rows with a value, at the fewest: {', '.join(counts)}.")
    notes += [
        f"{metric_title(row.metric)} of {row.explainer}: {row.note}" for row in rows if is_capped(view, row)
    ]
    rivals = grouped(
        (row for row in rows if row.status == MEASURED and not view.is_control(row.explainer)), "metric"
    )
    caveats = view.run.manifest["caveats"]
    notes += [
        f"{metric_title(name)}: {caveats[name]}"
        for name, same in rivals.items()
        if name in caveats and len(same) > 1
    ]
    return "\n".join(notes)


def _all(rows: list[SummaryRow], view: View) -> list[Block]:
    tables: dict[tuple[str, str], list[list[str | Cell]]] = {}
    for row in rows:
        figures = (_cell(row), number(row.sd), number(row.chance), f"{row.n:,}")
        line: list[str | Cell] = [_who(row), row.model, row.setting, row.unit, *figures]
        tables.setdefault((row.metric, view.declared(row).better), []).append(line)
    header = ["explainer", "model", "setting", "unit", "mean (95% interval)", "SD", "chance", "rows"]
    return [
        *(
            Table(
                f"{metric} ({better} is good)", header, lines, 4, view.run.manifest["caveats"].get(metric, "")
            )
            for (metric, better), lines in tables.items()
        ),
        Paragraph(_BY_CONSTRUCTION),
    ]


def _subgroups(view: View, *, in_short: bool = False) -> list[Block]:
    parts: list[Block] = [
        Paragraph(comparison_words(view, comparison), title=f"{model}:")
        for model in ([] if in_short else view.leading)
        for comparison in group_comparisons(view, model)
    ]
    gaps = explanation_gaps(view)
    if gaps.clear or (not in_short and (gaps.judged or gaps.small)):
        parts.append(Paragraph(explanation_gap_words(view, gaps), title="Subgroups:"))
    if gaps.clear and not in_short:
        lines: list[list[str | Cell]] = [
            [
                _who(gap),
                gap.model,
                _title(gap.metric),
                gap.setting,
                gap.column,
                gap.highest,
                gap.lowest,
                estimate(gap.gap, gap.ci_low, gap.ci_high),
            ]
            for gap in gaps.clear
        ]
        header = ["explainer", "model", "metric", "setting", "column", "highest", "lowest", "gap"]
        parts.append(Table("The clear gaps", header, lines, left=7))
    return [Section("", parts)] if parts else []


def _selection(view: View, shown: set[ScoreKey]) -> list[Block]:
    measures = {measure.name: measure for measure in (view.task.ranking[0], view.task.discrimination)}
    lines: list[list[str | Cell]] = []
    for row in view.rows(SelectionRow):
        if row.key in shown or (not row.explainer and row.model in view.leading and row.metric in measures):
            better = view.declared(row).better if row.explainer else measures[row.metric].better
            figures = (
                number(row.all_features),
                number(row.selected),
                estimate(row.difference, row.ci_low, row.ci_high),
            )
            lines.append([_who(row) or row.model, _title(row.metric), better, *figures])
    selected = view.rows(SelectedRow)
    title = f"What feature selection did ({sum(row.share for row in selected):.3g} of {len(selected):,} features kept)"
    return (
        [Table(title, ["", "metric", "good", "all features", "selected", "difference"], lines, left=3)]
        if lines
        else []
    )


def _who(row: KeyedRow) -> str:
    return " – ".join(row.explainers)


def _title(metric: str) -> str:
    return metric.replace("_", " ")
