"""Who is in the data: rows in and out, and each column by outcome."""

from tabxai.core.wording import counted
from tabxai.report.document import Block, Bullets, Paragraph, Section, Tiles
from tabxai.report.sections import follow_up
from tabxai.report.sections.table_one import by_outcome, by_sample
from tabxai.report.view import View
from tabxai.results.answer.model import kept_model_words
from tabxai.results.grouping import distinct
from tabxai.results.records import NoteRow


def blocks(view: View) -> list[Block]:
    facts = view.facts
    left_out = facts.n_read - facts.n_rows
    first = "in the first split" if facts.n_splits > 1 else ""
    tiles = [
        ("Rows read", f"{facts.n_read:,}", f"{left_out:,} left out" if left_out else "none left out"),
        (
            "Rows used",
            f"{facts.n_rows:,}",
            counted(facts.n_groups, "group") if facts.n_groups else "",
        ),
        ("Training rows", f"{facts.n_train:,}", first),
        ("Test rows", f"{facts.n_test:,}", first),
        ("Rows explained", f"{facts.n_explained:,}", ""),
    ]
    split = f"The test rows come from {facts.split}. {kept_model_words(view)}".strip()
    if view.run.validates:
        tiles, split = [*tiles[:2], tiles[-1]], "All rows test the model."
    return [
        Tiles(tiles),
        Paragraph(split),
        *follow_up.summary(view),
        *by_outcome(view),
        *by_sample(view),
        *_notes(view),
    ]


def _subject(view: View, note: NoteRow) -> str:
    return (f"{view.title(note.explainer)} on " if note.explainer else "") + view.model_title(note.model)


def _notes(view: View) -> list[Block]:
    notes = distinct(
        (f"{_subject(view, line)}: " if line.model else "") + line.note for line in view.rows(NoteRow)
    )
    title = f"What was assumed, changed or left out ({counted(len(notes), 'note')})"
    return [Section(title, [Bullets(notes)], folded=len(notes) > 6)] if notes else []
