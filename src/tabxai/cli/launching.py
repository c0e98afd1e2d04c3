"""What the commands that make a study share."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tabxai.cli.flags import flag, typed, with_flags
from tabxai.core.options import options_of
from tabxai.report.document import Paragraph
from tabxai.report.writers.terminal import show, tell
from tabxai.study.config.options import ALL_OPTIONS, DATASET_OPTIONS, StudyConfig

if TYPE_CHECKING:
    from tabxai.results.run import Run

DEFAULT_PARENT = Path("tabxai-results")
_RUNNING = ("min_cell", "n_jobs")

# For `run` and `validate`.
Details = Annotated[bool, flag("Output and running", "--details", None, "Print every metric and setting.")]
Quiet = Annotated[bool, flag("Output and running", "--quiet", None, "Show no progress.")]

# For `simplify` and `select`: the flags of a table, and those of `run` that say how to run.
with_table_flags = with_flags(
    *DATASET_OPTIONS,
    StudyConfig,
    without=["subgroups", *(name for name in options_of(StudyConfig) if name not in _RUNNING)],
)


def command_line(command: str, source: str, flags: dict[str, Any]) -> str:
    """The command that gives the same numbers, without the flags that only say how or where to run."""
    without_effect = [
        name for name, declared in options_of(*ALL_OPTIONS).items() if declared.changes == "nothing"
    ]
    return typed(
        command, source, {name: value for name, value in flags.items() if name not in without_effect}
    )


def tell_notes(run: "Run") -> None:
    """Print the notes on how the table was read, which --quiet held back during the run."""
    from tabxai.report.checks import data_notes

    for note in data_notes(run):
        tell(f"Note: {note}", style="yellow")


def calculator_lines(run: "Run", folder: Path | None) -> list[str]:
    """Where the calculators are, and why a stored model has none."""
    from tabxai.pipeline.calculators import why_no_calculators

    entries = run.manifest.get("calculators", ())
    files = [str(folder / entry["file"]) for entry in entries if entry["file"] and folder]
    return [*(f"Calculator to share: {file}" for file in files), *why_no_calculators(entries)]


def finish(run: "Run", folder: Path | None, *, details: bool, quiet: bool) -> None:
    """Print the summary of a run or a validation, and exit with 1 if part of it failed."""
    from tabxai.report.brief.overview import run_summary
    from tabxai.results.losses import succeeded

    assert folder is not None
    if quiet:
        tell_notes(run)
    show([*run_summary(run, folder, details=details), *map(Paragraph, calculator_lines(run, folder))])
    if not succeeded(run):
        raise typer.Exit(1)


@contextmanager
def stopping_cleanly(*, has_folder: bool = True) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        tell(
            "Stopped."
            + (" What was finished is kept: the same command goes on from there." if has_folder else "")
        )
        sys.stderr.flush()
        for worker in multiprocessing.active_children():
            worker.terminate()
        os._exit(130)  # a thread in the middle of training cannot be stopped, and Python would wait for it
