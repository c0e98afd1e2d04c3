"""The small model bends where the truth does, and its points follow into the tails."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

import tabxai
from tabxai.core.patients import rounded_range, shared_range
from tabxai.core.schema import Schema
from tabxai.selection.sample import Sample
from tabxai.selection.simple.cox_search import CoxSearch
from tabxai.stats.survival import follow_up
from tests.support import slow


def draw(n, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 3)), columns=["age", "pressure", "noise"])
    return X.assign(potassium=random.normal(4.2, 0.5, n), crp=random.lognormal(1, 1, n)), random


def shapes(model):
    terms = model.equation_[1:].groupby("feature")
    return {
        name: "log" if own["log_shift"].notna().any() else "spline" if len(own) > 1 else "straight"
        for name, own in terms
    }


def test_a_u_shape_with_no_trend_is_found_and_followed_into_its_tails():
    def truth(X):
        return expit(-3 + 2 * (X["potassium"] - 4.2) ** 2 + 0.5 * X["age"] + 0.7 * np.log(X["crp"]))

    X, random = draw(12_000, 0)
    model = tabxai.SimpleModel().fit(X, random.random(len(X)) < truth(X))
    assert shapes(model) == {"age": "straight", "crp": "log", "potassium": "spline"}
    for share in (0.02, 0.5, 0.98):
        new = X.assign(potassium=norm.ppf(share, 4.2, 0.5))
        by_points = model.risk_table_["risk"][model.predict_points(new)]
        assert model.predict_proba(new)[:, 1].mean() == pytest.approx(truth(new).mean(), abs=0.05)
        assert by_points.mean() == pytest.approx(truth(new).mean(), abs=0.10)


@pytest.mark.parametrize("n_samples", [8, slow(100)])
def test_straight_truths_stay_straight(n_samples):
    found = []
    for seed in range(n_samples):
        X, random = draw(600, seed)
        y = random.random(len(X)) < expit(-7 + X @ [0.7, 0.6, 0, 1.2, 0.15])
        found += shapes(tabxai.SimpleModel().fit(X, y)).values()
    assert len(found) > 3 * n_samples and found.count("straight") >= 0.9 * len(found)


def test_a_u_shape_is_found_in_a_wide_table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(600, 60))).add_prefix("x")
    model = tabxai.SimpleModel().fit(X, random.random(600) < expit(X["x41"] ** 2 - 1.5))
    assert shapes(model) == {"x41": "spline"}


def test_a_cox_model_bends_too():
    X, random = draw(1500, 0)
    rate = 0.1 * np.exp(2 * (X["potassium"] - 4.2) ** 2 + 0.5 * X["age"]).to_numpy()
    times, ends = random.exponential(1 / rate), random.uniform(1, 6, len(X))
    y, schema = follow_up(np.minimum(times, ends), (times < ends) * 1), Schema.of(X)
    sample = Sample(schema.encode(X), (times < 2) * 1, schema.names, schema.is_category)
    equation = CoxSearch(schema, sample, 4, follow_up=y, horizon=2.0).chosen(4)
    assert list(equation.bends) == [3] and list(equation.features) == [0, 3]
    assert np.abs(equation.risks(sample.X) + np.expm1(-2 * rate)).mean() < 0.03


@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
def test_the_conditions_add_up_to_the_bands_also_under_a_hill():
    X, random = draw(2000, 0)
    X["ward"] = random.choice(["a", "b", "c", None], len(X), p=[0.4, 0.2, 0.2, 0.2])
    X.loc[:2, "ward"] = "rare"
    z = 1 - 1.5 * X["age"].abs() + X["ward"].map({"b": -1.5, "c": -0.7}).fillna(0) + X["ward"].isna()
    model = tabxai.SimpleModel().fit(X, random.random(len(X)) < expit(z))
    cells, relations = X.fillna({"ward": "missing"}), {"<=": "le", ">": "gt", "==": "eq", "!=": "ne"}
    totals = sum(
        points * getattr(cells[name], relations[relation])(value if name == "ward" else float(value))
        for name, relation, value, _, points in model.points_.to_numpy()
    )
    assert totals.tolist() == model.predict_points(X).tolist()
    assert model.bands_.groupby("feature")["points"].min().to_dict() == {"age": 0, "ward": 0}


def test_counts_and_grades_are_printed_in_whole_numbers():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"nodes": random.poisson(1.5, 800), "grade": random.choice([2, 3], 800)})
    model = tabxai.SimpleModel().fit(X, random.random(800) < expit(X @ [0.6, 1.2] - 4))
    assert model.equation_["step"][1:].tolist() == [1, 1]
    assert model.bands_["band"][:2].tolist() == ["0", "over 0, up to 1"]


def test_a_shared_range_counts_patients_and_not_their_rows():
    values, patients = np.array([np.nan, 1, 2, 3, 4, 5, 6, 987.0]), np.array([9, 0, 0, 1, 2, 3, 4, 4])
    assert shared_range(values, patients, 2) == (3, 5)
    assert np.isnan(shared_range(values, patients, 6)).all()
    assert rounded_range(np.array([-50, 3.07, 9.71, 987]), np.arange(4), 2) == (3, 10)
