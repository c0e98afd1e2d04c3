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


def figures(estimate: Estimate, digits: int = 2) -> list[str]:
    """The value and its interval's ends as text, "" for NaN. A score just under 1 gets a third digit."""
    digits = max(digits, 3) if 0.995 <= estimate.value < 1 else digits
    return ["" if math.isnan(end) else f"{end:z.{digits}f}".replace("-", "−") for end in estimate]


def with_interval(estimate: Estimate, named: str = "") -> str:
    """As in "0.75 (0.68 to 0.82)". `named`, such as "95% interval", goes before the ends."""
    value, low, high = figures(estimate)
    return f"{value} ({f'{named} {low}'.strip()} to {high})" if low else value or NO_VALUE


def grade(measure: Measure, estimate: Estimate) -> str:
    """The grade in words, or "between weak and good" if the interval's ends differ in grade."""
    if not estimate.value > measure.chance or estimate.low <= measure.chance:
        return AT_CHANCE
    # As printed, so that an AUROC of 0.70 never reads as under 0.7.
    ends = (estimate.value, estimate.value) if math.isnan(estimate.low) else (estimate.low, estimate.high)
    low, high = (_GRADES[sum(round(end, 2) >= edge for edge in measure.grades)] for end in ends)
    return low if low == high else f"between {low} and {high}"


def grading_words(measure: Measure) -> str:
    """The rule of the grades, for a methods section."""
    steps = [f"{word} from {edge:g}" for word, edge in zip(_GRADES[1:], measure.grades, strict=True)]
    return (
        f"We graded each end of the interval of the {measure.title}, as {_GRADES[0]} under {measure.grades[0]:g}, "
        f"{joined(steps)}."
    )


def ability_of(task: Task) -> str:
    """What the task's measure of discrimination measures, in words."""
    if isinstance(task, Binary):
        return "ability to tell who has the outcome"
    return "ability to tell the classes apart" if task.classes else "accuracy"
