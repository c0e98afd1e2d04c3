"""The user's X and y as plain arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

from tabxai.core.arrays import Array
from tabxai.core.containers import as_pandas
from tabxai.core.errors import InputError, listed
from tabxai.selection.columns import Matrix

_LARGEST = float(np.finfo(np.float32).max)  # trees compute in single precision


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows. A category is a code from 0, and a missing cell is NaN."""

    X: Matrix
    y: Array  # classes from 0
    names: tuple[str, ...]
    is_category: Array
    groups: Array | None = None

    def take(self, rows: Array) -> "Sample":
        return replace(
            self, X=self.X[rows], y=self.y[rows], groups=None if self.groups is None else self.groups[rows]
        )


def sample_of(X: Any, y: Any, groups: Any = None) -> Sample:
    X = as_pandas(X)
    matrix, is_category = _encoded(X)
    is_named = isinstance(X, pd.DataFrame)
    names = tuple(map(str, X.columns)) if is_named else tuple(f"x{at}" for at in range(matrix.shape[1]))
    check_magnitudes(matrix, names)
    n_rows = matrix.shape[0]
    codes = None if groups is None else _codes(_one_per_row("groups", groups, n_rows))
    return Sample(matrix, _classes(y, n_rows), names, is_category, codes)


def check_magnitudes(matrix: Matrix, names: tuple[str, ...]) -> None:
    is_huge = np.abs(matrix.data if sparse.issparse(matrix) else matrix) > _LARGEST
    if is_huge.any():
        at = matrix.tocoo().col[is_huge] if sparse.issparse(matrix) else np.nonzero(is_huge)[1]
        raise InputError(
            f"The columns {listed(names[column] for column in np.unique(at))} hold inf or values above "
            f"{_LARGEST:.0e}. Set those cells to missing, or rescale the columns."
        )


def _encoded(X: Any) -> tuple[Matrix, Array]:
    if isinstance(X, pd.DataFrame) and X.size and all(isinstance(kind, pd.SparseDtype) for kind in X.dtypes):
        X = X.sparse.to_coo() if all(kind.fill_value == 0 for kind in X.dtypes) else X.sparse.to_dense()
    if not isinstance(X, pd.DataFrame):
        cells = np.array(X, dtype=object) if isinstance(X, list) else X  # numbers beside text stay numbers
        X = check_array(cells, accept_sparse="csc", dtype=None, ensure_all_finite=False)
        if sparse.issparse(X):
            return sparse.csc_matrix(X, dtype=np.float64, copy=True), np.zeros(X.shape[1], dtype=bool)
        if X.dtype.kind in "fiub":
            return np.asarray(X, dtype=np.float64), np.zeros(X.shape[1], dtype=bool)
    frame = pd.DataFrame(X).infer_objects()
    if not frame.size:
        raise InputError(
            f"X has {frame.shape[0]} rows and {frame.shape[1]} columns. Give at least one of each."
        )
    kinds = np.array([dtype.kind for dtype in frame.dtypes])
    if (is_other := np.isin(kinds, list("Mmc"))).any():
        raise InputError(
            f"The columns {listed(frame.columns[is_other])} hold dates, durations or complex numbers. "
            "Turn them into plain numbers, or leave them out."
        )
    is_category = ~np.isin(kinds, list("fiub"))
    matrix = np.empty(frame.shape)
    matrix[:, ~is_category] = frame.iloc[:, ~is_category].to_numpy(dtype=np.float64, na_value=np.nan)
    for position in np.flatnonzero(is_category):
        cells = frame.iloc[:, position].astype(object)
        numbers = cells.dropna().infer_objects()
        is_number = frame.dtypes.iloc[position] == np.dtype(object) and numbers.dtype.kind in "fiu"
        is_category[position] = not is_number
        matrix[:, position] = np.nan
        matrix[cells.notna().to_numpy(), position] = numbers if is_number else _codes(numbers.to_numpy())
    return matrix, is_category


def _codes(values: Array) -> Array:
    return np.unique(values.astype(str) if values.dtype.kind == "O" else values, return_inverse=True)[1]


def _one_per_row(what: str, values: Any, n_rows: int) -> Array:
    if not isinstance(values, pd.Series):
        values = column_or_1d(values, warn=True)
    if len(values) != n_rows:
        raise InputError(f"X has {n_rows} rows, but {what} has {len(values)}. Give one value for each row.")
    if missing := int(pd.isna(values).sum()):
        raise InputError(f"{what} is missing (NaN) in {missing} of the rows. Leave those rows out.")
    return np.asarray(values)


def _classes(y: Any, n_rows: int) -> Array:
    if y is None:
        raise InputError("OFEE requires y to be passed, but the target y is None.")
    labels = pd.Series(_one_per_row("y", y, n_rows)).infer_objects().to_numpy()
    is_fractional = labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all()
    codes = _codes(labels)
    n_classes = codes.max() + 1
    if is_fractional or (n_classes > 20 and n_classes > n_rows / 3):
        raise InputError(
            f"The target looks continuous ({n_classes} values in {n_rows} rows), and OFEE needs classes. "
            "Cut it into classes, or choose another target."
        )
    if n_classes < 2:
        raise InputError(f"The target has only one class, {listed(labels[:1])}. OFEE needs at least two.")
    return codes
