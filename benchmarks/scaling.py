"""Time and memory of a run with ten times the rows, or ten times the columns.

`python -m benchmarks.scaling readmission` instead sends all test rows of that table through SHAP and LIME.
"""

import resource
import sys
import time
import warnings
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import tabxai
from benchmarks.harness import DATA, peak_megabytes, seconds
from tabxai.study.execution.explaining import Explaining

ROWS, COLUMNS = 200, 20


def job(explainer: str, n_rows: int, n_columns: int) -> Any:
    """The forest has the same depth and number of trees at every size, so that only the table grows."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(1000 + n_rows, n_columns))).add_prefix("x")
    table = X.assign(y=X["x0"] + X["x1"] * X["x2"] + random.normal(size=len(X)) / 2 > 0)
    forest = RandomForestClassifier(max_depth=8, max_features=0.3, random_state=0).fit(
        X[:1000], table["y"][:1000]
    )
    options = {"target": "y", "explainers": explainer, "rows": "all", "n_jobs": 1, "progress": False}
    metrics = "fidelity,simplicity,robustness,precision,coverage"
    return partial(tabxai.evaluate, table[:1000], test=table[1000:], model=forest, metrics=metrics, **options)


def growth() -> None:
    for explainer in ("shap", "lime", "anchors"):
        runs = [
            job(explainer, *size) for size in ((ROWS, COLUMNS), (10 * ROWS, COLUMNS), (ROWS, 10 * COLUMNS))
        ]
        runs[0]()  # compiles
        (base_time, base_memory), *larger = [(seconds(run), peak_megabytes(run)) for run in runs]
        said = [
            f"10× {what}: {took / base_time:.1f}× the time, {memory / base_memory:.1f}× the memory"
            for what, (took, memory) in zip(("rows", "columns"), larger, strict=True)
        ]
        print(
            f"{explainer}, from {ROWS} × {COLUMNS} in {base_time:.2f} s and {base_memory:.0f} MB. {'; '.join(said)}",
            flush=True,
        )


def resident_megabytes() -> float:
    with open("/proc/self/statm") as stream:
        return int(stream.read().split()[1]) * resource.getpagesize() / 1e6


def readmission() -> None:
    """Linux only. The peak is the process's own, so it counts what training needed too."""
    trained = []

    def explain_all(*arguments: Any, real: Any = Explaining.run) -> Any:
        trained.append((resident_megabytes(), time.perf_counter()))
        return real(*arguments)

    options = {
        "target": "readmitted",
        "group": "patient_nbr",
        "models": "rf",
        "explainers": "shap,lime",
        "rows": "all",
    }
    with mock.patch.object(Explaining, "run", explain_all):
        results = tabxai.evaluate(
            DATA / "clinical" / "readmission.csv.gz",
            metrics="fidelity,simplicity,consistency",
            progress=True,
            **options,
        )
    (with_model, began), peak = trained[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    assert set(results.summary["status"]) <= {"measured", "by construction"}
    print(
        f"{results.summary['n'].max():,} rows through SHAP and LIME in {time.perf_counter() - began:.0f} s; "
        f"peak {peak:.0f} MB, {peak - with_model:.0f} MB beyond "
        f"the {with_model:.0f} MB of the libraries, table and model (target 2,000)"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    readmission() if sys.argv[1:] == ["readmission"] else growth()
