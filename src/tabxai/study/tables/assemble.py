"""Every table of a run."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from tabxai.study.checks.run_all import checks_table
from tabxai.study.findings import Findings
from tabxai.study.tables import breakdowns, comparisons, data, importance, models, summary
from tabxai.study.workers import in_threads

_ALWAYS: dict[str, Callable[[Findings], pd.DataFrame]] = {
    "performance": models.performance_table,
    "summary": summary.summary_table,
    "scores": summary.scores_table,
    "notes": data.notes_table,
    "metrics": summary.metrics_table,
    "explainers": summary.explainers_table,
    "ranks": lambda findings: findings.choice.ranks,
    "curves": models.curves_table,
    "cohort": data.cohort_table,
    "importance": importance.importance_table,
    "shapes": importance.shapes_table,
    "differences": comparisons.differences_table,
    "by_class": breakdowns.by_class_table,
    "noise": data.noise_table,
}


def all_tables(findings: Findings, n_jobs: int) -> dict[str, pd.DataFrame]:
    made = dict(in_threads({name: partial(make, findings) for name, make in _ALWAYS.items()}, n_jobs))
    tables = {name: made[name] for name in _ALWAYS}
    datasets = [cohort.dataset for cohort in findings.cohorts]
    if any(dataset.subgroups for dataset in datasets):
        tables |= breakdowns.subgroup_tables(findings)
    if any(len(cohort.parts) > 1 for cohort in findings.cohorts):
        tables["folds"] = breakdowns.folds_table(findings)
    if findings.settings.noise_sweep:
        tables["sweep"] = breakdowns.sweep_table(findings)
    if any(column.expected for dataset in datasets for column in dataset.schema.columns):
        tables["face_validity"] = importance.face_validity_table(findings, tables["importance"])
    if findings.settings.select:
        tables |= comparisons.selection_tables(findings)
    return tables | {"checks": checks_table(findings, tables)}
