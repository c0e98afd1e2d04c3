import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier

import tabxai
from tabxai.core.explanations.axis import FeatureAxis
from tabxai.explainers import Attributions, Explainer, Lime, TreeShap
from tabxai.explainers.registry import EXPLAINERS
from tests.support import features_only, quick

X = features_only(60)[["age", "glucose"]]
MODEL = RandomForestClassifier(5, random_state=0).fit(X, X["age"] > 50)
INDEXES = [
    pd.Index([f"P{number}" for number in range(60)], name="patient"),
    pd.Index(np.arange(60)[::-1] // 2),
    pd.date_range("2020-01-01", periods=60, tz="UTC"),
    pd.MultiIndex.from_product([list("abc"), range(20)], names=["site", "visit"]),
]


@pytest.mark.parametrize("name", EXPLAINERS.names())
def test_every_explainer_can_be_cloned(name):
    explainer = EXPLAINERS.load(name)()
    assert repr(clone(explainer)) == repr(explainer)


def test_a_clone_has_the_options_and_not_the_fit():
    copied = clone(Lime(n_samples=77).fit(MODEL, X))
    assert copied.n_samples == 77
    with pytest.raises(tabxai.InputError, match="fit"):
        copied.explain(X)


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.parametrize("index", INDEXES, ids=lambda index: type(index).__name__)
def test_explanations_carry_the_labels_of_their_rows(index, tmp_path):
    assert TreeShap().fit(MODEL, X).explain(X.set_axis(index)).row_labels.equals(index)
    table = features_only(60).set_axis(index)
    table.iloc[3, -1] = None  # a row that is left out must not shift the labels
    quick(table, metrics="simplicity", out=tmp_path)
    results = tabxai.load(tmp_path)
    labels, positions = results.explanation("shap").row_labels, results.scores["row"].unique()
    pd.testing.assert_index_equal(labels, index[positions])
    assert results.explanation("shap").to_frame().index.equals(labels)
    assert results.scores.index.equals(index[results.scores["row"]])


def test_an_array_s_rows_are_labelled_by_position_and_each_feature_is_its_own_column():
    explanation = TreeShap().fit(MODEL, X).explain(X.to_numpy())
    assert list(explanation.row_labels) == list(range(len(explanation)))
    assert explanation.feature_axis == FeatureAxis(("age", "glucose"), ((0,), (1,)))


def test_a_subclass_may_use_any_plain_name_for_its_own():
    class Mine(Explainer):
        name, gives, citations = "mine", frozenset({"attributions"}), 3

        def __init__(self, *, setting=1, colour="<red>", options=()):
            self.setting, self.colour, self.options = setting, colour, options

        def title(self):
            return 2.0

        def explain_batch(self, batch):
            return Attributions(**self.about(batch), values=np.full(batch.rows.shape, self.title()), unit="")

    results = quick(explainers=[Mine()], metrics="simplicity")
    assert results.summary["mean"].eq(5).all() and "mine" in results._repr_html_()
