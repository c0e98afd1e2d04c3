"""Winners, on tables written by hand."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tabxai.core.schema import Column
from tabxai.core.wording import number, percent
from tabxai.plotting.text import fitted
from tabxai.report.sections.effects import bins
from tabxai.report.sections.verdicts import against_chance, verdict
from tabxai.report.view import View
from tabxai.results.grouping import distinct
from tabxai.results.records import DifferenceRow, ExplainerRow, MetricRow, SummaryRow
from tabxai.results.run import Run
from tabxai.results.verdicts import winner


def view_of(summary, differences=(), *, better="low", capped=()):
    names, metrics = distinct(row.explainer for row in summary), distinct(row.metric for row in summary)
    rows = {
        SummaryRow: summary,
        DifferenceRow: differences,
        ExplainerRow: [ExplainerRow(name, "attributions", "", name == "global", "") for name in names],
        MetricRow: [MetricRow(name, "attributions", "?", better, 0, 1, False, True) for name in metrics],
    }
    manifest = {
        "models": [{"name": "rf", "title": "Random forest", "family": ""}],
        "explainers": [{"name": name, "title": name.upper()} for name in names],
        "caveats": {},
        "at_cap": [{"key": row.key, "share": 0.5} for row in summary if row.explainer in capped],
    }
    run = Run(manifest, {kind.table: kind.to_frame(own) for kind, own in rows.items()}, ())
    return View(run, SimpleNamespace(name="d", task="binary"))


def judged(statuses, tests, metric="deletion", also=(), capped=()):
    """`tests` holds (explainer, versus, the one that is clearly lower). It is lower by 0.2 (0.1 to 0.3)."""
    summary = [
        SummaryRow("d", "rf", name, "", scored, "", mean=0.5, status=status)
        for scored in (metric, *also)
        for name, status in statuses.items()
    ]
    differences = [
        DifferenceRow(
            "d",
            "rf",
            first,
            second,
            metric,
            "",
            "",
            20,
            *((0.2, 0.1, 0.3) if lower == second else (-0.2, -0.3, -0.1)),
            0.001,
            0.01 if lower else 0.3,
        )
        for first, second, lower in tests
    ]
    view = view_of(summary, differences, capped=capped)
    view = view_of(summary, [replace(test, better=winner(view, test)) for test in differences], capped=capped)
    return verdict(view, [row for row in summary if row.metric == metric])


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


@pytest.mark.parametrize(
    ("better", "interval", "is_clear"),
    [
        ("high", (0.6, 0.8), True),
        ("high", (0.4, 0.8), False),
        ("high", (0.1, 0.3), False),
        ("low", (0.1, 0.3), True),
        ("low", (0.1, 0.6), False),
        ("low", (0.6, 0.8), False),
    ],
)
def test_only_an_interval_wholly_on_the_good_side_beats_chance(better, interval, is_clear):
    row = SummaryRow("d", "rf", "lime", "", "m", "", ci_low=interval[0], ci_high=interval[1], chance=0.5)
    words = against_chance(view_of([row], better=better), [row])
    assert words == f"LIME: {'' if is_clear else 'not clearly '}better than chance."


def test_robustness_is_judged_by_its_relative_form():
    words = judged(TWO, [("lime", "shap", "lime")], "robustness", also=["relative_robustness"])
    assert "relative robustness" in words and "LIME" not in words


def test_a_cap_on_features_wins_nothing_on_simplicity():
    words = judged(TWO, [("lime", "shap", "lime")], "simplicity", capped=["lime"])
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
