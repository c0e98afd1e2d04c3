"""Finding the table in a grid: its header, and the titles, units and footers that are no data."""

import re
from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.core.wording import counted, shortened
from tabxai.data.reading.grid import Grid, is_filled, text_of
from tabxai.data.reading.profile import Look, RowProfile
from tabxai.data.reading.table import ReadOptions, fold

_MOST_ABOVE = 50  # rows searched for the header
_MOST_BELOW = 20
_STRETCH = 100
_SUMMARY = re.compile(
    r"((grand|sub) ?)?(totals?|totale?|totaal|sum|summe|gesamt|mean|average|mittelwert|moyenne|median|sd|stdev"
    r"|min|max|minimum|maximum|count)\b[:.]?( ?\(.*\))?"
)


@dataclass(frozen=True)
class Body:
    """The data rows. A name may be empty or repeated."""

    names: list[str]
    cells: Array
    lines: Array
    notes: list[str]
    how: str


def find_body(grid: Grid, name: str, options: ReadOptions) -> Body:
    n_rows = len(grid.cells)
    start = min(_MOST_ABOVE, n_rows // 2)
    profile = RowProfile(grid.cells, range(start, min(start + _STRETCH, n_rows)))
    notes: list[str] = []
    header, first = _header(grid, profile, name, options, notes)
    _note_skipped(grid, range(first if header is None else header), "above the table", notes)
    if header is None:
        names = [f"column_{at + 1}" for at in range(grid.cells.shape[1])]
    else:
        names = [text_of(cell) for cell in grid.cells[header]]
        while not options.whole and first < min(n_rows - 1, header + 3) and _is_units(profile.look(first)):
            first += 1
        _note_skipped(grid, range(header + 1, first), "of units or labels under the header", notes)
        _borrow_names(names, grid, profile, header, first)
    end = n_rows if options.whole else _end(grid, first)
    _note_skipped(grid, range(end, n_rows), "below the table", notes)

    rows = np.arange(first, end)
    if header is not None:
        alike = rows[grid.cells[first:end, 0] == grid.cells[header, 0]]
        repeats = alike[(grid.cells[alike] == grid.cells[header]).all(axis=1)]
        _note_skipped(grid, repeats.tolist(), "with the header again", notes)
        rows = np.setdiff1d(rows, repeats)
    if not len(rows):
        raise InputError(f"{name} has column names but no rows under them.")
    if grid.widths is not None:
        names = _check_widths(grid, grid.widths, names, header, rows, name, notes)
    cells = np.asfortranarray(grid.cells[rows])
    used = [
        at
        for at in range(len(names))
        if (header is not None and is_filled(grid.cells[header, at])) or any(map(is_filled, cells[:, at]))
    ]
    if len(used) == 1 and options.separator is None and re.search(r"([,;\t]).*\1", names[used[0]]):
        raise InputError(
            f"{name} has each row in a single cell, as in {names[used[0]][:40]!r}. "
            "Part it with a spreadsheet's Text to Columns, and save it again."
        )
    if header is None and options.header is None:
        notes.append(
            f"Found no column names, and called the columns {names[used[0]]} to {names[used[-1]]}; "
            "--header LINE names the line that holds them."
        )
    how = "no header" if header is None else f"header in line {grid.lines[header]}"
    return Body(
        [names[at] for at in used],
        cells if len(used) == len(names) else cells[:, used],
        grid.lines[rows],
        notes,
        how,
    )


def _header(
    grid: Grid, profile: RowProfile, name: str, options: ReadOptions, notes: list[str]
) -> tuple[int | None, int]:
    """The header's row, if any, and the row after it or else the first of the data."""
    if options.header == 0:
        return None, 0
    if options.header is not None:
        if options.header not in grid.lines:
            raise InputError(f"--header names line {options.header} of {name}, which holds nothing.")
        row = int(np.searchsorted(grid.lines, options.header))
        return row, row + 1
    top = range(min(_MOST_ABOVE, len(grid.cells)))
    if options.whole or len(grid.cells) == 1:
        row = next((at for at in top if set(options.needed) <= set(map(fold, grid.cells[at]))), 0)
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
    below = range(min(row + 1, len(grid.cells) - 1), min(row + 10 * _STRETCH, len(grid.cells)))
    look = RowProfile(grid.cells, below).look(row)
    if not look.usual:
        return row, row + 1
    if (
        (look.odd and not look.known and look.distinct == look.filled)
        or look.words > 1
        or _counts_up(grid.cells[row])
    ):
        notes.append(
            f"Took line {grid.lines[row]} for the column names, though it looks partly like data; "
            "--header none overrules that."
        )
        return row, row + 1
    return None, row


def _is_title(grid: Grid, row: int, look: Look, profile: RowProfile) -> bool:
    if grid.widths is not None:
        width = np.median(grid.widths[row : row + _STRETCH])
        is_comment = grid.cells[row, 0].startswith("#") and grid.widths[row] != width
        if is_comment or (grid.widths[row] <= width / 2 and not look.usual):
            return True
    return look.filled == 1 and profile.filled > 1 and not look.usual


def _counts_up(cells: Array) -> bool:
    """Names such as 0, 1, 2, which pandas gives the columns of an array."""
    texts = [text_of(cell).strip() for cell in cells if is_filled(cell)]
    return len(texts) > 2 and texts == [str(at) for at in range(len(texts))]


def _is_units(look: Look) -> bool:
    if look.dashes and not look.usual and look.dashes + look.words == look.filled:
        return True
    return look.words > 4 * look.usual and (look.words > 1 or look.novel > 0 or look.gaps > 0)


def _borrow_names(names: list[str], grid: Grid, profile: RowProfile, header: int, first: int) -> None:
    """In a header of two rows, a column may have its name in the other one."""
    others = list(range(header + 1, first))
    if header and grid.lines[header - 1] == grid.lines[header] - 1:
        above = profile.look(header - 1)
        others += [header - 1] if not (above.usual or _is_title(grid, header - 1, above, profile)) else []
    for row in others:
        for at, cell in enumerate(grid.cells[row]):
            names[at] = names[at] if names[at].strip() else text_of(cell)


def _end(grid: Grid, first: int) -> int:
    """The row at which the footer starts."""
    n_rows = len(grid.cells)
    if n_rows - first < 3:
        return n_rows
    lowest = max(first + (n_rows - first + 1) // 2, n_rows - _MOST_BELOW)
    profile = RowProfile(grid.cells, range(max(first, lowest - _STRETCH), lowest))
    is_spaced = np.median(np.diff(grid.lines[first:lowest])) > 1
    end = n_rows
    for row in range(n_rows - 1, lowest - 1, -1):
        look = profile.look(row)
        opening = fold(text_of(next(filter(is_filled, grid.cells[row]))))
        is_summary = bool(_SUMMARY.fullmatch(opening)) and not look.known
        is_remark = look.filled == 1 and not look.usual and (look.words or re.search(r"[ :`*#]", opening))
        if is_summary or (is_remark and profile.filled > 1 and end == row + 1):
            end = row
        elif look.gaps < 0.5:
            break
        if grid.lines[row] > grid.lines[row - 1] + 1 and not is_spaced:
            end = row
    return end


def _check_widths(
    grid: Grid, widths: Array, names: list[str], header: int | None, rows: Array, name: str, notes: list[str]
) -> list[str]:
    """A row with a field too many has its values in the wrong columns."""
    usual = int(np.bincount(widths[rows]).argmax())
    width = usual if header is None else int(widths[header])
    n_named = min(width, max(at + 1 for at, title in enumerate(names) if title.strip()))
    spilt = [row for row in rows[widths[rows] > width] if any(map(is_filled, grid.cells[row, n_named:]))]
    if spilt and (widths[rows] == width + 1).all() and len(set(grid.cells[rows, 0])) == len(rows):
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
        (widths[rows] < n_named, "Took the last cells for missing in {} with too few fields: {}."),
        (widths[rows] > max(width, usual), "Skipped empty fields too many at the end of {}: {}."),
    ):
        if is_odd.any():
            lines = grid.lines[rows[is_odd]].tolist()
            notes.append(what.format(counted(len(lines), "line"), shortened(lines)))
    return names


def _note_skipped(grid: Grid, rows: range | list[int], where: str, notes: list[str]) -> None:
    if rows:
        lines = grid.lines[list(rows)].tolist()
        opening = " ".join(text_of(cell).strip() for cell in grid.cells[rows[0], :50] if is_filled(cell))
        shown = opening if len(opening) <= 40 else opening[:37] + "..."
        notes.append(f"Skipped {counted(len(lines), 'line')} {where} ({shortened(lines, 5)}: {shown!r}).")
