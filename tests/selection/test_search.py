from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.ofee_literal import LiteralJudge, lists_of, literal_set
from tabxai import OFEE, TabxaiWarning
from tabxai.selection.ensemble import Ensemble
from tabxai.selection.folds import Folds, partings
from tabxai.selection.measures import combined, on_front, stability
from tabxai.selection.sample import sample_of

pytestmark = pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
seeds = st.integers(0, 10_000)


def problem(seed=0, features=12, rows=120):
    return make_classification(rows, features, n_informative=3, class_sep=1.5, flip_y=0.05, random_state=seed)


def chosen(selector):
    return selector.candidates_.query("chosen").iloc[0]


@given(seeds, st.integers(1, 60), st.floats(0.05, 0.95), st.integers(1, 3), st.sampled_from([0, 0, 1, 7]))
def test_the_ensemble_is_the_literal_loop(seed, max_features, fraction, votes, drop):
    lists = [np.random.default_rng([seed, at]).permutation(49) for at in range(3)]
    ensemble = Ensemble(np.argsort(lists, axis=1) + 1, np.ones(49, dtype=bool), np.arange(0))
    found = ensemble.cut(max_features, fraction, votes, drop)
    kept = [] if found is None else sorted(ensemble.members(found))
    assert kept == literal_set(
        [ranked.tolist() for ranked in lists], max_features + 1, fraction, votes, drop=drop
    )
    for candidate in ensemble.every(votes, 48):
        again = ensemble.cut(ensemble.size(candidate), ensemble.keep_fraction(candidate), votes)
        assert again == candidate


@settings(max_examples=8)
@given(seeds, st.integers(6, 30))
def test_the_exact_search_is_at_least_as_good_as_every_point_of_the_literal_loop(seed, n_features):
    X, y = problem(seed, n_features, rows=70)
    selector = OFEE(profile="paper").fit(X, y)
    lists, judge = lists_of(selector), LiteralJudge(X, y, *partings(sample_of(X, y), None, 0)[0])
    points = product(range(2, 32), np.linspace(0.1, 0.9, 17), (1, 2, 3))
    best = max(judge.score(list(kept)) for kept in {tuple(literal_set(lists, *point)) for point in points})
    ours = judge.score(selector.get_support(indices=True).tolist())
    assert ours >= best - 1e-12
    assert chosen(selector)["score"] == pytest.approx(ours)


@settings(max_examples=12)
@given(
    seeds,
    st.sampled_from(["standard", "paper"]),
    st.sampled_from([{}, {"keep_fraction": 0.7}, {"drop_count": 2}, {"max_features": 5}, {"min_votes": 2}]),
)
def test_the_reported_settings_give_the_chosen_set(seed, profile, fixed):
    X, y = problem(seed, rows=60)
    selector = OFEE(profile=profile, **fixed).fit(X, y)
    found, kept = selector.settings_, selector.get_support(indices=True).tolist()
    assert fixed.items() <= found.items()
    again = OFEE(profile=profile, **found).fit(X, y)
    assert again.get_support(indices=True).tolist() == kept
    assert again.candidates_.empty
    if len(kept) < 12:
        cut = found["max_features"] + 1, found.get("keep_fraction"), found["min_votes"]
        assert literal_set(lists_of(selector), *cut, drop=found.get("drop_count", 0)) == kept
    assert (selector.features_["votes"] >= found["min_votes"]).tolist() == selector.get_support().tolist()


def test_each_fold_ranks_and_imputes_for_itself():
    X, y = problem(features=20)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    model = LogisticRegression(C=1e4, tol=1e-10, max_iter=1000)
    found = OFEE(filters=["anova"], model=model, max_features=4).fit(X, y).candidates_.set_index("length")
    predicted = np.empty_like(y)
    for train, test in partings(sample_of(X, y), 5, 0):
        filled = np.where(np.isnan(X), np.nanmedian(X[train], axis=0), X)
        top = np.argsort(-np.abs(np.corrcoef(filled[train].T, y[train])[-1, :-1]))[:4]
        predicted[test] = model.fit(filled[train][:, top], y[train]).predict(filled[test][:, top])
    assert found.loc[4, "performance"] == pytest.approx(balanced_accuracy_score(y, predicted))


def test_the_compiled_tree_and_scikit_learns_score_well_pruned_candidates_alike():
    X, y = problem(rows=300)
    quick = OFEE(performance="accuracy", max_features=4).fit(X, y).candidates_
    pruning = quick["pruning"].max()
    slow = OFEE(performance="accuracy", max_features=4, model=DecisionTreeClassifier(ccp_alpha=pruning)).fit(
        X, y
    )
    columns = ["length", "size", "performance"]
    np.testing.assert_allclose(quick.query("pruning == @pruning")[columns], slow.candidates_[columns])


def test_grid_random_and_a_users_optimizer_look_up_the_exact_searchs_scores():
    X, y = problem(features=40)
    exact, key, seen = OFEE().fit(X, y), ["min_votes", "length", "pruning"], []

    def optimizer(objective):
        seen.extend(objective(*point) for point in [(3, 0.5, 1), (20, 0.8, 2), (1, 0.01, 3)])

    for kind in ("grid", "random", optimizer):
        other = OFEE(optimizer=kind).fit(X, y)
        scores = other.candidates_.set_index(key)["score"]
        assert scores.tolist() == exact.candidates_.set_index(key)["score"][scores.index].tolist()
    assert seen[2] == -np.inf
    assert chosen(other)["score"] == max(seen)


def test_max_loss_bounds_what_is_given_up():
    X, y = make_classification(400, 10, n_informative=6, class_sep=2, random_state=0)
    strict, free = OFEE().fit(X, y), OFEE(max_loss=1).fit(X, y)
    assert chosen(strict)["performance"] >= strict.baseline_["to_match"] > chosen(free)["performance"]
    assert chosen(free)["size"] < chosen(strict)["size"]
    with pytest.warns(TabxaiWarning, match="No set of features came within max_loss"):
        cramped = OFEE(max_features=1).fit(X, y)
    assert chosen(cramped)["performance"] == cramped.candidates_["performance"].max()


def test_the_performance_to_match_is_that_of_the_best_pruning_on_all_features():
    X, y = problem(rows=200)
    selector = OFEE(force=range(12)).fit(X, y)
    assert selector.baseline_["to_match"] == selector.candidates_["performance"].max()
    assert selector.baseline_["to_match"] > selector.baseline_["performance"]


@pytest.mark.parametrize("seed", range(2))
def test_five_informative_columns_among_500(seed):
    random = np.random.default_rng(seed)
    y, X = random.integers(2, size=300), random.normal(size=(300, 500))
    informative = random.choice(500, 5, replace=False)
    X[:, informative] += 2 * y[:, None]
    assert set(OFEE().fit(X, y).get_support(indices=True)) <= set(informative)


@pytest.mark.parametrize("model", ["svm", "lasso", KNeighborsClassifier(), lambda k: KNeighborsClassifier(k)])
def test_size_is_weights_for_linear_models_and_features_for_others(model):
    X, y = problem()
    selector = OFEE(model=model, filters=["anova"], max_features=6).fit(X, y)
    table = selector.candidates_
    assert ((table["size"] < table["n_features"]).any()) == (model == "lasso")
    full = selector.baseline_["size"]
    np.testing.assert_allclose(table["explainability"], full / (full + table["size"]))


def test_a_users_functions_are_used():
    X, y = problem()
    selector = OFEE(
        filters=[lambda X, y: np.arange(X.shape[1])],
        performance=lambda model, X, y: roc_auc_score(y, model.predict_proba(X)[:, 1]),
        explainability=lambda model, X, y: float(X.shape[1] == 3),
        combiner=lambda performance, explainability: explainability,
        profile="paper",
    )
    assert selector.fit(X, y).get_support(indices=True).tolist() == [9, 10, 11]


@pytest.mark.parametrize("measure", ["simplicity", "robustness", "consistency"])
def test_the_benchmarks_metrics_as_explainability(measure):
    X, y = problem()
    selector = OFEE(explainability=measure, filters=["anova"], max_features=5, profile="paper").fit(X, y)
    values = selector.candidates_["explainability"]
    assert values.dropna().between(0, 1).all()
    assert values.nunique() > 1
    if measure == "simplicity":
        assert values.idxmax() == 0  # one feature
    if measure == "consistency":
        assert np.isnan(values[0]) and selector.get_support().sum() > 1  # one feature has no correlation


def test_stability_on_paper():
    found = stability([np.array([0, 1]), np.array([0, 2]), np.array([0, 1])], 10)
    # Shares 1, 2/3, 1/3: the mean variance is (3/2)(4/9)/10, against 0.2 × 0.8.
    assert found == pytest.approx(
        {"stability": 5 / 9, "stability_chance": 0.4 / 3.6, "nogueira": 1 - (1 / 15) / 0.16}
    )


def test_keeping_everything_is_called_trivially_stable():
    X, y = problem()
    with pytest.warns(TabxaiWarning, match="no more stable than chance"):
        OFEE(explainability="stability", keep_fraction=1.0).fit(X, y)


def test_portions_grow_and_groups_stay_together():
    X, y = problem()
    groups = np.arange(120) // 3
    folds = Folds(sample_of(X, y, groups), profile="standard", seed=0)
    assert [len(portion.train) for portion in folds.portions] == [24, 48, 72, 96, 120]
    assert set(folds.portions[0].train) < set(folds.portions[1].train)
    assert not any(set(groups[fold.train]) & set(groups[fold.test]) for fold in folds.scoring)


def test_combiners_and_the_front_on_paper():
    pair = np.array([0.9]), np.array([0.3])
    found = [combined(name, 0.75, *pair)[0] for name in ("harmonic", "weighted", "arithmetic")]
    assert found == pytest.approx([0.45, 0.6, 0.6])
    performance, explainability = np.array(
        [[0.9, 0.8, 0.8, 0.8, 0.5, 1.0], [0.2, 0.6, 0.6, 0.5, 0.6, np.nan]]
    )
    assert on_front(performance, explainability).tolist() == [True, True, True, False, False, False]
