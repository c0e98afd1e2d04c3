"""Finding the column that numbers the people in a table with several rows for each."""

from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.streams import generator

_FEWEST_PEOPLE = 15
_MOST_ROWS_EACH = 200
_MOST_CANDIDATES, _MOST_OTHERS, _MOST_PAIRS = 100, 40, 2000
# How much a column differs between two rows, as a share of what it does between any two.
_ALIKE, _ALIKE_IN_OUTCOME, _UNRELATED = 0.05, 0.5, 0.6
_STANDARD_ERRORS = 4


def person_column(frame: pd.DataFrame, target: Any) -> tuple[str, str] | None:
    """A column that behaves like a person's number, and a column that shows it.

    Rows that share a person's number agree in what belongs to the person, and the next number says nothing of it.
    A measurement differs: what goes with one value also goes with the values beside it.
    """
    keys = [key for key in frame.columns[:_MOST_CANDIDATES] if key != target]
    candidates = [key for key in keys if _repeats(frame[key])]
    if not candidates:
        return None
    others = [*([] if target is None else [target]), *keys[:_MOST_OTHERS]]
    # Copies of whole rows would make any column look like one.
    frame = frame[list(dict.fromkeys([*others, *candidates]))].drop_duplicates()
    ranks = {key: _ranks(frame[key]) for key in frame.columns}
    found = []
    for key in candidates:
        pairs = _pairs(ranks[key])
        agreeing = [
            other
            for other in others
            if other != key
            and _follows(ranks[other], pairs, _ALIKE_IN_OUTCOME if other == target else _ALIKE)
        ]
        # One column that follows another may be derived from it, as a chapter is from a diagnosis.
        if target in agreeing or len(agreeing) > 1 or (agreeing and _is_in_runs(ranks[key])):
            found.append((len(agreeing), frame[key].nunique(), str(key), str(agreeing[0])))
    return max(found, key=lambda entry: entry[:2])[2:] if found else None


def _repeats(values: pd.Series) -> bool:
    counts = values.value_counts()
    return bool(
        (counts > 1).sum() >= _FEWEST_PEOPLE and counts.max() <= min(_MOST_ROWS_EACH, len(values) / 8)
    )


def _is_in_runs(ranks: Array) -> bool:
    return bool((np.diff(ranks) != 0).sum() < len(np.unique(ranks)))


def _ranks(values: pd.Series) -> Array:
    """Of the values in order, with NaN for a missing one."""
    codes = pd.factorize(values if values.dtype.kind in "fiuM" else values.astype("str"), sort=True)[0]
    return pd.Series(codes).where(codes >= 0).rank().to_numpy()


def _pairs(ranks: Array) -> list[Array]:
    """Pairs of rows: with the same value, with neighbouring values, and at random."""
    random = generator("people")
    shuffled = random.permutation(np.flatnonzero(~np.isnan(ranks)))
    order = shuffled[np.argsort(ranks[shuffled], kind="stable")]
    adjacent, anyhow = (np.column_stack([rows[:-1], rows[1:]]) for rows in (order, shuffled))
    is_same = np.diff(ranks[order]) == 0
    return [
        random.permutation(pairs)[:_MOST_PAIRS] for pairs in (adjacent[is_same], adjacent[~is_same], anyhow)
    ]


def _follows(ranks: Array, pairs: list[Array], alike: float) -> bool:
    gaps = [np.abs(ranks[rows[:, 0]] - ranks[rows[:, 1]]) for rows in pairs]
    same, beside, anyhow = (found[~np.isnan(found)] for found in gaps)
    if min(len(same), len(beside)) < _FEWEST_PEOPLE - 1 or not anyhow.any():
        return False
    is_clear = anyhow.mean() - same.mean() > _STANDARD_ERRORS * anyhow.std() / np.sqrt(len(same))
    return bool(
        is_clear and same.mean() <= alike * beside.mean() and beside.mean() >= _UNRELATED * anyhow.mean()
    )
