"""The steps shared by columns with several values in a cell: pairs such as 143/68, and lists such as 1,3,4."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TypeVar

import pandas as pd

from tabxai.data.reading.table import fold

Parts = TypeVar("Parts")


def columns_to_split(
    frame: pd.DataFrame,
    whole: Collection[str],
    trained: Mapping[str, Parts] | None,
    guess: Callable[[str, pd.Series], Parts | None],
) -> Iterator[tuple[str, Parts]]:
    """Each column to split, with its parts: as in `trained` if that is given, and else by a guess from its text.

    The columns in `whole`, by folded name, are left alone.
    """
    by_folded_name = {fold(name): parts for name, parts in (trained or {}).items()}
    for name, dtype in frame.dtypes.items():
        if fold(name) in whole:
            continue
        is_guessed = trained is None and dtype.kind == "O"
        parts = guess(name, frame[name].dropna()) if is_guessed else by_folded_name.get(fold(name))
        if parts is not None:
            yield name, parts


def inserted_after(frame: pd.DataFrame, name: str, columns: pd.DataFrame) -> pd.DataFrame:
    end = frame.columns.get_loc(name) + 1
    return pd.concat([frame.iloc[:, :end], columns, frame.iloc[:, end:]], axis=1)
