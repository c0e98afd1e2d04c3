"""`evaluate`: the benchmark from Python."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tabxai.api.results import Results
from tabxai.core.errors import TabxaiWarning
from tabxai.study.launch import launch
from tabxai.study.provenance import described
from tabxai.study.run import Run

_NOT_REPEATED = ("out", "overwrite", "progress", "n_jobs", "scheduler", "chunk_size")


def evaluate(
    data: Any,
    *,
    target: Any = None,
    test: Any = None,
    name: str | None = None,
    positive: Any = None,
    features: Any = None,
    drop: Any = None,
    group: Any = None,
    time: Any = None,
    subgroups: Any = None,
    codebook: Any = None,
    task: str | None = None,
    profile: str | None = None,
    models: str | Sequence[str] | None = None,
    model: Any = None,
    model_file: str | os.PathLike[str] | None = None,
    allow_pickle: bool | None = None,
    focal: str | None = None,
    explainers: Any = None,
    metrics: Any = None,
    rows: int | str | None = None,
    decision_threshold: float | str | None = None,
    test_size: float | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    perturbation: str | None = None,
    noise: float | None = None,
    noise_sweep: bool | None = None,
    robustness_norm: str | None = None,
    select: str | None = None,
    seed: int | None = None,
    show_rows: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Train models on a table, or take yours, explain the test rows and score the explanations.

    The options are the flags of `tabxai run`, with underscores. One that is left out takes its value from
    the study file, if `data` is one, and otherwise from the profile. Those below differ from the flags.

    Parameters
    ----------
    data, test : a DataFrame, or the path of a table. `data` may also be a study file or "breast-cancer"
    name : what to call the data set in the tables
    model : a fitted estimator, pipeline or function. Nothing is trained, and it is not changed
    explainers : names and instances, or a dictionary that names instances, functions or stored attributions
    metrics : names and instances of `tabxai.metrics.Metric`
    out : a folder for the results, in which an interrupted run goes on. Without it nothing is written
    n_jobs : the number of threads; all cores by default
    scheduler : a Dask client, or the address of a scheduler
    progress : whether to show progress; by default only in a terminal or notebook

    Examples
    --------
    >>> results = evaluate("breast-cancer", models="rf", explainers="shap", metrics="fidelity", rows=5)
    >>> results.summary[["metric", "n", "status"]]
                  metric  n           status
    0     score_fidelity  5  by construction
    1  decision_fidelity  5  by construction
    """
    given = {key: value for key, value in locals().items() if key != "data" and value is not None}
    run, _ = launch(data, given, command=_call(data, given), write_report=write_report)
    _warn(run)
    return Results._of(run)


def write_report(run: Run, path: Path) -> None:
    from tabxai.report.writing import write_report as write  # matplotlib loads only when it is needed

    write(run, path)


def _call(data: Any, given: Mapping[str, Any]) -> str:
    options = [f"{key}={described(value)!r}" for key, value in given.items() if key not in _NOT_REPEATED]
    return f"tabxai.evaluate({', '.join([repr(described(data)), *options])})"


def _warn(run: Run) -> None:
    """Nothing is changed, swapped or lost in silence, so a script hears of it once."""
    said = list(run.tables["notes"]["note"])
    for name in ("performance", "summary"):
        table = run.tables[name]
        lost = table[table["status"].isin(["failed", "missing dependency"])].drop_duplicates("note")
        said += [
            f"{getattr(row, 'explainer', row.model)}: {row.status}. {row.note}" for row in lost.itertuples()
        ]
    if said:
        warnings.warn("\n".join(dict.fromkeys(said)), TabxaiWarning, stacklevel=3)
