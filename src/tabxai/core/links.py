"""Inverse link functions, from a model's additive scale (its margins) to its outputs."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit, ndtr, softmax

from tabxai.core.arrays import Array

# logistic: one margin, the log-odds of the second of two classes. The others have one margin per output.
# hazard and probit: one margin too, the log cumulative hazard or a normal score.
# share: a quantity from 0 to 1. against the rest: each class's log-odds, with the risks scaled to add up to 1.
Link = Literal["identity", "logistic", "softmax", "exp", "share", "against the rest", "hazard", "probit"]
OF_TWO_CLASSES: dict[str, Callable[[Array], Array]] = {
    "logistic": expit,
    "hazard": lambda margins: -np.expm1(-np.exp(np.minimum(margins, 50))),
    "probit": ndtr,
}


def through(link: Link, margins: Array, baselines: Array | None = None) -> Array:
    """Apply the inverse link to rows × margins, giving rows × outputs. `baselines` go to `cumulative_incidence`."""
    if baselines is not None:
        risks = cumulative_incidence(margins, baselines)
        return np.column_stack([1 - risks, risks])
    if link in OF_TWO_CLASSES:
        second = OF_TWO_CLASSES[link](margins[:, 0])
        return np.column_stack([1 - second, second])
    if link == "softmax":
        # NumPy reduces short rows slowly. Under eight columns, both layouts add in the same order.
        return np.ascontiguousarray(
            softmax(np.asfortranarray(margins) if margins.shape[1] < 8 else margins, axis=1)
        )
    if link in ("share", "against the rest"):
        shares = expit(margins)
        return shares if link == "share" else shares / shares.sum(axis=1, keepdims=True)
    return np.exp(margins) if link == "exp" else margins


def cumulative_incidence(margins: Array, baselines: Array) -> Array:
    """The risk of an event that competes with another. The margins are log hazard ratios, the event's last.

    For each interval of time, `baselines` has the competing cumulative hazard at its middle, and the event's at its end.
    """
    competing, event = np.exp(np.minimum(margins, 50)).T
    risks, free_before = np.zeros(len(margins)), np.ones(len(margins))
    for competing_hazard, event_hazard in baselines:
        free = np.exp(-event_hazard * event)
        risks += (free_before - free) * np.exp(-competing_hazard * competing)
        free_before = free
    return np.minimum(risks, 1)


def unit_of(link: Link, output_unit: str, baselines: Array | None = None) -> str:
    """The unit of the margins."""
    if baselines is not None:
        return "cause-specific log hazard"
    return {
        "identity": output_unit,
        "softmax": "logit",
        "exp": "log target",
        "hazard": "log hazard",
        "probit": "probit",
    }.get(link, "log-odds")
