"""Each sentence of the answer, where its truth is known."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tabxai.report.contents import views_of
from tabxai.report.sections import subgroups
from tabxai.results.answer.explainers import AVOID, CARE, RELY, UNSURE
from tabxai.results.answer.model import benefit_words, calibration_words, grade, sample_size_words
from tabxai.results.answer.summary import MODEL, PREDICTORS, answer
from tabxai.results.records import CheckRow, ClaimRow, PerformanceRow, SummaryRow
from tabxai.results.store.run_folder import read_run
from tabxai.stats.clinical import THRESHOLDS, benefit_margins, net_benefit
from tabxai.stats.intervals import Estimate
from tabxai.tasks.measures import AUROC
from tests.support import quick

FEATURES = list("abcdefgh")

pytestmark = pytest.mark.usefixtures("blank_figures")


def margin(rows):
    return 1.5 * rows["a"] + rows["b"] - 1


def cohort(n, strength=1.0):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(n, 8)), columns=FEATURES).assign(
        sex=random.choice(["f", "m"], n)
    )
    strength = table["sex"].map(strength) if isinstance(strength, dict) else strength
    return table.assign(outcome=(random.random(n) < expit(strength * margin(table))).astype(int))


def view_of(folder, table, **settings):
    quick(table, out=folder, **settings)
    return views_of(read_run(folder))[0]


def own(folder, risk, strength=1.0, n=5000, **settings):
    view = view_of(folder, cohort(n, strength), model=risk, metrics="simplicity", rows=2, **settings)
    return view, answer(view, view.focal[0])


@pytest.mark.parametrize(
    ("slope", "shift", "n", "said"),
    [
        (1, 0, 5000, "Its risks come close to what was observed."),
        (2, 1, 5000, "Its risks are too extreme"),
        (0.5, -0.3, 5000, "Its risks are too cautious"),
        (1, 1, 5000, "Its risks are too high."),
        (1, -1, 5000, "Its risks are too low."),
        (1, 0, 120, "cannot tell whether its risks are accurate"),
    ],
)
def test_calibration(tmp_path, slope, shift, n, said):
    _, found = own(tmp_path, lambda rows: expit(slope * margin(rows) + shift), n=n)
    assert said in found.findings[MODEL] and ("face value" in found.worries) == ("too" in said)


@pytest.mark.parametrize(
    ("strength", "grade"),
    [(0, "not clearly better than chance"), (0.25, "weak"), (0.6, "moderate"), (1, "good"), (3, "very good")],
)
def test_the_grade_and_the_net_benefit(tmp_path, strength, grade):
    view, found = own(tmp_path, lambda rows: expit(max(strength, 0.1) * margin(rows)), strength)
    assert grade in found.findings[MODEL].partition(":")[0]
    assert ("was not shown" in benefit_words(view, view.focal[0])) == (strength == 0)
    assert ("learnt nothing" in found.worries) == (found.explainers[0].verdict == AVOID) == (strength == 0)


@pytest.mark.parametrize("of_men", [0.2, 1.0])
def test_subgroups(tmp_path, of_men):
    view, found = own(tmp_path, lambda rows: expit(margin(rows)), {"f": 1.0, "m": of_men}, subgroups="sex")
    said = subgroups.blocks(view)[0].blocks[0].text
    assert ("differs by “sex”" in found.worries) == ("clearly differs" in said) == (of_men < 1)


def test_a_gap_in_sensitivity_is_explained_where_the_risks_are_right(tmp_path):
    table = cohort(5000)
    table["a"] -= 1.0 * (table["sex"] == "m")
    table["outcome"] = (np.random.default_rng(1).random(5000) < expit(margin(table))).astype(int)
    settings = {"model": lambda rows: expit(margin(rows)), "metrics": "simplicity", "rows": 2}
    view = view_of(tmp_path, table, subgroups="sex", **settings)
    shares = pd.read_csv(tmp_path / "subgroup_performance.csv", index_col="group")["sensitivity"]
    said = answer(view, view.focal[0]).worries
    assert f"it detects {shares['m']:.0%} of the cases for “m”, against {shares['f']:.0%} for “f”" in said
    assert "even if those risks are right" in said and "AUROC" not in said


@pytest.mark.parametrize(
    ("high", "said"), [(0.9, "are too extreme."), (0.97, "seem too extreme"), (1.02, "cannot tell")]
)
def test_a_slope_whose_interval_excludes_one_is_never_passed_over(trained, high, said):
    row = trained[0].performance("logistic")
    estimates = {**row.estimates, "calibration_slope": Estimate(0.6, 1.2 - high, high)}
    assert said in calibration_words(replace(row, estimates=estimates))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answer")
    explainers = [
        "shap",
        "random",
        "global",
        {"reversed": lambda rows: -1.0 * rows[FEATURES] * [1.5, 1, 0, 0, 0, 0, 0, 0]},
    ]
    table = cohort(1500).drop(columns="sex")
    return view_of(
        folder, table, models="logistic", explainers=explainers, refits=20, top=2, rows=100
    ), folder


def test_the_true_features_are_named_and_the_exact_explainer_is_trusted(trained):
    found = answer(trained[0], "logistic")
    said = found.findings[PREDICTORS]
    assert re.match(
        r"The strongest predictors are “a” \(odds ratio [^)]*\) and “b” \([^)]*\)\. Six other features were",
        said,
    )
    effect = next(row for row in trained[0].rows(ClaimRow) if row.feature == "a")
    assert (
        f"odds ratio {effect.effect:.2f} for {effect.contrast};" in said
        and effect.effect_low < np.exp(1.5 * 1.35) < effect.effect_high
    )
    assert [(entry.explainer, entry.verdict) for entry in found.explainers] == [
        ("shap", RELY),
        ("reversed", AVOID),
    ]
    assert "describes the model worse than" in found.explainers[1].reason
    assert found.worries.startswith("No check found") and "OTHER_PATIENTS" in str(found.steps)
    assert "which is enough" in sample_size_words(trained[0])
    assert "--subgroups" in subgroups.blocks(trained[0])[0].text


def test_features_are_held_back_where_the_outcome_or_the_model_is_in_doubt(trained):
    view = trained[0]
    censored = view.run.with_rows(CheckRow, [CheckRow(view.name, "", "censored_outcome", "", "", "")])
    assert answer(views_of(censored)[0], "logistic").findings[PREDICTORS].startswith("That cannot be said")
    at_chance = (
        replace(row, estimates=row.estimates | {"auroc": Estimate(0.55, 0.45, 0.65)})
        for row in view.rows(PerformanceRow)
    )
    found = answer(views_of(view.run.with_rows(PerformanceRow, at_chance))[0], "logistic")
    assert found.findings[PREDICTORS].count("does not bear this out.")


@pytest.mark.parametrize(("auroc", "word"), [(0.694, "weak"), (0.698, "moderate")])
def test_the_grade_is_that_of_the_printed_figure(auroc, word):
    assert grade(AUROC, Estimate(auroc, auroc - 0.001, auroc)) == word
    assert grade(AUROC, Estimate(auroc, 0.6, 0.8)) == "between weak and good"


def test_on_noise_nothing_is_named_or_trusted(tmp_path):
    view = view_of(tmp_path, cohort(300, 0), models="logistic", refits=20)
    found = answer(view, "logistic")
    assert found.findings[PREDICTORS].startswith("No feature") and found.explainers[0].verdict == AVOID
    assert "too few" in sample_size_words(view) and "--manuscript" not in str(found.steps)


@pytest.mark.parametrize(
    ("metric", "mean", "verdict", "reason"),
    [
        ("relative_robustness", 0.19, RELY, "do drive the model"),
        ("relative_robustness", 0.198, UNSURE, "too close to our limit"),
        ("relative_robustness", 0.202, UNSURE, "too close to our limit"),
        ("relative_robustness", 0.402, CARE, "40% of an explanation changes"),
        ("relative_robustness", 0.25, CARE, "25% of an explanation changes"),
        ("relative_robustness", 0.45, AVOID, "45% of an explanation changes"),
        ("refit_stability", 0.5, CARE, "only 50% of a patient's"),
        ("sign_faithfulness", 0.7, CARE, "only 70% of the features"),
    ],
)
def test_the_size_of_a_score_decides(trained, metric, mean, verdict, reason):
    run = trained[0].run
    rows = (
        replace(row, mean=mean, ci_low=mean - 0.005, ci_high=mean + 0.005) if row.metric == metric else row
        for row in run.rows(SummaryRow)
    )
    found = answer(views_of(run.with_rows(SummaryRow, rows))[0], "logistic").explainers
    assert [(entry.verdict, reason in entry.reason) for entry in found if entry.explainer == "shap"] == [
        (verdict, True)
    ]


def test_a_few_right_decisions_at_a_high_threshold_show_no_benefit():
    """No true risk exceeds 70%, so treating at a higher threshold does harm."""
    random, n_claimed = np.random.default_rng(0), 0
    for _ in range(200):
        risks = random.uniform(0, 1, 80)
        events, ones = random.random(80) < np.minimum(risks, 0.7), np.ones(80)
        low = net_benefit(events, risks, ones) - benefit_margins(events, risks, ones, np.arange(80))[0]
        n_claimed += (low[THRESHOLDS > 0.8] > 0).any()
    assert n_claimed <= 10
