"""Checks on what users hand to the plain metric functions."""

from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.containers import as_pandas
from tabxai.core.errors import InputError, listed
from tabxai.core.explanations.attributions import Attributions


def as_numbers(what: str, given: Any) -> Array:
    try:
        return np.asarray(as_pandas(given), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers only: {error}.") from error


def as_matrix(given: Any) -> Array:
    """Attributions as rows × features. A row with a cell that is not finite becomes all NaN."""
    values = as_numbers("Attributions", given.values if isinstance(given, Attributions) else given)
    if values.ndim not in (1, 2) or values.shape[-1] == 0:
        raise InputError(
            f"Attributions must be rows × features, for one class; got the shape {values.shape}."
        )
    values = np.atleast_2d(values)
    finite = np.isfinite(values).all(axis=1, keepdims=True)
    return values if finite.all() else np.where(finite, values, np.nan)


def as_matrices(first: Any, second: Any) -> tuple[Array, Array]:
    """Two sets of attributions for the same rows. Named features are matched by name.

    A row that the two explain for different classes becomes all NaN.
    """
    ours = [side for side in (first, second) if isinstance(side, Attributions)]
    first, second = (
        pd.DataFrame(side.values, columns=list(side.features))
        if isinstance(side, Attributions)
        else as_pandas(side)
        for side in (first, second)
    )
    both_named = isinstance(first, pd.DataFrame) and isinstance(second, pd.DataFrame)
    if both_named and not first.columns.equals(second.columns):
        unmatched = first.columns.symmetric_difference(second.columns, sort=False)
        if len(unmatched):
            raise InputError(
                f"Only one of the two sets of attributions has the features {listed(unmatched)}."
            )
        second = second[first.columns]
    left, right = as_matrix(first), as_matrix(second)
    if left.shape != right.shape:
        raise InputError(
            f"The two sets of attributions must have one shape; got {left.shape} and {right.shape}."
        )
    if len(ours) == 2 and set(ours[0].labels) == set(ours[1].labels) != set():
        left = np.where(np.asarray(ours[0].classes == ours[1].classes)[:, None], left, np.nan)
    return left, right


def undefined_where_nan(scores: Array, *matrices: Array) -> Array:
    """Set the score to NaN for each row that `as_matrix` made NaN."""
    return np.where(np.any([np.isnan(matrix[:, 0]) for matrix in matrices], axis=0), np.nan, scores)
