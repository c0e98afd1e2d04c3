"""A user's own model is called as it was fitted, and its outputs get the right classes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from tabxai.core.errors import InputError
from tabxai.explainers.shap.automatic import Shap
from tabxai.models.adapters.adapt import adapt, category_columns, required_columns
from tabxai.tasks import Binary, task_for
from tests.models.patients import encoded, explained, outcome, patients

FULL = patients(150, typed=False)
TABLE = FULL[["age", "dose"]]
Y = np.array(["no", "yes"])[outcome(FULL)]
GRADES = np.array(["high", "low", "mid"])[outcome(FULL, "multiclass")]
SCHEMA, ROWS = encoded(TABLE)


def forest(**options):
    return RandomForestClassifier(10, random_state=0, **options)


def decisions(model, rows=ROWS):
    return np.array(model.task.classes)[model.decide(rows)]


def test_columns_are_matched_by_name_and_others_ignored():
    fitted = forest().fit(TABLE[["dose", "age"]], Y)
    schema, rows = encoded(FULL)
    model = adapt(fitted, schema, rows)
    np.testing.assert_array_equal(model.predict(rows), fitted.predict_proba(FULL[["dose", "age"]]))
    assert (explained(Shap(), model, rows).values != 0).any(axis=0).tolist() == [0, 0, 1, 0, 1]


def test_a_pipeline_needs_only_the_columns_that_it_keeps():
    steps = make_column_transformer((OneHotEncoder(), ["sex"]), ("passthrough", ["age"]))
    fitted = make_pipeline(steps, LogisticRegression()).fit(FULL, Y)
    assert required_columns(fitted) == ["age", "sex"] and category_columns(fitted) == ["sex"]
    schema, rows = encoded(FULL[["sex", "age"]])
    np.testing.assert_allclose(adapt(fitted, schema, rows).predict(rows), fitted.predict_proba(FULL))


@pytest.mark.parametrize(
    "make",
    [
        lambda: FixedThresholdClassifier(forest(), threshold=0.3),
        lambda: FixedThresholdClassifier(forest(), threshold=0.3, pos_label="no"),
        lambda: FixedThresholdClassifier(
            LogisticRegression(), threshold=0.4, response_method="decision_function"
        ),
        lambda: TunedThresholdClassifierCV(LogisticRegression(), cv=2),
        lambda: GridSearchCV(forest(n_jobs=2), {"max_depth": [2, 9]}, cv=2),
        lambda: CalibratedClassifierCV(forest(), cv=2),
    ],
)
@pytest.mark.parametrize("positive", [0, 1])
def test_wrapped_models_decide_as_they_do_themselves_and_stay_unchanged(make, positive):
    fitted = make().fit(TABLE, Y)
    expected, before = fitted.predict(TABLE), pickle.dumps(fitted)
    model = adapt(fitted, SCHEMA, ROWS, task=Binary(("no", "yes"), positive=positive))
    np.testing.assert_allclose(model.predict(ROWS), fitted.predict_proba(TABLE), atol=1e-12)
    np.testing.assert_array_equal(decisions(model), expected)
    assert model.task.positive == positive and pickle.dumps(fitted) == before


def test_a_threshold_on_a_margin_that_is_no_log_odds_is_refused():
    boosting = GradientBoostingClassifier(n_estimators=5, loss="exponential")
    fitted = FixedThresholdClassifier(boosting, threshold=0.2, response_method="decision_function").fit(
        TABLE, Y
    )
    with pytest.raises(InputError, match="response_method='predict_proba'"):
        adapt(fitted, SCHEMA, ROWS)


def test_catboosts_own_threshold():
    library = pytest.importorskip("catboost")
    fitted = library.CatBoostClassifier(10, silent=True, allow_writing_files=False, thread_count=1).fit(
        TABLE, Y
    )
    fitted.set_probability_threshold(0.6)
    np.testing.assert_array_equal(decisions(adapt(fitted, SCHEMA, ROWS)), fitted.predict(TABLE))


def test_a_calibrated_forest_gets_kernel_shap_and_says_so():
    fitted = CalibratedClassifierCV(forest(), cv=2).fit(TABLE, Y)
    found = explained(Shap(), adapt(fitted, SCHEMA, ROWS), ROWS[:3], background=ROWS)
    assert "KernelSHAP was used" in found.note and "CalibratedClassifierCV" in found.note
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), fitted.predict_proba(TABLE[:3])[:, 1])


def test_a_function_gets_the_users_columns_with_their_types():
    def risk(table):
        assert table.dtypes.equals(FULL.dtypes)
        return np.where(table.sex == "m", 0.9, 0.2)

    schema, rows = encoded(FULL)
    model = adapt(risk, schema, rows, task=Binary(("case", "control"), positive=0))
    assert (decisions(model, rows) == np.where(FULL.sex == "m", "case", "control")).all()
    assert "probability of 'case'" in model.notes[0]


def test_a_function_gets_an_array_if_the_training_rows_were_one():
    model = adapt(lambda rows: 2 * rows[:, 0], *encoded(ROWS))
    np.testing.assert_array_equal(model.predict(ROWS)[:, 0], 2 * TABLE.age)


def test_unnamed_outputs_are_in_sorted_order_whichever_class_is_positive():
    fitted = forest().fit(TABLE, Y)
    model = adapt(lambda table: fitted.predict_proba(table), SCHEMA, ROWS, task=task_for(("yes", "no")))
    assert model.task.classes[model.task.positive] == "no"
    np.testing.assert_array_equal(decisions(model), fitted.predict(TABLE))


def test_a_plain_booster_gives_class_1_also_when_0_is_positive():
    from xgboost import XGBClassifier

    fitted = XGBClassifier(n_estimators=5, n_jobs=1).fit(TABLE, Y == "yes")
    model = adapt(fitted.get_booster(), SCHEMA, ROWS, task=task_for((1, 0)))
    np.testing.assert_array_equal(decisions(model), fitted.predict(TABLE))


def test_a_model_fitted_on_codes_says_which_class_each_is():
    model = adapt(forest().fit(TABLE, (Y == "yes") * 1), SCHEMA, ROWS, task=task_for(("yes", "no")))
    assert model.task.classes == ("no", "yes") and "0 = 'no', 1 = 'yes'" in model.notes[0]


@pytest.mark.parametrize("fitted", [forest(), GradientBoostingClassifier(n_estimators=5)])
def test_pooled_classes_have_the_sum_of_their_probabilities(fitted):
    fitted.fit(TABLE, GRADES)
    model = adapt(fitted, SCHEMA, ROWS, task=task_for(("low", "raised")), pooled={"raised": ("mid", "high")})
    found = explained(Shap(), model, ROWS[:4], background=ROWS)
    expected = fitted.predict_proba(TABLE[:4])[:, [0, 2]].sum(axis=1)
    np.testing.assert_allclose(found.base + found.values.sum(axis=1), expected, atol=1e-9)
    assert (model.trees is not None) == isinstance(fitted, RandomForestClassifier)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_a_networks_outputs_do_not_depend_on_the_batch():
    model = adapt(MLPClassifier(max_iter=3, random_state=0).fit(TABLE, Y), SCHEMA, ROWS)
    parts = [model.predict(part) for part in np.split(ROWS, [1, 4, 51])]
    np.testing.assert_array_equal(np.concatenate(parts), model.predict(ROWS))


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (forest, "is not fitted"),
        (lambda: RandomForestClassifier, "Give a fitted instance"),
        (lambda: "forest.pkl", "must be a fitted estimator"),
        (lambda: LinearSVC().fit(TABLE, Y), "has no predict_proba"),
        (lambda: LinearRegression().fit(TABLE, TABLE.age), "is a regressor"),
        (lambda: forest().fit(TABLE.rename(columns={"age": "Age"}), Y), "Is 'Age' the column 'age'"),
        (lambda: forest().fit(np.ones((150, 3)), Y), "fitted on 3 columns"),
        (lambda: forest().fit(TABLE, GRADES), "classes are 'high', 'low', 'mid'"),
        (lambda: lambda table: table.age, "not probabilities"),
        (lambda: lambda table: np.full((len(table), 2), 0.7), "add up to 1.4"),
        (lambda: lambda table: table.age * np.nan, "NaN or infinity"),
        (lambda: lambda table: [0.5], "returned the shape"),
        (lambda: lambda table: pd.Series("yes", table.index), "not labels"),
        (lambda: lambda table: table["weight"], "raised KeyError"),
    ],
)
def test_models_that_cannot_be_used_get_one_clear_line(make, said):
    with pytest.raises(InputError, match=said) as refusal:
        adapt(make(), SCHEMA, ROWS, task=task_for(("no", "yes")))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("coded_as_1", ["case", "control"])
@pytest.mark.parametrize("form", ["estimator", "threshold", "one output", "two outputs"])
def test_the_training_rows_settle_which_code_is_which_class(form, coded_as_1, positive):
    task = Binary(("case", "control"), positive=positive)
    y = (TABLE.age > TABLE.age.median()).to_numpy().astype(int)
    codes = (y == task.classes.index(coded_as_1)).astype(int)
    fitted = forest().fit(TABLE, codes)
    given = {
        "estimator": fitted,
        "threshold": FixedThresholdClassifier(forest(), threshold=0.9).fit(TABLE, codes),
        "one output": lambda table: fitted.predict_proba(table)[:, 1],
        "two outputs": lambda table: fitted.predict_proba(table),
    }[form]
    model = adapt(given, SCHEMA, ROWS, task=task, y=y)
    assert model.task.classes[1] == coded_as_1
    assert model.task.classes[model.task.positive] == task.classes[positive]
    assert len(model.notes) == 1 and repr(coded_as_1) in model.notes[0]
    if form == "threshold":
        np.testing.assert_array_equal(model.decide(ROWS), given.predict(TABLE))


def test_named_classes_and_useless_models_are_never_turned():
    task, y = task_for(("case", "control")), (TABLE.age > TABLE.age.median()).to_numpy().astype(int)
    backwards = forest().fit(TABLE, np.where(y, "case", "control"))
    for given in (backwards, lambda table: np.full(len(table), 0.3)):
        assert adapt(given, SCHEMA, ROWS, task=task, y=y).task.classes == task.classes
