"""LIME against the lime package, both with 5,000 samples, and how it grows with rows, columns and threads."""

import importlib.util
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from benchmarks.forests import case
from benchmarks.harness import DATA, Side, compare, peak_megabytes, seconds
from tabxai.core.errors import TabxaiWarning
from tabxai.explainers import Lime
from tabxai.explainers.reference.lime import LimeReference

PEER_ROWS = 20
READMISSION_ROWS = 30_000


def explain(model, train, rows):
    """Set-up included: reading the trees, the bins, and drawing and predicting the samples."""
    return Lime().fit(model, train).explain(rows).values


def against_lime(name, rows, target):
    model, train = case(name).model, case(name).train
    # The peer's set-up is left out: spread over a sample of rows, it would count too much.
    peer, other_seed = (LimeReference(random_state=seed).fit(model, train) for seed in (0, 1))
    sample = rows[:PEER_ROWS]

    def agree(ours, theirs):
        gap, own_gap = (
            np.linalg.norm(values - theirs, axis=1).mean()
            for values in (ours[:PEER_ROWS], other_seed.explain(sample).values)
        )
        assert gap <= 1.25 * own_gap, (gap, own_gap)
        return f"{gap / own_gap:.2f} times as far from lime as lime is from itself"

    compare(
        f"LIME, {name}, {len(rows):,} rows",
        Side("tabxai", partial(explain, model, train, rows), len(rows)),
        Side("lime", lambda: peer.explain(sample).values, PEER_ROWS),
        agree=agree,
        target=target,
    )


def more_rows(name, count):
    """Test rows with a little noise, so that no two are equal."""
    test, rng = case(name).test, np.random.default_rng(0)
    rows = test[rng.integers(len(test), size=count)]
    return np.clip(rows * rng.normal(1, 0.01, rows.shape), test.min(axis=0), test.max(axis=0))


def growth():
    for n_rows, n_columns in [(500, 30), (5000, 30), (500, 300)]:
        rows = np.random.default_rng(0).normal(size=(1000 + n_rows, n_columns))
        train = rows[:1000]
        model = RandomForestClassifier(random_state=42).fit(train, train[:, :5].sum(axis=1) > 0)
        run = partial(explain, model, train, rows[1000:])
        memory = peak_megabytes(run)
        print(f"LIME, {n_rows:,} rows × {n_columns} columns: {seconds(run):.2f} s; peak {memory:.0f} MB")
    print("  (a row's work is samples × columns², for the ridge that selects the features)")


def two_threads():
    model, train = case("breast-cancer").model, case("breast-cancer").train
    chunks = np.split(more_rows("breast-cancer", 8000), 16)

    def run(n_threads):
        lime = Lime().fit(model, train)
        with ThreadPoolExecutor(n_threads) as threads:
            return np.vstack([result.values for result in threads.map(lime.explain, chunks)])

    np.testing.assert_array_equal(run(1), run(2))
    gain = np.median([seconds(partial(run, 1)) / seconds(partial(run, 2)) for _ in range(3)])
    print(f"LIME, 8,000 rows: two threads give {gain:.2f}× one (target 1.7×); the same bits")


def readmission():
    frame = pd.read_csv(
        DATA / "clinical" / "readmission.csv.gz", na_values="?", keep_default_na=False, low_memory=False
    )
    target = frame.pop("readmitted")[READMISSION_ROWS:]
    frame = frame.drop(columns=["encounter_id", "patient_nbr"])
    words = frame.select_dtypes(exclude="number").columns
    frame[words] = frame[words].apply(lambda column: column.astype("category").cat.codes).astype("category")
    rows, train = frame[:READMISSION_ROWS], frame[READMISSION_ROWS:]
    model = RandomForestClassifier(max_samples=10_000, random_state=42).fit(train, target)
    memory = []
    with warnings.catch_warnings(action="ignore", category=TabxaiWarning):  # of rare, new diagnoses
        time = seconds(lambda: memory.append(peak_megabytes(partial(explain, model, train, rows))))
    print(
        f"LIME, readmission, {len(rows):,} rows × {rows.shape[1]} columns, 3 classes, trees of 10,000 rows: "
        f"peak {memory[0]:.0f} MB (target: under 2,000); {time:.0f} s while memory is traced"
    )


def main():
    has_data = DATA.is_dir()
    names = ["breast-cancer", "retinopathy"] if has_data else ["breast-cancer"]
    if not has_data:
        print(f"LIME on retinopathy and readmission: skipped, as {DATA} is absent")
    if importlib.util.find_spec("lime") is None:
        print("LIME against lime: skipped, as the lime package is not installed")
        names = []
    for name in names:
        against_lime(name, case(name).test, target=30)
        against_lime(name, more_rows(name, 2000), target=100)
    with threadpool_limits(1):
        growth()
        two_threads()
        if has_data:
            readmission()


if __name__ == "__main__":
    main()
