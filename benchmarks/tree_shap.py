"""TreeSHAP against every peer that is installed. Building the explainer is left out on both sides.

The peers beyond the `reference` and `dev` extras: `pip install woodelf-explainer shapiq fasttreeshap-fixed`.
On Python 3.12 or later, pip gives the releases of XGBoost and shapiq that use quadrature too.
"""

import copy
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.forests import available, case, mixed_rows
from benchmarks.harness import Side, compare, seconds
from tabxai.explainers import TreeShap

Explain = Callable[[np.ndarray], np.ndarray]

TARGETS = {"breast-cancer": 20, "retinopathy": 30, "deep": 60}
FOREST_ROWS = 512
MANY_ROWS = 100_000
DEEP_TREES = 2  # woodelf takes seconds for each tree of the deep forest
SAMPLE_SECONDS = 0.5
GAIN_WITH_ROWS = ("woodelf", "fasttreeshap_fixed")  # they get all rows; the others work row by row


def by_shap(model: Any) -> Explain:
    explainer = import_module("shap").TreeExplainer(model)
    return lambda rows: np.atleast_3d(explainer.shap_values(rows, check_additivity=False))[:, :, -1]


def by_fasttreeshap(model: Any) -> Explain:
    # It fails on scikit-learn's classifiers, so it gets the trees of the second class as plain arrays.
    trees = [
        {
            "children_left": tree.children_left,
            "children_right": tree.children_right,
            "children_default": tree.children_left,
            "features": tree.feature,
            "thresholds": tree.threshold,
            "values": tree.value[:, 0, 1:] / len(model.estimators_),
            "node_sample_weight": tree.weighted_n_node_samples,
        }
        for tree in (member.tree_ for member in model.estimators_)
    ]
    explainer = import_module("fasttreeshap_fixed").TreeExplainer(
        {"trees": trees}, algorithm="auto", n_jobs=1
    )
    return partial(explainer.shap_values, check_additivity=False)


def by_shapiq(model: Any) -> Explain:
    explainer = import_module("shapiq").TreeExplainer(model, index="SV", max_order=1, class_index=1)
    return lambda rows: np.array([values.get_n_order_values(1) for values in explainer.explain_X(rows)])


def by_woodelf(model: Any) -> Explain:
    explainer = import_module("woodelf").WoodelfExplainer(model)
    sign = -1 if hasattr(model, "estimators_") else 1  # of a forest it explains the first class
    return lambda rows: sign * explainer.shap_values(pd.DataFrame(rows).add_prefix("f"), verbose=False)


def by_xgboost(model: Any) -> Explain:
    matrix = import_module("xgboost").DMatrix
    return lambda rows: model.get_booster().predict(matrix(rows, nthread=1), pred_contribs=True)[:, :-1]


def by_lightgbm(model: Any) -> Explain:
    return lambda rows: model.booster_.predict(rows, pred_contrib=True, num_threads=1)[:, :-1]


PEERS = {
    "shap": by_shap,
    "fasttreeshap_fixed": by_fasttreeshap,
    "shapiq": by_shapiq,
    "woodelf": by_woodelf,
    "xgboost": by_xgboost,
    "lightgbm": by_lightgbm,
}


def agreement(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> str:
    gap = np.abs(ours[: len(theirs)] - theirs).max()
    if not gap <= tolerance:
        raise AssertionError(f"The values differ by {gap:.3g}.")
    return f"equal within {gap:.0e}"


def sample_size(explain: Explain, rows: np.ndarray) -> int:
    """As many rows as take the peer about `SAMPLE_SECONDS`, or all."""
    explain(rows[:1])
    count = 2
    while count < len(rows) and seconds(partial(explain, rows[:count])) < SAMPLE_SECONDS / 4:
        count *= 2
    return min(2 * count, len(rows))


def race(work: str, model: Any, rows: np.ndarray, peers: list[str], target: float = 1) -> None:
    explainer = TreeShap().fit(model, rows)
    ours = Side("tabxai", lambda: explainer.explain(rows).values, len(rows))
    for peer in filter(find_spec, peers):
        explain = PEERS[peer](model)
        count = len(rows) if peer in GAIN_WITH_ROWS else sample_size(explain, rows)
        release = version(packages_distributions()[peer][0])
        compare(
            f"TreeSHAP, {work}, {len(rows):,} rows",
            ours,
            Side(f"{peer} {release}", partial(explain, rows[:count]), count),
            agree=partial(agreement, tolerance=1e-9 if peer in ("shap", "lightgbm") else 1e-4),
            target=target,
            rounds={"shap": 5, "woodelf": 0}.get(peer, 1),
        )


def forest(name: str) -> None:
    model, train, test, _ = case(name)
    # Rounded as scikit-learn rounds them, since shapiq would send some rows the other way at a threshold.
    rows = test[:FOREST_ROWS].astype(np.float32).astype(np.float64)
    race(name, model, rows, ["shap"], TARGETS[name])
    print(f"TreeSHAP, {name}: our set-up takes {seconds(partial(TreeShap().fit, model, train)):.2f} s")
    if name == "deep":
        model, name = copy.copy(model), f"{DEEP_TREES} trees of deep"
        model.estimators_, model.n_estimators = model.estimators_[:DEEP_TREES], DEEP_TREES
    race(name, model, rows, ["shapiq", "fasttreeshap_fixed", "woodelf"])


def boosted(name: str) -> None:
    _, train, _, y = case(name)
    rows = mixed_rows(train, MANY_ROWS)
    for library, kind, settings in [
        ("xgboost", "XGBClassifier", {"max_depth": 3}),
        ("xgboost", "XGBClassifier", {"max_depth": 6}),
        ("lightgbm", "LGBMClassifier", {"max_depth": 4, "verbose": -1}),
    ]:
        if find_spec(library):
            model = getattr(import_module(library), kind)(n_jobs=1, **settings).fit(train, y)
            work = f"{library} of depth {settings['max_depth']} on {name}"
            race(work, model, rows, [library, "shapiq", "woodelf"])


def main() -> None:
    for peer in PEERS:
        if not find_spec(peer):
            print(f"Skipped the peer {peer}: it is not installed.")
    names = available()
    for name in names:
        forest(name)
    boosted(names[-1])


if __name__ == "__main__":
    main()
