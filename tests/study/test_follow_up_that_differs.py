"""Censoring that follows the features, several horizons, and dates: against known truths and other libraries."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import stats

import tabxai
from tabxai.core.links import through
from tabxai.core.schema import Schema
from tabxai.core.wording import time_words
from tabxai.data import resampling
from tabxai.data.follow_up import time_unit
from tabxai.data.screening import alone_scores
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.shap.automatic import Shap
from tabxai.kernels.boosting import Settings
from tabxai.models.adapters.survival import structured
from tabxai.models.learners import ebm
from tabxai.models.learners.training import train
from tabxai.models.learners.trial_boosting import CoxSteps
from tabxai.report.contents import views_of
from tabxai.report.document import Paragraph, walk
from tabxai.report.manuscript.documents import manuscript
from tabxai.report.sections.follow_up import summary
from tabxai.stats import survival
from tabxai.stats.censoring import censoring_strata, with_chances
from tabxai.study.execution import selecting
from tests.simulations.signal import signal_in
from tests.simulations.survival import registry
from tests.study.test_survival import TASK, measured
from tests.support import least_coverage, only, quick, report_text, sizes

BY_LIKELIHOOD = ["cox", "spline", "rf", "gbc", "xgb", "simple"]
NUMBERS = np.zeros(3, dtype=bool)


def fitted(name, table, y, task=TASK):
    schema = Schema.of(table)
    X = schema.encode(table)
    return train(name, schema, X, with_chances(X, schema.is_category, y, task.horizon), task, seed=0), X


def staggered(n, seed=0):
    """The study closes in year 8, and the drug came into use around year 5. It does nothing."""
    random = np.random.default_rng(seed)
    entry, age = random.uniform(0, 8, n), random.normal(size=n)
    hazard = 0.15 * np.exp(0.5 * age)
    times = random.exponential(1 / hazard)
    table = pd.DataFrame({"age": age, "drug": (entry + random.normal(size=n) > 5) * 1, "entry": entry})
    return table, survival.follow_up(np.minimum(times, 8 - entry), times < 8 - entry), -np.expm1(-3 * hazard)


def as_table(table, y):
    return table.assign(years=y["time"], outcome=np.array(["censored", "event", "other"])[y["status"]])


def run(table, **options):
    settings = {"target": "outcome", "duration": "years", "positive": "event", "horizon": 3, "models": "cox"}
    return quick(table, **settings | {"metrics": "simplicity"} | options)


@pytest.mark.parametrize("name", [*BY_LIKELIHOOD, "logistic"])
def test_a_drug_that_came_late_gets_no_effect(name):
    errors = 0
    for table, y, truth in (staggered(1000, seed) for seed in range(4)):
        model, X = fitted(name, table, y)
        errors += pd.Series(model.predict(X)[:, 1] - truth).groupby(table["drug"]).mean() / 4
    assert errors.abs().max() < (0.08 if name == "logistic" else 0.04)


@pytest.mark.parametrize("name", BY_LIKELIHOOD)
def test_with_competing_events_the_risks_are_right_and_shap_is_exact(name):
    table, y, _, truth = registry(2000, 0, "number", competing=0.2)
    model, X = fitted(name, table, y)
    outputs = model.predict(X)
    assert outputs[:, 1].mean() == pytest.approx(truth.mean(), abs=0.03)
    assert np.var(outputs[:, 1] - truth) < np.var(truth) / 2
    explainer = Shap()._bound(Context(model, X, 0))
    shown, mirrored = (explainer.explain_batch(Batch(X[:20], np.full(20, at))) for at in (1, 0))
    totals = shown.base + shown.values.sum(axis=1)
    assert shown.reconstruction == pytest.approx(outputs[:20]) and mirrored.values == pytest.approx(
        -shown.values
    )
    if name == "rf":
        assert shown.unit == "probability" and totals == pytest.approx(outputs[:20, 1])
        return
    margins = model.linear.margins(X) if model.linear else model.trees.layout.margins(model.trees.inputs(X))
    assert shown.unit == "cause-specific log hazard" and totals == pytest.approx(margins[:20, 1])
    assert mirrored.base == pytest.approx(-shown.base)
    assert np.corrcoef(margins[:, 1], 0.8 * table["x"] + 0.5 * table["z"])[0, 1] > 0.9


def test_without_features_the_incidence_is_aalen_and_johansens():
    table, y, _, _ = registry(1500, 1, "nothing", competing=0.2)
    offsets, baselines = survival.risk_by_horizon(y, [np.zeros(len(y))] * 2, 3)
    forest, X = fitted("rf", table * 0, y)
    risks = [through("hazard", offsets[None], baselines)[0, 1], forest.predict(X)[0, 1]]
    assert risks == pytest.approx([survival.incidence(y, 3)] * 2, abs=0.004)


def test_the_residuals_of_boosting_are_those_of_xgboosts_cox_loss():
    table, y, _, _ = registry(200, 0, "nothing")
    steps = CoxSteps(y["time"], y["status"] == 1, Settings(1, 1.0, 0.0, 0.0, 1.0, 1.0, is_newton=True))
    margins, is_high = table["x"].to_numpy(), table["z"].to_numpy() > 0
    rows = xgboost.DMatrix(is_high[:, None], np.where(y["status"], 1, -1) * y["time"], base_margin=margins)
    # Under so large a penalty, a leaf is the sum of its residuals over the penalty.
    booster = xgboost.train({"objective": "survival:cox", "eta": 1, "lambda": 1e5, "nthread": 1}, rows, 1)
    leaf = (booster.predict(rows, output_margin=True) - margins)[is_high].mean()
    assert steps.at(margins)[0][is_high].sum() == pytest.approx(1e5 * leaf, rel=0.01)


@pytest.mark.parametrize("competing", [0, 0.2])
@pytest.mark.parametrize("name", [*BY_LIKELIHOOD, "logistic"])
def test_no_risk_falls_with_time(name, competing):
    table, y, _, _ = registry(150, 2, "number", competing)
    horizons = (2.0, 2.1, 2.3)
    tasks = (TASK.changed(horizon=time, earlier=horizons[:at]) for at, time in enumerate(horizons))
    risks = np.array(
        [model.predict(X)[:, 1] for model, X in (fitted(name, table, y, task) for task in tasks)]
    )
    assert (np.diff(risks, axis=0) >= -1e-12).all() and risks[-1].mean() > risks[0].mean()


def test_the_weights_are_kaplan_and_meiers_within_each_level():
    nonparametric, random = pytest.importorskip("sksurv.nonparametric"), np.random.default_rng(0)
    level = random.integers(2, size=600)
    times = random.exponential([np.where(level, 3, 20), np.full(600, 5)])
    y = survival.follow_up(times.min(axis=0), times.argmin(axis=0))
    weights = survival.censoring_weights(with_chances(level[:, None] * 1.0, np.array([True]), y, 3), 3)
    for rows in (level == 0, level == 1):
        is_case = survival.has_event(y[rows], 3)
        expected = (
            nonparametric.CensoringDistributionEstimator()
            .fit(structured(y[rows]))
            .predict_ipcw(structured(y[rows][is_case]))
        )
        assert weights[rows][is_case] == pytest.approx(expected) and weights[rows].mean() == pytest.approx(1)


def test_independent_censoring_is_seldom_split():
    cohorts = (registry(400, seed, "nothing") for seed in range(200))
    assert sum(bool(censoring_strata(X.to_numpy(), NUMBERS, y, 3).features) for X, y, _, _ in cohorts) <= 6


def test_patients_who_could_not_be_followed_are_counted_and_left_out_of_the_figures():
    table, y, truth = staggered(1500)
    y = with_chances(table.to_numpy(), NUMBERS, y, 3)
    is_late = table["entry"] > 5
    assert (survival.is_followable(y) != is_late).mean() > 0.95
    assert measured(y, truth).values["oe_ratio"] == pytest.approx(1, abs=0.1)
    results = run(as_table(table, y), folds=3)
    assert alone_scores(Schema.of(table), table.to_numpy(), y, TASK)[1:].max() < 0.56
    said = only(results.checks, code="short_follow_up").evidence
    assert said.startswith(
        f"{(~survival.is_followable(y)).sum()} of the 1,500 tested rows had less than a 5% chance"
    )
    assert "the horizon (3 years)" in said and "typical 'entry' is 6." in said


def test_every_count_beside_a_figure_is_of_the_patients_whom_it_describes():
    table, y, _ = staggered(800)
    results = run(as_table(table, y), folds=3, subgroups="drug")
    is_described = survival.is_followable(with_chances(table.to_numpy(), NUMBERS, y, 3))
    count = is_described.sum()
    assert 400 < count < 600 and results.performance["n"].tolist() == [count]
    whom = f"the {count} of 800 test rows that could be followed to 3 years"
    text = report_text(results._run)
    assert f"on {whom.replace('test ', '')}, the AUROC" in text and f"On {whom}" in text
    assert not re.search("on 800 (test )?rows", text.lower())
    group = only(results.table("subgroup_performance"), group="0")
    is_counted = is_described & (table["drug"] == 0)
    assert (group.n, group.events) == (is_counted.sum(), survival.has_event(y[is_counted], 3).sum())


def test_the_date_of_entry_is_allowed_for_although_it_is_no_feature():
    """The hazard falls over the years, so the early events of late patients must not be weighted like the others."""
    random = np.random.default_rng(0)
    entry, age = random.integers(3650, size=4000), random.normal(size=4000)
    days = np.ceil(random.exponential(1500 * np.exp(entry / 1500 - 0.7 * age)))
    began = pd.Timestamp("2010-01-01") + pd.to_timedelta(entry, "D")
    ended = began + pd.to_timedelta(np.minimum(days, 3650 - entry), "D")
    table = pd.DataFrame({"age": age, "began": began, "ended": ended, "outcome": days <= 3650 - entry})
    results = run(table, positive=(), duration="ended", start="began", horizon=1826, folds=2)
    rows = results.table("predictions")
    assert np.average(rows["outcome"].fillna(0), weights=rows["weight"]) == pytest.approx(
        np.mean(days[entry <= 3650 - 1826] <= 1826), abs=0.01
    )
    said = only(results.checks, code="short_follow_up").evidence
    assert re.search(r"typical 'began' is in \w+ 2017, and that of the others is in \w+ 2012", said)
    assert "'began'" in only(results.checks, code="dependent_censoring").evidence
    assert not any(entry.y["start"].any() for entry in results._run.explained)


def risks_by_horizon(results, select=None):
    """One line for each model and tested row, with the horizons in order."""
    rows = results.table("predictions")
    names = [name for name in rows["dataset"].unique() if name.endswith("(ofee)") == bool(select)]
    return rows.pivot(index=["model", "repeat", "row"], columns="dataset", values="prediction")[names]


@pytest.mark.usefixtures("quick_fits_here")
def test_no_risk_falls_where_each_horizon_would_select_other_features(monkeypatch):
    monkeypatch.setattr(
        selecting, "selected_features", lambda data, *_: np.array([0 if data.task.horizon < 2.1 else 1])
    )
    table, y, _, _ = registry(300, 0, "nothing")
    results = run(as_table(table, y), horizon=[2, 2.2], models="cox,logistic", select="ofee", refits=2)
    risks = risks_by_horizon(results, "ofee")
    assert list(risks) == ["table by 2 years (ofee)", "table by 2.2 years (ofee)"]
    assert (np.diff(risks) >= 0).all()
    ranks = results.table("claims").query("dataset in @risks.columns and feature == 'null'")["rank_low"]
    assert set(ranks) == {3}


def test_a_kept_model_is_given_the_columns_that_only_an_earlier_horizon_reads(monkeypatch):
    monkeypatch.setattr(ebm, "strongest_columns", lambda job, _: (np.array([int(job.horizon > 2.1)]), ()))
    table, y, _, _ = registry(300, 0, "nothing")
    results = run(as_table(table, y), horizon=[2, 2.2], models="ebm", explainers="random", rows=2)
    kept = results.model(dataset="table by 2.2 years")
    risks = [results.model(dataset="table by 2 years").predict_proba(table), kept.predict_proba(table)]
    assert (risks[1][:, 1] >= risks[0][:, 1]).all() and (risks[1][:, 1] == risks[0][:, 1]).any()


def test_no_risk_falls_with_multiple_imputation():
    table, y, _, _ = registry(400, 0, "number")
    table = as_table(table.mask(np.random.default_rng(0).random(table.shape) < 0.2), y)
    results = run(table, horizon=[3, 3.01], models="logistic", impute="multiple", rows=2)
    assert (np.diff(risks_by_horizon(results)) >= 0).all()


@pytest.mark.usefixtures("quick_fits_here")
def test_horizons_share_their_splits_although_one_has_events_enough_for_a_hold_out(monkeypatch):
    monkeypatch.setattr(resampling, "_EVENTS_IN_A_HOLD_OUT", 50)
    table, y, _, _ = registry(800, 0, "nothing")
    alone, both = (
        run(as_table(table, y), horizon=horizon, test_size=None, rows=2) for horizon in (4, [0.5, 4])
    )
    assert alone.performance["n"].max() < 800 and both.performance["n"].tolist() == [800, 800]
    assert (np.diff(risks_by_horizon(both)) >= 0).all()


def test_a_horizons_data_set_names_the_unit_and_answers_to_the_number_given(dated):
    settings = {"duration": "ended", "start": "began", "positive": ()}
    results = run(dated[0], horizon=[365, 500], **settings)
    assert results.performance["dataset"].tolist() == ["table by 1 year", "table by 500 days"]
    assert not re.search(r"(by|to) (365|500(?! days))", report_text(results._run))
    assert results.explanation("shap", dataset="table by 365").labels[1] == "event by 1 year"
    with pytest.raises(tabxai.InputError, match="have the same name"):
        run(dated[0], horizon=[365, 365.2], **settings)


@pytest.mark.parametrize("competing", [0, 0.1])
@pytest.mark.usefixtures("quick_fits_here")
def test_the_small_models_printed_equation_gives_its_risks(cli, tmp_path, competing):
    table, y, _, truth = registry(800, 0, "number", competing)
    as_table(table, y).to_csv(tmp_path / "a.csv", index=False)
    flags = [
        "--target",
        "outcome",
        "--positive",
        "event",
        "--duration",
        "years",
        "--horizon",
        "3",
        "--folds",
        "2",
    ]
    code, said, _ = cli("simplify", tmp_path / "a.csv", *flags, "--details", "--out", tmp_path / "small")
    assert code == 0 and "1 − exp(−exp(z))" in " ".join(said.split())
    assert ("Subdistribution hazard ratio" if competing else "Hazard ratio") in said
    assert "Cox regression on all features" in said and "ogistic" not in said
    terms = pd.read_csv(tmp_path / "small" / "equation.csv", keep_default_na=False).set_index("feature")[
        "coefficient"
    ]
    assert list(terms.index) == ["intercept", "x", "z"]
    by_hand = 1 - np.exp(-np.exp(terms["intercept"] + table[["x", "z"]] @ terms[1:]))
    cli("explain", tmp_path / "small", tmp_path / "a.csv", "--out", tmp_path / "new")
    assert pd.read_csv(tmp_path / "new" / "predictions.csv")["prediction"].tolist() == pytest.approx(
        by_hand.tolist()
    )
    assert (by_hand - truth).abs().mean() < 0.04


@pytest.mark.usefixtures("quick_fits_here")
def test_stored_models_of_competing_events_give_a_risk_for_each_horizon(cli, tmp_path):
    table, y, _, _ = registry(300, 0, "number", competing=0.1)
    table.to_csv(tmp_path / "new.csv", index=False)
    models = ["cox", "xgb", "rf"]
    results = run(as_table(table, y), horizon=[1, 3], models=models, save_model=True, out=tmp_path / "run")
    for name in models:
        assert (
            cli("explain", tmp_path / "run", tmp_path / "new.csv", "--model", name, "--out", tmp_path / name)[
                0
            ]
            == 0
        )
        written = pd.read_csv(tmp_path / name / "predictions.csv")
        for column, dataset in (("risk_by_1_year", "table by 1"), ("risk_by_3_years", "table by 3 years")):
            risks = results.model(name, dataset=dataset).predict_proba(table)[:, 1]
            assert written[column].tolist() == pytest.approx(risks.tolist())
    assert "Risk by 1 year" in (tmp_path / "cox" / "patients.html").read_text(encoding="utf-8")


def test_an_effect_that_fades_is_reported_for_a_cox_model_only():
    table = tabxai.read_table("synthetic-survival:rows=1500")
    said = only(run(table).checks, code="non_proportional_hazards").evidence
    assert said.startswith("The effect of “fading” changes with time")
    for other in (run(table, models="rf"), run(table.drop(columns="fading"))):
        assert "non_proportional_hazards" not in set(other.checks["code"])


def test_the_test_of_proportional_hazards_holds_its_level():
    cohorts = (registry(300, seed, "number") for seed in range(300))
    tests = [
        survival.proportional_hazards_test(X.to_numpy(), y["time"], y["status"] == 1, np.arange(3))
        for X, y, _, _ in cohorts
    ]
    assert 0.025 < np.mean([p < 0.05 for test in tests for p, _ in test.values()]) < 0.075


@pytest.fixture(scope="module")
def dated():
    table, y, _, _ = registry(300, 0, "nothing")
    days = np.ceil(365 * y["time"])
    began = pd.Timestamp("2010-01-01") + pd.to_timedelta(np.arange(300) * 3, "D")
    ended = began + pd.to_timedelta(days, "D")
    return table.assign(outcome=y["status"], began=began.astype(str), ended=ended.astype(str)), days


def test_two_dates_give_the_time_between_them(dated):
    table, days = dated
    settings = {"target": "outcome", "horizon": 1096, "models": "cox", "metrics": "simplicity"}
    results = quick(table, duration="ended", start="began", **settings)
    plain = quick(table.drop(columns=["began", "ended"]).assign(t=days), duration="t", **settings)
    pd.testing.assert_frame_equal(results.table("predictions"), plain.table("predictions"))
    text = report_text(results._run)
    assert "event by 3 years" in text and "by 1096" not in text
    (follow_up,) = summary(views_of(results._run)[0])
    assert follow_up.caption == "Follow-up to 3 years" and "Median follow-up (days)" in follow_up.header
    paper, _ = manuscript(results._run)
    said = " ".join(block.text for block in walk(paper.sections) if isinstance(block, Paragraph))
    assert "the time from “began” to “ended”" in said
    assert "of 210 records" in said and "of 90 records" in said
    assert "event by 1096" in report_text(plain._run)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"duration": "began", "start": "ended"}, "'began − ended' is negative in 300 rows"),
        ({"duration": "x", "start": "began"}, "With --start, 'x' must hold dates"),
        ({"duration": "ended"}, "the date of that start as --start"),
        ({"start": "began"}, "Name its column with --duration"),
    ],
)
def test_bad_dates_are_refused(dated, options, said):
    with pytest.raises(tabxai.InputError, match=said):
        quick(dated[0], target="outcome", **options)


def test_units_are_named_only_where_they_are_known():
    units = {"os_months": "months", "FollowUpDays": "days", "time (yrs)": "years", "time": "", "birthday": ""}
    assert {name: time_unit(name) for name in units} == units
    times = [(1826, "days"), (365, "days"), (180, "days"), (1, "months"), (2.5, "")]
    assert [time_words(*time) for time in times] == ["5 years", "1 year", "180 days", "1 month", "2.5"]


@pytest.mark.parametrize("n_censored", [0, 1])
@pytest.mark.parametrize("codes", [(0, 1), ("alive", "dead")])
@pytest.mark.usefixtures("quick_fits_here")
def test_a_table_with_hardly_any_censoring_runs(n_censored, codes):
    table, _, y, _ = registry(200, 0, "nothing")
    table = table.assign(years=y["time"], outcome=np.where(table.index < n_censored, *codes))
    results = run(table, positive=(), models="cox,xgb,rf,simple", focal="cox", refits=2)
    assert set(results.performance["status"]) == {"measured"} and len(results.table("claims")) == 3
    notes = " ".join(results.table("notes")["note"])
    assert "A class with" not in notes and "hold no row" not in notes
    assert ("no row is censored" in notes) == (not n_censored)
    assert only(results.table("follow_up"), sample="all").risk == pytest.approx(
        (y["time"] <= 3).mean(), abs=0.006
    )


def test_a_death_competes_and_is_not_taken_for_censoring():
    table, _, y, _ = registry(200, 0, "nothing", competing=0.1)
    results = run(as_table(table, y).replace({"other": "death"}))
    assert only(results.table("follow_up"), sample="all").risk == pytest.approx(
        survival.has_event(y, 3).mean()
    )


@pytest.mark.parametrize(
    ("case", "n"),
    sizes(product(["nothing", "category", "number"], [0, 0.1]), 200, {("category", 0.1): 20}),
    ids=str,
)
def test_the_measures_are_those_without_censoring_and_their_intervals_cover(case, n):
    (follows, competing), names, lines = case, ["auroc", "brier"], []
    truth = pd.DataFrame(
        [measured(*registry(5000, seed, follows, competing)[2:]).values for seed in range(1000, 1020)]
    ).mean()
    for seed in range(n):
        table, y, uncensored, risks = registry(500, seed, follows, competing)
        estimates = measured(with_chances(table.to_numpy(), NUMBERS, y, 3), risks).estimates
        plain = measured(uncensored, risks).values
        lines.append(
            [estimates[name].value - plain[name] for name in names]
            + [estimates[name].low <= truth[name] <= estimates[name].high for name in names]
            + [signal_in(table, y, horizon=3).values[2] <= 0.05]
        )
    means = np.mean(lines, axis=0)
    print(follows, competing, means.round(4))
    assert np.abs(means[:2]).max() < 0.015 and means[2:4].min() >= (0.9 if n == 200 else least_coverage(n))
    assert means[4] <= stats.binom.ppf(0.95, n, 0.05) / n


def test_patients_who_all_have_the_event_early_stay_in_the_figures():
    """Nobody in the last stage lives to the horizon, yet nearly all of their outcomes are known."""
    errors = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        stage = random.choice(3, 2000, p=[0.4, 0.4, 0.2])
        times = random.exponential(1 / np.array([0.05, 0.2, 2])[stage])
        lost = random.exponential(1 / np.array([0.03, 0.03, 0.15])[stage])
        y = survival.follow_up(np.minimum(times, lost), times <= lost)
        y = with_chances(stage[:, None] * 1.0, np.array([True]), y, 5)
        assert survival.is_followable(y).all()
        errors.append(survival.incidence(y, 5) - np.mean(times <= 5))
    assert abs(np.mean(errors)) < 0.005


@pytest.mark.slow
def test_the_staggered_registry_and_the_year_of_diagnosis(shared, cli, tmp_path):
    path, weighted = shared / "cases" / "staggered-entry.csv", ["logistic", "ebm", "tabnet"]
    settings = {"duration": "days", "horizon": 1826, "positive": (), "test_size": None, "rows": 5}
    results = run(path, models=[*BY_LIKELIHOOD, *weighted], focal="xgb", refits=20, **settings)
    rows = results.table("predictions")
    arms = pd.read_csv(path)["new_drug"].to_numpy()[rows["row"]]
    means = rows.groupby(["model", arms])["prediction"].mean().unstack()
    print(means.round(3))
    assert (means.drop(weighted) - 0.326).abs().max(axis=None) < 0.04
    assert (means.loc[weighted] - 0.326).abs().max(axis=None) < 0.08
    assert set(results.table("claims").query("feature == 'new_drug'")["verdict"]) == {"unsupported"}
    cli("simplify", path, "--target", "outcome", "--duration", "days", "--horizon", "1826", "--out", tmp_path)
    assert "new_drug" not in set(pd.read_csv(tmp_path / "equation.csv")["feature"])
    settings = {"target": "event", "duration": "months", "horizon": 240, "positive": "progression"}
    results = run(shared / "data" / "survival" / "mgus.csv", models="xgb", refits=20, **settings)
    assert only(results.table("claims"), feature="dxyr").verdict == "unsupported"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("models", "select"),
    [([*BY_LIKELIHOOD, "logistic", "ebm", "tabnet"], None), ("cox,rf,xgb,logistic", "ofee")],
)
def test_no_risk_falls_in_the_cholangitis_trial(shared, models, select):
    settings = {"target": "status", "positive": 2, "duration": "time", "horizon": [1096, 1826, 2922]}
    results = run(
        shared / "data" / "survival" / "pbc.csv", models=models, focal="cox", select=select, **settings
    )
    assert set(results.performance["status"]) == {"measured"}
    assert (np.diff(risks_by_horizon(results, select)) >= -1e-12).all()
