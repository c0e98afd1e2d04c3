"""OFEE for risk models, `SimpleModel` and `tabxai simplify`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import tabxai
from tabxai.report.simple.tables import _risks_by_total
from tabxai.stats.regression import penalised_fit, with_intercept
from tests.support import features_only


def with_twins(n=600):
    """`a` has two near-copies, and `b` is weaker than all three."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(n, 8)), columns=["a", "b", "twin", "triplet", *"wxyz"])
    X = X.assign(twin=X["a"] + 0.3 * X["twin"], triplet=X["a"] + 0.3 * X["triplet"])
    return X, 2 * X["a"] + X["b"] + random.logistic(size=n)


def test_the_quick_fits_are_scikit_learns():
    (X, y), weights = with_twins(), np.linspace(0.5, 2, 600)
    for model, target in ((LogisticRegression(tol=1e-9), y > 0), (Ridge(), y)):
        model.fit(X, target, sample_weight=weights)
        ours = penalised_fit(
            with_intercept(X), target.to_numpy(float), weights, 1.0, is_logistic=target is not y
        )
        assert ours == pytest.approx(np.append(model.intercept_, model.coef_), abs=1e-3)


@pytest.mark.parametrize(
    "options", [{"model": "logistic"}, {"model": "logistic", "performance": "roc_auc"}, {}]
)
def test_ofee_sees_redundancy_for_classes_and_for_a_quantity(options):
    X, y = with_twins()
    assert list(tabxai.OFEE(**options).fit(X, y > 0 if options else y).get_feature_names_out()) == ["a", "b"]


@parametrize_with_checks([tabxai.SimpleModel()])
@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_it_finds_the_true_equation_and_keeps_what_is_forced():
    X, y = with_twins(4000)
    model = tabxai.SimpleModel(force=["z"], max_features=3).fit(X, y > 0)
    assert list(X.columns[model.get_support()]) == ["a", "b", "z"]
    assert model.equation_["coefficient"].tolist() == pytest.approx([0, 2, 1, 0], abs=0.15)


def test_on_noise_it_says_that_it_found_nothing(cli, tmp_path):
    X, y = with_twins(300)
    X.assign(y=np.random.default_rng(1).permutation(y > 0)).to_csv(tmp_path / "a.csv", index=False)
    code, out, _ = cli("simplify", tmp_path / "a.csv", "--target", "y", "--out", tmp_path / "s")
    held = pd.read_csv(tmp_path / "s" / "performance.csv").iloc[0]
    assert (
        code == 0
        and "It found nothing" in out
        and held.ci_low <= 0.5 <= held.ci_high
        and "Coefficient" not in out
    )


@pytest.mark.usefixtures("quick_fits_here")
@pytest.mark.usefixtures("blank_figures")
def test_select_leads_with_the_fair_figure_and_the_score_that_was_asked_for(cli, tmp_path):
    features_only(200).to_csv(tmp_path / "a.csv", index=False)
    flags = (
        "--target",
        "outcome",
        "--performance",
        "roc_auc",
        "--folds",
        2,
        "--max-features",
        2,
        "--filters",
        "anova",
    )
    code, out, _ = cli("select", tmp_path / "a.csv", *flags, "--details", "--out", tmp_path / "s")
    scores = pd.read_csv(tmp_path / "s" / "performance.csv").set_index("method")["score"]
    assert code == 0 and f"its AUROC is {scores['OFEE']:.3f}" in out and scores["constant"] == 0.5
    assert (
        f"the {scores['all features, pruned']:.3f} of all features, pruned" in out and "Random forest" in out
    )
    assert pd.read_csv(tmp_path / "s" / "tree.csv")["question"][0].startswith("glucose ≤")


def test_forced_features_do_not_hide_that_nothing_was_found():
    random = np.random.default_rng(0)
    with pytest.warns(tabxai.TabxaiWarning, match="only the forced ones"):
        tabxai.SimpleModel(force=[0]).fit(random.normal(size=(200, 5)), random.random(200) < 0.4)


def test_extreme_risks_are_not_printed_as_certain():
    risks = [1e-7, 0.0004, 0.0123, 0.5, 0.9995, 0.99999]
    assert _risks_by_total(risks) == ["0–1: <0.1%", "2: 1.23%", "3: 50%", "4–5: >99.9%"]


def test_a_level_of_one_patient_is_no_term_and_moves_no_risk(cli, tmp_path):
    table = features_only(300)
    survivor = table["glucose"].idxmax()  # of high risk, so a term for this patient alone would be huge
    table.loc[survivor, ["smoker", "outcome"]] = "hookah", "no"
    table.to_csv(tmp_path / "table.csv", index=False)
    flags = ["--target", "outcome", "--force", "smoker", "--folds", "2", "--jobs", "1", "--details"]
    _, printed, _ = cli("simplify", tmp_path / "table.csv", *flags, "--out", tmp_path / "small")
    said = "levels of fewer than 10 patients count as the commonest level"
    for shown in (" ".join(printed.split()), (tmp_path / "small" / "card.html").read_text(encoding="utf-8")):
        assert said in shown and "hookah" not in shown

    table.loc[[survivor] * 3].assign(smoker=["hookah", "no", "yes"]).to_csv(tmp_path / "new.csv", index=False)
    cli("explain", tmp_path / "small", tmp_path / "new.csv", "--out", tmp_path / "new")
    rare, usual, other = pd.read_csv(tmp_path / "new" / "predictions.csv", keep_default_na=False).itertuples()
    assert 0.9 < rare.prediction == usual.prediction < other.prediction
    assert "smoker = hookah was too rare in training" in rare.warning and not usual.warning + other.warning


@pytest.mark.parametrize(("usual", "rare"), [("no", "yes"), (0, 1)])
def test_the_many_visits_of_one_patient_make_no_term(usual, rare):
    table, patients = features_only(240), np.arange(240) // 12
    X = table[["glucose"]].assign(flag=np.where(patients == 0, rare, usual))
    assert "flag" in set(tabxai.SimpleModel(force=["flag"]).fit(X, table["outcome"]).equation_["feature"])
    with pytest.warns(tabxai.TabxaiWarning, match="Though forced, 'flag' got no term"):
        model = tabxai.SimpleModel(force=["flag"]).fit(X, table["outcome"], groups=patients)
    assert list(model.equation_["feature"]) == ["intercept", "glucose"]


@pytest.mark.parametrize(
    "command",
    [["simplify"], ["run", "--models", "simple", "--explainers", "shap", "--refits", "0", "--save-model"]],
)
def test_a_leak_goes_with_the_model_to_its_card_and_to_new_patients(command, cli, tmp_path, blank_figures):
    table = features_only(120).assign(leak=lambda own: own["outcome"].eq("yes") + own["bmi"] / 1000)
    table.to_csv(file := tmp_path / "table.csv", index=False)
    cli(*command, file, "--target", "outcome", "--folds", "2", "--jobs", "1", "--out", tmp_path / "kept")
    _, printed, _ = cli("explain", tmp_path / "kept", file, "--out", tmp_path / "new")
    pages = [tmp_path / "new" / "patients.html", *(tmp_path / "kept").glob("card.html")]
    for shown in (" ".join(printed.split()), *(page.read_text(encoding="utf-8") for page in pages)):
        assert "alone does about as well" in shown and "recorded after the outcome" in shown
