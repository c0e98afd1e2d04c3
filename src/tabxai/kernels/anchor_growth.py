"""Growing one row's rules by a predicate, and handing samples down from a rule to its children.

Kept rules form a tree whose root, at position 0, is the empty rule. The beam is the last of them.

`evidence` (words × (predicates + 1 + beam width), uint64) has one bit per sample drawn by the beam or
its ancestors: whether it meets each predicate, whether it got the class, and whether it counts for each
rule of the beam.
"""

from typing import Any

import numpy as np

from tabxai.kernels.anchor_races import tally
from tabxai.kernels.anchor_samples import FREE, Training
from tabxai.kernels.bits import below, count_bits, subkey
from tabxai.kernels.jit import Array, inner_kernel, kernel

_MEMBER, _REPEATED = 1, 2


@inner_kernel
def list_predicates(
    training: Training, states: Array, value_keys: Array, pool_key: np.uint64, predicates: Array, keys: Array
) -> int:
    """Write the (column, lowest state, highest state) and the key of each predicate of a row; count them.

    A number has one predicate per edge, on the row's side of it. A category or a missing cell has one.
    """
    count = 0
    for column in range(len(states)):
        state, missing = states[column], training.missing[column]
        is_equality = training.n_edges[column] < 0 or state == missing
        column_key = subkey(pool_key, column)
        if training.starts[column, state] == training.starts[column, state + 1]:
            # No training row is in this state, so samples may take the row's own value.
            column_key = subkey(column_key ^ value_keys[column], column)
        for edge in range(1 if is_equality else training.n_edges[column]):
            low = state if is_equality else edge + 1 if state > edge else 0
            high = state if is_equality else missing - 1 if state > edge else edge
            predicates[count, 0], predicates[count, 1], predicates[count, 2] = column, low, high
            keys[count] = subkey(subkey(column_key, np.int64(low)), np.int64(high))
            count += 1
    return count


@inner_kernel
def start_rule(rule: Any, key: np.uint64, parent: int, added: int) -> None:
    rule.key, rule.parent, rule.added = key, parent, added
    rule.samples = rule.hits = rule.blocks = 0
    rule.accepted = False


@inner_kernel
def rule_bounds(rule: Any, kept: Array, predicates: Array, bounds: Array) -> int:
    """Write the lowest and the highest state that a rule allows in each column, and count its predicates."""
    for column in range(bounds.shape[1]):
        bounds[0, column], bounds[1, column] = 0, FREE
    length = 0
    while rule.parent >= 0:
        column = predicates[rule.added, 0]
        bounds[0, column] = max(bounds[0, column], predicates[rule.added, 1])
        bounds[1, column] = min(bounds[1, column], predicates[rule.added, 2])
        rule = kept[rule.parent]
        length += 1
    return length


@inner_kernel
def inherit(evidence: Array, beam: Array, first_parent: int, n_predicates: int, masks: Array) -> int:
    """Narrow the evidence from the last beam to this one, drop the words that are empty, and count the rest."""
    count = 0
    for word in range(len(evidence)):
        alive = np.uint64(0)
        for place in range(len(beam)):
            of_parent = evidence[word, n_predicates + 1 + beam[place].parent - first_parent]
            masks[place] = of_parent & evidence[word, beam[place].added]
            alive |= masks[place]
        if alive:
            for at in range(n_predicates + 1):
                evidence[count, at] = evidence[word, at]
            for place in range(len(beam)):
                evidence[count, n_predicates + 1 + place] = masks[place]
            count += 1
    return count


@kernel(no_cpython_wrapper=True)
def add_children(
    kept: Array, first: int, place: int, keys: Array, evidence: Array, is_worth: Array, arms: Array
) -> int:
    """Write the children of the beam's rule at `place` into `arms`, and count them.

    Each starts with those of its parent's samples that meet it. Left out are those that are not worth a
    race, and those that an earlier rule of the beam has as well.
    """
    n_predicates, parent = len(keys), first + place
    counts = np.empty((3, n_predicates), np.int64)
    closed, samples, hits = counts[0], counts[1], counts[2]
    for predicate in range(n_predicates):
        closed[predicate] = samples[predicate] = hits[predicate] = 0
    # The parent comes first and marks its predicates. A rule with just one other shares that child with it.
    for other in range(parent, first - 1, -1):
        rule, n_strangers, stranger = kept[other], 0, 0
        while rule.parent >= 0:
            if other == parent:
                closed[rule.added] = _MEMBER
            elif closed[rule.added] != _MEMBER:
                n_strangers, stranger = n_strangers + 1, rule.added
            rule = kept[rule.parent]
        if n_strangers == 1:
            closed[stranger] = _REPEATED
    for word in range(len(evidence)):
        counted = evidence[word, n_predicates + 1 + place]
        right = counted & evidence[word, n_predicates]
        for predicate in range(n_predicates):
            samples[predicate] += count_bits(evidence[word, predicate] & counted)
            hits[predicate] += count_bits(evidence[word, predicate] & right)
    # A rule's key is the sum of its predicates' keys, whatever the order in which they were added.
    key, count = kept[parent].key if parent else np.uint64(0), 0
    for predicate in range(n_predicates):
        if is_worth[predicate] and not closed[predicate]:
            start_rule(arms[count], key + keys[predicate], parent, predicate)
            tally(arms[count], samples[predicate], hits[predicate])
            count += 1
    return count


@inner_kernel
def shuffle(arms: Array, count: int, key: np.uint64) -> None:
    """Shuffle the arms, since ties go by position and must favour no column. The entry after `count` is a spare."""
    for position in range(1, count):
        other = below(subkey(key, position), position + 1)
        arms[count] = arms[position]
        arms[position] = arms[other]
        arms[other] = arms[count]
