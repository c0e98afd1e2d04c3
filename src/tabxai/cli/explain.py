"""`tabxai explain`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tabxai.cli.flags import flag, given_flags, with_flags
from tabxai.core.options import options_of
from tabxai.data.options import DataOptions, FileOptions
from tabxai.report.writers.terminal import show

_REPEATED = ("group", "when", "start", "landmark", "measurements")


@with_flags(
    DataOptions, FileOptions, without=[name for name in options_of(DataOptions) if name not in _REPEATED]
)
def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder of simplify, or of run --save-model.")
    ],
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A table of new patients. It needs no outcome.")
    ],
    out: Annotated[Path, flag("Output", "--out", "FOLDER", "Write predictions.csv and the page here.")],
    model: Annotated[str | None, flag("Model", "--model", "NAME", "Default: the recommended model.")] = None,
    dataset: Annotated[str | None, flag("Model", "--dataset", "NAME", "If the run has several.")] = None,
    overwrite: Annotated[bool, flag("Output", "--overwrite", None, "Replace earlier predictions.")] = False,
    **options: Any,
) -> None:
    """Predict and explain new patients with a stored model."""
    from tabxai.pipeline.explain import explain

    show(
        explain(
            folder.expanduser(),
            data,
            given_flags(options),
            out.expanduser(),
            model=model,
            dataset=dataset,
            overwrite=overwrite,
        )
    )
