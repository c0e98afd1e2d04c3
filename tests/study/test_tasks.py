"""Kinds of target, thresholds, the focal rule and awkward tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier

import tabxai
from tests.support import features_only, only, quick

ALL = "lime,shap,anchors"

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")


def rare(n=1500):
    frame = features_only(n)
    noise = np.random.default_rng(5).normal(size=n)
    return frame.assign(outcome=np.where(frame["glucose"] + 1.5 * noise > 9.5, "yes", "no"))


def test_regression_ranks_by_rmse_and_has_no_decisions():
    results = quick(target="glucose", models="rf,xgb,logistic", explainers=ALL, rows=8)
    candidates = results.performance.query("model != 'logistic'")
    assert results.manifest["focal"] == [candidates.loc[candidates["rmse"].idxmin(), "model"]]
    assert set(results.summary.query("explainer == 'anchors'")["status"]) == {"not applicable"}
    assert only(results.summary, model="logistic", explainer="shap", metric="score_fidelity")[
        "mean"
    ] == pytest.approx(1, abs=1e-5)
    assert "decision_fidelity" not in set(results.scores["metric"])


def test_several_classes_explain_the_predicted_one():
    frame = features_only()
    results = quick(
        frame.assign(outcome=pd.qcut(frame["glucose"], 3, labels=["low", "mid", "high"])),
        explainers=ALL,
        rows=12,
    )
    predicted = results.scores.query("explainer == 'shap' and metric == 'deletion'")["predicted"]
    assert results.explanation("shap").classes.tolist() == predicted.tolist()
    assert predicted.nunique() == 3
    assert "failed" not in set(results.summary["status"])


def test_one_threshold_is_used_everywhere():
    results = quick(explainers=ALL, decision_threshold=0.2, rows="all", metrics="fidelity,coverage")
    shap = results.explanation("shap")
    expected = np.where(shap.base + shap.values.sum(axis=1) > 0.2 + 1e-9, "yes", "no")
    assert results.explanation("anchors", setting="threshold=0.9").classes.tolist() == expected.tolist()
    rows = results.scores.query("explainer == 'shap' and metric == 'decision_fidelity'")
    assert rows["predicted"].tolist() == expected.tolist() and rows["value"].all()
    assert results.performance["accuracy"][0] == (features_only()["outcome"][rows["row"]] == expected).mean()


def test_a_rare_outcome_gets_the_training_prevalence():
    frame = rare()
    results = quick(frame[:1000], test=frame[1000:], metrics="simplicity")
    assert results.performance["threshold"][0] == (frame["outcome"][:1000] == "yes").mean()
    assert results.table("notes")["note"].str.contains("prevalence").any()


def test_a_threshold_by_sensitivity_holds_on_the_test_rows():
    row = quick(
        rare(3000), models="xgb", decision_threshold="sensitivity:0.8", metrics="simplicity"
    ).performance.iloc[0]
    assert row["sensitivity_low"] <= 0.8 <= row["sensitivity_high"]


def test_a_models_own_threshold_stays_unless_another_is_given():
    frame = rare(400).drop(columns=["sex", "smoker"])
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.3, pos_label="yes")
    model.fit(frame.drop(columns="outcome"), frame["outcome"])
    thresholds = [
        quick(frame, model=model, explainers="random", **more).performance["threshold"][0]
        for more in ({}, {"decision_threshold": 0.6})
    ]
    assert thresholds == [0.3, 0.6]


def test_a_users_model_may_have_the_positive_class_first():
    frame = features_only(400).drop(columns=["sex", "smoker"])
    X, y = frame.drop(columns="outcome"), frame["outcome"]
    forest = RandomForestClassifier(11, random_state=0).fit(X[:200], y[:200])
    results = quick(
        frame[:200], test=frame[200:], model=forest, positive="no", rows="all", metrics="fidelity"
    )
    assert results.performance["sensitivity"][0] == pytest.approx(
        (forest.predict(X[200:]) == "no")[y[200:] == "no"].mean()
    )
    shap = results.explanation("shap")
    np.testing.assert_allclose(
        shap.base + shap.values.sum(axis=1), forest.predict_proba(X[200:])[:, 0], atol=1e-12
    )


def test_the_focal_model_has_the_best_average_rank_over_a_study_file(tmp_path):
    for seed in range(3):
        features_only(150, seed).to_csv(tmp_path / f"site{seed}.csv", index=False)
    entries = "".join(f'[[datasets]]\ndata = "site{seed}.csv"\n' for seed in range(3))
    (tmp_path / "study.toml").write_text(f'target = "outcome"\nmodels = ["gbc"]\nseed = 7\n{entries}')
    results = quick(
        tmp_path / "study.toml", target=None, models="xgb,rf,gbc", metrics="simplicity", profile="paper"
    )
    table = results.performance
    ranks = (
        table.groupby("dataset")[["f1", "accuracy"]]
        .rank(ascending=False)
        .groupby(table["model"], sort=False)
        .mean()
    )
    assert results.manifest["focal"] == [ranks.sort_values(["f1", "accuracy"], kind="stable").index[0]]
    assert results.manifest["settings"]["seed"] == 7
    assert set(results.summary["dataset"]) == {"site0", "site1", "site2"}


def test_a_full_tie_goes_to_the_first_listed():
    frame = features_only()
    frame["outcome"] = frame["smoker"]
    for models in (["gbc", "rf"], ["rf", "gbc"]):
        assert (
            quick(frame, models=models, metrics="simplicity", profile="paper").manifest["focal"] == models[:1]
        )


def test_focal_all_keeps_units_apart():
    results = quick(models="rf,xgb", focal="all", explainers="lime,shap", metrics="robustness", rows=10)
    units = results.summary.set_index(["model", "explainer"])["unit"]
    assert (units["rf", "shap"], units["xgb", "shap"], units["xgb", "lime"]) == (
        "probability",
        "log-odds",
        "probability",
    )
    assert results.table("differences")["model"].tolist() == ["rf"]


def awkward_tables():
    frame, random = features_only(60), np.random.default_rng(0)
    wide = pd.DataFrame(random.normal(size=(30, 60))).assign(outcome=["no", "yes"] * 15)
    return {
        "12 rows": frame[:12],
        "one feature": frame[["glucose", "outcome"]],
        "a class with one row": frame.assign(outcome=["rare", *frame["outcome"][1:]]),
        "an all-missing column": frame.assign(empty=np.nan),
        "infinities": frame.assign(bmi=[np.inf, -np.inf, *frame["bmi"][2:]]),
        "repeated names": frame.set_axis(["a", "a", "b", "b", "c", "outcome"], axis=1),
        "odd names": frame.set_axis(["âge [years]", "x<1", 3, ("a", "b"), "体重", "outcome"], axis=1),
        "more columns than rows": wide,
    }


@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables_run_and_are_stored_whole(name, tmp_path):
    results = quick(
        awkward_tables()[name],
        models="xgb,logistic",  # test_learners.py gives every learner such tables
        explainers=f"{ALL},random,global",
        rows=4,
        out=tmp_path,
    )
    assert set(results.performance["status"]) == {"measured"}
    assert "failed" not in set(results.summary["status"])
    pd.testing.assert_frame_equal(tabxai.load(tmp_path).summary, results.summary)


def test_folds_near_the_limit_of_rare_share_one_kind_of_threshold():
    frame = features_only(204).assign(outcome=["yes"] * 51 + ["no"] * 153)
    notes = quick(frame, folds=5, metrics="simplicity").table("notes")
    row = quick(
        frame,
        folds=5,
        metrics="simplicity",
        decision_threshold="prevalence" if notes["note"].str.contains("prevalence").any() else 0.5,
    ).performance
    pd.testing.assert_frame_equal(quick(frame, folds=5, metrics="simplicity").performance, row)


def test_a_model_fitted_on_coded_labels_keeps_its_classes_apart():
    frame = (
        features_only().drop(columns=["sex", "smoker"]).replace({"outcome": {"yes": "case", "no": "control"}})
    )
    model = LogisticRegression().fit(frame.drop(columns="outcome"), frame["outcome"] == "case")
    expected = roc_auc_score(
        frame["outcome"] == "case", model.decision_function(frame.drop(columns="outcome"))
    )
    for positive in ("case", "control"):
        results = quick(frame, test=frame, group="none", model=model, positive=positive, explainers="random")
        assert results.performance["auroc"][0] == pytest.approx(expected)
