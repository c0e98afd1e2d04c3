"""Which way a feature moves the prediction, over the refits."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.task import Task
from tabxai.stats.claims import is_one_trend, rank_correlation
from tabxai.study.execution.refitting import Refits
from tabxai.tasks import Multiclass

UP, DOWN, MIXED = "up", "down", "mixed"

_FEWEST_OF_LEVEL = 5  # rows in a refit


class Direction(NamedTuple):
    """A feature's direction. The default, with an empty trend, is for a feature of which nothing may be said."""

    trend: str = ""  # UP, DOWN or MIXED
    share: float = 0.0  # of the refits that agree
    output: int = 0  # the output that the feature moves most
    level: Any = None  # for a category, the level that raises the output most; the trend is then UP

    def as_text(self, task: Task) -> str:
        text = self.trend if self.level is None else str(self.level)
        if self.level is not None and text in (UP, DOWN, MIXED):
            text = repr(text)
        return (
            f"{text} ({task.output_name(self.output)})"
            if isinstance(task, Multiclass) and self.trend in (UP, DOWN)
            else text
        )


def direction_of(refits: Refits, feature: int, shown: int, usually: float) -> Direction:
    """`shown` is the feature's column, or the summary by which a test's direction is judged."""
    data, halves = refits.cohort.dataset, refits.halves
    seen = [
        (
            half.held[: len(refit.effects)],
            refit.effects[:, np.argmax(refit.directed == feature)].astype(np.float64),
        )
        for refit, half in zip(refits.own, halves.halves, strict=True)
        if feature in refit.directed
    ]
    if not seen:
        return Direction(MIXED)
    strongest = int(np.abs(np.concatenate([effects for _, effects in seen])).mean(axis=0).argmax())
    values, column, output = (
        data.X[halves.judges, shown],
        data.schema.columns[shown],
        data.task.reported_outputs[strongest],
    )
    if column.kind == "category" and column.categories != (0, 1):
        votes = np.bincount(
            [_highest_level(values[rows], effects[:, strongest]) + 1 for rows, effects in seen], minlength=2
        )[1:]
        share = float(votes.max() / len(refits.own))
        return (
            Direction(UP, share, output, column.categories[votes.argmax()])
            if share >= usually
            else Direction(MIXED, share)
        )
    signs = np.sign([rank_correlation(values[rows], effects[:, strongest]) for rows, effects in seen])
    rising = bool(signs.sum() > 0)
    share = float((signs == (1 if rising else -1)).sum() / len(refits.own))
    by_row = (
        pd.concat([pd.Series(effects[:, strongest], index=rows) for rows, effects in seen])
        .groupby(level=0)
        .mean()
    )
    if share >= usually and is_one_trend(values[by_row.index], by_row.to_numpy(), rising=rising):
        return Direction(UP if rising else DOWN, share, output)
    return Direction(MIXED, share)


def _highest_level(codes: Array, effects: Array) -> int:
    """The level with the highest mean effect. −1 if that is "missing", or fewer than two levels are common
    enough.
    """
    by_level = pd.Series(effects).groupby(np.nan_to_num(codes, nan=-1).astype(int))
    means = by_level.mean()[by_level.size() >= _FEWEST_OF_LEVEL]
    return int(means.idxmax()) if len(means) > 1 else -1
