"""A selection on a data set, with the tables that defend it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.data.dataset import Dataset
from tabxai.data.splits import make_splits
from tabxai.selection.held_out import held_out, scorer_on
from tabxai.selection.measures import stability
from tabxai.selection.ofee import OFEE
from tabxai.selection.plan import make_plan
from tabxai.selection.sample import Sample, check_magnitudes
from tabxai.selection.scorer import Scorer
from tabxai.selection.search import COARSE_GRID, feature_table, heat_map, search, settings_of

KIND = "selection"
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Account:
    facts: dict[str, Any]  # as JSON can hold them
    tables: dict[str, pd.DataFrame]


def sample_from(dataset: Dataset) -> Sample:
    if not dataset.task.has_classes:
        raise InputError(
            f"The target {dataset.target!r} was read as a quantity, and OFEE needs classes. "
            "Choose another target, or give --task classification if its values are classes."
        )
    check_magnitudes(dataset.X, dataset.schema.names)
    return Sample(dataset.X, dataset.y, dataset.schema.names, dataset.schema.is_category, dataset.groups)


def account_of(
    dataset: Dataset, parameters: Mapping[str, Any], *, folds: int | None, progress: Callable[[str], None]
) -> Account:
    """Select on all rows but those of a fixed test set, and judge the whole procedure on held-out rows."""
    sample = sample_from(dataset)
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
        "parameters": given | used | {"performance": given["performance"] or plan.performance},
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
    return Account(facts, tables | _reduced(dataset, outcome.features))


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
    keys = [name for name, why in dataset.left_out.items() if why in ("identifier", "group", "time")]
    table = dataset.table.rename(columns=str)[
        [*keys, *(dataset.schema.names[at] for at in features), dataset.target]
    ]
    if dataset.is_test is None:
        return {"reduced": table}
    return {"reduced": table[~dataset.is_test], "reduced_test": table[dataset.is_test]}
