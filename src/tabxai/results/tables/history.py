"""Performance from the first values, the last values, and all summaries."""

from collections.abc import Iterator
from dataclasses import replace

from tabxai.core.summaries import FIRST, LAST
from tabxai.results.analysis import Analysis
from tabxai.results.answer.history import ALL
from tabxai.results.records import HistoryRow
from tabxai.study.validation.predictions import Predictions


def history_rows(analysis: Analysis) -> Iterator[HistoryRow]:
    """The three figures are not corrected for the choice of the model, so that they are comparable."""
    for dataset in dict.fromkeys(dataset for dataset, _ in analysis.history):
        model = analysis.choice.recommended[dataset]
        tried = {summary: analysis.history.get((dataset, summary)) for summary in (FIRST, LAST)}
        tried[ALL] = analysis.predictions[dataset, model]
        earlier = None
        for values, predictions in tried.items():
            if isinstance(predictions, Predictions):
                predictions, measure = replace(predictions, optimism={}), predictions.task.discrimination.name
                gain = () if earlier is None else predictions.gain_over(earlier, measure)
                yield HistoryRow(dataset, model, values, measure, *predictions.estimates[measure], *gain)
                earlier = predictions
