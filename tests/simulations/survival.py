"""Follow-up whose true risks are known, with about half of the rows censored."""

import numpy as np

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
