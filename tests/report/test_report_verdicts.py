"""Winners, on tables written by hand."""

import numpy as np
import pandas as pd
import pytest

from tabxai.core.schema import Column
from tabxai.core.wording import number, percent
from tabxai.report.sections.effects import bins
from tabxai.report.verdicts import verdict
from tabxai.report.view import View
from tabxai.report.words import fitted
from tabxai.study.run import Run


def judged(statuses, tests, metric="deletion", also=()):
    """`tests` holds (explainer, versus, better); each difference is −0.2 (−0.3 to −0.1)."""
    shared = {"model": "rf", "setting": "", "unit": ""}
    summary = [
        {"explainer": name, "versus": "", "metric": scored, "status": status, "mean": 0.5, **shared}
        for scored in (metric, *also)
        for name, status in statuses.items()
    ]
    figures = {"metric": metric, "difference": -0.2, "ci_low": -0.3, "ci_high": -0.1, **shared}
    differences = [{"explainer": a, "versus": b, "better": better, **figures} for a, b, better in tests]
    explainers = [
        {"explainer": name, "kind": "attributions", "family": "", "control": name == "global"}
        for name in statuses
    ]
    tables = {"summary": summary, "differences": differences, "explainers": explainers}
    view = View(
        Run({"models": []}, {name: pd.DataFrame(rows) for name, rows in tables.items()}, ()),
        {"name": "d", "task": "binary"},
    )
    return verdict(view, [line for line in view.lines("summary") if line.metric == metric])


TWO = {"lime": "measured", "shap": "measured"}
THREE = TWO | {"mine": "measured"}


def test_a_winner_comes_with_the_size_of_its_lead():
    assert (
        judged(TWO, [("lime", "shap", "lime")])
        == "LIME does better than SHAP, by 0.200 (95% CI 0.100 to 0.300)."
    )


def test_without_a_significant_test_nobody_wins():
    assert judged(TWO, [("lime", "shap", "")]) == "No clear difference between LIME and SHAP."


def test_the_best_must_beat_every_other():
    tests = [("lime", "shap", "shap"), ("lime", "mine", "")]
    assert judged(THREE, [*tests, ("shap", "mine", "shap")]).startswith("SHAP does best")
    assert judged(THREE, [*tests, ("shap", "mine", "")]) == "None is clearly best; SHAP is ahead of LIME."


def test_controls_and_results_by_construction_never_win():
    assert judged({"lime": "measured", "global": "measured"}, [("lime", "global", "global")]) == ""
    words = judged({"lime": "measured", "shap": "by construction"}, [("lime", "shap", "shap")])
    assert "by construction" in words and "better" not in words


def test_robustness_is_judged_by_its_relative_form():
    words = judged(TWO, [("lime", "shap", "lime")], "robustness", also=["relative_robustness"])
    assert "relative robustness" in words and "LIME" not in words


def test_a_cap_on_features_wins_nothing_on_simplicity():
    words = judged(TWO, [("lime", "shap", "lime")], "simplicity", also=["at_cap"])
    assert "cap" in words and "better" not in words
    assert "better" in judged(TWO, [("lime", "shap", "lime")], "simplicity")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.12345, "0.123"),
        (-0.000123, "−0.00012"),
        (-1e-17, "0.000"),
        (13.3, "13.30"),
        (12345.6, "12,346"),
        (np.nan, "–"),
    ],
)
def test_numbers(value, text):
    assert number(value) == text


def test_a_share_is_never_rounded_to_none_or_all():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_long_names_keep_the_end_in_which_they_differ():
    assert fitted("x" * 90 + "_left").endswith("_left") and len(fitted("x" * 90, 24, 1)) <= 24


def test_no_bin_holds_fewer_than_five_rows():
    x = np.array([0.0] * 20 + [1] * 7 + [2] * 4 + [np.nan] * 2)
    found = bins(Column("ward", "category", ("a", "b", "c")), x)
    assert [list(x[members]) for members in found] == [[0] * 20, [1] * 7]
    assert sorted(map(len, bins(Column("age"), np.arange(40.0)))) == [10] * 4
