"""Single rows, with every explainer's answer before and after the noise. This is patient data."""

import numpy as np
import pandas as pd

from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.base import Explanation
from tabxai.core.wording import number, percent
from tabxai.report.document import Bar, Block, Card, Cards, Cell, Choice, Paragraph, Section, Table, Tiles
from tabxai.report.view import View
from tabxai.results.grouping import distinct, grouped
from tabxai.results.headlines import at_main_setting
from tabxai.results.records import PerformanceRow, SummaryRow
from tabxai.results.run import Explained
from tabxai.results.verdicts import stand_in
from tabxai.scoring.status import MEASURED
from tabxai.tasks import Binary

_HIDDEN = (
    "Rows are patients, so this report holds none. To add typical and worst cases, each with every "
    "explainer's answer side by side, write it again with: tabxai report FOLDER --show-rows 12"
)
_CAUTIONS = {
    "counterfactuals": "This describes the model, not what would happen to the patient. It is no medical advice.",
    "examples": "These are other real patients.",
}
_MOST_VALUES = 60


def blocks(view: View) -> list[Block]:
    if not view.show_rows:
        return [Paragraph(_HIDDEN)]
    entries = [entry for entry in view.explained if not view.is_control(entry.explainer)] or view.explained
    if not entries:
        return [Paragraph("No explainer gave an explanation, so there is no row to show.")]
    model = next((entry.model for entry in entries if entry.model in view.focal), entries[0].model)
    entries = [
        entry for entry in entries if entry.model in (model, *view.focal) or view.family(entry.explainer)
    ]
    cases = list(_cases(view, [entry for entry in entries if entry.model == model]).items())[: view.show_rows]
    options = [Section(f"Row {row}: {reason}", _patient(view, entries, model, row)) for row, reason in cases]
    intro = (
        "Here are typical rows, and those on which the model or an explainer did worst. Each is shown as recorded "
        "and after slight noise, which should change little. Rows are numbered from 0, as in scores.parquet."
    )
    return [
        Paragraph(intro),
        Choice(f"Patient of {view.name}" if len(view.run.datasets) > 1 else "Patient", options),
    ]


def _predictions(view: View, entries: list[Explained]) -> pd.DataFrame:
    """By row, the predicted label and how far off the model is."""
    parts = []
    for entry in entries:
        task = view.task_of(entry.passes["original"])
        columns = {
            "label": [task.output_name(output) for output in entry.predicted],
            "error": task.errors(entry.y, entry.outputs, entry.predicted),
        }
        parts.append(pd.DataFrame(columns, index=entry.rows))
    both = pd.concat(parts)
    return both[~both.index.duplicated()]


def _cases(view: View, entries: list[Explained]) -> dict[int, str]:
    """Rows, each with the reason to look at it."""
    rows = _predictions(view, entries)
    lines = [
        line
        for line in view.rows(SummaryRow)
        if line.model == entries[0].model and line.status == MEASURED and view.declared(line).headline
        if not view.is_control(line.versus or line.explainer) and not stand_in(view, line)
    ]
    oddness, worst = pd.Series(0.0, index=rows.index), []
    for line in (line for same in grouped(lines, "metric").values() for line in at_main_setting(same)):
        scores = view.scores(line)
        values = scores[scores["repeat"] == entries[0].repeat].set_index("row")["value"].reindex(rows.index)
        if values.nunique() > 1:
            oddness += (values.rank(pct=True) - 0.5).abs().fillna(0.5)
            row = values.idxmin() if view.declared(line).better == "high" else values.idxmax()
            worst.append((row, f"worst {line.metric.replace('_', ' ')} of {view.who(line).text}"))
    by_oddness = rows.loc[oddness.sort_values(kind="stable").index]
    typical = by_oddness.drop_duplicates("label")["label"].head(3)
    cases = [
        (row, f"typical of those predicted {label}" if label else "typical") for row, label in typical.items()
    ]
    if rows["error"].max() > 0:
        cases.append((rows["error"].idxmax(), "the model's worst mistake"))
    ordered: dict[int, str] = {}
    for row, reason in [cases[0], *cases[len(typical) :], *cases[1 : len(typical)], *worst]:
        ordered.setdefault(int(row), reason)
    return ordered | {int(row): "a further case" for row in by_oddness.index if row not in ordered}


def _patient(view: View, entries: list[Explained], model: str, row: int) -> list[Block]:
    located = [(entry, int(np.argmax(entry.rows == row))) for entry in entries if row in entry.rows]
    entry, index = next(pair for pair in located if pair[0].model == model)
    task = view.task_of(entry.passes["original"])
    tiles = [
        (
            "Recorded outcome",
            task.describe_value(entry.y[index]),
            view.facts.target,
        ),
        (
            f"{view.model_title(model)} says",
            *task.describe_prediction(entry.outputs[index], entry.predicted[index]),
        ),
    ]
    if isinstance(task, Binary):
        threshold = next(row.threshold for row in view.rows(PerformanceRow) if row.model == model)
        risk, positive = entry.outputs[index, task.positive], task.output_name(task.positive)
        baseline = view.base_rate
        detail = f"threshold {percent(threshold)}" + (
            "" if np.isnan(baseline) else f"; baseline {percent(baseline)}"
        )
        tiles.insert(1, (f"Risk of {positive}", percent(risk), detail))
    if any("perturbed" in other.passes for other, _ in located):
        tiles.append(
            (
                "After noise it says",
                *task.describe_prediction(entry.perturbed_outputs[index], entry.perturbed_predicted[index]),
            )
        )
    record, record_index = next((pair for pair in located if "perturbed" in pair[0].passes), (entry, index))
    kinds = distinct(view.kind(other.explainer) for other, _ in located)
    located.sort(key=lambda pair: kinds.index(view.kind(pair[0].explainer)))
    cards = Cards([_card(view, other, position) for other, position in located], wide=True)
    return [Tiles(tiles), cards, Section("The row's values", [_values(record, record_index)], folded=True)]


def _card(view: View, entry: Explained, index: int) -> Card:
    original = entry.passes["original"]
    headings = {"original": "As recorded", "perturbed": "After noise"}
    described = {
        title: entry.passes[name].describe(index) for name, title in headings.items() if name in entry.passes
    }
    is_signed = getattr(original, "unit", "") != "mask"
    if isinstance(original, Attributions) and isinstance(
        noisy := entry.passes.get("perturbed"), Attributions
    ):
        # The same features in the same order, so that the two sides line up.
        order = distinct([*original._leading(index), *noisy._leading(index)])
        described = dict(
            zip(headings.values(), (side._lines(index, order) for side in (original, noisy)), strict=True)
        )
    largest = max((abs(line.weight or 0) for lines in described.values() for line in lines), default=0) or 1
    colour = view.colour(entry.explainer)
    parts = [
        (
            heading,
            [
                Bar(text)
                if weight is None
                else Bar(text, number(weight, signed=is_signed), weight / largest, colour)
                for text, weight in lines
            ]
            or [Bar("No feature has any weight.")],
        )
        for heading, lines in described.items()
    ]
    prediction = " with ".join(
        filter(None, view.task_of(original).describe_prediction(entry.outputs[index], entry.predicted[index]))
    )
    model = "its own model" if view.family(entry.explainer) else view.model_title(entry.model)
    return Card(
        title=" · ".join(filter(None, (view.title(entry.explainer), entry.setting))),
        subtitle=f"Explains {model}, which says {prediction}. {_reading(view, original, index)}".strip(),
        parts=parts,
        note=f"{_CAUTIONS.get(original.kind, '')} {original.note}".strip(),
        colour=colour,
    )


def _reading(view: View, explanation: Explanation, index: int) -> str:
    unit = getattr(explanation, "unit", None)
    if unit is None:
        return ""
    if unit == "mask":
        return "Bars show attention, with no direction."
    label = view.task_of(explanation).output_name(explanation.class_index[index])
    towards = f"towards {label}" if label else "up"
    return f"Plus pushes {towards}" + (f" (unit: {unit})." if unit else ".")


def _values(entry: Explained, index: int) -> Table:
    columns = entry.passes["original"].schema.columns
    passes = [entry.passes[name].rows[index] for name in ("original", "perturbed") if name in entry.passes]
    rows: list[list[str | Cell]] = []
    for position, column in enumerate(columns[:_MOST_VALUES]):
        before, *after = (column.show(values[position]) for values in passes)
        rows.append(
            [
                column.title,
                before,
                *(Cell("same", tone="muted") if text == before else text for text in after),
            ]
        )
    note = f"The first {_MOST_VALUES} of {len(columns):,} features." if len(columns) > _MOST_VALUES else ""
    return Table("Values", ["Feature", "As recorded", "After noise"][: 1 + len(passes)], rows, note=note)
