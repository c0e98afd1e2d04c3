"""Writing a report, or its figures, to files."""

from collections.abc import Iterable
from pathlib import Path

from tabxai.core.errors import InputError, check_choice, listed
from tabxai.core.files import write_bytes
from tabxai.report.contents import notebook_blocks
from tabxai.report.document import Document, Figure, Paragraph, figures_in
from tabxai.report.kinds import pages_of, report_of
from tabxai.report.manuscript.documents import manuscript
from tabxai.report.seal import BLANK, refuse_if_edited, replace_figures, seal_of
from tabxai.report.words import slug
from tabxai.report.writers import html, latex
from tabxai.results.run import RUN, Run

SUFFIXES = {"html": ".html", "latex": ".tex", "docx": ".docx"}
FIGURE_FORMATS = ("svg", "pdf", "png")

_RUN_FILES = (".csv", ".json", ".parquet", ".npz")  # a report must not overwrite such files


def write_report(
    run: Run, path: str | Path, *, format: str | None = None, show_rows: int | None = None
) -> None:
    """By default, the suffix decides `format`, and the run's own setting decides `show_rows`."""
    write_document(report_of(run, show_rows), Path(path), format=format)


def write_manuscript(run: Run, path: Path, *, format: str | None = None) -> list[tuple[Document, Path]]:
    """The paper at `path`, and its supplement beside it."""
    if format_of(path, format) == "html":
        raise InputError(
            f"A manuscript is a Word or LaTeX file; got {path.name}. End its name with .docx or .tex."
        )
    places = (path, path.with_stem(f"{path.stem}-supplement"))
    for place in places:  # neither is written unless both can be
        refuse_if_edited(place)
    written = list(zip(manuscript(run), places, strict=True))
    for document, place in written:
        write_document(document, place, format=format)
    return written


def notebook_html(run: Run) -> str:
    """The summary alone, with no rows of patients."""
    if run.kind == RUN:
        return html.fragment(notebook_blocks(run))
    pages = list(pages_of(run).values())
    return html.fragment(pages[0].sections[:1] if pages else [Paragraph(f"Tables: {listed(run.tables)}.")])


def format_of(path: Path, format: str | None) -> str:
    if format is not None:
        check_choice("format of the report", format, SUFFIXES)
    by_suffix = {suffix: name for name, suffix in SUFFIXES.items()} | {".htm": "html"}
    implied = by_suffix.get(path.suffix.lower())
    if format and implied and format != implied:
        raise InputError(f"{path} cannot hold the format {format!r}. End its name with {SUFFIXES[format]}.")
    if implied:
        return implied
    if format and path.suffix.lower() not in _RUN_FILES:
        return format
    raise InputError(f"{path} is no name for a report. End it with one of {listed(SUFFIXES.values())}.")


def write_document(document: Document, path: Path, *, format: str | None = None) -> None:
    format = format_of(path, format)
    if format != "html":
        refuse_if_edited(path)
    if format == "html":
        content = html.page(document).encode()
    elif format == "latex":
        folder = figure_folder(path)
        write_figures(document, folder, ["pdf"])
        files = {id(figure): f"{folder.name}/{name}.pdf" for name, figure in _named_figures(document).items()}
        content = f"% {BLANK}\n{latex.source(document, files)}".encode()
        content = content.replace(BLANK.encode(), seal_of(content).encode(), 1)
    else:
        from tabxai.report.writers import docx

        content = docx.content(document)
    write_bytes(path, content)


def figure_folder(report: Path) -> Path:
    return report.with_name(f"{slug(report.stem)}-figures")


def write_figures(document: Document, folder: Path, formats: Iterable[str]) -> None:
    from tabxai.report.writers.images import image

    named = _named_figures(document).items()
    if files := {f"{name}.{format}": image(figure, format) for format in formats for name, figure in named}:
        replace_figures(folder, files)


def _named_figures(document: Document) -> dict[str, Figure]:
    named: dict[str, Figure] = {}
    for number, figure in enumerate(figures_in(document.sections), 1):
        name = slug(figure.name)
        named[f"{name}-{number}" if name in named else name] = figure
    return named
