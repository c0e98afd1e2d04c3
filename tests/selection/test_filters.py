import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import feature_selection
from sklearn.preprocessing import minmax_scale, scale

from tabxai import OFEE
from tabxai.selection import filters
from tabxai.selection.filters import FILTERS, ranks_of, scores_of

NAMES = ["chi2", "anova", "mutual_info", "mrmr", "relieff"]


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    y = random.integers(3, size=150)
    return random.normal(size=(150, 8)) + y[:, None] * np.linspace(0, 1, 8), y


def numbers(X):
    return np.zeros(X.shape[1], dtype=bool)


def ranks(X, y, name, profile="standard"):
    selector = OFEE(filters=[name], max_features=X.shape[1], keep_fraction=1.0, min_votes=1, profile=profile)
    return selector.fit(X, y).features_[f"rank_{name}"].tolist()


def test_anova_and_the_paper_chi2_equal_scikit_learn(data):
    X, y = data
    np.testing.assert_allclose(
        filters.anova(X, y, is_category=numbers(X)), feature_selection.f_classif(X, y)[0]
    )
    expected = feature_selection.chi2(minmax_scale(X), y)[0]
    np.testing.assert_allclose(filters.scaled_chi2(X, y, is_category=numbers(X)), expected)


def test_mutual_information_equals_scikit_learn_on_the_same_jittered_input(data):
    X, y = data[0].round(1), data[1]
    scaled = scale(X, with_mean=False)
    noise = np.random.RandomState(0).standard_normal(X.shape)
    jittered = scaled + 1e-10 * np.maximum(1, np.abs(scaled).mean(axis=0)) * noise
    expected = feature_selection.mutual_info_classif(X, y, random_state=0)
    np.testing.assert_allclose(filters.mutual_info(jittered, y, is_category=numbers(X)), expected, atol=1e-12)


def test_chi2_is_the_contingency_test_on_quintiles(data):
    X, y = data
    tables = [pd.crosstab(pd.qcut(values, 5), y) for values in X.T]
    expected = [-np.log(stats.chi2_contingency(table).pvalue) for table in tables]
    np.testing.assert_allclose(filters.chi2(X, y, is_category=numbers(X)), expected)


def test_chi2_keeps_columns_apart_where_the_p_value_underflows():
    y = np.arange(6000) % 2
    X = np.column_stack([np.where(np.arange(6000) < flipped, 1 - y, y) for flipped in (600, 60)]).astype(
        float
    )
    deviates = np.sqrt(6000) * np.array([0.8, 0.98])
    expected = -np.log(2) - stats.norm.logsf(deviates)
    np.testing.assert_allclose(filters.chi2(X, y, is_category=numbers(X)), expected, rtol=1e-8)


def test_anova_gives_a_two_level_category_the_score_of_the_same_numbers(data):
    X, y = (data[0][:, [5, 5]] > 0).astype(float), data[1]
    as_number, as_category = filters.anova(X, y, is_category=np.array([False, True]))
    assert as_category == pytest.approx(as_number)
    assert as_number == pytest.approx(-np.log(feature_selection.f_classif(X, y)[1][0]))


def test_the_f_tests_tail_goes_on_where_the_p_value_underflows():
    ratio, below = np.array([100.0, 2000.0, 9000.0]), 5000.0
    exact = below / 2 * np.log1p(2 * ratio / below)  # with two degrees of freedom above
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(filters._f_evidence(ratio, 2.0, below), exact)


@pytest.mark.parametrize("name", NAMES[:4])
def test_flipping_a_column_or_renaming_categories_changes_no_rank(data, name):
    X, y = data
    frame = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(rare=(X[:, 6] > 2.3) * 1, ward=pd.cut(X[:, 4], 4, labels=list("abcd")))
    )
    changed = frame.assign(
        rare=1 - frame["rare"], ward=frame["ward"].astype(str).map(dict(zip("abcd", "zaym", strict=True)))
    )
    assert ranks(changed, y, name) == ranks(frame, y, name)


@pytest.mark.parametrize("profile", ["standard", "paper"])
@pytest.mark.parametrize("name", NAMES)
def test_a_constant_ranks_last_and_a_perfect_column_first(data, name, profile):
    X, y = data
    found = ranks(np.column_stack([np.full(len(y), 0.1), X, (y == 1) * 0.3]), y == 1, name, profile)
    assert (found[0], found[-1]) == (10, 1)


@pytest.mark.parametrize("name", NAMES[:3])
def test_a_category_is_judged_whatever_its_order_and_many_levels_are_no_advantage(name):
    random = np.random.default_rng(1)
    ward = random.integers(3, size=300)
    y = (ward == 1) ^ (random.random(300) < 0.25)
    frame = pd.DataFrame(
        {"code": random.integers(100, size=300).astype(str), "noise": random.normal(size=300)}
    )
    assert ranks(frame.assign(ward=ward.astype(str)), y, name)[2] == 1


@pytest.mark.parametrize("name", NAMES)
def test_sparse_input_gives_the_same_scores(data, name):
    X, y = np.maximum(data[0], 0), data[1]
    found = [
        scores_of(FILTERS.load(name), name, form, y, numbers(X), 0) for form in (X, sparse.csc_matrix(X))
    ]
    np.testing.assert_array_equal(*found)


def test_mrmr_passes_over_a_copy():
    random = np.random.default_rng(0)
    strong, weak = random.normal(size=(2, 400))
    X, y = np.column_stack([strong, strong * 2, weak]), 2 * strong + weak > 0
    assert (ranks(X, y, "anova"), ranks(X, y, "mrmr")) == ([1, 2, 3], [1, 3, 2])


def test_relieff_finds_an_interaction():
    X = np.random.default_rng(0).normal(size=(400, 12))
    found = ranks(X, X[:, 4] * X[:, 9] > 0, "relieff")
    assert {found[4], found[9]} == {1, 2}


def test_relieff_on_paper():
    # Every row's own class is 0.2 away in the first column and 1 in the second; the other class 0.8 and 0.5.
    X, y = np.array([[0, 0], [0.2, 1], [0.8, 0], [1, 1]]), np.array([0, 0, 1, 1])
    assert scores_of(FILTERS.load("relieff"), "", X, y, numbers(X), 0) == pytest.approx([0.6, -0.5])


def test_ties_go_to_the_earlier_column_and_nan_comes_before_constants_only():
    varies = np.array([False, True, True, True, True])
    assert ranks_of(np.array([np.nan, 0.3, 0.1 + 0.2, np.inf]), varies).tolist() == [5, 4, 2, 3, 1]
