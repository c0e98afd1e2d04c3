"""From a study's output to a finished run: the tables, then the winners, then the checks."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tabxai.results.analysis import Analysis
from tabxai.results.checks.run_all import check_rows
from tabxai.results.claims import tables as claims
from tabxai.results.claims.sentences import conclusion_rows
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.manifest import results_record
from tabxai.results.records import (
    ByClassRow,
    CalibrationRow,
    CheckRow,
    ClaimRow,
    CohortRow,
    ConclusionRow,
    CurveRow,
    DifferenceRow,
    EffectRow,
    ExplainerRow,
    FaceValidityRow,
    FoldRow,
    FollowUpRow,
    GapRow,
    GroupClaimRow,
    HistoryRow,
    ImportanceRow,
    IncidenceRow,
    InteractionRow,
    MetricRow,
    ModelDifferenceRow,
    NetBenefitRow,
    NoiseRow,
    NoteRow,
    OptimismRow,
    PairClaimRow,
    PerformanceRow,
    RankRow,
    RiskRow,
    Row,
    SampleRow,
    SampleSizeRow,
    ScoreRow,
    SelectedRow,
    SelectionRow,
    ShapeRow,
    SiteRow,
    SourceRow,
    StabilityRow,
    SubgroupPerformanceRow,
    SubgroupRow,
    SummaryRow,
    SweepRow,
)
from tabxai.results.run import Explained, Run
from tabxai.results.tables import (
    breakdowns,
    comparisons,
    data,
    follow_up,
    history,
    importance,
    models,
    sites,
    summary,
    validation,
)
from tabxai.results.verdicts import winner
from tabxai.stats.survival import without_origins
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.workers import in_threads
from tabxai.tasks import Binary, Survival


class Scope(NamedTuple):
    """Which of the study's tables and checks a command needs. None stands for all."""

    tables: Collection[type[Row]] | None = None
    checks: Collection[str] | None = None


def assemble(output: StudyOutput, header: Mapping[str, Any], n_jobs: int, scope: Scope) -> Run:
    """`header` is the part of the manifest that is known before the work."""
    analysis = Analysis.of(output)
    first, *others = (cohort.dataset.row_labels[cohort.tested] for cohort in analysis.cohorts)
    manifest = {**header, **results_record(analysis)}
    run = Run(manifest, _tables(analysis, n_jobs, scope), tuple(_explained(analysis)), first.append(others))
    of_dataset = {facts.name: DatasetResults(run, facts) for facts in run.datasets}
    decided = (
        replace(test, better=winner(of_dataset[test.dataset], test)) for test in run.rows(DifferenceRow)
    )
    run = run.with_rows(DifferenceRow, decided)
    return run.with_rows(CheckRow, check_rows(analysis, run, scope.checks))


def _tables(analysis: Analysis, n_jobs: int, scope: Scope) -> dict[str, pd.DataFrame]:
    config, datasets = analysis.study.config, [cohort.dataset for cohort in analysis.cohorts]
    makers: dict[type[Row], Callable[[Analysis], Any]] = {
        PerformanceRow: models.performance_rows,
        SummaryRow: summary.summary_rows,
        ScoreRow: summary.scores_table,
        SourceRow: data.source_rows,
        NoteRow: data.note_rows,
        MetricRow: summary.metric_rows,
        ExplainerRow: summary.explainer_rows,
        RankRow: models.rank_rows,
        CurveRow: models.curve_rows,
        CohortRow: data.cohort_rows,
        ImportanceRow: importance.importance_rows,
        ShapeRow: importance.shape_rows,
        InteractionRow: importance.interaction_rows,
        DifferenceRow: comparisons.difference_rows,
        ByClassRow: breakdowns.by_class_rows,
        NoiseRow: data.noise_rows,
    }
    if any(dataset.subgroups for dataset in datasets):
        makers[SubgroupRow] = breakdowns.subgroup_rows
    if any(len(cohort.splits) > 1 for cohort in analysis.cohorts):
        makers[FoldRow] = breakdowns.fold_rows
    if config.bootstrap is not None:
        makers[OptimismRow] = models.optimism_rows
    if analysis.effect_curves:
        makers[EffectRow] = models.effect_rows
    if analysis.history:
        makers[HistoryRow] = history.history_rows
    if config.noise_sweep:
        makers[SweepRow] = breakdowns.sweep_rows
    makers |= {
        ModelDifferenceRow: validation.model_difference_rows,
        SampleSizeRow: validation.sample_size_rows,
    }
    makers[SubgroupPerformanceRow] = validation.subgroup_performance_rows
    if any(isinstance(dataset.task, Binary) for dataset in datasets):
        makers |= {NetBenefitRow: validation.net_benefit_rows, CalibrationRow: validation.calibration_rows}
        makers[RiskRow] = validation.risk_rows
    if any(dataset.has_fixed_test for dataset in datasets):
        makers[SampleRow] = data.sample_rows
    if any(isinstance(dataset.task, Survival) for dataset in datasets):
        makers |= {FollowUpRow: follow_up.follow_up_rows, IncidenceRow: follow_up.incidence_rows}
    if analysis.claims:
        makers |= {
            ClaimRow: claims.claim_rows,
            GroupClaimRow: claims.group_claim_rows,
            PairClaimRow: claims.pair_claim_rows,
            StabilityRow: claims.stability_rows,
        }
    if config.select:
        makers |= {SelectedRow: comparisons.selected_rows, SelectionRow: comparisons.selection_rows}

    if scope.tables is not None:
        makers = {kind: make for kind, make in makers.items() if kind in scope.tables}

    def table(kind: type[Row]) -> pd.DataFrame:
        made = makers[kind](analysis)
        return made if isinstance(made, pd.DataFrame) else kind.to_frame(made)

    made = dict(in_threads({kind: partial(table, kind) for kind in makers}, n_jobs))
    tables = {kind.table: made[kind] for kind in makers}
    if scope.tables is None or SiteRow in scope.tables:
        tables |= sites.site_tables(analysis)
    if scope.tables is not None:
        return tables
    tables["predictions"] = validation.predictions_table(analysis)
    stability = StabilityRow.from_frame(made[StabilityRow]) if StabilityRow in made else []
    tables[ConclusionRow.table] = ConclusionRow.to_frame(conclusion_rows(analysis, stability))
    if SubgroupRow in made:
        tables[GapRow.table] = GapRow.to_frame(
            breakdowns.gap_rows(analysis, SubgroupRow.from_frame(made[SubgroupRow]))
        )
    if any(column.expected for dataset in datasets for column in dataset.schema.columns):
        rows = importance.face_validity_rows(analysis, ImportanceRow.from_frame(made[ImportanceRow]))
        tables[FaceValidityRow.table] = FaceValidityRow.to_frame(rows)
    return tables


def _explained(analysis: Analysis) -> Iterator[Explained]:
    for split in (split for cohort in analysis.cohorts for split in cohort.explained_splits):
        labels = split.dataset.row_labels[split.positions]
        for experiment, chunk in analysis.chunks(split):
            fit, inspection = (
                analysis.fits[split.fit_key(experiment.model)],
                analysis.inspection(split, experiment.model),
            )
            assert isinstance(fit, Fit)
            outputs = fit.test_outputs[split.explained]
            shifted = inspection.perturbed_outputs if inspection else np.full_like(outputs, np.nan)
            yield Explained(
                dataset=split.name,
                model=experiment.model,
                explainer=experiment.explainer.name,
                setting=experiment.explainer.setting,
                repeat=split.repeat,
                fold=split.fold,
                passes={
                    name: chunk.passes[name]._of_rows(labels)
                    for name in ("original", "perturbed")
                    if name in chunk.passes
                },
                rows=split.dataset.row_numbers[split.positions],
                y=without_origins(fit.outcomes(split, split.positions)),
                outputs=outputs,
                predicted=fit.task.decide(outputs),
                perturbed_outputs=shifted,
                perturbed_predicted=fit.task.decide(shifted),
            )
