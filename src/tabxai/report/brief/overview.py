"""The terminal's summary of a run: the first screen, and with details the models, metrics, notes and checks."""

from dataclasses import replace
from pathlib import Path

from tabxai.core.wording import number
from tabxai.report.brief import metrics
from tabxai.report.brief.first_screen import first_screen
from tabxai.report.contents import series_of
from tabxai.report.document import Block, Cell, Paragraph, Section, Table
from tabxai.report.sections.overview import explained
from tabxai.report.sections.performance import optimism
from tabxai.report.sections.six_metrics import six_metrics
from tabxai.report.view import View, estimate
from tabxai.results.grouping import distinct, grouped
from tabxai.results.losses import losses
from tabxai.results.records import CheckRow, NoteRow, PerformanceRow
from tabxai.results.run import Run
from tabxai.results.store.folder import REPORT
from tabxai.scoring.status import MEASURED, MISSING_DEPENDENCY
from tabxai.tasks import Binary

_SIX = "Low is good for simplicity and robustness. † By construction. ‡ At its cap. * Explains its own model."
_MOST_MEASURES = 4


def run_summary(run: Run, folder: Path, *, details: bool) -> list[Block]:
    """What was asked for by name comes first, so that the answer is what stays on the screen."""
    views, blocks = [View(run, facts) for facts in run.datasets], list[Block]()
    for view in views:
        parts = [*(_details(view) if details else _asked_for(view)), *optimism(view), *_losses(view)]
        blocks += [Section(view.name, parts)] if parts and views[1:] else parts
    for series in series_of(views):
        blocks += first_screen(series, folder)
    more = "" if details else " Add --details to print more."
    return [*blocks, Section("", [Paragraph(f"The report is {folder / REPORT}.{more}")])]


def _details(view: View) -> list[Block]:
    return [
        _models(view),
        *([] if view.run.validates else [_claims(view)]),
        *_six_metrics(view),
        *metrics.blocks(view, details=True),
        *_notes([note for note in view.rows(NoteRow) if note.model]),
        _checks(view),
    ]


def _asked_for(view: View) -> list[Block]:
    """Metrics that were named, or under the paper's profile its six."""
    settings = view.run.manifest["settings"]
    if "metrics" in settings["named"] or not explained(view):
        return metrics.blocks(view, details=False)
    return [*([] if settings["corrected_statistics"] else _six_metrics(view)), *metrics.sensitivity(view)]


def _six_metrics(view: View) -> list[Table]:
    return [replace(table, note=_SIX) for model in explained(view)[:1] for table in six_metrics(view, model)]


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
    paragraphs = [
        Paragraph(
            " ".join(view.conclusions(model, "features", "groups")),
            title=f"{model}:" if len(view.leading) > 1 else "",
        )
        for model in view.leading
    ]
    return Section("What may be said about the features", paragraphs)


def _notes(notes: list[NoteRow]) -> list[Block]:
    """The notes on models and explainers. Those on the data were printed before the work began."""
    paragraphs = []
    for note, rows in grouped(notes, "note").items():
        subjects = ", ".join(distinct(row.explainer or row.model for row in rows))
        paragraphs.append(Paragraph(note, title=f"Note ({subjects}):"))
    return [Section("", paragraphs)] if paragraphs else []


def _checks(view: View) -> Section:
    """Of a check that fired for several models, the evidence of the focal one stands for all."""
    paragraphs = []
    for code, rows in grouped(view.rows(CheckRow), "code").items():
        of_model = grouped(rows, "model")
        model = next((name for name in of_model if name in view.leading), rows[0].model)
        evidence = " ".join(row.evidence for row in of_model.pop(model))
        also = f" Also for {', '.join(of_model)}." if of_model else ""
        paragraphs.append(Paragraph(f"{evidence}{also}", "warning", f"! {code}:"))
        paragraphs.append(Paragraph(" ".join(distinct(row.advice for row in rows)), "note"))
    return Section("Checks" if paragraphs else "Checks: none fired.", paragraphs)


def _losses(view: View) -> list[Block]:
    paragraphs = [
        Paragraph(
            loss.note,
            "plain" if loss.status == MISSING_DEPENDENCY else "warning",
            f"{loss.status.capitalize()} ({', '.join([*loss.models, *loss.explainers])}):",
        )
        for loss in losses(view)
    ]
    return [Section("", paragraphs)] if paragraphs else []
