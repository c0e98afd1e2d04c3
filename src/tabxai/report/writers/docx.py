"""A document as a Word file with real tables, which an author can edit."""

import io
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_COLOR_INDEX
from docx.oxml import OxmlElement
from docx.shared import Cm, Inches, Pt

from tabxai.plotting.text import printable
from tabxai.report.document import Bullets, Cell, Document, Figure, Paragraph, Section, Table
from tabxai.report.seal import BLANK, seal_of
from tabxai.report.writers.images import image
from tabxai.report.writers.paper import column_shares, flattened

_SHORT = 12  # rows
_TEXT_WIDTH, _TEXT_HEIGHT = 6.9, 8.3  # inches


def content(document: Document) -> bytes:
    file = docx.Document()
    file.core_properties.title = printable(document.title)[:250]
    file.core_properties.author = file.core_properties.comments = ""
    file.sections[0].left_margin = file.sections[0].right_margin = Cm(2)
    file.styles["Normal"].font.name, file.styles["Normal"].font.size = "Calibri", Pt(10.5)
    file.add_heading(printable(document.title), 0)
    for text in filter(None, (document.subtitle, document.notice)):
        file.add_paragraph(printable(text))
    n_tables = n_figures = 0
    for level, block in flattened(document.sections):
        if isinstance(block, Section):
            file.add_heading(printable(block.title), level + 1)
        elif isinstance(block, Paragraph):
            _add_paragraph(file, block)
        elif isinstance(block, Bullets):
            for item in block.items:
                file.add_paragraph(printable(item), "List Number" if block.numbered else "List Bullet")
        elif isinstance(block, Table):
            _add_table(file, block, f"{document.prefix}{(n_tables := n_tables + 1)}")
        elif isinstance(block, Figure):
            _add_figure(file, block, f"{document.prefix}{(n_figures := n_figures + 1)}")
    file.core_properties.identifier = BLANK
    file.core_properties.identifier = seal_of(_saved(file))
    return _saved(file)


def _saved(file: Any) -> bytes:
    stream = io.BytesIO()
    file.save(stream)
    return stream.getvalue()


def _add_paragraph(file: Any, block: Paragraph) -> None:
    paragraph = file.add_paragraph()
    if block.title:
        paragraph.add_run(f"{printable(block.title)} ").bold = True
    font = paragraph.add_run(printable(block.text)).font
    if block.style in ("note", "code"):
        font.size = Pt(9)
    if block.style == "code":
        font.name = "Consolas"
    if block.style == "gap":
        font.highlight_color = WD_COLOR_INDEX.YELLOW


def _add_figure(file: Any, block: Figure, number: str) -> None:
    picture = file.add_picture(io.BytesIO(image(block, "png", dpi=200)))
    scale = min(1, Inches(_TEXT_WIDTH) / picture.width, Inches(_TEXT_HEIGHT) / picture.height)
    picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
    file.paragraphs[-1].paragraph_format.keep_with_next = True
    file.add_paragraph(printable(f"Figure {number}. {block.caption}"), "Caption")


def _add_table(file: Any, block: Table, number: str) -> None:
    caption = file.add_paragraph(printable(f"Table {number}. {block.caption}"), "Caption")
    caption.paragraph_format.keep_with_next = True
    table = file.add_table(0, len(block.header), "Light List")
    table.autofit = False
    for column, share in zip(table.columns, column_shares(block), strict=True):
        column.width = Inches(_TEXT_WIDTH * share)
    for row in [[Cell(title, strong=True) for title in block.header], *block.cells]:
        places = table.add_row().cells
        table.rows[-1]._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
        if len(row) < len(places):
            places[len(row) - 1].merge(places[-1])
        for index, (place, cell) in enumerate(zip(places, row, strict=False)):
            _fill(place.paragraphs[0], cell, is_number=index >= block.left and len(row) == len(places))
    # A short table stays on one page, and no header stands alone at the foot of one.
    for line in table.rows if len(block.rows) <= _SHORT else table.rows[:2]:
        line.cells[0].paragraphs[0].paragraph_format.keep_with_next = True
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeated on every page
    file.add_paragraph().paragraph_format.space_after = 0


def _fill(paragraph: Any, cell: Cell, *, is_number: bool) -> None:
    if is_number:
        paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    for text, size, is_bold in ((cell.text, 9, cell.strong), (cell.detail and f"\n{cell.detail}", 8, False)):
        if text:
            font = paragraph.add_run(printable(text)).font
            font.size, font.bold = Pt(size), is_bold
