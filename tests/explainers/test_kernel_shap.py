from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

from tabxai.core.errors import InputError, NotApplicableError
from tabxai.explainers import KernelShap
from tabxai.explainers.shap import kernel


def table(n_columns, n_rows=20):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def linear(rows):
    rows = np.asarray(rows)
    return rows @ np.arange(1.0, rows.shape[1] + 1)


def curved(rows):
    return 3 * np.tanh(linear(rows) / rows.shape[1] ** 1.5 * 2) + np.max(np.asarray(rows)[:, :3], axis=1)


def brute_force(model, row, background):
    size = len(row)
    coalitions = np.array(list(product([False, True], repeat=size)))
    worths = np.array([model(np.where(members, row, background)).mean() for members in coalitions])
    values = np.empty(size)
    for player, inside in enumerate(coalitions.T):
        weights = [1 / (size * comb(size - 1, count)) for count in coalitions[~inside].sum(axis=1)]
        values[player] = (worths[inside] - worths[~inside]) @ weights
    return values


def error(values, exact):
    return np.linalg.norm(values - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize(("size", "n_samples"), [(1, None), (2, None), (8, None), (10, 1022), (10, 10**9)])
def test_it_equals_brute_force_when_it_may_enumerate(size, n_samples):
    rows = table(size).round(1)
    explainer = KernelShap(n_samples=n_samples).fit(curved, rows)
    result = explainer.explain(rows[:2])
    np.testing.assert_allclose(
        result.values, [brute_force(curved, row, rows) for row in rows[:2]], atol=1e-12
    )
    np.testing.assert_allclose(result.base, curved(rows).mean(), atol=1e-12)
    assert "all coalitions" in result.note and not explainer.is_random and result.unit == "target"


def test_every_one_of_three_classes_equals_brute_force():
    rows, target = load_iris(return_X_y=True)
    model = GaussianNB().fit(rows, target)
    result = KernelShap().fit(model, rows[::5]).explain(rows[[70] * 3], classes=[0, 1, 2])
    for label, values in enumerate(result.values):
        exact = brute_force(lambda x, label=label: model.predict_proba(x)[:, label], rows[70], rows[::5])
        np.testing.assert_allclose(values, exact, atol=1e-12)
    np.testing.assert_allclose(result.reconstruction, model.predict_proba(rows[[70] * 3]), atol=1e-12)


def test_sampled_values_add_up_and_approach_brute_force():
    rows = table(11)
    exact = [brute_force(curved, row, rows) for row in rows[:2]]
    results = [KernelShap(n_samples=n).fit(curved, rows).explain(rows[:2]) for n in (40, None, 2044)]
    few, default, nearly_all = (error(result.values, exact) for result in results)
    assert nearly_all < 0.002 and default < 0.02 and nearly_all < default < few
    for result in results:
        np.testing.assert_allclose(result.base + result.values.sum(axis=1), curved(rows[:2]), atol=1e-10)


# With 13 features shap's 2,074 coalitions beat ours on a given background, but that is the smaller error.
@pytest.mark.parametrize(("size", "n_training"), [(20, 50), (13, 250)])
def test_its_error_is_no_greater_than_that_of_shap(size, n_training):
    shap = pytest.importorskip("shap")
    rows, training = table(size, 3) + 0.5, table(size, n_training + 3)[3:]
    exact = KernelShap(n_samples=2**13, n_background=n_training).fit(curved, training).explain(rows).values
    np.random.seed(0)  # noqa: NPY002
    peer = shap.KernelExplainer(curved, shap.sample(training, 50))
    theirs = peer.shap_values(rows, l1_reg=False, silent=True)
    assert error(KernelShap().fit(curved, training).explain(rows).values, exact) <= error(theirs, exact) < 0.2


@pytest.mark.parametrize("size", [20, 45, 310])
def test_features_that_all_matter_all_get_their_value(size):
    rows = table(size, 6)
    rows[1, :4] = rows[0, :4]  # a smaller game, which is filled up with stand-ins
    values = KernelShap().fit(linear, rows).explain(rows[0]).values[0]
    assert values.all()
    np.testing.assert_allclose(values, (rows[0] - rows.mean(axis=0)) * np.arange(1, size + 1), atol=1e-8)


def test_all_background_rows_are_used_or_the_note_says_how_many():
    rows = table(3, 1000)
    assert "50 of 1,000 training rows" in KernelShap().fit(linear, rows).explain(rows[0]).note
    result = KernelShap(n_background=5000).fit(linear, rows).explain(rows[0])
    assert "1,000 of 1,000" in result.note
    np.testing.assert_allclose(result.values[0], (rows[0] - rows.mean(axis=0)) * [1, 2, 3], atol=1e-12)


def test_the_default_background_shrinks_on_wide_data_and_says_so():
    rows = table(400, 60)
    assert "22 of 60 training rows as background, and up to 1,824" in KernelShap().fit(linear, rows)._note


def test_the_chosen_background_stands_for_the_training_rows_better_than_a_random_one():
    rows, target = load_breast_cancer(return_X_y=True)
    rows = (rows[:, :6] - rows[:, :6].mean(axis=0)) / rows[:, :6].std(axis=0)
    model, some = LogisticRegression().fit(rows, target), rows[::100]
    exact = KernelShap(n_background=len(rows)).fit(model, rows).explain(some).values
    chosen = [KernelShap(random_state=seed).fit(model, rows) for seed in range(8)]
    random = [
        KernelShap().fit(model, np.random.default_rng(seed).permutation(rows)[:50]) for seed in range(8)
    ]
    ours, theirs = (
        np.mean([error(each.explain(some).values, exact) for each in way]) for way in (chosen, random)
    )
    assert ours < theirs / 2


def test_categories_missing_values_and_constant_columns():
    frame = pd.DataFrame({"ward": list("abca"), "dose": [1, np.nan, 3, 4], "constant": 4.0, "empty": np.nan})

    def model(rows):
        return 0.8 * ((rows["ward"] == "b") & rows["dose"].isna())

    result = KernelShap().fit(model, frame).explain(frame.iloc[[1]])
    np.testing.assert_allclose([*result.values[0, :2], result.base[0]], [0.3, 0.3, 0.2], atol=1e-15)
    assert result.values[0, 2:].tolist() == [0, 0] and result.unit == "probability"


def test_a_feature_that_no_tree_splits_on_gets_exactly_zero():
    rows = table(40, 200)
    tree = DecisionTreeRegressor(max_depth=5, random_state=0).fit(rows, linear(rows))
    values = KernelShap().fit(tree, rows).explain(rows[:3]).values
    assert values.any() and not values[:, tree.feature_importances_ == 0].any()
    stump = DecisionTreeRegressor().fit(rows, np.full(200, 3.0))
    assert not KernelShap().fit(stump, rows).explain(rows[:3]).values.any()


def test_small_blocks_of_predictions_give_the_same_values(monkeypatch):
    rows = table(12)
    whole = KernelShap().fit(curved, rows).explain(rows[:2]).values
    monkeypatch.setattr(kernel, "_CELLS_PER_PREDICTION", 12 * 100)
    monkeypatch.setattr(kernel, "_COALITIONS_AT_ONCE", 1000)
    np.testing.assert_allclose(KernelShap().fit(curved, rows).explain(rows[:2]).values, whole, atol=1e-13)


def test_too_few_samples_are_raised_openly():
    assert "n_samples=5 was raised" in KernelShap(n_samples=5).fit(linear, table(9)).explain(table(9)[0]).note


@pytest.mark.parametrize("options", [{"n_samples": 0}, {"n_samples": 10**9}, {"n_background": 0.5}])
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        KernelShap(**options).fit(linear, table(30))


def test_very_wide_data_is_refused():
    with pytest.raises(NotApplicableError, match="up to 3,000 features; got 3,001"):
        KernelShap().fit(linear, table(3001, 4))
