"""Finding the table in a grid: its header, and the titles, units and footers that are no data."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.wording import Note, counted, shortened
from tabxai.data.reading.distinct import Distinct
from tabxai.data.reading.footer import footer_start
from tabxai.data.reading.grid import Grid, equals, is_filled, text_of
from tabxai.data.reading.profile import STRETCH, Look, RowProfile
from tabxai.data.reading.table import ReadOptions, fold
from tabxai.data.reading.words import unit_in

_MOST_ABOVE = 50  # rows searched for the header


@dataclass(frozen=True)
class Body:
    """The data rows. A name may be empty or repeated."""

    grid: Grid
    rows: Array
    columns: Array  # the place in the grid of each name
    names: list[str]
    units: list[str]  # per name, from a row under the header; else empty
    notes: list[str]
    how: str


def find_body(grid: Grid, name: str, options: ReadOptions) -> Body:
    n_rows = len(grid)
    start = min(_MOST_ABOVE, n_rows // 2)
    profile = RowProfile(grid, range(start, min(start + STRETCH, n_rows)))
    notes: list[str] = []
    header, first = _header(grid, profile, name, options, notes)
    if header is None:
        _note_skipped(grid, range(first), "above the table", notes)
        names, units = [f"column_{at + 1}" for at in range(grid.width)], [""] * grid.width
    else:
        first += not options.whole and first < n_rows - 1 and _repeats_under_headings(grid, header)
        while not options.whole and first < min(n_rows - 1, header + 3) and _is_units(profile.look(first)):
            first += 1
        names, units = _names(grid, profile, header, first, notes)
    end = n_rows if options.whole else footer_start(grid, first, notes)
    _note_skipped(grid, range(end, n_rows), "below the table", notes)

    rows = np.arange(first, end)
    if header is not None:
        alike = rows[equals(grid.column(rows, 0), grid.row(header)[0])]
        repeats = [row for row in alike.tolist() if (grid.row(row) == grid.row(header)).all()]
        _note_skipped(grid, repeats, "with the header again", notes)
        rows = np.delete(rows, np.searchsorted(rows, repeats))
    if not len(rows):
        raise InputError(f"{name} has column names but no rows under them.")
    if grid.is_delimited:
        names = _check_widths(grid, names, header, rows, name, notes)
    titles = [""] * grid.width if header is None else grid.row(header)
    used = [
        at
        for at, title in enumerate(titles)
        if is_filled(title) or any(map(is_filled, Distinct(grid.column(rows, at)).cells))
    ]
    if len(used) == 1 and options.separator is None and re.search(r"([,;\t]).*\1", names[used[0]]):
        raise InputError(
            f"{name} has each row in a single cell, as in {names[used[0]][:40]!r}. "
            "Part it with a spreadsheet's Text to Columns, and save it again."
        )
    if header is None and options.header is None:
        notes.append(
            Note(
                f"Found no column names, and called the columns {names[used[0]]} to {names[used[-1]]}.",
                "--header LINE names the line that holds them.",
            )
        )
    how = "no header" if header is None else f"header in line {grid.lines[header]}"
    return Body(
        grid, rows, np.array(used), [names[at] for at in used], [units[at] for at in used], notes, how
    )


def _header(
    grid: Grid, profile: RowProfile, name: str, options: ReadOptions, notes: list[str]
) -> tuple[int | None, int]:
    """The header's row or None, and the first row that may hold data."""
    if options.header == 0:
        return None, 0
    if options.header is not None:
        if options.header not in grid.lines:
            raise InputError(f"--header names line {options.header} of {name}, which holds nothing.")
        row = int(np.searchsorted(grid.lines, options.header))
        return row, row + 1
    top = range(min(_MOST_ABOVE, len(grid)))
    if options.whole or len(grid) == 1:
        row = next((at for at in top if set(options.needed) <= set(map(fold, grid.row(at)))), 0)
        return row, row + 1

    looks: dict[int, Look] = {}
    for row in top:
        look = profile.look(row)
        if _is_title(grid, row, look, profile):
            continue
        looks[row] = look
        if look.usual > look.odd and look.filled >= 0.8 * profile.filled:
            break
    if not looks:
        return 0, 1
    named = [
        row
        for row, look in looks.items()
        if look.odd > look.usual
        and (look.words or not profile.has_numbers)
        and look.filled > profile.filled / 2
    ]
    if named:
        most = max(looks[row].distinct for row in named)
        best = [row for row in named if looks[row].distinct >= 0.8 * most]
        # Of two rows that could be the header, the one that an empty line parts from the data is not.
        is_apart = np.diff(grid.lines[best]) > np.diff(best)
        row = best[int(np.flatnonzero(is_apart)[-1]) + 1 if is_apart.any() else 0]
        return row, row + 1

    row = next(iter(looks))
    # A rare category must not pass for a name, so more rows are consulted.
    below = range(min(row + 1, len(grid) - 1), min(row + 10 * STRETCH, len(grid)))
    look = RowProfile(grid, below).look(row)
    if not look.usual:
        return row, row + 1
    if (
        (look.odd and not look.known and look.distinct == look.filled)
        or look.words > 1
        or _counts_up(grid.row(row))
    ):
        notes.append(
            Note(
                f"Took line {grid.lines[row]} for the column names, though it looks partly like data.",
                "--header none overrules that.",
            )
        )
        return row, row + 1
    return None, row


def _is_title(grid: Grid, row: int, look: Look, profile: RowProfile) -> bool:
    if grid.is_delimited:
        width = np.median(grid.widths[row : row + STRETCH])
        is_comment = grid.row(row)[0].startswith("#") and grid.widths[row] != width
        if is_comment or (grid.widths[row] <= width / 2 and not look.usual):
            return True
    return look.filled == 1 and profile.filled > 1 and not look.usual


def _counts_up(cells: Array) -> bool:
    """Whether the cells are 0, 1, 2 and so on, the names that pandas gives the columns of an array."""
    texts = [text_of(cell).strip() for cell in cells if is_filled(cell)]
    return len(texts) > 2 and texts == [str(at) for at in range(len(texts))]


def _is_units(look: Look) -> bool:
    if look.dashes and not look.usual and look.dashes + look.words == look.filled:
        return True
    return look.words > 4 * look.usual and (look.words > 1 or look.novel > 0 or look.gaps > 0)


def _names(
    grid: Grid, profile: RowProfile, header: int, first: int, notes: list[str]
) -> tuple[list[str], list[str]]:
    """The columns' names and units. In a header of two rows, a name may stand in the other row, or in both."""
    around = list(range(header + 1, first))
    if header and grid.lines[header - 1] == grid.lines[header] - 1:
        above = profile.look(header - 1)
        around += [header - 1] if not (above.usual or _is_title(grid, header - 1, above, profile)) else []
    texts = {row: [text_of(cell) for cell in grid.row(row)] for row in (header, *around)}
    names = texts[header]
    joined: list[int] = []
    for row in around:
        upper, lower = sorted((header, row))
        if (
            lower == upper + 1
            and not joined
            and (spanned := _spanned(texts[upper], texts[lower], upper == header))
        ):
            names, joined = spanned, [upper, lower]
            example = next(
                (name for name in spanned if name not in (*texts[upper], *texts[lower])), spanned[-1]
            )
            notes.append(
                f"Joined the names in lines {grid.lines[upper]} and {grid.lines[lower]}, as in {example!r}."
            )
    for row in around:
        names = [name if name.strip() else other for name, other in zip(names, texts[row], strict=True)]
    under = [row for row in range(header + 1, first) if row not in joined]
    _note_skipped(grid, [row for row in range(header) if row not in joined], "above the table", notes)
    _note_skipped(grid, under, "of units or labels under the header", notes)
    return names, [unit_in(text) for text in texts[under[0]]] if under else [""] * grid.width


def _repeats_under_headings(grid: Grid, header: int) -> bool:
    """Whether the next row has the same labels, such as the weeks 0, 6 and 12, under two headings that span columns."""
    starts, below = [at for at, cell in enumerate(grid.row(header)) if is_filled(cell)], grid.row(header + 1)
    spans = Counter(tuple(below[start:stop]) for start, stop in pairwise([*starts, grid.width]))
    return any(count > 1 and len(set(labels)) == len(labels) > 1 for labels, count in spans.items())


def _spanned(upper: list[str], lower: list[str], has_gaps_filled: bool) -> list[str] | None:
    """Names such as "Week 12 SBP", if headings span several columns.

    Names that are all different stand alone, unless the upper row is the header, whose gaps they would fill.
    """
    upper, lower = ([text.strip() for text in row] for row in (upper, lower))
    headings = pd.Series(upper).replace("", None).ffill().fillna("").tolist()
    uses = Counter(filter(None, lower))
    recurs = [bool(heading) and uses[name] > 1 for heading, name in zip(headings, lower, strict=True)]
    spans = Counter(heading for heading, name in zip(headings, lower, strict=True) if name)
    grouped = {heading for heading in compress(headings, recurs) if spans[heading] > 1}
    wide = {heading for heading, count in spans.items() if heading and count > 1}
    if has_gaps_filled and not grouped and len(wide) > 1 and "" in upper:
        return [name or upper_cell for upper_cell, name in zip(upper, lower, strict=True)]
    # A merged heading has no end in a text file, so a later name that stands only once keeps to itself.
    names = [
        f"{heading} {name}" if name and (is_shared or (upper_cell in grouped)) else name or upper_cell
        for heading, upper_cell, name, is_shared in zip(headings, upper, lower, recurs, strict=True)
    ]
    filled = list(filter(None, names))
    return names if grouped and len(set(filled)) == len(filled) else None


def _check_widths(
    grid: Grid, names: list[str], header: int | None, rows: Array, name: str, notes: list[str]
) -> list[str]:
    """Refuse rows with too many fields, whose values would land in the wrong columns. Return the column names."""
    widths = grid.widths
    usual = int(np.bincount(widths[rows]).argmax())
    width = usual if header is None else int(widths[header])
    n_named = min(width, max(at + 1 for at, title in enumerate(names) if title.strip()))
    spilt = [row for row in rows[widths[rows] > width] if any(map(is_filled, grid.row(row)[n_named:]))]
    if spilt and (widths[rows] == width + 1).all() and len(Distinct(grid.column(rows, 0)).cells) == len(rows):
        notes.append(
            "The header has one name too few; took the first column for row names, as R writes them."
        )
        return ["row", *names[:-1]]
    if spilt:
        raise InputError(
            f"Line {grid.lines[spilt[0]]} of {name} has {widths[spilt[0]]} fields, where {width} are expected. Put "
            "quotes round a value that holds the separator, or give --separator or --header."
        )
    for is_odd, what in (
        (widths[rows] < n_named, "Took the last cells for missing in {} with too few fields"),
        (widths[rows] > max(width, usual), "Skipped empty fields too many at the end of {}"),
    ):
        if is_odd.any():
            lines = grid.lines[rows[is_odd]].tolist()
            in_full = f"{what.format(counted(len(lines), 'line'))}: {shortened(lines)}."
            notes.append(Note(f"{what.format('lines')}.", in_full=in_full))
    return names


def _note_skipped(grid: Grid, rows: range | list[int], where: str, notes: list[str]) -> None:
    if rows:
        lines = grid.lines[list(rows)].tolist()
        opening = " ".join(text_of(cell).strip() for cell in grid.row(rows[0])[:50] if is_filled(cell))
        shown = opening if len(opening) <= 40 else opening[:37] + "..."
        fact = f"Skipped {counted(len(lines), 'line')} {where}"
        notes.append(Note(f"{fact}.", in_full=f"{fact} ({shortened(lines, 5)}: {shown!r})."))
