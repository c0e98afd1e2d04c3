"""The user's columns as the plain numbers that a built-in learner is trained on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import listed
from tabxai.core.forest import Forest
from tabxai.core.patients import FEWEST_SHOWN, patients_of
from tabxai.core.schema import Schema

FILLED = (
    "a category of three or more levels had an indicator for each, of which a missing value set none, and other "
    "missing values were replaced by the training median or commonest category, and marked by an indicator"
)
FILLED_IN_A_REGRESSION = f"{FILLED} if at least {FEWEST_SHOWN} patients lacked the value and as many had it"

VALUE, IS_MISSING = -1, -2


@dataclass(frozen=True, eq=False)
class Encoding:
    """A `Design`. Each column is a value as it stands, an indicator of one category, or one of being missing."""

    sources: Array
    levels: Array  # per column: the category that it indicates, `VALUE` or `IS_MISSING`
    fill: Array | None = None  # per column, what stands in for a missing value
    centre: Array | None = None
    scale: Array | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, schema: Schema, training: Rows, *, impute: bool, keep: Array | None = None) -> "Encoding":
        """One-hot categories; one of two levels is a single column. `keep` names the columns to use."""
        pairs: list[tuple[int, int]] = []
        fill: list[float] = []
        filled = []
        for source in range(len(schema)) if keep is None else keep:
            column, values = schema.columns[source], training[:, source]
            known = values[~np.isnan(values)]
            if len(column.categories) > 2 and len(known):
                # A missing cell sets none of the indicators, which makes it a state of its own.
                levels = np.unique(known).astype(int).tolist()
            elif impute and len(known) < len(values):
                levels = [VALUE, IS_MISSING]
                filled.append(column.name)
            else:
                levels = [VALUE]
            pairs += [(source, level) for level in levels]
            if impute:
                fill += [_typical(known, column.kind)] * len(levels)
        sources, codes = np.array(pairs, dtype=np.intp).T
        return cls(sources, codes, np.array(fill) if impute else None, notes=_filled_notes(filled))

    def without_rare_markers(self, schema: Schema, training: Rows, groups: Array | None) -> "Encoding":
        """Drop missing indicators that single out a few patients, whose outcomes a coefficient would disclose."""
        patients = patients_of(groups, len(training))
        is_kept = self.levels != IS_MISSING
        for at in np.flatnonzero(~is_kept):
            is_kept[at] = fewest_set_apart(training[:, self.sources[at]], patients) >= FEWEST_SHOWN
        if is_kept.all():
            return self
        assert self.fill is not None
        marked, plain = (
            [schema.names[source] for source in self.sources[among]]
            for among in (is_kept & (self.levels == IS_MISSING), ~is_kept)
        )
        notes = _filled_notes(marked) + _filled_notes(
            plain, "not marked, since a marker would set too few patients apart"
        )
        return Encoding(self.sources[is_kept], self.levels[is_kept], self.fill[is_kept], notes=notes)

    def scaled(self, schema: Schema, training: Rows) -> "Encoding":
        """The encoding that standardises each number on the training rows. Indicators stay 0 and 1."""
        is_number = (self.levels == VALUE) & ~schema.is_category[self.sources]
        values = self.transform(training)[:, is_number]
        centre, scale = np.zeros(len(self.sources)), np.ones(len(self.sources))
        centre[is_number] = values.mean(axis=0)
        scale[is_number] = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)
        return replace(self, centre=centre, scale=scale)

    def transform(self, rows: Rows) -> Array:
        if self._is_identity and rows.shape[1] == len(self.sources):
            return np.ascontiguousarray(rows, dtype=np.float64)
        table = rows.take(self.sources, axis=1)
        is_indicator = self.levels >= 0
        if is_indicator.any():
            np.copyto(table, table == self.levels, where=is_indicator)
        if self.fill is not None:
            missing = np.isnan(table)
            np.copyto(table, self.fill, where=missing)
            np.copyto(table, missing, where=self.levels == IS_MISSING)
        if self.centre is not None and self.scale is not None:
            table -= self.centre
            table /= self.scale
        return table

    def pooled_levels(self, schema: Schema, training: Rows) -> dict[int, list[float]]:
        """By source, the categories of the training rows that have no column, and so count as the one in `fill`."""
        pooled = {}
        for source in np.unique(self.sources[schema.is_category[self.sources]]):
            is_of_source, values = self.sources == source, training[:, source]
            if self.fill is not None and VALUE not in self.levels[is_of_source]:
                encoded_levels = [*self.levels[is_of_source], *self.fill[is_of_source]]
                pooled[int(source)] = np.setdiff1d(values[~np.isnan(values)], encoded_levels).tolist()
        return {source: levels for source, levels in pooled.items() if levels}

    def folded_into(self, forest: Forest) -> Forest | None:
        """The same trees over the user's columns, so that predicting needs no wide table of indicators."""
        inner = forest.left >= 0
        feature = np.where(inner, forest.feature, 0)
        level, threshold = np.where(inner, self.levels[feature], VALUE), forest.threshold
        is_plain = self.scale is None and forest.also_missing is None and (forest.category_set < 0).all()
        if (
            self._is_identity
            or not is_plain
            or ((level != VALUE) & ((threshold < 0) | (threshold >= 1))).any()
        ):
            return None
        is_level = level >= 0  # its rows went right, and a split on categories sends its set left
        missing_left = forest.missing_left if self.fill is None else self.fill[feature] <= threshold
        return replace(
            forest,
            left=np.where(is_level, forest.right, forest.left),
            right=np.where(is_level, forest.left, forest.right),
            feature=self.sources[feature].astype(np.int32),
            threshold=np.where(level == IS_MISSING, np.finfo(np.float64).max, threshold),
            missing_left=missing_left & (level == VALUE),
            category_set=np.where(is_level, level, -1).astype(np.int32),
            category_sets=np.eye(max(0, self.levels.max() + 1), dtype=bool),
        )

    @cached_property
    def _is_identity(self) -> bool:
        in_order = np.array_equal(self.sources, np.arange(len(self.sources)))
        return in_order and self.fill is None and self.scale is None and bool((self.levels == VALUE).all())


def fewest_set_apart(values: Array, patients: Array) -> int:
    """The number of patients who lack the value or who have it, whichever is smaller."""
    return min(len(np.unique(patients[side])) for side in (np.isnan(values), ~np.isnan(values)))


def _filled_notes(names: list[str], marking: str = "marked in a column of their own") -> tuple[str, ...]:
    filled = f"Missing cells of {listed(names, 5)} were filled with the training median or commonest category"
    return (f"{filled}, and {marking}.",) if names else ()


def _typical(known: Array, kind: str) -> float:
    if len(known) == 0:
        return 0.0
    return float(np.median(known) if kind == "number" else np.bincount(known.astype(np.intp)).argmax())
