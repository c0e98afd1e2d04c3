"""`tabxai run`."""

from typing import Any

from tabxai.cli.flags import DataArgument, given_flags, with_flags
from tabxai.cli.launching import DEFAULT_PARENT, Details, Quiet, command_line, finish, stopping_cleanly
from tabxai.study.config.options import ALL_OPTIONS


@with_flags(*ALL_OPTIONS)
def command(source: DataArgument, details: Details = False, quiet: Quiet = False, **options: Any) -> None:
    """Train models on a table or a study file (.toml), explain the test rows and score the explanations."""
    given = given_flags(options)
    with stopping_cleanly():
        from tabxai.pipeline.launch import launch

        run, folder = launch(
            source,
            given | {"progress": not quiet},
            command=command_line("run", source, given),
            default_parent=DEFAULT_PARENT,
        )
    finish(run, folder, details=details, quiet=quiet)
