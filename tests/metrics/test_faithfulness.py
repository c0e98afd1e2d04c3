"""On linear models, whose exact explanation is known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tabxai.core.explanations.attributions import Attributions
from tabxai.core.schema import Schema
from tabxai.core.streams import normals, row_keys
from tabxai.metrics.base import MetricOptions
from tabxai.metrics.registry import find_metrics
from tabxai.models.model import Model
from tabxai.report.contents import views_of
from tabxai.results.checks.of_explanations import no_better_than_control
from tabxai.results.records import DifferenceRow
from tabxai.results.verdicts import AHEAD, BEHIND, NOT_SHOWN, standings
from tabxai.tasks import task_for
from tests.support import only, quick, report_text

WEIGHTS = np.array([1.5, -1.3, 1.1, -1.0, 0.8, -0.7, 0.5, -0.3])


def exact(rows):
    return rows.to_numpy() * WEIGHTS


def one_sided(rows):
    values = exact(rows)
    return np.where(values * values.sum(axis=1, keepdims=True) > 0, values, 0)


def run(explainers, *, link=expit, seed=0, **options):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(500, len(WEIGHTS)))).add_prefix("x")
    margin = exact(table).sum(axis=1) + random.logistic(size=len(table))
    table["outcome"] = (margin > 0).astype(int) if link is expit else margin
    options = {"metrics": "deletion,insertion,sign_faithfulness", "rows": 100, **options}
    return quick(table, model=lambda rows: link(exact(rows).sum(axis=1)), explainers=explainers, **options)


@pytest.mark.parametrize("link", [expit, np.asarray])
def test_the_exact_explanation_wins_and_reversed_signs_lose(link):
    results = run({"exact": exact, "one-sided": one_sided, "reversed": lambda rows: -exact(rows)}, link=link)
    for metric in ("deletion", "insertion"):
        assert (
            only(results.table("differences"), explainer="exact", versus="one-sided", metric=metric)["better"]
            == "exact"
        )
    signs = results.table("sign_faithfulness").set_index("explainer")["mean"]
    assert signs["exact"] > 0.9 and signs["reversed"] < 0.1
    assert "favours explainers that do the same" in report_text(results._run)


def test_deletion_of_a_linear_model_is_the_mean_sum_of_its_leading_terms():
    weights, background = np.array([3.0, -2.0, 1.0]), np.zeros((4, 3))
    schema, rows = Schema.of(background), np.ones((1, 3))
    model = Model(name="", schema=schema, task=task_for(), predict_own=lambda X: X @ weights[:, None])
    explanation = Attributions(
        schema=schema,
        rows=rows,
        labels=(),
        class_index=np.zeros(1, int),
        method="",
        values=rows * weights,
        unit="",
    )
    needs = {
        "explanation": explanation,
        "outputs": model.predict(rows),
        "model": model,
        "background": background,
    }
    needs |= {"background_outputs": np.array([[0.0], [10.0]]), "seed": 0, "patients": None}
    (deletion,) = find_metrics(["deletion"])
    assert deletion.compute(**needs, options=MetricOptions()) == pytest.approx(1 - (3 + 5) / 2 / 10)
    assert deletion.compute(**needs, options=MetricOptions(faithfulness="gaps")) == pytest.approx(
        1 - (3 + 1) / 2 / 10
    )


def blind(ranking, seed):
    def explain(rows):
        return ranking * (1 + 0.03 * normals(row_keys(rows.to_numpy(), seed), len(ranking)))

    return explain


@pytest.mark.parametrize(
    ("ranking", "expected"), [(np.abs(WEIGHTS), NOT_SHOWN), (np.linspace(1.1, 1, 8), BEHIND)]
)
def test_one_ranking_with_noise_is_flagged_and_the_exact_explanation_is_not(ranking, expected):
    explainers = {f"blind {seed}": blind(ranking, seed) for seed in range(12)}
    results = run(
        [explainers | {"exact": exact, "upside-down": lambda rows: 1 / exact(rows)}, "random", "global"]
    )
    evidence = results.checks.query("code == 'no_better_than_control'")["evidence"]
    assert evidence.str.startswith("blind").sum() >= 11 and not evidence.str.startswith("exact").any()
    assert evidence[evidence.str.contains("upside-down")].str.contains("are behind").item()
    found = {name: standing.verdict for (_, name), standing in standings(views_of(results._run)[0]).items()}
    assert (found["exact"], found["upside-down"]) == (AHEAD, BEHIND)
    assert found["blind 0"] == expected
    assert "exact is ahead" in report_text(results._run)


def test_when_the_two_metrics_disagree_the_check_gives_both():
    made = run([{"exact": exact}, "global"])._run
    # Low is good for deletion, and high for insertion.
    lower = (
        replace(test, difference=-0.2, ci_low=-0.3, ci_high=-0.1, p_holm=0.01)
        for test in made.rows(DifferenceRow)
    )
    view = views_of(made.with_rows(DifferenceRow, lower))[0]
    (finding,) = no_better_than_control(SimpleNamespace(results=view))
    assert "ahead of one fixed ranking for everyone on deletion, but behind on insertion" in finding.evidence
    assert finding.evidence.endswith(
        "are −0.200 (−0.300 to −0.100; lower is better; p = 0.010 after Holm's correction) "
        "and −0.200 (−0.300 to −0.100; higher is better; p = 0.010 after Holm's correction)."
    )
    assert "more rows" not in finding.advice
    assert [found.verdict for found in standings(view).values()] == [NOT_SHOWN]


@pytest.mark.parametrize(("deletion", "expected"), [(-0.03, NOT_SHOWN), (0.0, BEHIND)])
def test_a_tiny_clear_deficit_does_not_outweigh_a_larger_lead(deletion, expected):
    made = run([{"exact": exact}, "global"])._run
    figures = {
        "deletion": (deletion, deletion - 0.04, deletion + 0.04, 0.3),
        "insertion": (-0.002, -0.003, -0.001, 0.01),
    }
    tests = [
        replace(
            test,
            **dict(zip(("difference", "ci_low", "ci_high", "p_holm"), figures[test.metric], strict=True)),
        )
        for test in made.rows(DifferenceRow)
        if test.metric in figures
    ]
    view = views_of(made.with_rows(DifferenceRow, tests))[0]
    assert [found.verdict for found in standings(view).values()] == [expected]


def test_an_exact_explanation_with_one_dominant_yes_no_feature_is_not_taken_for_one_ranking():
    random, weights = np.random.default_rng(0), np.array([3, 0.1, 0.1, 0.1])
    table = pd.DataFrame(random.normal(size=(400, 4))).add_prefix("x").assign(x0=random.choice([-1, 1], 400))
    table["outcome"] = (table @ weights > random.logistic(size=400)).astype(int)
    explainers = [{"exact": lambda rows: rows.to_numpy() * weights}, "random"]
    results = quick(
        table, model=lambda rows: expit(rows @ weights), explainers=explainers, metrics="deletion", rows=100
    )
    assert [found.verdict for found in standings(views_of(results._run)[0]).values()] == [AHEAD]
