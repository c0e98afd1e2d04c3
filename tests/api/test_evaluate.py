import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import tabxai
from tabxai.explainers import Anchors, Lime, TreeShap
from tabxai.metrics import Metric
from tabxai.metrics.registry import find_metrics
from tests.support import features_only, only, quick

pytestmark = pytest.mark.usefixtures("quick_fits")


@pytest.fixture(scope="module")
def own():
    frame = features_only().drop(columns=["sex", "smoker"])
    train, test = frame[:140], frame[140:]
    return (
        train,
        test,
        RandomForestClassifier(10, random_state=0).fit(train.drop(columns="outcome"), train["outcome"]),
    )


def test_results_are_bit_identical_for_any_workers_and_chunks():
    options = {
        "models": "rf,xgb",
        "focal": "all",
        "explainers": "lime,shap,anchors,random,counterfactual,examples",
        "rows": 9,
    }
    first, *others = (
        quick(**options, n_jobs=jobs, chunk_size=size) for jobs, size in ((1, None), (2, 1), (2, 4))
    )
    assert "failed" not in set(first.summary["status"])
    for other in others:
        for name in ("scores", "summary", "importance", "performance"):
            pd.testing.assert_frame_equal(first.table(name), other.table(name), check_exact=True)


def test_a_rows_scores_do_not_depend_on_which_other_rows_are_explained():
    few, many = (
        quick(explainers="lime,anchors", rows=rows).scores.set_index(
            ["explainer", "metric", "setting", "row"]
        )
        for rows in (5, "all")
    )
    pd.testing.assert_series_equal(few["value"], many["value"][few.index], check_exact=True)


def test_nothing_is_written_without_out_and_what_was_assumed_is_said(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.warns(tabxai.TabxaiWarning, match="positive class"):
        results = tabxai.evaluate(features_only(), target="outcome", models="rf", explainers="shap", rows=3)
    assert list(tmp_path.iterdir()) == []
    assert "shap" in repr(results) and "AUROC" in results._repr_html_()
    assert set(results.table("fidelity")["metric"]) == {"score_fidelity", "decision_fidelity"}
    with pytest.raises(tabxai.InputError, match="Did you mean 'simplicity'"):
        results.table("simplicty")


def test_options_go_on_the_instance():
    results = quick(explainers=[Lime(n_samples=300), Anchors(threshold=0.8)], metrics="simplicity", rows=3)
    assert results.manifest["settings"]["explainer_options"]["lime"]["n_samples"] == 300
    assert only(results.summary, explainer="anchors")["setting"] == "threshold=0.8"


def test_own_explanations_get_the_metrics_that_they_can_support(own):
    train, test, forest = own
    shap = TreeShap().fit(forest, train.drop(columns="outcome"))
    explainers = {
        "shap": "shap",
        "stored": shap.explain(test).to_frame(),
        "called": lambda rows: shap.explain(rows).values,
    }
    summary = quick(train, test=test, model=forest, explainers=explainers).summary
    alone = summary[summary["versus"] == ""].set_index(["metric", "setting", "explainer"]).sort_index()
    assert alone.loc[("deletion", ""), "mean"].nunique() == 1
    robustness = alone.loc[("relative_robustness", "")]
    assert robustness.loc["called", "mean"] == robustness.loc["shap", "mean"]
    assert robustness.loc["stored", "status"] == "not applicable"
    assert only(summary, explainer="shap", versus="stored", metric="consistency")["mean"] == pytest.approx(1)
    with pytest.raises(tabxai.InputError, match="rows"):
        quick(train, test=test, model=forest, explainers={"short": np.ones((3, 3))})
    with pytest.raises(tabxai.InputError, match="another order"):
        quick(
            train,
            test=test,
            model=forest,
            explainers={"sorted": explainers["stored"].set_axis(test.index)[::-1]},
        )


def test_one_failing_cell_costs_that_cell_only():
    def broken(explanation):
        raise ZeroDivisionError("no good")

    metric = Metric(
        name="broken",
        question="?",
        compute=broken,
        requires=frozenset({"attributions"}),
        better="low",
        low=0,
        high=1,
    )
    results = quick(explainers={"shap": "shap", "bad": broken}, metrics=["deletion", "consistency", metric])
    statuses = results.summary.set_index(["explainer", "versus", "metric"])["status"].to_dict()
    assert statuses.pop(("shap", "", "deletion")) == "measured"
    assert len(statuses) == 4 and set(statuses.values()) == {"failed"}
    assert results.summary.query("status == 'failed'")["note"].str.contains("no good").all()


def test_a_missing_extra_costs_its_cells_only(monkeypatch):
    for module in [name for name in sys.modules if name.startswith("pytorch_tabnet")] + ["pytorch_tabnet"]:
        monkeypatch.setitem(sys.modules, module, None)
    results = quick(models="rf,tabnet", explainers="shap,tabnet", metrics="simplicity")
    assert results.performance["status"].tolist() == ["measured", "missing dependency"]
    assert "[tabnet]" in only(results.summary, explainer="tabnet", status="missing dependency")["note"]
    assert set(results.summary.query("explainer == 'shap'")["status"]) == {"measured"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"models": "rff"}, "Did you mean 'rf'"),
        ({"models": []}, "empty"),
        ({"models": [RandomForestClassifier()]}, "model="),
        ({"models": [3]}, "model="),
        ({"explainers": "lim"}, "Did you mean 'lime'"),
        ({"explainers": "ebm"}, "Add ebm to --models"),
        ({"explainers": [Lime]}, "instance"),
        ({"explainers": [Lime(), Lime(n_samples=10)]}, "twice"),
        ({"explainers": {"mine": np.ones((60, 5))}}, "model="),
        ({"metrics": "robust"}, "robustness"),
        ({"metrics": [len]}, "metric"),
        ({"metrics": ["deletion", replace(find_metrics(["insertion"])[0], name="deletion")]}, "another name"),
        ({"focal": "xgb"}, "focal"),
        ({"profile": "papers"}, "'paper'"),
        ({"rows": 0}, "rows"),
        ({"rows": "many"}, "rows"),
        ({"seed": -1}, "seed"),
        ({"noise": 0}, "noise"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"folds": 1}, "folds"),
        ({"folds": 3, "test_size": 0.2}, "test-size"),
        ({"decision_threshold": 1.5}, "decision_threshold"),
        ({"decision_threshold": "sensitivity:high"}, "decision_threshold"),
        ({"decision_threshold": 0.3, "target": "glucose"}, "two classes"),
        ({"scheduler": 3}, "scheduler"),
        ({"model": RandomForestClassifier(), "models": "rf"}, "never trained"),
        ({"model": RandomForestClassifier()}, "fit"),
    ],
)
def test_bad_settings_are_named(options, words):
    with pytest.raises(tabxai.InputError, match=words):
        quick(**options)
