"""The terminal's summary of a run: the answer and the metrics, and with details the models, notes and checks."""

from dataclasses import replace
from pathlib import Path

from tabxai.core.wording import number
from tabxai.report.brief import metrics
from tabxai.report.document import Answers, Block, Cell, Paragraph, Section, Table
from tabxai.report.sections import history
from tabxai.report.sections.overview import answers, explained
from tabxai.report.sections.performance import optimism
from tabxai.report.sections.six_metrics import six_metrics
from tabxai.report.view import View, estimate
from tabxai.results.grouping import distinct, grouped
from tabxai.results.losses import losses
from tabxai.results.records import CheckRow, NoteRow, PerformanceRow
from tabxai.results.run import Run
from tabxai.results.store.folder import REPORT
from tabxai.scoring.status import MEASURED
from tabxai.tasks import Binary

_SIX = "Low is good for simplicity and robustness. † By construction. ‡ At its cap. * Explains its own model."
_MOST_MEASURES, _MOST_NOTES = 4, 2


def run_summary(run: Run, folder: Path | None, *, details: bool, data_notes: bool) -> list[Block]:
    """Notes on the data were said before the work began, unless the run was quiet."""
    blocks: list[Block] = []
    for view in (View(run, facts) for facts in run.datasets):
        notes = [note for note in view.rows(NoteRow) if data_notes or note.model]
        blocks += [_answer(view), *optimism(view)]
        if run.validates:
            blocks += [Section("", [answers(view, model)]) for model in view.leading[1:]]
        if details:
            blocks += [
                _models(view),
                _claims(view),
                *metrics.blocks(view, details=True),
                *_notes(notes),
                _checks(view),
            ]
        else:
            blocks += [*([] if run.validates else _metrics(view)), *_notes(notes, _MOST_NOTES), *_fired(view)]
        blocks += _losses(view)
    if folder is not None:
        more = "" if details else " (--details prints more)"
        blocks.append(Section(f"Report: {folder / REPORT}", [Paragraph(f"Tables: {folder}{more}")]))
    return blocks


def _answer(view: View) -> Section:
    facts, measure, focal = view.facts, view.task.discrimination, explained(view)
    outcome = view.outcome_title(facts.positive) if facts.positive else facts.target
    title = f"{facts.name}: {outcome}, from {facts.n_features:,} features; {facts.split}"
    if view.run.validates:
        title = f"{facts.name}: {outcome}, in {facts.n_rows:,} rows"
    if not focal:
        return Section(title, [])
    entries = list(answers(view, focal[0]).entries)
    if not view.run.validates and (
        others := [
            row for row in view.rows(PerformanceRow) if row.model != focal[0] and row.status == MEASURED
        ]
    ):
        figures = ", ".join(
            f"{view.run.models[row.model].titles.get(facts.task, row.model)} {number(row.estimate(measure).value)}"
            for row in others
        )
        more = " The report has the answer for each." if len(focal) > 1 else ""
        entries.insert(1, ("Others", [Cell(f"{measure.title}: {figures}.{more}")]))
    if said := history.in_words(view):
        entries.insert(1 + bool(others), ("History", [Cell(said)]))
    return Section(title, [Answers(entries)])


def _metrics(view: View) -> list[Block]:
    """Metrics that were asked for by name are shown in place of the six."""
    if "metrics" in view.run.manifest["settings"]["named"] or not explained(view):
        return metrics.blocks(view, details=False)
    return [
        *(replace(table, note=_SIX) for table in six_metrics(view, explained(view)[0])),
        *metrics.sensitivity(view),
    ]


def _fired(view: View) -> list[Block]:
    codes = distinct(row.code for row in view.rows(CheckRow))
    return [Paragraph(", ".join(codes) + "." if codes else "none fired.", title="Checks:")]


def _models(view: View) -> Table:
    facts, task, rows = view.facts, view.task, view.rows(PerformanceRow)
    measures = distinct([task.discrimination, task.ranking[0], *task.headline])[:_MOST_MEASURES]
    header = ["\nmodel", *(f"{measure.title}\n{measure.better} is good" for measure in measures)]
    lines: list[list[str | Cell]] = []
    for row in rows:
        cells: list[str | Cell] = [estimate(*row.estimate(measure)) for measure in measures]
        if isinstance(task, Binary):
            cells.append(number(row.threshold))
        lines.append(
            [
                row.model + " *" * row.focal + " (recommended)" * (row.recommended and not row.focal),
                *(cells if row.status == MEASURED else [row.status]),
            ]
        )
    splits = f" in {facts.n_splits} splits" if facts.n_splits > 1 else ""
    return Table(
        f"Models on {view.tested_words(max(row.n for row in rows))}{splits} (95% intervals in brackets)",
        [*header, "\nthreshold"] if isinstance(task, Binary) else header,
        lines,
        note=f"* Explained: {view.run.manifest['focal_reason']}",
    )


def _claims(view: View) -> Section:
    said = [
        Paragraph(
            " ".join(view.conclusions(model, "features", "groups")),
            title=f"{model}:" if len(view.leading) > 1 else "",
        )
        for model in view.leading
    ]
    return Section("What may be said about the features", said)


def _notes(notes: list[NoteRow], most: int | None = None) -> list[Block]:
    """Those on the data are never cut, since they say how it was read."""
    said = []
    for note, rows in grouped(notes, "note").items():
        subjects = ", ".join(filter(None, distinct(row.explainer or row.model for row in rows)))
        said.append(Paragraph(note, title=f"Note ({subjects}):" if subjects else "Note:"))
    n_shown = (
        len(said) if most is None else max(most, len(distinct(row.note for row in notes if not row.model)))
    )
    rest = (
        [Paragraph(f"{len(said) - n_shown} more on what was assumed stand in notes.csv.", title="Notes:")]
        if said[n_shown:]
        else []
    )
    return [Section("", said[:n_shown] + rest)]


def _checks(view: View) -> Section:
    """Of a check that fired for several models, the evidence of the focal one stands for all."""
    said = []
    for code, rows in grouped(view.rows(CheckRow), "code").items():
        of_model = grouped(rows, "model")
        model = next((name for name in of_model if name in view.leading), rows[0].model)
        evidence = " ".join(row.evidence for row in of_model.pop(model))
        also = f" Also for {', '.join(of_model)}." if of_model else ""
        said.append(Paragraph(f"{evidence}{also}", "warning", f"! {code}:"))
        said.append(Paragraph(" ".join(distinct(row.advice for row in rows)), "note"))
    return Section("Checks" if said else "Checks: none fired.", said)


def _losses(view: View) -> list[Block]:
    said = [
        Paragraph(
            loss.note,
            "warning",
            f"{loss.status.capitalize()} ({', '.join([*loss.models, *loss.explainers])}):",
        )
        for loss in losses(view)
    ]
    return [Section("", said)] if said else []
