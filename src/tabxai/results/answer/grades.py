"""A figure of performance in words."""

import math

from tabxai.core.task import Measure
from tabxai.stats.intervals import Estimate

AT_CHANCE = "not clearly better than chance"

_GRADES = ("weak", "moderate", "good", "very good")


def with_interval(found: Estimate) -> str:
    """Two decimals, or three where those would show a perfect score that is none."""
    digits = 3 if 0.995 <= found.value < 1 else 2
    ends = "" if math.isnan(found.low) else f" ({found.low:.{digits}f} to {found.high:.{digits}f})"
    return f"{found.value:.{digits}f}{ends}".replace("-", "−")


def grade(measure: Measure, found: Estimate) -> str:
    if not found.value > measure.chance or found.low <= measure.chance:
        return AT_CHANCE
    # As printed, so that an AUROC of 0.70 never reads as under 0.7.
    ends = (found.value, found.value) if math.isnan(found.low) else (found.low, found.high)
    low, high = (_GRADES[sum(round(end, 2) >= edge for edge in measure.grades)] for end in ends)
    return low if low == high else f"{low} to {high} (the data cannot tell which)"
