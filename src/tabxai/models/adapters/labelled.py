"""Answers that a model labels with the index of the rows, in an order of its own."""

from typing import Any

import pandas as pd


def in_order_of(table: Any, answer: Any) -> Any:
    """Put a pandas answer into the order of the table's rows, if it is labelled with their index.

    A stratified Cox model, or a function that groups its rows, gives them sorted by stratum.
    """
    if not isinstance(answer, pd.Series | pd.DataFrame):
        return answer
    numbered = pd.RangeIndex(len(answer))
    rows = table.index if isinstance(table, pd.DataFrame) else numbered
    if answer.index.equals(numbered) or len(rows) != len(answer) or not answer.index.is_unique:
        return answer
    places = answer.index.get_indexer(rows)
    return answer.iloc[places] if (places >= 0).all() else answer
