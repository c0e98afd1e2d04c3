"""A figure of performance in words."""

import math
from enum import Enum, auto

from tabxai.core.task import Measure, Task
from tabxai.core.wording import NO_VALUE, joined
from tabxai.stats.intervals import Estimate
from tabxai.tasks import Binary

AT_CHANCE = "not clearly better than chance"

_GRADES = ("weak", "moderate", "good", "very good")


class Calibration(Enum):
    HOLDS = auto()
    OFF = auto()  # with sites, alike at all of them
    DIFFERS = auto()  # between sites
    UNCLEAR = auto()


def figures(found: Estimate, digits: int = 2) -> list[str]:
    """The value and the two ends, which may be empty. A score that is not perfect never looks so."""
    digits = max(digits, 3) if 0.995 <= found.value < 1 else digits
    return ["" if math.isnan(end) else f"{end:z.{digits}f}".replace("-", "−") for end in found]


def with_interval(found: Estimate, named: str = "") -> str:
    """`named` stands before the two ends, as "95% interval" does."""
    value, low, high = figures(found)
    return f"{value} ({f'{named} {low}'.strip()} to {high})" if low else value or NO_VALUE


def grade(measure: Measure, found: Estimate) -> str:
    """One grade, or those of the two ends of the interval."""
    if not found.value > measure.chance or found.low <= measure.chance:
        return AT_CHANCE
    # As printed, so that an AUROC of 0.70 never reads as under 0.7.
    ends = (found.value, found.value) if math.isnan(found.low) else (found.low, found.high)
    low, high = (_GRADES[sum(round(end, 2) >= edge for edge in measure.grades)] for end in ends)
    return low if low == high else f"between {low} and {high}"


def grading_words(measure: Measure) -> str:
    """For a reader of the methods."""
    steps = [f"{word} from {edge:g}" for word, edge in zip(_GRADES[1:], measure.grades, strict=True)]
    return (
        f"We graded each end of the interval of the {measure.title}, as {_GRADES[0]} under {measure.grades[0]:g}, "
        f"{joined(steps)}."
    )


def ability_of(task: Task) -> str:
    """What its measure of discrimination is about."""
    if isinstance(task, Binary):
        return "ability to tell who has the outcome"
    return "ability to tell the classes apart" if task.classes else "accuracy"
