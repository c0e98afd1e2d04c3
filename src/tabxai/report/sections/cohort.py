"""Who is in the data: rows in and out, and each column by outcome."""

import math
from collections import Counter
from collections.abc import Sequence

from tabxai.core.wording import NO_VALUE, counted, measurement, percent
from tabxai.report.document import Block, Bullets, Cell, Paragraph, Section, Table, Tiles
from tabxai.report.view import FEWEST_IN_A_BIN, View
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import CohortRow, NoteRow

_MOST_FEATURES = 300
_MOST_OUTCOMES = 10
_WITHHELD = "withheld"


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
    return [
        Tiles(tiles),
        Paragraph(f"The test rows come from {facts.split}."),
        *_table(view),
        *_notes(view),
    ]


def _cell(line: CohortRow | None, *, is_withheld: bool) -> Cell:
    if line is None:
        return Cell(NO_VALUE)
    if is_withheld:
        return Cell(_WITHHELD, tone="muted")
    if line.level:
        return Cell(percent(line.share))
    if math.isnan(line.median):
        return Cell(NO_VALUE)
    return Cell(f"{measurement(line.median)} ({measurement(line.q1)} to {measurement(line.q3)})")


def _row(
    view: View, lines: Sequence[CohortRow], outcomes: Sequence[str], known: Counter[str], is_first: bool
) -> list[str | Cell]:
    """`known` counts, by outcome, the rows in which the feature has a value."""
    of_outcome = {line.outcome: line for line in lines}
    line = lines[0]  # that of all rows
    unit = view.column(line.feature).unit
    title = view.feature_title(line.feature) + (
        f" = {line.level}" if line.level else (f" ({unit})" if unit else "")
    )
    missing = Cell(percent(line.missing) if is_first else "", tone="" if line.missing else "muted")
    fewest = 0 if view.show_rows else FEWEST_IN_A_BIN
    cells = (_cell(of_outcome.get(outcome), is_withheld=0 < known[outcome] < fewest) for outcome in outcomes)
    return [title, *cells, missing]


def _known(lines: Sequence[CohortRow]) -> Counter[str]:
    return Counter(
        {outcome: sum(line.n for line in same) for outcome, same in grouped(lines, "outcome").items()}
    )


def _size(lines: Sequence[CohortRow]) -> int:
    """The rows of one outcome, of which the table counts only those with a value."""
    fullest = min(lines, key=lambda line: line.missing)
    known = sum(line.n for line in lines if line.feature == fullest.feature)
    return round(known / (1 - fullest.missing)) if known else 0


def _table(view: View) -> list[Block]:
    lines = view.rows(CohortRow)
    if not lines:
        return []
    outcomes = distinct(["", *(line.outcome for line in lines)])[: 1 + _MOST_OUTCOMES]
    features = list(grouped(lines, "feature").values())
    rows = [
        _row(view, same, outcomes, _known(feature), at == 0)
        for feature in features[:_MOST_FEATURES]
        for at, same in enumerate(grouped(feature, "level").values())
    ]
    sizes = {outcome: _size(same) for outcome, same in grouped(lines, "outcome").items()}
    header = [
        "Feature",
        *(f"{outcome or 'All'} (n = {sizes.get(outcome, 0):,})" for outcome in outcomes),
        "Missing",
    ]
    is_cut = len(features) > _MOST_FEATURES or len(sizes) > len(outcomes)
    note = "Numbers: median (quartiles). Categories: share of the rows that have a value."
    if any(isinstance(cell, Cell) and cell.text == _WITHHELD for row in rows for cell in row):
        note += f" Withheld: a summary of fewer than {FEWEST_IN_A_BIN} rows would show single patients."
    note += " The table is cut short here; cohort.csv has all of it." if is_cut else ""
    caption = f"The features by “{view.facts.target}”" if len(outcomes) > 1 else "The features"
    return [Table(caption, header, rows, note=note, first_rows=12)]


def _subject(view: View, note: NoteRow) -> str:
    return (f"{view.title(note.explainer)} on " if note.explainer else "") + view.model_title(note.model)


def _notes(view: View) -> list[Block]:
    notes = distinct(
        (f"{_subject(view, line)}: " if line.model else "") + line.note for line in view.rows(NoteRow)
    )
    title = f"What was assumed, changed or left out ({counted(len(notes), 'note')})"
    return [Section(title, [Bullets(notes)], folded=len(notes) > 6)] if notes else []
