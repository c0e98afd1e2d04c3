"""The training of our survival forest beside scikit-survival's, with as many trees and leaves as small."""

from functools import partial
from typing import Any

import numpy as np
from sksurv.ensemble import RandomSurvivalForest

from benchmarks.harness import Side, compare
from benchmarks.survival import cohorts, concordances
from tabxai.core.schema import Schema
from tabxai.models.adapters.survival import structured
from tabxai.models.learners.survival_forest import ROWS_PER_LEAF
from tabxai.models.learners.training import train
from tabxai.tasks import Survival


def agreement(X: np.ndarray, y: np.ndarray, horizon: float, held: np.ndarray, ours: Any, peer: Any) -> str:
    """The split rules differ, so the forests agree only in how well they rank other patients."""
    risks = ours.predict(X[held])[:, 1], peer.predict(X[held])
    mine, theirs = (concordances(y, horizon, held, risk)["Harrell"] for risk in risks)
    assert mine > theirs - 0.03, (mine, theirs)
    return f"concordance {mine:.3f} against {theirs:.3f}"


def main() -> None:
    for name, table, y, horizon, [(rows, held), *_] in cohorts(1):
        schema = Schema.of(table)
        X, task = schema.encode(table), Survival(("no", "yes"), horizon=horizon)
        peer = RandomSurvivalForest(min_samples_leaf=ROWS_PER_LEAF, random_state=0)
        compare(
            f"survival forest, {name}, {len(rows):,} rows",
            Side("tabxai", partial(train, "rf", schema, X[rows], y[rows], task, seed=0)),
            Side("scikit-survival", partial(peer.fit, X[rows], structured(y[rows]))),
            agree=partial(agreement, X, y, horizon, held),
            target=3,
        )


if __name__ == "__main__":
    main()
