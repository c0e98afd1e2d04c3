"""EBM's and TabNet's own explanations against their libraries."""

from functools import cache

import numpy as np
import pytest
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from scipy.special import expit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tabxai.core.errors import InputError, NotApplicableError
from tabxai.explainers.ebm import EbmTerms
from tabxai.explainers.tabnet import TabNetMasks
from tabxai.models.adapters.adapt import adapt
from tabxai.models.glass_box import ebm_shapes, ebm_terms
from tabxai.tasks import Binary, task_for
from tests.models.libraries import histogram, preprocessing
from tests.models.patients import encoded, explained, outcome, patients

TABLE = patients(typed=False)
SCHEMA, ROWS = encoded(TABLE)
SHORT = {"outer_bags": 2, "max_rounds": 40, "smoothing_rounds": 0, "learning_rate": 0.2, "n_jobs": 1}

pytestmark = pytest.mark.filterwarnings("ignore:Missing values detected", "ignore:For multiclass")


@cache
def machine(kind):
    make = ExplainableBoostingRegressor if kind == "regression" else ExplainableBoostingClassifier
    return make(interactions=[(2, 3)], **SHORT).fit(TABLE, outcome(TABLE, kind))


@pytest.mark.parametrize(
    ("kind", "unit"), [("binary", "log-odds"), ("multiclass", "logit"), ("regression", "target")]
)
def test_terms_are_the_librarys_and_a_pair_is_split_equally(kind, unit):
    fitted = machine(kind)
    own = fitted.eval_terms(TABLE)
    if kind == "multiclass":
        own = own[np.arange(len(own)), :, fitted.predict(TABLE)]
    terms = EbmTerms(pairs="terms").fit(fitted, TABLE).explain(TABLE)
    np.testing.assert_array_equal(terms.values, own)
    assert terms.features == tuple(fitted.term_names_) and terms.unit == unit
    split = EbmTerms().fit(fitted, TABLE).explain(TABLE)
    assert own[:, 5].any() and split.features == tuple(TABLE.columns)
    np.testing.assert_allclose(split.values, own[:, :5] + np.outer(own[:, 5], [0, 0, 0.5, 0.5, 0]))
    np.testing.assert_allclose(ebm_terms(adapt(fitted, SCHEMA, ROWS)).importance, fitted.term_importances())


@pytest.mark.parametrize("label", [0, 1])
def test_behind_a_pipeline_terms_are_the_users_columns_and_add_up(label):
    fitted = make_pipeline(
        preprocessing(OneHotEncoder()), ExplainableBoostingClassifier(interactions=0, **SHORT)
    )
    found = EbmTerms().fit(fitted.fit(TABLE, outcome(TABLE)), TABLE).explain(TABLE, classes=label)
    np.testing.assert_allclose(
        expit(found.base + found.values.sum(axis=1)), fitted.predict_proba(TABLE)[:, label]
    )
    ages = ebm_shapes(adapt(fitted, SCHEMA, ROWS)).query("feature == 'age'")
    assert (ages.low.min(), ages.high.max()) == (TABLE.age.min(), TABLE.age.max())


@pytest.mark.parametrize(("positive", "sign"), [(1, 1), (0, -1)])
def test_shapes_are_the_librarys_tables_for_the_positive_class(positive, sign):
    fitted = machine("binary")
    shapes = ebm_shapes(adapt(fitted, SCHEMA, ROWS, task=Binary((0, 1), positive=positive)))
    assert list(shapes) == ["feature", "label", "low", "high", "score", "sd"]
    wards = shapes.query("feature == 'ward'")
    bins = [fitted.bins_[1][0].get(label, 0) for label in wards.label]
    assert wards.label.tolist() == [*"abcde", "missing"] and wards.low.isna().all()
    np.testing.assert_allclose(wards.score, sign * fitted.term_scores_[1][bins])
    np.testing.assert_allclose(wards.sd, fitted.standard_deviations_[1][bins])

    pressures, scores = shapes.query("feature == 'blood pressure'").dropna(), fitted.eval_terms(TABLE)[:, 0]
    assert len(pressures) == 64 and (pressures.low[1:].to_numpy() == pressures.high[:-1]).all()
    means = [scores[TABLE["blood pressure"].between(at.low, at.high)].mean() for at in pressures.itertuples()]
    np.testing.assert_allclose(pressures.score, sign * np.array(means))


def test_shapes_of_several_classes():
    fitted = machine("multiclass")
    men = ebm_shapes(adapt(fitted, SCHEMA, ROWS)).query("feature == 'sex' and label == 'm'")
    assert men["class"].tolist() == ["0", "1", "2"]
    np.testing.assert_allclose(men.score, fitted.term_scores_[3][fitted.bins_[3][0]["m"]])


def test_refusals():
    with pytest.raises(InputError, match="Choose from 'split', 'terms'"):
        EbmTerms(pairs="half")
    for explainer in (EbmTerms(), TabNetMasks()):
        with pytest.raises(NotApplicableError, match="only a model of that kind"):
            explainer.fit(histogram("binary").fit(patients(), outcome(TABLE)), patients())
    pooled = adapt(machine("multiclass"), SCHEMA, ROWS, task=task_for((0, "up")), pooled={"up": (1, 2)})
    with pytest.raises(NotApplicableError, match="pooled"):
        explained(EbmTerms(), pooled, ROWS)


@pytest.mark.filterwarnings("ignore")
def test_a_users_tabnet_has_its_masks_summed_by_column():
    package = pytest.importorskip("pytorch_tabnet.tab_model")
    steps, network = preprocessing(OneHotEncoder()).fit(TABLE), package.TabNetClassifier(verbose=0)
    network.fit(
        steps.transform(TABLE), outcome(TABLE), max_epochs=1, batch_size=100, compute_importance=False
    )
    own = network.explain(steps.transform(TABLE))[0]
    found = TabNetMasks().fit(make_pipeline(steps, network), TABLE).explain(TABLE)
    by_column = [own[:, [8, 11]], own[:, :6], own[:, [9]], own[:, 6:8], own[:, [10]]]
    np.testing.assert_allclose(found.values.T, [masks.sum(axis=1) for masks in by_column], atol=1e-4)
