"""What the columns of an explanation stand for."""

from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.schema import Schema


@dataclass(frozen=True)
class FeatureAxis:
    """Each entry has a name and is made of some of the user's columns.

    An entry may be a single column, a term of an EBM, or a group of features.
    """

    names: tuple[str, ...]
    members: tuple[tuple[int, ...], ...]  # per entry, positions in the schema; empty where they are unknown

    @classmethod
    def of(cls, schema: Schema) -> "FeatureAxis":
        return cls(schema.names, tuple((at,) for at in range(len(schema))))

    def __len__(self) -> int:
        return len(self.names)

    def spread(self, values: Array, n_columns: int) -> Array:
        """rows × entries as rows × columns: each entry's value is shared equally among its members."""
        shared = np.zeros((len(values), n_columns))
        for column, members in zip(values.T, self.members, strict=True):
            shared[:, members] += column[:, None] / len(members)
        return shared
