"""Spearman's correlation over the union of two top-n sets."""

import numpy as np

from tabxai.kernels.jit import Array, inner_kernel, lean_kernel


@inner_kernel
def _largest(sizes: Array, top: Array) -> None:
    """Fill `top` with the positions of the largest sizes, in order; ties go to the earlier column."""
    filled = 0
    for column in range(len(sizes)):
        slot = filled
        while slot > 0 and sizes[top[slot - 1]] < sizes[column]:
            if slot < len(top):
                top[slot] = top[slot - 1]
            slot -= 1
        if slot < len(top):
            top[slot] = column
            filled += filled < len(top)


@inner_kernel
def _spearman(first: Array, second: Array, union: Array, size: int) -> float:
    across = within_first = within_second = 0.0
    for i in range(size):
        # Twice the average rank, less its mean, is the count below less the count above.
        rank_first = rank_second = 0
        for j in range(size):
            rank_first += 1 * (first[union[i]] > first[union[j]]) - (first[union[i]] < first[union[j]])
            rank_second += 1 * (second[union[i]] > second[union[j]]) - (second[union[i]] < second[union[j]])
        across += rank_first * rank_second
        within_first += rank_first * rank_first
        within_second += rank_second * rank_second
    if within_first == 0 or within_second == 0:
        return np.nan
    return across / np.sqrt(within_first * within_second)


@lean_kernel
def top_union_spearman(
    first: Array, second: Array, depths: Array, tops: Array, union: Array, scores: Array
) -> None:
    """Fill `scores` with each row's mean over the ascending depths, which are at most the count of columns.

    Both matrices hold finite sizes. `tops` and `union` each have room for two sets of the last depth.
    """
    for row in range(len(first)):
        _largest(first[row], tops[0])
        _largest(second[row], tops[1])
        size = reached = np.int64(0)
        total = 0.0
        for at in range(len(depths)):
            while reached < depths[at]:
                for side in range(2):
                    is_new = True
                    for i in range(size):
                        is_new = is_new and union[i] != tops[side, reached]
                    if is_new:
                        union[size] = tops[side, reached]
                        size += 1
                reached += 1
            total += _spearman(first[row], second[row], union, size)
        scores[row] = total / len(depths)
