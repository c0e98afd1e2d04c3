"""TreeSHAP against the definition, against `shap`, and against the faults that users of `shap` report."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import DMatrix, XGBClassifier, XGBRegressor

from tabxai.core.errors import NotApplicableError
from tabxai.explainers import TreeShap
from tabxai.explainers.shap.automatic import Shap
from tests.trees.oracles import around_thresholds, own_outputs, shapley_by_definition, table


def totals(attributions):
    return attributions.base + attributions.values.sum(axis=1)


def own_margins(model, X):
    """Rows × classes in the unit in which the trees add up, by the library itself."""
    if hasattr(model, "get_booster"):
        margins = model.predict(X, output_margin=True)
    elif hasattr(model, "decision_function"):
        margins = model.decision_function(X) * (2 if model.loss == "exponential" else 1)
    else:
        return own_outputs(model, X)
    if margins.ndim == 2:
        return margins
    return np.column_stack([-margins, margins]) if hasattr(model, "classes_") else margins[:, None]


def forest_worth(forest, row, players, members):
    """A scikit-learn forest's expected output when only the columns of these players are known."""

    def below(tree, node):
        left, right, column = tree.children_left[node], tree.children_right[node], tree.feature[node]
        if left < 0:
            return tree.value[node, 0]
        if players[column] in members:
            cell = float(np.float32(row[column]))
            is_left = tree.missing_go_to_left[node] if np.isnan(cell) else cell <= tree.threshold[node]
            return below(tree, left if is_left else right)
        weight = tree.weighted_n_node_samples
        return (weight[left] * below(tree, left) + weight[right] * below(tree, right)) / weight[node]

    return np.mean([below(member.tree_, 0) for member in forest.estimators_], axis=0)


def chain(n_features):
    """A tree with one path through all its features, and rows that follow it for any length."""
    X = np.vstack([np.eye(n_features), np.zeros((1, n_features))])
    tree = DecisionTreeRegressor(random_state=0).fit(X, np.random.default_rng(0).normal(size=len(X)))
    assert tree.get_depth() == n_features
    return tree, np.vstack([X, np.random.default_rng(1).random((20, n_features)) < 0.1])


def test_a_case_worked_on_paper():
    # f = 8 if both are 1. For (1, 0): worths 2, 4 (first known), 0 (second known) and 0 (both).
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    result = TreeShap().fit(DecisionTreeRegressor().fit(X, [0, 0, 0, 8]), X).explain(X)
    np.testing.assert_allclose(result.values, [[-1, -1], [-3, 1], [1, -3], [3, 3]], atol=1e-14)
    np.testing.assert_allclose(result.base, 2)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_equals_the_definition(n_classes):
    X, y = table(n_classes, missing=0.15)
    kind = RandomForestClassifier if n_classes else RandomForestRegressor
    forest = kind(3, max_depth=6, random_state=0).fit(X, y)
    rows = np.vstack([X[:4], around_thresholds(forest, X)[:4]])
    exact = np.array([shapley_by_definition(partial(forest_worth, forest, row, range(5)), 5) for row in rows])
    explainer = TreeShap().fit(forest, X)
    for at, label in enumerate(range(n_classes) or [None]):
        values = explainer.explain(rows, classes=label).values
        np.testing.assert_allclose(values, exact[:, :, at], rtol=0, atol=1e-13)


def test_a_one_hot_group_is_one_player():
    X, y = table(missing=0.05)
    ward = pd.cut(np.nan_to_num(X[:, 1]), [-9, -1, 0, 1, 9], labels=list("abcd")).astype(str)
    frame = pd.DataFrame({"age": X[:, 0], "ward": ward, "bmi": X[:, 2]})
    steps = make_column_transformer((OneHotEncoder(), ["ward"]), (StandardScaler(), ["bmi", "age"]))
    forest = RandomForestClassifier(3, max_depth=6, random_state=0)
    result = TreeShap().fit(make_pipeline(steps, forest).fit(frame, y), frame).explain(frame[:12])
    worths = [partial(forest_worth, forest, row, [1, 1, 1, 1, 2, 0]) for row in steps.transform(frame[:12])]
    assert result.features == ("age", "ward", "bmi")
    exact = [shapley_by_definition(worth, 3)[:, 1] for worth in worths]
    np.testing.assert_allclose(result.values, exact, rtol=0, atol=1e-13)


def test_adds_up_to_the_librarys_output_for_every_class(fitted):
    model, X, unit = fitted
    rows, explainer = np.vstack([X, around_thresholds(model, X)]), TreeShap().fit(model, X)
    margins, outputs = own_margins(model, rows), own_outputs(model, rows)
    tolerance = 1e-6 * np.abs(margins).max() if hasattr(model, "get_booster") else 1e-13
    for at, label in enumerate(getattr(model, "classes_", [None])):
        result = explainer.explain(rows, classes=label)
        assert (result.unit, result.values.shape) == (unit, rows.shape)
        np.testing.assert_allclose(totals(result), margins[:, at], rtol=0, atol=tolerance)
        np.testing.assert_allclose(result.reconstruction, outputs, rtol=0, atol=tolerance)


def test_equals_the_shap_package(fitted):
    shap = pytest.importorskip("shap")
    model, X, unit = fitted
    is_xgboost = hasattr(model, "get_booster")
    rows, explainer = np.vstack([X[:40], around_thresholds(model, X)[:40]]), TreeShap().fit(model, X)
    if is_xgboost:  # what `shap` hands on to, also for the boosters that it cannot parse
        contributions = model.get_booster().predict(DMatrix(rows), pred_contribs=True)[..., :-1]
        theirs = np.moveaxis(contributions, 1, -1)
    elif unit == "logit" or getattr(model, "init", None) == "zero":
        members = [
            [shap.TreeExplainer(tree).shap_values(rows) for tree in stage] for stage in model.estimators_
        ]
        theirs = model.learning_rate * np.moveaxis(np.sum(members, axis=0), 0, -1)
    else:
        scale = 2 if getattr(model, "loss", "") == "exponential" else 1
        theirs = scale * shap.TreeExplainer(model).shap_values(rows, check_additivity=False)
    theirs = np.atleast_3d(theirs)
    tolerance = 1e-5 * np.abs(own_margins(model, rows)).max() if is_xgboost else 1e-9
    for at in range(theirs.shape[2]):
        values = explainer.explain(rows, classes=at if theirs.shape[2] > 1 else None).values
        np.testing.assert_allclose(values, theirs[:, :, at], rtol=0, atol=tolerance)


def test_equals_the_shap_package_with_30_features_on_a_path():
    tree, X = chain(30)
    theirs = pytest.importorskip("shap").TreeExplainer(tree).shap_values(X)
    np.testing.assert_allclose(TreeShap().fit(tree, X).explain(X).values, theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize("n_features", [50, 81, 300])
def test_adds_up_at_any_depth(n_features):
    tree, X = chain(n_features)
    np.testing.assert_allclose(
        totals(TreeShap().fit(tree, X).explain(X)), tree.predict(X), rtol=0, atol=1e-11
    )


def test_xgboosts_own_categories():
    X, y = table(0, missing=0.1)
    X = pd.DataFrame(X).add_prefix("c")
    X["c1"] = pd.cut(X["c1"], 7, labels=list("fbdaceg"), ordered=False)
    model = XGBRegressor(n_estimators=10, enable_categorical=True).fit(X, y)
    theirs = model.get_booster().predict(DMatrix(X, enable_categorical=True), pred_contribs=True)
    result = TreeShap().fit(model, X).explain(X)
    np.testing.assert_allclose(np.column_stack([result.values, result.base]), theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", [RandomForestClassifier, GradientBoostingClassifier, XGBClassifier])
def test_a_feature_that_no_tree_uses_gets_exactly_zero(kind):
    X, y = table()
    training = np.where(np.arange(5) == 2, 1.0, X)
    explainer = TreeShap().fit(kind(n_estimators=5, random_state=0).fit(training, y), training)
    for label in (0, 1):
        values = explainer.explain(X, classes=label).values
        assert values.any(axis=0).tolist() == [True, True, False, True, True]
        assert not np.signbit(values[:, 2]).any()


def test_trees_without_a_split_give_zeros():
    X = np.ones((10, 2))
    result = TreeShap().fit(DecisionTreeRegressor().fit(X, np.arange(10)), X).explain(X)
    assert not result.values.any()
    assert (result.base == 4.5).all()


def test_the_same_bits_in_any_batch_order_thread_or_process(fitted):
    model, X, _ = fitted
    explainer = TreeShap().fit(model, X)
    whole, copy = explainer.explain(X), pickle.loads(pickle.dumps(explainer))
    order = np.random.default_rng(0).permutation(len(X))
    with ThreadPoolExecutor(3) as threads:
        pieces = list(threads.map(copy.explain, np.split(X[order], [1, 18, 150])))
    for name in ("values", "base", "reconstruction", "class_index"):
        joined = np.concatenate([getattr(piece, name) for piece in pieces])
        np.testing.assert_array_equal(joined, getattr(whole, name)[order])


def test_a_forest_and_xgboost_give_one_shape_and_state_class_and_unit():  # shap 526, 3432 and 128
    X, y = table()
    models = RandomForestClassifier(5, random_state=0).fit(X, y), XGBClassifier(n_estimators=5).fit(X, y)
    results = [TreeShap().fit(model, X).explain(X[:7]) for model in models]
    assert [result.unit for result in results] == ["probability", "log-odds"]
    for result in results:
        assert (result.values.shape, result.base.shape) == ((7, 5), (7,))
        assert [result.labels[at] for at in result.class_index] == [1] * 7


def test_a_small_forest_of_three_classes_explained_twice():  # shap 1071
    X, y = table(3, n_rows=12)
    model = RandomForestClassifier(4, random_state=0).fit(X, np.array(["low", "mid", "high"])[y])
    first, second = (TreeShap().fit(model, X).explain(X) for _ in range(2))
    np.testing.assert_array_equal(first.values, second.values)
    assert [first.labels[at] for at in first.class_index] == model.predict(X).tolist()
    np.testing.assert_allclose(totals(first), model.predict_proba(X).max(axis=1), rtol=0, atol=1e-14)


def test_the_rows_given_to_fit_are_no_hidden_background():  # shap 2435
    X, y = table(n_rows=1000)
    model = RandomForestClassifier(3, bootstrap=False, random_state=0).fit(X, y)
    of_all, of_few = (TreeShap().fit(model, rows).explain(X[:5]) for rows in (X, X[:3]))
    np.testing.assert_array_equal(of_all.values, of_few.values)
    np.testing.assert_allclose(of_all.base, model.predict_proba(X)[:, 1].mean(), rtol=0, atol=1e-14)


def test_shap_is_tree_shap_for_trees():
    X, y = table()
    model = RandomForestClassifier(5, random_state=0).fit(X, y)
    result = Shap().fit(model, X).explain(X)
    np.testing.assert_array_equal(result.values, TreeShap().fit(model, X).explain(X).values)
    assert (result.method, result.note) == ("tree-shap", "")


def test_other_models_are_refused_by_tree_shap_and_get_kernel_shap_with_a_note():
    X, y = table()
    model = LogisticRegression().fit(X, y)
    with pytest.raises(NotApplicableError, match=r"LogisticRegression is not a tree model.*Use KernelSHAP"):
        TreeShap().fit(model, X)
    assert Shap().fit(model, X).explain(X[:3]).method == "linear-shap"
    result = Shap(linear=False).fit(model, X).explain(X[:3])
    assert result.method == "kernel-shap"
    assert result.note.startswith("KernelSHAP was used in place of TreeSHAP. LogisticRegression is not")
    np.testing.assert_allclose(totals(result), model.predict_proba(X[:3])[:, 1], rtol=0, atol=1e-12)
