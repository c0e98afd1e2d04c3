"""The user's own explanations, on a logistic model whose true attributions are known."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from tabxai.core.errors import InputError
from tabxai.explainers import TreeShap
from tabxai.explainers.custom.explainer import custom_explainer
from tabxai.explainers.hooks import Batch, Context
from tabxai.models.adapters.adapt import adapt
from tabxai.scoring.applicability import Capabilities
from tabxai.tasks import Binary
from tests.models.patients import encoded, explained, outcome, patients

TABLE = patients(40)[["age", "dose"]]
SCHEMA, ROWS = encoded(TABLE)
LINEAR = LogisticRegression().fit(TABLE, outcome(patients(40)))
MODEL = adapt(LINEAR, SCHEMA, ROWS)
TRUE = ROWS * LINEAR.coef_


def with_base(values, base, **more):
    return SimpleNamespace(values=values, base_values=base, **more)


def read(given, model=MODEL, classes=1):
    return explained(custom_explainer("mine", given, ROWS), model, ROWS, classes)


def capabilities(given):
    return Capabilities.of(custom_explainer("mine", given, ROWS)._bound(Context(MODEL, ROWS, 0)))


@pytest.mark.parametrize(
    "given",
    [
        TRUE,
        TRUE.tolist(),
        pd.DataFrame(TRUE),
        pd.DataFrame(TRUE, columns=TABLE.columns)[["dose", "age"]],
        np.dstack([-TRUE, TRUE]),
        [-TRUE, TRUE],
        with_base(TRUE[:, ::-1], None, feature_names=["dose", "age"]),
        lambda table: (table * LINEAR.coef_[0])[["dose", "age"]],
    ],
)
def test_every_container_gives_the_same_attributions(given):
    found = read(given)
    np.testing.assert_allclose(found.values, TRUE)
    assert found.method == "mine" and found.reconstruction is None


def test_stored_attributions_follow_the_rows_numbers():
    bound = custom_explainer("mine", TRUE, ROWS)._bound(Context(MODEL, ROWS, 0))
    at = np.array([7, 2])
    np.testing.assert_array_equal(
        bound.explain_batch(Batch(ROWS[at], np.ones(2, int), numbers=at)).values, TRUE[at]
    )


def test_what_each_kind_supports():
    assert capabilities(TRUE) == Capabilities(("attributions", "signs"), ("original",), (), False)
    assert capabilities(np.abs(TRUE)).gives == ("attributions",)
    assert "reconstruction" in capabilities(with_base(TRUE, LINEAR.intercept_)).gives
    assert (
        "perturbed" in capabilities(lambda table: table).streams
        and not capabilities(lambda table: table).is_random
    )
    random = np.random.default_rng(0)
    assert capabilities(lambda table: random.normal(size=table.shape)).is_random


@pytest.mark.parametrize("positive", [0, 1])
def test_log_odds_of_the_second_class_are_recognised_whichever_is_positive(positive):
    model = adapt(LINEAR, SCHEMA, ROWS, task=Binary((0, 1), positive=positive))
    found = read(lambda table: with_base(table * LINEAR.coef_[0], LINEAR.intercept_), model, positive)
    assert found.unit == "log-odds" and "log-odds" in found.note
    np.testing.assert_allclose(found.reconstruction, LINEAR.predict_proba(TABLE))
    np.testing.assert_allclose(found.values, TRUE if positive else -TRUE)


def test_wrong_attributions_are_not_mended():
    found = read(with_base(-TRUE, -LINEAR.intercept_))
    np.testing.assert_allclose(found.values, -TRUE)
    assert np.abs(found.reconstruction - LINEAR.predict_proba(TABLE)).mean() > 0.1


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_an_explanation_of_the_shap_package(kind):
    shap = pytest.importorskip("shap")
    forest = RandomForestClassifier(5, random_state=0).fit(TABLE, outcome(patients(40), kind))
    model, theirs = adapt(forest, SCHEMA, ROWS), shap.TreeExplainer(forest)(TABLE)
    classes = model.task.explained_classes(model.predict(ROWS))
    found = read(theirs, model, classes)
    assert found.unit == "probability"
    np.testing.assert_allclose(found.reconstruction, forest.predict_proba(TABLE), atol=1e-12)
    np.testing.assert_allclose(found.values, theirs.values[np.arange(40), :, classes])
    with pytest.raises(InputError, match="in another order"):
        read(shap.TreeExplainer(forest)(TABLE[::-1]), model)


@pytest.mark.parametrize("label", [0, 1])
def test_attributions_of_tabxai_say_their_own_class(label):
    forest = RandomForestClassifier(5, random_state=0).fit(TABLE, outcome(patients(40)))
    explainer = TreeShap().fit(forest, TABLE)
    found = read(explainer.explain(TABLE, classes=label), adapt(forest, SCHEMA, ROWS))
    np.testing.assert_allclose(found.values, explainer.explain(TABLE).values)
    np.testing.assert_allclose(found.reconstruction, forest.predict_proba(TABLE), atol=1e-12)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (TRUE[:5], r"shape \(5, 2\) for 40 rows"),
        (TRUE[:, :1], "1 columns of attributions for the 2 features"),
        (np.dstack([TRUE] * 3), "for 3 outputs"),
        (TABLE.rename(columns={"age": "age_1"}), "lack 'age' and have the unknown columns 'age_1'"),
        (TRUE + np.inf, "infinite"),
        (TABLE.assign(age="old"), "not a table of numbers"),
        (lambda table: None, "gave a NoneType"),
        (with_base(TRUE, [1, 2, 3]), "base values of the shape"),
    ],
)
def test_attributions_that_do_not_fit_get_one_clear_line(given, said):
    with pytest.raises(InputError, match=said):
        read(given)
