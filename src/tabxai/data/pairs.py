"""Two numbers in one cell, such as a blood pressure of 143/68, as two columns."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from tabxai.core.wording import Note, counted
from tabxai.data.compound import columns_to_split, inserted_after
from tabxai.data.levels import MAX_LEVELS
from tabxai.data.reading.table import Table
from tabxai.data.reading.words import names_a_person

_NUMBER = r"(0|[1-9]\d{0,2}|(?:0|[1-9]\d{0,2})[.,]\d\d?)"
_PAIR = rf"^{_NUMBER} ?[/\\] ?{_NUMBER}(?i: ?mm ?hg)?$"
_MOST = 0.75  # of the cells
_PROBE = 200
_FEW = 10


def with_pairs_split(
    table: Table, whole: Collection[str], missing: Collection[str], training: Table | None = None
) -> Table:
    """Insert two numeric columns after each column of pairs. A test table is split as its `training` table was.

    The columns in `whole`, by folded name, are left alone.
    """
    frame, notes, pairs = table.frame, list(table.notes), {}
    trained = None if training is None else training.pairs
    for name, parts in columns_to_split(table.frame, whole, trained, _part_names):
        if frame.columns.isin(parts).any():
            continue
        numbers = _numbers(frame[name]).set_axis(parts, axis=1)
        numbers = numbers.mask(
            numbers.isin(pd.to_numeric(pd.Series(list(missing)), errors="coerce").tolist())
        )
        n_lost = int((numbers[parts[0]].isna() & frame[name].notna()).sum())
        lost = f" They are missing in {counted(n_lost, 'row')} with a code or other text." if n_lost else ""
        fact = f"Split {name!r} into the numbers {parts[0]!r} and {parts[1]!r}."
        notes.append(Note(fact, in_full=fact + lost))
        frame, pairs[name] = inserted_after(frame, name, numbers), parts
    return replace(table, frame=frame, notes=notes, pairs=pairs)


def _numbers(values: pd.Series) -> pd.DataFrame:
    texts = values.astype("str").str.extract(_PAIR)
    return texts.apply(lambda part: part.str.replace(",", ".")).astype(np.float64)


def _part_names(name: str, known: pd.Series) -> list[str] | None:
    """The names of the two new columns, or None for recurring pairs such as 20/40, and for month/year or case/year."""
    if names_a_person(name) or not known.iloc[:_PROBE].astype("str").str.match(_PAIR).mean() >= _MOST:
        return None
    numbers = _numbers(known).dropna()
    first, second = numbers[0], numbers[1]
    if len(numbers) < _MOST * len(known) or known.nunique() <= min(_FEW, len(known) / 2):
        return None
    if (first.between(50, 300) & second.between(20, 200) & (first > second)).mean() >= _MOST:
        return [f"{name} systolic", f"{name} diastolic"]
    is_measured = known.nunique() > MAX_LEVELS and numbers.nunique().max() < _MOST * len(numbers)
    return [f"{name} first", f"{name} second"] if is_measured and not first.between(1, 12).all() else None
