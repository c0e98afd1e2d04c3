"""`tabxai run`."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from tabxai.cli.flags import DataArgument, flag, given_flags, typed, with_flags
from tabxai.cli.replay import Replay
from tabxai.core.options import options_of
from tabxai.report.writers.terminal import as_text, show, tell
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
    asked = source, given | {"shown": (details, quiet)}
    replay = None if given.get("overwrite") else Replay.of(*asked)
    folders = [Path(given["out"]).expanduser()] if "out" in given else DEFAULT_PARENT.glob("*")
    if replay and (found := replay.find(folders)):
        if not quiet:
            tell(f"{found[0]} already holds this run.")
        sys.stdout.write(found[1])
        return
    with stopping_cleanly(), _head_start(source, given):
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
    if replay and folder and replay == Replay.of(*asked):  # a file may have been saved meanwhile
        replay.keep(folder, as_text(summary))


@contextmanager
def _head_start(source: str, given: dict[str, Any]) -> Iterator[None]:
    """Importing and compiling use one core, so other processes do some of both."""
    from joblib import cpu_count

    from tabxai.core.spare_process import spare_process

    if source.lower().endswith(".toml"):
        from tabxai.study.config.study_file import gather  # slow to import

        given = gather(source, given)[0]
    asked, cores = given.get("n_jobs"), cpu_count()
    jobs = min(asked, cores) if isinstance(asked, int) and asked > 0 else cores
    with ExitStack() as stack:
        if jobs > 1:
            # The default models include EBM. With a core for each of its four bags, its own pool trains it.
            if jobs < 4 and not given.keys() & {"model", "models", "model_file"}:
                stack.enter_context(spare_process("interpret.glassbox"))
            from tabxai.scoring.rehearsal import compiling_ahead  # slow to import, so after that start

            stack.enter_context(compiling_ahead())
        yield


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
