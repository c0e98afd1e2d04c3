"""What the interval of a difference shows."""

from enum import Enum, auto


class Comparison(Enum):
    AHEAD = auto()
    BEHIND = auto()
    UNCLEAR = auto()

    @classmethod
    def of(cls, low: float, high: float) -> "Comparison":
        """For a measure in which high is good."""
        return cls.AHEAD if low > 0 else cls.BEHIND if high < 0 else cls.UNCLEAR
