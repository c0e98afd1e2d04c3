"""What was learnt from the training patients' measurements, so that new patients' are read in the same way."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

from tabxai.core.errors import InputError
from tabxai.core.summaries import FIRST, LAST, SUMMARIES, summary_name
from tabxai.core.wording import joined


@dataclass(frozen=True)
class Measured:
    """A test, or a column of a table of visits."""

    name: str
    is_number: bool
    changes: bool = False  # within a patient; if not, it is a plain column with the latest value
    unit: str = ""
    codes: tuple[float, ...] = ()  # that stand for missing
    pair: str = ""  # the column of cells such as 143/68, of which it is one part

    @property
    def columns(self) -> dict[str, str]:
        """By summary, the name of its column."""
        if not self.changes:
            return {LAST: self.name}
        summaries = SUMMARIES if self.is_number else (LAST, FIRST)
        return {summary: summary_name(self.name, summary) for summary in summaries}


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """The columns that say whose measurement it is and when, the landmarks, and what was measured."""

    group: str
    when: str
    start: str | None
    duration: str | None
    unit: str  # of time, if it is known
    landmarks: tuple[float, ...]
    measured: tuple[Measured, ...] = ()

    def in_words(self, landmark: float) -> str:
        return f"{self.unit.removesuffix('s') or self.when} {landmark:g}"

    @property
    def use_words(self) -> str:
        """Two sentences that say for which patients and times the model is meant."""
        horizon = ", and the horizon counts from then" if self.duration else ""
        return (
            f"The model is for patients who are still at risk at {' or '.join(map(self.in_words, self.landmarks))}. "
            f"A test's summaries are of what was measured by then{horizon}."
        )

    def of_columns(self, names: Collection[str]) -> "Timeline":
        """The timeline with only the tests that these columns come from."""
        sources = {
            test.pair or test.name
            for test in self.measured
            if any(name in names for name in (test.name, *test.columns.values()))
        }
        return replace(
            self, measured=tuple(test for test in self.measured if (test.pair or test.name) in sources)
        )

    def check_landmarks(self, asked: Collection[float]) -> None:
        """Refuse landmarks at which the model was not trained."""
        if others := [f"{time:g}" for time in asked if time not in self.landmarks]:
            raise InputError(
                f"The model was trained at {joined(map(self.in_words, self.landmarks))}, and not at {joined(others)}. "
                "Give --landmark some of those, or train it again."
            )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, facts: dict[str, Any]) -> "Timeline":
        measured = tuple(Measured(**{**entry, "codes": tuple(entry["codes"])}) for entry in facts["measured"])
        return replace(cls(**facts), landmarks=tuple(facts["landmarks"]), measured=measured)
