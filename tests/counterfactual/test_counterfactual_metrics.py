"""Each metric on a case worked by hand. `a` spans 10 and `b` 100."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tabxai.core.explanations.counterfactuals import Counterfactuals
from tabxai.core.explanations.examples import Examples
from tabxai.core.gower import Gower
from tabxai.core.memo import Memo
from tabxai.core.schema import Column, Schema
from tabxai.metrics import counterfactuals, examples
from tests.counterfactual.cases import BINARY, scorer, with_rules

NAN = np.nan
NONE = [NAN, NAN, NAN]
SCHEMA = Schema((Column("a"), Column("b"), Column("c", "category", ("x", "y", "z", "unseen"))))
TRAINING = np.array([[0, 0, 0], [2, 100, 2], [4, 50, 1], [6, 0, 0], [8, 0, 0], [10, 0, 0]], dtype=float)
MODEL = scorer(lambda rows: rows[:, 0] / 10, SCHEMA)


def about(rows, schema=SCHEMA):
    rows = np.array(rows, dtype=float)
    own = MODEL.decide(rows)
    return {"schema": schema, "rows": rows, "labels": BINARY.classes, "class_index": own, "method": "hand"}


def proposed(rows, values, schema=SCHEMA):
    fields, values = about(rows, schema), np.array(values, dtype=float)
    claimed = np.where(np.isnan(values).all(axis=1), -1, 1 - fields["class_index"])
    return Counterfactuals(**fields, values=values, new_class_index=claimed)


def similar(rows, positions):
    positions = np.array(positions)
    unused = dict.fromkeys(("similarity", "predictions", "gaps"), np.zeros(positions.shape))
    return Examples(**about(rows), positions=positions, values=TRAINING[positions], measure="", **unused)


def test_gower_caps_gaps_and_takes_missing_as_a_state():
    first = np.array([[1, 500, 0], [NAN, NAN, 2]])
    second = np.array([[4, 0, 2], [NAN, 0, 2]])
    assert_allclose(Gower.of(SCHEMA, TRAINING).gaps(first, second), [[0.3, 1, 1], [0, 1, 0]])


def test_validity_predicts_again_and_counts_a_row_without_one():
    claimed = proposed([[1, 0, 0]] * 3, [[6, 0, 0], [4, 0, 0], NONE])
    assert counterfactuals.validity(claimed, MODEL).tolist() == [1, 0, 0]
    strict = replace(MODEL, task=replace(BINARY, threshold=0.7))
    assert counterfactuals.validity(claimed, strict).tolist() == [0, 0, 0]


def test_proximity_and_simplicity():
    found = proposed([[1, 0, 0], [1, NAN, 0], [1, 0, 0]], [[7, 20, 2], [7, NAN, 0], NONE])
    assert_allclose(counterfactuals.proximity(found, TRAINING), [(0.6 + 0.2 + 1) / 3, 0.6 / 3, NAN])
    assert_allclose(counterfactuals.simplicity(found), [3, 1, NAN])


def test_plausibility():
    # The rows of "yes" have a = 6, 8, 10. Each lies 0.6, 0.4 and 0.6 in all from the other two.
    found = proposed([[1, 0, 0]] * 3, [[7, 0, 0], [7, 50, 0], NONE])
    ratios = counterfactuals.plausibility(found, TRAINING, MODEL.predict(TRAINING), BINARY, Memo())
    assert_allclose(ratios, np.array([0.1 + 0.1, 0.6 + 0.6, NAN]) / (1.6 / 3))


def test_plausibility_needs_two_rows_of_the_new_class():
    found, training = proposed([[1, 0, 0]], [[7, 0, 0]]), TRAINING[:4]
    assert np.isnan(counterfactuals.plausibility(found, training, MODEL.predict(training), BINARY, Memo()))


@pytest.mark.parametrize(
    ("rules", "values", "kept"),
    [
        ({}, [6, 500, 1], 1),  # an unchanged cell may lie outside its range
        ({}, [11, 500, 0], 0),
        ({}, [6.5, 500, 0], 0),
        ({}, [6, 500, 3], 0),
        ({}, [6, NAN, 0], 0),
        ({"a": {"step": 0.5}}, [6.5, 500, 0], 1),
        ({"a": {"step": 4}}, [6, 500, 0], 0),
        ({"a": {"high": 12}}, [11, 500, 0], 1),
        ({"a": {"low": 7}}, [6, 500, 0], 0),
        ({"a": {"fixed": True}}, [6, 500, 0], 0),
        ({"b": {"fixed": True}}, [6, 500, 0], 1),
        ({"a": {"direction": "up"}}, [6, 500, 0], 1),
        ({"a": {"direction": "down"}}, [6, 500, 0], 0),
        ({}, NONE, NAN),
    ],
)
def test_actionability(rules, values, kept):
    found = proposed([[1, 500, 0]], [values], with_rules(MODEL, **rules).schema)
    assert_allclose(counterfactuals.actionability(found, TRAINING), [kept])


def test_robustness_leaves_out_the_noise_in_unchanged_features():
    before = proposed([[1, 10, 0]] * 3, [[6, 10, 0]] * 3)
    after = proposed([[2, 20, 0]] * 3, [[6, 20, 0], [8, 20, 1], NONE])
    assert_allclose(counterfactuals.robustness(before, after, TRAINING), [0, (0.2 + 1) / 3, NAN])


def test_the_metrics_of_examples():
    rows = np.array([[1.0, 0, 0], [9, 0, 0]])
    found = similar(rows, [[0, 3], [4, 5]])
    outputs, theirs = MODEL.predict(rows), MODEL.predict(TRAINING)
    assert_allclose(examples.agreement(found, outputs, theirs, BINARY), [0.5, 1])
    assert_allclose(examples.agreement_by_chance(outputs, theirs[2:], BINARY), [0.25, 0.75])
    assert_allclose(examples.proximity(found, TRAINING), [(0.1 + 0.5) / 6, (0.1 + 0.1) / 6])
    assert_allclose(examples.robustness(found, similar(rows, [[3, 1], [5, 4]])), [1 - 1 / 3, 0])
