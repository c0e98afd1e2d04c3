"""Converting between pandas and the other kinds of table: polars, Arrow, sparse matrices and tensors."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from tabxai.core.errors import InputError

# "" is pandas or an array.
Container = Literal["", "polars", "pyarrow", "sparse", "torch"]


def container_of(table: Any) -> Container:
    package = type(table).__module__.partition(".")[0]
    if package in ("polars", "pyarrow") and (hasattr(table, "schema") or hasattr(table, "collect")):
        return "polars" if package == "polars" else "pyarrow"
    return "sparse" if hasattr(table, "tocsr") else "torch" if package == "torch" else ""


def as_pandas(table: Any) -> Any:
    """A polars or Arrow table as a DataFrame, and anything else as it is."""
    if container_of(table) not in ("polars", "pyarrow"):
        return table
    import narwhals
    import pyarrow

    table = pyarrow.table(table) if isinstance(table, pyarrow.RecordBatch) else table
    if not isinstance(frame := narwhals.from_native(table, pass_through=True), narwhals.DataFrame):
        raise InputError(
            f"Expected a table in memory; got {type(table).__name__}. Collect it into a DataFrame or Table."
        )
    # Decimals would reach pandas as objects, and be taken for categories.
    return frame.with_columns(
        narwhals.col(name).cast(narwhals.Float64) for name, kind in frame.schema.items() if kind.is_decimal()
    ).to_pandas()


def in_container(table: Any, container: Container) -> Any:
    """Convert a DataFrame or array to that kind of table."""
    if container == "sparse":
        from scipy import sparse

        return sparse.csr_matrix(np.asarray(table))
    if container == "torch":
        import torch

        return torch.as_tensor(np.asarray(table))
    if container == "" or not isinstance(table, pd.DataFrame):
        return table
    import narwhals

    frame = narwhals.from_native(table.reset_index(drop=True), eager_only=True)
    return frame.to_polars() if container == "polars" else frame.to_arrow()


def has_names(table: Any) -> bool:
    return isinstance(table, pd.DataFrame | pd.Series) or container_of(table) in ("polars", "pyarrow")


def as_frame(table: Any) -> pd.DataFrame:
    """Rows in any usual container as a DataFrame. A Series or a flat array is one row."""
    if isinstance(table := as_pandas(table), pd.DataFrame):
        return table
    if isinstance(table, pd.Series):
        return table.to_frame().T.infer_objects()
    if container_of(table) == "torch":
        table = table.detach().cpu()
    array = np.asarray(table.toarray() if hasattr(table, "toarray") else table)
    if array.ndim not in (1, 2):
        raise InputError(f"Expected a table of rows × columns; got {type(table).__name__} {array.shape}.")
    return pd.DataFrame(np.atleast_2d(array)).infer_objects()


def part_of(table: Any, rows: slice, names: list[str] | None) -> Any:
    """Slice the rows and keep the kind of table. If it has all of `names`, select those columns in that order."""
    container = container_of(table)
    if container == "sparse":
        return table.tocsr()[rows]
    if container in ("polars", "pyarrow"):
        present = table.columns if container == "polars" else table.column_names
        return (table.select(names) if names and set(names) <= set(present) else table)[rows]
    if not has_names(table):
        return table[rows] if np.ndim(table) == 2 else as_frame(table).to_numpy()
    frame = as_frame(table).iloc[rows]
    keys = {str(key): key for key in frame.columns}
    return frame[[keys[name] for name in names]] if names and set(names) <= set(keys) else frame
