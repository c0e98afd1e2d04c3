"""`tabxai run`."""

from typing import Annotated, Any

import typer

from tabxai.cli.flags import DataArgument, flag, given_flags, with_flags
from tabxai.cli.launching import DEFAULT_PARENT, calculator_lines, command_line, stopping_cleanly, tell_notes
from tabxai.report.document import Paragraph
from tabxai.report.writers.terminal import show
from tabxai.study.config.options import ALL_OPTIONS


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

        run, folder = launch(
            source,
            given | {"progress": not quiet},
            command=command_line("run", source, given),
            default_parent=DEFAULT_PARENT,
        )
    assert folder is not None
    if quiet:
        tell_notes(run)
    summary = run_summary(run, folder, details=details)
    show([*summary, *map(Paragraph, calculator_lines(run, folder))])
    if not succeeded(run):
        raise typer.Exit(1)
