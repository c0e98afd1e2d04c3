"""All that a study computed, before it is laid out as tables."""

from dataclasses import dataclass

from tabxai.study.cells import Cell
from tabxai.study.explaining import Outcome
from tabxai.study.fitting import Workshop
from tabxai.study.focal import Choice
from tabxai.study.parts import Cohort
from tabxai.study.predictions import AllPredictions
from tabxai.study.series import Series
from tabxai.study.settings import Settings


@dataclass(frozen=True, eq=False)
class Findings:
    settings: Settings
    cohorts: list[Cohort]
    workshop: Workshop
    predictions: AllPredictions
    choice: Choice
    cells: list[Cell]
    outcome: Outcome
    series: list[Series]

    @property
    def scored(self) -> list[Series]:
        return [series for series in self.series if series.is_scored]
