"""The categories that a last step handles itself, and the numbers that its trees compare in their place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.containers import as_pandas
from tabxai.models.libraries import booster_of, is_a, library_of
from tabxai.models.trees import catboost, lightgbm


@dataclass(frozen=True, eq=False)
class AsCategories:
    """A step that gives a booster its own categories: a file holds text, which it would refuse."""

    levels: Mapping[int, pd.Index]

    def transform(self, table: Any) -> Any:
        if not isinstance(table := as_pandas(table), pd.DataFrame):
            return table
        typed = table.copy(deep=False)
        for at, levels in self.levels.items():
            typed.isetitem(at, pd.Categorical.from_codes(_positions(levels, table.iloc[:, at]), levels))
        return typed


@dataclass(frozen=True, eq=False)
class CategoryCoding:
    """Turns the table that a last step is given into a float matrix."""

    coders: Mapping[int, Callable[[Any], Array]]

    def __call__(self, table: Any) -> Array:
        if not isinstance(table := as_pandas(table), pd.DataFrame):
            table = np.asarray(table.toarray() if hasattr(table, "toarray") else table)
            if not self.coders and table.dtype.kind in "fiub":
                return table.astype(np.float64, copy=False)
            table = pd.DataFrame(table).infer_objects()
        if not self.coders and all(dtype.kind in "fiub" for dtype in table.dtypes):
            return table.to_numpy(dtype=np.float64, na_value=np.nan)
        numbers = np.empty(table.shape)
        for at, (_, values) in enumerate(table.items()):
            numbers[:, at] = self.coders.get(at, _as_numbers)(values)
        return numbers


def typing_steps(final: Any, sample: Any) -> tuple[AsCategories, ...]:
    """What a booster that was fitted on a DataFrame with categories needs before it."""
    library = library_of(final)
    if library not in ("lightgbm", "xgboost") or not isinstance(sample := as_pandas(sample), pd.DataFrame):
        return ()
    levels = _lightgbm_levels(final, sample) if library == "lightgbm" else _xgboost_levels(final)
    return (AsCategories({at: pd.Index(values) for at, values in levels.items()}),) if levels else ()


def coding_for(final: Any) -> CategoryCoding:
    library = library_of(final)
    if library == "catboost":
        return CategoryCoding(catboost.coders(final))
    if library == "lightgbm":
        return CategoryCoding(dict.fromkeys(lightgbm.category_columns(final), _cut_to_codes))
    if is_a(final, "BaseHistGradientBoosting") and final.is_categorical_ is not None:
        known = final._preprocessor.named_transformers_["encoder"].categories_
        return CategoryCoding(
            {
                at: partial(_codes_among, pd.Index(levels).dropna())
                for at, levels in zip(own_categories(final), known, strict=True)
            }
        )
    return CategoryCoding({})


def own_categories(final: Any) -> list[int]:
    """The positions of the columns that an estimator itself takes as categories."""
    library = library_of(final)
    if library == "catboost":
        return list(final.get_cat_feature_indices())
    if library == "lightgbm":
        return lightgbm.category_columns(final)
    if library == "xgboost":
        return [at for at, kind in enumerate(booster_of(final).feature_types or ()) if kind == "c"]
    if library == "interpret":
        return [at for at, kind in enumerate(getattr(final, "feature_types_in_", ())) if kind != "continuous"]
    flags = getattr(final, "is_categorical_", None)
    return [] if flags is None else np.flatnonzero(flags).tolist()


def _lightgbm_levels(final: Any, sample: pd.DataFrame) -> dict[int, Any]:
    """The categories by column. LightGBM stores them without their columns, so those are inferred from the sample."""
    stored = booster_of(final).pandas_categorical or []
    typed = {at for at, dtype in enumerate(sample.dtypes) if isinstance(dtype, pd.CategoricalDtype)}
    text = {at for at, dtype in enumerate(sample.dtypes) if dtype.kind == "O"}
    for columns in (typed, text, text | set(own_categories(final))):
        if len(columns) == len(stored):
            return dict(zip(sorted(columns), stored, strict=True))
    return {}


def _xgboost_levels(final: Any) -> dict[int, Any]:
    if not own_categories(final):
        return {}
    stored = booster_of(final).get_categories(export_to_arrow=True)
    columns = () if stored.empty() else stored.to_arrow()
    return {at: levels.to_pylist() for at, (_, levels) in enumerate(columns) if levels is not None}


def _positions(levels: pd.Index, values: pd.Series) -> Array:
    """Each value's position in `levels`; −1 if it is missing or unknown."""
    codes, distinct = pd.factorize(values)
    return np.append(levels.astype(object).get_indexer(pd.Index(distinct, dtype=object)), -1)[codes]


def _codes_among(levels: pd.Index, values: pd.Series) -> Array:
    codes = _positions(levels, values)
    return np.where(codes < 0, np.nan, codes)


def _cut_to_codes(values: pd.Series) -> Array:
    return np.trunc(np.nan_to_num(_as_numbers(values), nan=-1))


def _as_numbers(values: pd.Series) -> Array:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return np.where(values.isna(), np.nan, values.cat.codes)
    try:
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError):  # text, which no tree compares: the numbers need only tell it apart
        return (pd.util.hash_array(values.astype(str).to_numpy(dtype=object)) >> 11).astype(np.float64)
