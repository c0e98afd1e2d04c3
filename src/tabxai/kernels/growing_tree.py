"""A Gini tree that takes in more columns, regrowing only below the nodes where a new column splits better.

A node owns a run of places in each column's sorted rows. Its left child is the next node and its right
child follows after twice the left rows, so a regrown subtree fits where the old one stood.
"""

import numpy as np

from tabxai.kernels.jit import Array, kernel

START, END, MIDDLE, COLUMN, LABEL = range(5)  # the columns of `links`
THRESHOLD, MERIT, COST = range(3)  # the columns of `reals`
_TIE = 1e-11  # rounding must not decide between equal splits: the earlier one stays


@kernel()
def _best_split(
    values: Array, rows: Array, y: Array, weights: Array, totals: Array, left: Array, to_beat: float
) -> tuple[float, int]:
    """The best merit above `to_beat` and the number of rows to its left, which is 0 if there is none."""
    n_left = 0
    if values[rows[0]] == values[rows[-1]]:
        return to_beat, n_left
    left_weight = left_squares = right_weight = right_squares = 0.0
    for label in range(len(totals)):
        left[label] = 0.0
        right_weight += totals[label]
        right_squares += totals[label] ** 2
    margin = _TIE * right_weight
    for place in range(len(rows) - 1):
        label = y[rows[place]]
        weight = weights[label]
        left_squares += weight * (2 * left[label] + weight)
        right_squares -= weight * (2 * (totals[label] - left[label]) - weight)
        left[label] += weight
        left_weight += weight
        right_weight -= weight
        scaled = left_squares * right_weight + right_squares * left_weight
        if (scaled > (to_beat + margin) * left_weight * right_weight) & (
            values[rows[place]] < values[rows[place + 1]]
        ):
            to_beat, n_left = scaled / (left_weight * right_weight), place + 1
    return to_beat, n_left


@kernel()
def _partition(rows: Array, values: Array, threshold: float, spare: Array) -> None:
    n_left = n_right = 0
    for place in range(len(rows)):
        row = rows[place]
        goes_left = values[row] <= threshold
        rows[n_left] = spare[n_right] = row
        n_left += goes_left
        n_right += not goes_left
    for place in range(n_right):
        rows[n_left + place] = spare[place]


@kernel()
def _make_leaf(link: Array, real: Array, totals: Array) -> None:
    weight = squares = 0.0
    label = present = 0
    for other in range(len(totals)):
        weight += totals[other]
        squares += totals[other] ** 2
        present += totals[other] > 0
        if totals[other] > totals[label] * (1 + _TIE):
            label = other
    link[COLUMN], link[LABEL] = -1, label
    real[MERIT], real[COST] = -1.0, weight - squares / weight if present > 1 else 0.0


@kernel()
def _walk(
    values: Array,
    work: Array,
    y: Array,
    weights: Array,
    links: Array,
    reals: Array,
    stack: Array,
    height: int,
    first: int,
    stale: Array,
) -> int:
    """Try the columns from `first` on, down from the nodes on the stack.

    From column 0 this grows the nodes anew. Otherwise it lists in `stale`, and counts, the topmost
    nodes that a tried column splits better.
    """
    totals, left, spare = np.empty(len(weights)), np.empty(len(weights)), np.empty(len(y), np.int32)
    n_stale = 0
    while height:
        height -= 1
        node = stack[height]
        link, real = links[node], reals[node]
        start, end = link[START], link[END]
        for label in range(len(totals)):
            totals[label] = 0.0
        for row in work[first, start:end]:
            totals[y[row]] += weights[y[row]]
        if first == 0:
            _make_leaf(link, real, totals)
        if real[COST] == 0:
            continue
        for column in range(first, len(values)):
            rows = work[column, start:end]
            merit, n_left = _best_split(values[column], rows, y, weights, totals, left, real[MERIT])
            if n_left:
                link[COLUMN], link[MIDDLE], real[MERIT] = column, start + n_left, merit
                real[THRESHOLD] = values[column, rows[n_left - 1]] / 2.0 + values[column, rows[n_left]] / 2.0
        if first > 0 and link[COLUMN] >= first:
            stale[n_stale] = node
            n_stale += 1
        elif link[COLUMN] >= 0:
            for column in range(first, len(values)):
                _partition(work[column, start:end], values[link[COLUMN]], real[THRESHOLD], spare)
            right = node + 2 * (link[MIDDLE] - start)
            links[node + 1, START], links[node + 1, END] = start, link[MIDDLE]
            links[right, START], links[right, END] = link[MIDDLE], end
            stack[height], stack[height + 1] = node + 1, right
            height += 2
    return n_stale


@kernel()
def take_in(
    values: Array, order: Array, work: Array, y: Array, weights: Array, links: Array, reals: Array, known: int
) -> None:
    """Make the tree of the first `known` columns of `values` (columns × rows) the tree of all of them.

    `order` holds each column's rows in ascending order, `work` is scratch of that shape, `weights` are by
    class, and `links` and `reals` have two entries for each row.
    """
    n_rows = len(y)
    stack, stale = np.zeros(n_rows + 1, np.int64), np.zeros(n_rows + 1, np.int64)
    links[0, START], links[0, END] = 0, n_rows
    for column in range(known, len(values)):
        for place in range(n_rows):
            work[column, place] = order[column, place]
    n_stale = _walk(values, work, y, weights, links, reals, stack, np.int64(1), known, stale)
    if n_stale == 0:
        return
    owner, filled = np.zeros(n_rows, np.int64), np.zeros(n_stale + 1, np.int64)
    for at in range(n_stale):
        for row in work[known, links[stale[at], START] : links[stale[at], END]]:
            owner[row] = at + 1
    for column in range(len(values)):
        for at in range(n_stale):
            filled[at + 1] = links[stale[at], START]
        for row in order[column]:
            if owner[row]:
                work[column, filled[owner[row]]] = row
                filled[owner[row]] += 1
    _walk(values, work, y, weights, links, reals, stale, n_stale, np.int64(0), stack)


@kernel()
def prune_and_predict(
    links: Array, reals: Array, prices: Array, rows: Array, sizes: Array, predicted: Array
) -> None:
    """For each price of a leaf, the size of the cheapest subtree and its labels for `rows`."""
    live = np.zeros(len(links), np.int64)
    right, conditions = np.zeros(len(links), np.int64), np.zeros(len(links), np.int64)
    costs = np.empty(len(links))
    n_live, at = 1, 0
    while at < n_live:
        node = live[at]
        at += 1
        if links[node, COLUMN] >= 0:
            right[node] = node + 2 * (links[node, MIDDLE] - links[node, START])
            live[n_live], live[n_live + 1] = node + 1, right[node]
            n_live += 2
    for level in range(len(prices)):
        for at in range(n_live - 1, -1, -1):
            node = live[at]
            costs[node], conditions[node] = reals[node, COST] + prices[level], 0
            if right[node]:
                below = costs[node + 1] + costs[right[node]]
                if prices[level] == 0 or below < costs[node] * (1 - _TIE):
                    costs[node] = below
                    conditions[node] = 1 + conditions[node + 1] + conditions[right[node]]
        sizes[level] = conditions[0]
        for row in range(len(rows)):
            node = 0
            while conditions[node]:
                node = node + 1 if rows[row, links[node, COLUMN]] <= reals[node, THRESHOLD] else right[node]
            predicted[level, row] = links[node, LABEL]
