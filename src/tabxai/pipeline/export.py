"""A stored run or selection as a page, a LaTeX file or a Word file."""

from pathlib import Path

from tabxai.core.errors import check_choice
from tabxai.report import writing
from tabxai.report.document import Block, Paragraph
from tabxai.report.kinds import report_of
from tabxai.results.store.run_folder import read_run


def export(
    source: Path, out: Path | None, format: str | None, image_formats: list[str], show_rows: int | None
) -> list[Block]:
    """Write it, and say where it is."""
    _check_formats(format, image_formats)
    path = out or source / f"report{writing.SUFFIXES[format or 'html']}"
    format = writing.format_of(path, format)
    document = report_of(read_run(source), show_rows)
    writing.write_document(document, path, format=format)
    writing.write_figures(document, writing.figure_folder(path), dict.fromkeys(image_formats))
    messages: list[Block] = [
        Paragraph(f"Report: {path} (compile it with xelatex)" if format == "latex" else f"Report: {path}")
    ]
    if image_formats or format == "latex":
        messages.append(Paragraph(f"Figures: {writing.figure_folder(path)}"))
    return [*messages, Paragraph(document.notice, "warning")] if document.holds_rows else messages


def export_manuscript(
    source: Path, out: Path | None, format: str | None, image_formats: list[str]
) -> list[Block]:
    _check_formats(format, image_formats)
    path = out or source / f"manuscript{writing.SUFFIXES[format or 'docx']}"
    messages: list[Block] = []
    for name, (document, place) in zip(
        ("Manuscript", "Supplement"),
        writing.write_manuscript(read_run(source), path, format=format),
        strict=True,
    ):
        writing.write_figures(document, writing.figure_folder(place), dict.fromkeys(image_formats))
        messages.append(
            Paragraph(f"{name}: {place}" + (" (compile it with xelatex)" if place.suffix == ".tex" else ""))
        )
    return messages


def _check_formats(format: str | None, image_formats: list[str]) -> None:
    if format is not None:
        check_choice("format of the report", format, writing.SUFFIXES)
    for name in image_formats:
        check_choice("format of the figures", name, writing.FIGURE_FORMATS)
