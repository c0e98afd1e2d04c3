"""The manuscript and its supplement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tabxai.core.errors import InputError
from tabxai.core.wording import sentence
from tabxai.report.contents import views_of
from tabxai.report.document import Block, Bullets, Choice, Document, Figure, Paragraph, Section, Table
from tabxai.report.manuscript.methods import methods
from tabxai.report.manuscript.results import Results
from tabxai.report.manuscript.tripod import checklist
from tabxai.report.references import TRIPOD, Bibliography
from tabxai.report.sections import (
    claims,
    effects,
    follow_up,
    importance,
    performance,
    sensitivity,
    shapes,
    splines,
    table_one,
    validation,
)
from tabxai.report.sections.methods import limits
from tabxai.report.sections.overview import explained
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import CheckRow, NoteRow, SummaryRow
from tabxai.results.run import Run
from tabxai.tasks import Survival

_DRAFT = "A draft of the methods and results. The supplement's checklist says what the authors must add."


def manuscript(run: Run) -> tuple[Document, Document]:
    """The paper is about the first data set and its recommended model, and the supplement has all."""
    views = views_of(run, 0)
    view, cited = views[0], Bibliography()
    if not explained(view):
        raise InputError(
            "The model that was to be explained has no results, so there is nothing to write up."
        )
    facts = view.facts
    outcome = (
        f"{facts.positive}" + ("" if facts.time_unit else f" ({facts.duration})")
        if isinstance(view.task, Survival)
        else facts.target_label or facts.target
    )
    model, title = explained(view)[0], f"Predicting {outcome}"
    others = (
        " The supplement has the other data sets and models."
        if len(views) > 1 or len(view.leading) > 1
        else ""
    )
    sections = [
        Section("Methods", methods(view, model, cited)),
        Section("Results", Results(view, model).sections()),
    ]
    paper = Document(
        title, _DRAFT + others, [*sections, Section("References", [Bullets(cited.works, numbered=True)])]
    )
    parts = [
        Section(f"{each.name}: {name}" if len(views) > 1 else name, blocks)
        for each in views
        for name, blocks in _supplement(each)
    ]
    if over_time := follow_up.over_time(views):
        parts.append(Section("Importance over time", over_time))
    versions = [[name, version] for name, version in run.manifest["versions"].items()]
    closing = [
        Section("Limits of the analysis", [Bullets(limits(views))]),
        Section("Software", [Table("Versions", ["Package", "Version"], versions, left=2)]),
    ]
    reporting = Section(
        "Reporting checklist", [checklist(view), Paragraph(f"The items are those of: {TRIPOD}", "note")]
    )
    return paper, Document(f"{title}: supplement", "", [reporting, *parts, *closing], prefix="S")


def _supplement(view: View) -> Iterator[tuple[str, list[Block]]]:
    notes = [note for note in distinct(row.fact for row in view.rows(NoteRow) if not row.model) if note]
    warnings = [sentence(row.evidence) for row in view.rows(CheckRow)]
    parts: dict[str, list[Block]] = {
        "Participants": [*follow_up.summary(view), *table_one.by_outcome(view), *table_one.by_sample(view)],
        "How the data were read": [Bullets(notes)] if notes else [],
        "Warnings from the analysis": [Bullets(warnings)] if warnings else [],
        "Performance of all models": [*_tables(performance.blocks(view)), *validation.differences(view)],
        "Claims about predictors": list(_tables(claims.blocks(view))),
        "Importance and effects": _unfolded(
            [
                *importance.blocks(view),
                *effects.blocks(view),
                *importance.pairs(view),
                *splines.blocks(view),
                *shapes.blocks(view),
            ]
        ),
        "Scores of the explanations": _scores(view),
        "Sensitivity analyses": _unfolded([*sensitivity.noise(view), *sensitivity.blocks(view)]),
    }
    return ((name, blocks) for name, blocks in parts.items() if blocks)


def _tables(blocks: Sequence[Block]) -> Iterator[Table]:
    for block in blocks:
        if isinstance(block, Table):
            yield block
        elif isinstance(block, Section | Choice):
            yield from _tables(block.blocks if isinstance(block, Section) else block.options)


def _unfolded(blocks: Sequence[Block]) -> list[Block]:
    """Without what the page hides, or leaves out since a table says the same."""
    return [
        replace(block, blocks=_unfolded(block.blocks)) if isinstance(block, Section) else block
        for block in blocks
        if not (isinstance(block, Section) and block.folded)
        and not (isinstance(block, Figure) and not block.on_page)
    ]


def _scores(view: View) -> list[Block]:
    rows = [
        row
        for row in view.rows(SummaryRow)
        if row.has_value and not view.is_control(row.versus or row.explainer)
    ]
    lines = [
        [
            metric_title(metric),
            view.who_and_unit(same[0]),
            estimate(same[0].mean, same[0].ci_low, same[0].ci_high),
            f"{same[0].n:,}",
        ]
        for metric, own in grouped(rows, "metric").items()
        for same in grouped(own, "model", "explainer", "versus").values()
    ]
    caption = "Each metric at its first setting, with 95% intervals"
    return [Table(caption, ["Metric", "Explainer", "Mean", "Records"], lines, left=2)] if lines else []  # type: ignore[arg-type]
