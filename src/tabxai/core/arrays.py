"""Names for the array types that the layers pass to each other."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

# float64, rows × the user's columns. A category is its position in `Column.categories`; missing is NaN.
Rows = NDArray[Any]
