"""The spline model's bands, where a patient has several rows."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.models.learners.training import train
from tabxai.stats import likelihoods
from tabxai.study.execution.effect_curves import effect_curves
from tabxai.study.validation.loop import Trial
from tabxai.study.validation.split import DataSplit
from tests.support import slow

KINDS = ("class", "quantity", "event")
SLOPES = {"a": 0.7, "b": 0.0, "c": -0.4}


def coverage(kind, seed, *, is_grouped):
    """The share of the curves' points whose band holds the truth. Each of 200 patients stands at four landmarks."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(200, 3)), columns=list(SLOPES))
    margin, options = table @ pd.Series(SLOPES), {"group": "patient" if is_grouped else "none"}
    if kind == "event":
        times, ends = random.exponential(np.exp(-margin)), random.exponential(2, 200)
        table = table.assign(y=(times < ends).astype(int), years=np.minimum(times, ends))
        options |= {"duration": "years", "horizon": 0.5}
    else:
        table["y"] = (
            margin + random.normal(size=200) if kind == "quantity" else margin > random.logistic(size=200)
        )
    table = table.assign(patient=table.index).loc[table.index.repeat(4)].reset_index(drop=True)
    data = load_dataset(table, DataOptions(target="y", features=list(SLOPES), **options))
    model = train("spline", data.schema, data.X, data.y, data.task, seed=0, groups=data.groups)
    rows = np.arange(len(table))
    points = effect_curves(model, Trial(None, DataSplit("", data, rows, rows[:0]), 0))[0]["points"]
    truths = ((value - table[name].median()) * SLOPES[name] for name, _, value, *_ in points)
    return np.mean([point[4] <= truth <= point[5] for point, truth in zip(points, truths, strict=True)])


@pytest.mark.parametrize(("count", "least"), [(8, 0.85), slow(100, 0.92)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_bands_cover_the_truth_only_if_they_count_patients(kind, count, least):
    by_patient, by_row = (
        np.mean([coverage(kind, seed, is_grouped=is_grouped) for seed in range(count)])
        for is_grouped in (True, False)
    )
    assert by_row < least <= by_patient


def test_the_score_residuals_of_cox_are_those_of_statsmodels():
    random = np.random.default_rng(0)
    design, times, events = random.normal(size=(60, 3)), random.exponential(size=60), random.random(60) < 0.7
    events[times.argmin()] = True  # statsmodels leaves out those who are censored before the first event
    coefficients = np.array([0.5, -0.2, 0.1])
    np.testing.assert_allclose(
        likelihoods.cox(design, times, events).scores(coefficients),
        PHReg(times, design, events.astype(int)).score_residuals(coefficients),
        atol=1e-10,
    )
    tied = likelihoods.cox(design, times.round(1), events)
    np.testing.assert_allclose(tied.scores(coefficients).sum(axis=0), tied(coefficients).gradient)
