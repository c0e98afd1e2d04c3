"""The models, explainers and metrics of a run that failed or could not run."""

from typing import NamedTuple

from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import PerformanceRow, SummaryRow
from tabxai.results.run import RUN, Run
from tabxai.scoring.status import FAILED, MEASURED, MISSING_DEPENDENCY, NOT_APPLICABLE


class Loss(NamedTuple):
    """One problem and what it affected. The explainers of a failed model are not listed as well."""

    status: str
    note: str
    models: list[str]
    explainers: list[str]
    metrics: list[str]


def losses(results: DatasetResults) -> list[Loss]:
    """What failed or lacks an extra, and the explainers that were asked for by name and do not apply."""
    ran = {entry.explainer for entry in results.explained}
    is_named = "explainers" in results.run.manifest["settings"]["named"]
    lost: list[PerformanceRow | SummaryRow] = [
        row for row in results.rows(PerformanceRow) if row.status != MEASURED
    ]
    lost += [
        row
        for row in results.rows(SummaryRow)
        if row.status in (FAILED, MISSING_DEPENDENCY)
        or (is_named and row.status == NOT_APPLICABLE and not row.versus and row.explainer not in ran)
    ]
    problems = []
    for (status, note), rows in grouped(lost, "status", "note").items():
        models = [row.model for row in rows if isinstance(row, PerformanceRow)]
        scores = [row for row in rows if isinstance(row, SummaryRow) and row.model not in models]
        alone = [row.explainer for row in scores if not row.versus]
        paired = [] if models else [name for row in scores for name in row.explainers]
        problems.append(
            Loss(status, note, models, distinct(alone or paired), distinct(row.metric for row in scores))
        )
    return problems


def has_failures(run: Run) -> bool:
    """Whether any part failed. Only a run can have failures, since the other commands stop at the first."""
    if run.kind != RUN:
        return False
    statuses = (run.tables[kind.table]["status"] for kind in (PerformanceRow, SummaryRow))
    return run.manifest["refits_failed"] or any((status == FAILED).any() for status in statuses)


def succeeded(run: Run) -> bool:
    """Whether to exit with 0. A missing extra counts as a failure only if the user named what needs it."""
    settings = run.manifest["settings"]
    lacking = [
        listing in settings["named"] or model == settings["focal"]
        for listing, kind in (("models", PerformanceRow), ("explainers", SummaryRow))
        for model in run.tables[kind.table].loc[lambda table: table["status"] == MISSING_DEPENDENCY, "model"]
    ]
    return not has_failures(run) and not any(lacking)
