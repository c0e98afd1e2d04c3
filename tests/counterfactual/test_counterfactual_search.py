from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabxai.core.errors import InputError
from tabxai.core.schema import Column, Schema
from tabxai.explainers import Counterfactual
from tabxai.explainers.nearest_unlike import NearestUnlike
from tabxai.explainers.reference.dice import DiceReference
from tests.counterfactual.cases import BINARY, clinic, explained, scorer, visit_risk, visits, with_rules

PAIR = Schema((Column("a"), Column("b")))
CORNERS = [[0, 0], [100, 100]]


@pytest.fixture(params=[Counterfactual, DiceReference])
def rule_keeper(request):
    if request.param is DiceReference:
        pytest.importorskip("dice_ml")
    return request.param()


def sum_above(limit, task=BINARY):
    """ "Yes" when 2a + b is above the limit."""
    return scorer(lambda rows: 0.5 + (2 * rows[:, 0] + rows[:, 1] - limit) / 1000, PAIR, task)


@pytest.mark.parametrize(
    ("rules", "row", "expected"),
    [
        ({}, [10, 10], [46, 10]),
        ({"a": {"fixed": True}}, [10, 10], [10, 81]),
        ({"a": {"direction": "down"}}, [10, 10], [10, 81]),
        ({"a": {"direction": "up"}}, [10, 10], [46, 10]),
        ({"a": {"direction": "up"}}, [40, 60], [40, 20]),
        ({"a": {"high": 30}}, [10, 10], [30, 41]),
        ({"a": {"low": 30}}, [40, 60], [30, 40]),
        ({"a": {"step": 25}, "b": {"fixed": True}}, [10, 10], [50, 10]),
        ({"a": {"step": 0.1}, "b": {"fixed": True}}, [45, 10], [45.3, 10]),
        ({"a": {"high": 200}, "b": {"fixed": True}}, [10, -150], [126, -150]),
    ],
)
def test_rules_on_cases_worked_by_hand(rules, row, expected):
    result = explained(Counterfactual(), with_rules(sum_above(100.5), **rules), CORNERS, [row])
    assert result.values.tolist() == [expected]


RULE = st.sampled_from([{}, {"fixed": True}, {"direction": "up"}, {"direction": "down"}])


@given(st.lists(RULE, min_size=5, max_size=5), st.sampled_from([0.5, 2.0]), st.integers(0, 35))
def test_any_rules_are_kept(chosen, step, start):
    model, training, rows = clinic()
    rows = rows[start : start + 5]
    rules = dict(zip(model.schema.names, chosen, strict=True))
    rules["bmi"] = rules["bmi"] | {"low": 21, "high": 31, "step": step}
    result = explained(Counterfactual(budget=600), with_rules(model, **rules), training, rows)
    for row, at in zip(*np.nonzero(result.changed), strict=True):
        old, new, rule = rows[row, at], result.values[row, at], chosen[at]
        assert not rule.get("fixed")
        assert {"up": new > old, "down": new < old, None: np.isfinite(new)}[rule.get("direction")]
        assert at != 0 or (new % 1 == 0 and 20 <= new < 90)
        assert at != 1 or (new % step == 0 and 21 <= new <= 31)
        assert at < 3 or new in training[:, at]


def test_frozen_features_are_unchanged_and_each_is_predicted_again(rule_keeper):
    """DiCE 417 and 260."""
    model, training, rows = clinic()
    model = with_rules(model, age={"fixed": True}, ward={"fixed": True}, bmi={"direction": "up"})
    rows = rows[np.argsort(~np.isnan(rows).any(axis=1), kind="stable")][8:14]
    result = explained(rule_keeper, model, training, rows)
    old, new = rows[result.found], result.values[result.found]
    assert len(new) >= 3
    np.testing.assert_array_equal(new[:, [0, 4]], old[:, [0, 4]])
    assert not (new[:, 1] < old[:, 1]).any()
    assert (model.predict_own(new).argmax(axis=1) != model.predict_own(old).argmax(axis=1)).all()


def test_a_row_without_a_counterfactual_is_not_found(rule_keeper):
    """DiCE 226."""
    model = with_rules(sum_above(150.5), a={"fixed": True})
    result = explained(rule_keeper, model, CORNERS, [[0, 0], [50, 0]])
    assert result.found.tolist() == [False, True]
    assert np.isnan(result.values[0]).all()
    assert result.to_frame()["changes"][0] == "not found"
    assert "not found" in result.describe(0)[0].text
    assert result.to_rows().index.tolist() == [1]


def test_nothing_may_change(rule_keeper):
    model = with_rules(sum_above(100.5), a={"fixed": True}, b={"fixed": True})
    assert not explained(rule_keeper, model, CORNERS, [[0, 0]]).found.any()


@pytest.mark.parametrize("budget", [100, 700])
@pytest.mark.parametrize("limit", [0.62, 2.0], ids=["far", "out of reach"])
def test_the_budget_holds_and_leaves_room_for_a_distant_counterfactual(budget, limit):
    asked = []
    training = np.random.default_rng(0).random((50, 200))
    training[0] = 0.7

    def predict(rows):
        asked.append(len(rows))
        risk = 0.5 + (rows.mean(axis=1) - limit) / 5
        return np.column_stack([1 - risk, risk])

    model = replace(scorer(None, Schema.of(training)), predict_own=predict)
    result = explained(Counterfactual(budget=budget), model, training, training[1:2])
    assert result.found[0] == (limit < 1)
    assert sum(asked) <= budget + len(training) + 2  # and the row itself, and the final check


def test_a_proposal_that_the_models_own_library_refuses_is_not_returned():
    model, training, rows = clinic()
    stubborn = replace(model, predict_own=lambda rows: np.tile([1.0, 0.0], (len(rows), 1)))
    result = explained(Counterfactual(), stubborn, training, rows)
    assert (result.found == (model.decide(rows) == 1)).all()


@pytest.mark.parametrize(("threshold", "a"), [(0.5, 46), (0.55, 71), (0.45, 21)])
def test_the_decision_threshold_is_the_one_that_is_crossed(threshold, a):
    model = sum_above(100.5, replace(BINARY, threshold=threshold))
    assert explained(Counterfactual(), model, CORNERS, [[10, 10]]).values.tolist() == [[a, 10]]
    nearest = explained(NearestUnlike(), model, [[0, 0], [21, 10], [46, 10], [71, 10]], [[10, 10]])
    assert nearest.values.tolist() == [[a, 10]]


def test_dice_crosses_the_decision_threshold():
    pytest.importorskip("dice_ml")
    model = sum_above(100.5, replace(BINARY, threshold=0.6))
    values = explained(DiceReference(), model, CORNERS, [[10, 10], [60, 60], [70, 30]]).values
    assert (values @ [2, 1] > 200.5).all()


@pytest.mark.parametrize("explainer", [Counterfactual(), NearestUnlike()], ids=repr)
@pytest.mark.parametrize(("learner", "n_classes"), [("rf", 3), ("logistic", 4), ("xgb", 2)])
def test_several_classes_and_missing_cells(explainer, learner, n_classes):
    model, training, rows = clinic(learner, n_classes)
    result = explained(explainer, model, training, rows)
    assert result.found.all()
    assert (result.new_class_index == model.predict_own(result.values).argmax(axis=1)).all()
    assert (result.new_class_index != model.predict_own(rows).argmax(axis=1)).all()
    if isinstance(explainer, Counterfactual):
        assert not (np.isnan(result.values) & ~np.isnan(rows)).any()
        assert np.isnan(result.values).any()


def test_a_missing_cell_is_filled_in_only_if_it_has_no_direction():
    model = scorer(lambda rows: np.where(rows[:, 0] > 50, 0.9, 0.1), PAIR)
    result = explained(Counterfactual(), model, CORNERS, [[np.nan, np.nan]])
    assert result.values[0, 0] > 50
    assert np.isnan(result.values[0, 1])
    assert result.describe(0)[0].text.endswith("instead of missing")
    one_way = with_rules(model, a={"direction": "up"})
    assert not explained(Counterfactual(), one_way, CORNERS, [[np.nan, 0]]).found[0]


def test_constant_and_empty_columns_stay(rule_keeper):
    training = np.array([[0, 0, 7, np.nan], [100, 100, 7, np.nan]])
    model = replace(sum_above(100.5), schema=Schema.of(training))
    values = explained(rule_keeper, model, training, training).values
    np.testing.assert_array_equal(values[:, 2:], training[:, 2:])


def test_a_category_without_training_rows_is_never_proposed():
    schema = Schema((Column("ward", "category", ("a", "b", "c")),))
    model = scorer(lambda rows: np.where(rows[:, 0] == 1, 0.9, 0.1), schema)
    assert explained(Counterfactual(), model, [[0], [2]], [[0], [1]]).found.tolist() == [False, True]


def test_sparsity_trades_distance_for_fewer_features():
    def changes(sparsity):
        model = with_rules(sum_above(100.5), a={"high": 12})
        return explained(Counterfactual(sparsity=sparsity), model, CORNERS, [[10, 10]]).values.tolist()

    assert changes(0) == [[12, 77]]
    assert changes(0.03) == [[10, 81]]


def test_nearest_unlike_is_the_nearest_by_brute_force():
    model, training, rows = clinic("rf", 3)
    result = explained(NearestUnlike(), model, training, rows)
    span = np.r_[np.nanmax(training[:, :3], axis=0) - np.nanmin(training[:, :3], axis=0), 1, 1]
    for row, own, found in zip(rows, model.decide(rows), result.values, strict=True):
        unlike = training[model.decide(training) != own]
        gaps = np.minimum(np.abs(unlike - row) / span, 1)
        gaps = np.where(np.isnan(gaps), np.isnan(unlike) != np.isnan(row), gaps)
        np.testing.assert_array_equal(found, unlike[gaps.sum(axis=1).argmin()])


def test_nearest_unlike_without_any_unlike_row():
    assert not explained(NearestUnlike(), sum_above(400), CORNERS, [[5, 5]]).found.any()


def test_in_the_users_own_columns():
    X = visits()
    rows = X[2:].assign(ward=["new", "a"])
    result = Counterfactual(only_up="age").fit(visit_risk, X).explain(rows)
    assert result.to_rows().to_dict("list") == rows.assign(glucose=[140, 125]).to_dict("list")
    assert [line.text for line in result.describe(0)] == [
        "IF glucose were 140 instead of 150",
        "THEN the model would say 0 instead of 1",
    ]


def test_the_printed_value_is_past_the_boundary_too():
    X = pd.DataFrame({"count": [1_234_500, 1_234_600]})
    result = Counterfactual().fit(lambda frame: (frame["count"] > 1_234_503) * 1.0, X).explain(X[:1])
    assert result.to_frame()["changes"][0] == "count were 1234504 instead of 1234500"


def test_an_ordered_category_keeps_its_direction_and_the_order_is_stated():
    X = pd.DataFrame({"grade": pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True)})
    explainer = Counterfactual(only_up=["grade"]).fit(lambda frame: (frame["grade"] == "mid") * 1.0, X)
    result = explainer.explain(X)
    assert result.to_rows()["grade"].to_dict() == {0: "mid", 1: "high"}
    assert "'low', 'mid', 'high'" in result.note


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": ["agee"]}, "Did you mean 'age'"),
        ({"only_up": ["age"], "only_down": ["age"]}, "one direction"),
        ({"only_up": ["smoker", "ward"]}, "'ward' is in only_up.*no order"),
        ({"budget": 5}, "budget must be"),
        ({"sparsity": -1}, "sparsity must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        Counterfactual(**options).fit(visit_risk, visits())
