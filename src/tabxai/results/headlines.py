"""Which rows of the summary stand for an explainer. The answer, the page and the terminal all quote these."""

from collections.abc import Iterable

from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import grouped
from tabxai.results.records import SummaryRow
from tabxai.results.verdicts import asked_precision, stand_in
from tabxai.scoring.status import MEASURED

_USUAL_PRECISION = 0.95


def at_main_setting(rows: Iterable[SummaryRow]) -> list[SummaryRow]:
    """One row for each explainer and metric: the first setting, or for rules the precision nearest to 0.95."""

    def distance(row: SummaryRow) -> tuple[bool, float]:
        return not row.has_value, abs((asked_precision(row) or _USUAL_PRECISION) - _USUAL_PRECISION)

    return [
        min(same, key=distance) for same in grouped(rows, "model", "explainer", "versus", "metric").values()
    ]


def main_scores(results: DatasetResults) -> list[SummaryRow]:
    """The headline metrics of the real explainers, or all metrics if the user chose them."""
    rows = [
        row
        for row in at_main_setting(results.rows(SummaryRow))
        if row.status == MEASURED and not any(map(results.is_control, row.explainers))
    ]
    if "metrics" in results.run.manifest["settings"]["named"]:
        return rows
    return [row for row in rows if results.declared(row).headline and not stand_in(results, row)]
