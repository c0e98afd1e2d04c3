"""Held-out accuracy and tree size after OFEE and after other selectors, over repeated 70/30 splits.

Each selector's features go to a tree whose pruning is tuned as OFEE tunes it, and also to
scikit-learn's default tree ("plain"). One split of the eight data sets takes about 20 s, and 90 s with the rivals.
"""

import argparse
import importlib.util
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.harness import DATA
from tabxai import OFEE
from tabxai.reproduce.ofee.datasets import OPENML_IDS, find, load
from tabxai.selection.ensemble import Candidate
from tabxai.selection.filters import FILTERS
from tabxai.selection.folds import Folds, partings
from tabxai.selection.measures import ACCURACIES, accuracy_of
from tabxai.selection.methods import pruned_only, scorer_on, tried
from tabxai.selection.plan import make_plan
from tabxai.selection.sample import Sample
from tabxai.selection.scorer import Scorer
from tabxai.selection.search import best_first, search

K = 50
ALL = "all features"


def best_by_f(X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    return SelectKBest(k=min(count, X.shape[1])).fit(X, y).get_support(indices=True)


def rfe(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    selector = RFE(DecisionTreeClassifier(random_state=0), n_features_to_select=K, step=0.2)
    return selector.fit(X, y).get_support(indices=True)


def mrmr(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    from mrmr import mrmr_classif

    pool = best_by_f(X, y, 200)
    return np.sort(
        pool[mrmr_classif(pd.DataFrame(X[:, pool]), pd.Series(y), K, n_jobs=1, show_progress=False)]
    )


def boruta(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    from boruta import BorutaPy

    pool = best_by_f(X, y, 500)
    forest = RandomForestClassifier(max_depth=5, class_weight="balanced")
    found = BorutaPy(forest, n_estimators=60, max_iter=15, random_state=0).fit(X[:, pool], y)
    return pool[found.ranking_ <= max(2, found.ranking_.min())]  # confirmed and tentative


PEERS = {"SelectKBest": ("sklearn", lambda X, y: best_by_f(X, y, K)), "RFE": ("sklearn", rfe)}
PEERS |= {"mRMR": ("mrmr", mrmr), "Boruta": ("boruta", boruta)}


def selections(scorer: Scorer, with_rivals: bool) -> Iterator[tuple[str, np.ndarray, float]]:
    """Each method's features and pruning, from the training rows alone."""
    ours, fold = search(scorer), scorer.folds.whole
    everything = np.arange(scorer.whole.n_features)
    yield ALL, everything, 0.0
    yield "OFEE", ours.features, ours.pruning
    unpruned = next(best_first(ours.candidates.query("pruning == 0")).itertuples())
    yield (
        "OFEE, no pruning",
        np.sort(scorer.whole.members(Candidate(unpruned.min_votes, unpruned.length))),
        0.0,
    )
    weighted = search(scorer.variant(combiner="weighted"))
    yield "OFEE, weighted", weighted.features, weighted.pruning
    if not with_rivals:
        return
    yield f"{ALL}, pruned", everything, search(pruned_only(scorer, everything)).pruning
    for name in ("relieff", "mrmr"):
        wider = search(scorer.variant(filters={**scorer.plan.filters, name: FILTERS.load(name)}))
        yield f"OFEE + {name}", wider.features, wider.pruning
    varying = np.flatnonzero(fold.varies)
    X, _, widths = fold.design(varying, scaled=False)
    for name, (package, select) in PEERS.items():
        if importlib.util.find_spec(package):
            features = np.unique(np.repeat(varying, widths)[select(X, fold.y_train)])
            yield name, features, search(pruned_only(scorer, features)).pruning


def one_split(sample: Sample, seed: int, with_rivals: bool) -> Iterator[dict]:
    plan = make_plan(OFEE().get_params(), sample)
    train, test = partings(sample, None, seed)[0]
    fold = Folds(sample, profile="standard", seed=0).fold(train, test)
    for method, features, pruning in selections(scorer_on(sample, train, plan), with_rivals):
        plain = tried(fold, replace(plan.judge, is_balanced=False), features)
        trial = plain if method == ALL else tried(fold, plan.judge, features, pruning)
        yield {
            "method": method,
            **{name: accuracy_of(name, fold.y_test, trial.predicted) for name in ACCURACIES},
            "size": trial.size,
            "features": len(features),
            "plain_accuracy": accuracy_of("accuracy", fold.y_test, plain.predicted),
        }


def summarise(results: pd.DataFrame) -> None:
    keys = ["dataset", "split"]
    results = results.merge(results[results["method"] == ALL], on=keys, suffixes=("", "_all"))
    results["size_share"] = results["size"] / results["size_all"]
    results["gain"] = results["accuracy"] - results["accuracy_all"]
    means = results.groupby("method", sort=False)[
        [*ACCURACIES, "gain", "size_share", "features", "plain_accuracy"]
    ]
    gains = results.groupby(["method", "split"])["gain"].mean().groupby("method")
    print(means.mean().assign(gain_se=gains.sem()).round(3).to_string())
    for column in ("accuracy", "balanced_accuracy", "size", "features"):
        table = results.pivot_table(column, "method", "dataset", sort=False)
        print(f"\n{column}\n{table.round(3 if column in ACCURACIES else 0).to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--rival-splits", type=int, default=3, help="on how many of them the slow rivals run")
    parser.add_argument("--csv", help="write every result here")
    arguments = parser.parse_args()
    files = {name: file for name in OPENML_IDS if (file := find(DATA, name))}
    if not files:
        print(f"Selection quality: skipped, no data sets in {DATA}")
        return
    for name, (package, _) in PEERS.items():
        if not importlib.util.find_spec(package):
            print(f"{name}: skipped, install it with: pip install boruta mrmr-selection")
    samples, records = {name: load(file) for name, file in files.items()}, []
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for split in range(arguments.splits):
            for name, sample in samples.items():
                records += [
                    {"dataset": name, "split": split, **row}
                    for row in one_split(sample, split, split < arguments.rival_splits)
                ]
                if arguments.csv:
                    pd.DataFrame(records).to_csv(arguments.csv, index=False)
    results = pd.DataFrame(records)
    on_all = results.groupby("method")["split"].transform("nunique") == arguments.splits
    for part in (results[on_all], results[results["split"] < arguments.rival_splits]):
        if len(part):
            print(f"\n== {part['split'].nunique()} splits of {len(samples)} data sets")
            summarise(part)


if __name__ == "__main__":
    main()
