"""The user's X and y as plain arrays."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata
from sklearn.utils import check_array, column_or_1d

from tabxai.core.arrays import Array
from tabxai.core.containers import as_pandas
from tabxai.core.errors import InputError, check_choice, listed
from tabxai.core.schema import Schema
from tabxai.core.task import Task
from tabxai.selection.columns import Matrix
from tabxai.tasks import Classification, Survival

_LARGEST = float(np.finfo(np.float32).max)  # trees compute in single precision


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows. A category is a code from 0, and a missing cell is NaN."""

    X: Matrix
    y: Array  # classes from 0; of a quantity, its fifths
    names: tuple[str, ...]
    is_category: Array
    groups: Array | None = None
    quantity: Array | None = None  # a regression target
    weights: Array | None = None  # the inverse probability of censoring weights

    @classmethod
    def of(cls, schema: Schema, X: Array, y: Array, task: Task, groups: Array | None) -> "Sample":
        """A sample of encoded rows. A row whose outcome is censored stays, with a weight of 0."""
        check_magnitudes(X, schema.names)
        _, y, weights = task.weighted(y)
        sample = cls(
            X,
            y,
            schema.names,
            schema.is_category,
            groups,
            weights=weights if isinstance(task, Survival) else None,
        )
        return sample if isinstance(task, Classification) else replace(sample, y=_fifths(y), quantity=y)

    @property
    def target(self) -> Array:
        return self.y if self.quantity is None else self.quantity

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1 if self.quantity is None else 0

    def counted(self, rows: Array) -> Array:
        """Those of these rows whose outcome is known."""
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def take(self, rows: Array) -> "Sample":
        optional = {name: getattr(self, name) for name in ("groups", "quantity", "weights")}
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            **{name: values[rows] for name, values in optional.items() if values is not None},
        )


def sample_of(X: Any, y: Any, groups: Any = None, task: str | None = None) -> Sample:
    X = as_pandas(X)
    matrix, is_category = _encoded(X)
    is_named = isinstance(X, pd.DataFrame)
    names = (
        tuple(map(str, X.columns))
        if is_named
        else tuple(f"x{position}" for position in range(matrix.shape[1]))
    )
    check_magnitudes(matrix, names)
    n_rows = matrix.shape[0]
    codes = None if groups is None else _codes(_one_per_row("groups", groups, n_rows))
    if y is None:
        raise InputError("OFEE requires y to be passed, but the target y is None.")
    labels = pd.Series(_one_per_row("y", y, n_rows)).infer_objects().to_numpy()
    if not _is_quantity(labels, task):
        return Sample(matrix, _classes(labels), names, is_category, codes)
    if labels.dtype.kind not in "fiu" or not np.isfinite(labels).all() or not np.ptp(labels):
        raise InputError(
            f"Regression needs finite numbers that vary, and the target holds {listed(pd.unique(labels), 3)}."
        )
    return Sample(matrix, _fifths(labels), names, is_category, codes, labels.astype(np.float64))


def check_magnitudes(matrix: Matrix, names: tuple[str, ...]) -> None:
    is_huge = np.abs(matrix.data if sparse.issparse(matrix) else matrix) > _LARGEST
    if is_huge.any():
        columns = matrix.tocoo().col[is_huge] if sparse.issparse(matrix) else np.nonzero(is_huge)[1]
        raise InputError(
            f"The columns {listed(names[column] for column in np.unique(columns))} hold inf or values above "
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


def _is_quantity(labels: Array, task: str | None) -> bool:
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
        return task == "regression"
    is_fractional = labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all()
    return labels.dtype.kind in "fiu" and (
        is_fractional or _has_too_many(len(np.unique(labels)), len(labels))
    )


def _has_too_many(n_classes: int, n_rows: int) -> bool:
    return n_classes > 20 and n_classes > n_rows / 3


def _fifths(quantity: Array) -> Array:
    return _codes(np.floor((rankdata(quantity) - 0.5) * 5 / len(quantity)))


def _classes(labels: Array) -> Array:
    codes = _codes(labels)
    if _has_too_many(codes.max() + 1, len(codes)):
        raise InputError(
            f"The target has {codes.max() + 1} classes in {len(codes)} rows. Pool them, or choose another target."
        )
    if not codes.any():
        raise InputError(f"The target has only one class, {listed(labels[:1])}. OFEE needs at least two.")
    return codes
