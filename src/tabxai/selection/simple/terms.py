"""The terms of a small model: numbers that are straight or bent, and the levels that have enough patients."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.patients import patients_by_level, patients_of
from tabxai.core.schema import Column, Schema
from tabxai.models.learners.encoding import IS_MISSING, VALUE, Encoding
from tabxai.models.learners.spline_basis import SplineBasis

FEWEST_FOR_A_TERM = 10  # patients


class Bend(NamedTuple):
    """Each pair of neighbouring edges gives a term: the value, held between them. Its coefficient is the slope there."""

    edges: tuple[float, ...] = (-np.inf, np.inf)
    shift: float = np.nan  # the term is log(value + shift), unless this is NaN

    def columns(self, values: Array) -> Array:
        held = np.clip(values[:, None], self.edges[:-1], self.edges[1:])
        return held if np.isnan(self.shift) else np.log(held + self.shift)


def bent(encoding: Encoding, bends: Mapping[int, Bend]) -> SplineBasis:
    """The features that have no entry in `bends` stay as they are."""
    assert encoding.fill is not None
    column_bends = [bends.get(feature, Bend()) for feature in encoding.sources.tolist()]
    terms = np.repeat(np.arange(len(column_bends)), [len(bend.edges) - 1 for bend in column_bends])
    return SplineBasis(
        encoding.sources[terms],
        encoding.levels[terms],
        encoding.fill[terms],
        np.array([limits for bend in column_bends for limits in pairwise(bend.edges)]).reshape(-1, 2),
        np.array([bend.shift for bend in column_bends])[terms],
        np.full((len(terms), 3), np.nan),
    )


def terms_of(schema: Schema, X: Rows, features: Iterable[int], fewest: int, groups: Array | None) -> Encoding:
    """A level of under `fewest` patients counts as the commonest one."""
    patients = patients_of(groups, len(X))
    terms = [
        (at, *term)
        for at in sorted(features)
        for term in _terms(schema.columns[at], X[:, at], patients, fewest)
    ]
    sources, levels, fill = np.array(terms, dtype=np.float64).reshape(-1, 3).T
    return Encoding(sources.astype(np.intp), levels.astype(np.intp), fill)


def standardised(design: Array) -> tuple[Array, Array, Array]:
    """The columns with a mean of 0 and an SD of 1, and the means and SDs that they had."""
    centre, spread = design.mean(axis=0), np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), 1)
    return (design - centre) / spread, centre, spread


def _typical(known: Array) -> float:
    """The median, rounded to a hundredth of the spread or finer. With all its digits, it would be one patient's value."""
    spread = np.ptp(np.quantile(known, [0.25, 0.75])) or known.std()
    return round(float(np.median(known)), int(2 - np.floor(np.log10(spread)))) + 0.0


def _terms(column: Column, values: Array, patients: Array, fewest: int) -> list[tuple[int, float]]:
    """Each term's level, and what stands for a missing value. The commonest category is the reference."""
    is_known = ~np.isnan(values)
    if not is_known.any():
        return []
    levels, codes, counts = np.unique(values[is_known], return_inverse=True, return_counts=True)
    if column.kind == "number":
        # A number in which only a few patients differ from all the others is treated like a rare level.
        differing = np.unique(patients[is_known][codes != counts.argmax()])
        return [(VALUE, _typical(values[is_known]))] if len(differing) >= fewest else []
    is_common = patients_by_level(codes, patients[is_known], len(levels)) >= fewest
    if not is_common.any():
        return []
    usual = levels[(counts * is_common).argmax()]
    others = levels[is_common & (levels != usual)].astype(int)
    if len(np.unique(patients[~is_known])) >= fewest:
        return [(level, usual) for level in (*others, IS_MISSING)]
    if len(column.categories) == 2 and len(others):
        return [(VALUE, usual)]
    return [(level, usual) for level in others]
