"""The public explainer: its options, and the order of the search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, check_number, check_whole, listed, unknown
from tabxai.core.explanations.counterfactuals import Counterfactuals
from tabxai.core.schema import Column, Schema
from tabxai.data.neighbours import spread
from tabxai.explainers.base import Explainer
from tabxai.explainers.counterfactual.climb import Climb, Ladder
from tabxai.explainers.counterfactual.guides import GUIDES, Guides, drawn_in, one_per_leaf, within_reach
from tabxai.explainers.counterfactual.polish import pruned, rounded, shortened
from tabxai.explainers.counterfactual.probe import Probe, probability_floor, ranks_within
from tabxai.explainers.counterfactual.space import Space
from tabxai.explainers.hooks import Batch
from tabxai.explainers.unlike import UnlikeRows, confirmed, training_outputs

_NO_THEN_YES = (("no", "yes"), ("false", "true"), ("0", "1"))
_NOTHING_FIXED = (
    "No feature is fixed, so this may change what nobody can, such as age. Mark such columns as fixed in a codebook, "
    "or give Counterfactual(fixed=[...])."
)
_SMALLEST_BUDGET = 100
_CELLS_PER_BLOCK = 2**20
_ROWS_PER_BLOCK = 256
_SINGLE_MOVES = 3
_GUIDES_POLISHED = 6
_PROPOSALS = 4  # the later ones are fallbacks, in case the model's own library rounds a tie the other way
# What a new feature costs in the two climbs, in ranges. The first only settles ties.
_CLOSE_PRICE = 1e-3
_SPARSE_PRICE = 0.3
_WORTHWHILE = 0.96  # guides look for what is at most this share of the best distance so far


class Counterfactual(Explainer[Counterfactuals]):
    """The smallest change to a row that makes the model give another class. It works for any classifier.

    Size is Gower's distance. Changed cells keep the codebook's rules, and otherwise the range, step and
    categories of the training rows. Each counterfactual is predicted again by the model's own library.
    It describes the model: it is not what would happen to a patient, and it is no medical advice.

    Parameters
    ----------
    fixed : sequence of str, default ()
        Features that may not change, beside those that the codebook fixes.
    only_up, only_down : sequence of str, default ()
        Features that may only rise, or only fall. They must be numbers or ordered categories.
    sparsity : float, default 0.05
        What changing a feature costs beside the distance, as a share of a feature's range. With 0 the
        nearest one that is found wins, however many features it changes.
    budget : int, default 5000
        The most changed rows that the search tries for one row. If none flips, the row has no counterfactual.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [30, 45, 60, 75], "glucose": [90, 110, 150, 180]})
    >>> def risk(rows):
    ...     return (rows["age"] + rows["glucose"]) / 400
    >>> Counterfactual(fixed=["age"]).fit(risk, X).explain(X[2:3]).to_frame(index=True)["changes"][2]
    'glucose were 140 instead of 150'
    """

    name = "counterfactual"
    title = "Counterfactual"
    colour = "#d55e00"
    summary = "the smallest change that flips the prediction, within the codebook's rules"
    gives = frozenset({"counterfactuals"})
    by_construction = frozenset({"actionability"})
    explains_prediction = True

    def __init__(
        self,
        *,
        fixed: Sequence[str] = (),
        only_up: Sequence[str] = (),
        only_down: Sequence[str] = (),
        sparsity: float = 0.05,
        budget: int = 5000,
    ) -> None:
        self.fixed = fixed
        self.only_up = only_up
        self.only_down = only_down
        self.sparsity = sparsity
        self.budget = budget

    def _check_options(self) -> None:
        check_whole("budget", self.budget, low=_SMALLEST_BUDGET)
        check_number("sparsity", self.sparsity, low=0, high=10)

    def prepare(self) -> None:
        outputs = training_outputs(self.context)
        self._unlike = UnlikeRows.of(self.context)
        schema = self._with_rules(self.context.model.schema)
        is_free = not any(column.fixed or column.direction for column in schema.columns)
        self._note = _NOTHING_FIXED if is_free else _orders_assumed(schema)
        self._space = Space.of(schema, self.context.background)
        self._ladder = Ladder.of(self._space, self._by_promise(outputs), most=self.budget // 3)
        self._guides = Guides(self._unlike, self._space)
        self._leaf_guides = one_per_leaf(self.context.model, self.context.background)
        self._floor = probability_floor(outputs)

    def explain_batch(self, batch: Batch) -> Counterfactuals:
        size = int(np.clip(_CELLS_PER_BLOCK // (GUIDES * batch.rows.shape[1]), 1, _ROWS_PER_BLOCK))
        blocks = []
        for start in range(0, len(batch.rows), size):
            block = slice(start, start + size)
            owners, points = self._search(batch.rows[block], batch.class_index[block])
            blocks.append((owners + start, points))
        return confirmed(self, batch, *_joined(blocks), note=self._note)

    def _search(self, rows: Rows, class_index: Array) -> tuple[Array, Rows]:
        """A few counterfactuals for each row, the best first, with the row that each is for."""
        gower, space = self._unlike.gower, self._space
        probe = Probe(self.context.model, rows, class_index, self._floor)

        # The climbs leave a reserve of the budget for the guides, which may succeed where they fail.
        reserve = self.budget // 3
        probe.allow(self.budget - reserve - _PROPOSALS)
        climb = Climb(probe, gower, space, self._ladder)
        owners, points = climb.greedy(_SPARSE_PRICE)
        starts = [climb.single_moves(_SINGLE_MOVES), (owners, pruned(probe, gower, owners, points))]
        owners, points = _joined([*starts, climb.greedy(_CLOSE_PRICE)])
        climbed = owners, shortened(probe, gower, space, owners, points)

        probe.allow(reserve)
        reach = np.ones(len(rows))
        np.minimum.at(reach, owners, _WORTHWHILE * gower.gaps(rows[owners], climbed[1]).sum(axis=1))
        guides = self._guides.of(rows, class_index)
        drawn = drawn_in(probe, gower, space, guides, reach, _GUIDES_POLISHED)
        owners, points = _joined([drawn, within_reach(probe, gower, space, self._leaf_guides, reach)])
        guided = owners, shortened(probe, gower, space, owners, pruned(probe, gower, owners, points))

        owners, points = _joined([climbed, guided])
        gaps = gower.gaps(rows[owners], points)
        counts = np.count_nonzero(gaps, axis=1)
        order = np.lexsort((counts, gaps.sum(axis=1) + self.sparsity * counts))
        kept = order[ranks_within(owners[order]) < _PROPOSALS]
        probe.allow(_PROPOSALS)
        return owners[kept], probe.possible(owners[kept], rounded(probe, space, owners[kept], points[kept]))

    def _with_rules(self, schema: Schema) -> Schema:
        """The codebook's rules and those of the options together."""
        columns = dict(zip(schema.names, schema.columns, strict=True))
        for option in ("fixed", "only_up", "only_down"):
            names = getattr(self, option)
            for name in map(str, names if np.iterable(names) and not isinstance(names, str) else [names]):
                if not (
                    meant := [column.name for column in schema.columns if name in (column.name, column.test)]
                ):
                    raise unknown("column", name, columns, where=option)
                columns |= {column_name: _restricted(columns[column_name], option) for column_name in meant}
        return Schema(tuple(columns.values()))

    def _by_promise(self, outputs: Array) -> Array:
        """The features by their correlation with the outputs. They are tried in this order if not all fit the budget."""
        sample = spread(len(outputs), 1000)
        rows = self.context.background[sample]
        cells = np.where(np.isnan(rows), -1.0, np.clip(self._unlike.gower.scaled(rows), -1, 1))
        cells -= cells.mean(axis=0)
        together = np.abs(np.einsum("rf,rc->fc", cells, outputs[sample])).sum(axis=1)
        return np.argsort(-np.round(together / np.maximum(cells.std(axis=0), 1e-9), 6), kind="stable")


def _restricted(column: Column, option: str) -> Column:
    if option == "fixed":
        return replace(column, fixed=True)
    direction: Literal["up", "down"] = "up" if option == "only_up" else "down"
    if column.direction not in ("", direction):
        raise InputError(
            f"Column {column.name!r} may only go {column.direction}, yet it is in {option}. "
            "Give it one direction, or fix it."
        )
    is_yes_no = tuple(str(category).casefold() for category in column.categories) in _NO_THEN_YES
    if column.kind == "category" and not (is_yes_no or getattr(column.dtype, "ordered", False)):
        raise InputError(
            f"Column {column.name!r} is in {option}, but its categories {listed(column.categories)} have no "
            "order. Make it an ordered pandas Categorical, or fix it."
        )
    return replace(column, direction=direction)


def _orders_assumed(schema: Schema) -> str:
    return " ".join(
        f"{column.name!r} may only go {column.direction} in the order {listed(column.categories)}."
        for column in schema.columns
        if column.kind == "category" and column.direction and not column.fixed
    )


def _joined(parts: Sequence[tuple[Array, Rows]]) -> tuple[Array, Rows]:
    return np.concatenate([owners for owners, _ in parts]), np.concatenate([points for _, points in parts])
