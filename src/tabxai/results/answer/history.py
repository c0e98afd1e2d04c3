"""Whether a patient's earlier values add to the last ones."""

from tabxai.core.summaries import FIRST, LAST
from tabxai.results.answer.comparison import Comparison
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import HistoryRow

ALL = "all"
HISTORY_TITLES = {FIRST: "the first values", LAST: "the last values", ALL: "all summaries"}

_VERDICTS = {
    Comparison.AHEAD: "The earlier measurements add to the last ones",
    Comparison.BEHIND: "The earlier measurements do harm, so try --summaries last",
    Comparison.UNCLEAR: "The earlier measurements were not shown to add to the last ones",
}


def history_words(results: DatasetResults) -> str:
    """Whether the history adds to the last values, or "" if the two were not compared."""
    rows = {row.values: row for row in results.rows(HistoryRow)}
    if not {LAST, ALL} <= rows.keys():
        return ""
    verdict = _VERDICTS[Comparison.of(rows[ALL].gain_low, rows[ALL].gain_high)]
    figures = f"{rows[ALL].value:.2f} with them, and {rows[LAST].value:.2f} without".replace("-", "−")
    return f"{verdict}: the {results.task.discrimination.title} is {figures}."
