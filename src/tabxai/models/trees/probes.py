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
    """Yield a separate batch for each kind of made-up row, since a model may refuse one kind."""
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
    features, is_known = forest.feature[splits], np.isfinite(originals)
    splits, counts = (
        splits[np.argsort(features, kind="stable")],
        np.bincount(features, minlength=len(is_unchanged)),
    )
    used = np.flatnonzero((counts > 0) & is_known.any(axis=0))
    picks = (counts.cumsum() - counts)[used] + random.integers(counts[used], size=(_ROWS, len(used)))
    seen = np.where(is_known, originals, np.nan)[:, used]
    low, high = np.fmin.reduce(seen), np.fmax.reduce(seen)
    beside = _beside(
        np.clip(forest.threshold[splits[picks]], low, high), random.random(picks.shape) < 0.5, seen
    )
    moved = mixed.copy()
    moved[:, design.sources[used]] = np.minimum(beside, high)
    return moved


def _beside(thresholds: Array, above: Array, seen: Array) -> Array:
    """The nearest values at or above the thresholds that each column of `seen` can hold."""
    with np.errstate(over="ignore"):
        is_single = (np.isnan(seen) | (seen.astype(np.float32) == seen)).all(axis=0)
        single = thresholds.astype(np.float32)
    single = np.where(single > thresholds, np.nextafter(single, np.float32(-np.inf)), single)
    in_single, in_double = (
        np.where(above, np.nextafter(at, at.dtype.type(np.inf)), at) for at in (single, thresholds)
    )
    return np.select([_is_whole(seen), is_single], [np.floor(thresholds) + above, in_single], in_double)
