"""The boosting kernel against the two libraries whose rounds it stands in for."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from tabxai.kernels.boosting import Settings
from tabxai.models.learners.trial_boosting import trial_predictions

pytestmark = pytest.mark.filterwarnings(
    "ignore:overflow encountered in scalar"
)  # uncompiled keys wrap around

FRIEDMAN = Settings(3, 0.1, 0.0, 8.0, 1.0, 1.0, is_newton=False)
NEWTON = Settings(4, 0.1, 5.0, 1.0, 1.0, 1.0, is_newton=True)


def cohort(n_classes, count=90):
    """With equal weights many cuts tie in the first round, and each library breaks a tie in its own way."""
    random = np.random.default_rng(n_classes)
    X = random.normal(size=(count, 3))
    X[:, 1] = X[:, 1].round()
    score = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=count)
    return (
        X,
        np.digitize(score, [0, 1][: n_classes - 1]) if n_classes else score,
        random.uniform(0.5, 1.5, count),
    )


def ten_rounds(X, y, n_classes, settings, weights=None, train=None, seed=0):
    job, rows = SimpleNamespace(n_classes=n_classes, y=y, weights=weights, seed=seed), np.arange(len(y))
    return next(trial_predictions(job, X, settings, rows[:train], rows))


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)[:, None]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_it_is_scikit_learns_boosting_also_on_held_out_rows(n_classes):
    X, y, weights = cohort(n_classes)
    kind = GradientBoostingClassifier if n_classes else GradientBoostingRegressor
    theirs = kind(n_estimators=10, min_samples_leaf=8, random_state=0).fit(
        X[:70], y[:70], sample_weight=weights[:70]
    )
    np.testing.assert_allclose(
        ten_rounds(X, y, n_classes, FRIEDMAN, weights, 70), outputs(theirs, X), atol=1e-12
    )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_it_is_xgboosts_boosting(n_classes, missing):
    """On the training rows: between two of their values, XGBoost cuts at the higher one and not halfway."""
    xgboost = pytest.importorskip("xgboost")
    X, y, weights = cohort(n_classes)
    X[np.random.default_rng(9).random(X.shape) < missing] = np.nan
    kind = xgboost.XGBClassifier if n_classes else xgboost.XGBRegressor
    theirs = kind(n_estimators=10, max_depth=4, learning_rate=0.1, reg_lambda=5, n_jobs=1)
    theirs.fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(ten_rounds(X, y, n_classes, NEWTON, weights), outputs(theirs, X), atol=1e-5)


@pytest.mark.parametrize(("row_share", "column_share"), [(0.4, 1.0), (1.0, 0.5), (0.4, 0.5)])
def test_drawn_rows_and_columns_learn_as_much_as_in_scikit_learn(row_share, column_share):
    X, y, _ = cohort(0, 60)
    drawing, seeds = FRIEDMAN._replace(row_share=row_share, column_share=column_share), range(20)
    ours = [np.var(ten_rounds(X, y, 0, drawing, seed=seed)[:, 0] - y) for seed in seeds]
    options = {
        "n_estimators": 10,
        "min_samples_leaf": 8,
        "subsample": row_share,
        "max_features": column_share,
    }
    theirs = [
        np.var(GradientBoostingRegressor(**options, random_state=seed).fit(X, y).predict(X) - y)
        for seed in seeds
    ]
    error = np.sqrt((np.var(ours) + np.var(theirs)) / len(seeds))
    undrawn = np.var(ten_rounds(X, y, 0, FRIEDMAN)[:, 0] - y)
    assert abs(np.mean(ours) - np.mean(theirs)) < 3 * error < np.mean(ours) - undrawn


def test_a_rare_class_and_empty_or_constant_columns_give_finite_risks():
    X = np.column_stack([np.arange(40.0), np.ones(40), np.full(40, np.nan)])
    bold = FRIEDMAN._replace(least=1.0, rate=50.0, row_share=0.7)
    assert np.isfinite(ten_rounds(X, (np.arange(40) == 7).astype(int), 2, bold)).all()
