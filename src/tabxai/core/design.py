"""The protocol of preprocessing, which turns the user's columns into a model's design matrix."""

from typing import Protocol, runtime_checkable

from tabxai.core.arrays import Array, Rows
from tabxai.core.forest import Forest


class Design(Protocol):
    """Column-wise preprocessing, from the user's columns to those that the final estimator sees."""

    @property
    def sources(self) -> Array:
        """For each column that comes out, the position of the user's column that it is made from."""

    def transform(self, rows: Rows) -> Array:
        """A C-ordered float64 matrix."""


@runtime_checkable
class Folding(Protocol):
    """A design that can be merged into a forest's splits, so that the trees read the user's columns directly."""

    def folded_into(self, forest: Forest) -> Forest | None: ...
