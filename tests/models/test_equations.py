import math
import tomllib
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from tabxai import InputError
from tabxai.core.schema import Schema
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.models.equation.binding import equation_model, fitted_to
from tabxai.models.equation.expression import parse, written
from tabxai.models.equation.file import from_toml, to_toml
from tabxai.models.equation.writing import development_of, equation_of
from tabxai.models.learners.training import train
from tabxai.models.recalibration import link_of, on_link_scale
from tabxai.tasks import Binary, Regression, Survival

ROWS = pd.DataFrame(
    {
        "a": [1.5, 2.0, 7.0, np.nan],
        "b c": [4.0, 0.5, 2.0, 3.0],
        "size": ["small", "large", None, "small"],
        "class": [True, False, True, True],
    }
)


def predicted(text, rows=ROWS, more="", link="identity", task=None):
    schema, task = Schema.of(rows), task or Regression()
    equation = from_toml(f"link = '{link}'\nlinear_predictor = '''{text} '''\n{more}", "it")
    equation, notes = fitted_to(equation, schema, schema.encode(rows), task)
    return equation_model(equation, schema, task).predict(schema.encode(rows))[:, -1], notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 + 3 * a - `b c` / 2", [4.5, 7.75, 22, 6.5]),
        ("-a^2 + 2**-1", [-1.75, -3.5, -48.5, -3.5]),
        ("−2 × (A + 1)", [-5, -6, -16, -6]),
        ('3 * (size == "Large") + missing(size) + 10 * missing(a)', [0, 3, 1, 10]),
        ("1.5 < a <= 2", [0, 1, 0, 1]),
        ("class * 2 + (class == 0)", [2, 1, 2, 2]),
        ('(a > 1.7 and size != "large") + 2 * (a > 5 | `b c` < 1)', [0, 2, 3, 1]),
        ("min(a, 3, `b c`) + max(a - 2, 0)**3 + clip(a, 2, 3)", [3.5, 2.5, 130, 4]),
        ("log(2) + 8 / a / 2", np.log(2) + 4 / np.array([1.5, 2, 7, 2])),
    ],
)
def test_arithmetic_is_as_worked_by_hand(text, expected):
    np.testing.assert_allclose(predicted(text)[0], expected)


def test_a_missing_value_is_filled_and_that_is_said():
    assert "'a' is missing in 1 row, where it counts as 2.0, its median here" in predicted("a")[1][0]
    values, notes = predicted("a", more="if_missing = { a = 9 }")
    assert values[3] == 9 and "as the equation says" in notes[0]


def formula(random, depth):
    if depth == 0:
        return random.choice(["0.5", "2", "3", "x", "y"])
    shapes = [
        "{} + {}",
        "{} - {}",
        "{} * {}",
        "{} / {}",
        "({})",
        "-{}",
        "({})**2",
        "({} < {})",
        "max({}, {})",
    ]
    return random.choice(shapes).format(*(formula(random, random.integers(depth)) for _ in range(2)))


@pytest.mark.parametrize("seed", range(4))
def test_any_formula_equals_pythons_and_survives_writing(seed):
    random = np.random.default_rng(seed)
    for text in (formula(random, 6) for _ in range(50)):
        with suppress(ZeroDivisionError):
            check_formula(text, float(eval(text, {"x": 1.25, "y": -7.0})))


def check_formula(text, expected):
    rows = pd.DataFrame({"x": [1.25], "y": [-7.0]})
    assert predicted(text, rows)[0][0] == pytest.approx(expected, abs=1e-9)
    assert predicted(written(parse(text)), rows)[0][0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "more", "said"),
    [
        ("__import__('os')", "", "Unknown function '__import__'"),
        ("a.real[0]", "", "cannot be read from '[0]'"),
        ("a if a else 1", "", "cannot be read from 'if a else 1'"),
        ("size = 'large'", "", "comparisons such as =="),
        ("0,5 * a", "", "cannot be read from ',5 * a'"),
        ("log(a", "", "ends too early"),
        ("log(a, 2)", "", "log() takes 1"),
        ("(" * 200 + "a" + ")" * 200, "", "nested"),
        ("aa + 1", "", "Unknown column 'aa'. Did you mean 'a'?"),
        ('size == "larg"', "", "Unknown level 'larg' in the column 'size'. Did you mean 'large'?"),
        ("a == 3", "", "Unknown level '3.0' in the column 'a'"),
        ("2 * size", "", "is used as a number. Compare it with a level"),
        ('2 * "large"', "", "must be compared with a column"),
        ("log(a - 2)", "", "log(a - 2) has no value in 3 rows"),
        ("sqrt(a - 2) > 1", "", "has no value in 1 row"),
        ("9**9**9**9", "", "has no value"),
        (
            'size == "small"',
            'levels = { size = ["small", "big"] }',
            "holds 'large', and the equation knows only",
        ),
        ("a", "if_missing = { b = 1 }", "Unknown column 'b' in [if_missing]"),
        ("a", 'definitions = { a = "a + 1" }', "not defined above it"),
        ("a", "baseline = 3", "Unknown setting 'baseline'"),
    ],
)
def test_a_bad_equation_says_what_to_do(text, more, said):
    with pytest.raises(InputError) as error:
        predicted(text, more=more)
    assert said in str(error.value)


def test_a_cox_equation_needs_a_baseline_at_the_horizon():
    task, given = Survival(("no", "yes"), horizon=5.0), 'baseline_survival = { 5 = 0.9, "2.5" = 0.95 }'
    risks = predicted("0.1 * `b c`", more=given, link="cox", task=task)[0]
    assert risks[0] == pytest.approx(1 - 0.9 ** math.exp(0.4))
    for more, other, said in [
        (given, task.changed(horizon=3.0), "no baseline at the horizon 3, only at 2.5 and 5"),
        (given, Binary((0, 1)), "--duration"),
        (
            given + "\ntime_unit = 'years'",
            task.changed(unit="days"),
            "in years, and the follow-up is in days",
        ),
        ("", task, "only with its baseline"),
        ("baseline_survival = 0.9", task, "at which time"),
        ("baseline_survival = { 5 = 90 }", task, "above 0 and below 1"),
    ]:
        with pytest.raises(InputError, match=said):
            predicted("a", more=more, link="cox", task=other)


def test_an_equation_for_the_other_class_is_refused():
    with pytest.raises(InputError, match="Give --positive 'alive'"):
        predicted("a", more="positive = 'alive'", link="logit", task=Binary(("alive", "dead")))


def cohort(n=500):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.normal(60, 12, n).round(),
            "crp (mg/l)": random.lognormal(2, 1, n).round(1),
            "age_clipped": random.integers(0, 2, n),
            'the "ward" `x`': random.choice(['a"""b', "c\\d", "é", "missing thing"], n),
            "sex": random.choice(["f", "m"], n),
            "code": random.choice([f"k{number}" for number in range(40)], n),
        }
    )
    margin = ((frame["age"] - 60) / 12) ** 2 + np.log(frame["crp (mg/l)"]) - 3 + (frame["sex"] == "m")
    frame = frame.mask(random.random(frame.shape) < 0.1)
    times = random.exponential(np.exp(-margin) * 10).round(2) + 0.01
    return frame, {
        "two classes": {"y": margin + random.logistic(size=n) > 0},
        "quantity": {"y": margin + random.normal(size=n)},
        "time": {"y": (random.random(n) < 0.8).astype(int), "t": times},
        "competing": {"y": random.choice([0, 1, 1, 2], n), "t": times},
    }


@pytest.mark.parametrize(
    ("outcome", "learner"),
    [
        *(
            (outcome, name)
            for outcome in ("two classes", "quantity", "time")
            for name in ("logistic", "spline")
        ),
        *(("competing", name) for name in ("cox", "spline")),
        ("time", "cox"),
    ],
)
def test_a_written_equation_gives_the_models_risks_and_can_be_updated(outcome, learner):
    frame, outcomes = cohort()
    more = {"duration": "t", "horizon": 5, "positive": 1, "censored": 0} if "t" in outcomes[outcome] else {}
    data = load_dataset(frame.assign(**outcomes[outcome]), DataOptions(target="y", **more))
    model = train(learner, data.schema, data.X, data.y, data.task, seed=0)
    development = development_of(data.schema, data.X, np.arange(len(data.schema)), 0.3)
    text = to_toml(equation_of(model, "a name", data.X, development))
    equation = from_toml(text)
    assert equation.development == development and tomllib.loads(text)["name"] == "a name"
    assert to_toml(equation) == text
    # New patients lie beyond the training range, and lack other values.
    rows = np.vstack(
        [
            data.X,
            np.where(data.schema.is_category, data.X, 3 * data.X),
            np.roll(data.X, 1, axis=0) + 0 * data.X,
        ]
    )
    ours = equation_model(fitted_to(equation, data.schema, data.X, data.task)[0], data.schema, data.task)
    np.testing.assert_allclose(ours.predict(rows), model.predict(rows), atol=1e-8)
    assert ours.linear is not None

    link = "logistic" if equation.link == "logit" else link_of(data.task)
    updated = from_toml(to_toml(equation.updated(5.0, 0.3, 0.6)))
    before, after = (
        on_link_scale(link, own.predict(data.X)[:, -1])
        for own in (ours, equation_model(updated, data.schema, data.task))
    )
    is_moderate = np.abs(before) < 2.5
    np.testing.assert_allclose(after[is_moderate], 0.3 + 0.6 * before[is_moderate], atol=1e-7)
