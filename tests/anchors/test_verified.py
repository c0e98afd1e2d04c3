"""Verified rules, judged by a sampler of their own."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import tabxai
from benchmarks.forests import table
from tabxai.core.rounding import roundest
from tabxai.explainers import Anchors
from tabxai.explainers.anchors.greedy import free_bounds
from tabxai.explainers.anchors.sampler import Sampler
from tabxai.explainers.anchors.stopping import SIZE, StoppingSamples
from tabxai.kernels.anchor_samples import FREE
from tests.support import features_only, quick


def true_precision(rules, model, training, size=10_000):
    random, found = np.random.default_rng(1), []
    for lower, upper, label in zip(rules.lower, rules.upper, rules.classes, strict=True):
        samples = training[random.integers(len(training), size=size)]
        for column in np.flatnonzero(np.isfinite(lower) | np.isfinite(upper)):
            allowed = [value for value in training[:, column] if lower[column] < value <= upper[column]]
            breaks = ~np.isin(samples[:, column], allowed)
            samples[breaks, column] = random.choice(allowed, breaks.sum())
        found.append((model.predict(samples) == label).mean())
    return np.array(found)


def forest(X, y, n_trees=100):
    training, test, outcomes, _ = train_test_split(X, y, test_size=0.3, random_state=42)
    return RandomForestClassifier(n_trees, random_state=42).fit(training, outcomes), training, test


def test_met_rules_keep_their_promise_on_correlated_columns():
    model, training, test = forest(*table("breast-cancer"), n_trees=20)
    rules = Anchors().fit(model, training).explain(test[:40])
    true = true_precision(rules, model, training)
    assert rules.met.mean() > 0.9 and (true[rules.met] >= 0.95).mean() >= 0.95
    assert rules.precision == pytest.approx(true, abs=0.02)
    covered = ((training[:, None] > rules.lower) & (training[:, None] <= rules.upper)).all(axis=2).sum(axis=0)
    assert (
        rules.n_covered.tolist() == covered.tolist()
        and ((test[:40] > rules.lower) & (test[:40] <= rules.upper)).all()
    )
    assert f"it covers {covered[0]} of 398 training rows" in rules.describe(0)[-1].text


def test_the_rule_of_a_known_model_has_no_spare_condition():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"dose": random.integers(10, size=600), "ward": random.choice(list("abc"), 600)})
    X = X.assign(lab=np.where(random.random(600) < 0.3, np.nan, 1.0), noise=random.normal(size=600))

    def model(rows):
        return ((rows["dose"] > 6) & (rows["ward"] == "b") & rows["lab"].isna()) * 0.8 + 0.1

    rules = Anchors().fit(model, X).explain(X[model(X) > 0.5])
    assert set(rules.text) <= {f"dose > {cut} AND ward = b AND lab is missing" for cut in (6, 7, 8)}
    assert (rules.precision == 1).all() and rules.met.all()


def test_a_rule_that_cannot_be_precise_is_not_met():
    X = np.random.default_rng(0).normal(size=(500, 2))
    rules = Anchors().fit(lambda rows: np.asarray(rows)[:, 0] * 1e4 % 1, X).explain(X[:5])
    assert not rules.met.any() and (rules.precision < 0.9).all()


def test_a_rule_depends_on_neither_its_batch_nor_the_other_thresholds():
    X = features_only().select_dtypes("number")
    model = RandomForestClassifier(10, random_state=0).fit(X, features_only()["outcome"])
    together = Anchors().fit(model, X).explain(X[:70])
    alone = Anchors().fit(model, X).explain(X[66:67])
    assert alone.to_frame(index=True).equals(together[66].to_frame(index=True))
    one, three = (
        quick(explainers=explainers, metrics="coverage").explanation("anchors", setting="threshold=0.99")
        for explainers in (Anchors(threshold=0.99), "anchors")
    )
    assert one.to_frame().equals(three.to_frame())


def test_the_samples_of_a_move_are_those_of_the_moved_rule():
    X = np.random.default_rng(0).normal(size=(300, 3))
    fitted = Anchors().fit(DecisionTreeClassifier().fit(X, X.sum(axis=1) > 0), X)
    sampler = Sampler(fitted.context.model, fitted._space(), X[:1], np.array([1]))
    keys, bounds, rows = np.array([7], np.uint64), free_bounds(1, 3), np.array([0])
    bounds[0, :, :2] = [[3, 0], [9, 5]]
    for move in ([0, 0, 5, 7], [0, 1, 0, FREE], [0, 2, 8, 15]):
        moved, outputs = bounds.copy(), sampler.whole(keys, bounds, rows, 200)[0]
        moved[0, :, move[1]] = move[2:]
        for _, samples, changed in sampler.outputs(keys, bounds, np.array([move]), 200):
            outputs[samples] = changed
        assert (outputs == sampler.whole(keys, moved, rows, 200)[0]).all()


@pytest.mark.parametrize("seed", range(3))
def test_giving_up_early_changes_no_answer_of_the_stopping_samples(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(300, 3))
    model = RandomForestClassifier(5, random_state=0).fit(X, X @ [2, 1, 0] > 0)
    fitted, rows = Anchors().fit(model, X), np.arange(12)
    sampler = Sampler(fitted.context.model, fitted._space(), X[rows], np.ones(12, int))
    keys, bounds = random.integers(2**63, size=12, dtype=np.uint64), free_bounds(12, 3)
    bounds[:, 0], bounds[:, 1] = random.integers(4, 16, size=(12, 3)), 19

    def on_all_samples(bounds):
        return sampler.hits(sampler.whole(keys, bounds, rows, SIZE), rows[:, None]).mean(axis=1)

    stopping = StoppingSamples(sampler, keys, 0.9)
    has_stopped = stopping.stop(bounds, rows)
    assert (has_stopped == (on_all_samples(bounds) >= 0.9)).all() and 0 < has_stopped.sum() < 12
    for column in (2, 1, 0):
        moves, freed = np.array([[row, column, 0, FREE] for row in rows[has_stopped]]), bounds.copy()
        freed[:, :, column] = 0, FREE
        (precision, hits), expected = stopping.after(bounds, moves), on_all_samples(freed)[has_stopped]
        assert (precision == np.where(expected >= 0.9, expected, 0)).all()
        stopping.take(bounds, moves[precision > 0], hits[precision > 0])


@pytest.mark.usefixtures("quick_fits_here")
def test_options_of_the_published_search_ask_for_it(tmp_path):
    with pytest.raises(tabxai.InputError, match=r"does not use 'beam_width'.*give search='published'"):
        Anchors(beam_width=2)
    features_only().to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "s.toml").write_text(
        '[[datasets]]\ndata = "a.csv"\ntarget = "outcome"\n[options.anchors]\nbeam_width = 2\nthreshold = 0.9\n'
    )
    results = tabxai.evaluate(tmp_path / "s.toml", models="rf", explainers="anchors", rows=3, refits=0)
    assert not results.explanation("anchors").verified


def test_the_roundest_number_of_a_range():
    low, high = np.array([[47.9, 48.46], [0.0412, 0.058], [-130, -70], [-1, 3], [2.345, 2.345]]).T
    assert roundest(low, high).tolist() == [48, 0.05, -100, 0, 2.345]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["breast-cancer", "diabetes-risk", "retinopathy"])
def test_verified_rules_beat_the_released_search_on_fresh_samples(shared, name):
    if name == "diabetes-risk":
        coded = tabxai.read_table(shared / "data" / "clinical" / "diabetes-risk.xlsx").apply(
            lambda column: column if column.dtype.kind in "if" else column.factorize(sort=True)[0]
        )
        model, training, test = forest(coded.iloc[:, :-1].to_numpy(float), coded.iloc[:, -1])
    else:
        model, training, test = forest(*table(name))
    ours, theirs = (
        Anchors(**options).fit(model, training).explain(test)
        for options in ({"search": "verified"}, {"search": "published", "reuse_samples": False})
    )
    holds = [true_precision(rules, model, training) >= 0.95 for rules in (ours, theirs)]
    for rules, own in zip((ours, theirs), holds, strict=True):
        print(
            name,
            *(
                f"{part.mean():.3f}"
                for part in (rules.met, own[rules.met], own, rules.used.sum(1), rules.coverage)
            ),
        )
    assert holds[0][ours.met].mean() >= 0.95 and holds[0].sum() >= holds[1].sum()
    if name == "breast-cancer":
        assert ours.used.sum() < theirs.used.sum() and ours.coverage.mean() >= 1.5 * theirs.coverage.mean()


def test_rules_reach_into_the_tail_and_print_large_bounds_whole():
    from sklearn.tree import DecisionTreeClassifier

    days = 20_240_000 + np.arange(1600.0)[:, None]
    model = DecisionTreeClassifier().fit(days, days[:, 0] > 20_241_550)
    rules = Anchors().fit(model, days).explain(days[[-1, 1552]])
    assert rules.met[0] and float(rules.text[0].split()[-1]) == rules.lower[0, 0]
    with pytest.raises(tabxai.InputError, match="to_frame"):
        np.asarray(rules)


def test_a_rule_that_is_not_met_is_the_most_precise_on_its_path():
    from sklearn.tree import DecisionTreeClassifier

    table = np.column_stack([np.random.default_rng(0).lognormal(2, 0.8, 2000), np.zeros(2000)])
    model = DecisionTreeClassifier().fit(table, table[:, 0] > 14)
    rules = Anchors().fit(model, table).explain(np.column_stack([np.linspace(14.1, 14.5, 20), np.zeros(20)]))
    above = [(table[table[:, 0] > low, 0] > 14).mean() for low in rules.lower[:, 0]]
    assert not rules.met.any() and (rules.precision > np.array(above) - 0.05).all()
