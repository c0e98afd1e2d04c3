"""tabxai report: a stored run or selection as a page, a LaTeX file or a Word file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tabxai.cli.terminal import say
from tabxai.core.errors import InputError, check_choice


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that run or select wrote.", show_default=False)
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
) -> None:
    """Write the report of a stored run again, or export it for a paper. Nothing is computed anew."""
    from tabxai.report import writing
    from tabxai.report.contents import run_document
    from tabxai.study import store
    from tabxai.study.run import read_run

    folder = folder.expanduser()
    if format is not None:
        check_choice("format of the report", format, writing.SUFFIXES)
    path = out.expanduser() if out else folder / f"report{writing.SUFFIXES[format or 'html']}"
    format = writing.format_of(path, format)
    image_formats = [name.strip().lower() for given in figures or () for name in given.split(",")]
    for name in image_formats:
        check_choice("format of the figures", name, writing.FIGURE_FORMATS)

    kind = store.read_manifest(folder)["kind"]
    if kind not in ("run", "selection"):
        raise InputError(f"{folder} holds a {kind}. Give a folder that tabxai run or tabxai select wrote.")
    if kind == "selection":
        from tabxai.report.selection import selection_document

        if show_rows:
            raise InputError(f"{folder} holds a selection, which has no rows to show. Leave --show-rows out.")
        document = selection_document(*store.read_folder(folder))
    else:
        document = run_document(read_run(folder), show_rows)
    writing.write_document(document, path, format=format)
    writing.write_figures(document, writing.figure_folder(path), dict.fromkeys(image_formats))
    say(f"Report: {path}" + " (compile it with xelatex)" * (format == "latex"))
    if image_formats or format == "latex":
        say(f"Figures: {writing.figure_folder(path)}")
    if document.holds_rows:
        say(document.notice, style="yellow")
