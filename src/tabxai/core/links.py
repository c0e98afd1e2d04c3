"""From the scale on which a model adds up to that of its outputs."""

from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from tabxai.core.arrays import Array

# logistic: one margin, the log-odds of the second of two classes. The others have one margin per output.
# share: a quantity from 0 to 1. against the rest: each class's log-odds, with the risks scaled to add up to 1.
Link = Literal["identity", "logistic", "softmax", "exp", "share", "against the rest"]


def through(link: Link, margins: Array) -> Array:
    """rows × margins as rows × the model's outputs."""
    if link == "logistic":
        second = expit(margins[:, 0])
        return np.column_stack([1 - second, second])
    if link == "softmax":
        return softmax(margins, axis=1)
    if link in ("share", "against the rest"):
        shares = expit(margins)
        return shares if link == "share" else shares / shares.sum(axis=1, keepdims=True)
    return np.exp(margins) if link == "exp" else margins


def unit_of(link: Link, output_unit: str) -> str:
    """The unit of the margins."""
    return {"identity": output_unit, "softmax": "logit", "exp": "log target"}.get(link, "log-odds")
