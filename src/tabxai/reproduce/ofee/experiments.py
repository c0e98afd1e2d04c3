"""What is measured on one data set."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.selection.ensemble import Candidate
from tabxai.selection.folds import Fold, Folds, partings
from tabxai.selection.measures import accuracy_of, against_baseline, combined
from tabxai.selection.methods import alone, tried
from tabxai.selection.ofee import OFEE
from tabxai.selection.plan import make_plan
from tabxai.selection.sample import Sample
from tabxai.selection.scorer import Scorer
from tabxai.selection.search import (
    COARSE_GRID,
    FINE_GRID,
    best_first,
    heat_map,
    looked_up,
    points_of,
    random_candidates,
)

BEST, NO_SELECTION = "OFEE best", "no selection"
FROM_TEN, FROM_ONE = "10 to 100", "1 to 100"


def filter_method(name: str, counts: str) -> str:
    return f"{name}, {counts}"


@dataclass(frozen=True)
class SearchSetup:
    """One data set under one profile. `paper` scores on the split that chose the features, `standard` on
    held-out rows.
    """

    sample: Sample
    profile: str
    folds: Folds
    outer: Fold | None

    @classmethod
    def of(cls, sample: Sample, profile: str) -> "SearchSetup":
        whole = Folds(sample, profile=profile, seed=0)
        if profile == "paper":
            return cls(sample, profile, whole, None)
        train, test = partings(sample, None, 0)[0]
        return cls(
            sample, profile, Folds(sample.take(train), profile=profile, seed=0), whole.fold(train, test)
        )

    def scorer(self, **parameters: Any) -> Scorer:
        return Scorer(
            self.folds, make_plan(OFEE(profile=self.profile, **parameters).get_params(), self.sample)
        )

    def judged(self, scorer: Scorer, picks: dict[str, pd.Series]) -> Iterator[dict[str, Any]]:
        """The scores of each method's pick, and of no selection."""
        everything = {**scorer.baseline, "n_features": scorer.whole.n_features}
        if scorer.plan.explainability == "stability":
            everything["stability_chance"] = 1.0
        rows = {**{method: pick.to_dict() for method, pick in picks.items()}, NO_SELECTION: everything}
        if self.outer is not None:
            self._hold_out(self.outer, scorer, rows)
        columns = ("n_features", "size", "performance", "explainability", "score", "stability_chance")
        for method, row in rows.items():
            yield {"method": method, **{key: row.get(key, np.nan) for key in columns}}

    def _hold_out(self, outer: Fold, scorer: Scorer, rows: dict[str, dict[str, Any]]) -> None:
        plan = scorer.plan
        everything = tried(outer, plan.judge, np.arange(scorer.whole.n_features), selected=False)
        for method, row in rows.items():
            trial = (
                everything
                if method == NO_SELECTION
                else tried(outer, plan.judge, row["members"], row["pruning"])
            )
            row.update(
                size=trial.size, performance=accuracy_of(plan.performance, outer.y_test, trial.predicted)
            )
            if plan.explainability == "size":
                row["explainability"] = float(against_baseline(np.array(trial.size), everything.size))
            pair = np.array([[row["performance"]], [row["explainability"]]])
            row["score"] = combined(plan.combiner, plan.weight, *pair)[0]


def _pick(scorer: Scorer, candidates: list[Candidate], *, worst: bool = False) -> pd.Series:
    table = best_first(scorer.table(candidates)).drop_duplicates(["min_votes", "length"])
    row = table.iloc[int(table["score"].argmin()) if worst else 0].copy()
    row["members"] = np.sort(scorer.whole.members(Candidate(row["min_votes"], row["length"])))
    return row


def _top(scorer: Scorer, counts: Iterable[int]) -> pd.Series:
    """The best of these numbers of features for a single filter."""
    usable = int(scorer.folds.whole.varies.sum())
    return _pick(scorer, [Candidate(1, min(count, usable)) for count in counts])


def heat_cells(scorer: Scorer) -> pd.DataFrame:
    cells = heat_map(scorer, COARSE_GRID)
    return cells.assign(t1=cells["max_features"] + 1)[["t1", "keep_fraction", "score"]]


def compared(stage: SearchSetup, scorer: Scorer) -> pd.DataFrame:
    """OFEE at its best, at random and at its worst, each filter with its best count, and no selection."""
    on_grid = looked_up(scorer, points_of(scorer, FINE_GRID))
    picks = {
        BEST: _pick(scorer, on_grid),
        "OFEE random": _pick(scorer, random_candidates(scorer)),
        "OFEE worst": _pick(scorer, on_grid, worst=True),
    }
    single = {name: alone(scorer, name) for name in scorer.plan.filters}
    for title, counts in ((FROM_TEN, range(10, 101)), (FROM_ONE, range(1, 101))):
        picks |= {filter_method(name, title): _top(variant, counts) for name, variant in single.items()}
    return pd.DataFrame(stage.judged(scorer, picks))


def contest(stage: SearchSetup, model: str) -> dict[str, Any]:
    """OFEE's score on the coarse grid, and that of the best filter with 1 to 10, 20, ... 90 features.

    Held to 10 or more, the filters nearly always lose, which leaves nothing to predict.
    """
    scorer = stage.scorer(model=None if model == "tree" else model)
    picks = {BEST: _pick(scorer, looked_up(scorer, points_of(scorer, COARSE_GRID)))}
    picks |= {
        name: _top(alone(scorer, name), [*range(1, 10), *range(10, 91, 10)]) for name in scorer.plan.filters
    }
    scores = {row["method"]: row["score"] for row in stage.judged(scorer, picks)}
    rival = max(scores[name] for name in scorer.plan.filters)
    return {
        "model": model,
        "ofee": scores[BEST],
        "best_filter": rival,
        "wins": bool(scores[BEST] > rival + 1e-12),
    }
