"""Our survival forest and boosting beside scikit-survival's, on the same rows and by its own measures of concordance."""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.metrics import concordance_index_censored, concordance_index_ipcw
from threadpoolctl import threadpool_limits

from benchmarks.harness import DATA
from tabxai.core.schema import Schema
from tabxai.models.adapters.survival import structured
from tabxai.models.learners.survival_forest import ROWS_PER_LEAF
from tabxai.models.learners.training import train
from tabxai.stats.survival import follow_up
from tabxai.tasks import Survival

PEERS = {"rf": "forest", "gbc": "boosting", "xgb": "boosting"}
Splits = list[tuple[np.ndarray, np.ndarray]]


def cohorts(repeats: int) -> Iterator[tuple[str, pd.DataFrame, np.ndarray, float, Splits]]:
    """Each with its horizon and splits. scikit-survival knows no competing event, so that counts as censored."""
    parts = [pd.read_csv(DATA / "survival" / f"breast-{name}.csv") for name in ("development", "validation")]
    breast = pd.concat(parts, ignore_index=True).drop(columns="pid")
    breast["size"] = breast["size"].map({"<=20": 0, "20-50": 1, ">50": 2})
    y = follow_up(breast.pop("rfstime"), breast.pop("status"))
    yield "breast", breast, y, 1826, [tuple(np.split(np.arange(len(y)), [len(parts[0])]))] * repeats
    mgus = pd.read_csv(DATA / "survival" / "mgus.csv").drop(columns="id")
    mgus["sex"] = mgus["sex"].eq("M") * 1
    months, event = mgus.pop("months"), mgus.pop("event")
    for name, happened, horizon in (
        ("mgus, progression", event == "progression", 240),
        ("mgus, either event", event != "censored", 120),
    ):
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(mgus, happened)
        yield name, mgus, follow_up(months, happened), horizon, list(folds)


def risks(
    table: pd.DataFrame, y: np.ndarray, horizon: float, split: tuple, seed: int
) -> dict[str, np.ndarray]:
    """The peer's boosting takes no missing value, so it gets the training rows' medians."""
    schema, (rows, held) = Schema.of(table), split
    X, task = schema.encode(table), Survival(("no", "yes"), horizon=horizon)
    found = {
        name: train(name, schema, X[rows], y[rows], task, seed=seed).predict(X[held])[:, 1] for name in PEERS
    }
    forest = RandomSurvivalForest(min_samples_leaf=ROWS_PER_LEAF, random_state=seed).fit(
        X[rows], structured(y[rows])
    )
    curves = forest.predict_survival_function(X[held], return_array=True)
    found["forest"] = 1 - curves[:, forest.unique_times_ <= horizon][:, -1]
    X = np.where(np.isnan(X), np.nanmedian(X[rows], axis=0), X)
    boosting = GradientBoostingSurvivalAnalysis(random_state=seed).fit(X[rows], structured(y[rows]))
    return found | {"boosting": boosting.predict(X[held])}


def concordances(y: np.ndarray, horizon: float, held: np.ndarray, risk: np.ndarray) -> dict[str, float]:
    return {
        "Harrell": concordance_index_censored(y["status"][held] == 1, y["time"][held], risk)[0],
        "Uno": concordance_index_ipcw(structured(y), structured(y[held]), risk, tau=horizon)[0],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=int, default=10, help="of five folds, or seeds for the breast cohorts"
    )
    repeats = parser.parse_args().repeats
    for name, table, y, horizon, splits in cohorts(repeats):
        lines = [
            {"repeat": seed * repeats // len(splits), "model": model}
            | concordances(y, horizon, split[1], risk)
            for seed, split in enumerate(splits)
            for model, risk in risks(table, y, horizon, split, seed).items()
        ]
        scores = pd.DataFrame(lines).groupby(["model", "repeat"]).mean()
        for ours, peer in PEERS.items():
            for measure in scores:
                own, theirs = scores.loc[ours, measure], scores.loc[peer, measure]
                print(
                    f"{name}, {ours}, {measure}: {own.mean():.3f} against {theirs.mean():.3f}; "
                    f"{(own - theirs).mean():+.3f}, with an SD of {(own - theirs).std():.3f} between repeats",
                    flush=True,
                )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
