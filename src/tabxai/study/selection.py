"""The selection that `tabxai select` reports: the search on all development rows, and its tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.digits import significant
from tabxai.data.dataset import Dataset
from tabxai.selection.measures import stability
from tabxai.selection.methods import scorer_on, tried
from tabxai.selection.ofee import OFEE
from tabxai.selection.plan import Plan, make_plan
from tabxai.selection.sample import Sample
from tabxai.selection.scorer import Scorer
from tabxai.selection.search import COARSE_GRID, SearchResult, feature_table, heat_map, search, settings_of
from tabxai.study.plan.cohorts import Cohort

_LEVELS_DRAWN = 3


def sample_and_plan(data: Dataset, parameters: Mapping[str, Any]) -> tuple[Sample, Plan]:
    sample = Sample.of(data.schema, data.X, data.y, data.task, data.groups)
    return sample, make_plan(OFEE(**parameters).get_params(deep=False), sample)


def final_selection(
    cohort: Cohort, parameters: Mapping[str, Any], sets: list[Array]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The selection's facts, ready for JSON, and its tables. `sets` are the features that each split chose."""
    dataset, rows = cohort.dataset, cohort.development.train
    sample, plan = sample_and_plan(dataset.take(rows), parameters)
    scorer = scorer_on(sample, np.arange(len(rows)), plan)
    outcome = search(scorer)
    features = feature_table(scorer, outcome)
    features.insert(5, "outer_frequency", _shares(sets, len(features)))
    tables = {"features": features}
    if not plan.is_fixed:
        tables["candidates"] = outcome.candidates
    if plan.judge.is_tree:
        tables["tree"] = _tree(dataset, scorer, outcome)
    if not plan.has_fixed_cut:
        tables["heat_map"] = _heat_map(scorer)
    asked = OFEE(**parameters).get_params(deep=False)
    # Pruning is part of the search.
    model = "tree" if plan.is_fixed and plan.judge.is_tree else plan.judge.model
    performance = plan.performance if isinstance(plan.performance, str) else asked["performance"]
    used = {
        "filters": list(plan.filters),
        "model": model,
        "max_loss": plan.max_loss,
        "performance": performance,
    }
    facts = {
        "name": dataset.name,
        "target": dataset.target,
        "classes": [str(label) for label in dataset.task.classes],
        "is_grouped": dataset.groups is not None,
        "parameters": asked | used,
        "settings": settings_of(scorer, outcome.candidate),
        "length": outcome.candidate.length,
        "pruning": outcome.pruning,
        "baseline": {} if plan.is_fixed else _defined(scorer.baseline),
        "stability": _defined(stability(sets, len(features))) if len(sets) > 1 else {},
        "n_selecting": len(rows),
        "n_tested": len(cohort.described),
        "n_splits": len(cohort.splits),
        "warning": outcome.warning,
    }
    return facts, tables | _reduced(dataset, outcome.features)


def _tree(dataset: Dataset, scorer: Scorer, outcome: SearchResult) -> pd.DataFrame:
    """The top of the chosen tree. A node's rows go to node 2n if its question holds, and else to 2n + 1."""
    fold, lines = scorer.folds.whole, []
    model = tried(fold, scorer.plan.judge, outcome.features, outcome.pruning).model
    tree, (sources, levels), waiting = model.tree_, fold.columns(outcome.features), [(1, 0)]
    for number, node in waiting:
        question, sides = "", [tree.children_left[node], tree.children_right[node]]
        if sides[0] >= 0:
            column, level = (
                dataset.schema.columns[outcome.features[sources[tree.feature[node]]]],
                levels[tree.feature[node]],
            )
            question = f"{column.title} ≤ {significant(tree.threshold[node], 5)}"
            if not np.isnan(level):
                question, sides = (
                    f"{column.title} = {column.show(np.nan if level < 0 else level)}",
                    sides[::-1],
                )
            if number < 2**_LEVELS_DRAWN:
                waiting += [(2 * number + side, child) for side, child in enumerate(sides)]
        label = dataset.task.output_name(model.classes_[tree.value[node, 0].argmax()])
        lines.append((number, question, label, tree.n_node_samples[node]))
    return pd.DataFrame(lines, columns=["node", "question", "class", "n"])


def _shares(sets: list[Array], n_features: int) -> Array:
    if len(sets) < 2:
        return np.full(n_features, np.nan)
    return np.bincount(np.concatenate(sets), minlength=n_features) / len(sets)


def _defined(figures: Mapping[str, float]) -> dict[str, float | None]:
    return {name: None if np.isnan(value) else float(value) for name, value in figures.items()}


def _heat_map(scorer: Scorer) -> pd.DataFrame:
    """The paper's 9 × 9 heat map, with the sizes spread over the range that was searched."""
    largest = min(scorer.plan.most_features, scorer.whole.n_features)
    sizes = np.unique(np.linspace(max(1, len(scorer.plan.forced)), largest, 9).round().astype(int))
    return heat_map(scorer, (sizes.tolist(), COARSE_GRID[1]))


def _reduced(dataset: Dataset, features: Array) -> dict[str, pd.DataFrame]:
    """The table as it was read, reduced to its identifier, group and time columns, the chosen features and the target."""
    assert dataset.table is not None
    keys = [
        name for name, why in dataset.left_out.items() if why in ("identifier", "group", "time", "duration")
    ]
    table = dataset.table.rename(columns=str)[
        [*keys, *(dataset.schema.names[feature] for feature in features), dataset.target]
    ]
    if dataset.is_test is None:
        return {"reduced": table}
    return {"reduced": table[~dataset.is_test], "reduced_test": table[dataset.is_test]}
