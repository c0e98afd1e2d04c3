"""Gradient boosting with exact greedy splits, for trying numbers of rounds. Its trees are not kept.

On a small table the libraries spend most of a round outside the tree, and hold Python's lock meanwhile.
"""

import math
from typing import NamedTuple

import numpy as np

from tabxai.kernels.bits import below, subkey
from tabxai.kernels.jit import Array, inner_kernel, lean_kernel

# The columns of `terms`. A split's gain divides by the sum of MASS, and each side needs enough of SIZE.
RESIDUAL, CURVATURE, MASS, SIZE = range(4)


class Settings(NamedTuple):
    depth: int
    rate: float
    penalty: float  # L2, on the leaves
    least: float  # the size of a leaf: in rows, or with `is_newton` in curvature
    row_share: float  # of each tree
    column_share: float  # of each split
    is_newton: bool  # splits go by the curvature, as in XGBoost, and not by least squares, as in Friedman's


class Fold(NamedTuple):
    """The training rows come first, and the held-out ones after them."""

    table: Array  # float32 as in both libraries, columns × rows
    order: Array  # uint32, columns × training rows: by rising value, with NaN last
    targets: Array  # margins × training rows
    weights: Array  # per training row
    margins: Array  # margins × rows, so far
    classifies: bool


class Work(NamedTuple):
    terms: Array  # margins × training rows × 4
    lists: Array  # uint32, as `order` and a line to spare: the drawn rows of each node stand together
    spans: Array  # int64, nodes × (start, end) in `lists`; node k has the children 2k and 2k + 1
    nodes: Array  # int64 per row
    marks: Array  # uint32 per row: 1 if it is drawn, and later if it goes left


@inner_kernel
def _is_drawn(key: np.uint64, at: int, total: int, wanted: int) -> bool:
    """Selection sampling: `wanted` more are needed, from position `at` on."""
    return below(subkey(key, at), total - at) < wanted


@inner_kernel
def _differentiate(fold: Fold, is_newton: bool, terms: Array) -> None:
    n_margins, margins = len(fold.margins), fold.margins
    for row in range(len(fold.weights)):
        # Of two classes, the first has no margin of its own: it stands at 0.
        weight, top, total = fold.weights[row], 0.0 if n_margins == 1 else -np.inf, 0.0
        for margin in range(n_margins):
            top = max(top, margins[margin, row])
        for margin in range(max(2, n_margins) if fold.classifies else 0):
            total += np.exp((margins[margin, row] if margin < n_margins else 0.0) - top)
        for margin in range(n_margins):
            output = np.exp(margins[margin, row] - top) / total if fold.classifies else margins[margin, row]
            curvature = weight * output * (1 - output) if fold.classifies else weight
            if n_margins > 1:  # each library damps the steps of several classes in its own way
                curvature *= 2.0 if is_newton else n_margins / (n_margins - 1)
            terms[margin, row, RESIDUAL] = weight * (fold.targets[margin, row] - output)
            terms[margin, row, CURVATURE] = curvature
            terms[margin, row, MASS] = curvature if is_newton else weight
            terms[margin, row, SIZE] = curvature if is_newton else 1.0


@inner_kernel
def _best_cut(
    values: Array, rows: Array, terms: Array, sums: Array, settings: Settings, score: float
) -> tuple[float, float, bool]:
    """A node's best cut in one column: its score, its threshold, and whether NaN goes left. It must beat `score`."""
    known, residual, mass, size = len(rows), 0.0, 0.0, 0.0
    while known and np.isnan(values[rows[known - 1]]):
        known -= 1
        row = rows[known]
        residual, mass, size = (
            residual + terms[row, RESIDUAL],
            mass + terms[row, MASS],
            size + terms[row, SIZE],
        )
    threshold, missing_left = np.nan, False
    for side in range(2 if known < len(rows) else 1):
        left, left_mass, left_size = side * residual, side * mass + settings.penalty, side * size
        for at in range(min(known, len(rows) - 1)):
            row = rows[at]
            left, left_mass = left + terms[row, RESIDUAL], left_mass + terms[row, MASS]
            left_size += terms[row, SIZE]
            right, right_mass = sums[RESIDUAL] - left, sums[MASS] + 2 * settings.penalty - left_mass
            is_better = left * left * right_mass + right * right * left_mass > score * left_mass * right_mass
            has_room = min(left_size, sums[SIZE] - left_size) >= settings.least
            if is_better & has_room & (values[row] != values[rows[at + 1]]):
                score, missing_left = left * left / left_mass + right * right / right_mass, side == 1
                threshold = (np.float64(values[row]) + values[rows[at + 1]]) / 2 if at + 1 < known else np.inf
    return score, threshold, missing_left


@inner_kernel
def _part(source: Array, marks: Array, target: Array, rest: Array) -> np.int64:
    """Stable partition into `target`, with the marked rows first. Return how many are marked."""
    n_marked, n_others = np.uint64(0), np.uint64(0)
    for at in range(len(source)):
        row = source[at]
        target[n_marked] = rest[n_others] = row
        n_marked, n_others = n_marked + marks[row], n_others + (marks[row] ^ np.uint64(1))
    for at in range(n_others):
        target[n_marked + at] = rest[at]
    return np.int64(n_marked)


@lean_kernel
def add_rounds(fold: Fold, settings: Settings, keys: Array, work: Work, sums: Array) -> None:
    """Add one boosting round for each key to the margins of all rows. `sums` is scratch for a node's four terms."""
    table, lists, spans, nodes, marks = fold.table, work.lists, work.spans, work.nodes, work.marks
    n_columns, n_train = fold.order.shape
    for step in range(len(keys) * len(fold.margins)):
        key, margin = keys[step // len(fold.margins)], step % len(fold.margins)
        if margin == 0:
            _differentiate(fold, settings.is_newton, work.terms)
        terms, wanted = work.terms[margin], max(1, math.floor(settings.row_share * n_train))
        for node in range(len(spans)):
            spans[node, 0], spans[node, 1] = 0, wanted * (node == 1)
        rows_key = subkey(key, np.int64(0))  # for a plain 0, numba would compile `subkey` a second time
        for row in range(len(nodes)):
            nodes[row], marks[row] = 1, row < n_train and _is_drawn(rows_key, row, n_train, wanted)
            wanted -= marks[row]
        for column in range(n_columns):
            _part(fold.order[column], marks, lists[column], lists[n_columns])

        for node in range(1, len(spans)):
            start, end = spans[node, 0], spans[node, 1]
            if start == end:
                continue
            for term in range(4):
                sums[term] = 0.0
                for at in range(start, end):
                    sums[term] += terms[lists[0, at], term]
            score = sums[RESIDUAL] ** 2 / (sums[MASS] + settings.penalty)
            best, threshold, missing_left = -1, np.nan, False
            wanted, node_key = (
                max(1, math.floor(settings.column_share * n_columns)),
                subkey(key, margin * len(spans) + node),
            )
            for column in range(
                n_columns if 2 * node < len(spans) and sums[SIZE] >= 2 * settings.least else 0
            ):
                if _is_drawn(node_key, column, n_columns, wanted):
                    wanted -= 1
                    cut = _best_cut(table[column], lists[column, start:end], terms, sums, settings, score)
                    if cut[0] > score:
                        best, (score, threshold, missing_left) = column, cut
            if best < 0:
                curvature = sums[CURVATURE] + settings.penalty
                value = settings.rate * sums[RESIDUAL] / curvature if curvature > 1e-150 else 0.0
                for row in range(len(nodes)):
                    fold.margins[margin, row] += value * (nodes[row] == node)
                continue
            for row in range(len(nodes)):
                marks[row] = (table[best, row] <= threshold) | (missing_left & np.isnan(table[best, row]))
                nodes[row] = 2 * node + 1 - marks[row] if nodes[row] == node else nodes[row]
            middle = start
            for column in range(n_columns if 4 * node < len(spans) else 1):  # a leaf needs only one list
                middle = start + _part(
                    lists[column, start:end], marks, lists[column, start:end], lists[n_columns]
                )
            spans[2 * node, 0], spans[2 * node, 1] = start, middle
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, end
