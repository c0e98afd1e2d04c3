"""Two walks through a forest: by sets of rows, and one row at a time."""

from typing import NamedTuple

import numpy as np

from tabxai.kernels.bits import count_bits
from tabxai.kernels.jit import Array, inner_kernel, kernel, lean_kernel
from tabxai.kernels.simd import at_most, choose, load, repeat, store

WORDS = 8  # a set of rows is this many uint64, one bit a row
BLOCK = 64 * WORDS
PLANES = 32  # the bits of a leaf's number
FEW_LEAVES = 7  # up to here, blending each leaf's value into the rows beats looking it up for each row
_FAN = 8  # thresholds that one step of the search compares with
_FEW_SPLITS = 64  # up to here, comparing a column with every threshold beats the search


class Splits(NamedTuple):
    """The distinct splits of a forest, in runs of one column and kind. Thresholds rise within a run."""

    run_start: Array  # per run, and one more
    run_column: Array
    run_codes: Array  # 0 for thresholds; else the codes of its categories lie below this
    threshold: Array  # per split
    missing_left: Array
    code_start: Array  # per split, and one more: its part of `codes`
    codes: Array  # the categories that go left


class Program(NamedTuple):
    """The inner nodes of all trees, parents first, as `sum_by_sets` reads them."""

    node_start: Array  # per tree, and one more
    first_output: Array  # per tree
    split: Array  # per node
    slots: Array  # per node: where its first, end and middle sets are kept, and its plane
    leaf_values: Array  # leaves × margins, each tree's from left to right


@inner_kernel
def _rank(cells: Array, thresholds: Array, pivots: Array, ranks: Array) -> None:
    """Per cell, the first threshold that is not below it, or else the last."""
    stride = 1
    while stride * _FAN < len(thresholds):
        stride *= _FAN
    for row in range(len(cells)):
        ranks[row] = 0
    while stride:
        n_pivots = (len(thresholds) - 1) // stride
        for at in range(n_pivots):
            pivots[at] = thresholds[np.uint64((at + 1) * stride - 1)]
        store(pivots, n_pivots, repeat(np.inf, _FAN))
        for row in range(len(cells)):
            group = _FAN * np.int64(ranks[row])
            not_below = count_bits(at_most(repeat(cells[row], _FAN), load(pivots, group, _FAN)))
            ranks[row] = group + (-not_below & (_FAN - 1))  # NaN stays at the first
        stride //= _FAN


def empty_cells(splits: Splits) -> tuple[Array, Array]:
    """The `cells` and `ranks` that the walk by sets works in."""
    return np.empty(BLOCK + len(splits.threshold) + _FAN), np.empty(BLOCK, np.uint32)


@lean_kernel
def rows_going_left(inputs: Array, splits: Splits, sets: Array, cells: Array, ranks: Array) -> None:
    """For at most `BLOCK` rows, write the set of those that go left at each split.

    `sets` has room for one set per split, and after these for one per category code.
    """
    count = len(inputs)
    words = (count + 63) // 64
    spare = len(splits.threshold)
    nothing = repeat(np.uint64(0), WORDS)
    for row in range(count, 64 * words):
        cells[row] = 0.0

    for run in range(len(splits.run_column)):
        first, end = splits.run_start[run], splits.run_start[run + 1]
        column, n_codes = splits.run_column[run], splits.run_codes[run]
        for row in range(count):
            cells[row] = inputs[row, column]
        if n_codes:
            for code in range(n_codes):
                store(sets, (spare + code) * WORDS, nothing)
            for row in range(count):
                if 0 <= cells[row] < n_codes and cells[row] == np.int64(cells[row]):
                    position = (spare + np.int64(cells[row])) * WORDS + row // 64
                    sets[position] |= np.uint64(1) << np.uint64(row & 63)
            for split in range(first, end):
                rows = nothing
                for at in range(splits.code_start[split], splits.code_start[split + 1]):
                    rows = rows | load(sets, (spare + splits.codes[at]) * WORDS, WORDS)
                store(sets, split * WORDS, rows)
        elif end - first <= _FEW_SPLITS or count < 16:
            for word in range(words):
                values = load(cells, 64 * word, 64)
                for split in range(first, end):
                    sets[split * WORDS + word] = at_most(values, repeat(splits.threshold[split], 64))
        else:
            # Enter each row at the first split where it goes left; it goes left at all later ones too.
            _rank(cells[:count], splits.threshold[first:end], cells[BLOCK:], ranks)
            for split in range(first, end):
                store(sets, split * WORDS, nothing)
            for row in range(count):
                split = np.uint64(first) + ranks[row]
                goes_left = np.uint64(cells[row] <= splits.threshold[split])
                sets[split * np.uint64(WORDS) + np.uint64(row // 64)] |= goes_left << np.uint64(row & 63)
            rows = nothing
            for split in range(first, end):
                rows = rows | load(sets, split * WORDS, WORDS)
                store(sets, split * WORDS, rows)

        missing, any_missing = nothing, np.uint64(0)
        for word in range(words):
            empty = ~at_most(load(cells, 64 * word, 64), repeat(np.inf, 64))
            missing = choose(np.uint64(1 << word), repeat(empty, WORDS), missing)
            any_missing |= empty
        if any_missing:
            for split in range(first, end):
                if splits.missing_left[split]:
                    store(sets, split * WORDS, load(sets, split * WORDS, WORDS) | missing)


@lean_kernel
def sum_by_sets(
    inputs: Array,
    splits: Splits,
    program: Program,
    sets: Array,
    cells: Array,
    leaves: Array,
    work: Array,
    sums: Array,
) -> None:
    """Add each row's leaf values to `sums`, sending a whole block of rows through a node at once.

    Number a tree's leaves from left to right, and let C(k) be the set of rows whose leaf is k or later.
    A node with the leaves first..end, whose right child starts at `middle`, gives C(middle): a row is in
    it if it is in C(end), or in C(first) and goes right. From k - 1 to k one bit of the Gray code flips,
    so each C(k) is XORed into one plane, and the planes then spell the leaf of every row.

    A tree of `FEW_LEAVES` keeps every C(k), and with one margin it blends its leaves by them instead.

    `work` has room for `PLANES` sets, and then for two more than the forest is deep or than `FEW_LEAVES`.
    `sums` has a multiple of 64 rows.
    """
    nothing, everything = repeat(np.uint64(0), WORDS), repeat(~np.uint64(0), WORDS)
    store(work, PLANES * WORDS, everything)
    store(work, (PLANES + 1) * WORDS, nothing)
    width, n_margins = program.leaf_values.shape[1], sums.shape[1]
    split, slots, values = program.split, program.slots, program.leaf_values

    for start in range(0, len(inputs), BLOCK):
        count = min(BLOCK, len(inputs) - start)
        rows_going_left(inputs[start : start + count], splits, sets, cells, leaves)
        for tree in range(len(program.first_output)):
            first, end = program.node_start[tree], program.node_start[tree + 1]
            n_planes = 0
            while (end - first) >> n_planes:
                store(work, n_planes * WORDS, nothing)
                n_planes += 1
            for node in range(np.uint64(first), np.uint64(end)):
                goes_right = load(sets, np.int64(split[node]) * WORDS, WORDS) ^ everything
                middle = load(work, slots[node, 0], WORDS) & goes_right | load(work, slots[node, 1], WORDS)
                middle_slot, plane = slots[node, 2], slots[node, 3]
                store(work, middle_slot, middle)
                store(work, plane, load(work, plane, WORDS) ^ middle)

            source = (first + tree) * width  # a tree has one leaf more than it has inner nodes
            if n_margins == 1 and end - first < FEW_LEAVES:
                for word in range((count + 63) // 64):
                    blend = repeat(values[source, 0], 64)
                    for later in range(1, end - first + 1):
                        reaches = work[(PLANES + 1 + later) * WORDS + word]
                        blend = choose(reaches, repeat(values[source + later, 0], 64), blend)
                    store(sums, start + 64 * word, load(sums, start + 64 * word, 64) + blend)
                continue

            for word in range((count + 63) // 64):
                leaf = repeat(np.uint32(0), 64)
                for bit in range(n_planes):
                    leaf = choose(
                        work[bit * WORDS + word], leaf ^ repeat(np.uint32((2 << bit) - 1), 64), leaf
                    )
                store(leaves, 64 * word, leaf)

            target = start * n_margins + program.first_output[tree]
            for margin in range(0, width - 1, 2):
                for row in range(count):
                    at = target + row * n_margins + margin
                    pair = load(values, source + np.int64(leaves[row]) * width + margin, 2)
                    store(sums, at, load(sums, at, 2) + pair)
            if width % 2:
                for row in range(count):
                    at = target + row * n_margins + width - 1
                    last = load(values, source + np.int64(leaves[row]) * width + width - 1, 1)
                    store(sums, at, load(sums, at, 1) + last)


@kernel()
def leaves_reached(
    rows: Array,
    roots: Array,
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    missing_left: Array,
    category_set: Array,
    category_sets: Array,
) -> Array:
    """rows × trees: the node in which each row ends. See `Forest`."""
    reached = np.empty((len(rows), len(roots)), dtype=np.int32)
    for tree in range(len(roots)):
        for row in range(len(rows)):
            node = roots[tree]
            while left[node] >= 0:
                value = rows[row, feature[node]]
                if np.isnan(value):
                    goes_left = missing_left[node]
                elif category_set[node] < 0:
                    goes_left = value <= threshold[node]
                else:
                    is_code = 0 <= value < category_sets.shape[1] and value == np.int64(value)
                    goes_left = is_code and category_sets[category_set[node], np.int64(value)]
                node = left[node] if goes_left else right[node]
            reached[row, tree] = node
    return reached


@lean_kernel
def sum_leaves(reached: Array, first_output: Array, value: Array, sums: Array) -> None:
    """Add the values of the leaves that were reached to `sums`, in the order of `sum_by_sets`."""
    for row in range(len(reached)):
        for tree in range(len(first_output)):
            for margin in range(value.shape[1]):
                sums[row, first_output[tree] + margin] += value[reached[row, tree], margin]
