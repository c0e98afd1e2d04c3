"""A stored run or selection as a page, a LaTeX file or a Word file."""

from pathlib import Path

from tabxai.core.errors import InputError, check_choice
from tabxai.report import writing
from tabxai.report.contents import run_document
from tabxai.report.document import Block, Document, Paragraph
from tabxai.report.selection.document import selection_document
from tabxai.report.simple.documents import simple_document
from tabxai.results.store import folder
from tabxai.results.store.run_folder import read_run

_DOCUMENTS = {"selection": selection_document, "small model": simple_document}


def export(
    source: Path, out: Path | None, format: str | None, image_formats: list[str], show_rows: int | None
) -> list[Block]:
    """Write it, and say where it is."""
    _check_formats(format, image_formats)
    path = out or source / f"report{writing.SUFFIXES[format or 'html']}"
    format = writing.format_of(path, format)
    document = _document(source, show_rows)
    writing.write_document(document, path, format=format)
    writing.write_figures(document, writing.figure_folder(path), dict.fromkeys(image_formats))
    said: list[Block] = [
        Paragraph(f"Report: {path} (compile it with xelatex)" if format == "latex" else f"Report: {path}")
    ]
    if image_formats or format == "latex":
        said.append(Paragraph(f"Figures: {writing.figure_folder(path)}"))
    return [*said, Paragraph(document.notice, "warning")] if document.holds_rows else said


def export_manuscript(
    source: Path, out: Path | None, format: str | None, image_formats: list[str]
) -> list[Block]:
    _check_formats(format, image_formats)
    path = out or source / f"manuscript{writing.SUFFIXES[format or 'docx']}"
    said: list[Block] = []
    for name, (document, place) in zip(
        ("Manuscript", "Supplement"),
        writing.write_manuscript(read_run(source), path, format=format),
        strict=True,
    ):
        writing.write_figures(document, writing.figure_folder(place), dict.fromkeys(image_formats))
        said.append(
            Paragraph(f"{name}: {place}" + (" (compile it with xelatex)" if place.suffix == ".tex" else ""))
        )
    return said


def _check_formats(format: str | None, image_formats: list[str]) -> None:
    if format is not None:
        check_choice("format of the report", format, writing.SUFFIXES)
    for name in image_formats:
        check_choice("format of the figures", name, writing.FIGURE_FORMATS)


def _document(source: Path, show_rows: int | None) -> Document:
    kind = folder.read_manifest(source)["kind"]
    if kind == "run":
        return run_document(read_run(source), show_rows)
    if kind not in _DOCUMENTS:
        raise InputError(f"{source} holds a {kind}. Give a folder that tabxai run, select or simplify wrote.")
    if show_rows:
        raise InputError(f"{source} holds a {kind}, which has no rows to show. Leave --show-rows out.")
    return _DOCUMENTS[kind](*folder.read_folder(source))
