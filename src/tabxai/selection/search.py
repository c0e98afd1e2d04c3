"""Which candidates to look at, and which of them wins."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, check_number, check_whole
from tabxai.core.streams import generator
from tabxai.selection.ensemble import Candidate
from tabxai.selection.measures import on_front
from tabxai.selection.scorer import Scorer

Point = tuple[int, float, int]  # max_features, keep_fraction, min_votes

# The paper's t1 is exclusive, and its fine steps fall between whole numbers.
FINE_GRID = [math.ceil(t1) - 1 for t1 in np.linspace(10, 100, 90)], np.linspace(0.1, 0.9, 90).tolist()
COARSE_GRID = list(range(9, 90, 10)), [tenths / 10 for tenths in range(1, 10)]
_DRAWS = 10
_TRIVIAL = (
    "The chosen set is no more stable than chance, as happens when nearly all features are kept. "
    "Limit it with max_features."
)


class NoSetError(InputError):
    """These rows and settings give no set of features."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The end of a search."""

    candidate: Candidate
    features: Array  # ascending
    pruning: float
    candidates: pd.DataFrame  # empty if nothing was searched
    warning: str = ""


def search(scorer: Scorer) -> SearchResult:
    if not scorer.folds.whole.varies.any():
        raise InputError("No column can be used: each is constant or empty. Give columns that vary.")
    candidates = _proposed(scorer)
    if not candidates:
        raise NoSetError(
            "The settings that were tried all give an empty set, or never reach max_features. "
            "Raise max_features, lower min_votes, or leave keep_fraction to the search."
        )
    if scorer.plan.is_fixed:
        return SearchResult(candidates[0], np.sort(scorer.whole.members(candidates[0])), 0.0, pd.DataFrame())
    return choose(scorer, candidates)


def choose(scorer: Scorer, candidates: Iterable[Candidate]) -> SearchResult:
    table = scorer.table(candidates)
    if table["score"].isna().all():
        raise InputError(
            "The score is undefined for every set. Choose another performance or explainability."
        )
    best = best_first(table).index[0]
    table["front"] = on_front(table["performance"].to_numpy(), table["explainability"].to_numpy())
    table["chosen"] = table.index == best
    row = table.loc[best]
    candidate = Candidate(int(row["min_votes"]), int(row["length"]))
    warning = "" if row["qualifies"] else _shortfall(row["performance"], scorer.baseline)
    if row["explainability"] <= row.get("stability_chance", np.nan):
        warning = f"{warning} {_TRIVIAL}".strip()
    return SearchResult(
        candidate, np.sort(scorer.whole.members(candidate)), float(row["pruning"]), table, warning
    )


def best_first(table: pd.DataFrame) -> pd.DataFrame:
    """Sort the qualifying candidates by score, then the others by performance. Ties go to fewer features."""
    return table.iloc[np.lexsort((table["n_features"], -_merit(table).round(12), ~table["qualifies"]))]


def _merit(table: pd.DataFrame) -> pd.Series:
    return table["score"].where(table["qualifies"], table["performance"] - 2).fillna(-np.inf)


def _shortfall(performance: float, baseline: dict[str, float]) -> str:
    return (
        "No set of features came within max_loss of all features and beat a constant answer. The best one was "
        f"chosen: {performance:.3f}, against {baseline['to_match']:.3f} for all features and "
        f"{baseline['constant']:.3f} for a constant."
    )


def points_of(scorer: Scorer, grid: tuple[list[int], list[float]]) -> list[Point]:
    """The grid, with the fixed settings in place of their axes."""
    plan = scorer.plan
    sizes = [plan.max_features] if plan.max_features else grid[0]
    fractions = [plan.keep_fraction or 0.0] if plan.has_fixed_cut else grid[1]
    return list(product(sizes, fractions, _votes(scorer)))


def looked_up(scorer: Scorer, points: Iterable[Point]) -> list[Candidate]:
    cuts = (scorer.whole.cut(*point, scorer.plan.drop_count) for point in points)
    return [candidate for candidate in cuts if candidate is not None]


def random_candidates(scorer: Scorer) -> list[Candidate]:
    """Ten points of the fine grid, drawn from those that give a set."""
    candidates = looked_up(scorer, points_of(scorer, FINE_GRID))
    return [
        candidates[index]
        for index in generator("random search", scorer.plan.seed).permutation(len(candidates))[:_DRAWS]
    ]


def heat_map(scorer: Scorer, grid: tuple[list[int], list[float]]) -> pd.DataFrame:
    """The score at each max_features × keep_fraction, averaged over the min_votes that give a set."""
    points = list(product(*grid, _votes(scorer)))
    candidates = [scorer.whole.cut(*point) for point in points]
    scores: dict[tuple[int, int] | None, float] = {}
    if any(candidates):
        table = best_first(scorer.table(filter(None, candidates))).drop_duplicates(["min_votes", "length"])
        scores = table.set_index(["min_votes", "length"])["score"].to_dict()
    cells = pd.DataFrame(points, columns=["max_features", "keep_fraction", "min_votes"])
    cells["score"] = [scores.get(candidate, np.nan) for candidate in candidates]
    return cells.groupby(["max_features", "keep_fraction"], as_index=False)[["score"]].mean()


def _votes(scorer: Scorer) -> list[int]:
    plan = scorer.plan
    return [plan.min_votes] if plan.min_votes else list(range(1, len(plan.filters) + 1))


def _proposed(scorer: Scorer) -> list[Candidate]:
    plan = scorer.plan
    if callable(plan.optimizer) and not plan.is_fixed:
        return _asked_for(scorer)
    if plan.optimizer == "random":
        return random_candidates(scorer)
    if plan.optimizer == "grid" or plan.is_fixed:
        return looked_up(scorer, points_of(scorer, FINE_GRID))
    if plan.has_fixed_cut:
        return looked_up(scorer, points_of(scorer, (list(range(1, plan.most_features + 1)), [])))
    return [
        candidate for votes in _votes(scorer) for candidate in scorer.whole.every(votes, plan.most_features)
    ]


def _asked_for(scorer: Scorer) -> list[Candidate]:
    """The candidates at the points that the user's optimiser looks at."""
    merits: dict[Candidate, float] = {}

    def objective(max_features: int, keep_fraction: float, min_votes: int) -> float:
        check_whole("The optimizer's max_features", max_features, low=1)
        check_number("The optimizer's keep_fraction", keep_fraction, low=0, high=1)
        check_whole("The optimizer's min_votes", min_votes, low=1, high=len(scorer.plan.filters))
        size, fraction, _ = points_of(scorer, ([max_features], [keep_fraction]))[0]
        for candidate in looked_up(scorer, [(size, fraction, scorer.plan.min_votes or min_votes)]):
            if candidate not in merits:
                merits[candidate] = float(_merit(scorer.table([candidate])).max())
            return merits[candidate]
        return -np.inf

    scorer.plan.optimizer(objective)
    return list(merits)


def settings_of(scorer: Scorer, candidate: Candidate) -> dict[str, float]:
    """Parameters of the selector that give this set with no search."""
    plan = scorer.plan
    cut = {"drop_count": plan.drop_count} if plan.drop_count else {"keep_fraction": plan.keep_fraction}
    return {
        "max_features": plan.max_features or scorer.whole.size(candidate),
        **{key: value or scorer.whole.keep_fraction(candidate) for key, value in cut.items()},
        "min_votes": candidate.min_votes,
    }


def feature_table(scorer: Scorer, outcome: SearchResult) -> pd.DataFrame:
    """For each feature: its ranks, its votes, and the share of the folds that choose it too."""
    whole, positions = scorer.whole, np.arange(scorer.whole.n_features)
    frequency = np.full(len(positions), np.nan)
    if not scorer.plan.is_fixed:
        parts = scorer.folds.portions if scorer.plan.profile == "paper" else scorer.folds.scoring
        sets = [scorer.ensemble(part).members(outcome.candidate) for part in parts]
        frequency = np.bincount(np.concatenate(sets), minlength=len(positions)) / len(sets)
    return pd.DataFrame(
        {
            "feature": scorer.folds.sample.names,
            "selected": np.isin(positions, outcome.features),
            "forced": np.isin(positions, scorer.plan.forced),
            "votes": ((whole.ranks <= outcome.candidate.length) & scorer.folds.whole.varies).sum(axis=0),
            "frequency": frequency,
            **{f"rank_{name}": ranks for name, ranks in zip(scorer.plan.filters, whole.ranks, strict=True)},
        }
    )
