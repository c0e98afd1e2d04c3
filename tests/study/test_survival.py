"""Time-to-event outcomes, against scikit-survival, brute force and simulations."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import tabxai
from tabxai.explainers import Shap, TreeShap
from tabxai.models.adapters.survival import structured
from tabxai.report.contents import views_of
from tabxai.results.answer.summary import answer
from tabxai.stats import likelihoods, survival
from tabxai.stats.regression import penalised_fit, with_intercept
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks.survival import Survival
from tests.simulations.survival import follow_up
from tests.support import least_coverage, only, quick, report_text, sizes, slow

TASK = Survival(("no", "yes"), threshold=0.4, horizon=3.0)
SYNTHETIC = {"duration": "years", "positive": "event", "metrics": "simplicity"}


def measured(y, risks):
    outputs, rows = np.column_stack([1 - risks, risks]), np.arange(len(y))
    return Predictions(
        task=TASK,
        y=y,
        outputs=outputs,
        predicted=TASK.decide(outputs),
        clusters=rows,
        splits=0 * rows,
        n_rows=len(y),
        n_features=1,
    )


def test_the_measures_are_scikit_survivals():
    metrics, (y, risks) = pytest.importorskip("sksurv.metrics"), follow_up(400, 0)
    ours, theirs = measured(y, risks).values, structured(y)
    assert ours["auroc"] == pytest.approx(metrics.cumulative_dynamic_auc(theirs, theirs, risks, 3)[1])
    assert ours["brier"] == pytest.approx(metrics.brier_score(theirs, theirs, 1 - risks, 3)[1][0])
    assert ours["concordance"] == pytest.approx(metrics.concordance_index_ipcw(theirs, theirs, risks, 3)[0])


@pytest.mark.parametrize("seed", range(3))
def test_with_ties_and_competing_events_they_are_those_of_brute_force(seed):
    y, risks = follow_up(80, seed, competing=0.1)
    (times, status), risks = (np.ceil(2 * y["time"]) / 2, y["status"]), risks.round(1)

    @cache
    def uncensored(up_to):
        lost = [((times == t) & (status == 0)).sum() for t in np.unique(times[times <= up_to])]
        return np.prod(
            [1 - n / max(1, n + (times > t).sum()) for n, t in zip(lost, np.unique(times), strict=False)]
        )

    weights = np.array(
        [
            1 / uncensored(2.9) if t > 3 or (t, s) == (3, 0) else bool(s) / uncensored(t - 0.1)
            for t, s in zip(times, status, strict=True)
        ]
    )
    is_case, wins = (times <= 3) & (status == 1), (np.sign(risks[:, None] - risks) + 1) / 2
    pairs = np.array(
        [
            [
                1 / uncensored(t) if u > t else (s == 2) * w
                for u, s, w in zip(times, status, weights, strict=True)
            ]
            for t in times[is_case]
        ]
    )
    ours = measured(survival.follow_up(times, status), risks).values
    assert ours["auroc"] == pytest.approx(
        np.average(wins, weights=np.outer(weights * is_case, weights * ~is_case))
    )
    assert ours["brier"] == pytest.approx(np.mean(weights * (is_case - risks) ** 2))
    assert ours["concordance"] == pytest.approx(
        np.average(wins[is_case], weights=pairs * weights[is_case, None])
    )
    incidence, free = 0, 1
    for t in np.unique(times[times <= 3]):
        incidence += free * (is_case & (times == t)).sum() / (times >= t).sum()
        free *= 1 - ((times == t) & (status > 0)).sum() / (times >= t).sum()
    assert survival.incidence(survival.follow_up(times, status), 3) == pytest.approx(incidence)


def test_cox_is_statsmodels():
    api, (y, risks) = pytest.importorskip("statsmodels.api"), follow_up(300, 1)
    X, times = np.column_stack([risks, np.arange(300) % 2]), np.ceil(y["time"])
    assert survival.cox_coefficients(X, times, y["status"] == 1, 0) == pytest.approx(
        api.PHReg(times, X, y["status"]).fit().params
    )


@pytest.mark.parametrize("penalty", [1, 30])
def test_regressions_reach_their_maximum_with_many_skewed_columns(penalty):
    for seed in range(10):
        random = np.random.default_rng(seed)
        X = np.exp(1.5 * random.normal(size=(300, 1)) + 0.5 * random.normal(size=(300, 40)))
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        times, events = random.exponential(np.exp(-X[:, 0].clip(max=6))), random.random(300) < 0.5
        fit = survival.cox_coefficients(X, times, events, penalty)
        assert likelihoods.cox(X, times, events)(fit).gradient == pytest.approx(penalty * fit, abs=1e-6)
        y = times < np.quantile(times, 0.1)
        ours = penalised_fit(with_intercept(X), y * 1.0, np.ones(300), penalty, is_logistic=True)
        theirs = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-10).fit(X, y)
        assert ours[1:] == pytest.approx(theirs.coef_[0], abs=0.01)  # the size of step at which it stops


def true_risks(table, horizon, competing):
    late = 0.1 * np.exp(0.7 * table["lasting"])
    early = late * np.exp(1.2 * table["fading"])
    first = early / (early + competing) * -np.expm1(-early - competing)
    return first + np.exp(-early - competing) * late / (late + competing) * -np.expm1(
        -(horizon - 1) * (late + competing)
    )


@pytest.mark.parametrize("competing", [slow(0), 0.1])
@pytest.mark.parametrize("models", ["rf,xgb,logistic,cox,simple", slow("gbc,ebm,tabnet")])
def test_the_mean_risk_is_the_true_one(competing, models):
    source = f"synthetic-survival:rows=6000,competing={competing},irrelevant=1"
    results = quick(source, **SYNTHETIC, horizon=5, models=models, focal=models.split(",")[0], rows=2)
    rows = results.table("predictions")
    truth = true_risks(tabxai.read_table(source), 5, competing)[rows["row"]].mean()
    assert rows.groupby("model")["prediction"].mean().to_dict() == pytest.approx(
        dict.fromkeys(models.split(","), truth), abs=0.02
    )
    assert only(results.table("follow_up"), sample="all").risk == pytest.approx(truth, abs=0.02)
    assert "dependent_censoring" not in set(results.checks["code"])


@pytest.mark.slow
def test_an_effect_is_seen_to_fade_and_everything_applies(tmp_path):
    results = quick(
        "synthetic-survival",
        duration="years",
        horizon="1,8",
        models="logistic",
        explainers="shap,lime,anchors",
        refits=4,
        top=2,
    )
    sizes = (
        results.table("importance")
        .query("method == 'shap'")
        .pivot(index="feature", columns="dataset", values="importance")
    )
    early, late = sizes.loc["fading"] / sizes.loc["lasting"]
    assert early > 1.2 and late < 0.6 and len(results.plot("importance_over_time").axes[0].lines) == 5
    assert set(results.table("claims").query("verdict == 'firm'")["feature"]) == {"lasting", "fading"}
    assert "failed" not in set(results.summary["status"]) and "event by 8" in report_text(results._run)
    at_start = results.table("incidence").query("time == 0").groupby("dataset")["at_risk"].sum()
    assert set(at_start) == {600}
    results.manuscript(tmp_path / "paper.docx")


@pytest.fixture(scope="module")
def cohort():
    table = tabxai.read_table("synthetic-survival:rows=400,irrelevant=1")
    return (
        table,
        table.iloc[:, :3],
        structured(survival.follow_up(table["years"], table["outcome"] == "event")),
    )


@pytest.mark.parametrize(
    ("module", "name", "settings", "method"),
    [
        ("ensemble", "RandomSurvivalForest", {"n_estimators": 5}, "tree-shap"),
        ("ensemble", "GradientBoostingSurvivalAnalysis", {"n_estimators": 5}, "tree-shap"),
        ("linear_model", "CoxPHSurvivalAnalysis", {}, "linear-shap"),
    ],
)
def test_shap_adds_up_to_a_scikit_survival_models_own_risk(cohort, module, name, settings, method):
    (table, X, y), kind = cohort, getattr(pytest.importorskip(f"sksurv.{module}"), name)
    model = kind(**settings).fit(X, y)
    own = [1 - curve(4) for curve in model.predict_survival_function(X[:50])]
    found = Shap().fit(model, X, horizon=4).explain(X[:50])
    total = found.base + found.values.sum(axis=1)
    assert found.method == method and own == pytest.approx(
        total if found.unit == "probability" else -np.expm1(-np.exp(total))
    )
    results = quick(table, test=table[:50], group="none", model=model, horizon=4, refits=2, **SYNTHETIC)
    assert (
        results.table("predictions")["prediction"].tolist() == pytest.approx(own)
        and len(results.table("claims")) == 3
    )


def test_xgboosts_survival_models_give_risks(cohort):
    table, X, y = cohort
    cox = xgboost.XGBRegressor(objective="survival:cox", n_estimators=10, max_depth=2, n_jobs=1)
    ratios = cox.fit(X, np.where(y["event"], y["time"], -y["time"])).predict(X)
    baseline = sum(1 / ratios[y["time"] >= time].sum() for time in y["time"][y["event"] & (y["time"] <= 4)])
    assert TreeShap().fit(cox, X, horizon=4, y=y).explain(X).reconstruction[:, 1] == pytest.approx(
        1 - np.exp(-baseline * ratios), abs=1e-5
    )
    rows = xgboost.DMatrix(
        X, label_lower_bound=y["time"], label_upper_bound=np.where(y["event"], y["time"], np.inf)
    )
    aft = xgboost.train(
        {"objective": "survival:aft", "aft_loss_distribution_scale": 1.3, "nthread": 1}, rows, 10
    )
    results = quick(table, test=table, group="none", model=aft, horizon=4, **SYNTHETIC)
    assert results.explanation("shap").method == "tree-shap"
    assert results.table("predictions")["prediction"].to_numpy() == pytest.approx(
        norm.cdf(np.log(4 / aft.predict(rows)) / 1.3), abs=1e-5
    )


def test_a_model_that_takes_no_weights_does_not_apply(cohort):
    results = quick(cohort[0], models=["cox", {"near": KNeighborsClassifier()}], **SYNTHETIC)
    assert only(results.performance, model="near").status == "not applicable"


@pytest.mark.parametrize(
    ("change", "flags", "said"),
    [
        ({"years": lambda t: t["years"] - 1}, [], "'years' is negative in"),
        ({"years": lambda t: t["years"].mask(t.index == 3)}, [], "missing or infinite in 1 row"),
        ({"outcome": 0}, [], "holds no event"),
        ({}, ["--horizon", "50"], "followed to the horizon 50"),
        ({}, ["--horizon", "soon"], "horizon must be"),
        ({"outcome": lambda t: t.index % 3}, [], "not clear which is the event"),
        ({"outcome": lambda t: np.where(t.index % 9, "A", "B")}, [], "not clear which is the event"),
    ],
)
def test_bad_follow_up_gives_one_line(cohort, cli, tmp_path, change, flags, said):
    cohort[0].assign(**change).to_csv(tmp_path / "a.csv", index=False)
    code, _, error = cli("inspect", tmp_path / "a.csv", "--target", "outcome", "--duration", "years", *flags)
    assert code == 2 and said in error and error.count("\n") == 1


@pytest.mark.parametrize(
    "options", [{}, {"target": "years"}, {"time": "years"}, {"drop": "years"}, {"duration": "years"}]
)
def test_follow_up_in_another_part_fires_the_check(cohort, options):
    task = "regression" if "target" in options else "classification"  # or the run would stop
    results = quick(
        cohort[0].rename(columns={"outcome": "status"}),
        **{"target": "status"} | options | ({} if "duration" in options else {"task": task}),
        models="logistic",
        metrics="simplicity",
    )
    advice = results.checks.query("code == 'censored_outcome'")["advice"].tolist()
    assert ["--target status --duration years" in text for text in advice] == [True] * (
        not {"drop", "duration"} & set(options)
    )
    steps = answer(views_of(results._run)[0], "logistic").steps
    assert ("--duration years" in str(steps)) == bool(advice)


def test_censoring_that_goes_with_a_feature_is_found(cohort):
    table = cohort[0].copy()
    table.loc[(table["irrelevant_1"] > 0.5) & (table["years"] > 1), ["years", "outcome"]] = 1.0, "censored"
    checks = quick(table, models="cox", horizon=4, **SYNTHETIC).checks
    assert "'irrelevant_1'" in only(checks, code="dependent_censoring").evidence


def test_the_published_figures(shared):
    folder = shared / "data" / "survival"
    development, validation = (
        (table := pd.read_csv(folder / f"breast-{name}.csv")).assign(
            size=table["size"].map({"<=20": 0, "20-50": 1, ">50": 2})
        )
        for name in ("development", "validation")
    )
    settings = {"target": "status", "duration": "rfstime", "horizon": 1826, "metrics": "simplicity"}
    results = quick(development, test=validation, models="cox,logistic,rf", **settings)
    assert results.performance["auroc"].tolist() == pytest.approx([0.723, 0.720, 0.712], abs=0.02)
    assert only(results.table("follow_up"), sample="validation").risk == pytest.approx(0.508, abs=5e-4)
    settings |= {"target": "event", "duration": "months", "horizon": 240, "positive": "progression"}
    results = quick(folder / "mgus.csv", models="cox", **settings)
    assert only(results.table("follow_up"), sample="all").risk == pytest.approx(0.0998, abs=5e-5)


@pytest.mark.parametrize(("competing", "n"), sizes([0, 0.1], 500, {0: 25}))
def test_the_intervals_cover(competing, n):
    truth = pd.DataFrame(
        [measured(*follow_up(8000, seed, competing, censoring=0)).values for seed in range(1000, 1020)]
    ).mean()
    truth = {**truth, "calibration_slope": 1, "calibration_intercept": 0, "linear_predictor_slope": 1}
    found = (measured(*follow_up(300, seed, competing)).estimates for seed in range(n))
    covered = pd.DataFrame(
        [{name: own.low <= truth[name] <= own.high for name, own in each.items()} for each in found]
    ).mean()
    print(covered.round(3).to_dict())
    assert covered.between(*((0.92, 0.98) if n == 500 else (least_coverage(n), 1))).all()


def test_follow_up_that_ends_on_the_day_of_the_horizon_loses_nothing():
    y, risks = follow_up(400, 0)
    capped = survival.follow_up(np.minimum(y["time"], 3), y["status"] * (y["time"] <= 3))
    assert measured(capped, risks).values == pytest.approx(measured(y, risks).values)


def test_rows_that_are_not_followed_to_the_horizon_get_no_figures(cohort):
    table = cohort[0].assign(era=np.where(cohort[0].index % 3, "early", "late"))
    is_cut = table["era"].eq("late") & table["years"].gt(2)
    table = table.assign(
        years=table["years"].mask(is_cut, 2), outcome=table["outcome"].mask(is_cut, "censored")
    )
    results = quick(table, **SYNTHETIC, horizon=3, models="cox", subgroups="era", folds=2)
    found = results.table("subgroup_performance").set_index("group")
    assert found["auroc"].notna().to_dict() == {"early": True, "late": False}
    assert "followed to the horizon" in found["note"]["late"]
    with pytest.raises(tabxai.InputError, match="Only 0 test rows are followed"):
        quick(
            table.assign(era=table["era"].eq("late") * 1000 + table.index), **SYNTHETIC, horizon=3, time="era"
        )


def test_codes_that_could_mean_the_opposite_are_refused(cohort):
    table = cohort[0].assign(outcome=cohort[0]["outcome"].eq("event") * 1)
    with pytest.raises(tabxai.InputError, match="either could be the event"):
        quick(table.rename(columns={"outcome": "CNSR"}), target="CNSR", duration="years")
    with pytest.raises(tabxai.InputError, match="Code both alike"):
        quick(table, test=table.assign(outcome=table["outcome"] + 1), duration="years", positive=1)
