"""Follow-up whose true risks are known, with about half of the rows censored."""

import numpy as np
import pandas as pd

from tabxai.stats import survival


def follow_up(n, seed, competing=0.0, censoring=0.25):
    """The outcomes, and each row's true risk by 3."""
    random = np.random.default_rng(seed)
    hazard = 0.2 * np.exp(random.normal(size=n))
    times = random.standard_exponential((3, n)) / [
        np.full(n, censoring + 1e-12),
        hazard,
        np.full(n, competing + 1e-12),
    ]
    total = hazard + competing
    return survival.follow_up(times.min(axis=0), times.argmin(axis=0)), hazard / total * -np.expm1(-3 * total)


def registry(n, seed, follows, competing=0.0):
    """The features, the outcomes with and without censoring, and the true risks by 3.

    `x` and `z` raise the hazard, and `null` does not. Censoring `follows` "nothing", or `z` and `null` as a "category"
    or as a "number".
    """
    random = np.random.default_rng(seed)
    x, z, null = random.normal(size=(3, n))
    if follows == "category":
        z, null = (z > 0) * 1.0, (null > 0) * 1.0
    hazard = 0.15 * np.exp(0.8 * x + 0.5 * z)
    lost = {"nothing": 0.2, "category": 0.06 * np.exp(z + null), "number": 0.15 * np.exp(0.5 * (z + null))}
    rates = np.broadcast_arrays(lost[follows], hazard, competing + 1e-12)
    times, total = random.standard_exponential((3, n)) / rates, hazard + competing
    return (
        pd.DataFrame({"x": x, "z": z, "null": null}),
        survival.follow_up(times.min(axis=0), times.argmin(axis=0)),
        survival.follow_up(times[1:].min(axis=0), 1 + times[1:].argmin(axis=0)),
        hazard / total * -np.expm1(-3 * total),
    )
