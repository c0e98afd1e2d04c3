import numpy as np
import pandas as pd
import pytest

from tabxai.explainers import Anchors
from tests.support import features_only, only, patients, quick


def codes(results):
    return set(results.checks["code"])


@pytest.fixture(scope="module")
def synthetic():
    return quick(
        "synthetic",
        target=None,
        models="rf,logistic",
        focal="rf",
        explainers="lime,shap,random,global",
        rows=300,
    )


def test_no_false_alarm_on_clean_synthetic_data(synthetic):
    # A forest's risks are too cautious, which is true of it and no fault of the data.
    assert codes(synthetic) == {"miscalibrated"}
    assert synthetic.performance.query("focal")["calibration_slope_low"].item() > 1


@pytest.mark.slow
def test_on_clean_synthetic_data_with_all_models_only_weak_explainers_are_flagged():
    results = quick("synthetic", target=None, models=None, explainers=None, rows=None, n_jobs=2)
    # The recommended EBM stops early, and its risks really are too cautious.
    assert codes(results) == {"miscalibrated", "no_better_than_control"}
    assert only(results.performance, recommended=True)["calibration_slope_low"] > 1
    lime, tabnet = results.checks.query("code == 'no_better_than_control'")["evidence"]
    against = results.table("differences").query("versus == 'global'").set_index(["explainer", "metric"])
    # Whether one network's masks are clearly worse depends on the processor that trained it.
    deletion, insertion = against.loc[("tabnet", "deletion")], against.loc[("tabnet", "insertion")]
    said = "behind" if deletion["ci_low"] > 0 or insertion["ci_high"] < 0 else "not shown to be ahead of"
    assert tabnet.startswith(f"TabNet's explanations are {said} one fixed ranking")
    # Low is good for deletion, and high for insertion.
    assert lime.startswith("LIME's") and "on deletion, but behind on insertion" in lime
    assert (against.loc[[("lime", "deletion"), ("lime", "insertion")], "ci_high"] < 0).all()


@pytest.mark.slow
def test_the_true_attributions_bear_out_the_warning_about_tabnet():
    """Over many networks, so that no processor's rounding decides it."""
    options = {"models": "tabnet", "explainers": "tabnet,shap,global", "metrics": "recovery", "repeats": 24}
    differences = quick("synthetic", target=None, rows=50, **options).table("differences")
    masks, shap = (only(differences, explainer=name, versus="global") for name in ("tabnet", "shap"))
    print(masks, shap)
    assert masks["ci_high"] < 0 < shap["ci_low"]


@pytest.mark.parametrize("metric", ["deletion", "insertion", "recovery"])
@pytest.mark.parametrize("control", ["random", "global"])
def test_the_exact_explanation_beats_the_controls(synthetic, metric, control):
    assert (
        only(synthetic.table("differences"), explainer="shap", versus=control, metric=metric)["better"]
        == "shap"
    )


@pytest.mark.parametrize("metric", ["consistency", "top_k_overlap", "sign_agreement"])
def test_random_sits_at_its_chance_level(synthetic, metric):
    row = only(synthetic.summary, explainer="shap", versus="random", metric=metric)
    assert abs(row["mean"] - row["chance"]) < 3 * row["sd"] / np.sqrt(row["n"])
    assert only(synthetic.summary, explainer="lime", versus="shap", metric=metric)["ci_low"] > row["chance"]


def test_the_paper_split_of_diabetes_risk_overlaps_and_its_tabnet_never_trains(shared):
    pytest.importorskip("pytorch_tabnet")
    file = shared / "data/clinical/diabetes-risk.xlsx"
    results = quick(file, target="Class", profile="paper", models="rf,tabnet", metrics="simplicity")
    assert only(results.checks, code="train_test_overlap")["evidence"].startswith("101 of 156 ")
    assert only(results.checks, code="untrained_model")["model"] == "tabnet"


@pytest.mark.parametrize("is_copied", [False, True])
def test_equal_rows_overlap_if_they_are_copies_and_not_if_they_tie_by_chance(is_copied):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 8, (400, 3)), columns=list("abc"))
    table["outcome"] = (table["a"] / 3 - 2 > random.logistic(size=400)).astype(int)
    assert table.duplicated(list("abc")).mean() > 0.25
    table = pd.concat([table.head(200)] * 2, ignore_index=True) if is_copied else table
    results = quick(table, models="logistic", metrics="simplicity", group="none")
    assert ("train_test_overlap" in set(results.checks["code"])) == is_copied


def test_the_leak_in_electric_is_named(shared):
    results = quick(shared / "data/as-published/electric.sav", target="CHD", metrics="simplicity")
    assert only(results.checks, code="leaking_column")["evidence"].startswith("'FIRSTCHD'")


def test_a_target_that_is_noise():
    frame = features_only(600).assign(
        outcome=np.random.default_rng(1).choice(["no", "yes"], 600, p=[0.88, 0.12])
    )
    found = codes(quick(frame, decision_threshold=0.7, metrics="simplicity"))
    assert found == {"no_better_than_base_rate", "class_rarely_predicted", "too_few_rows", "miscalibrated"}


def test_too_few_rows_advises_folds_and_folds_settle_it():
    assert "--folds" in only(quick(metrics="simplicity").checks, code="too_few_rows")["advice"]
    assert "too_few_rows" not in codes(quick(folds=2, metrics="simplicity"))


def test_correlated_features_are_named():
    frame = features_only().assign(log_glucose=lambda frame: -np.log(frame["glucose"]))
    evidence = only(quick(frame, metrics="simplicity").checks, code="correlated_features")["evidence"]
    assert "'glucose'" in evidence and "'log_glucose'" in evidence


def test_an_explainer_that_knows_nothing_is_flagged():
    explainers = {
        "mine": lambda rows: np.tile([0, 2.0, 1, 0, 0], (len(rows), 1)),
        "shap": "shap",
        "random": "random",
    }
    checks = quick(explainers=explainers, rows="all").checks
    assert only(checks, code="no_better_than_control")["evidence"].startswith(
        "mine's explanations of random forest"
    )


def test_noise_that_misses_the_columns_that_matter():
    frame = features_only()
    frame = frame.assign(outcome=np.where((frame["smoker"] == "yes") ^ (frame["sex"] == "male"), "yes", "no"))
    assert (
        "'smoker'"
        in only(quick(frame, rows="all", metrics="robustness").checks, code="noise_missed")["evidence"]
    )
    codebook = pd.DataFrame({"name": ["smoker", "sex"], "noise": [0.5, 0.5]})
    assert "noise_missed" not in codes(quick(frame, rows="all", metrics="robustness", codebook=codebook))


def test_rules_that_lean_on_correlated_columns():
    options = {"data": "breast-cancer", "target": None, "metrics": "precision", "rows": 10}
    assert "rule_precision_overstated" in codes(quick(explainers=[Anchors(search="published")], **options))
    assert "rule_precision_overstated" not in codes(
        quick(explainers=[Anchors(search="published", reuse_samples=False)], **options)
    )


def test_a_patient_on_both_sides_is_flagged_if_the_user_allows_it():
    assert (
        "'patient_id'"
        in only(quick(patients(), group="none", metrics="simplicity").checks, code="patient_overlap")[
            "evidence"
        ]
    )
    assert "patient_overlap" not in codes(quick(patients(), metrics="simplicity"))


def test_a_likely_code_for_missing_is_only_pointed_at_under_paper():
    frame = features_only()
    frame.loc[::20, "age"] = 999
    assert (
        quick(frame, profile="paper", metrics="simplicity")
        .table("notes")["note"]
        .str.contains("code for missing: 'age'")
        .any()
    )


def test_rules_that_miss_their_threshold_stay_in_the_means():
    """With classes 25:75 that no quartile singles out, every rule misses."""
    frame = pd.DataFrame({"x": np.arange(80.0), "outcome": np.arange(80) % 4 == 0})
    options = {
        "explainers": [Anchors(search="published")],
        "decision_threshold": 0.5,
        "features": "x",
        "rows": "all",
    }
    summary = quick(
        frame, test=frame, group="none", model=lambda rows: 1.0 * (rows["x"] % 4 == 0), **options
    ).summary
    assert only(summary, metric="missed_threshold")["mean"] == 1
    precision = only(summary, metric="precision")
    assert (precision["n"], precision["mean"]) == (80, pytest.approx(0.25**2 + 0.75**2, abs=0.02))
