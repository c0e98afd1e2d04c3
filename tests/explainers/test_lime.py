"""LIME on cases whose answer is known, and against scikit-learn's ridge on its own samples."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, Ridge

from tabxai.core.errors import InputError, TabxaiWarning
from tabxai.explainers import Lime
from tabxai.explainers.hooks import Batch
from tabxai.explainers.lime import surrogate
from tabxai.explainers.lime.sampling import kernel_weights
from tabxai.explainers.lime.surrogate import Neighbourhood, fit_surrogates


def table(n_columns, n_rows=400):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def curved(rows):
    rows = np.asarray(rows)
    return 3 * rows[:, 0] + rows[:, 1] * rows[:, 2] - np.abs(rows[:, 3])


def ridge_twin(same, target, weights, count):
    def fit(columns, alpha):
        return Ridge(alpha=alpha, solver="svd").fit(same[:, columns], target, sample_weight=weights)

    chosen = list(range(same.shape[1]))
    if count > 6:
        chosen = np.argsort(-np.abs(fit(chosen, 0.01).coef_))[:count]
    else:
        free, chosen = chosen, []
        for _ in range(count):
            trials = [[*chosen, column] for column in free if column not in chosen]
            chosen = max(trials, key=lambda trial: fit(trial, 0).score(same[:, trial], target, weights))
    return sorted(chosen), fit(sorted(chosen), 1)


@pytest.mark.parametrize(("n_columns", "n_samples"), [(12, 300), (70, 40)])
@pytest.mark.parametrize("count", [1, 4, 7, 12])
def test_surrogates_equal_scikit_learns_selection_and_ridge(monkeypatch, n_columns, n_samples, count):
    monkeypatch.setattr(surrogate, "_MOST_IN_GRAM", 20)  # so that 70 columns take the way of wide data
    rng = np.random.default_rng(count)
    samples = rng.integers(3, size=(n_columns, n_samples), dtype=np.uint16)
    states = rng.integers(3, size=n_columns, dtype=np.uint16)
    same = np.vstack([np.ones(n_columns), states == samples.T])
    targets = rng.normal(size=(2, n_columns)) @ same.T + rng.normal(size=(2, n_samples + 1))
    around = Neighbourhood(samples, targets[:, 1:].copy(), states, targets[:, 0].copy())
    ours = fit_surrogates([around], kernel_weights(n_columns), count)
    weights = np.sqrt(np.exp(-(1 - same).sum(axis=1) / (0.75**2 * n_columns)))
    for output, target in enumerate(targets):
        chosen, ridge = ridge_twin(same, target, weights, count)
        assert ours.features[0, output].tolist() == chosen
        np.testing.assert_allclose(ours.weights[0, output], ridge.coef_, rtol=0, atol=1e-9)
        assert ours.at_row[0, output] == pytest.approx(ridge.predict(same[:1, chosen])[0], abs=1e-9)


def test_a_category_and_a_missing_value_are_states():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ward": rng.choice(list("abc"), 300), "dose": rng.normal(size=300)})
    frame = frame.assign(constant=4.0, empty=np.nan)
    frame.loc[:59, "dose"], frame.loc[0, "ward"] = np.nan, "b"

    def model(rows):
        assert (
            set(rows["ward"]) <= set("abc") and (rows["constant"] == 4).all() and rows["empty"].isna().all()
        )
        return 0.1 + 0.5 * (rows["ward"] == "b") + 0.2 * rows["dose"].isna()

    result = Lime().fit(model, frame).explain(frame.head(1))
    np.testing.assert_allclose([*result.values[0, :2], result.base[0]], [0.5, 0.2, 0.1], atol=0.002)
    assert result.values[0, 2:].tolist() == [0, 0]
    assert [line.text for line in result.describe(0)] == ["ward = b", "dose = missing"]


def test_one_missing_training_cell_changes_little():
    rows = table(4)
    holed = rows.copy()
    holed[7, 0] = np.nan
    whole, with_hole = (
        Lime().fit(lambda x: curved(np.nan_to_num(x)), training).explain(rows[:5]).values
        for training in (rows, holed)
    )
    np.testing.assert_allclose(with_hole, whole, atol=0.05 * np.abs(whole).max())


def test_a_bin_of_no_width_is_sampled_at_its_value():
    training = np.column_stack([np.repeat([5.0, 9.0], [60, 40]), table(1, 100)])
    result = Lime().fit(lambda rows: 2 * np.asarray(rows)[:, 0], training).explain(training[[0, -1]])
    np.testing.assert_allclose(result.values[:, 0], [-8, 8], atol=0.02)


def test_one_feature_and_regression():
    rows = np.arange(100.0)[:, None]
    result = Lime().fit(LinearRegression().fit(rows, 2 * rows[:, 0]), rows).explain(rows[-1:])
    assert (result.unit, result.classes, result.cap) == ("target", None, None)
    # The top quarter has the mean 87, the rest 37.
    np.testing.assert_allclose([result.values[0, 0], result.base[0]], [100, 74], atol=2.5)


def test_each_class_has_its_surrogate_and_they_add_up_to_one():
    rows, target = load_iris(return_X_y=True)
    model = RandomForestClassifier(10, random_state=0).fit(rows, np.array(list("abc"))[target])
    lime, some = Lime(n_samples=500).fit(model, rows), rows[[0, 60, 140]]
    default, each = lime.explain(some), [lime.explain(some, classes=label) for label in "abc"]
    assert default.classes.tolist() == list("abc")
    np.testing.assert_array_equal(default.values, [result.values[at] for at, result in enumerate(each)])
    np.testing.assert_allclose(sum(result.values for result in each), 0, atol=1e-12)
    at_rows = np.column_stack([result.base + result.values.sum(axis=1) for result in each])
    np.testing.assert_allclose(default.reconstruction, at_rows, atol=1e-12)
    assert default.reconstruction.argmax(axis=1).tolist() == [0, 1, 2]


def test_the_other_of_two_classes_is_the_mirror_image():
    rows = table(3)
    lime = Lime(n_samples=500).fit(lambda x: 1.0 * (np.asarray(x)[:, 0] > 0), rows)
    second, first = lime.explain(rows[:4]), lime.explain(rows[:4], classes=0)
    np.testing.assert_array_equal(np.sign(second.values[:, 0]), np.sign(rows[:4, 0]))
    np.testing.assert_array_equal(first.values, -second.values)
    np.testing.assert_allclose(first.base, 1 - second.base, atol=1e-12)


@pytest.mark.parametrize(("n_columns", "n_samples"), [(30, 5000), (320, 5000), (2100, 600)])
def test_ten_features_at_the_most_and_those_that_matter_come_first(n_columns, n_samples):
    rows, used = table(n_columns, 100), [2, n_columns - 1]
    row = np.where(np.isin(np.arange(n_columns), used), 2.0, rows[0])
    result = Lime(n_samples=n_samples).fit(lambda x: np.asarray(x)[:, used].sum(axis=1), rows).explain(row)
    assert result.cap == np.count_nonzero(result.values) == 10
    assert sorted(np.argsort(-result.values[0])[:2]) == used


def test_a_constant_model_gets_exact_zeros():
    result = Lime(n_samples=200).fit(lambda rows: np.full(len(rows), 7.1), table(12)).explain(table(12)[:2])
    assert not result.values.any() and result.base.tolist() == [7.1, 7.1]


def test_a_bin_without_training_rows_is_warned_of():
    frame = pd.DataFrame({"ward": list("ab") * 20, "dose": np.arange(40.0), "age": np.arange(40.0)})
    lime = Lime(n_samples=200).fit(lambda rows: rows["age"] ** 2, frame)
    with pytest.warns(TabxaiWarning, match="In 2 of 3 rows, 'ward', 'dose' is in a bin that holds no"):
        lime.explain(pd.DataFrame({"ward": list("abc"), "dose": [np.nan, 3, 4], "age": 5.0}))


def neighbour_errors(model, rows, **options):
    lime = Lime(**options).fit(model, rows)
    return lime._neighbour_error(Batch(rows[:40], np.zeros(40, dtype=int)), lime.explain(rows[:40]))


@pytest.mark.parametrize("options", [{"n_samples": 10}, {"n_samples": 50}, {"kernel_width": 0.3}])
def test_few_samples_or_a_narrow_kernel_do_not_look_better_on_fresh_neighbours(options):
    assert neighbour_errors(curved, table(8), **options).mean() > neighbour_errors(curved, table(8)).mean()


def test_the_error_on_fresh_neighbours_is_what_the_surrogate_cannot_express():
    rows = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]] * 10)
    assert neighbour_errors(lambda x: 5 * np.asarray(x).sum(axis=1), rows).max() < 0.01
    # The best plane misses each corner of a product by a quarter, in inverse proportion to its weight.
    weights = np.exp(-np.array([0, 1, 1, 2]) / (2 * 0.75**2 * 2))
    expected = 4 * 8 / (weights.sum() * (1 / weights).sum())
    np.testing.assert_allclose(neighbour_errors(lambda x: 8 * np.prod(x, axis=1), rows), expected, rtol=0.05)


def test_the_model_is_asked_about_32_pools_however_many_rows_there_are():
    asked = []

    def model(rows):
        asked.extend(np.setdiff1d(np.asarray(rows)[:, 0], table(4, 900)))
        return curved(rows)

    lime = Lime(n_samples=1001).fit(model, table(4))
    lime.explain(table(4, 500))
    lime.explain(table(4, 900))
    assert len(asked) == 32 * 1000


@pytest.mark.parametrize(
    "options",
    [{"n_samples": 1}, {"n_samples": 2.5}, {"n_features": 0}, {"kernel_width": 0}, {"kernel_width": np.nan}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Lime(**options).fit(curved, table(4))
