"""The `shap` package as an explainer of tabxai."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tabxai.core.errors import MissingDependencyError
from tabxai.explainers import TreeShap
from tabxai.explainers.reference.shap import ShapReference
from tests.support import quick
from tests.trees.oracles import own_outputs, table

pytest.importorskip("shap")


def test_it_equals_ours_or_says_that_the_package_cannot_read_the_trees(fitted):
    model, X, _ = fitted
    theirs, ours = (kind().fit(model, X).explain(X[:3]) for kind in (ShapReference, TreeShap))
    assert theirs.method == "shap-reference"
    np.testing.assert_allclose(theirs.reconstruction, own_outputs(model, X[:3]), rtol=0, atol=1e-5)
    is_unusual = type(model).__name__ == "GradientBoostingClassifier" and (
        model.n_classes_ > 2 or model.loss == "exponential" or model.init == "zero"
    )
    if is_unusual:
        assert theirs.note.startswith("KernelSHAP was used in place of TreeSHAP. The shap package")
        assert theirs.unit == "probability"
    else:
        assert (theirs.unit, theirs.note) == (ours.unit, ours.note)
        np.testing.assert_allclose(theirs.values, ours.values, rtol=0, atol=1e-5)
        np.testing.assert_allclose(theirs.base, ours.base, rtol=0, atol=1e-5)


def test_one_hot_columns_are_added_up_with_a_note():
    X, y = table()
    frame = pd.DataFrame(X.round().astype(int).astype(str)).add_prefix("c")
    model = make_pipeline(OneHotEncoder(), RandomForestClassifier(5, random_state=0)).fit(frame, y)
    result = ShapReference().fit(model, frame).explain(frame[:5])
    assert result.values.shape == (5, 5)
    assert "added up" in result.note
    np.testing.assert_allclose(result.reconstruction, model.predict_proba(frame[:5]), rtol=0, atol=1e-12)


def test_a_linear_model_gets_its_known_values_and_none_is_zeroed():  # shap 3858
    X, y = table(0, n_rows=40, n_columns=20)
    model = LinearRegression().fit(X, y)
    result = ShapReference().fit(model, X).explain(X[:2])
    np.testing.assert_allclose(result.values, model.coef_ * (X[:2] - X.mean(axis=0)), rtol=0, atol=1e-9)
    assert "40 of 40 training rows" in result.note


def test_sampling_is_keyed_by_seed_and_row():
    X, y = table(3, n_rows=20, n_columns=13)
    model = LogisticRegression().fit(X, y)
    explainer = ShapReference(random_state=1).fit(model, X)
    pair = explainer.explain(X[:2]).values
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(explainer)).explain(X[1:2]).values, pair[1:])
    assert (ShapReference(random_state=2).fit(model, X).explain(X[1:2]).values != pair[1:]).any()


def test_without_the_package_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    X, y = table()
    with pytest.raises(MissingDependencyError, match="'reference' extra"):
        ShapReference().fit(RandomForestClassifier(2).fit(X, y), X)


def test_in_a_run_each_pool_of_the_package_s_kernel_explainer_has_its_own_background():
    results = quick(models="logistic", explainers="shap-reference", metrics="simplicity", rows=12)
    (entry,) = results._run.explained
    assert len(set(entry.passes["original"].base)) > 6
