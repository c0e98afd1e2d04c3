"""Which sections a run's report has, and in what order."""

from collections.abc import Sequence
from dataclasses import replace

from tabxai.core.errors import check_whole
from tabxai.core.wording import counted, joined
from tabxai.report.document import Block, Choice, Document, Paragraph, Section
from tabxai.report.layout import SECTIONS, Maker
from tabxai.report.sections import comparison, follow_up, methods, overview
from tabxai.report.view import View
from tabxai.results.run import Run
from tabxai.results.sharing.shareable import shareable

_AGGREGATES = "This report holds aggregates only, and no patient's row."
_ROWS = (
    "This report holds patient data: up to {} in full, any training rows that their explanations name, and a dot "
    "for every explained row. Share it with care."
)
_PUBLIC_ROWS = "This report shows single rows of the built-in data, which is public."


def views_of(run: Run, show_rows: int | None = None, model: str | None = None) -> list[View]:
    if show_rows is None:
        show_rows = run.manifest["settings"]["show_rows"]
    check_whole("show_rows", show_rows, low=0)
    run = shareable(run, with_rows=bool(show_rows))
    return [View(run, facts, model, show_rows) for facts in run.datasets]


def series_of(views: Sequence[View]) -> list[list[View]]:
    """Group the data sets that are one table's horizons and landmarks, with the latest last."""
    series: dict[tuple[str, bool], list[View]] = {}
    for view in views:
        series.setdefault((view.facts.table or view.name, bool(view.facts.selected_from)), []).append(view)
    return list(series.values())


def run_document(run: Run, show_rows: int | None = None) -> Document:
    views = views_of(run, show_rows)
    sections = [
        Section(title, blocks) for title, makers in SECTIONS.items() if (blocks := _for_each(views, makers))
    ]
    if len(views) > 1:
        sections[0] = replace(sections[0], blocks=[*overview.warning_counts(views), *sections[0].blocks])
        sections.insert(
            1, Section("Data sets side by side", [*follow_up.over_time(views), *comparison.blocks(views)])
        )
    sections.append(Section("Methods", methods.blocks(views)))
    shown = views[0].show_rows
    is_public = all(view.facts.built_in for view in views)
    rows = counted(shown, "row") + (" of each data set" if len(views) > 1 else "")
    notice = _AGGREGATES if not shown else _PUBLIC_ROWS if is_public else _ROWS.format(rows)
    title = (
        "Does the model hold for these patients?"
        if run.validates
        else "How far can these explanations be trusted?"
    )
    return Document(title, _subtitle(views), sections, notice, bool(shown))


def notebook_blocks(run: Run) -> list[Block]:
    return [Section(_subtitle([view]), overview.blocks(view)) for view in views_of(run, 0)]


def _for_each(views: Sequence[View], makers: Sequence[Maker]) -> list[Block]:
    parts = [[block for make in makers for block in make(view)] for view in views]
    if len(views) == 1 or all(part == parts[0] for part in parts):
        return parts[0]
    absent = [Paragraph("This data set has nothing for this section.")]
    return [
        Choice(
            "Data set", [Section(view.name, part or absent) for view, part in zip(views, parts, strict=True)]
        )
    ]


def _subtitle(views: Sequence[View]) -> str:
    if len(views) > 1:
        return joined(view.name for view in views)
    facts = views[0].facts
    sizes = (counted(facts.n_rows, "row"), counted(views[0].n_candidates, "feature"))
    return " · ".join((facts.name, f"outcome “{facts.target}”", *sizes))
