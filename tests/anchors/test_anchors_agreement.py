"""Agreement with the anchor-exp package, and with the figures published with it."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from tabxai.core.errors import NotApplicableError
from tabxai.explainers import Anchors
from tabxai.explainers.reference.anchors import AnchorsReference
from tests.support import slow

published_search = partial(Anchors, search="published")

SEEDS = range(10)


def means_by_seed(kind, seeds, threshold, model, training, test):
    found = (
        kind(threshold=threshold, random_state=seed).fit(model, training).explain(test) for seed in seeds
    )
    return np.array([[r.precision.mean(), r.coverage.mean(), r.n_predicates.mean()] for r in found])


def linear_case(n_features, n_rows):
    random = np.random.default_rng(3)
    X = random.normal(size=(300 + n_rows, n_features)) + 0.5 * random.normal(size=(300 + n_rows, 1))
    weights = 0.75 ** np.arange(n_features)
    return lambda X: (X @ weights > 0).astype(float), X[:300], X[300:]


@pytest.mark.parametrize(
    ("threshold", "n_features", "n_rows", "n_ours", "n_theirs"),
    [
        (0.95, 3, 6, 10, 10),
        *(slow(threshold, 6, 25, 150, 40) for threshold in (0.9, 0.95, 0.99)),
    ],
)
def test_means_over_seeds_agree_with_anchor_exp(threshold, n_features, n_rows, n_ours, n_theirs, monkeypatch):
    pytest.importorskip("anchor.anchor_tabular")
    # Among equally precise rules anchor-exp takes the last in NumPy's default sort, whose order of ties
    # depends on the processor. A stable sort gives the order that we follow.
    argsort = np.argsort
    monkeypatch.setattr(np, "argsort", lambda *given, **more: argsort(*given, **more | {"kind": "stable"}))
    case = threshold, *linear_case(n_features, n_rows)
    ours = means_by_seed(published_search, range(n_ours), *case)
    theirs = means_by_seed(AnchorsReference, range(n_theirs), *case)
    error = np.sqrt(ours.var(axis=0, ddof=1) / n_ours + theirs.var(axis=0, ddof=1) / n_theirs)
    assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 3 * error).all()


def test_shared_samples_keep_the_means_steadier_than_their_intervals():
    model, training, test = linear_case(6, 200)
    by_seed = means_by_seed(published_search, SEEDS, 0.95, model, training, test)
    rules = published_search().fit(model, training).explain(test)
    spread = np.std([rules.precision, rules.coverage, rules.n_predicates], axis=1, ddof=1)
    assert (by_seed.std(axis=0, ddof=1) <= spread / np.sqrt(len(test))).all()


def test_the_reference_gives_its_rule_in_the_users_words():
    pytest.importorskip("anchor.anchor_tabular")
    X = pd.DataFrame({"age": np.arange(20, 101).repeat(2), "smoker": ["no", "yes"] * 81})

    def model(table):
        return ((table["smoker"] == "yes") & (table["age"] > 80)).to_numpy(float)

    state = np.random.get_state()[1].copy()  # noqa: NPY002
    explainer = AnchorsReference().fit(model, X)
    rules = explainer.explain(X.tail(1))
    assert (rules.text, rules.precision[0], rules.met[0]) == (["age > 80 AND smoker = yes"], 1, True)
    assert explainer.explain(X.tail(2)).coverage[1] == rules.coverage[0]
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    with pytest.raises(NotApplicableError, match="age"):
        explainer.explain(X.tail(1).assign(age=np.nan))


def clinical_table(shared, name):
    if name == "breast-cancer":
        return load_breast_cancer(return_X_y=True)
    folder = shared / "data" / "clinical"
    if name == "retinopathy":
        frame = pd.read_csv(folder / "retinopathy.csv")
    else:
        frame = pd.read_excel(folder / "diabetes-risk.xlsx", engine="calamine")
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = frame[column].isin(["Yes", "yes", "Positive", "Male"])
    return frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy(int)


@pytest.mark.parametrize(
    "name",
    [
        "diabetes-risk",
        *(slow(name) for name in ("breast-cancer", "retinopathy")),
    ],
)
def test_the_published_figures(shared, paper_results, name):
    training, test, y, _ = train_test_split(*clinical_table(shared, name), test_size=0.3, random_state=42)
    explainer = published_search().fit(RandomForestClassifier(random_state=42).fit(training, y), training)
    published = json.loads((paper_results / "tables.json").read_text())[name]["anchors"]
    for threshold, figures in published.items():
        explainer.threshold = float(threshold)
        rules = explainer.explain(test)
        assert rules.note == ""
        assert rules.precision.mean() == pytest.approx(figures["precision"][0], abs=0.03)
        assert rules.coverage.mean() == pytest.approx(figures["coverage"][0], rel=0.2, abs=0.005)
        assert rules.n_predicates.mean() == pytest.approx(figures["simplicity"][0], rel=0.15)
