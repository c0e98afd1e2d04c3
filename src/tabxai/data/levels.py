"""The levels of a category column: finding them, pooling rare ones, and cutting numbers into groups."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.data.names import in_order, label_of

MAX_LEVELS = 30
_MOST_UNCUT = 6  # numbers with more values than this are cut to make subgroups
_ROWS_FOR_QUARTILES = 1000


def levels_of(values: pd.Series, *, sort: bool = False) -> tuple[Array, list[Any]]:
    """Each cell's position among the labels (-1 if missing), and the labels that occur.

    They are sorted; a declared order, such as that of value labels, is kept unless `sort` is set.
    """
    codes, distinct = pd.factorize(values)
    seen = [label_of(value) for value in distinct.tolist()]
    if isinstance(values.dtype, pd.CategoricalDtype) and not sort:
        occurring = set(seen)
        declared = map(label_of, values.dtype.categories.tolist())
        labels = list(dict.fromkeys(label for label in declared if label in occurring))
    else:
        labels = in_order(set(seen))
    position = {label: at for at, label in enumerate(labels)}
    return np.array([*(position[label] for label in seen), -1], dtype=np.intp)[codes], labels


def pool(
    codes: Array, labels: list[Any], is_training: Array, most: int | None
) -> tuple[Array, list[Any], int, int]:
    """Codes and labels for the training rows' levels, and the counts of pooled levels and unseen cells.

    Beyond `most` levels, the rarest become one. Unseen levels join that one if it exists, else go missing.
    """
    counts = np.bincount(codes[is_training & (codes >= 0)], minlength=len(labels))
    kept = np.flatnonzero(counts)
    n_pooled = 0
    if most is not None and len(kept) > most:
        commonest = np.argsort(-counts, kind="stable")[: most - 1]
        n_pooled = len(kept)
        kept = np.sort(commonest[counts[commonest] > 1])
        n_pooled -= len(kept)
    levels = [labels[at] for at in kept]
    recoded = np.full(len(labels) + 1, len(kept) if n_pooled else -1)
    recoded[kept] = np.arange(len(kept))
    recoded[-1] = -1
    if n_pooled:
        levels.append(_unused("(other)", labels))
    return recoded[codes], levels, n_pooled, int((counts[codes[codes >= 0]] == 0).sum())


def subgroups_of(values: pd.Series, *, is_category: bool = False) -> Array:
    """Each row's group as text. Numbers and dates with many values are cut at tertiles or quartiles."""
    codes, labels = levels_of(values)
    if values.dtype.kind in "fiuM" and len(labels) > _MOST_UNCUT and not is_category:
        codes, labels = _cut(values)
    else:
        codes, labels, _, _ = pool(codes, labels, np.ones(len(codes), dtype=bool), MAX_LEVELS)
    return np.array([*map(str, labels), _unused("missing", labels)], dtype=object)[codes]


def _cut(values: pd.Series) -> tuple[Array, list[str]]:
    known = values.dropna().sort_values()
    parts = 4 if len(known) >= _ROWS_FOR_QUARTILES else 3
    # Edges are values that occur, so the labels are short and exactly true.
    edges = known.iloc[[(len(known) * part - 1) // parts for part in range(1, parts)]].drop_duplicates()
    edges = edges[edges < known.iloc[-1]]
    if edges.empty:
        edges = known[known < known.iloc[-1]].iloc[-1:]
    if values.dtype.kind == "M":
        shown = [str(edge).removesuffix(" 00:00:00") for edge in edges]
    else:
        edges = pd.Series([_short(edge, known[known > edge].iloc[0]) for edge in edges])
        shown = [str(label_of(edge)) for edge in edges]
    labels = [f"<= {shown[0]}", *(f"> {low} to {high}" for low, high in pairwise(shown)), f"> {shown[-1]}"]
    codes = np.sum([(values > edge).to_numpy(dtype=bool, na_value=False) for edge in edges], axis=0)
    return np.where(values.isna(), -1, codes), labels


def _short(edge: float, following: float) -> float:
    """The number with the fewest decimals that parts the rows just as `edge` does."""
    for digits in range(12):
        rounded = round(float(np.ceil(edge * 10**digits)) / 10**digits, digits)
        if edge <= rounded < following:
            return rounded
    return float(edge)


def _unused(label: str, taken: list[Any]) -> str:
    return _unused(f"({label})", taken) if label in taken else label
