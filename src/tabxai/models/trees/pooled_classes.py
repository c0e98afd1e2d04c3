"""A tree model's fast path when the task's classes are not the estimator's, one for one."""

from dataclasses import replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Rows
from tabxai.core.design import Design
from tabxai.core.forest import Forest
from tabxai.models.adapters.class_matching import Groups
from tabxai.models.linear import linear_path
from tabxai.models.predictor import Predictor
from tabxai.models.trees.path import TreePath, tree_path

_IMPOSSIBLE = -1000.0  # a margin whose softmax is exactly 0


def tree_fields(predictor: Predictor, design: Design, probe: Rows) -> dict[str, Any]:
    """`trees`, or `why_no_trees` and `linear`, for a `Model`."""
    final, reading = predictor.final, predictor.at_horizon
    path = tree_path(
        final, design, replace(predictor, groups=None), probe, reading.forest if reading else None
    )
    if isinstance(path, str):
        linear = (
            linear_path(reading.linear(final) if reading else final, design, predictor, probe)
            if predictor.groups is None
            else None
        )
        return {"why_no_trees": path, "linear": linear}
    if predictor.groups is None:
        return {"trees": path}
    is_boosted = path.forest.link != "identity"
    if path.forest.link == "against the rest":
        return {
            "why_no_trees": "The model sets each class against the rest, and its classes are not the data's."
        }
    if is_boosted and any(len(group) > 1 for group in predictor.groups):
        return {"why_no_trees": "Boosted trees add up for single classes, and these were pooled."}
    regrouped = _boosted if is_boosted else _averaged
    return {"trees": TreePath(regrouped(path.forest, predictor.groups), path.design)}


def _averaged(forest: Forest, groups: Groups) -> Forest:
    value = np.column_stack([forest.value[:, list(group)].sum(axis=1) for group in groups])
    return replace(forest, value=value, base=np.array([forest.base[list(group)].sum() for group in groups]))


def _boosted(forest: Forest, groups: Groups) -> Forest:
    """Add the classes that a boosted forest lacks, with a probability of 0. Its own keep their order."""
    present = np.flatnonzero([len(group) for group in groups])
    base = np.full(len(groups), _IMPOSSIBLE)
    if forest.link == "logistic":
        base[present[0]], present = 0.0, present[1:]
    base[present] = forest.base
    first_output = present[forest.first_output].astype(np.int32)
    return replace(forest, first_output=first_output, base=base, link="softmax")
