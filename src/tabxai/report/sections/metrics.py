"""Each metric as a forest plot and a table, with its paired tests. The layout follows from the metric's
definition.
"""

from collections.abc import Sequence
from dataclasses import replace

from tabxai.core.wording import in_a_sentence, interval, joined, number, p_value
from tabxai.report.document import Block, Cell, Figure, Panel, Paragraph, Section, Table
from tabxai.report.sections.forest_plot import LEGEND, forest
from tabxai.report.sections.matrix import matrix
from tabxai.report.sections.rules import trade_off
from tabxai.report.sections.verdicts import against_controls, conclusion, remarks
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.grouping import distinct, grouped
from tabxai.results.headlines import at_main_setting
from tabxai.results.records import ByClassRow, DifferenceRow, MetricRow, SummaryRow
from tabxai.results.verdicts import TELLING_METRICS, stand_in
from tabxai.scoring.status import NOT_APPLICABLE

_CONTROLS = (
    "Controls know nothing about the single patient. An explanation is informative only as far "
    "as it beats them on deletion and insertion, which test whether the features that it names move the prediction."
)
_READING = (
    "The questions pull against each other, so there is no overall score. One explainer is called better only "
    "on the same model, rows and unit, and only if a paired test shows it after correction for multiple comparisons."
)
_SETTINGS = {
    "tau": "tau: a feature counts if its weight is above this share of the row's largest.",
    "threshold": "threshold: the precision that the search asks of a rule.",
    "k": "k: the number of leading features that are compared.",
}


def by_metric(view: View) -> dict[str, list[SummaryRow]]:
    """The applicable lines of each metric, sorted by setting and model so that comparable ones are adjacent."""
    lines = [line for line in view.rows(SummaryRow) if line.status != NOT_APPLICABLE]
    models = distinct(line.model for line in lines)
    settings = distinct((line.metric, line.setting) for line in lines if line.has_value)
    first = {metric: index for index, (metric, _) in reversed(list(enumerate(settings)))}

    def order(line: SummaryRow) -> tuple[int, int, bool]:
        place = settings.index((line.metric, line.setting)) if line.has_value else first.get(line.metric, 0)
        return place, models.index(line.model), view.is_control(line.versus or line.explainer)

    groups = grouped(lines, "metric")
    names = distinct(entry.metric for entry in view.rows(MetricRow) if entry.metric in groups)
    return {name: sorted(groups[name], key=order) for name in names}


def by_question(view: View, lines: Sequence[SummaryRow]) -> dict[str, list[SummaryRow]]:
    groups: dict[str, list[SummaryRow]] = {}
    for line in lines:
        groups.setdefault(view.declared(line).question, []).append(line)
    return groups


def blocks(view: View) -> list[Block]:
    """The summary has judged each explainer, so here the metrics are folded."""
    leading: list[Block] = []
    further: list[Block] = []
    for name, lines in by_metric(view).items():
        (leading if _leads(view, lines) else further).append(_metric(view, name, lines))
    if not leading + further:
        return [Paragraph("None of the run's metrics applies to its explainers.")]
    standing = against_controls(view)
    return [
        *([Paragraph(f"{standing} {_CONTROLS}")] if standing else []),
        Paragraph(f"{_READING} {LEGEND}", "note"),
        *leading,
        *(replace(part, folded=True) if isinstance(part, Section) else part for part in trade_off(view)),
        *([Section("Further metrics", further, folded=True)] if further and leading else further),
    ]


def _leads(view: View, lines: Sequence[SummaryRow]) -> bool:
    """Whether a metric is shown first: a headline metric, the overlap, or one that judges against the
    controls.
    """
    if lines[0].metric in (*TELLING_METRICS, "top_k_overlap"):
        return True
    return any(
        view.declared(asked[0]).headline and not stand_in(view, *asked)
        for asked in by_question(view, lines).values()
    )


def _by_unit(lines: Sequence[SummaryRow]) -> dict[str, list[SummaryRow]]:
    """Group the lines by unit, since an axis holds only one. A line with no value joins the first group."""
    first = next((line.unit for line in lines if line.has_value), "")
    groups: dict[str, list[SummaryRow]] = {}
    for line in lines:
        groups.setdefault(line.unit if line.has_value else first, []).append(line)
    return groups


def _metric(view: View, name: str, lines: list[SummaryRow]) -> Section:
    questions = by_question(view, lines)
    is_replaced = {question: bool(stand_in(view, *asked)) for question, asked in questions.items()}
    parts: list[Block] = []
    panels: list[Panel] = []
    for question, asked in sorted(questions.items(), key=lambda item: is_replaced[item[0]]):
        answer, drawn = _answer(view, question, asked)
        parts += (
            [Section("In each explainer's own unit", answer, folded=True)]
            if is_replaced[question] and not all(is_replaced.values())
            else answer
        )
        panels += drawn
    if panels:
        caution = view.other_models(name for line in lines for name in line.explainers)
        caption = f"{metric_title(name)}. {LEGEND} {caution}".strip()
        parts.append(Figure(name, caption, panels, on_page=False))
    tables = {}
    if tests := [test for test in view.rows(DifferenceRow) if test.metric == name]:
        tables["paired differences"] = _differences(view, name, tests)
    main = {line.key for line in at_main_setting(lines) if not any(map(view.is_control, line.explainers))}
    if by_class := [line for line in view.rows(ByClassRow) if line.key in main]:
        tables["by predicted class"] = _by_class(view, name, by_class)
    if tables:
        parts.append(Section(f"Details: {'; '.join(tables)}", list(tables.values()), folded=True))
    return Section(metric_title(name), parts, folded=True)


def _answer(view: View, question: str, lines: list[SummaryRow]) -> tuple[list[Block], list[Panel]]:
    declared = view.declared(lines[0])
    leading = at_main_setting(lines)
    words = conclusion(view, leading) or _figures(view, leading)
    settings = distinct(line.setting for line in leading if line.has_value)
    if len(leading) < len(lines) and len(settings) == 1:
        words = f"At {settings[0]}: {words}"
    parts: list[Block] = [Paragraph(f"{words} {remarks(view, leading)}".strip(), title=question)]
    if lines[0].versus and declared.headline:
        parts += matrix(view, lines)
    panels = []
    for unit, alike in _by_unit(lines).items():
        axis = f"{metric_title(lines[0].metric)}{f' (unit: {unit})' if unit else ''}; {declared.direction}"
        table, panel = forest(view, alike, question, axis)
        parts.append(table)
        panels += [panel] if panel else []
    keys = distinct(part.partition("=")[0] for line in lines for part in line.settings)
    if glosses := [_SETTINGS[key] for key in keys if key in _SETTINGS]:
        parts.insert(1, Paragraph(" ".join(glosses), "note"))
    return parts, panels


def _figures(view: View, lines: Sequence[SummaryRow]) -> str:
    """A sentence with the plain means, for a metric on which nothing is compared."""
    real = [line for line in lines if line.has_value and not view.is_control(line.versus or line.explainer)]
    names = [view.who(line).text for line in real]
    means = joined(
        f"{number(line.mean)} for {name}"
        + (f" on {in_a_sentence(view.model_title(line.model))}" if names.count(name) > 1 else "")
        for line, name in zip(real, names, strict=True)
    )
    return (
        f"The mean is {means}; {view.declared(lines[0]).direction}."
        if real
        else "No explainer has a value; the table says why."
    )


def _differences(view: View, name: str, tests: Sequence[DifferenceRow]) -> Table:
    rows: list[list[str | Cell]] = [
        [
            Cell(
                f"{view.title(test.explainer)} less {view.title(test.versus)}",
                view.who(test).detail,
            ),
            number(test.difference, signed=True),
            interval(test.ci_low, test.ci_high),
            p_value(test.p_holm),
            f"{test.n:,.0f}",
        ]
        for test in tests
    ]
    header = ["Pair", "Difference", "95% CI", "p (Holm)", "Rows"]
    note = "A difference counts as clear if p is under 0.05 after Holm's correction. The intervals are not corrected."
    return Table(f"{metric_title(name)}: differences on the same rows", header, rows, note=note)


def _by_class(view: View, name: str, lines: Sequence[ByClassRow]) -> Table:
    classes = distinct(line.predicted for line in lines)
    rows: list[list[str | Cell]] = []
    for same in grouped(lines, "model", "explainer", "versus", "setting").values():
        cells = {line.predicted: estimate(line.mean, line.ci_low, line.ci_high, line.n) for line in same}
        rows.append([view.who_and_unit(same[0]), *(cells.get(label, "–") for label in classes)])
    caption = f"{metric_title(name)} by predicted class: mean, 95% CI and rows"
    note = f"by_class.csv has the controls and all settings. {view.other_models(line.explainer for line in lines)}"
    return Table(caption, ["Explainer", *classes], rows, note=note.strip())
