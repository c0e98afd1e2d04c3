"""`tabxai validate`."""

from typing import Annotated, Any

import typer

from tabxai.cli.flags import DataArgument, flag, given_flags, with_options
from tabxai.cli.launching import DEFAULT_PARENT, calculator_lines, command_line, stopping_cleanly, tell_notes
from tabxai.core.options import options_of
from tabxai.report.document import Paragraph
from tabxai.report.writers.terminal import show
from tabxai.study.config.validation_options import ValidationOptions, validation_options


@with_options(validation_options("flag"))
def command(
    source: DataArgument,
    details: Annotated[
        bool, flag("Output and running", "--details", None, "Print every metric and setting.")
    ] = False,
    quiet: Annotated[bool, flag("Output and running", "--quiet", None, "Show no progress.")] = False,
    **options: Any,
) -> None:
    """Check whether an existing model holds for your patients, and update it if it does not."""
    given = given_flags(options)
    line = command_line("validate", source, given)
    own = {name: given.pop(name, None) for name in options_of(ValidationOptions)}
    with stopping_cleanly():
        from tabxai.pipeline.launch import launch
        from tabxai.pipeline.validate import Validate
        from tabxai.report.brief.overview import run_summary
        from tabxai.results.losses import succeeded

        run, folder = launch(
            source,
            given | {"progress": not quiet},
            command=line,
            default_parent=DEFAULT_PARENT,
            preset=Validate(own),
        )
    assert folder is not None
    if quiet:
        tell_notes(run)
    summary = run_summary(run, folder, details=details)
    show([*summary, *map(Paragraph, calculator_lines(run, folder))])
    if not succeeded(run):
        raise typer.Exit(1)
