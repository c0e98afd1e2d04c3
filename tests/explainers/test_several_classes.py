"""With three classes each row is explained for its own, and nothing may pool those."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

import tabxai
from tabxai.explainers import TreeShap
from tabxai.metrics import robustness, sign_agreement
from tabxai.report.contents import run_document
from tabxai.report.document import Table
from tabxai.report.writers.paper import flattened
from tests.support import quick

IRIS = load_iris(as_frame=True)
X, Y = IRIS.data, IRIS.target_names[IRIS.target]
MODEL = RandomForestClassifier(5, random_state=0).fit(X, Y)
PREDICTED = MODEL.predict(X)


@pytest.fixture(scope="module")
def shap():
    return TreeShap().fit(MODEL, X)


def sizes(shap, label, rows=X):
    """By another route: all rows are explained for the one class."""
    return shap.explain(rows[MODEL.predict(rows) == label], classes=label).to_frame().abs().mean()


def test_a_mean_is_taken_by_class_or_not_at_all(shap):
    frame = shap.explain(X).to_frame()
    with pytest.raises(TypeError):
        frame.mean()
    means = frame.set_index("explained_class").abs().groupby(level=0).mean()
    assert all(np.allclose(means.loc[label], sizes(shap, label)) for label in MODEL.classes_)
    assert list(shap.explain(X, classes="setosa").to_frame()) == list(X)


def test_each_class_is_drawn_apart(shap):
    explained, pairs = shap.explain(X), shap.interactions(X)
    for label, ax in zip(MODEL.classes_, explained.plot("bar").axes, strict=True):
        assert ax.get_title("left") == f"{(label == PREDICTED).sum()} rows explained for “{label}”"
        assert [bar.get_width() for bar in ax.patches] == pytest.approx(sorted(sizes(shap, label))[::-1])
    for figure in (explained.plot(), explained.plot("dependence"), pairs.plot(), pairs.plot("bar")):
        assert sum("rows explained for" in ax.get_title("left") for ax in figure.axes) == 3
    for pooling in (explained.to_shap, pairs.to_shap, lambda: explained.plot(ax=Figure().add_subplot())):
        with pytest.raises(tabxai.InputError, match=r"is for one class.*classes='setosa'"):
            pooling()
    strongest = pairs.strongest(2).set_index("explained_class").loc["virginica"]
    alone = shap.interactions(X[PREDICTED == "virginica"], classes="virginica").strongest(2)
    assert strongest.reset_index(drop=True).equals(alone)


@pytest.mark.parametrize("metric", [robustness, sign_agreement])
def test_explanations_of_different_classes_are_not_compared(shap, metric):
    scores = metric(shap.explain(X), shap.explain(X, classes="virginica"))
    assert (np.isnan(scores) == (PREDICTED != "virginica")).all()


def test_a_run_ranks_features_and_pairs_by_class(shap):
    table = X.assign(outcome=Y)
    test = table.iloc[[*range(20), *range(50, 65), 100, 102]]
    results = quick(table.drop(test.index), test=test, model=MODEL, rows="all", metrics="simplicity")
    importance = results.table("importance").query("method == 'shap'").set_index(["class", "feature"])
    for label in MODEL.classes_:
        expected = sizes(shap, label, X.loc[test.index])
        assert importance.loc[label, "importance"][list(X)].tolist() == pytest.approx(expected.tolist())
    counts = results.table("interactions").groupby("class")["n"].first()
    assert counts.to_dict() == {"setosa": 20, "versicolor": 15, "virginica": 2}
    blocks = [block for _, block in flattened(run_document(results._run).sections)]
    captions = " ".join(block.caption for block in blocks if isinstance(block, Table))
    assert "each feature for “setosa”, among the rows that are predicted as that" in captions
    assert "for “virginica”" not in captions  # a mean of two patients


def test_classes_that_could_be_matched_in_two_ways_are_refused(shap):
    with pytest.raises(tabxai.InputError, match="match them by label"):
        shap.explain(X, classes=pd.Series(Y)[::-1])


def test_attributions_for_one_class_do_not_pass_for_those_of_the_predicted_ones(shap):
    table = X.assign(outcome=Y)
    training, options = (
        table.drop(X.index[::5]),
        {"test": table[::5], "model": MODEL, "metrics": "simplicity"},
    )
    for classes in (None, "all"):
        mine = quick(
            training, explainers={"mine": shap.explain(X[::5], classes=classes)}, rows="all", **options
        )
        assert mine.explanation("mine").values == pytest.approx(shap.explain(X[::5]).values)
    with pytest.raises(tabxai.InputError, match=r"For 20 of 30 rows.*not about the predicted class"):
        quick(training, explainers={"mine": shap.explain(X[::5], classes="setosa")}, **options)


def test_codes_that_are_not_in_the_sorted_order_of_the_classes_are_refused():
    names, model = (
        np.array(["low", "medium", "high"]),
        RandomForestClassifier(5, random_state=0).fit(X, IRIS.target),
    )
    table = X.assign(outcome=names[IRIS.target])
    with pytest.raises(tabxai.InputError, match="not in the sorted order 'high', 'low', 'medium'"):
        quick(table.drop(X.index[::5]), test=table[::5], model=model)
