"""Our LIME against the lime package, and against the benchmark paper's figures."""

import json
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split

from tabxai.core.errors import NotApplicableError
from tabxai.explainers import Lime, TreeShap
from tabxai.explainers.reference.lime import LimeReference
from tabxai.metrics import consistency, decision_fidelity, score_fidelity
from tests.support import slow


def problem(name):
    if name == "regression":
        rows, target = load_diabetes(return_X_y=True)
        rows = np.delete(rows, 1, axis=1)  # it has a bin of no width, which upstream samples as 0
        return RandomForestRegressor(10, max_depth=5, random_state=0).fit(rows, target), rows
    rows, target = (load_breast_cancer if name == "two classes" else load_iris)(return_X_y=True)
    if name == "categories":
        rows = pd.DataFrame(rows).astype({2: int}).astype({2: "category"})
    return RandomForestClassifier(10, random_state=0).fit(rows, target), rows


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("two classes", {}),
        slow("regression", {"n_features": 3, "n_samples": 1000}),
        slow("categories", {"kernel_width": 1.0, "n_samples": 1000}),
    ],
)
def test_over_ten_seeds_ours_is_as_near_to_lime_as_lime_is_to_itself(name, options):
    pytest.importorskip("lime")
    model, rows = problem(name)

    def runs(kind):
        results = [
            kind(random_state=seed, **options).fit(model, rows).explain(rows[:140:45]) for seed in range(10)
        ]
        return [np.column_stack([result.values, result.base]) for result in results]

    def distance(pairs):
        return np.mean([np.linalg.norm(first - second, axis=1) for first, second in pairs])

    ours, theirs = runs(Lime), runs(LimeReference)
    assert distance(product(ours, theirs)) <= 1.25 * distance(combinations(theirs, 2))
    assert distance(combinations(ours, 2)) >= 0.75 * distance(combinations(theirs, 2))


def test_the_reference_is_keyed_and_leaves_the_global_generator_alone():
    pytest.importorskip("lime")
    model, rows = problem("three classes")
    reference = LimeReference(n_samples=100).fit(model, rows)
    state = np.random.get_state()[1:3]  # noqa: NPY002
    np.testing.assert_array_equal(reference.explain(rows[:3]).values[2:], reference.explain(rows[2]).values)
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


def test_the_reference_refuses_missing_values_by_name():
    pytest.importorskip("lime")
    model, rows = problem("three classes")
    holed = rows.copy()
    holed[0, 2] = np.nan
    with pytest.raises(NotApplicableError, match="training rows have some in 'x2'"):
        LimeReference().fit(model, holed)
    with pytest.raises(NotApplicableError, match="rows to explain have some in 'x2'"):
        LimeReference().fit(model, rows).explain(holed)


def clinical(name, shared):
    if name == "breast-cancer":
        return load_breast_cancer(return_X_y=True)
    folder = shared / "data" / "clinical"
    if name == "retinopathy":
        frame = pd.read_csv(folder / "retinopathy.csv")
    else:
        frame = pd.read_excel(folder / "diabetes-risk.xlsx", engine="calamine")
    words = frame.select_dtypes(exclude="number")
    frame[words.columns] = words.isin(["Yes", "yes", "Positive", "Male"])
    return frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy(int)


@pytest.mark.parametrize("name", ["breast-cancer", "diabetes-risk", "retinopathy"])
def test_the_published_figures_are_met(name, shared, paper_results):
    published = json.loads((paper_results / "tables.json").read_text())[name]
    train, test, target, _ = train_test_split(*clinical(name, shared), test_size=0.3, random_state=42)
    model = RandomForestClassifier(random_state=42).fit(train, target)
    lime, shap = (kind().fit(model, train).explain(test) for kind in (Lime, TreeShap))
    pair = model.predict_proba(test)[:, 1], lime.reconstruction[:, 1]
    agreement = np.nanmean(consistency(lime.values, shap.values, depths=range(2, 7)))
    print(name, score_fidelity(*pair).mean(), decision_fidelity(*pair).mean(), agreement)
    assert score_fidelity(*pair).mean() == pytest.approx(published["score_fidelity"]["lime"][0], abs=0.01)
    assert decision_fidelity(*pair).mean() == pytest.approx(
        published["decision_fidelity"]["lime"][0], abs=0.04
    )
    assert agreement == pytest.approx(published["consistency"]["lime-shap"][0], abs=0.06)
