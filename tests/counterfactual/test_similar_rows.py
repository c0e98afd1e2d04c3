import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from xgboost import XGBClassifier

from tabxai.core.errors import InputError
from tabxai.explainers import SimilarRows
from tests.counterfactual.cases import visit_risk, visits


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(15, random_state=0),
        RandomForestRegressor(15, random_state=0),
        XGBClassifier(n_estimators=8, n_jobs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_shared_leaves_are_those_of_the_library(model):
    X, y = load_wine(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    training, rows = X[::2], X[1::2]
    result = SimilarRows().fit(model.fit(training, y[::2]), training).explain(rows)
    shared = (model.apply(rows)[:, None] == model.apply(training)).mean(axis=2)
    assert result.measure == "shared leaves"
    np.testing.assert_array_equal(result.similarity, -np.sort(-shared, axis=1)[:, :5])
    np.testing.assert_array_equal(result.similarity, np.take_along_axis(shared, result.positions, axis=1))
    np.testing.assert_array_equal(result.values, training[result.positions])
    frame = result.to_frame()
    np.testing.assert_allclose(frame["prediction"], model.predict(training[frame["training_row"]]))


def test_a_feature_that_the_model_ignores_does_not_count():
    X = np.random.default_rng(0).random((100, 4))
    result = SimilarRows(n_examples=3).fit(lambda rows: np.asarray(rows)[:, 2], X[10:]).explain(X[:10])
    gaps = np.abs(X[:10, 2, None] - X[10:, 2]) / np.ptp(X[10:, 2])
    np.testing.assert_array_equal(result.positions, np.argsort(gaps, axis=1)[:, :3])
    np.testing.assert_allclose(result.similarity, 1 - np.sort(gaps, axis=1)[:, :3])


def test_described_in_the_users_words():
    X = visits()
    result = SimilarRows(n_examples=2).fit(visit_risk, X).explain(X[3:])
    first, second = (line.text for line in result.describe(0))
    assert first == "Training row 3 (weighted similarity 100%): the model says 1; the same in every feature"
    assert second.endswith("differs in ward = c, smoker = no, age = 60 and 1 more")


def test_bad_options():
    with pytest.raises(InputError, match="n_examples must be a whole number from 1 to 4; got 5"):
        SimilarRows().fit(visit_risk, visits())
    with pytest.raises(InputError, match="predicted class only"):
        SimilarRows(n_examples=1).fit(visit_risk, visits()).explain(visits(), classes=1)
