import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from tabxai.core.errors import InputError, NotApplicableError
from tabxai.core.explanations.rules import Rules
from tabxai.explainers import Anchors
from tabxai.explainers.anchors import arena
from tabxai.explainers.hooks import Batch

published_search = partial(Anchors, search="published")


@pytest.fixture(scope="module")
def forest():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 5))
    y = X[:, 0] + X[:, 1] * X[:, 2] + 0.5 * X[:, 3] > 0
    return RandomForestClassifier(15, random_state=0).fit(X[:250], y[:250]), X[:250], X[250:]


def on_array(condition):
    return lambda rows: condition(np.asarray(rows)).astype(float)


def assert_same(rules, others):
    for name, values in rules._arrays().items():
        np.testing.assert_array_equal(values, getattr(others, name), err_msg=name)


def assert_each_holds_for_its_row(rules):
    assert all(rules._holds(row, rules.rows[row : row + 1])[0] for row in range(len(rules)))


def exact_precision(rules, row, training, decide):
    """Over every training row and every way to redraw its cells that break the rule."""
    total = 0.0
    for source in training:
        options = [[value] for value in source]
        for feature in np.flatnonzero(rules.used[row]):
            column, low, high = training[:, feature], rules.lower[row, feature], rules.upper[row, feature]
            if not low < source[feature] <= high:
                options[feature] = column[(column > low) & (column <= high)]
        total += np.mean(decide(np.array(list(itertools.product(*options)))) == rules.class_index[row])
    return total / len(training)


@pytest.mark.parametrize("max_samples", [None, 10_000])
def test_precision_and_coverage_against_brute_force(max_samples):
    """The samples that a rule inherits are unbiased only if columns are independent, as in a full grid.

    Under a budget the winners are verified on new samples, so any table will do.
    """
    decide = on_array(lambda X: X @ [1.0, 0.8, 0.6] > 0)
    training, test = np.random.default_rng(1).normal(size=(2, 32, 3))
    if max_samples is None:
        training = np.array(list(itertools.product([-1.3, -0.4, 0.5, 1.2], repeat=3)))
        test = training[::2]
    rules = published_search(threshold=0.9, max_samples=max_samples).fit(decide, training).explain(test)
    exact = np.array([exact_precision(rules, row, training, decide) for row in range(len(test))])
    assert np.abs(rules.precision - exact).mean() < 0.025
    assert abs((rules.precision - exact).mean()) < 0.015
    assert (exact[rules.met] > 0.85).mean() >= 0.9  # the promise of delta = 0.1
    inside = (training > rules.lower[:, None]) & (training <= rules.upper[:, None])
    np.testing.assert_allclose(rules.coverage, inside.all(axis=2).mean(axis=1), atol=4 * 0.5 / 100)
    assert (rules.n_predicates >= rules.used.sum(axis=1)).all()


@pytest.mark.parametrize("max_samples", [None, 10_000])
def test_without_reuse_the_precision_is_that_of_fresh_samples_also_for_correlated_columns(max_samples):
    random = np.random.default_rng(2)
    X = random.normal(size=(60, 1)) + 0.2 * random.normal(size=(60, 3))
    decide, training, test = on_array(lambda X: X.sum(axis=1) > 0), X[:32], X[32:]

    def excess(**options):
        rules = published_search(**options).fit(decide, training).explain(test)
        exact = np.array([exact_precision(rules, row, training, decide) for row in range(len(test))])
        return rules.precision - exact, exact[rules.met]

    gaps, accepted = excess(reuse_samples=False, max_samples=max_samples)
    assert np.abs(gaps).max() < 4 * 0.5 / np.sqrt(500)
    assert abs(gaps.mean()) < 0.01
    assert len(accepted) > len(test) / 2
    assert accepted.min() > 0.9
    assert excess()[0].mean() > 0.03


def test_rules_read_in_the_users_words():
    X = pd.DataFrame(
        itertools.product(["No", "Yes"], [30, 45, 45, 50, 58, 58, 70, 80]), columns=["Polyuria", "Age"]
    ).assign(Age=lambda table: table["Age"].replace(50, 58))

    def model(table):
        return ((table["Polyuria"] == "Yes") & (table["Age"] > 45) & (table["Age"] <= 58)).to_numpy(float)

    rules = (
        published_search().fit(model, X).explain(pd.DataFrame({"Polyuria": ["Yes", "No"], "Age": [52, 52]}))
    )
    assert rules.text == ["Polyuria = Yes AND 45 < Age <= 58", "Polyuria = No"]
    assert [line.text for line in rules.describe(0)] == [
        "IF Polyuria = Yes",
        "AND 45 < Age <= 58",
        "THEN 1",
        "(unverified precision 100%; it covers 3 of 16 training rows)",
    ]
    assert rules.to_frame()[["precision", "met", "cut_short"]].to_numpy().tolist() == [[1, True, False]] * 2


@pytest.mark.parametrize("options", [{}, {"beam_width": 3}, {"max_samples": 2000}, {"reuse_samples": False}])
def test_any_batch_order_thread_or_earlier_threshold_gives_the_same_bits(forest, options, monkeypatch):
    model, training, test = forest
    whole = published_search(**options).fit(model, training).explain(test)
    explainer = published_search(threshold=0.8, **options).fit(model, training)
    explainer.explain(test)
    explainer.threshold = 0.95
    assert_same(whole._take(slice(None, None, -1)), explainer.explain(test[::-1]))

    monkeypatch.setattr(arena, "_CACHE_WORDS", 300)  # so that the threads overwrite each other's entries
    monkeypatch.setattr(arena, "_MOST_SLOTS", 7)
    monkeypatch.setattr(arena, "MOST_CELLS", 1500)
    explainer = pickle.loads(pickle.dumps(explainer))
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(explainer.explain, np.split(test[:40], [1, 20])))
    assert_same(whole._take(slice(40)), Rules._concatenate(parts))


def test_each_seed_and_pass_draws_its_own_samples(forest):
    model, training, test = forest
    explainer = published_search().fit(model, training)
    first = explainer.explain(test[:30])
    others = [
        explainer.explain_batch(Batch(first.rows, first.class_index, name))
        for name in ("perturbed", "repeated")
    ]
    others.append(published_search(random_state=1).fit(model, training).explain(test[:30]))
    for one, other in itertools.combinations([first, *others], 2):
        assert (one.precision != other.precision).mean() > 0.5


def test_a_second_threshold_reuses_the_samples(forest):
    model, training, test = forest
    asked = []

    def counted(X):
        asked.append(len(X))
        return model.predict_proba(X)

    explainer = published_search().fit(counted, training)
    explainer.explain(test[:20])
    first, explainer.threshold = sum(asked), 0.9
    explainer.explain(test[:20])
    assert sum(asked) - first < first / 4


def test_the_beam_width_reaches_the_search():
    """Greedy growth takes the rare strong column; only a wider beam finds the pair that covers more."""
    X = pd.DataFrame(
        itertools.product([True, False, False, False, False], *[[True, False]] * 2), columns=list("abc")
    )

    def model(table):
        return (table["a"] | table["b"] & table["c"]).to_numpy(float)

    texts = [published_search(beam_width=width).fit(model, X).explain(X.head(1)).text for width in (1, 4)]
    assert texts == [["a = True"], ["b = True AND c = True"]]


def test_every_row_of_iris_gets_a_rule_with_xgboost():
    from xgboost import XGBClassifier

    X, y = load_iris(return_X_y=True, as_frame=True)
    model = XGBClassifier(n_estimators=20, n_jobs=1).fit(X, y)
    rules = published_search().fit(model, X).explain(X)
    assert rules.classes.tolist() == model.predict(X).tolist()
    assert set(rules.classes[rules.met]) == {0, 1, 2}
    assert (rules.precision[rules.met] >= 0.95).all()
    assert_each_holds_for_its_row(rules)


def test_a_rule_that_no_training_row_meets():
    X = np.repeat(np.arange(40.0)[:, None], 2, axis=1)
    rules = published_search().fit(on_array(lambda X: X[:, 0] - X[:, 1] > 19), X).explain([[39, 0]])
    assert rules.text == ["x0 > 29.25 AND x1 <= 9.75"]
    assert (rules.coverage[0], rules.precision[0], rules.met[0]) == (0, 1, True)


def test_a_rule_that_misses_its_threshold_is_flagged():
    """The rare class is every fourth value, which no quartile can single out."""
    X = np.arange(80.0)[:, None]
    rules = published_search().fit(on_array(lambda X: X[:, 0] % 4 == 0), X).explain(X[:8])
    assert not rules.met.any()
    assert not rules.cut_short.any()
    np.testing.assert_allclose(rules.precision, [0.25, 0.75, 0.75, 0.75] * 2, atol=0.06)
    assert rules.describe(0)[-1].text == "(no rule reached a precision of 0.95)"


def test_missing_is_a_state_for_numbers_and_categories():
    X = pd.DataFrame(itertools.product([1, 2, 3, np.nan], ["a", "b", None]), columns=["dose", "ward"])
    rows = pd.DataFrame({"dose": [np.nan, 1], "ward": ["a", None]})
    rules = published_search().fit(lambda table: table.isna().any(axis=1).to_numpy(float), X).explain(rows)
    assert rules.text == ["dose is missing", "ward is missing"]
    np.testing.assert_allclose(rules.coverage, [1 / 4, 1 / 3], atol=0.02)


def test_states_that_training_lacks_use_each_rows_own_value():
    X = pd.DataFrame({"flag": [0.0, 1.0] * 20, "ward": list("aabb") * 10, "empty": np.nan})

    def model(table):
        return ((table["flag"] > 1) | table["flag"].isna() | (table["ward"] == "new")).to_numpy(float)

    rows = pd.DataFrame({"flag": [5, np.nan, 0], "ward": ["a", "a", "new"], "empty": [1, np.nan, 1]})
    rules = published_search().fit(model, X).explain(rows)
    assert rules.text == ["flag > 1", "flag is missing", "ward = new"]
    assert rules.coverage.tolist() == [0, 0, 0]


def test_a_row_with_no_predicate_gets_the_empty_rule_flagged():
    X = np.full((12, 1), np.nan)
    rules = published_search().fit(on_array(lambda X: np.isfinite(X[:, 0])), X).explain([[1.0]])
    assert (rules.text, rules.precision[0], rules.coverage[0], rules.met[0]) == (["always"], 0, 1, False)


@pytest.mark.parametrize("batch_size", [1, 64, 100, 1000])
def test_twelve_rows_of_one_feature(batch_size):
    X = np.arange(12.0)[:, None]
    model = DecisionTreeClassifier().fit(X, X[:, 0] > 5)
    rules = published_search(batch_size=batch_size).fit(model, X).explain(X)
    assert rules.met.all()
    assert (rules.upper[:6] <= 5.5).all()
    assert (rules.lower[6:] >= 5.5).all()


@pytest.mark.parametrize("threshold", [0.9, 0.99, 1])
def test_a_constant_model_needs_no_condition(forest, threshold):
    _, training, test = forest
    rules = (
        published_search(threshold=threshold).fit(lambda X: np.full(len(X), 0.8), training).explain(test[:3])
    )
    assert rules.text == ["always"] * 3
    assert rules.precision.tolist() == rules.coverage.tolist() == [1, 1, 1]


def test_a_budget_bounds_the_samples_and_flags_what_it_stopped():
    random = np.random.default_rng(0)
    training, asked = random.normal(size=(300, 30)), []

    @on_array
    def model(X):
        asked.append(len(X))
        return (X[:, 0] > np.quantile(training[:, 0], 0.75)) | (np.sin(1e4 * X.sum(axis=1)) > 0)

    explainer = published_search(max_samples=4000).fit(model, training)
    rows = random.normal(size=(40, 30))
    rows[:, 0] = [3, -3] * 20
    asked.clear()
    rules = explainer.explain(rows)
    assert sum(asked) < 1.25 * 4000 * 20 + 1000 * 20
    assert rules.met.tolist() == [True, False] * 20
    assert rules.cut_short.tolist() == [False, True] * 20
    assert "4,000 samples" in rules.note
    assert rules.describe(1)[-1].text == "(the search was cut short by its budget)"


def test_a_wide_table_is_screened_and_budgeted_and_says_so():
    X = np.random.default_rng(0).normal(size=(200, 600))
    median = np.median(X[:, 555])
    rules = published_search().fit(on_array(lambda X: X[:, 555] > median), X).explain(X[:10])
    assert np.flatnonzero(rules.used.any(axis=0)).tolist() == [555]
    assert "100 of 600 columns" in rules.note
    assert "budget" in rules.note


def test_a_small_table_has_no_budget(forest):
    model, training, test = forest
    assert published_search().fit(model, training).explain(test[:1]).note == ""


@pytest.mark.parametrize(
    "option",
    [
        {"threshold": 0},
        {"threshold": 95},
        {"beam_width": 0},
        {"delta": 1},
        {"tau": 0},
        {"batch_size": 2.5},
        {"max_samples": 0},
        {"max_samples": "all"},
        {"reuse_samples": "no"},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        published_search(**option)


def test_regression_is_refused():
    from sklearn.linear_model import LinearRegression

    X = np.arange(12.0)[:, None]
    with pytest.raises(NotApplicableError, match="regression"):
        published_search().fit(LinearRegression().fit(X, X[:, 0]), X)
