"""Making features of repeated measurements, beside a pandas groupby of the same summaries.

`python -m benchmarks.repeated N` takes N patients in place of 4,000.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Side, compare, peak_megabytes, seconds
from tabxai.data.dataset import Dataset
from tabxai.data.options import DataOptions
from tabxai.data.repeated.load import load_landmarks

N_TESTS, RESULTS_A_PATIENT, LANDMARK = 37, 415, 2880  # as in the intensive-care data


def hospital(n_patients: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The lines are by patient and time, as an export has them."""
    random, size = np.random.default_rng(0), n_patients * RESULTS_A_PATIENT
    names = pd.array([f"test {at:02d}" for at in range(N_TESTS)], dtype="str")
    results = pd.DataFrame(
        {
            "stay": np.repeat(np.arange(n_patients), RESULTS_A_PATIENT),
            "minute": np.sort(random.uniform(0, LANDMARK, (n_patients, RESULTS_A_PATIENT))).ravel(),
            "test": names[random.integers(N_TESTS, size=size)],
            "value": random.normal(50, 10, size).round(1),
        }
    )
    return pd.DataFrame({"stay": range(n_patients), "died": random.integers(2, size=n_patients)}), results


def ours(patients: pd.DataFrame, results: pd.DataFrame) -> Dataset:
    """All of the loading: matching patients, typing each test, looking for codes and repeats, and the summaries."""
    options = DataOptions(target="died", group="stay", when="minute", landmark=LANDMARK, measurements=results)
    return load_landmarks(patients, options)


def by_pandas(results: pd.DataFrame) -> pd.DataFrame:
    past = results[results["minute"] <= LANDMARK].sort_values("minute", kind="stable")
    past = past.assign(square=past["minute"] ** 2, product=past["minute"] * past["value"])
    groups = past.groupby(["stay", "test"])
    table = groups["value"].agg(last="last", first="first", lowest="min", highest="max", mean="mean")
    means = groups[["minute", "square", "product"]].mean()
    trend = (means["product"] - means["minute"] * table["mean"]) / (means["square"] - means["minute"] ** 2)
    table = table.assign(trend=trend.fillna(0)).unstack()
    return table.set_axis([f"{test} ({summary})" for summary, test in table.columns], axis=1)


def agree(data: Dataset, theirs: pd.DataFrame) -> str:
    # The peer's formula for the trend loses digits where two times lie close together.
    np.testing.assert_allclose(data.X, theirs[list(data.schema.names)].to_numpy(), rtol=1e-5, atol=1e-9)
    return "the same summaries"


def main(n_patients: int) -> None:
    patients, results = hospital(n_patients)
    for order, lines in (("in order", results), ("shuffled", results.sample(frac=1, random_state=0))):
        sides = Side("tabxai", partial(ours, patients, lines)), Side("pandas", partial(by_pandas, lines))
        speed = compare(f"{len(lines):,} measurements, {order}", *sides, agree=agree)
        print(f"  That is {1 / speed:.1f} times as long as pandas, and the aim is 3 at most.")
    small, large = partial(ours, patients, results), partial(ours, *hospital(10 * n_patients))
    time, memory = (
        min(measure(large) for _ in range(rounds)) / min(measure(small) for _ in range(rounds))
        for measure, rounds in ((seconds, 3), (peak_megabytes, 1))
    )
    print(f"Ten times the measurements take {time:.1f} times as long, and {memory:.1f} times the memory.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000)
