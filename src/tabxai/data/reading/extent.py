"""Scanning a workbook for what calamine does not report: how far its cells reach, and which lack a value.

One stray cell far from the table would make the reader set aside memory for all between. The old xls
format needs no check: its 65,536 rows and 256 columns are within the limits.
"""

import io
import re
import zipfile
from itertools import product

from tabxai.data.reading.files import ZIP
from tabxai.data.reading.table import check_size

Reach = tuple[int, int]  # rows and columns

_XLSX_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>')
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^>]*)?/?>")
_ODS_REPEAT = re.compile(rb"""number-(?:rows|columns)-repeated=["'](\d{1,18})""")
_UNCOMPUTED = re.compile(  # in xlsx, where a formula may rightly give empty text, and in ods
    rb'<c\b(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
    rb"|<table:table-cell\b(?![^>]*value-type=)[^>]*table:formula=[^>]*/>"
)
_ERROR = re.compile(rb'<(?:\w+:)?c\b[^>]*\bt="e"|calcext:value-type="error"')
# In xls, the records of an error and of a formula that gave one: their type, length, place and error code.
_XLS_ERROR = re.compile(
    rb"\x05\x02\x08\x00.{6}[\x00\x07\x0f\x17\x1d\x24\x2a]\x01|\x06\x00.\x00.{6}\x02\x00[\x00\x07\x0f\x17\x1d\x24\x2a].{3}\xff\xff",
    re.DOTALL,
)
_XLSB_ROW = 0
_XLSB_FILLED_CELLS = range(2, 12)  # the record types of values and formulas


def scan_sheets(content: bytes, name: str) -> tuple[int, int]:
    """Refuse a workbook whose cells reach too far. Count its formulas with no stored value, and its errors."""
    if not content.startswith(ZIP):
        return 0, len(_XLS_ERROR.findall(content))
    n_uncomputed = n_errors = 0
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member, (pattern, measure) in product(archive.infolist(), _MEASURES.items()):
            if re.fullmatch(pattern, member.filename):
                with archive.open(member) as stream:
                    sheet = stream.read(member.file_size)
                for height, width in measure(sheet):
                    check_size(f"{name}, whose cells reach {_letters(width)}{height},", height, width)
                n_uncomputed += len(_UNCOMPUTED.findall(sheet))
                n_errors += len(_ERROR.findall(sheet))
    return n_uncomputed, n_errors


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""


def _xlsx(sheet: bytes) -> list[Reach]:
    cells = _XLSX_CELL.findall(sheet)
    if not cells:
        return []
    letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
    width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))
    return [(max(map(int, {row for _, row in cells})), width)]


def _ods(book: bytes) -> list[Reach]:
    """The extent of each ods sheet. Cells have no address, and empty ones repeat up to the edge and do not count."""
    reaches: list[Reach] = []
    row = column = 0
    for match in _ODS_TAG.finditer(book):
        tag, attributes = match[1], match[2] or b""
        repeat = _ODS_REPEAT.search(attributes)
        count = int(repeat[1]) if repeat else 1
        if tag == b"table":
            reaches.append((0, 0))
            row = 0
        elif tag == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if reaches and b"value-type=" in attributes:
                reaches[-1] = row, max(reaches[-1][1], column)
    return reaches


def _xlsb(sheet: bytes) -> list[Reach]:
    """The extent of an xlsb sheet. A record is a type, a length and data that begin with the row or column from 0."""
    at = row = height = width = 0
    while at < len(sheet):
        kind, at = _short_number(sheet, at)
        length, at = _short_number(sheet, at)
        place = int.from_bytes(sheet[at : at + 4], "little") + 1
        if kind == _XLSB_ROW:
            row = place
        elif kind in _XLSB_FILLED_CELLS:
            height, width = max(height, row), max(width, place)
        at += length
    return [(height, width)]


def _short_number(data: bytes, at: int) -> tuple[int, int]:
    """A number of seven bits a byte, the lowest first, and where it ends."""
    number = 0
    for count, byte in enumerate(data[at : at + 4]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, at + count + 1
    return number, at + 4


_MEASURES = {r"xl/worksheets/[^/]+\.xml": _xlsx, r"xl/worksheets/[^/]+\.bin": _xlsb, r"content\.xml": _ods}
