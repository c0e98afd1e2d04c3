"""The least that makes a file of the formats which no installed library writes."""

import struct
import zipfile


def _zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_ods(path, rows, stray=None):
    """Rows of text, padded to the sheet's edge as LibreOffice does. `stray` is a further cell's row and column."""

    def cell(text):
        return f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'

    def gap(count):
        return f'<table:table-cell table:number-columns-repeated="{count}"/>'

    def row(cells, count=1):
        return f'<table:table-row table:number-rows-repeated="{count}">{cells}</table:table-row>'

    body = "".join(row("".join(map(cell, texts)) + gap(16384 - len(texts))) for texts in rows)
    body += row(gap(16384), (stray[0] - 1 if stray else 2**20) - len(rows))
    if stray:
        body += row(gap(stray[1] - 1) + cell("x"))
    content = (
        '<office:document-content><office:body><office:spreadsheet><table:table table:name="Data">'
        f"{body}</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return _zipped(path, {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def write_xlsb(path, rows, stray=None):
    """As `write_ods`. The far corner is always an empty cell with a format."""

    def record(kind, data=b""):
        numbers = ([n] if n < 128 else [n % 128 + 128, n // 128] for n in (kind, len(data)))
        return b"".join(map(bytes, numbers)) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def row(at, cells):
        filled = (record(6, struct.pack("<II", column, 0) + text(value)) for column, value in cells)
        return record(0, struct.pack("<I13x", at)) + b"".join(filled)

    body = b"".join(row(at, enumerate(texts)) for at, texts in enumerate(rows))
    if stray:
        body += row(stray[0] - 1, [(stray[1] - 1, "x")])
    body += row(2**20 - 1, []) + record(1, struct.pack("<II", 16383, 0))
    extent = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1))
    sheets = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("Data"))
    link = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    return _zipped(
        path,
        {
            "_rels/.rels": link.format(kinds + "officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": record(131) + record(143) + sheets + record(144) + record(132),
            "xl/_rels/workbook.bin.rels": link.format(kinds + "worksheet", "worksheets/sheet1.bin"),
            "xl/worksheets/sheet1.bin": record(129) + extent + record(145) + body + record(146) + record(130),
        },
    )


def write_sas7bdat(path, columns, rows):
    """32-bit and uncompressed. `columns` are (name, label, format); a cell is a number or 8 bytes."""
    size, n, pool = 4096, len(columns), bytearray(28)

    def stored(text):
        pool.extend(text.encode())
        return struct.pack("<3H", 0, len(pool) - len(text), len(text))

    def part(mark, data):
        return bytes.fromhex(mark) + struct.pack("<H6x", len(data) + 8) + data + bytes(8)

    names = b"".join(stored(name) + bytes(2) for name, _, _ in columns)
    formats = [
        bytes.fromhex("fefbffff") + bytes(30) + stored(form) + stored(label) + bytes(6)
        for _, label, form in columns
    ]
    types = b"".join(
        struct.pack("<II2xBx", 8 * at, 8, 2 if isinstance(cell, bytes) else 1)
        for at, cell in enumerate(rows[0])
    )
    parts = [
        (b"\xf7" * 4 + struct.pack("<16xII8xII", 8 * n, len(rows), n, 0)).ljust(480, b"\0"),
        b"\xf6" * 4 + struct.pack("<I4x", n),
        part("fdffffff", pool[8:]),
        part("ffffffff", names),
        part("fcffffff", types),
        *formats,
    ]
    meta, end = bytearray(size), size
    struct.pack_into("<3H", meta, 16, 0, len(parts), len(parts))
    for at, content in enumerate(parts):
        end -= len(content)
        meta[end : end + len(content)] = content
        struct.pack_into("<II", meta, 24 + 12 * at, end, len(content))
    cells = (
        cell.ljust(8) if isinstance(cell, bytes) else struct.pack("<d", cell) for row in rows for cell in row
    )
    data = (struct.pack("<16x3H2x", 256, len(rows), 0) + b"".join(cells)).ljust(size, b"\0")
    head = bytearray(1024)
    head[12:40] = bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011 2222002222010231")
    head[70] = 20  # UTF-8
    struct.pack_into("<3I8x8s", head, 196, len(head), size, 2, b"9.0401M0")
    path.write_bytes(head + meta + data)
    return path
