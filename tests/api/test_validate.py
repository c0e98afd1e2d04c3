"""`tabxai validate`, against published figures and statsmodels."""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import tabxai
from tests.simulations.external import EQUATION, TRUTHS, WEIGHTS, cohort, is_marker_credited, recommended_step
from tests.support import features_only, only, quick, report_text, slow

pytestmark = [
    pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning"),
    pytest.mark.usefixtures("blank_figures"),
]

BREAST = '''
link = "cox"
linear_predictor = """
    0.34184 * (size == "20-50") + 0.57355 * (size == ">50") + 0.36171 * (grade == 3) + 0.30397 * min(nodes, 19)
    - 0.81117 * (min(nodes, 19)**3 - 9/8 * max(min(nodes, 19) - 1, 0)**3 + 1/8 * max(min(nodes, 19) - 9, 0)**3) / 81
"""
baseline_survival = { 1826 = 0.80385 }
'''
SYNTHETIC = """
link = "logit"
linear_predictor = "-3.995452 + 0.011509*Age + 0.267381*SexM + 0.751189*Smoking_Status + 0.5231*Diabetes + 0.578124*Creatinine"
"""  # noqa: E501


@pytest.fixture
def written(tmp_path):
    def write(text, name="published"):
        (tmp_path / f"{name}.toml").write_text(text, encoding="utf-8")
        return tmp_path / f"{name}.toml"

    return write


def validate(data, **options):
    return tabxai.validate(data, **{"target": "y", "explainers": "shap", "rows": 10, "n_jobs": 1} | options)


@pytest.mark.usefixtures("quick_fits_here")
def test_the_breast_equation_and_its_risks_give_the_published_figures(shared, written):
    """McLernon and others, 2023."""
    table = pd.read_csv(shared / "data" / "survival" / "breast-validation.csv")
    nodes = table["nodes"].clip(upper=19)
    spline = (nodes**3 - 9 / 8 * (nodes - 1).clip(0) ** 3 + (nodes - 9).clip(0) ** 3 / 8) / 81
    margin = (
        0.34184 * (table["size"] == "20-50")
        + 0.57355 * (table["size"] == ">50")
        + 0.36171 * (table["grade"] == 3)
    )
    table["risk"] = 1 - 0.80385 ** np.exp(margin + 0.30397 * nodes - 0.81117 * spline)
    results = validate(table, target="status", duration="rfstime", equation=written(BREAST), risk="risk")
    for model in ("published", "risk"):
        line = only(results.table("updates"), model=model, step="none")
        assert line.recommended and round(line.mean_prediction, 4) == 0.4996
        assert line.oe_ratio == pytest.approx(1.017, abs=0.001)
        assert [round(line[name], 2) for name in ("linear_predictor_slope", "auroc", "concordance")] == [
            1.06,
            0.68,
            0.64,
        ]
    is_event = (table["status"] == 1) & (table["rfstime"] <= 1826)
    theirs = sm.PHReg(
        table["rfstime"].clip(upper=1826), np.log(-np.log(1 - table[["risk"]])), status=is_event
    ).fit()
    assert line.linear_predictor_slope == pytest.approx(theirs.params[0], abs=1e-6)
    assert line.linear_predictor_slope_high == pytest.approx(theirs.conf_int()[0, 1], abs=0.01)


@pytest.mark.slow
def test_the_synthetic_equation_and_its_risks_give_predrupdates_figures(shared, written):
    table = pd.read_csv(shared / "data" / "validation" / "synthetic-cohort.csv.gz")
    weights = {
        "Age": 0.011509,
        "SexM": 0.267381,
        "Smoking_Status": 0.751189,
        "Diabetes": 0.5231,
        "Creatinine": 0.578124,
    }
    table["risk"] = expit(-3.995452 + table[list(weights)] @ pd.Series(weights))
    results = validate(table, target="Y", equation=written(SYNTHETIC), risk="risk")
    figures = results.performance[
        ["auroc", "oe_ratio", "calibration_intercept", "calibration_slope", "brier"]
    ]
    assert figures.round(4).to_numpy().tolist() == [[0.5814, 1.9006, 0.7323, 0.6484, 0.1249]] * 2
    assert (
        "too extreme and too low. It predicts 7.4% on average, and the observed risk is 14.1%"
        in report_words(results)
    )


def report_words(results):
    return " ".join(results.conclusions)


def test_the_steps_are_those_of_statsmodels_and_the_update_is_stored(cli, written, tmp_path):
    table = cohort(1, TRUTHS["slope"])
    table.to_csv(tmp_path / "new.csv", index=False)
    flags = ["--target", "y", "--equation", written(EQUATION), "--add", "marker", "--rows", 30, "--quiet"]
    code, said, _ = cli("validate", tmp_path / "new.csv", *flags, "--out", tmp_path / "out")
    said = " ".join(said.split())
    assert code == 0 and "Its risks are too extreme" in said and "give it a new intercept and slope" in said
    assert "Adding “marker” is not shown to improve" in said
    results, margin = tabxai.load(tmp_path / "out"), logit(table["risk"])
    updates = results.table("updates").set_index("step")
    assert list(updates.index) == ["none", "intercept", "slope", "refit"] and updates.recommended["slope"]
    shifted = sm.Logit(table["y"], np.ones(len(table)), offset=margin).fit(disp=0)
    sloped = sm.Logit(table["y"], sm.add_constant(margin)).fit(disp=0)
    assert updates.intercept["intercept"] == pytest.approx(shifted.params.item(), abs=1e-6)
    assert updates.loc["slope", ["intercept", "slope"]].tolist() == pytest.approx(
        sloped.params.tolist(), abs=1e-6
    )
    assert updates.auroc["slope"] == pytest.approx(results.performance["auroc"].item())
    assert cli("explain", tmp_path / "out", tmp_path / "new.csv", "--out", tmp_path / "new")[0] == 0
    explained = pd.read_csv(tmp_path / "new" / "predictions.csv")["prediction"]
    np.testing.assert_allclose(explained, sloped.predict(), atol=1e-6)

    again = validate(table, equation=tmp_path / "out" / "equation.toml")
    np.testing.assert_allclose(again.table("predictions")["prediction"], sloped.predict(), atol=1e-6)
    assert "train_test_overlap" in set(again.checks["code"])
    shap = again.explanation("shap").to_frame()
    expected = sloped.params.iloc[1] * 0.7 * (table["a"] - table["a"].mean())
    np.testing.assert_allclose(shap["a"], expected[shap.index], atol=1e-6)
    assert cli("report", tmp_path / "out", "--manuscript")[0] == 0


@pytest.fixture(scope="module")
def stored(tmp_path_factory, blank_figures):
    folder, table = tmp_path_factory.mktemp("stored"), features_only(400)
    table = table.assign(bmi=table["bmi"].mask(np.arange(400) % 7 == 0))
    return quick(
        table, models="spline,rf,xgb", focal="spline", save_model=True, out=folder, metrics="simplicity"
    ), folder


def elsewhere(n=500):
    """Older patients, with the outcome less often than their features suggest."""
    table = features_only(n, 5).assign(age=lambda table: table["age"] + 15)
    table["smoker"] = table["smoker"].mask(np.arange(n) % 11 == 0)
    return table.assign(
        outcome=table["outcome"].mask(np.arange(n) % 2 == 0, "no"),
        bmi=table["bmi"].mask(np.arange(n) % 5 == 0),
    )


@pytest.mark.usefixtures("quick_fits_here")
def test_stored_models_and_their_equation_give_their_own_risks_and_are_compared(stored):
    (trained, folder), table = stored, elsewhere()
    given = {"spline": folder, "rf": f"{folder}:rf", "xgb": trained.model("xgb")}
    results = validate(
        table, target="outcome", model=given, equation=folder / "equation.toml", subgroups="sex"
    )
    risks = results.table("predictions", index=False).pivot(index="row", columns="model", values="prediction")
    for name in given:
        own = trained.model(name).predict_proba(table)[:, 1]
        np.testing.assert_allclose(risks[name], own, atol=1e-6)
        step = only(results.table("updates"), model=name, recommended=True)
        assert step.step != "none"
        if step.step != "refit":
            is_inside = (own > 0.001) & (own < 0.999)
            ours = results.model(name).predict_proba(table)[is_inside, 1]
            np.testing.assert_allclose(
                ours, expit(step.intercept + step.slope * logit(own[is_inside])), atol=1e-5
            )
        reasons = results.model(name).explain(table.head(3))
        assert np.isfinite(reasons.values).all() and np.abs(reasons.values).sum() > 0
    np.testing.assert_allclose(risks[folder.name], risks["spline"], atol=1e-6)
    assert len(results.table("model_differences").query("measure == 'auroc'")) == 12
    line = only(results.table("case_mix"), model="rf", feature="age")
    assert line.validation == table["age"].mean() and line.development == pytest.approx(
        features_only(400)["age"].mean(), abs=1e-3
    )
    assert "The patients differ in “age” (mean" in report_text(results._run)


@pytest.mark.usefixtures("quick_fits_here")
def test_a_runs_own_equation_knows_the_rows_that_it_was_made_from(tmp_path, blank_figures):
    def patients(seed):
        table = features_only(400, seed)
        wards = np.where(
            np.arange(400) % 2, np.arange(400) % 3, np.random.default_rng(seed).integers(3, 90, 400)
        )
        return table.assign(bmi=table["bmi"].mask(np.arange(400) % 7 == 0), ward=[f"w{at}" for at in wards])

    quick(patients(0), models="logistic", test_size=None, metrics="simplicity", out=tmp_path)
    for table, is_same in ((patients(0).sample(frac=1, random_state=0), True), (patients(1), False)):
        checks = validate(table, target="outcome", equation=tmp_path / "equation.toml").checks
        assert ("train_test_overlap" in set(checks["code"])) == is_same


def test_a_column_in_another_unit_is_named_although_every_risk_rounds_to_1(written):
    table = cohort(7, n_events=400)
    table["a"] = 88 * (table["a"] + 6)
    results = validate(table, equation=written(EQUATION))
    assert (results.table("predictions")["prediction"] == 1).all()
    found = results.table("transport").set_index("feature")
    fit = sm.Logit(table["y"], sm.add_constant(table[list("abcd")] * WEIGHTS)).fit(disp=0)
    assert found["slope"][list("abcd")].tolist() == pytest.approx(fit.params.tolist()[1:], rel=0.1)
    assert found["verdict"][["a", "b"]].tolist() == ["fails", "holds"]
    assert results.model().predict_proba(table)[:, 1] == pytest.approx(fit.predict(), abs=0.03)
    assert "slope is negative" not in report_words(results)


def test_an_update_that_worsens_the_brier_score_is_not_recommended(written):
    table = cohort(7, n_events=300)
    table["site"] = np.arange(len(table)) % 5
    table.loc[table["site"] == 1, "a"] = 12 * (table["a"] + 6)
    updates = validate(table, equation=written(EQUATION), sites="site").table("updates")
    assert only(updates, recommended=True).brier <= only(updates, step="none").brier < updates["brier"].max()


def test_sites_that_differ_are_told_of_beside_the_update():
    table = cohort(8, TRUTHS["intercept"], n_events=400)
    table["site"] = [f"S{at % 5}" for at in range(len(table))]
    table.loc[table["site"] == "S1", "y"] = 0
    said = report_words(validate(table.assign(risk=table["risk"] / 2), risk="risk", sites="site"))
    assert "That update suits only the average site" in said
    assert "It has no value in S1" in said and "nan in" not in said


def test_a_marker_that_gives_most_outcomes_away_is_doubted_wherever_it_is_credited(written, tmp_path):
    table = cohort(2).head(400)
    table["autopsy"] = table["y"] * (np.arange(400) % 6 > 0)
    results = validate(table, equation=written(EQUATION), add="autopsy")
    doubt = "So large a gain suggests that what was added was recorded after the outcome."
    assert doubt in report_words(results)
    results.manuscript(tmp_path / "paper.tex")
    paper = " ".join((tmp_path / "paper.tex").read_text(encoding="utf-8").split())
    assert paper.count(doubt) == paper.count("improved the recalibrated model") == 2


def test_a_model_of_another_library_is_recalibrated_and_a_real_marker_is_credited(tmp_path):
    table = cohort(2, TRUTHS["intercept"])
    model = LogisticRegression().fit(cohort(3)[["b", "c"]], cohort(3)["y"])
    joblib.dump(model, tmp_path / "theirs.joblib")
    results = validate(table, model_file=tmp_path / "theirs.joblib", allow_pickle=True, add="a")
    line = only(results.table("added_value"), measure="auroc")
    assert line.adds and 0 < line.ci_low < line.difference < line.ci_high
    assert "only if what was added was known before the outcome" in report_words(results)
    step = only(results.table("updates"), recommended=True)
    expected = expit(step.intercept + step.slope * model.decision_function(table[["b", "c"]]))
    np.testing.assert_allclose(results.model().predict_proba(table)[:, 1], expected, atol=1e-9)
    assert "logit(clip(risk" in results.manifest["equations"][0]["text"]


def test_a_quantity_and_an_interaction(written, tmp_path, blank_figures):
    table = cohort(4).drop(columns="y")
    table["y"] = (
        5000
        + 500 * table["a"] * table["b"]
        + 300 * table["c"]
        + np.random.default_rng(0).normal(0, 400, len(table))
    )
    equation = written('link = "identity"\nlinear_predictor = "4000 + 1000 * a * b + 600 * c"')
    validate(table, equation=equation, out=tmp_path / "out")
    results, old = tabxai.load(tmp_path / "out"), 4000 + 1000 * table["a"] * table["b"] + 600 * table["c"]
    fit = sm.OLS(table["y"], sm.add_constant(old)).fit(cov_type="HC1")
    line = results.performance.iloc[0]
    assert [line.calibration_slope, line.calibration_slope_low] == pytest.approx(
        [fit.params.iloc[1], fit.conf_int().iloc[1, 0]], abs=1e-3
    )
    assert line.mean_error == pytest.approx((table["y"] - old).mean())
    assert "Its predictions are too extreme and too low" in report_words(results)
    np.testing.assert_allclose(results.model().predict(table), fit.predict(), rtol=1e-8)
    reasons = results.model().explain(table.head(5))
    np.testing.assert_allclose(reasons.base + reasons.values.sum(axis=1), fit.predict()[:5], rtol=1e-6)


def test_rows_without_a_risk_are_counted():
    table = cohort(5, n_events=60)
    table.loc[:6, "risk"] = np.nan
    with pytest.warns(tabxai.TabxaiWarning, match="Dropped 7 rows with no value for the risk 'risk'"):
        warnings.simplefilter("always")
        results = validate(table, risk="risk")
    assert results.performance["n"].item() == len(table) - 7 and results.table("predictions").index[0] == 7


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({}, "Name the model to check"),
        ({"risk": "percent"}, "If these are percentages, divide them by 100"),
        ({"risk": "points"}, "give --equation a file that turns them into a risk"),
        ({"risk": "flag"}, "must hold each patient's predicted risk"),
        ({"risk": "rsik"}, "'rsik' in the table. Did you mean 'risk'?"),
        ({"risk": "y"}, "is the target, so it cannot be in the features"),
        ({"risk": "risk", "add": "markr"}, "Did you mean 'marker'?"),
        (
            {"risk": "risk", "target": "points", "task": "classification"},
            "Name the values that count as the outcome",
        ),
        ({"risk": "risk", "duration": "percent"}, "Give --horizon"),
        ({"equation": "absent.toml"}, "There is no file absent.toml"),
        ({"model": "absent"}, "is not a folder"),
    ],
)
def test_bad_input_says_what_to_do(options, said):
    table = cohort(6, n_events=30)
    table = table.assign(
        percent=100 * table["risk"], points=(table["a"] > 0) * 2 + (table["b"] > 0), flag=table["a"] > 0
    )
    with pytest.raises(tabxai.InputError) as error:
        validate(table, **options)
    assert said in str(error.value)


@pytest.mark.parametrize("count", [6, slow(200)])
@pytest.mark.parametrize("step", TRUTHS)
def test_the_recommended_step_is_the_true_one(step, count):
    right = sum(recommended_step(cohort(seed, TRUTHS[step]), seed) == step for seed in range(count))
    print(f"{step}: {right} of {count}")
    assert right >= round(0.85 * count)


@pytest.mark.parametrize(("count", "most"), [(6, 1), slow(200, 15)])
@pytest.mark.parametrize(
    "truth",
    [TRUTHS["none"], lambda margin: -1 + 0.8 * margin + 0.2 * (margin + 1.6) ** 2],
    ids=["right", "bent"],
)
def test_a_useless_marker_gets_no_credit(truth, count, most):
    credited = sum(is_marker_credited(cohort(seed, truth), seed) for seed in range(count))
    print(f"{credited} of {count}")
    assert credited <= most
