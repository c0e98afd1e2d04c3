"""Metrics that ask the model, on cases whose answer is known."""

import numpy as np
import pytest
from scipy.special import expit

from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.rules import Rules
from tabxai.core.memo import Memo
from tabxai.core.schema import Schema
from tabxai.metrics.base import MetricOptions
from tabxai.metrics.registry import find_metrics
from tabxai.models.model import Model
from tabxai.scoring.scores import measure
from tabxai.tasks import task_for

BACKGROUND = np.random.default_rng(0).random((4000, 3))
SCHEMA = Schema.of(BACKGROUND)


def model_of(risk):
    def predict(rows):
        return np.column_stack([1 - risk(rows), risk(rows)])

    return Model(name="f", schema=SCHEMA, task=task_for((0, 1)), predict_own=predict)


def about(rows):
    return {
        "schema": SCHEMA,
        "rows": rows,
        "labels": (0, 1),
        "class_index": np.ones(len(rows), int),
        "method": "",
    }


def score(name, model, explanation, **more):
    metric = next(found for found in find_metrics([name]) if explanation.kind in found.requires)
    supplies = {
        "explanation": explanation,
        "model": model,
        "task": model.task,
        "outputs": model.predict(explanation.rows),
        "background": BACKGROUND,
        "background_outputs": model.predict(BACKGROUND),
        "options": MetricOptions(),
        "seed": 0,
        "patients": None,
        "held_out_patients": None,
        "memo": Memo(),
    }
    return measure(metric, supplies | more)[""]


def rule(row, **lower_bounds):
    lower = np.array([[lower_bounds.get(name, -np.inf) for name in SCHEMA.names]])
    one = np.ones(1)
    return Rules(
        **about(np.array([row])),
        lower=lower,
        upper=np.full((1, 3), np.inf),
        missing=np.zeros((1, 3), bool),
        n_predicates=one,
        precision=one,
        coverage=one,
        met=one > 0,
        threshold=0.95,
    )


def test_removing_the_top_feature_moves_the_output_and_removing_the_rest_does_not():
    model, rows = (
        model_of(lambda rows: expit(4 * rows[:, 0] - 2)),
        np.column_stack([np.ones(200), BACKGROUND[:200, 1:]]),
    )
    right, wrong = (
        Attributions(**about(rows), values=np.tile(row, (200, 1)), unit="")
        for row in ([1.0, 0, 0], [0, 2.0, 1])
    )
    assert score("insertion", model, right).values.tolist() == [1] * 200
    assert score("deletion", model, wrong).values.tolist() == [1] * 200
    # With x0 replaced, the log-odds fall from the top of their range to its middle.
    assert score("deletion", model, right).values.mean() == pytest.approx(0.5, abs=0.02)
    assert score("insertion", model, wrong).values.mean() == pytest.approx(0.5, abs=0.02)


def test_precision_and_coverage_of_a_known_rule():
    model, given = model_of(lambda rows: 1.0 * (rows[:, 0] > 0.6)), rule([0.9, 0.9, 0.1], x0=0.5, x1=0.5)
    precision = score("precision", model, given)
    assert precision.values == pytest.approx([0.8], abs=0.04)
    assert precision.chance == pytest.approx([(BACKGROUND[:, 0] > 0.6).mean()])
    assert score("coverage", model, given).values == [(BACKGROUND[:, :2] > 0.5).all(axis=1).mean()]


def test_held_out_figures_leave_the_explained_row_out():
    model, given = model_of(lambda rows: 1.0 * (rows[:, 0] > 0.6)), rule([0.9, 0, 0], x0=0.5)
    held_out = np.array([[0.9, 0, 0], [0.7, 0, 0], [0.55, 0, 0], [0.1, 0, 0], [np.nan, 0, 0]])
    more = {"held_out": held_out, "held_out_outputs": model.predict(held_out)}
    assert score("held_out_precision", model, given, **more).values == [1 / 2]
    assert score("held_out_coverage", model, given, **more).values == [2 / 4]
    # The second row is another visit of the same patient, and so no judge either.
    more |= {"patients": np.array([0]), "held_out_patients": np.array([0, 0, 1, 2, 3])}
    assert score("held_out_precision", model, given, **more).values == [0 / 1]
    coverage = score("held_out_coverage", model, given, **more)
    assert coverage.values == [1 / 3] and coverage.left_out[0, :5].tolist() == [1 / 3, 0, 1 / 2, 1 / 2, 1 / 3]


def test_a_rule_changes_by_its_features_and_an_unchanged_row_is_not_counted():
    model, before = model_of(lambda rows: rows[:, 0]), rule([0.9, 0.9, 0.9], x0=0.5, x1=0.5)
    moved, still = rule([0.8, 0.9, 0.9], x0=0.7, x2=0.5), rule([0.9, 0.9, 0.9], x0=0.7, x2=0.5)
    assert score("robustness", model, before, perturbed=moved).values == pytest.approx([2 / 3])
    assert np.isnan(score("robustness", model, before, perturbed=still).values).all()


def test_recovery_is_the_weight_that_lies_where_the_truth_has_it():
    found = Attributions(**about(BACKGROUND[:1]), values=np.array([[-2.0, 1, 1]]), unit="")
    recovery = score("recovery", model_of(lambda rows: rows[:, 0]), found, truth=np.array([[30.0, 10, 0]]))
    assert recovery.values == [0.5 + 0.25]
