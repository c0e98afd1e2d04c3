"""Scoring every experiment, and every pair of them, on the rows of one data set."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.streams import pools_of
from tabxai.explainers.shap.automatic import Shap
from tabxai.metrics.base import Metric
from tabxai.metrics.robustness import SETTING_UNITS
from tabxai.results.records import ScoreKey
from tabxai.results.scores import ExplainedRows, MetricScores
from tabxai.scoring.applicability import Capabilities, applicable
from tabxai.scoring.chunks import Chunk, metrics_for, score_alone, score_pair, score_under
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.scores import Score, Scores, join
from tabxai.scoring.status import NOT_APPLICABLE, Problem, all_or_problem
from tabxai.study.execution.refitting import Refits
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.experiments import Experiment, plan_pairs
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import Classification

_NO_PARTNER = Problem(
    NOT_APPLICABLE, "It needs a second explainer that gives the same, and the run has none."
)
_NO_TERMS = Problem(
    NOT_APPLICABLE,
    "It compares the explainer ebm with shap on a tree model that is small enough for interaction values.",
)


def score_cohort(output: StudyOutput, cohort: Cohort) -> list[MetricScores]:
    """All scores of one data set, in the order of the summary's rows."""
    study, experiments, scorer = output.study, output.experiments, _Scorer(output, cohort)
    all_scores = [scores for experiment in experiments for scores in scorer.alone(experiment)]
    all_scores += [scores for pair in plan_pairs(experiments) for scores in scorer.paired(*pair)]
    seen = {(side, scores.key.metric) for scores in all_scores for side in (scores.experiment, scores.other)}
    all_scores += [
        scores
        for experiment in experiments
        for scores in scorer.unpaired(experiment)
        if (experiment, scores.key.metric) not in seen
    ]
    # A metric that applies to no explainer of the run is noise in the table, unless it was asked for.
    applied = {scores.key.metric for scores in all_scores if not _is_inapplicable(scores.result)}
    if applied and "metrics" not in study.named:
        all_scores = [scores for scores in all_scores if scores.key.metric in applied]
    present = {scores.experiment for scores in all_scores}
    all_scores += [
        scores
        for experiment in experiments
        if experiment not in present
        for scores in scorer.excused(experiment)
    ]
    return sorted(
        all_scores,
        key=lambda scores: (
            experiments.index(scores.experiment),
            study.config.metrics.index(scores.key.metric),
        ),
    )


def _is_inapplicable(result: Score | Problem) -> bool:
    return isinstance(result, Problem) and result.status == NOT_APPLICABLE


class _Scorer:
    def __init__(self, output: StudyOutput, cohort: Cohort) -> None:
        self._output, self._study, self._cohort = output, output.study, cohort
        self._splits = cohort.explained_splits
        self._rows: dict[str, ExplainedRows] = {}

    def alone(self, experiment: Experiment) -> Iterator[MetricScores]:
        chunks = self._chunks(experiment)
        if isinstance(chunks, Problem):
            for expected in self._expected(experiment, paired=False):
                yield self._scores(experiment, None, expected, chunks)
            return
        splits = list(zip(self._data(experiment), chunks, strict=True))
        refits = self._output.refits.get((self._cohort.name, experiment.model))
        usable_refits = refits if isinstance(refits, Refits) and experiment.explainer.is_built_in else None
        scored = [
            score_alone(
                data,
                chunk,
                usable_refits.leaders_of(split, chunk.passes["original"].method) if usable_refits else None,
            )
            for split, (data, chunk) in zip(self._splits, splits, strict=True)
        ]
        sweep = {
            noise: [score_under(*split, noise) for split in splits]
            for noise in (splits[0][0].noisy if self._study.config.noise_sweep else ())
        }
        for name, metric in metrics_for(splits[0][0], chunks[0].capabilities).items():
            if isinstance(metric, Problem):
                first = next(entry for entry in self._study.metrics if entry.name == name)
                yield self._scores(experiment, None, first, metric)
            elif name in scored[0]:
                under = {
                    noise: join([part[name] for part in parts])
                    for noise, parts in sweep.items()
                    if name in parts[0]
                }
                yield from self._by_setting(
                    experiment, None, metric, join([part[name] for part in scored]), chunks[0], under
                )

    def paired(self, experiment: Experiment, other: Experiment) -> Iterator[MetricScores]:
        ours, theirs = self._chunks(experiment), self._chunks(other)
        if isinstance(ours, Problem) or isinstance(theirs, Problem):
            problem = next(side for side in (ours, theirs) if isinstance(side, Problem))
            for expected in self._expected(experiment, paired=True):
                if expected in self._expected(other, paired=True) and "terms" not in expected.needs:
                    yield self._scores(experiment, other, expected, problem)
            return
        data = self._data(experiment)
        scored = [
            score_pair(*sides)
            for sides in zip(data, ours, theirs, self._terms(experiment, other), strict=True)
        ]
        for name, metric in metrics_for(data[0], ours[0].capabilities).items():
            if isinstance(metric, Metric) and name in scored[0]:
                yield from self._by_setting(
                    experiment, other, metric, join([part[name] for part in scored]), ours[0], {}
                )

    def unpaired(self, experiment: Experiment) -> Iterator[MetricScores]:
        """For an experiment without a partner, rows that say why the metrics of pairs do not apply."""
        return (
            self._scores(experiment, None, metric, _NO_TERMS if "terms" in metric.needs else _NO_PARTNER)
            for metric in self._expected(experiment, paired=True)
        )

    def excused(self, experiment: Experiment) -> Iterator[MetricScores]:
        """For an experiment that would have no row at all, rows that say why."""
        chunks, gives = self._chunks(experiment), set(self._capabilities(experiment).gives)
        fitting = [metric for metric in self._study.metrics if metric.requires <= gives]
        metrics = {metric.name: metric for metric in fitting or self._study.metrics}
        if isinstance(chunks, Problem):
            return (self._scores(experiment, None, metric, chunks) for metric in metrics.values())
        return (scores for scores in self.alone(experiment) if scores.key.metric in metrics)

    def _by_setting(
        self,
        experiment: Experiment,
        other: Experiment | None,
        metric: Metric,
        scores: Scores,
        chunk: Chunk,
        under: dict[str, Scores],
    ) -> Iterator[MetricScores]:
        if isinstance(scores, Problem):
            yield self._scores(experiment, other, metric, scores)
            return
        explanation = chunk.passes["original"]
        unit = metric.unit.replace("{unit}", getattr(explanation, "unit", ""))
        for setting, score in scores.items():
            yield replace(
                self._scores(experiment, other, metric, score, setting),
                kind=explanation.kind,
                unit=SETTING_UNITS.get(setting, unit),
                method=explanation.method,
                cap=getattr(explanation, "cap", None),
                shares_draws=any(self._shares_draws(side) for side in (experiment, other) if side),
                by_construction=chunk.capabilities.cannot_fail(metric),
                under_noise={
                    noise: noisy[setting] for noise, noisy in under.items() if not isinstance(noisy, Problem)
                },
            )

    def _scores(
        self,
        experiment: Experiment,
        other: Experiment | None,
        metric: Metric,
        result: Score | Problem,
        setting: str = "",
    ) -> MetricScores:
        settings = [experiment.explainer.setting, other.explainer.setting if other else "", setting]
        key = ScoreKey(
            self._cohort.name,
            experiment.model,
            experiment.explainer.name,
            other.explainer.name if other else "",
            metric.name,
            ", ".join(filter(None, settings)),
        )
        return MetricScores(
            key, experiment, metric, self._explained_rows(experiment.model), result, other=other
        )

    def _terms(self, experiment: Experiment, other: Experiment) -> list[dict[str, Array]]:
        """For each split, the terms of SHAP on a tree model and of an EBM. All are empty unless every split
        has both.
        """
        terms = []
        for split in (
            self._splits
            if isinstance(experiment.explainer.given, Shap) and other.explainer.family == "ebm"
            else ()
        ):
            inspections = [
                self._output.inspections[split.fit_key(side.model)] for side in (experiment, other)
            ]
            sides = [
                inspection.terms
                for inspection in inspections
                if not isinstance(inspection, Problem) and inspection.terms.size
            ]
            if len(sides) == 2 and experiment.model != other.model:
                terms.append({"terms": sides[0], "other_terms": sides[1]})
        return terms if len(terms) == len(self._splits) else [{} for _ in self._splits]

    def _shares_draws(self, experiment: Experiment) -> bool:
        chunks = self._chunks(experiment)
        return not isinstance(chunks, Problem) and any(chunk.capabilities.shares_draws for chunk in chunks)

    def _capabilities(self, experiment: Experiment) -> Capabilities:
        return Capabilities.of(experiment.explainer.instance(self._splits[0].X_test))

    def _expected(self, experiment: Experiment, *, paired: bool) -> list[Metric]:
        """The metrics that the experiment would have been scored on, had it run."""
        data = self._cohort.dataset
        by_name = applicable(
            self._study.metrics,
            self._capabilities(experiment),
            has_classes=isinstance(data.task, Classification),
            has_truth=data.truth is not None,
        )
        return [
            metric
            for metric in by_name.values()
            if isinstance(metric, Metric)
            and ("other" in metric.needs) == paired
            and "refit_leaders" not in metric.needs
        ]

    def _chunks(self, experiment: Experiment) -> list[Chunk] | Problem:
        return all_or_problem(self._output.explanations[split, experiment] for split in self._splits)

    def _data(self, experiment: Experiment) -> list[EvaluationData]:
        return [self._output.data[split.fit_key(experiment.model)] for split in self._splits]

    def _explained_rows(self, model: str) -> ExplainedRows:
        if model not in self._rows:
            sizes = [len(split.explained) for split in self._splits]
            patients = [
                split.patients[split.explained] for split in self._splits if split.patients is not None
            ]
            self._rows[model] = ExplainedRows(
                self._cohort,
                np.concatenate([split.positions for split in self._splits]),
                np.repeat([split.repeat for split in self._splits], sizes),
                np.repeat([split.fold for split in self._splits], sizes),
                np.concatenate([self._predicted(split, model) for split in self._splits]),
                pools_of(np.concatenate(patients)) if patients else None,
            )
        return self._rows[model]

    def _predicted(self, split: DataSplit, model: str) -> Array:
        fit = self._output.fits[split.fit_key(model)]
        if isinstance(fit, Problem):
            return np.full(len(split.explained), "", dtype=object)
        names = np.array([fit.task.output_name(output) for output in range(fit.task.n_outputs)], dtype=object)
        return names[fit.task.decide(fit.test_outputs[split.explained])]
