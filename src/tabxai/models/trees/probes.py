"""Made-up rows on which a misread forest is most likely to give itself away."""

from collections.abc import Iterator

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.design import Design
from tabxai.core.forest import Forest
from tabxai.core.streams import generator

_ROWS = 128
_MISSING_SHARE = 0.25


def probes(forest: Forest, design: Design, rows: Rows) -> Iterator[Rows]:
    """Batches of encoded rows. Each is apart from the others, since a model may refuse one kind."""
    random = generator("tree probes")
    picks = random.integers(len(rows), size=(_ROWS, rows.shape[1]))
    mixed = np.take_along_axis(rows, picks, axis=0)
    yield mixed
    yield _on_thresholds(forest, design, rows, mixed, random)
    holes = random.random(mixed.shape) < _MISSING_SHARE
    # Whole numbers may be categories, which an encoder can refuse to miss where the trees would not.
    is_whole = _is_whole(rows)
    for columns in (is_whole, ~is_whole):
        if columns.any():
            yield np.where(holes & columns, np.nan, mixed)


def _is_whole(values: Array) -> Array:
    return (np.isnan(values) | (values == np.round(values))).all(axis=0)


def _on_thresholds(
    forest: Forest, design: Design, rows: Rows, mixed: Rows, random: np.random.Generator
) -> Rows:
    """Cells on and just above thresholds, in the columns that reach the trees unchanged."""
    inputs, originals = design.transform(rows), rows[:, design.sources]
    is_unchanged = ((inputs == originals) | np.isnan(originals)).all(axis=0)
    splits = np.flatnonzero((forest.left >= 0) & (forest.category_set < 0) & is_unchanged[forest.feature])
    splits = splits[np.argsort(forest.feature[splits], kind="stable")]
    features, starts, counts = np.unique(forest.feature[splits], return_index=True, return_counts=True)
    moved = mixed.copy()
    for column, start, count in zip(design.sources[features], starts, counts, strict=True):
        seen = rows[np.isfinite(rows[:, column]), column]
        if len(seen):
            thresholds = forest.threshold[splits[start + random.integers(count, size=_ROWS)]]
            beside = _beside(np.clip(thresholds, seen.min(), seen.max()), random.random(_ROWS) < 0.5, seen)
            moved[:, column] = np.minimum(beside, seen.max())
    return moved


def _beside(thresholds: Array, above: Array, seen: Array) -> Array:
    """The nearest values at or above the thresholds that a column like `seen` can hold."""
    if _is_whole(seen):
        return np.floor(thresholds) + above
    with np.errstate(over="ignore"):
        dtype = np.float32 if (seen.astype(np.float32) == seen).all() else np.float64
    at = thresholds.astype(dtype)
    at = np.where(at > thresholds, np.nextafter(at, dtype(-np.inf)), at)
    return np.where(above, np.nextafter(at, dtype(np.inf)), at)
