"""TreeSHAP of users' models adds up to what their own library predicts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

from tabxai.core.errors import NotApplicableError, TabxaiWarning
from tabxai.explainers import TreeShap
from tabxai.models.adapters.adapt import adapt
from tests.models.libraries import NUMBERS, catboost, histogram, lightgbm, preprocessing, table_for, xgboost
from tests.models.patients import encoded, outcome, patients

KINDS = ("binary", "multiclass", "regression")


def on_thresholds(explainer, table):
    """New rows whose numbers lie on the trees' thresholds, or one step of float64 or float32 beside them."""
    trees, random = explainer.context.model.trees, np.random.default_rng(1)
    forest, moved = trees.forest, table.copy()
    for name in NUMBERS:
        is_its = trees.design.sources[forest.feature] == table.columns.get_loc(name)
        cuts = forest.threshold[(forest.left >= 0) & is_its & (np.abs(forest.threshold) < 1e30)]
        single = cuts.astype(np.float32)
        near = [
            cuts,
            single,
            *(np.nextafter(at, at.dtype.type(to)) for at in (cuts, single) for to in (-99, 99)),
        ]
        moved[name] = random.choice(np.concatenate([*near, [0.0, np.nan]]), len(table))
    return pd.concat([table, moved], ignore_index=True)


def assert_adds_up(model, training, rows, tolerance=1e-9):
    explainer = TreeShap().fit(model, training)
    rows = on_thresholds(explainer, rows)
    found = explainer.explain(rows)
    own = model.predict_proba(rows) if hasattr(model, "predict_proba") else model.predict(rows)[:, None]
    np.testing.assert_allclose(found.reconstruction, own, rtol=tolerance, atol=tolerance)
    assert found.features == tuple(training.columns)
    assert (np.abs(found.values).sum(axis=0) > 0)[:2].all()
    return rows, found


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("library", [lightgbm, catboost, xgboost, histogram])
def test_boosters_with_missing_cells_and_categories(library, kind):
    table = table_for(library)
    model = library(kind).fit(table, outcome(table, kind))
    assert_adds_up(model, table, table_for(library, 400, 1), 1e-5 if library is xgboost else 1e-9)


@pytest.mark.parametrize(
    ("library", "kind", "options"),
    [
        (lightgbm, "binary", {"zero_as_missing": True}),
        (lightgbm, "binary", {"use_missing": False, "sigmoid": 0.6}),
        (lightgbm, "binary", {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}),
        (lightgbm, "multiclass", {"boosting_type": "dart"}),
        (lightgbm, "regression", {"objective": "poisson"}),
        (catboost, "binary", {"nan_mode": "Max", "one_hot_max_size": 10}),
        (catboost, "binary", {"grow_policy": "Lossguide"}),
        (catboost, "multiclass", {"grow_policy": "Depthwise"}),
        (catboost, "binary", {"simple_ctr": ["Buckets", "BinarizedTargetMeanValue"]}),
        (catboost, "regression", {"loss_function": "Poisson", "learning_rate": 0.1}),
        (histogram, "regression", {"loss": "poisson"}),
    ],
)
def test_options_that_change_how_trees_are_read(library, kind, options):
    table = table_for(library)
    model = library(kind, **options).fit(table, outcome(table, kind))
    assert_adds_up(model, table, table_for(library, 400, 1))


@pytest.mark.parametrize("library", [lightgbm, catboost, histogram])
def test_categories_in_another_order_and_unseen_ones(library):
    table, rows = table_for(library), table_for(library, 200, 1)
    model = library("binary").fit(table, outcome(table))
    rows["ward"] = rows.ward.cat.rename_categories({"a": "né"}).cat.as_unordered()
    rows["ward"] = rows.ward.cat.reorder_categories(rows.ward.cat.categories[::-1])
    assert_adds_up(model, table, rows)


def test_values_are_lightgbms_own():
    table = patients()
    model = lightgbm("binary").fit(table, outcome(table))
    rows, found = assert_adds_up(model, table, table)
    np.testing.assert_allclose(found.values, model.predict(rows, pred_contrib=True)[:, :-1], atol=1e-9)


def test_values_are_catboosts_own():
    table = table_for(catboost, 2000)
    model = catboost("binary", depth=2, one_hot_max_size=2, cat_features=["sex"])
    model.fit(table := table.drop(columns="ward"), outcome(patients(2000)))
    own = model.get_feature_importance(
        pytest.importorskip("catboost").Pool(table, cat_features=["sex"]), type="ShapValues"
    )
    np.testing.assert_allclose(TreeShap().fit(model, table).explain(table).values, own[:, :-1], atol=1e-9)


def test_catboost_with_combinations_of_columns_says_why_not():
    table = table_for(catboost)
    model = catboost("binary", iterations=60, max_ctr_complexity=3, model_size_reg=0)
    model.fit(table, table.ward.isin(["a", "d"]) ^ (table.sex == "m"))
    with pytest.raises(NotApplicableError, match="max_ctr_complexity"):
        TreeShap().fit(model, table)


def test_lightgbm_that_stopped_early():
    table, later = patients(), patients(100, 5)
    stop = pytest.importorskip("lightgbm").early_stopping(2, verbose=False)
    model = lightgbm("binary", n_estimators=200, learning_rate=0.8)
    model.fit(table, outcome(table), eval_X=later, eval_y=outcome(later), callbacks=[stop])
    assert model.best_iteration_ < 200
    assert_adds_up(model, table, later)


@pytest.mark.parametrize("library", [lightgbm, xgboost])
def test_text_from_a_file_reaches_a_booster_as_its_categories(library):
    table = patients()
    model = library("binary").fit(table, outcome(table))
    schema, rows = encoded(patients(typed=False).query("ward != 'a'"))
    adapted = adapt(model, schema, rows)
    assert adapted.trees is not None
    np.testing.assert_allclose(
        adapted.predict(rows), model.predict_proba(table.query("ward != 'a'")), atol=1e-6
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_pipeline(preprocessing(OneHotEncoder()), RandomForestClassifier(10, random_state=0)),
        lambda: make_pipeline(preprocessing(OneHotEncoder(), sparse_threshold=1), xgboost("binary")),
        lambda: make_pipeline(
            preprocessing(OneHotEncoder(drop="first")), GradientBoostingClassifier(n_estimators=10)
        ),
        lambda: make_pipeline(
            preprocessing(OrdinalEncoder()).set_output(transform="pandas"), lightgbm("binary")
        ),
    ],
)
def test_pipelines_are_explained_in_the_users_columns_and_left_as_they_were(make):
    table = patients(typed=False).assign(unused=1.0 * np.arange(300))
    model = make().fit(table, outcome(table))
    model.predict_proba(table)
    before = pickle.dumps(model)
    _, found = assert_adds_up(model, table, table, 1e-5)
    assert (found.values[:, -1] == 0).all()
    assert pickle.dumps(model) == before


def test_each_of_many_indicators_is_traced_to_its_column():
    table = pd.DataFrame({"age": np.arange(600.0), "code": [f"c{at}" for at in range(600)]})
    steps = make_column_transformer((OneHotEncoder(), ["code"]), remainder="passthrough")
    model = make_pipeline(steps, RandomForestClassifier(2, random_state=0)).fit(table, np.arange(600) % 2)
    assert adapt(model, *encoded(table)).design.sources.tolist() == [1] * 600 + [0]


def test_an_indicator_that_cannot_be_traced_is_not_credited_to_another_column():
    table = patients(typed=False)[["age", "ward"]].dropna()
    steps = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    model = make_pipeline(steps, RandomForestClassifier(5, random_state=0)).fit(
        table, table.ward.isin(["a", "c"])
    )
    assert adapt(model, *encoded(table.query("ward != 'c'"))).design.sources.tolist() == [1] * 5 + [0]
    assert adapt(model, *encoded(table.query("ward != 'a'"))).trees is None


def test_preprocessing_that_mixes_columns_has_no_tree_shap():
    table = patients()[["age", "dose"]]
    model = make_pipeline(PCA(), RandomForestClassifier(3)).fit(table, table.age > 50)
    with pytest.raises(NotApplicableError, match="out of several"):
        TreeShap().fit(model, table)


def test_a_step_that_joins_only_the_common_values_of_two_columns_has_no_tree_shap():
    random = np.random.default_rng(0)
    values = np.where(random.random((400, 4)) < 0.3, 100, random.uniform(0, 10, (400, 4)))
    table = pd.DataFrame(values, columns=list("abcd"))
    steps = FunctionTransformer(lambda rows: np.c_[rows["a"] + 500 * ((rows["b"] > 50) & (rows["c"] > 50))])
    model = make_pipeline(steps, RandomForestClassifier(3)).fit(table, (table.b > 50) & (table.c > 50))
    with pytest.raises(NotApplicableError, match="out of several"):
        TreeShap().fit(model, table)


@pytest.mark.parametrize("library", [lightgbm, catboost, histogram, None])
def test_numbers_that_the_model_takes_as_categories(library):
    table = patients()[["age", "dose"]].assign(stage=np.resize([1, 2, 5], 300))
    y = (table.stage == 2) ^ (table.age > 70)
    if library is None:
        model = make_pipeline(
            make_column_transformer((OneHotEncoder(), ["stage"])), RandomForestClassifier(3)
        )
        model.fit(table, y)
    elif library is lightgbm:
        model = library("binary").fit(table, y, categorical_feature=["stage"])
    else:
        model = library(
            "binary", **{"cat_features" if library is catboost else "categorical_features": ["stage"]}
        )
        model.fit(table, y)
    with pytest.warns(TabxaiWarning, match="'stage' as categories"):
        explainer = TreeShap().fit(model, table)
    found = explainer.explain(table.assign(stage=table.stage - 0.3))
    np.testing.assert_allclose(found.reconstruction, model.predict_proba(table), atol=1e-9)
