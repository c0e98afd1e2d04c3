"""A forest arranged for the prediction kernels."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.forest import Forest
from tabxai.kernels.prediction import (
    BLOCK,
    FEW_LEAVES,
    PLANES,
    WORDS,
    Program,
    Splits,
    empty_cells,
    leaves_reached,
    rows_going_left,
    sum_by_sets,
    sum_leaves,
)
from tabxai.kernels.simd import aligned

# Rough costs, in units of one node passed by one block of rows.
_STEP_OF_ONE_ROW = 16
_NOT_WORTH_A_SECOND_KERNEL = 50_000


class Level(NamedTuple):
    """The inner nodes of one depth, and their children."""

    nodes: Array
    lefts: Array
    rights: Array


class Layout:
    """The levels and the distinct splits of a forest, and its margins by the cheaper of two walks."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.levels: list[Level] = []
        nodes, left, right = (part.astype(np.intp) for part in (forest.roots, forest.left, forest.right))
        while len(nodes := nodes[left[nodes] >= 0]):
            self.levels.append(level := Level(nodes, left[nodes], right[nodes]))
            # Siblings side by side keep a level in the order of memory.
            nodes = np.column_stack(level[1:]).ravel()
        self.inner = np.concatenate([nodes, *(level.nodes for level in self.levels)])
        self.splits, self.split_of_node = _distinct_splits(forest, self.inner)
        self._program = _program(forest, self.levels, self.inner, self.split_of_node)

    def margins(self, inputs: Array) -> Array:
        """rows × margins. Both walks give the same bits."""
        forest = self.forest
        by_sets = -(-len(inputs) // BLOCK) * (len(self.inner) + len(self.splits.threshold))
        is_few = by_sets > _NOT_WORTH_A_SECOND_KERNEL + len(inputs) * self._steps * _STEP_OF_ONE_ROW
        sums = self.sums_by_rows(inputs) if is_few else self.sums_by_sets(inputs)
        if forest.divisor != 1:
            sums /= forest.divisor
        if forest.base.any():
            sums += forest.base
        return sums

    def sums_by_sets(self, inputs: Array) -> Array:
        n_margins = len(self.forest.base)
        sums = aligned(-(-len(inputs) // 64) * 64 * n_margins, np.float64).reshape(-1, n_margins)
        work = aligned((PLANES + 2 + max(len(self.levels), FEW_LEAVES)) * WORDS, np.uint64)
        sum_by_sets(
            inputs, self.splits, self._program, self.empty_sets(), *empty_cells(self.splits), work, sums
        )
        return sums[: len(inputs)]

    def sums_by_rows(self, inputs: Array) -> Array:
        """Sum the leaves row by row, which is quicker for a few rows in a large forest."""
        forest, sums = self.forest, np.zeros((len(inputs), len(self.forest.base)))
        sum_leaves(self.leaves(inputs), forest.first_output, forest.value, sums)
        return sums

    def leaves(self, inputs: Array) -> Array:
        """rows × trees: the node in which each row ends."""
        f = self.forest
        splits = (f.feature, f.threshold, f.missing_left, f.category_set, f.category_sets)
        return leaves_reached(inputs, f.roots, f.left, f.right, *splits)

    def send_left(self, block: Array, sets: Array) -> None:
        """For at most `BLOCK` rows, write the set of those that go left at each split."""
        rows_going_left(block, self.splits, sets, *empty_cells(self.splits))

    def empty_sets(self) -> Array:
        """Room for a set of rows per split."""
        return aligned((len(self.splits.threshold) + self.forest.category_sets.shape[1]) * WORDS, np.uint64)

    @cached_property
    def left_share(self) -> Array:
        """Per node, the left child's share of the cover; a half where no training row came."""
        left, right = (self.forest.cover[side[self.inner]] for side in (self.forest.left, self.forest.right))
        share = np.zeros(len(self.forest.left))
        share[self.inner] = np.divide(left, left + right, out=np.full(len(left), 0.5), where=left + right > 0)
        return share

    @cached_property
    def reach(self) -> Array:
        """Per node, the share of its tree's cover that comes to it."""
        reach = np.zeros(len(self.forest.left))
        reach[self.forest.roots] = 1.0
        for nodes, lefts, rights in self.levels:
            above, share = reach[nodes], self.left_share[nodes]
            reach[lefts], reach[rights] = above * share, above * (1 - share)
        return reach

    @cached_property
    def _steps(self) -> float:
        """How many nodes a training row passes, in all trees together."""
        return float(self.reach[self.inner].sum())


def _distinct_splits(forest: Forest, inner: Array) -> tuple[Splits, Array]:
    category_set = forest.category_set[inner]
    is_category = category_set >= 0
    run = 2 * forest.feature[inner].astype(np.int64) + is_category
    # Hashing first, so that only the distinct values are sorted.
    test, tests = pd.factorize(np.where(is_category, category_set, forest.threshold[inner]), sort=True)
    split, keys = pd.factorize((run * len(tests) + test) * 2 + forest.missing_left[inner], sort=True)
    examples = np.empty(len(keys), dtype=np.intp)  # any one node of each split
    examples[split] = np.arange(len(inner))
    split_of_node = np.zeros(len(forest.left), dtype=np.uint32)
    split_of_node[inner] = split

    runs, run_start = np.unique(run[examples], return_index=True)
    on_categories = np.flatnonzero(is_category[examples])
    owners, codes = np.nonzero(forest.category_sets[category_set[examples[on_categories]]])
    splits = Splits(
        run_start=np.append(run_start, len(examples)),
        run_column=(runs // 2).astype(np.uint32),
        run_codes=runs % 2 * forest.category_sets.shape[1],
        threshold=forest.threshold[inner[examples]],
        missing_left=forest.missing_left[inner[examples]],
        code_start=np.searchsorted(on_categories[owners], np.arange(len(examples) + 1)),
        codes=codes.copy(),
    )
    return splits, split_of_node


def _program(forest: Forest, levels: list[Level], inner: Array, split_of_node: Array) -> Program:
    roots, n_leaves = forest.roots, np.ones(len(forest.left), dtype=np.intp)
    for nodes, lefts, rights in reversed(levels):
        n_leaves[nodes] = n_leaves[lefts] + n_leaves[rights]
    node_start = np.append(0, np.cumsum(n_leaves[roots] - 1, dtype=np.int64))

    # Per node: its place in the program, and its first leaf among those of all trees. -1 if no root leads to it.
    place, leaf, depth = np.full((3, len(n_leaves)), -1)
    place[roots], leaf[roots] = node_start[:-1], node_start[:-1] + np.arange(len(roots))
    for at_depth, (nodes, lefts, rights) in enumerate(levels):
        at, first, on_left = place[nodes], leaf[nodes], n_leaves[lefts]
        place[lefts], place[rights], depth[nodes] = at + 1, at + on_left, at_depth
        leaf[lefts], leaf[rights] = first, first + on_left
    nodes = np.empty_like(inner)
    nodes[place[inner]] = inner

    # Each leaf but a tree's first is the middle of one node, which keeps its set. In a small tree no slot is used twice.
    root, first, middle = np.repeat(roots, np.diff(node_start)), leaf[nodes], leaf[forest.right[nodes]]
    in_tree, slot = middle - leaf[root], np.full(node_start[-1] + len(roots) + 1, PLANES)
    slot[middle] = PLANES + 2 + np.where(n_leaves[root] <= FEW_LEAVES, in_tree - 1, depth[nodes])
    end_slot = np.maximum(slot[first + n_leaves[nodes]], PLANES + 1)
    plane = np.bitwise_count((in_tree & -in_tree) - 1)
    fits_two_bytes = (PLANES + 2 + len(levels)) * WORDS < 2**16
    slots = np.empty((len(nodes), 4), dtype=np.uint16 if fits_two_bytes else np.uint32)
    for at, column in enumerate([slot[first], end_slot, slot[middle], plane]):
        slots[:, at] = column
    slots *= WORDS

    leaves = np.flatnonzero((leaf >= 0) & (forest.left < 0))
    in_order = np.empty_like(leaves)
    in_order[leaf[leaves]] = leaves
    leaf_values = forest.value.take(in_order, axis=0)
    return Program(node_start, forest.first_output.astype(np.int64), split_of_node[nodes], slots, leaf_values)
