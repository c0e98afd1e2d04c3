"""What a check looks at, and what it gives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from tabxai.study.findings import Findings
from tabxai.study.parts import Cohort
from tabxai.study.predictions import Predictions


class Flag(NamedTuple):
    model: str  # empty if it is about the data
    code: str
    evidence: str
    advice: str


@dataclass(frozen=True, eq=False)
class Subject:
    """One data set of a run."""

    findings: Findings
    cohort: Cohort
    tables: Mapping[str, pd.DataFrame]

    def table(self, name: str) -> pd.DataFrame:
        frame = self.tables[name]
        return frame[frame["dataset"] == self.cohort.name]

    def models(self) -> Iterator[tuple[str, Predictions]]:
        for model in self.findings.settings.models:
            if isinstance(found := self.findings.predictions[self.cohort.name, model], Predictions):
                yield model, found

    def weights(self) -> pd.Series:
        """Each feature's share of the focal model's importance, by the mean of the methods; largest first."""
        importance = self.table("importance")
        rows = importance[
            (importance["model"] == self.findings.choice.focal[0]) & (importance["method"] != "ebm terms")
        ]
        sizes = rows["importance"].clip(lower=0)
        shares = (
            (sizes / sizes.groupby(rows["method"]).transform("sum"))
            .groupby(rows["feature"], sort=False)
            .mean()
        )
        return (
            shares[shares.index.isin(self.cohort.dataset.schema.names)]
            .dropna()
            .sort_values(ascending=False, kind="stable")
        )
