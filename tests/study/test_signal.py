"""The test of signal and the effects, against statsmodels and simulations with known truth."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from tabxai.results.claims.effect_words import with_interval
from tabxai.results.claims.effects import ENTANGLED, NOT_TESTED, TOO_FEW, effect_of
from tabxai.results.claims.signal import LEVEL
from tabxai.stats.adjustment import Adjustment, Outcome
from tabxai.stats.claims import cauchy_combination, p_of_higher_loss, weighted_false_discovery
from tabxai.stats.survival import follow_up
from tests.simulations.signal import (
    KINDS,
    beside_a_step,
    cohort,
    effects_in,
    judged,
    signal_in,
    unrelated,
    ward,
)
from tests.support import least_coverage, sizes


def flat_fit(outcome, design):
    return Adjustment.of(outcome, design, np.full(design.shape[1], 1e-6), np.zeros(0))


def last_term(fit):
    return fit.without(np.array([fit.design.shape[1] - 1])).estimate(np.eye(1), 0)


@pytest.fixture(scope="module")
def plain():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 3)) @ np.array([[1, 0.3, 0.6], [0, 1, 0.2], [0, 0, 1]])
    return random, X, X @ [0.8, -0.5, 0.15]


def test_an_estimate_and_its_test_are_those_of_logistic_regression(plain):
    random, X, margin = plain
    y, design = margin > random.logistic(size=len(X)), sm.add_constant(X)
    ours = last_term(flat_fit(Outcome(y), design))
    full, reduced = (sm.Logit(y, columns).fit(disp=0) for columns in (design, design[:, :-1]))
    assert ours.coefficients[0] == pytest.approx(full.params[-1], abs=0.002)
    assert ours.covariance[0, 0] ** 0.5 == pytest.approx(full.bse[-1], rel=0.01)
    assert stats.chi2.isf(ours.p, 1) == pytest.approx(2 * (full.llf - reduced.llf), rel=0.02)


def test_with_visits_the_errors_are_the_clustered_ones_of_cox_s_model(plain):
    random, X, margin = plain
    patients = np.arange(len(X)) // 4
    X, margin = X[patients], margin[patients]
    times, events = random.exponential(np.exp(-margin))[patients * 4].round(1), random.random(len(X)) < 0.7
    outcome = Outcome(follow_up(times, events), patients)
    fit = flat_fit(outcome, X)
    theirs = sm.PHReg(times, X, events, ties="breslow").fit()
    assert fit.coefficients == pytest.approx(theirs.params, abs=1e-3)
    # A patient's score is how the gradient moves with that patient's weight, here by copying the patient.
    twice = np.append(np.arange(len(X)), np.flatnonzero(patients == 7))
    moved = sm.PHReg(times[twice], X[twice], events[twice], ties="breslow").score(theirs.params)
    assert outcome.scores(fit.margins, X)[7] == pytest.approx(moved, rel=0.03, abs=0.01)
    assert last_term(fit).covariance[0, 0] ** 0.5 > 1.4 * theirs.bse[-1]


def test_the_corrections_equal_scipy_s_and_a_combination_keeps_its_level():
    random = np.random.default_rng(1)
    p = random.random(30) ** 3
    assert weighted_false_discovery(p, np.ones(30), 30) == pytest.approx(stats.false_discovery_control(p))
    assert weighted_false_discovery(np.array([0.01, 0.001]), np.array([1, 0.01]), 4) == pytest.approx(
        [0.04, 0.2]
    )
    assert cauchy_combination([1e-30, 1.0], [1, 1]) == pytest.approx(2e-30, rel=1e-6, abs=0)
    combined = np.array([cauchy_combination(row, (0.7, 0.2, 0.1)) for row in random.random((4000, 3))])
    assert 0.04 < (combined < 0.05).mean() < 0.065


def test_a_higher_loss_is_a_clustered_t_test_with_twice_the_variance():
    random = np.random.default_rng(0)
    losses, clusters = random.normal(0.2, 1, 90), random.integers(20, size=90)
    fit = sm.OLS(losses, np.ones(90)).fit(cov_type="cluster", cov_kwds={"groups": clusters})
    expected = stats.t.sf(fit.tvalues[0] / 2**0.5, len(set(clusters)) - 1)
    assert p_of_higher_loss(losses, clusters) == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_curves_suppressors_and_pairs_are_found_and_their_stand_ins_are_not(kind):
    table, y, patients = cohort(0, kind, 4000)
    signal = signal_in(table, y, patients=patients)
    values = pd.Series(signal.values, table.columns)
    assert (values[["straight", "skewed", "bowl", "step", "treated", "left", "right"]] < 0.001).all()
    assert (values[["proxy", "ordered", "product", "noise"]] > 0.01).all()
    assert list(table.columns[signal.recording <= LEVEL]) == ["ordered"]
    assert [list(table.columns[list(pair)]) for pair, p in signal.pairs.items() if p < 0.001] == [
        ["left", "right"]
    ]
    turns = {name: effect.turn for name, effect in effects_in(table, y, signal).items() if effect.turn}
    low, high = map(float, turns["bowl"].replace("−", "-").split()[1::2])
    assert list(turns) == ["bowl"] and -1.5 < low <= 0 <= high < 1.5


def test_near_copies_hide_each_other_and_are_found_as_a_group_and_so_are_tests_ordered_together():
    random = np.random.default_rng(2)
    x, is_ordered = random.normal(size=(4, 1000)), random.random(1000) < 0.5
    table = pd.DataFrame({"a": x[0], "b": x[0], "c": x[1], "d": x[2]})
    table.loc[~is_ordered, ["c", "d"]] = np.nan
    y = (x[0] + is_ordered > random.logistic(size=1000)).astype(int)
    signal = signal_in(table, y, groups=[(0, 1), (2, 3)])
    assert (signal.values <= LEVEL).tolist() == [False, False, False, False, True, False]
    assert (signal.recording <= LEVEL).tolist() == [False, False, True, True]
    assert effects_in(table, y, signal)["a"].why_not == ENTANGLED


def test_a_recoding_does_not_hide_its_source_and_a_mere_correlate_is_no_recoding():
    random = np.random.default_rng(6)
    table = pd.DataFrame(
        {"age": random.normal(60, 10, 800).round(), "stage": random.choice(list("abcd"), 800)}
    )
    table["decade"], table["is_late"] = (table["age"] // 10).clip(4, 7), (table["stage"] > "b").astype(int)
    table["retired"] = (table["age"] + random.normal(0, 8, 800) > 65).astype(int)
    y = (0.04 * (table["age"] - 60) + table["is_late"] > random.logistic(size=800)).to_numpy(int)
    signal = signal_in(table, y)
    assert signal.regressions[1].sources == {2: 0, 3: 1}
    assert (signal.values <= LEVEL).tolist() == [True, True, False, False, False]
    assert (
        effects_in(table, y, signal)["decade"].why_not == "It only recodes age, and is tested as part of it."
    )


def test_a_strong_feature_is_found_among_more_features_than_rows():
    random = np.random.default_rng(3)
    table = pd.DataFrame(random.normal(size=(120, 260))).add_prefix("x")
    y = (2 * table["x259"] > random.logistic(size=120)).to_numpy(int)
    signal = signal_in(table, y)
    assert np.flatnonzero(signal.values <= LEVEL).tolist() == [259]
    assert sum(effect.why_not == NOT_TESTED for effect in effects_in(table, y, signal).values()) == 60


def test_a_rare_level_is_never_named_and_what_cannot_be_estimated_is_empty():
    random = np.random.default_rng(4)
    table = pd.DataFrame({"ward": ["rare"] * 4 + ["small"] * 30 + ["main"] * 366, "constant": 1.0})
    table["flag"], table["x"] = (np.arange(400) > 384).astype(int), random.normal(size=400)
    y = np.where(table["ward"] == "rare", 1, np.where(table["flag"], 0, random.random(400) < 0.3))
    signal = signal_in(table, y)
    effects = effects_in(table, y, signal)
    assert effects["ward"].contrast == "small vs main"
    assert effects["flag"].why_not == effects["constant"].why_not == TOO_FEW and np.isnan(
        effects["flag"].value
    )
    codes = table["ward"].map({"main": 0.0, "rare": 1.0, "small": 2.0}).to_numpy()
    assert effect_of(signal, 0, codes, y, fewest=31).why_not == TOO_FEW
    assert (signal_in(table, np.zeros(400, int)).values == 1).all()


def test_events_after_the_horizon_and_competing_ones_are_censored():
    random = np.random.default_rng(5)
    table = pd.DataFrame(random.normal(size=(2000, 3)), columns=["early", "late", "rival"])
    first = random.exponential(np.exp(-table["early"]))
    times = np.where(first < 1, first, 1 + random.exponential(np.exp(-table["late"])))
    rival = random.exponential(3 * np.exp(-table["rival"]))
    y = follow_up(np.minimum(times, rival), np.where(times < rival, 1, 2))
    assert (signal_in(table, y, horizon=1).values <= LEVEL).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.2781, 0.217, 0.356), "0.28 (0.22 to 0.36)"),
        ((1.004, 1.0011, 1.0068), "1.0040 (1.0011 to 1.0068)"),
        ((-1250.3, -2100.9, -400.2), "−1,250 (−2,101 to −400)"),
        ((0.03, 0.004, 0.22), "0.0300 (0.0040 to 0.2200)"),
    ],
)
def test_an_interval_shows_its_width_and_no_ratio_as_zero(numbers, text):
    assert with_interval(*numbers) == text


UNRELATED = [
    ("binary", 300, 14),
    ("binary", 300, 14, 15),
    ("survival", 300, 14, 15),
    ("binary", 60, 100),
    ("quantity", 60, 100),
    ("quantity", 200, 14),
    ("classes", 200, 8),
    ("binary", 60, 14, None, 4),
    ("quantity", 40, 14, None, 4),
    ("binary", 200, 14, 15, 3),
]


@pytest.mark.parametrize(("case", "n"), sizes(UNRELATED, 300, {UNRELATED[2]: 30, UNRELATED[-1]: 20}), ids=str)
def test_with_an_unrelated_outcome_few_runs_make_any_claim(case, n):
    made = sum(unrelated(seed, *case) for seed in range(5000, 5000 + n))
    print(case, made / n)
    assert made <= stats.binom.ppf(0.95, n, 0.05)


@pytest.mark.parametrize(("kind", "n"), sizes(KINDS, 200, {"visits": 12}))
def test_the_intervals_cover_the_true_effects(kind, n):
    shares = sum(judged(seed, kind) for seed in range(5000, 5000 + n)) / n
    print(kind, shares["covers"].mean(), shares.T.round(3).to_string(), sep="\n")
    low, high = (0.92, 0.98) if n == 200 else (least_coverage(n * len(shares)), 1)
    assert low <= shares["covers"].mean() <= high


def test_seeing_each_patient_four_times_narrows_no_interval():
    table, y, _ = cohort(0, "binary", 600)
    patients = np.repeat(np.arange(len(y)), 4)
    visits = table.iloc[patients].reset_index(drop=True)
    once = effects_in(table, y, signal_in(table, y))["weak"]
    often = effects_in(visits, y[patients], signal_in(visits, y[patients], patients=patients))["weak"]
    assert np.log(often.high / often.low) >= np.log(once.high / once.low)


def test_an_effect_is_not_adjusted_for_its_own_recoding():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.normal(60, 10, 3000).round(), "other": random.normal(size=3000)})
    y = (0.115 * (table["age"] - 60) > random.logistic(size=3000)).to_numpy(int)
    banded = table.assign(old=(table["age"] >= 60).astype(int))
    plain, beside = (effects_in(own, y, signal_in(own, y))["age"] for own in (table, banded))
    assert beside.value == pytest.approx(plain.value, rel=0.02) and beside.low > 3


def test_a_band_that_was_cut_before_rounding_is_a_recoding_and_an_item_of_a_score_is_none():
    table, y = ward(0)
    table["x_score"] = table["x4"] + table["e"]
    assert table.groupby("b")["x_band"].nunique().max() == 2
    sources = signal_in(table, y).regressions[1].sources
    assert {table.columns[at]: table.columns[source] for at, source in sources.items()} == {
        "x_band": "b",
        "x_late": "stage",
    }


def test_recodings_and_constants_take_none_of_the_budget():
    table, y = ward(1, n=600, intercept=-1)
    table = table[["a", "stage", "x0"]]
    padded = table.assign(late=(table["stage"] > "II") * 1, one=1.0, two=2.0, three=3.0, four=4.0, five=5.0)
    plain, beside = (signal_in(own, y).values for own in (table, padded))
    assert beside[0] < 1.5 * plain[0] and (beside[3:] == 1).all()  # it would be three times as large


def test_stages_are_tested_for_a_trend_and_other_levels_are_not():
    table, y = ward(2, n=3000)
    stages = table[["stage"]]
    numbered, lettered = (
        stages.replace(dict(zip(["I", "II", "III", "IV"], labels, strict=True)))
        for labels in ([1, 2, 3, 4], "abcd")
    )
    ours, plain, unordered = (
        signal_in(own, y).values[0] for own in (stages, numbered.astype(float), lettered)
    )
    assert ours == pytest.approx(plain, rel=0.2, abs=0) and ours < unordered / 5


@pytest.mark.parametrize(("n", "intercept"), [(300, 0), (1200, -2.8)])
def test_the_allowance_for_overfitting_is_the_mean_likelihood_ratio_of_noise(n, intercept):
    random, ratios, allowed = np.random.default_rng(0), [], []
    for _ in range(40):
        design = sm.add_constant(random.normal(size=(n, 40)))
        outcome = Outcome(intercept + design[:, 1] / 2 > random.logistic(size=n))
        fit = flat_fit(outcome, design)
        ratios.append(np.mean(fit.rough_z()[2:] ** 2))
        allowed.append(fit.inflation)
    assert np.mean(allowed) == pytest.approx(np.mean(ratios), abs=0.08)


@pytest.mark.parametrize("kind", ["binary", "quantity", "survival"])
def test_a_threshold_beyond_the_quartiles_does_not_enter_their_contrast(kind):
    found = [beside_a_step(seed, kind, 3000, 1, 2) for seed in range(6)]
    assert sum(effect.low <= truth <= effect.high for effect, truth in found) >= 5


@pytest.mark.slow
def test_the_intervals_cover_beside_a_threshold():
    """A step that the data can hardly place is still partly drawn as a curve, so single cases fall short of 92%."""
    shares = {}
    for kind, case in product(
        ("binary", "quantity", "survival"), [(3000, 1, 2), (1000, 1, 1), (1000, 0.4, 1, 0.3)]
    ):
        found = [beside_a_step(seed, kind, *case) for seed in range(5000, 5150)]
        shares[kind, case] = np.mean([effect.low <= truth <= effect.high for effect, truth in found])
    print(shares)
    assert min(shares.values()) >= 0.85 and 0.92 <= np.mean(list(shares.values())) <= 0.98


@pytest.mark.parametrize(("kind", "n"), sizes(["binary", "survival"], 200, {"binary": 36}))
def test_with_rare_events_the_false_discovery_rate_holds(kind, n):
    cohorts = (ward(seed, kind) for seed in range(5000, 5000 + n))
    found = pd.DataFrame(
        [pd.Series(signal_in(table, y).values <= LEVEL, table.columns) for table, y in cohorts]
    )
    false, named = found.filter(regex="^x").sum(axis=1), found.sum(axis=1)
    rates = false / named.clip(1)
    print(kind, (named - false).mean(), rates.mean())
    assert rates.mean() <= LEVEL + (0 if n == 200 else 1.645 * rates.sem())
