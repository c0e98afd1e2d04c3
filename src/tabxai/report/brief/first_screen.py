"""The answer as a terminal shows it."""

from collections.abc import Sequence
from pathlib import Path

from tabxai.core.wording import counted
from tabxai.report.document import Block, Cell, Paragraph, Section
from tabxai.report.sections.overview import as_block, explained
from tabxai.report.view import View
from tabxai.results.answer.summary import answer
from tabxai.results.answer.trust import trust_words


def first_screen(series: Sequence[View], folder: Path) -> list[Block]:
    """The answer for the last of one table's horizons or landmarks, and for its first leading model."""
    *earlier, view = series
    if not (models := explained(view)):
        return [Section(_heading(view), [Paragraph("The model that was to be explained has no results.")])]
    summary = answer(view, models[0], folder, earlier)
    trust = trust_words(view, summary.explainers, models[0])
    others = [Paragraph("The report has the answer for each of the other models.")] if models[1:] else []
    return [Section(_heading(view), [as_block(summary, [Cell(trust)] if trust else []), *others])]


def _heading(view: View) -> str:
    facts = view.facts
    name = view.name if facts.selected_from else facts.table or view.name
    moment = f" at {' and '.join(facts.landmarks)}" if facts.landmarks else ""
    source = "" if view.run.validates else f" from {counted(view.n_candidates, 'feature')}"
    return f"{name}: predicting “{view.outcome}”{moment}{source}, in {counted(facts.n_rows, 'row')}"
