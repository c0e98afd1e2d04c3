"""What a check looks at, and what it gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.patients import FEWEST_SHOWN, patients_of
from tabxai.results.analysis import Analysis
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import ImportanceRow
from tabxai.study.execution.inspection import EBM_TERMS
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.predictions import Predictions


class Finding(NamedTuple):
    evidence: str  # it names the model, if it is about one
    advice: str
    model: str = ""
    fact: str = ""  # replaces `evidence` in shared documents, if that quotes cells or small counts


@dataclass(frozen=True, eq=False)
class CheckContext:
    """One data set of a run."""

    analysis: Analysis
    cohort: Cohort
    results: DatasetResults

    def is_few(self, has: Array, rows: Array) -> bool:
        """Whether the rows that have something, or those that lack it, are of too few patients to count in a report."""
        data, fewest = self.cohort.dataset, self.analysis.study.config.min_cell or FEWEST_SHOWN
        patients = patients_of(data.groups, len(data.y), are_patients=bool(data.inferred))[rows]
        return any(0 < len(np.unique(patients[side])) < fewest for side in (has, ~has))

    def models(self) -> Iterator[tuple[str, Predictions]]:
        for model in self.analysis.study.config.models:
            if isinstance(predictions := self.analysis.predictions[self.cohort.name, model], Predictions):
                yield model, predictions

    def leading_models(self) -> Iterator[tuple[str, Predictions]]:
        return (pair for pair in self.models() if pair[0] in self.results.leading)

    def weights(self) -> pd.Series:
        """Each feature's share of the recommended model's importance, by the mean of the methods; largest first."""
        importance = self.results.table(ImportanceRow)
        rows = importance[
            (importance["model"] == self.results.leading[0])
            & (importance["method"] != EBM_TERMS)
            & (importance["class"] == "")
        ]
        sizes = rows["importance"].clip(lower=0)
        shares = (
            (sizes / sizes.groupby(rows["method"]).transform("sum"))
            .groupby(rows["feature"], sort=False)
            .mean()
        )
        return (
            shares[shares.index.isin(self.cohort.dataset.schema.features.names)]
            .dropna()
            .sort_values(ascending=False, kind="stable")
        )
