"""The array types that the layers pass to each other, and a division that may be undefined."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# float64, rows × the user's columns. A category is its position in `Column.categories`; missing is NaN.
Rows = NDArray[Any]


def ratio(numerator: Array, denominator: Array) -> Array:
    """Divide, giving NaN and no warning where the denominator is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)
