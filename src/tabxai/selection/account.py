"""A selection on a data set, with the tables that defend it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.data.dataset import Dataset, Split
from tabxai.data.splits import make_splits
from tabxai.selection.held_out import held_out, scorer_on, tried
from tabxai.selection.measures import stability
from tabxai.selection.ofee import OFEE
from tabxai.selection.plan import make_plan
from tabxai.selection.sample import Sample
from tabxai.selection.scorer import Scorer
from tabxai.selection.search import COARSE_GRID, SearchResult, feature_table, heat_map, search, settings_of

KIND = "selection"
_FOLDS, _LEVELS_DRAWN = 5, 3


@dataclass(frozen=True, eq=False)
class Account:
    facts: dict[str, Any]  # as JSON can hold them
    tables: dict[str, pd.DataFrame]
    splits: list[Split]
    sets: list[Array]  # what was chosen in each


def account_of(
    dataset: Dataset, parameters: Mapping[str, Any], *, folds: int | None, progress: Callable[[str], None]
) -> Account:
    """Select on all rows but those of a fixed test set, and judge the whole procedure on held-out rows."""
    sample = Sample.of(dataset.schema, dataset.X, dataset.y, dataset.task, dataset.groups)
    given = OFEE(**parameters).get_params(deep=False)
    plan = make_plan(given, sample)
    has_test_set = dataset.is_test is not None or dataset.times is not None
    splits, notes = make_splits(
        dataset, seed=plan.seed, folds=_FOLDS if folds is None and not has_test_set else folds
    )
    rows = splits[0].train if has_test_set else np.arange(len(sample.y))
    progress(f"Selecting among {len(sample.names):,} features on {len(rows):,} rows")
    scorer = scorer_on(sample, rows, plan)
    outcome = search(scorer)
    judged = held_out(
        sample,
        plan,
        [(split.train, split.test) for split in splits],
        lambda number: progress(f"Repeating it without the test rows, split {number} of {len(splits)}"),
    )
    features = feature_table(scorer, outcome)
    features.insert(5, "outer_frequency", _shares(judged.sets, len(features)))
    tables = {"features": features, "performance": judged.performance, "splits": judged.by_split}
    if not plan.is_fixed:
        tables["candidates"] = outcome.candidates
    if plan.judge.is_tree:
        tables["tree"] = _tree(dataset, scorer, outcome)
    if not plan.has_fixed_cut:
        tables["heat_map"] = _heat_map(scorer)
    # Pruning is part of the search.
    model = "tree" if plan.is_fixed and plan.judge.is_tree else plan.judge.model
    used = {"filters": list(plan.filters), "model": model, "max_loss": plan.max_loss}
    facts = {
        "name": dataset.name,
        "target": dataset.target,
        "classes": [str(label) for label in dataset.task.classes],
        "is_grouped": dataset.groups is not None,
        "parameters": given
        | used
        | {"performance": plan.performance if isinstance(plan.performance, str) else given["performance"]},
        "settings": settings_of(scorer, outcome.candidate),
        "length": outcome.candidate.length,
        "pruning": outcome.pruning,
        "baseline": {} if plan.is_fixed else _defined(scorer.baseline),
        "stability": _defined(stability(judged.sets, len(features))) if len(splits) > 1 else {},
        "n_selecting": len(rows),
        "n_tested": sum(len(split.test) for split in splits),
        "n_splits": len(splits),
        "warning": outcome.warning,
        "notes": [*dataset.notes, *notes],
    }
    return Account(facts, tables | _reduced(dataset, outcome.features), splits, judged.sets)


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
            question = f"{column.title} ≤ {tree.threshold[node]:.5g}"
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
    """The paper's nine by nine, with the sizes spread over those that were searched."""
    largest = min(scorer.plan.most_features, scorer.whole.n_features)
    sizes = np.unique(np.linspace(max(1, len(scorer.plan.forced)), largest, 9).round().astype(int))
    return heat_map(scorer, (sizes.tolist(), COARSE_GRID[1]))


def _reduced(dataset: Dataset, features: Array) -> dict[str, pd.DataFrame]:
    """The chosen columns as they were read, between those that tell the rows apart and the target."""
    assert dataset.table is not None
    keys = [
        name for name, why in dataset.left_out.items() if why in ("identifier", "group", "time", "duration")
    ]
    table = dataset.table.rename(columns=str)[
        [*keys, *(dataset.schema.names[at] for at in features), dataset.target]
    ]
    if dataset.is_test is None:
        return {"reduced": table}
    return {"reduced": table[~dataset.is_test], "reduced_test": table[dataset.is_test]}
