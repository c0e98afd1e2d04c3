"""Workbooks, ARFF, statistical packages, archives, OpenML, DataFrames and the limits."""

import bz2
import gzip
import lzma
import zipfile
from unittest.mock import create_autospec
from urllib.error import URLError

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from scipy import sparse
from sklearn.datasets import fetch_openml
from sklearn.utils import Bunch

import tabxai
from tabxai import InputError
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.reading import table as limits
from tests.data.handmade import write_ods, write_sas7bdat, write_xlsb
from tests.data.tables import cells, patients, read, said

CSV = patients().to_csv(index=False).encode()
ARFF = """% A comment
@RELATION trial
@attribute 'blood pressure' NUMERIC % mmHg
@attribute ward {west, 'east, upper', "it's 5%"}
@attribute class {-1,1}
@data
"""
WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "xpt": pyreadstat.write_xport,
    "rds": lambda frame, path: rdata.write_rds(path, for_r(frame)),
    "rda": lambda frame, path: rdata.write_rda(path, {"trial": for_r(frame), "seed": 1}, compression="xz"),
    "gz": lambda _, path: path.write_bytes(gzip.compress(CSV)),
    "bz2": lambda _, path: path.write_bytes(bz2.compress(CSV)),
    "xz": lambda _, path: path.write_bytes(lzma.compress(CSV)),
    "zip": lambda frame, path: frame.to_csv(path, index=False),
}


def for_r(frame):
    return frame.astype({name: object for name in frame if frame[name].dtype == "str"})


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_is_known_by_its_content(tmp_path, suffix):
    WRITERS[suffix](patients(), tmp_path / f"table.{suffix}")
    path = (tmp_path / f"table.{suffix}").rename(tmp_path / "table.txt")
    pd.testing.assert_frame_equal(tabxai.read_table(path), patients(), check_dtype=False)


@pytest.mark.parametrize("suffix", [suffix for suffix in WRITERS if suffix != "xpt"])
def test_a_file_that_is_cut_off_is_refused(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    WRITERS[suffix](patients(), path)
    with pytest.raises(InputError, match="Cannot read"):
        read(path, path.read_bytes()[: path.stat().st_size * 2 // 3])


def test_the_data_frames_of_an_r_file(tmp_path):
    path, graded = tmp_path / "trial.rda", pd.Categorical(["low", None, "high"], ["low", "high"])
    rdata.write_rda(path, {"entry": pd.DataFrame({"grade": graded}), "visits": for_r(patients())})
    with pytest.raises(InputError, match=r"the data frames 'entry', 'visits'. Choose one with --sheet"):
        read(path)
    assert load_dataset(path, DataOptions(target="outcome")).n_read == 60
    grade = read(path, sheet="entry").frame["grade"]
    assert cells(grade) == ["low", None, "high"] and list(grade.cat.categories) == ["low", "high"]
    rdata.write_rds(path, np.arange(3.0))
    with pytest.raises(InputError, match="holds no data frame"):
        read(path)


def test_r_dates_are_dates(tmp_path):
    from rdata.conversion import to_r

    stored = rdata.conversion.convert_python_to_r_data(pd.DataFrame({"seen": [19723.0, np.nan], "n": [1, 2]}))
    stored.object.value[0] = to_r.build_r_object(
        rdata.parser.RObjectType.REAL,
        value=np.array([19723.0, np.nan]),
        is_object=True,
        attributes=to_r.ConverterFromPythonToR().convert_to_r_attributes({"class": "Date"}),
    )
    seen = read(tmp_path / "seen.rds", rdata.unparser.unparse_data(stored)).frame["seen"]
    assert cells(seen) == [pd.Timestamp("2024-01-01"), None]


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"column": ["age", "outcome"], "meaning": ["years", "died"]}).to_excel(
            book, sheet_name="Key"
        )
        patients().drop(columns="outcome").to_excel(book, sheet_name="Entry", index=False)
        patients(30).to_excel(book, sheet_name="Follow-up", index=False)
    assert "Read the sheet 'Entry', not 'Key', 'Follow-up'" in said(read(path))
    assert len(read(path, sheet="follow-up").frame) == len(read(path, sheet=3).frame) == 30
    assert load_dataset(path, DataOptions(target="outcome")).n_read == 30
    with pytest.raises(InputError, match="Did you mean 'Entry'"):
        read(path, sheet="Entri")


def test_stored_numbers_are_never_thousands_and_merged_cells_fill_their_rows(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["patient", "x", "y"], ["A", 1.234, "2,5"], [None, 5.678, "3,5"], ["B", 9.012, "4,5"]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    frame = read(tmp_path / "book.xlsx").frame
    assert frame.to_dict("list") == {"patient": list("AAB"), "x": [1.234, 5.678, 9.012], "y": [2.5, 3.5, 4.5]}


def test_dense_arff(tmp_path):
    rows = "120,west,1\n\t?, 'east, upper' ,-1 % odd\n\n80,,\"it's 5%\",1\n90,north,?\n"
    table = read(tmp_path / "t.arff", ARFF + rows)
    assert cells(table.frame["blood pressure"]) == [120, None, 80, 90]
    assert cells(table.frame["ward"]) == ["west", "east, upper", "it's 5%", "north"]
    assert cells(table.frame["class"]) == [1, -1, 1, None]
    assert "1 line: 10" in said(table) and "'north'" in said(table)


def test_sparse_arff_omits_zeros_and_first_values(tmp_path):
    frame = read(tmp_path / "t.arff", ARFF + "{0 1.5, 1 'east, upper', 2 1}\n{}\n{0 ?}\n").frame
    assert [cells(frame[name]) for name in frame] == [
        [1.5, 0, None],
        ["east, upper", "west", "west"],
        [1, -1, -1],
    ]


@pytest.mark.parametrize("row", ["1,west", "1,west,1,1", "{3 1}", "{0 x}", "{0 1"])
def test_a_bad_arff_row_is_named(tmp_path, row):
    with pytest.raises(InputError, match=r"Line 7 of t\.arff"):
        read(tmp_path / "t.arff", ARFF + row)


def test_value_labels_and_missing_codes(tmp_path):
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(
        pd.DataFrame({"pain": [3, 1, 2, 9], "age": [50, 61, 999, 70], "site": [1, 2, 3, 1]}),
        path,
        column_labels={"pain": "Pain at rest"},
        variable_value_labels={
            "pain": {1: "slight", 2: "moderate", 3: "bad", 9: "not asked"},
            "age": {999: "refused"},
            "site": {1: "other", 2: "Other", 3: "home"},
        },
        missing_ranges={"pain": [{"lo": 8, "hi": 9}]},
    )
    table = read(path)
    assert cells(table.frame["pain"]) == ["bad", "slight", "moderate", None]
    assert list(table.frame["pain"].cat.categories) == ["slight", "moderate", "bad"]
    assert cells(table.frame["age"]) == [50, 61, 999, 70] and "999 = refused" in said(table)
    assert table.frame["site"].nunique() == 3 and table.labels == {"pain": "Pain at rest"}
    coded = read(path, missing=[999, 3]).frame
    assert cells(coded["age"]) == [50, 61, None, 70] and cells(coded["pain"])[0] is None


def test_a_dataframe_is_tidied_and_left_as_it_was():
    frame = pd.DataFrame(
        {
            0: ["1.5", 2, None],
            ("a", "b"): pd.Categorical(["low", "High", "high "], categories=["low", "High", "high "]),
            "stay": pd.to_timedelta([12, 24, 36], "h"),
        }
    ).set_axis([7, 7, 9])
    before = frame.copy()
    with pytest.warns(tabxai.TabxaiWarning):
        tidy = tabxai.read_table(frame)
    assert [cells(tidy[name]) for name in tidy] == [[1.5, 2, None], ["low", "High", "High"], [0.5, 1, 1.5]]
    assert list(tidy) == ["0", "a b", "stay"]
    pd.testing.assert_frame_equal(frame, before)


def test_openml(monkeypatch):
    def fetch(*, data_id, **_):
        if data_id == 40:
            return Bunch(frame=patients(), target_names=["outcome"], details={"name": "trial"})
        if data_id == 41:
            data, target = sparse.csr_matrix(np.eye(4)[:, :2]), np.array(["-1", "1", "1", "-1"], dtype=object)
            names = {"feature_names": ["a", "b"], "target_names": ["class"]}
            return Bunch(frame=None, data=data, target=target, details={}, **names)
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", create_autospec(fetch_openml, side_effect=fetch))
    dense = load_dataset("openml:40", DataOptions())
    assert (dense.name, dense.target, dense.X.shape) == ("openml:40", "outcome", (60, 3))
    thin = load_dataset("openml:41", DataOptions())
    assert thin.y.tolist() == [0, 1, 1, 0] and thin.X[:, 0].tolist() == [1, 0, 0, 0]
    with pytest.raises(InputError, match=r"Cannot fetch openml:42 .*no route"):
        tabxai.read_table("openml:42")
    with pytest.raises(InputError, match="number of a data set"):
        tabxai.read_table("openml:sonar")


def test_an_archive_of_gigabytes_is_refused(tmp_path):
    with pytest.raises(InputError, match="more than 500 MB"):
        read(tmp_path / "big.csv.gz", gzip.compress(bytes(10**7)) * 400)


def test_a_zip_file_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(10**7))
    with pytest.raises(InputError, match="more than 1 MB"):
        read(tmp_path / "big.xlsx")


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_named(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="XFD1048576"):
        read(tmp_path / "far.xlsx")


@pytest.mark.parametrize("suffix", ["gz", "xlsx", "parquet", "sav"])
@pytest.mark.parametrize(("limit", "most"), [("MAX_ROWS", 50), ("MAX_COLUMNS", 3), ("MAX_CELLS", 200)])
def test_limits(tmp_path, monkeypatch, suffix, limit, most):
    WRITERS[suffix](patients(), tmp_path / f"t.{suffix}")
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(InputError, match=f"more than {most} {limit[4:].lower()}"):
        read(tmp_path / f"t.{suffix}")


def test_what_is_no_table(tmp_path):
    (tmp_path / "patients.csv").write_bytes(CSV)
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("b.csv", CSV)
    for source, message in [
        (tmp_path / "patient.csv", "Did you mean 'patients.csv'"),
        (tmp_path, "folder"),
        (tmp_path / "two.zip", "'a.csv', 'b.csv'"),
        (np.eye(3), "got ndarray"),
        (pd.DataFrame({"a": []}), "no rows"),
    ]:
        with pytest.raises(InputError, match=message):
            tabxai.read_table(source)


@pytest.mark.parametrize("write", [write_ods, write_xlsb])
def test_other_workbooks_are_read_unless_a_stray_cell_is_far_off(tmp_path, write):
    rows = [["age", "note"], ["50", "a" * 90], ["61", "b"]]
    frame = read(write(tmp_path / "near", rows)).frame
    assert frame.to_dict("list") == {"age": [50, 61], "note": ["a" * 90, "b"]}
    with pytest.raises(InputError, match="reach BZ1000000,"):
        read(write(tmp_path / "far", rows, stray=(10**6, 78)))


def test_sas7bdat(tmp_path):
    columns = [("age", "Age at entry", ""), ("ward", "", ""), ("seen", "", "DATE")]
    rows = [(50.5, b"west", 0), (np.nan, "süd".encode(), 366), (61, b"", 21915)]
    path = write_sas7bdat(tmp_path / "t.sas7bdat", columns, rows)
    assert cells(pd.read_sas(path, encoding="utf-8")["age"]) == [
        50.5,
        None,
        61,
    ]  # a second reader takes it for SAS too
    table = read(path.rename(tmp_path / "t.dat"))
    assert cells(table.frame["age"]) == [50.5, None, 61]
    assert cells(table.frame["ward"]) == ["west", "süd", None]
    assert table.frame["seen"].dt.strftime("%F").tolist() == ["1960-01-01", "1961-01-01", "2020-01-01"]
    assert table.labels == {"age": "Age at entry"}
