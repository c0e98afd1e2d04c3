"""Small tables and files for the tests of reading."""

import numpy as np
import pandas as pd

from tabxai.data.reading import read_source
from tabxai.data.reading.table import ReadOptions


def patients(n=60, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(20, 90, n),
            "sex": rng.choice(["Female", "Male"], n),
            "bmi": rng.normal(27, 4, n).round(1),
            "outcome": rng.permutation(np.resize(["yes", "no", "no"], n)),
        }
    )


def read(path, content=None, **options):
    """The table with its notes, after writing `content` to the path if it is given."""
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_source(path, ReadOptions.of(options))


def said(result):
    return " ".join(result.notes)


def cells(column):
    return [None if pd.isna(cell) else cell for cell in column.tolist()]
