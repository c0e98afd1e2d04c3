"""A study's output with its scores: all that the tables and the checks are made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tabxai.results.claims.evidence import Evidence
from tabxai.results.claims.verdicts import Claims
from tabxai.results.scores import MetricScores
from tabxai.results.scoring import score_cohort
from tabxai.scoring.chunks import Chunk
from tabxai.study.execution.inspection import ModelInspection
from tabxai.study.execution.refitting import Refits
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.plan.experiments import Experiment
from tabxai.study.validation.split import DataSplit


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis(StudyOutput):
    scores: list[MetricScores]  # one for each row of the summary

    @classmethod
    def of(cls, output: StudyOutput) -> "Analysis":
        return cls(
            **vars(output),
            scores=[scores for cohort in output.cohorts for scores in score_cohort(output, cohort)],
        )

    @cached_property
    def claims(self) -> dict[tuple[str, str], Claims]:
        """The claims by data set and focal model, where the refits succeeded."""
        config = self.study.config
        refitted = {key: refits for key, refits in self.refits.items() if isinstance(refits, Refits)}
        # The evidence depends only on the data, so all models share it, with or without feature selection.
        evidence = {
            dataset: Evidence.of(refits.cohort, refits.halves, config.min_cell, config.seed)
            for dataset, refits in {
                model_refits.cohort.dataset: model_refits for model_refits in refitted.values()
            }.items()
        }
        return {
            key: Claims(model_refits, evidence[model_refits.cohort.dataset], config.top)
            for key, model_refits in refitted.items()
        }

    @property
    def scored(self) -> list[MetricScores]:
        return [scores for scores in self.scores if scores.is_scored]

    def chunks(self, split: DataSplit) -> Iterator[tuple[Experiment, Chunk]]:
        """The experiments that gave explanations on this split."""
        for experiment in self.experiments:
            if isinstance(chunk := self.explanations.get((split, experiment)), Chunk):
                yield experiment, chunk

    def inspection(self, split: DataSplit, model: str) -> ModelInspection | None:
        inspection = self.inspections.get(split.fit_key(model))
        return inspection if isinstance(inspection, ModelInspection) else None
