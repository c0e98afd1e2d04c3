"""Rows to a table whose columns and types are the same when it is empty, and after storing."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from tabxai.study.series import SeriesKey

KEY = SeriesKey._fields

_WHOLE = {"n", "n_excluded", "repeat", "fold", "row", "rank"}
_YES_NO = {"focal", "small", "binary", "headline", "control"}
_TEXT = {
    *KEY,
    *(
        "unit",
        "method",
        "status",
        "note",
        "predicted",
        "code",
        "evidence",
        "advice",
        "kind",
        "question",
        "better",
    ),
    *("family", "description", "curve", "class", "feature", "level", "outcome", "label", "column", "group"),
    *("highest", "lowest", "noise", "expected", "direction", "agrees"),
}


def table(rows: Iterable[Sequence[Any]], columns: Sequence[str], **dtypes: str) -> pd.DataFrame:
    """A column that is neither listed above nor in `dtypes` holds floats."""
    frame = pd.DataFrame(list(rows), columns=list(columns), dtype=object)
    return frame.astype({name: dtypes.get(name, _dtype(name)) for name in columns})


def _dtype(name: str) -> str:
    return "int64" if name in _WHOLE else "bool" if name in _YES_NO else "str" if name in _TEXT else "float64"
