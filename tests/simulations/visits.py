"""Patients whose tests are measured repeatedly, with a known cause of their outcome."""

import numpy as np
import pandas as pd

TESTS = ("albumin", "creatinine", "lactate", "sodium")


def hospital(n=300, seed=0, *, cause="level", worry=0.0):
    """A table of patients, and a long one of their results over 48 hours.

    The outcome follows lactate's "level", its "trend", the number of "orders" of sodium, or "nothing".
    With `worry`, patients whose lactate is high are measured more often.
    """
    random = np.random.default_rng(seed)
    levels, slopes, orders = (random.normal(size=(n, len(TESTS))) for _ in range(3))
    rates = np.exp(1.6 + worry * levels[:, [2]] + (0.8 * orders if cause == "orders" else 0 * orders))
    counts = 1 + random.poisson(rates)
    patient, test = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(TESTS))
    hour = random.uniform(0, 48, len(patient)).round(2)
    spread = 0.2 if cause == "orders" else 1  # so that the extremes mostly tell how often it was measured
    value = spread * (levels[patient, test] + slopes[patient, test] * (hour - 24) / 24)
    value += random.normal(10, 1 if cause == "orders" else 0.3, len(patient))
    margin = {"level": levels[:, 2], "trend": slopes[:, 2], "orders": orders[:, 3], "nothing": np.zeros(n)}[
        cause
    ]
    patients = pd.DataFrame(
        {
            "stay": np.arange(n) + 1001,
            "age": random.integers(30, 90, n),
            "sex": random.choice(["female", "male"], n),
            "died": (2 * margin - 0.7 + random.logistic(size=n) > 0).astype(int),
        }
    )
    results = pd.DataFrame(
        {"stay": patient + 1001, "hour": hour, "test": np.array(TESTS)[test], "value": value.round(2)}
    )
    return patients, results.drop_duplicates(["stay", "hour", "test"]).reset_index(drop=True)


def wide(results):
    return (
        results.pivot(index=["stay", "hour"], columns="test", values="value")
        .reset_index()
        .rename_axis(columns=None)
    )


def visits(patients, results):
    return patients.merge(wide(results), on="stay")
