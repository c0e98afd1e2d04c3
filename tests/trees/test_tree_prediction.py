"""The fast path against each library's own prediction."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor

from tabxai.core.errors import InputError
from tabxai.core.schema import Schema
from tabxai.models.adapters.adapt import adapt
from tabxai.models.trees.build import float32_at_most, float32_below
from tests.trees.oracles import around_thresholds, own_outputs, table


def adapted(estimator, X):
    schema = Schema.of(X)
    return adapt(estimator, schema, schema.encode(X))


def assert_fast_and_equal(estimator, X):
    model = adapted(estimator, X)
    assert model.trees is not None, model.why_no_trees
    own = own_outputs(estimator, X)
    assert np.abs(model.predict(model.schema.encode(X)) - own).max() <= 1e-6 * np.abs(own).max()


def test_prediction_is_the_librarys_own_on_and_around_thresholds(fitted):
    estimator, X, _ = fitted
    model, rows = adapted(estimator, X), np.vstack([X, around_thresholds(estimator, X)])
    assert model.trees is not None, model.why_no_trees
    own, name = own_outputs(estimator, rows), type(estimator).__name__
    tolerance = 1e-6 if name.startswith("XGB") else 1e-14 if name.startswith("Gradient") else 0
    assert np.abs(model.predict(rows) - own).max() <= tolerance * np.abs(own).max()


def test_prediction_has_the_same_bits_in_any_batch(fitted):
    estimator, X, _ = fitted
    model, rows = adapted(estimator, X), np.vstack([X, X[::-1]])
    pieces = [model.predict(piece) for piece in np.split(rows, [1, 8, 73])]
    np.testing.assert_array_equal(np.vstack(pieces), model.predict(rows))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_forests_ties_break_as_the_model_breaks_them(n_classes):
    X, y = table(n_classes)
    estimator = RandomForestClassifier(6, random_state=0).fit(X, y)
    rows = table(n_rows=1000, seed=1)[0]
    ordered = np.sort(estimator.predict_proba(rows), axis=1)
    assert (ordered[:, -1] == ordered[:, -2]).sum() > 50
    np.testing.assert_array_equal(adapted(estimator, X).decide(rows), estimator.predict(rows))


@pytest.mark.parametrize("kind", [GradientBoostingClassifier, XGBClassifier])
def test_a_margin_of_exactly_zero_is_decided_as_the_model_decides_it(kind):
    X, y = np.repeat([[0.0], [1.0], [2.0]], 20, axis=0), np.array([0] * 20 + [0, 1] * 10 + [1] * 20)
    estimator = kind(n_estimators=3).fit(X, y)
    model = adapted(estimator, X)
    assert estimator.predict_proba(X[20:21])[0, 1] == model.predict(X[20:21])[0, 1] == 0.5
    np.testing.assert_array_equal(model.decide(X), estimator.predict(X))


@given(st.floats(allow_nan=False, allow_infinity=False) | st.floats(-10, 10, width=32))
def test_float64_thresholds_lie_exactly_where_float32_rounding_turns(threshold):
    with np.errstate(over="ignore"):
        limit = float32_at_most(threshold)
        assert float(np.float32(limit)) <= threshold < float(np.float32(np.nextafter(limit, np.inf)))
        single, limit = np.float32(threshold), float32_below(threshold)
        if np.isfinite(single):
            assert np.float32(limit) < single <= np.float32(np.nextafter(limit, np.inf))


def test_xgboost_stops_at_its_best_iteration():
    (X, y), other = table(), table(seed=1)
    estimator = XGBClassifier(early_stopping_rounds=5).fit(X, y, eval_set=[other], verbose=False)
    assert estimator.best_iteration + 1 < estimator.get_booster().num_boosted_rounds()
    assert_fast_and_equal(estimator, X)


@pytest.mark.parametrize("objective", ["count:poisson", "reg:gamma", "reg:tweedie", "reg:absoluteerror"])
def test_xgboost_objectives(objective):
    X, y = table(0)
    assert_fast_and_equal(XGBRegressor(n_estimators=8, objective=objective).fit(X, np.exp(y / 3)), X)


@pytest.mark.parametrize("code", [0.0, -999.0, 0.1])
def test_xgboost_with_a_code_for_missing(code):
    X, y = table(missing=0.2)
    X = np.nan_to_num(X, nan=code)
    assert_fast_and_equal(XGBClassifier(n_estimators=8, missing=code).fit(X, y), X)


def test_xgboost_takes_the_zeros_of_a_sparse_matrix_as_missing():
    X, y = table()
    X = pd.DataFrame(X.round().astype(int).astype(str)).add_prefix("c")
    encoder = OneHotEncoder(handle_unknown="ignore")
    assert_fast_and_equal(make_pipeline(encoder, XGBClassifier(n_estimators=8)).fit(X, y), X)


@pytest.mark.parametrize("one_hot_up_to", [1, 100])
def test_xgboosts_own_categories(one_hot_up_to):
    X, y = table(missing=0.1)
    X = pd.DataFrame(X).add_prefix("c")
    X["c0"] = pd.cut(X["c0"], 6, labels=list("fbdace"), ordered=False)
    estimator = XGBClassifier(n_estimators=8, enable_categorical=True, max_cat_to_onehot=one_hot_up_to)
    assert_fast_and_equal(estimator.fit(X, y), X)


class Shrunk(RandomForestClassifier):
    def predict_proba(self, X):
        return 0.001 + 0.998 * super().predict_proba(X)


class OddAtMissing(RandomForestClassifier):
    def predict_proba(self, X):
        return super().predict_proba(np.nan_to_num(X, nan=100))


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (Shrunk(5), "do not give its own predictions"),
        (OddAtMissing(5), "do not give its own predictions"),
        (GradientBoostingClassifier(n_estimators=3, init=LogisticRegression()), "LogisticRegression"),
        (XGBClassifier(n_estimators=3, booster="gblinear"), "linear"),
        (LogisticRegression(), "not a tree model"),
    ],
)
def test_the_fast_path_steps_aside_and_says_why(estimator, reason):
    X, y = table()
    model = adapted(estimator.fit(X, y), X)
    assert model.trees is None
    assert reason in model.why_no_trees
    np.testing.assert_allclose(model.predict(X), estimator.predict_proba(X), atol=1e-7)


def test_a_missing_cell_is_refused_where_the_library_refuses_it():
    X, y = table()
    model = adapted(GradientBoostingClassifier(n_estimators=3).fit(X, y), X)
    with pytest.raises(InputError, match="number 3 has a missing value"):
        model.predict(np.array([[0, 0, np.nan, 0, 0]]))
