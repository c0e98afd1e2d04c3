"""The manuscript's supplement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tabxai.core.wording import sentence
from tabxai.report.document import Block, Bullets, Figure, Section, Table, walk
from tabxai.report.manuscript import probast, tripod
from tabxai.report.manuscript.draft import Draft, prose
from tabxai.report.manuscript.explanation_methods import details
from tabxai.report.sections import (
    claim_effects,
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
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.claims.sentences import DETAILS
from tabxai.results.grouping import distinct, grouped
from tabxai.results.headlines import at_main_setting
from tabxai.results.records import AssociationRow, CheckRow, NoteRow, PerformanceRow, SummaryRow
from tabxai.results.store.models import HOLDS
from tabxai.scoring.status import MEASURED


def supplement(draft: Draft, views: Sequence[View]) -> list[Section]:
    """The supplement's sections. Write the paper first, since the tables and figures that it cites lead here."""
    parts: dict[str, Sequence[Block]] = {
        "Tables and figures that the paper cites": draft.exhibits.supplementary,
        "Reporting checklist": tripod.checklists(draft),
        "Risk of bias": probast.questions(draft),
        "The models": _settings(draft.view),
    }
    for view in views:
        parts |= {
            f"{view.name}: {name}" if views[1:] else name: blocks for name, blocks in _of_dataset(draft, view)
        }
    versions = [[name, version] for name, version in draft.view.run.manifest["versions"].items()]
    parts |= {
        "Importance over time": follow_up.over_time(views),
        "Limits of the explanations": [Bullets(limits(views))] if draft.view.explained else [],
        "Software": [Table("Versions", ["Package", "Version"], versions, left=2)],
    }
    return [Section(title, blocks) for title, blocks in parts.items() if blocks]


def _settings(view: View) -> list[Block]:
    budgets = {row.model: row.note for row in view.rows(NoteRow) if row.note.startswith("Training budget: ")}
    lines = [
        [view.model_title(row.model), f"{sentence(settings)} {budgets.get(row.model, '')}".strip()]
        for row in view.rows(PerformanceRow)
        if row.status == MEASURED and (settings := view.run.models[row.model].settings)
    ]
    return [Table("The settings of each model", ["Model", "Settings"], lines, left=2)] if lines else []


def _of_dataset(draft: Draft, view: View) -> Iterator[tuple[str, list[Block]]]:
    facts = distinct(row.fact for row in view.rows(NoteRow) if not row.model)
    notes = [note for note in facts if note and not note.startswith(HOLDS)]  # that one is about our files
    warnings = [sentence(row.evidence) for row in view.rows(CheckRow)]
    parts: dict[str, list[Block]] = {
        "Participants": [*follow_up.summary(view), *table_one.by_outcome(view), *table_one.by_sample(view)],
        "How the data were read": [Bullets(notes)] if notes else [],
        "Warnings from the analysis": [Bullets(warnings)] if warnings else [],
        "Performance of all models": _tables([*performance.blocks(view), *validation.differences(view)]),
        "Claims about predictors": [*claim_effects.table(view, view.rows(AssociationRow))]
        if draft.is_small
        else [*prose(*view.conclusions(view.leading[0], DETAILS)), *_tables(claims.blocks(view))],
    }
    if view.explained:
        drawn = (importance.blocks, effects.blocks, importance.pairs, splines.blocks, shapes.blocks)
        parts |= {
            "Importance and effects": _unfolded([block for make in drawn for block in make(view)]),
            "Scores of the explanations": [*prose(*details(view)), *_scores(view)],
            "Sensitivity analyses": _unfolded([*sensitivity.noise(view), *sensitivity.blocks(view)]),
        }
    return ((name, blocks) for name, blocks in parts.items() if blocks)


def _tables(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in walk(blocks) if isinstance(block, Table)]


def _unfolded(blocks: Sequence[Block]) -> list[Block]:
    """The blocks without folded sections, and without the figures that only repeat a table."""
    return [
        replace(block, blocks=_unfolded(block.blocks)) if isinstance(block, Section) else block
        for block in blocks
        if not (isinstance(block, Section) and block.folded)
        and not (isinstance(block, Figure) and not block.on_page)
    ]


def _scores(view: View) -> list[Block]:
    rows = [
        row
        for row in at_main_setting(view.rows(SummaryRow))
        if row.has_value and not view.is_control(row.versus or row.explainer)
    ]
    lines = [
        [
            metric_title(metric),
            view.who_and_unit(same[0]),
            estimate(same[0].mean, same[0].ci_low, same[0].ci_high),
            f"{same[0].n:,}",
        ]
        for metric, metric_rows in grouped(rows, "metric").items()
        for same in grouped(metric_rows, "model", "explainer", "versus").values()
    ]
    caption = "Each metric at its main setting, with 95% intervals"
    return [Table(caption, ["Metric", "Explainer", "Mean", "Records"], lines, left=2)] if lines else []  # type: ignore[arg-type]
