"""`tabxai validate`."""

from typing import Any

from tabxai.cli.flags import DataArgument, given_flags, with_options
from tabxai.cli.launching import DEFAULT_PARENT, Details, Quiet, command_line, finish, stopping_cleanly
from tabxai.core.options import options_of
from tabxai.study.config.validation_options import ValidationOptions, validation_options


@with_options(validation_options("flag"))
def command(source: DataArgument, details: Details = False, quiet: Quiet = False, **options: Any) -> None:
    """Check whether an existing model holds for your patients, and update it if it does not."""
    given = given_flags(options)
    line = command_line("validate", source, given)
    validation = {name: given.pop(name, None) for name in options_of(ValidationOptions)}
    with stopping_cleanly():
        from tabxai.pipeline.launch import launch
        from tabxai.pipeline.validate import Validate

        run, folder = launch(
            source,
            given | {"progress": not quiet},
            command=line,
            default_parent=DEFAULT_PARENT,
            preset=Validate(validation),
        )
    finish(run, folder, details=details, quiet=quiet)
