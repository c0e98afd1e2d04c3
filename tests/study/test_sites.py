"""Leaving sites out, pooling them, and the explanations that hold there."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from scipy.stats import t
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from statsmodels.stats.meta_analysis import combine_effects

import tabxai
from tabxai.core.schema import Schema
from tabxai.data.censoring import with_censoring_model
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.resampling import design_for, make_splits
from tabxai.models.learners.base import TrainingOptions
from tabxai.models.learners.registry import learner
from tabxai.results.claims.signal import find_signal
from tabxai.stats.glm import Response
from tabxai.stats.meta_analysis import pooled
from tabxai.stats.survival import incidence, plain_incidence
from tabxai.study.validation.loop import Fitting
from tabxai.study.validation.pieces import PieceKey
from tabxai.study.validation.procedures import Training
from tests.simulations.external import transport_of
from tests.support import only, quick, report_text

pytestmark = pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")


def hospitals(seed=0, sizes=(700,) * 5, shifts=0.0):
    random, site = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    n = len(site)
    table = pd.DataFrame(
        {"age": random.normal(65, 10, n), "crp": random.normal(size=n), "noise": random.normal(size=n)}
    )
    margin = 0.09 * (table["age"] - 65) + 0.7 * table["crp"] - 1 + np.broadcast_to(shifts, len(sizes))[site]
    return table.assign(
        site=[f"S{at}" for at in site], outcome=(random.random(n) < expit(margin)).astype(int)
    )


def reml(values, errors):
    def deviance(variance):
        weights = 1 / (errors**2 + variance)
        return (
            -np.log(weights).sum()
            + np.log(weights.sum())
            + weights @ (values - np.average(values, weights=weights)) ** 2
        )

    return minimize_scalar(deviance, bounds=(0, 10), method="bounded", options={"xatol": 1e-10}).x


@pytest.mark.parametrize("seed", range(6))
def test_pooling_equals_a_direct_search_of_the_restricted_likelihood(seed):
    random = np.random.default_rng(seed)
    errors = random.uniform(0.05, 0.5, 3 + 4 * seed)
    values = random.normal(1, np.hypot(errors, 0.3 * (seed % 3)))
    ours, variance = pooled(values, errors), reml(values, errors)
    theirs = sm.WLS(values, np.ones(len(values)), weights=1 / (errors**2 + variance)).fit()
    error = theirs.bse[0] / min(1, theirs.scale) ** 0.5
    assert [ours.spread**2, ours.estimate, ours.error] == pytest.approx(
        [variance, theirs.params[0], error], abs=1e-5
    )
    assert ours.new_high - ours.estimate == pytest.approx(
        t.ppf(0.975, len(values) - 2) * (variance + error**2) ** 0.5, abs=1e-4
    )
    assert ours.p == pytest.approx(combine_effects(values, errors**2).test_homogeneity().pvalue)


@pytest.mark.parametrize(
    ("link", "theirs"), [("logistic", sm.families.links.Logit()), ("hazard", sm.families.links.CLogLog())]
)
def test_the_regression_and_its_score_test_equal_statsmodels(link, theirs):
    table, random = hospitals(sizes=(400,)), np.random.default_rng(1)
    design, offset = sm.add_constant(table[["crp", "noise"]].to_numpy()), random.normal(0, 0.3, 400)
    y, family = table["outcome"].to_numpy(float), sm.families.Binomial(theirs)
    response = Response(y, np.ones(400), np.arange(400), link)
    fit, expected = response.fit(design, offset), sm.GLM(y, design, family, offset=offset).fit()
    np.testing.assert_allclose(
        [fit.coefficients, np.diag(fit.usual) ** 0.5], [expected.params, expected.bse], atol=1e-5
    )
    smaller = sm.GLM(y, design[:, :2], family, offset=offset).fit()
    p = smaller.score_test(exog_extra=design[:, 2:], observed=False)[1].item()
    assert p - 1e-6 <= response.score_test(design[:, :2], offset, design[:, 2:]) <= p + 0.05
    twice = Response(np.tile(y, 2), np.ones(800), np.tile(np.arange(400), 2), link)
    slope = np.array([0, 1.0, 0])
    assert twice.fit(np.tile(design, (2, 1)), np.tile(offset, 2)).error(slope) == pytest.approx(
        expected.bse[1], rel=0.1
    )


def test_each_site_is_tested_by_the_others_and_a_small_one_is_counted(tmp_path):
    table = hospitals(sizes=(500, 400, 300, 300, 300, 12), shifts=[0, 0.8, -0.8, 0.5, -0.5, 0])
    results = quick(
        table, sites="site", models="logistic", test_size=None, metrics="simplicity", out=tmp_path
    )
    sites, features = results.table("sites").set_index("site"), ["age", "crp", "noise"]
    assert sites["n"].sum() == len(table) and list(sites.index[~sites["pooled"]]) == ["S5"]
    for site, own in table[table["site"] != "S5"].groupby("site"):
        rest = table[table["site"] != site]
        risks = (
            LogisticRegression(C=1e6, max_iter=1000)
            .fit(rest[features], rest["outcome"])
            .predict_proba(own[features])[:, 1]
        )
        expected = [roc_auc_score(own["outcome"], risks), own["outcome"].sum() / risks.sum()]
        assert sites.loc[site, ["auroc", "oe_ratio"]].tolist() == pytest.approx(expected, abs=0.005)
    ratio = only(results.table("site_summary"), measure="oe_ratio")
    assert (
        ratio.new_site_low < ratio.ci_low < 1 < ratio.ci_high < ratio.new_site_high and ratio.n_left_out == 1
    )
    assert "site" not in set(results.table("transport")["feature"])
    said = report_text(results._run)
    assert (
        f"at each site: expect {ratio.new_site_low:.2f} to {ratio.new_site_high:.2f} times as many events"
        in said
    )
    assert "One more site is too small to count" in said and "miscalibrated" in set(results.checks["code"])
    assert "withheld" in said  # the small site has under five events
    assert len(results.plot("sites").axes) == 3 and results.plot("transport").axes


@pytest.mark.slow
def test_the_stroke_trial_agrees_with_an_independent_meta_analysis(shared):
    table = pd.read_csv(shared / "data" / "validation" / "stroke-trial.csv.gz").drop(columns="HOSPNUM")
    results = quick(
        table, target="dead", sites="COUNTRY", models="logistic", test_size=None, metrics="simplicity"
    )
    tested, sites = (
        results.table("predictions").join(table["COUNTRY"]),
        results.table("sites").set_index("site"),
    )
    assert len(tested) == len(table) and len(sites) == 36

    def by_hand(names):
        lines = []
        for own in (tested[tested["COUNTRY"] == name] for name in names):
            cases, controls = (own["prediction"][own["outcome"] == value].to_numpy() for value in (1, 0))
            wins = (np.sign(cases[:, None] - controls) + 1) / 2
            area, delong = (
                wins.mean(),
                wins.mean(1).var(ddof=1) / len(cases) + wins.mean(0).var(ddof=1) / len(controls),
            )
            ratio = np.log(len(cases) / own["prediction"].sum())
            lines.append(
                [logit(area), delong**0.5 / area / (1 - area), ratio, (1 / len(cases) - 1 / len(own)) ** 0.5]
            )
        for (values, errors), back in zip(np.array(lines).T.reshape(2, 2, -1), (expit, np.exp), strict=True):
            weights = 1 / (errors**2 + (variance := reml(values, errors)))
            reach = t.ppf(0.975, len(values) - 2) * (variance + 1 / weights.sum()) ** 0.5
            yield back(np.average(values, weights=weights) + np.array([0, -reach, reach]))

    summary = results.table("site_summary").set_index("measure")[
        ["estimate", "new_site_low", "new_site_high"]
    ]
    area, ratio = by_hand(sites.index[sites["pooled"]])
    assert summary.loc["auroc"].tolist() == pytest.approx(area, abs=0.01)
    assert summary.loc["oe_ratio"].tolist() == pytest.approx(ratio, rel=0.03)
    # Debray's usual choice of sites, by their observed events.
    area, ratio = by_hand(sites.index[(sites["events"] >= 10) & (sites["n"] - sites["events"] >= 10)])
    assert area == pytest.approx([0.800, 0.775, 0.822], abs=0.01) and ratio == pytest.approx(
        [1.01, 0.55, 1.85], rel=0.03
    )


@pytest.mark.parametrize(
    ("model", "spoil"),
    [
        ("logistic", lambda age: np.random.default_rng(0).permutation(age)),
        ("logistic", lambda age: 130 - age),
        ("logistic", lambda age: 12 * age),
        ("spline", lambda age: 12 * age),
    ],
    ids=["shuffled", "reversed", "in months", "in months and clipped"],
)
def test_a_feature_that_is_spoilt_at_one_site_is_found_there(model, spoil):
    table = hospitals(sizes=(700,) * 6)
    table.loc[table["site"] == "S2", "age"] = spoil(table.loc[table["site"] == "S2", "age"])
    found = transport_of(table, "outcome", model).set_index("feature")
    assert found.loc["age", ["verdict", "odd_sites"]].tolist() == ["varies", "S2"]
    assert set(found.drop("age")["verdict"]) <= {"holds", "unclear"}


def test_sites_that_differ_only_in_their_risk_raise_few_alarms():
    tables = [
        transport_of(hospitals(seed, (400,) * 5, [0, 0.3, -0.3, 0.2, 0]), "outcome", "logistic")
        for seed in range(16)
    ]
    assert sum(table["verdict"].isin(["varies", "fails"]).any() for table in tables) <= 2
    assert np.mean([only(table, feature="age").slope for table in tables]) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("model", ["logistic", "rf"])
def test_a_second_table_tells_the_feature_that_fails_from_one_that_was_noise(model):
    development, test = (hospitals(seed, (2500,)).drop(columns="site") for seed in (1, 2))
    test["crp"] = np.random.default_rng(0).permutation(test["crp"])
    results = quick(development, test=test, models=model, metrics="simplicity")
    verdicts = results.table("transport").set_index("feature")["verdict"]
    assert verdicts[["crp", "noise"]].tolist() == ["fails", "unclear"] and (
        model == "rf" or verdicts["age"] == "holds"
    )
    assert "“crp” does not predict in the test rows as the model says" in " ".join(results.conclusions)


def visits(restarting):
    """Two rows a patient. Either each site counts from 1, or each patient's second row is at another site."""
    table = hospitals(sizes=(100,) * 3).loc[np.repeat(range(300), 2)].reset_index(drop=True)
    table["crp"] += np.random.default_rng(0).normal(size=600)
    if restarting:
        return table.assign(patient_id=np.arange(600) // 2 % 100)
    return table.assign(patient_id=np.arange(600) // 2, site=[f"S{at}" for at in np.arange(600) % 3])


@pytest.mark.parametrize("group", ["patient_id", None])
@pytest.mark.parametrize("restarting", [True, False])
def test_patients_are_told_from_numbers_that_coincide(restarting, group):
    data = load_dataset(visits(restarting), DataOptions(target="outcome", sites="site", group=group))
    splits, _ = make_splits(data, design_for(data))
    assert len(np.unique(data.groups)) == 300 and len(splits) == 3
    assert all(not set(data.groups[split.train]) & set(data.groups[split.test]) for split in splits)
    assert [len(split.train) for split in splits] == [400 if restarting else 200] * 3


def test_numbers_that_coincide_in_two_tables_are_not_shared_patients():
    first, second = (
        hospitals(seed, (200,)).assign(patient_id=range(200)).drop(columns="site") for seed in (0, 1)
    )
    for test, n_patients in ((second, 400), (first.assign(crp=second["crp"]), 200)):
        data = load_dataset(first, DataOptions(target="outcome", group="patient_id"), test=test)
        notes = " ".join(make_splits(data, design_for(data))[1])
        assert len(np.unique(data.groups)) == n_patients and ("in both" in notes) == (n_patients == 200)


def test_only_a_group_column_that_is_plainly_sites_is_taken_for_them():
    table = hospitals(sizes=(40,) * 45)
    data = load_dataset(table, DataOptions(target="outcome", group="site"))
    assert data.groups is None and len(make_splits(data, design_for(data))[0]) == 30
    assert (
        load_dataset(
            table.rename(columns={"site": "subject"}), DataOptions(target="outcome", group="subject")
        ).sites
        is None
    )
    with pytest.raises(tabxai.InputError, match="at least two hospitals"):
        load_dataset(table.assign(site="one"), DataOptions(target="outcome", sites="site"))


@pytest.mark.usefixtures("quick_fits_here")
def test_the_small_model_says_what_to_expect_at_a_new_site(cli, tmp_path, blank_figures):
    hospitals(sizes=(150,) * 3).to_csv(tmp_path / "three.csv", index=False)
    code, said, _ = cli(
        "simplify",
        tmp_path / "three.csv",
        "--target",
        "outcome",
        "--sites",
        "site",
        "--out",
        tmp_path / "out",
    )
    assert code == 0 and "Over 3 sites" in " ".join(said.split())
    assert len(tabxai.load(tmp_path / "out").table("transport")) == 3


@pytest.mark.parametrize("n_sites", [6, 80])
def test_a_trait_of_the_sites_is_not_taken_for_a_risk_factor(n_sites):
    named = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        table = hospitals(seed, (2400 // n_sites,) * n_sites, random.normal(0, 1, n_sites))
        sites = pd.factorize(table["site"])[0]
        table["noise"] = random.normal(size=n_sites)[sites] + 0.1 * table["noise"]
        rows, y = table[["age", "crp", "noise"]], table["outcome"].to_numpy()
        named.append(
            [
                find_signal(Schema.of(rows), rows.to_numpy(), y, sites=own).values < 0.05
                for own in (sites, None)
            ]
        )
    with_sites, without = np.sum(named, axis=0).tolist()
    assert with_sites[:2] == [5, 5] and with_sites[2] <= 1 < without[2]


def test_sites_that_follow_their_patients_for_different_times_get_their_own_weights():
    random, is_ill = np.random.default_rng(0), np.arange(6000) % 2 == 0
    times, ends = random.exponential(np.where(is_ill, 3, 20)), random.exponential(np.where(is_ill, 3, 100))
    table = pd.DataFrame(
        {"x": random.normal(size=6000), "site": is_ill, "t": np.minimum(times, ends), "y": times < ends}
    )
    data = with_censoring_model(
        load_dataset(table, DataOptions(target="y", duration="t", horizon=4, sites="site"))
    )
    truth = (times <= 4).mean()
    assert abs(incidence(data.y, 4) - truth) < 0.015 < abs(plain_incidence(data.y, 4) - truth)
    # The learners get training rows without the table, and must still weigh by the site.
    fit = Training("logistic", learner("logistic"), TrainingOptions(), PieceKey("logistic")).fit
    risks = fit(with_censoring_model(data.take(np.arange(6000))), Fitting(0)).predict(data.X)[:, 1]
    assert risks.mean() == pytest.approx(truth, abs=0.015)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_site_that_stops_early_is_named_and_no_site_is_stored():
    table, random = hospitals(sizes=(200,) * 3), np.random.default_rng(0)
    times = random.exponential(8 * np.exp(-table["crp"]))
    ends = np.where(table["site"] == "S1", random.uniform(1, 3, 600), 10)
    table = table.assign(t=np.minimum(times, ends), outcome=times < ends)
    results = quick(
        table, sites="site", duration="t", horizon=4, models="logistic", test_size=None, metrics="simplicity"
    )
    assert "longest follow-up" in only(results.checks, code="dependent_censoring")["advice"]
    assert "Their typical 'site' is S1" in only(results.checks, code="short_follow_up")["evidence"]
    assert not any(entry.y["site"].any() for entry in results._run.explained)
