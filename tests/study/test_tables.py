"""The tables of a run, against the same figures worked out with pandas and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import f1_score, log_loss

from tabxai import metrics
from tabxai.explainers import Lime
from tests.support import features_only, only, patients, quick

KEY = ["dataset", "model", "explainer", "versus", "metric", "setting"]

pytestmark = pytest.mark.usefixtures("quick_fits")


@pytest.fixture(scope="module")
def results():
    return quick(explainers="lime,shap,anchors,random,global", rows="all", subgroups="sex", noise_sweep=True)


def test_the_summary_is_the_scores_summed_up(results):
    summary = results.summary.set_index(KEY)
    assert summary.index.is_unique
    assert (summary.loc[summary["status"] != "measured", "note"] != "").all()
    expected = results.scores.groupby(KEY)["value"].agg(n="count", mean="mean", sd="std", size="size")
    found = summary.loc[expected.index]
    pd.testing.assert_frame_equal(found[["n", "mean", "sd"]], expected[["n", "mean", "sd"]])
    assert (found["n"] + found["n_excluded"] == expected["size"]).all()
    scored = found[found["n"] > 1]
    assert (
        (scored["ci_low"] <= scored["mean"] + 1e-12) & (scored["mean"] <= scored["ci_high"] + 1e-12)
    ).all()


def test_scores_are_the_plain_metrics_of_the_stored_explanations(results):
    def scores(**wanted):
        table = results.scores
        return table.loc[(table[list(wanted)] == pd.Series(wanted)).all(axis=1), "value"].to_numpy()

    lime, shap, shifted = (
        results.explanation(name, perturbed=noisy)
        for name, noisy in (("lime", False), ("shap", False), ("shap", True))
    )
    np.testing.assert_array_equal(
        scores(explainer="shap", metric="simplicity", setting="tau=0.05"), metrics.simplicity(shap, tau=0.05)
    )
    np.testing.assert_array_equal(
        scores(explainer="lime", versus="shap", metric="consistency"), metrics.consistency(lime, shap)
    )
    changed = (shap.rows != shifted.rows).any(axis=1)
    np.testing.assert_array_equal(
        scores(explainer="shap", metric="robustness"),
        np.where(changed, metrics.robustness(shap, shifted), np.nan),
    )


def test_row_points_into_the_users_table(results):
    rows = results.scores.query("explainer == 'shap' and metric == 'deletion'")["row"]
    explanation = results.explanation("shap")
    np.testing.assert_array_equal(
        explanation.rows[:, explanation.features.index("bmi")], features_only()["bmi"][rows]
    )


def test_what_applies_is_derived(results):
    def status(explainer, metric, setting=""):
        return only(results.summary, explainer=explainer, metric=metric, setting=setting)["status"]

    assert (
        status("shap", "score_fidelity")
        == status("shap", "repeatability")
        == status("global", "robustness")
        == "by construction"
    )
    assert status("lime", "score_fidelity") == status("anchors", "precision", "threshold=0.95") == "measured"
    assert (
        status("shap", "precision")
        == status("anchors", "score_fidelity", "threshold=0.9")
        == "not applicable"
    )
    assert "validity" not in set(results.summary["metric"])
    assert only(results.summary, explainer="lime", metric="repeatability")["mean"] > 0


def test_differences_are_paired_and_of_like_with_like(results):
    differences = results.table("differences")
    wide = results.scores.query("metric == 'deletion'").pivot(
        index="row", columns="explainer", values="value"
    )
    row = only(differences, explainer="shap", versus="random", metric="deletion")
    assert row["difference"] == pytest.approx((wide["shap"] - wide["random"]).mean())
    assert row["better"] == "shap"
    assert (differences["p_holm"] >= differences["p"]).all()
    assert "anchors" not in {*differences["explainer"], *differences["versus"]}
    assert set(differences.query("metric == 'robustness'")["versus"]) == {"shap"}  # the controls have no unit


def test_subgroups_classes_and_gaps(results):
    scores = results.scores.query("explainer == 'lime' and metric == 'score_fidelity'")
    by_sex = scores.groupby(features_only()["sex"][scores["row"]].to_numpy())["value"].agg(["mean", "count"])
    wanted = {"explainer": "lime", "metric": "score_fidelity"}
    for sex, (mean, count) in by_sex.iterrows():
        row = only(results.table("subgroups"), **wanted, group=sex)
        assert (row["mean"], row["n"], row["small"]) == (pytest.approx(mean), count, count < 30)
    assert only(results.table("gaps"), **wanted)["gap"] == pytest.approx(np.ptp(by_sex["mean"]))
    expected = scores.query("predicted == 'yes'")["value"].mean()
    assert only(results.table("by_class"), **wanted, predicted="yes")["mean"] == pytest.approx(expected)


def test_the_sweep_rises_with_the_noise_and_holds_the_runs_own_level(results):
    sweep = results.table("sweep").query(
        "explainer == 'shap' and metric == 'robustness' and noise == 'clinical'"
    )
    # Slight noise leaves many rows unchanged, and those are not in the mean.
    assert (sweep["mean"] * sweep["n"]).is_monotonic_increasing and len(sweep) == 5
    assert (
        only(sweep, level=0.05)["mean"]
        == only(results.summary, explainer="shap", metric="robustness")["mean"]
    )


def test_the_cohort_and_the_noise(results):
    frame, cohort = features_only(), results.table("cohort")
    ill = frame[frame["outcome"] == "yes"]
    assert only(cohort, feature="age", outcome="yes")["q3"] == ill["age"].quantile(0.75)
    assert (
        only(cohort, feature="smoker", level="yes", outcome="yes")["share"] == (ill["smoker"] == "yes").mean()
    )
    before, after = results.explanation("shap"), results.explanation("shap", perturbed=True)
    assert results.table("noise")["changed"].tolist() == pytest.approx(
        (before.rows != after.rows).mean(axis=0)
    )


def test_performance_and_global_importance_of_a_users_forest():
    frame = features_only(1200).drop(columns=["sex", "smoker"])
    train, test = frame[:400], frame[400:]
    X, y = test.drop(columns="outcome"), test["outcome"]
    forest = RandomForestClassifier(20, random_state=0).fit(train.drop(columns="outcome"), train["outcome"])
    results = quick(train, test=test, model=forest, metrics="simplicity")
    assert results.performance["f1"][0] == pytest.approx(f1_score(y, forest.predict(X), pos_label="yes"))
    found = (
        results.table("importance")
        .pivot(index="feature", columns="method", values="importance")
        .loc[X.columns]
    )
    assert found["impurity"].tolist() == pytest.approx(forest.feature_importances_)
    assert found["shap"].tolist() == pytest.approx(np.abs(results.explanation("shap").values).mean(axis=0))
    peer = permutation_importance(
        forest,
        X,
        y == "yes",
        scoring=lambda model, X, y: -log_loss(y, model.predict_proba(X)[:, 1].clip(0.001, 0.999)),
        n_repeats=10,
        random_state=0,
    )
    assert (
        np.abs(found["permutation"] - peer.importances_mean) < 4 * peer.importances_std * np.sqrt(2 / 10)
    ).all()


def test_folds_explain_each_row_once_a_repeat_and_keep_patients_together():
    frame = patients()
    results = quick(
        frame, group="patient_id", drop="visit_date", folds=3, repeats=2, rows="all", metrics="simplicity"
    )
    scores = results.scores.query("setting == 'tau=0.1'")
    assert sorted(scores["row"]) == sorted([*range(200)] * 2)
    assert (
        scores.groupby(["repeat", frame["patient_id"][scores["row"]].to_numpy()])["fold"].nunique().max() == 1
    )
    assert len(results.table("folds").query("metric == 'f1'")) == 6
    glucose = only(results.table("importance"), method="shap", feature="glucose")
    assert (glucose["rank"], glucose["rank_low"], glucose["rank_high"]) == (1, 1, 1)


def test_face_validity_sets_directions_beside_the_codebook():
    codebook = pd.DataFrame(
        {"name": ["glucose", "age", "smoker", "bmi"], "expected": ["up", "down", "up", "relevant"]}
    )
    table = quick(features_only(600), codebook=codebook, rows="all", metrics="simplicity").table(
        "face_validity"
    )
    found = table.query("method == 'shap'").set_index("feature")
    assert found.loc[["glucose", "age", "smoker"], "direction"].tolist() == ["up"] * 3
    assert found.loc[["glucose", "age", "smoker"], "agrees"].tolist() == ["yes", "no", "yes"]
    assert only(table, method="impurity", feature="glucose")["agrees"] == ""


def test_selection_shows_what_it_did_on_the_same_rows():
    results = quick(
        "synthetic:rows=400,irrelevant=12", target=None, select="ofee", metrics="simplicity", rows=40
    )
    kept = results.table("selected").query("share == 1")["feature"]
    assert results.explanation("shap", dataset=results.manifest["datasets"][1]["name"]).features == tuple(
        kept
    )
    before, after = results.summary.query("setting == 'tau=0.01'")["mean"]
    assert only(results.table("selection"), setting="tau=0.01")["difference"] == pytest.approx(after - before)
    assert only(results.table("selection"), metric="f1")["selected"] == results.performance["f1"][1]
    assert after < before


def test_a_row_counts_once_however_often_it_is_repeated():
    results = quick(folds=2, repeats=3, rows="all", explainers="shap,random", metrics="simplicity")
    counts = (results.performance, results.summary, results.table("differences"))
    assert {count for table in counts for count in table["n"]} == {200}


def test_importance_over_folds_is_the_mean_over_the_explained_rows():
    results = quick(folds=5, rows=12, metrics="simplicity")
    folds = [results.explanation("shap", fold=fold).to_frame() for fold in range(5)]
    assert [len(fold) for fold in folds] == [3, 3, 2, 2, 2]
    found = results.table("importance").query("method == 'shap'").set_index("feature")["importance"]
    assert found.to_dict() == pytest.approx(pd.concat(folds).abs().mean().to_dict())


def test_an_explainer_that_fails_in_one_fold_has_no_figures_at_all():
    class Fussy(Lime):
        def explain_batch(self, batch):
            assert len(batch.rows) > 1
            return super().explain_batch(batch)

    results = quick(folds=2, rows=3, explainers=[Fussy()], metrics="simplicity")
    assert set(results.summary["status"]) == {"failed"}
    assert "lime" not in set(results.table("importance")["method"])


def test_controls_and_what_holds_by_construction_never_win(results):
    differences = results.table("differences")
    assert not {"global", "random"} & set(differences["better"])
    row = only(differences, explainer="lime", versus="shap", metric="score_fidelity")
    assert row["p_holm"] < 0.05 and row["better"] == ""


def test_a_gap_between_small_groups_is_never_called_clear():
    gaps = quick(subgroups="sex", rows=20).table("gaps")
    assert len(gaps) and gaps["small"].all() and gaps["ci_low"].isna().all()


def test_a_true_feature_that_selection_dropped_counts_against_recovery(monkeypatch):
    kept = iter([[0], [0, 5]])
    monkeypatch.setattr("tabxai.study.execution.selecting.selected_features", lambda *_: np.array(next(kept)))
    options = {"select": "ofee", "folds": 2, "robustness_norm": "range", "metrics": "recovery,robustness"}
    summary = quick("synthetic:rows=300", target=None, **options).summary
    assert set(summary["status"]) == {"measured"}
    assert summary.query("metric == 'recovery'")["mean"].iloc[1] < 0.5


def test_a_metric_of_pairs_with_one_explainer_says_why_it_has_no_figure():
    row = only(quick(metrics="consistency").summary, metric="consistency")
    assert row["status"] == "not applicable" and "second explainer" in row["note"]
