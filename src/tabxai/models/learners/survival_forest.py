"""A random survival forest. Each leaf holds the cumulative incidence of its rows at the horizon."""

from dataclasses import replace
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.forest import Forest
from tabxai.core.streams import generator
from tabxai.models.learners.base import Gains, Job
from tabxai.models.trees.build import build_forest, float32_at_most, tree_of
from tabxai.stats.survival import CENSORED, causes_of, expected_events, interval_ends

ROWS_PER_LEAF = 15
# A node borrows this many rows at its parent's hazard, so it has a hazard after its own rows' follow-up ends.
_BORROWED_ROWS = 5


def survival_forest(job: Job, table: Array, n_trees: int, n_drawn: int) -> tuple[Forest, Gains]:
    """Grow regression trees on events over expected events, weighted by the latter. That approximates log-rank splits."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    assert job.follow_up is not None
    y, random = job.follow_up, generator(job.seed, "survival forest")
    causes = np.column_stack(causes_of(y))
    exposure = expected_events(y["time"], y["status"] != CENSORED) + 1e-9
    rates = causes / np.sqrt(causes.mean(axis=0)) / exposure[:, None]
    life_table, reached = _life_table(y, causes, job.horizon)
    member = DecisionTreeRegressor(
        min_samples_leaf=max(1, min(ROWS_PER_LEAF, len(table) // 10)),
        max_features="sqrt",
        random_state=np.random.RandomState(job.seed),
    )
    trees, gains = [], np.zeros(table.shape[1])
    for tree_index in range(n_trees):
        rows, counts = np.unique(random.integers(len(table), size=n_drawn), return_counts=True)
        with config_context(skip_parameter_validation=True):
            grown = member.fit(table[rows], rates[rows], counts * exposure[rows]).tree_
        members = grown.decision_path(table[rows]).T
        by_node = members @ (counts[:, None] * life_table[rows].reshape(len(rows), -1))
        risks = _incidences(grown, by_node.reshape(-1, *life_table.shape[1:]), reached)
        trees.append(replace(tree_of(grown, np.column_stack([1 - risks, risks])), cover=members @ counts))
        gains += grown.compute_feature_importances(normalize=False)
        job.progress((tree_index + 1) / n_trees)
    return build_forest(trees, base=[0, 0], link="identity", divisor=n_trees, exact=float32_at_most), Gains(
        gains
    )


def _life_table(y: Array, causes: Array, horizon: float) -> tuple[Array, Array]:
    """rows × (at risk, then each cause) × intervals, and the share of each interval that lies before the horizon.

    Within an interval, time is measured by the share of its events that have happened.
    """
    is_ended = y["status"] != CENSORED
    event_times, ends = np.sort(y["time"][is_ended]), interval_ends(y)
    edges = np.append(0, np.searchsorted(event_times, ends, side="right"))
    happened = np.searchsorted(event_times, np.append(y["time"], horizon), side="right")
    shares = np.clip((happened[:, None] - edges[:-1]) / np.diff(edges), 0, 1)
    ends_in = is_ended[:, None] & (np.searchsorted(ends, y["time"])[:, None] == np.arange(len(ends)))
    at_risk = np.maximum(shares[:-1], ends_in)
    return np.concatenate([at_risk[:, None], causes[:, :, None] * ends_in[:, None]], axis=1), shares[-1]


def _incidences(tree: Any, by_node: Array, reached: Array) -> Array:
    """Aalen and Johansen's estimate for each node."""
    at_risk, events = by_node[:, :1], by_node[:, 1:]
    hazards, parents = events / np.maximum(at_risk, 1e-9), np.zeros(1, dtype=np.intp)
    while len(parents := parents[tree.children_left[parents] >= 0]):
        children = np.array([tree.children_left[parents], tree.children_right[parents]])
        borrowed = events[children] + _BORROWED_ROWS * hazards[parents]
        hazards[children] = borrowed / (at_risk[children] + _BORROWED_ROWS)
        parents = children.ravel()
    free = np.cumprod(1 - hazards.sum(axis=1), axis=1)
    free_before = np.column_stack([np.ones(len(free)), free[:, :-1]])
    return (free_before * hazards[:, -1] * reached).sum(axis=1).clip(0, 1)
