"""`tabxai run`."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from tabxai.cli import options
from tabxai.cli.terminal import tell

DEFAULT_PARENT = Path("tabxai-results")
_NOT_REPEATED = ("out", "overwrite", "jobs", "scheduler", "chunk_size", "details", "quiet")


_models = partial(options.flag, "Models")
_explaining = partial(options.flag, "Explanations")
_running = partial(options.flag, "Output and running")


def command(
    source: options.Source,
    target: options.Target = None,
    positive: options.Positive = None,
    features: options.Features = None,
    drop: options.Drop = None,
    group: options.Group = None,
    time: options.Time = None,
    subgroups: options.Subgroups = None,
    test: options.Test = None,
    codebook: options.Codebook = None,
    task: options.Task = None,
    profile: Annotated[
        str | None, _models("--profile", "NAME", "standard (default), or paper for the published protocol.")
    ] = None,
    models: Annotated[
        list[str] | None, _models("--models", "NAMES", "Default: rf,gbc,xgb,ebm,tabnet,logistic.")
    ] = None,
    model_file: Annotated[
        str | None, _models("--model-file", "FILE", "Evaluate this fitted model and train none.")
    ] = None,
    allow_pickle: Annotated[
        bool, _models("--allow-pickle", None, "Load a joblib or pickle file, which runs its code.")
    ] = False,
    focal: Annotated[
        str | None, _models("--focal", "MODEL", "The model to explain, or all. Default: the best F1.")
    ] = None,
    decision_threshold: Annotated[
        str | None, _models("--decision-threshold", "RULE", "A number, prevalence or sensitivity:0.9.")
    ] = None,
    test_size: Annotated[
        float | None, _models("--test-size", "SHARE", "The share of test rows. Default: 0.3.")
    ] = None,
    folds: Annotated[
        int | None, _models("--folds", "K", "Cross-validate; each row is explained out of fold.")
    ] = None,
    repeats: Annotated[int | None, _models("--repeats", "N", "Repeat the split, or the folds.")] = None,
    select: Annotated[
        str | None, _models("--select", "ofee", "Also run on selected features, and compare.")
    ] = None,
    explainers: Annotated[list[str] | None, _explaining("--explainers", "NAMES", "See tabxai list.")] = None,
    metrics: Annotated[
        list[str] | None, _explaining("--metrics", "NAMES", "See tabxai list. Default: all that apply.")
    ] = None,
    rows: Annotated[
        str | None, _explaining("--rows", "N", "How many test rows to explain, or all. Default: 500.")
    ] = None,
    perturbation: Annotated[
        str | None, _explaining("--perturbation", "KIND", "clinical (default) or gaussian.")
    ] = None,
    noise: Annotated[
        float | None, _explaining("--noise", "LEVEL", "Default: 0.05 of each SD; gaussian 0.01.")
    ] = None,
    noise_sweep: Annotated[
        bool, _explaining("--noise-sweep", None, "Score robustness at several levels of both kinds.")
    ] = False,
    robustness_norm: Annotated[
        str | None, _explaining("--robustness-norm", "NORM", "l1 (default), l2 or range.")
    ] = None,
    seed: Annotated[
        int | None, _explaining("--seed", "N", "Of the split, models, explainers and noise. Default: 42.")
    ] = None,
    out: Annotated[
        str | None, _running("--out", "DIR", "The run folder. Default: a new one in tabxai-results.")
    ] = None,
    overwrite: Annotated[
        bool, _running("--overwrite", None, "Replace the run that the folder holds.")
    ] = False,
    show_rows: Annotated[
        int | None, _running("--show-rows", "N", "Put N patients' rows into the report.")
    ] = None,
    details: Annotated[bool, _running("--details", None, "Print every metric and setting.")] = False,
    quiet: Annotated[bool, _running("--quiet", None, "Show no progress.")] = False,
    jobs: Annotated[int | None, _running("--jobs", "N", "Threads. Default: all cores.")] = None,
    scheduler: Annotated[
        str | None, _running("--scheduler", "ADDRESS", "Explain on this Dask cluster.")
    ] = None,
    chunk_size: Annotated[
        int | None, _running("--chunk-size", "N", "Rows in each stored piece of work.")
    ] = None,
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    missing: options.Missing = None,
    date_order: options.DateOrder = None,
) -> None:
    """Train models on a table or a study file (.toml), explain the test rows and score the explanations."""
    flags = {name: value for name, value in locals().items() if value is not None and value is not False}
    with stopping_cleanly():
        _run(source, flags)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        tell("Stopped. What was finished is kept: the same command goes on from there.")
        sys.stderr.flush()
        os._exit(130)  # a thread in the middle of training cannot be stopped, and Python would wait for it


def _run(source: str, flags: Mapping[str, Any]) -> None:
    from tabxai.api.evaluate import write_report
    from tabxai.cli.overview import show_run
    from tabxai.study.launch import launch

    own = ("source", "details", "quiet", "jobs", *options.DATA_FLAGS, *options.READING_FLAGS)
    given = {name: value for name, value in flags.items() if name not in own} | options.data_options(flags)
    given |= {"n_jobs": flags.get("jobs"), "progress": "quiet" not in flags}
    run, folder = launch(
        source,
        given,
        command=options.typed("run", flags, _NOT_REPEATED),
        write_report=write_report,
        default_parent=DEFAULT_PARENT,
    )
    if not show_run(run, folder, details="details" in flags, data_notes="quiet" in flags):
        raise typer.Exit(1)
