"""tabxai report: a stored run or selection as a page, a LaTeX file or a Word file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tabxai.core.errors import InputError
from tabxai.core.options import split_list
from tabxai.report.writers.terminal import show


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that tabxai wrote.", show_default=False)
    ],
    format: Annotated[str | None, _option("--format", "FORMAT", "html (the default), latex or docx.")] = None,
    out: Annotated[
        Path | None, _option("--out", "FILE", "Default: report.html, .tex or .docx in DIR.")
    ] = None,
    figures: Annotated[
        list[str] | None, _option("--figures", "FORMATS", "Also write each figure as svg, pdf or png.")
    ] = None,
    show_rows: Annotated[
        int | None,
        _option("--show-rows", "N", "Put N patients' rows into the report. Default: as in the run."),
    ] = None,
    manuscript: Annotated[
        bool,
        typer.Option("--manuscript", help="Draft a paper and its supplement; docx or latex."),
    ] = False,
) -> None:
    """Write the report of a stored run again, or export it for a paper. Nothing is computed anew."""
    from tabxai.pipeline.export import export, export_manuscript

    image_formats = [name.lower() for name in split_list(figures)]
    if manuscript and show_rows:
        raise InputError("A manuscript shows no patient's row. Leave --show-rows out.")
    if manuscript:
        return show(export_manuscript(folder.expanduser(), out and out.expanduser(), format, image_formats))
    return show(export(folder.expanduser(), out and out.expanduser(), format, image_formats, show_rows))
