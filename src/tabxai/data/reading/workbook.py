"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from datetime import timedelta
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tabxai.core.errors import InputError, listed, unknown
from tabxai.core.wording import Note, counted
from tabxai.data.reading.extent import scan_sheets
from tabxai.data.reading.grid import Grid
from tabxai.data.reading.layout import Body, find_body
from tabxai.data.reading.table import ReadOptions, check_size, damaged, fold


def read_workbook(content: bytes, name: str, options: ReadOptions, notes: list[str]) -> tuple[Body, str]:
    """The table and the name of its sheet."""
    try:
        count, n_errors = scan_sheets(content, name)
        if n_errors:
            note = Note("{} with an error such as #DIV/0!, and such cells are read as missing.")
            notes.append(note.detailed(f"{name} has cells", f"{name} has {counted(n_errors, 'cell')}"))
        if count:
            note = Note(
                "{} with no stored value, and such cells are read as missing.",
                "Open it in a spreadsheet program and save it again.",
            )
            notes.append(note.detailed(f"{name} has formulas", f"{name} has {counted(count, 'formula')}"))
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            bodies, errors = {}, []
            for sheet in _sheets(book, name, options.sheet):
                where = f"sheet {sheet!r} of {name}"
                rows = _rows(book.get_sheet_by_name(sheet), where, notes)
                try:
                    grid = Grid.of_sheet(rows, f"The {where}")
                    bodies[sheet] = find_body(grid, f"The {where}", options)
                except InputError as error:
                    errors.append(error)
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise damaged(name, "a workbook", error) from error
    if not bodies:
        raise errors[0] if errors else InputError(f"{name} has no sheet with cells.")
    sheet = _likely_sheet(bodies, options.needed)
    if others := [other for other, body in bodies.items() if other != sheet and len(body.names) > 1]:
        notes.append(f"Read the sheet {sheet!r}, not {listed(others, 5)}; --sheet chooses another.")
    return bodies[sheet], sheet


def _sheets(book: Any, name: str, asked: str | int | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if asked is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible] or names
    if matches := [sheet for sheet in names if isinstance(asked, str) and fold(sheet) == fold(asked)]:
        return matches[:1]
    if str(asked).isdecimal() and 1 <= int(asked) <= len(names):
        return [names[int(asked) - 1]]
    raise unknown("sheet", asked, names, where=name)


def _rows(sheet: Any, where: str, notes: list[str]) -> list[list[Any]]:
    if sheet.end is None:
        return []
    check_size(f"The {where}", sheet.end[0], sheet.end[1] + 1)
    rows = [
        [cell if type(cell) in (float, str) else _plain(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    spans = [
        (top, bottom, left)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges or ()
        if left == right < len(rows[0]) and top < bottom < len(rows)
    ]
    for top, bottom, column in spans:
        for row in rows[top + 1 : bottom + 1]:
            row[column] = rows[top][column]
    if spans:
        notes.append(f"In the {where}, a cell that is merged over several rows counts for each of them.")
    return rows


def _plain(cell: Any) -> Any:
    if isinstance(cell, timedelta):
        return f"{cell / timedelta(hours=1)!r} hours"
    return float(cell) if type(cell) is int else str(cell)


def _likely_sheet(bodies: dict[str, Body], needed: tuple[str, ...]) -> str:
    """The first that has the needed columns and is not small beside the others."""
    wanted = set(map(fold, needed))
    fitting = {
        sheet: body for sheet, body in bodies.items() if wanted <= set(map(fold, body.names))
    } or bodies
    sizes = {
        sheet: int((body.grid.block(body.rows, body.columns[1:]) != "").sum())
        for sheet, body in fitting.items()
    }
    return next(sheet for sheet, size in sizes.items() if size >= max(sizes.values()) / 2)
