"""`tabxai run`."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from tabxai.cli.flags import DataArgument, flag, given_flags, typed, with_flags
from tabxai.core.options import options_of
from tabxai.report.writers.terminal import show, tell
from tabxai.study.config.options import ALL_OPTIONS

DEFAULT_PARENT = Path("tabxai-results")


@with_flags(*ALL_OPTIONS)
def command(
    source: DataArgument,
    details: Annotated[
        bool, flag("Output and running", "--details", None, "Print every metric and setting.")
    ] = False,
    quiet: Annotated[bool, flag("Output and running", "--quiet", None, "Show no progress.")] = False,
    **options: Any,
) -> None:
    """Train models on a table or a study file (.toml), explain the test rows and score the explanations."""
    given = given_flags(options)
    with stopping_cleanly():
        from tabxai.pipeline.launch import launch
        from tabxai.report.brief.overview import run_summary
        from tabxai.results.losses import succeeded

        declared = options_of(*ALL_OPTIONS)
        repeated = {name: value for name, value in given.items() if declared[name].changes != "nothing"}
        run, folder = launch(
            source,
            given | {"progress": not quiet},
            command=typed("run", source, repeated),
            default_parent=DEFAULT_PARENT,
        )
    summary = run_summary(run, folder, details=details, data_notes=quiet)
    show(summary)
    if not succeeded(run):
        raise typer.Exit(1)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        tell("Stopped. What was finished is kept: the same command goes on from there.")
        sys.stderr.flush()
        for worker in multiprocessing.active_children():
            worker.terminate()
        os._exit(130)  # a thread in the middle of training cannot be stopped, and Python would wait for it
