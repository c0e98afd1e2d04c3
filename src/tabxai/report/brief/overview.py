"""The terminal's summary of a run: the models, the metrics, the notes, the checks and what was lost."""

from pathlib import Path

from tabxai.core.wording import number
from tabxai.report.brief import metrics
from tabxai.report.document import Block, Cell, Paragraph, Section, Table
from tabxai.report.view import View, estimate
from tabxai.results.grouping import distinct, grouped
from tabxai.results.losses import losses
from tabxai.results.records import CheckRow, NoteRow, PerformanceRow
from tabxai.results.run import Run
from tabxai.results.store.folder import REPORT
from tabxai.scoring.status import MEASURED

_MOST_MEASURES = 4


def run_summary(run: Run, folder: Path | None, *, details: bool, data_notes: bool) -> list[Block]:
    """Notes on the data were said before the work began, unless the run was quiet."""
    blocks: list[Block] = []
    for view in (View(run, facts) for facts in run.datasets):
        notes = [note for note in view.rows(NoteRow) if data_notes or note.model]
        blocks += [
            _models(view),
            _claims(view),
            *metrics.blocks(view, details=details),
            *_notes(notes),
            _checks(view),
            *_losses(view),
        ]
    if folder is not None:
        more = "" if details else " (--details prints every metric, interval and control)"
        blocks.append(Section(f"Report: {folder / REPORT}", [Paragraph(f"Tables: {folder}{more}")]))
    return blocks


def _models(view: View) -> Section:
    facts, task, rows = view.facts, view.task, view.rows(PerformanceRow)
    measures = distinct([task.ranking[0], *task.headline])[:_MOST_MEASURES]
    header = ["\nmodel", *(f"{measure.title}\n{measure.better} is good" for measure in measures)]
    lines: list[list[str | Cell]] = []
    for row in rows:
        cells: list[str | Cell] = [estimate(*row.estimate(measure)) for measure in measures]
        if task.has_threshold:
            cells.append(number(row.threshold))
        lines.append(
            [
                f"{row.model} *" if row.focal else row.model,
                *(cells if row.status == MEASURED else [row.status]),
            ]
        )
    splits = f" in {facts.n_splits} splits" if facts.n_splits > 1 else ""
    table = Table(
        f"Models on {max(row.n for row in rows):,} test rows{splits} (95% intervals in brackets)",
        [*header, "\nthreshold"] if task.has_threshold else header,
        lines,
        note=f"* Explained: {view.run.manifest['focal_reason']}",
    )
    outcome = f"{facts.target} = {facts.positive}" if facts.positive else facts.target
    return Section(f"{facts.name}: {outcome}, from {facts.n_features:,} features; {facts.split}", [table])


def _claims(view: View) -> Section:
    said = [
        Paragraph(
            " ".join(view.conclusions(model, "features", "groups")),
            title=f"{model}:" if len(view.focal) > 1 else "",
        )
        for model in view.focal
    ]
    return Section("What may be said about the features", said)


def _notes(notes: list[NoteRow]) -> list[Block]:
    said = []
    for note, rows in grouped(notes, "note").items():
        subjects = ", ".join(filter(None, distinct(row.explainer or row.model for row in rows)))
        said.append(Paragraph(note, title=f"Note ({subjects}):" if subjects else "Note:"))
    return [Section("", said)] if said else []


def _checks(view: View) -> Section:
    """Of a check that fired for several models, the evidence of the focal one stands for all."""
    said = []
    for code, rows in grouped(view.rows(CheckRow), "code").items():
        of_model = grouped(rows, "model")
        model = next((name for name in of_model if name in view.focal), rows[0].model)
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
