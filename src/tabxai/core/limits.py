"""The range and step of each column's values."""

from dataclasses import dataclass

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema

_STEPS = (1.0, 0.5, 0.1, 0.01, 0.001)


@dataclass(frozen=True)
class Limits:
    """One entry per column. Values are whole multiples of `step`; a step of 0 means continuous."""

    low: Array
    high: Array
    step: Array

    @classmethod
    def of(cls, schema: Schema, training: Rows) -> "Limits":
        """What the codebook says, and otherwise what the training rows show."""
        entries = []
        for column, values in zip(schema.columns, training.T, strict=True):
            known = values[np.isfinite(values)]
            observed = (known.min(), known.max(), _step(known)) if len(known) else (-np.inf, np.inf, 0.0)
            declared = (column.low, column.high, column.step)
            entries.append(
                [
                    fallback if stated is None else stated
                    for stated, fallback in zip(declared, observed, strict=True)
                ]
            )
        return cls(*np.array(entries, dtype=np.float64).reshape(-1, 3).T)


def _step(values: Array) -> float:
    for step in _STEPS:
        multiples = values / step
        # Relative, so that values stored as float32 (36.599998) keep their step.
        if np.allclose(multiples, np.round(multiples), rtol=2e-7, atol=0):
            return step
    return 0.0
