"""Random tables are written in random dialects, and must come back as they were."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.data.tables import cells, read

NAMES = ["age", "Größe", "weight, kg", "bp [mmHg]", "x<5", 'the "score"', "a;b", "Hb", "état", "n visits"]
LEVELS = [
    ["yes", "no"],
    ["Zürich", "Genève", "St John's"],
    ["a, b", "c; d", 'said "no"'],
    ["None", "Norm", ">7"],
    ["[0-10)", "[10-20)"],
    ["Total", "Partial"],
]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(8, 40))
    makers = {
        "whole": lambda: rng.integers(-50, 5000, n).tolist(),
        "decimal": lambda: (rng.integers(-(10**6), 10**6, n) / 100).tolist(),
        "tiny": lambda: (rng.normal(size=n) * 1e-7).tolist(),
        "level": lambda: rng.permutation(np.resize(LEVELS[rng.integers(len(LEVELS))], n)).tolist(),
        "date": lambda: list(
            pd.Timestamp("2021-01-13") + pd.to_timedelta([0, *rng.integers(0, 900, n - 1)], "D")
        ),
    }
    kinds = draw(st.lists(st.sampled_from(list(makers)), min_size=2, max_size=7))
    table = {name: makers[kind]() for name, kind in zip(rng.permutation(NAMES).tolist(), kinds, strict=False)}
    for column in list(table.values())[1:]:
        for row in rng.integers(1, n, draw(st.integers(0, 2))):
            column[row] = None
    return table


def assert_same(frame, table):
    assert {name: cells(frame[name]) for name in frame} == table
    assert list(frame) == list(table)


@settings(max_examples=150)
@given(
    table=tables(),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    gap=st.sampled_from(["", "NA", "?", "n/a"]),
    dates=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y"]),
    above=st.sampled_from([[], [["Registry export"], []], [["# Made: 2024"], ["# By: the ward"]]]),
    below=st.sampled_from([[], [[], ["Source: the registry"]], [[], []]]),
    is_packed=st.booleans(),
)
def test_delimited_text(
    tmp_path_factory,
    table,
    separator,
    decimal,
    encoding,
    line_end,
    quoting,
    gap,
    dates,
    above,
    below,
    is_packed,
):
    def written(cell):
        if isinstance(cell, float):
            return repr(cell).replace(".", decimal)
        return gap if cell is None else cell.strftime(dates) if isinstance(cell, pd.Timestamp) else cell

    text = io.StringIO()
    rows = [[written(cell) for cell in row] for row in zip(*table.values(), strict=True)]
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([*above, list(table), *rows, *below])
    content = text.getvalue().encode(encoding)
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    told = {"encoding": encoding} if encoding == "cp1252" else {}
    assert_same(read(path, gzip.compress(content) if is_packed else content, **told).frame, table)


@given(table=tables(), top=st.integers(0, 3), left=st.integers(0, 2), has_notes=st.booleans())
def test_workbooks(tmp_path_factory, table, top, left, has_notes):
    book = pytest.importorskip("openpyxl").Workbook()
    if has_notes:
        book.active.append(["Collected on the ward"])
        book.active.append(["See the protocol"])
    sheet = book.create_sheet("Data")
    if top:
        sheet.cell(1, 1, "Registry export")
    for at, (name, column) in enumerate(table.items()):
        for row, cell in enumerate([name, *column]):
            sheet.cell(top + row + 1, left + at + 1, cell)
    path = tmp_path_factory.getbasetemp() / "dialect.xlsx"
    book.save(path)
    # A workbook keeps 16 digits.
    kept = {
        name: [float(f"{x:.16g}") if isinstance(x, float) else x for x in xs] for name, xs in table.items()
    }
    assert_same(read(path).frame, kept)


@settings(max_examples=100)
@given(table=tables(), separator=st.sampled_from(",;\t"))
def test_no_row_is_taken_for_a_header_that_is_not_there(tmp_path_factory, table, separator):
    # A first row whose word is nowhere else could well be the header; a note then says so.
    assume(all(xs.count(xs[0]) > 1 for xs in table.values() if isinstance(xs[0], str)))
    text = pd.DataFrame(table).to_csv(index=False, header=False, sep=separator)
    frame = read(tmp_path_factory.getbasetemp() / "bare.data", text).frame
    assert [cells(frame[name]) for name in frame] == list(table.values())
