"""Interventional values and interactions, against their definitions and the shap package."""

from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier

import tabxai
from tabxai.explainers import TreeShap
from tests.support import quick


def numbers(n=200, width=5, missing=0.1):
    random = np.random.default_rng(width)
    X = random.integers(20, size=(n, width)).astype(float)
    y = X[:, 0] * X[:, 1] / 10 + X[:, 2] + random.normal(0, 3, n)
    return np.where(random.random(X.shape) < missing, np.nan, X), y


def subsets(players):
    return [frozenset(own) for size in range(len(players) + 1) for own in combinations(players, size)]


def shapley(worth, players):
    n = len(players)
    return [
        sum(
            factorial(len(own))
            * factorial(n - len(own) - 1)
            / factorial(n)
            * (worth(own | {at}) - worth(own))
            for own in subsets([other for other in players if other != at])
        )
        for at in players
    ]


@pytest.mark.parametrize("n_background", [30, 600])
def test_interventional_values_are_the_definition_through_a_pipeline(n_background):
    X, y = numbers(600, 3)
    X = pd.DataFrame(X, columns=list("abc")).assign(ward=np.resize(list("uvwwx"), 600))
    encoder = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    model = make_pipeline(encoder, RandomForestRegressor(3, random_state=0)).fit(X, y + 9 * (X["ward"] > "v"))
    background = X[:n_background]
    found = TreeShap(perturbation="interventional", n_background=600).fit(model, background).explain(X[-2:])
    for values, base, (_, row) in zip(found.values, found.base, X[-2:].iterrows(), strict=True):
        worth = {own: model.predict(background.assign(**row[list(own)])).mean() for own in subsets(list(X))}
        assert [base, *values] == pytest.approx([worth[frozenset()], *shapley(worth.get, list(X))], abs=1e-10)


def test_interactions_are_the_definition():
    X, y = numbers(missing=0)
    model = DecisionTreeRegressor(max_depth=7, random_state=0).fit(X, y)
    tree, found = model.tree_, TreeShap().fit(model, X).interactions(X[:1]).values[0]

    def worth(known, node=0):
        sides = tree.children_left[node], tree.children_right[node]
        if sides[0] < 0:
            return tree.value[node, 0, 0]
        if tree.feature[node] in known:
            return worth(known, sides[int(X[0, tree.feature[node]] > tree.threshold[node])])
        return (
            sum(worth(known, side) * tree.n_node_samples[side] for side in sides) / tree.n_node_samples[node]
        )

    for at in range(5):
        others = [other for other in range(5) if other != at]
        assert found[at, others] == pytest.approx(
            shapley(lambda own, at=at: (worth(own | {at}) - worth(own)) / 2, others)
        )
    assert found.sum(axis=1) == pytest.approx(shapley(worth, range(5)))


@pytest.mark.parametrize("width", [5, 40])
def test_a_forest_agrees_with_shap(width):
    shap, (X, y) = pytest.importorskip("shap"), numbers(400, width)
    model = RandomForestClassifier(5, random_state=0).fit(X, np.digitize(y, [12, 22]))
    pairs = TreeShap().fit(model, X).interactions(X[:6])
    theirs = shap.TreeExplainer(model).shap_interaction_values(X[:6])[range(6), ..., pairs.class_index]
    assert np.abs(pairs.values - theirs).max() < 1e-9
    ours = TreeShap(perturbation="interventional").fit(model, X[:100]).explain(X[100:170], classes="all")
    assert (
        np.abs(ours.values - shap.TreeExplainer(model, X[:100]).shap_values(X[100:170])).max() < 1e-6
    )  # its float32
    assert ours.base + ours.values.sum(axis=1) == pytest.approx(model.predict_proba(X[100:170]), abs=1e-12)


def test_a_path_with_many_features_adds_up():
    X = np.eye(50)
    model = DecisionTreeRegressor().fit(X, 3.0 ** np.arange(50) / 3.0**49 + np.arange(50) % 2)
    found = TreeShap(perturbation="interventional").fit(model, X).explain(X)
    assert model.get_depth() > 16 and found.base + found.values.sum(axis=1) == pytest.approx(model.predict(X))


@pytest.mark.parametrize("edges", [[18], [12, 22]])
def test_boosted_trees_add_up_to_their_probabilities(edges):
    X, y = numbers(missing=0)
    model = GradientBoostingClassifier(n_estimators=20).fit(X, np.digitize(y, edges))
    explainer = TreeShap(perturbation="interventional", model_output="probability").fit(model, X[:20])
    found = explainer.explain(X[10:40], classes="all")
    assert found.unit == "probability" and found.base[0] == pytest.approx(
        model.predict_proba(X[:20]).mean(axis=0)
    )
    assert found.base + found.values.sum(axis=1) == pytest.approx(model.predict_proba(X[10:40]), abs=1e-10)
    if len(edges) == 1:
        theirs = pytest.importorskip("shap").TreeExplainer(model, X[:20], model_output="probability")
        assert found.of(1).values == pytest.approx(theirs.shap_values(X[10:40]), abs=1e-6)


def test_what_cannot_be_done_is_refused():
    X, y = numbers()
    model = XGBClassifier(n_estimators=3).fit(X, y > 18)
    with pytest.raises(tabxai.InputError, match="needs perturbation='interventional'"):
        TreeShap(model_output="probability").fit(model, X)
    with pytest.raises(tabxai.InputError, match="path-dependent"):
        TreeShap(perturbation="interventional").fit(model, X).interactions(X)


def test_a_run_names_the_pair_that_interacts():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)), columns=list("abcd"))
    explainer = TreeShap(perturbation="interventional", n_background=10)
    results = quick(X.assign(outcome=X["a"] + 2 * X["b"] * X["d"]), explainers=explainer, metrics="fidelity")
    assert results.table("interactions").iloc[0][["feature", "other"]].tolist() == ["b", "d"]
    assert results.table("score_fidelity")["mean"].item() == pytest.approx(1)
