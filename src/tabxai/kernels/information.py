"""How much each column says about the class: by nearest neighbours, and by contingency tables."""

import numpy as np

from tabxai.kernels.jit import Array, kernel


@kernel()
def _reach(values: Array, start: int, end: int, at: int, neighbours: int) -> float:
    """The distance from `values[at]` to its k-th nearest among the sorted `values[start:end]`."""
    below, above, radius = at - 1, at + 1, 0.0
    for _ in range(neighbours):
        down = values[at] - values[below] if below >= start else np.inf
        up = values[above] - values[at] if above < end else np.inf
        radius = min(down, up)
        below -= down <= up
        above += down > up
    return radius


@kernel()
def _others_within(values: Array, start: int, end: int, at: int, radius: float) -> int:
    below, above = at, at
    while below > start and values[at] - values[below - 1] <= radius:
        below -= 1
    while above + 1 < end and values[above + 1] - values[at] <= radius:
        above += 1
    return above - below


@kernel()
def neighbour_terms(
    ordered: Array, labels: Array, starts: Array, neighbours: int, digamma: Array, means: Array
) -> None:
    """Fill `means` with each column's mean of ψ(near rows of the same class) − ψ(near rows of any class).

    `ordered` is columns × rows, each ascending, and `labels` their classes, each with two rows or more.
    `starts` holds the running class counts from 0. Rows tied at the k-th distance all count.
    """
    n_rows = ordered.shape[1]
    by_class, places, filled = np.empty(n_rows), np.empty(n_rows, np.int64), np.empty(len(starts), np.int64)
    for column in range(len(ordered)):
        values = ordered[column]
        for label in range(len(starts)):
            filled[label] = starts[label]
        for place in range(n_rows):
            slot = filled[labels[column, place]]
            by_class[slot], places[slot] = values[place], place
            filled[labels[column, place]] += 1
        total = term = 0.0
        for label in range(len(starts) - 1):
            start, end = starts[label], starts[label + 1]
            for at in range(start, end):
                if at == start or by_class[at] != by_class[at - 1]:
                    radius = _reach(by_class, start, end, at, min(neighbours, end - start - 1))
                    alike = _others_within(by_class, start, end, at, radius)
                    term = digamma[alike] - digamma[_others_within(values, 0, n_rows, places[at], radius)]
                total += term
        means[column] = total / n_rows


@kernel()
def quantile_codes(ordered: Array, order: Array, is_category: Array, bins: int, codes: Array) -> None:
    """Fill `codes` with each cell's bin, by the middle rank of its value, so that equal values share one.

    A category, or a column with no more values than bins, gets a code for each value.
    """
    n_rows = ordered.shape[1]
    for column in range(len(ordered)):
        values = ordered[column]
        distinct = 1
        for place in range(1, n_rows):
            distinct += values[place] != values[place - 1]
        by_value = is_category[column] or distinct <= bins
        start = run = 0
        for end in range(1, n_rows + 1):
            if end == n_rows or values[end] != values[start]:
                code = run if by_value else (start + end) * bins // (2 * n_rows)
                for place in range(start, end):
                    codes[column, order[column, place]] = code
                start, run = end, run + 1


@kernel()
def contingency(codes: Array, labels: Array, n_labels: int, found: Array) -> None:
    """Fill `found` (4 × columns): Pearson's chi², the information in nats, the codes and the labels seen."""
    n_rows = len(labels)
    label_counts = np.zeros(n_labels)
    for label in labels:
        label_counts[label] += 1
    for column in range(len(codes)):
        n_codes = 0
        for code in codes[column]:
            n_codes = max(n_codes, code + 1)
        table = np.zeros((n_codes, n_labels + 1))
        for row in range(n_rows):
            table[codes[column, row], labels[row]] += 1
            table[codes[column, row], n_labels] += 1
        chi2 = information = 0.0
        cells = levels = 0
        for code in range(n_codes):
            levels += table[code, n_labels] > 0
            for label in range(n_labels):
                seen, expected = table[code, label], table[code, n_labels] * label_counts[label] / n_rows
                if expected > 0:
                    cells += 1
                    chi2 += (seen - expected) ** 2 / expected
                if seen > 0:
                    information += seen * np.log(seen / expected)
        found[0, column], found[1, column] = chi2, information / n_rows
        found[2, column], found[3, column] = levels, cells // levels
