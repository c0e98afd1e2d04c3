"""A forest arranged for the prediction kernels."""

from functools import cached_property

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
    leaves_reached,
    sum_by_sets,
    sum_leaves,
)
from tabxai.kernels.simd import aligned

# Rough costs, in units of one node passed by one block of rows.
_STEP_OF_ONE_ROW = 16
_NOT_WORTH_A_SECOND_KERNEL = 50_000


class Layout:
    """The levels and the distinct splits of a forest, and its margins by the cheaper of two walks."""

    def __init__(self, forest: Forest) -> None:
        self.forest = forest
        self.levels: list[Array] = []  # the inner nodes at each depth
        nodes = forest.roots
        while len(nodes := nodes[forest.left[nodes] >= 0]):
            self.levels.append(nodes)
            # Siblings side by side keep a level in the order of memory.
            nodes = np.column_stack([forest.left[nodes], forest.right[nodes]]).ravel()
        self.inner = np.concatenate([nodes, *self.levels])
        self.splits, self.split_of_node = _distinct_splits(forest, self.inner)
        self._program = _program(forest, self.levels, self.split_of_node)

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
        sum_by_sets(inputs, self.splits, self._program, self.empty_sets(), work, sums)
        return sums[: len(inputs)]

    def sums_by_rows(self, inputs: Array) -> Array:
        """For a few rows in a large forest."""
        forest, sums = self.forest, np.zeros((len(inputs), len(self.forest.base)))
        sum_leaves(self.leaves(inputs), forest.first_output, forest.value, sums)
        return sums

    def leaves(self, inputs: Array) -> Array:
        """rows × trees: the node in which each row ends."""
        f = self.forest
        splits = (f.feature, f.threshold, f.missing_left, f.category_set, f.category_sets)
        return leaves_reached(inputs, f.roots, f.left, f.right, *splits)

    def empty_sets(self) -> Array:
        """Room for `rows_going_left` to write in."""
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
        for nodes in self.levels:
            reach[self.forest.left[nodes]] = reach[nodes] * self.left_share[nodes]
            reach[self.forest.right[nodes]] = reach[nodes] * (1 - self.left_share[nodes])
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


def _program(forest: Forest, levels: list[Array], split_of_node: Array) -> Program:
    left, right, roots = forest.left, forest.right, forest.roots
    n_leaves = np.ones(len(left), dtype=np.int32)
    for nodes in reversed(levels):
        n_leaves[nodes] = n_leaves[left[nodes]] + n_leaves[right[nodes]]
    node_start = np.append(0, np.cumsum(n_leaves[roots] - 1, dtype=np.int64))

    # Per node: its place in the program, its first leaf (within its tree; of all), and the slots of its sets.
    place, first_leaf, leaf, first_slot, end_slot = np.zeros((5, len(left)), dtype=np.int32)
    place[roots], leaf[roots] = node_start[:-1], node_start[:-1] + np.arange(len(roots))
    first_slot[roots], end_slot[roots] = PLANES, PLANES + 1
    split = np.empty(node_start[-1], dtype=np.uint32)
    fits_two_bytes = (PLANES + 2 + len(levels)) * WORDS < 2**16
    slots = np.empty((node_start[-1], 4), dtype=np.uint16 if fits_two_bytes else np.uint32)
    is_small = np.zeros(len(left), dtype=bool)  # whether its tree is; then each set has a slot of its own
    is_small[roots] = n_leaves[roots] <= FEW_LEAVES
    for depth, nodes in enumerate(levels):
        lefts, rights = left[nodes], right[nodes]
        at, on_left = place[nodes], n_leaves[lefts]
        middle = first_leaf[nodes] + on_left
        plane = np.bitwise_count((middle & -middle) - 1).astype(np.int32)
        slot = PLANES + 2 + np.where(is_small[nodes], middle - 1, depth)
        split[at], is_small[lefts], is_small[rights] = split_of_node[nodes], is_small[nodes], is_small[nodes]
        slots[at] = WORDS * np.column_stack([first_slot[nodes], end_slot[nodes], slot, plane])
        place[lefts], place[rights] = at + 1, at + on_left
        first_leaf[lefts], first_leaf[rights] = first_leaf[nodes], middle
        leaf[lefts], leaf[rights] = leaf[nodes], leaf[nodes] + on_left
        first_slot[lefts], first_slot[rights] = first_slot[nodes], slot
        end_slot[lefts], end_slot[rights] = slot, end_slot[nodes]

    reached = np.concatenate([roots, *(side[nodes] for nodes in levels for side in (left, right))])
    leaves = reached[left[reached] < 0]
    leaf_values = np.empty((len(leaves), forest.value.shape[1]))
    leaf_values[leaf[leaves]] = forest.value[leaves]
    return Program(node_start, forest.first_output.astype(np.int64), split, slots, leaf_values)
