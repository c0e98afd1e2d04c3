"""What was asked of a run and could not be had."""

from typing import NamedTuple

from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import PerformanceRow, SummaryRow
from tabxai.results.run import RUN, Run
from tabxai.scoring.status import FAILED, MEASURED, MISSING_DEPENDENCY, NOT_APPLICABLE


class Loss(NamedTuple):
    """One problem, and what it cost. A model that is lost takes its explainers with it, which are not named too."""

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
    found = []
    for (status, note), rows in grouped(lost, "status", "note").items():
        models = [row.model for row in rows if isinstance(row, PerformanceRow)]
        scores = [row for row in rows if isinstance(row, SummaryRow) and row.model not in models]
        alone = [row.explainer for row in scores if not row.versus]
        paired = [] if models else [name for row in scores for name in row.explainers]
        found.append(
            Loss(status, note, models, distinct(alone or paired), distinct(row.metric for row in scores))
        )
    return found


def has_failures(run: Run) -> bool:
    """Only a run goes on after a failure. The other commands stop."""
    if run.kind != RUN:
        return False
    statuses = (run.tables[kind.table]["status"] for kind in (PerformanceRow, SummaryRow))
    return run.manifest["refits_failed"] or any((found == FAILED).any() for found in statuses)


def succeeded(run: Run) -> bool:
    """A missing extra is a failure only where it was asked for by name."""
    settings = run.manifest["settings"]
    lacking = [
        listing in settings["named"] or model == settings["focal"]
        for listing, kind in (("models", PerformanceRow), ("explainers", SummaryRow))
        for model in run.tables[kind.table].loc[lambda table: table["status"] == MISSING_DEPENDENCY, "model"]
    ]
    return not has_failures(run) and not any(lacking)
