"""Numbers as a person would write them."""

import numpy as np

from tabxai.core.arrays import Array

_DIGITS = 15


def roundest(low: Array, high: Array) -> Array:
    """In each closed range, the number with the fewest digits that is nearest to its middle, or else `low`."""
    rounded, is_open = np.array(low, dtype=np.float64), np.isfinite(low) & np.isfinite(high)
    first = np.ceil(np.log10(np.clip(np.fmax(np.abs(low), np.abs(high)), 1e-200, 1e200)))
    for place in (first - digit for digit in range(_DIGITS)):
        up, down = 10.0 ** np.maximum(-place, 0), 10.0 ** np.maximum(place, 0)
        for parts in (1, 2):  # 50 is rounder than 40
            value = np.round((low + high) / 2 * up / down * parts) * down / (up * parts) + 0.0
            fits = is_open & (low <= value) & (value <= high)
            rounded[fits], is_open = value[fits], is_open & ~fits
        if not is_open.any():
            break
    return rounded
