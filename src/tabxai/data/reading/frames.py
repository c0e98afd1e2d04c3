"""The last step of every format: giving the columns their types and unique names."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabxai.core.errors import InputError, listed
from tabxai.data.reading.columns import Typer
from tabxai.data.reading.grid import Cells
from tabxai.data.reading.layout import Body
from tabxai.data.reading.numbers import marks_in
from tabxai.data.reading.spellings import tidy
from tabxai.data.reading.table import ReadOptions, Table, check_size, fold

_SAMPLE_CELLS = 5_000
_FEW_COLUMNS = 100  # more are copied into one block, or pandas would be slow with them
_DURATIONS = "Turned durations into days in {}."


def table_of_body(body: Body, options: ReadOptions, *, is_comma_separated: bool = False) -> Table:
    """Type the cells of a text file or a sheet."""
    notes, grid, lines = list(body.notes), body.grid, body.grid.lines[body.rows]
    names = _own_names(body.names, notes, verbatim=options.verbatim)
    marks = marks_in(grid.block(body.rows[: max(3, _SAMPLE_CELLS // len(names))], body.columns).ravel())
    how = [body.how, *(["decimal commas"] if (options.decimal or "".join(marks)) == "," else [])]
    typer = Typer(options, marks | {"."} if is_comma_separated else marks, lines)
    frame = pd.DataFrame(
        {
            name: _as_cells(grid.column(body.rows, at))
            if options.types_later(name)
            else typer.typed(name, grid.column(body.rows, at))
            for name, at in zip(names, body.columns, strict=True)
        },
        copy=len(names) > _FEW_COLUMNS,
    )
    units = {
        name: unit
        for name, unit in zip(names, body.units, strict=True)
        if unit and (frame[name].dtype.kind in "fi" or options.types_later(name))
    }
    units |= typer.quantities.units
    return Table(
        frame,
        notes + typer.changes.notes(),
        how,
        open_dates=typer.open_dates,
        lines=lines,
        units=units,
        repeated=_repeated(body.names, names),
        marks=frozenset("." if is_comma_separated else ""),
    )


def tidied(table: Table, name: str, options: ReadOptions) -> Table:
    """Tidy a table whose source has its own types. Only its text columns are typed again."""
    frame = table.frame.reset_index(drop=True)
    if frame.empty:
        raise InputError(f"{name} has no {'rows' if len(frame.columns) else 'columns'}.")
    check_size(name, len(frame), len(frame.columns), options.room)
    if options.verbatim:
        if frame.columns.has_duplicates:
            repeated = listed(frame.columns[frame.columns.duplicated()].unique())
            raise InputError(f"The column names {repeated} are repeated. Give each column its own name.")
        return _for_a_fitted_model(replace(table, frame=frame), options)
    notes = list(table.notes)
    raw_names = [" ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in frame.columns]
    frame.columns = pd.Index(_own_names(raw_names, notes, verbatim=False))
    typer = Typer(options, {"."})
    changed = {
        key: column
        for key, dtype in frame.dtypes.items()
        if (options.missing or dtype.kind not in "fiubM" or isinstance(dtype, pd.SparseDtype))
        and not options.types_later(key)
        and (column := _retyped(key, frame[key], typer)) is not None
    }
    if changed:
        frame = pd.concat([frame.drop(columns=list(changed)), pd.DataFrame(changed)], axis=1)[frame.columns]
    notes += typer.changes.notes()
    return replace(
        table,
        frame=frame,
        notes=notes,
        open_dates=typer.open_dates,
        units=typer.quantities.units,
        repeated=_repeated(raw_names, list(frame.columns)),
    )


def typed_later(name: str, values: pd.Series, typer: Typer) -> pd.Series:
    """Type some cells of a column that was left untyped when the file was read."""
    if isinstance(values.dtype, pd.StringDtype | pd.ArrowDtype) and pd.api.types.is_string_dtype(
        values.dtype
    ):
        cells = pa.table({"cells": values})["cells"]
        return pd.Series(typer.typed(name, cells.combine_chunks().cast(pa.string()).fill_null("")), name=name)
    values = values.reset_index(drop=True)
    return pd.Series(values if (column := _retyped(name, values, typer)) is None else column, name=name)


def _as_cells(cells: Cells) -> Any:
    return (
        pd.arrays.ArrowExtensionArray(cells)
        if isinstance(cells, pa.Array)
        else pd.Series(cells, dtype=object)
    )


def _for_a_fitted_model(table: Table, options: ReadOptions) -> Table:
    """Only the target, which the model never sees, and the user's own missing codes are touched."""
    frame, typer = table.frame.copy(deep=False), Typer(options, {"."})
    for key, values in table.frame.items():
        if fold(key) in map(fold, options.needed) or (options.missing and values.dtype.kind in "fiu"):
            if (column := _retyped(str(key), values, typer)) is not None:
                frame[key] = column
        elif options.missing and values.dtype.kind == "O":
            frame[key] = typer.text_without_codes(str(key), values)
    return replace(table, frame=frame, notes=table.notes + typer.changes.notes())


def _retyped(name: str, values: pd.Series, typer: Typer) -> Any:
    if isinstance(values.dtype, pd.SparseDtype):
        return values.sparse.to_dense()
    if values.dtype.kind in "bM":
        return None
    if values.dtype.kind == "m":
        typer.changes.add(_DURATIONS, name)
        return values / pd.Timedelta(days=1)
    if values.dtype.kind in "fiu":
        numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
        cleaned = typer.without_codes(name, numbers)
        return None if cleaned is numbers else cleaned
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _categories(name, values, typer)
    cells = values.to_numpy(dtype=object, na_value="")
    if not isinstance(values.dtype, pd.StringDtype):
        cells = np.array([cell if isinstance(cell, float) else str(cell) for cell in cells], dtype=object)
    return typer.typed(name, cells)


def _categories(name: str, values: pd.Series, typer: Typer) -> Any:
    """Declared categories stay categories, in their order."""
    declared = values.dtype.categories
    if declared.dtype.kind in "fiu":
        numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
        return values.where(~np.isnan(typer.without_codes(name, numbers)))
    if declared.inferred_type != "string":
        return None
    texts = typer.text(name, values.to_numpy(dtype=object, na_value=""))
    order = pd.Series(texts).iloc[np.argsort(values.cat.codes.to_numpy(), kind="stable")].dropna().unique()
    return pd.Categorical(texts, categories=order, ordered=values.dtype.ordered)


def _repeated(raw_names: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    pairs = zip(names, map(tidy, raw_names), strict=True)
    return {name: original for name, original in pairs if original and tidy(name) != original}


def _own_names(raw_names: Sequence[str], notes: list[str], *, verbatim: bool) -> list[str]:
    """Empty and repeated names are mended as pandas mends them."""
    names = [(name if verbatim else tidy(name)) or f"Unnamed: {at}" for at, name in enumerate(raw_names)]
    taken = set(names)
    copies: dict[str, int] = {}
    renamed = []
    for at, name in enumerate(names):
        if name in copies:
            while names[at] in taken:
                copies[name] += 1
                names[at] = f"{name}.{copies[name]}"
            taken.add(names[at])
            renamed.append(names[at])
        copies.setdefault(name, 0)
    if renamed:
        notes.append(f"Numbered the column names that are repeated: {listed(renamed, 8)}.")
    return names
