"""TreeSHAP with its set-up, interventional values, interactions and a survival forest, against its peers."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
import shap
from xgboost import XGBClassifier

from benchmarks.forests import available, case, mixed_rows
from benchmarks.harness import DATA, Side, compare
from benchmarks.tree_shap import agreement, by_shap
from tabxai.explainers import TreeShap
from tabxai.models.adapters.survival import structured
from tabxai.stats.survival import follow_up

EXACT, SINGLE = partial(agreement, tolerance=1e-9), partial(agreement, tolerance=1e-4)


def with_set_up(work: str, model: Any, train: np.ndarray, test: np.ndarray, target: float) -> None:
    compare(
        f"TreeSHAP with set-up, {work}",
        Side("tabxai", lambda: TreeShap().fit(model, train).explain(test).values),
        Side("shap", lambda: by_shap(model)(test)),
        agree=SINGLE,
        target=target,
        rounds=9,
    )


def interventional(work: str, model: Any, background: np.ndarray, rows: np.ndarray, target: float) -> None:
    def by_woodelf() -> np.ndarray:
        explainer = import_module("woodelf").WoodelfExplainer(model, pd.DataFrame(background).add_prefix("f"))
        values = explainer.shap_values(pd.DataFrame(rows).add_prefix("f"), verbose=False)
        return -values if hasattr(model, "estimators_") else values  # of a forest it explains the first class

    def theirs() -> np.ndarray:
        return np.atleast_3d(shap.TreeExplainer(model, background).shap_values(rows[:64]))[:, :, -1]

    explainer, work = TreeShap(perturbation="interventional"), f"Interventional TreeSHAP, {work}"
    ours = Side("tabxai", lambda: explainer.fit(model, background).explain(rows).values, len(rows))
    compare(work, ours, Side("shap", theirs, 64), agree=SINGLE, target=target, rounds=1)
    if find_spec("woodelf"):
        compare(work, ours, Side("woodelf", by_woodelf, len(rows)), agree=SINGLE, target=1, rounds=0)


def survival_forest() -> None:
    """The peer samples, so we ask that both add up to the forest's own risk and rank the features alike."""
    table = pd.read_csv(DATA / "survival" / "breast-development.csv")
    table["size"] = table["size"].map({"<=20": 0, "20-50": 1, ">50": 2})
    X, horizon = table.drop(columns=["pid", "status", "rfstime"]).to_numpy(float), 1826
    y = structured(follow_up(table["rfstime"].to_numpy(float), table["status"].to_numpy()))
    forest = (
        import_module("sksurv.ensemble").RandomSurvivalForest(min_samples_leaf=15, random_state=0).fit(X, y)
    )
    at, rows = np.searchsorted(forest.unique_times_, horizon, "right") - 1, X[::4]

    def risk(rows: np.ndarray) -> np.ndarray:
        return 1 - forest.predict_survival_function(rows, return_array=True)[:, at]

    def agree(ours: Any, theirs: Any) -> str:
        np.testing.assert_allclose(ours.base + ours.values.sum(axis=1), risk(rows), atol=1e-9)
        alike = np.corrcoef(ours.values[:4].ravel(), theirs.values.ravel())[0, 1]
        assert alike > 0.9, alike
        return f"adds up to the risk; the values correlate at {alike:.3f}"

    compare(
        "TreeSHAP of a survival forest, with set-up",
        Side("tabxai", lambda: TreeShap().fit(forest, X, horizon=horizon).explain(rows), len(rows)),
        Side("shap", lambda: shap.Explainer(risk, X[::30])(rows[:4], silent=True), 4),
        agree=agree,
        target=1000,
        rounds=1,
    )


def main() -> None:
    _, train, test, y = case("breast-cancer")
    with_set_up("XGBoost on breast-cancer", XGBClassifier(n_jobs=1).fit(train, y), train, test, 1)
    if "retinopathy" not in available():
        return
    model, train, test, y = case("retinopathy")
    with_set_up("retinopathy", model, train, test, 30)
    compare(
        "Interaction values, retinopathy",
        Side("tabxai", lambda: TreeShap().fit(model, train).interactions(test).values, len(test)),
        Side("shap", lambda: shap.TreeExplainer(model).shap_interaction_values(test[:16])[..., 1], 16),
        agree=EXACT,
        target=100,
        rounds=1,
    )
    # Whole numbers, since shap's interventional code rounds thresholds to single precision.
    train, test = (np.round(rows * 100) for rows in (train, test))
    forest = type(model)(random_state=42).fit(train, y)
    boosted = XGBClassifier(n_jobs=1, max_depth=4).fit(train, y)
    interventional("XGBoost of depth 4, 100,000 rows", boosted, train[:100], mixed_rows(train, 100_000), 1)
    interventional("retinopathy", forest, train[:100], test, 20)
    if find_spec("sksurv"):
        survival_forest()


if __name__ == "__main__":
    main()
