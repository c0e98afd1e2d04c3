"""95% intervals for a model's performance, which also hold near a perfect score and over folds."""

import numpy as np
from scipy import special

from tabxai.core.arrays import Array
from tabxai.stats.intervals import Estimate

_Z = float(special.ndtri(0.975))
_FEWEST_PARAMETERS = 20


def bootstrap_variance(resampled: Array) -> float:
    defined = resampled[np.isfinite(resampled)]
    return float(defined.var(ddof=1)) if len(defined) >= len(resampled) / 2 else np.nan


def explained_variance_interval(value: float, resampled: Array) -> tuple[float, float]:
    """For R², on the logarithm of what is left unexplained."""
    error = np.sqrt(bootstrap_variance(np.log(np.where(resampled < 1, 1 - resampled, np.nan))))
    return 1 - (1 - value) * float(np.exp(_Z * error)), 1 - (1 - value) * float(np.exp(-_Z * error))


def overlap_factor(lead: float, n_features: int) -> float:
    """By how much to widen an interval when each tested row also trained the models of other splits.

    Where a model has learnt only noise, each pair of rows counts twice, once in each role, and the variance is
    twice that of independent rows. As the signal grows, the excess vanishes. For a linear score with d parameters
    and a share r of noise, the model's `lead` over chance, in standard errors, is √d (1 − r) / √r, and the
    variance is 1 + r times that of independent rows.
    """
    if not lead > 0:
        return float(np.sqrt(2))
    strength = lead**2 / max(n_features, _FEWEST_PARAMETERS)
    return float(np.sqrt(1 + 2 / (2 + strength + np.sqrt(strength * (strength + 4)))))


def widened(found: Estimate, factor: float, low: float = -np.inf, high: float = np.inf) -> Estimate:
    ends = found.value + factor * (np.array([found.low, found.high]) - found.value)
    return Estimate(found.value, *map(float, np.clip(ends, low, high)))
