"""Delimited text: where the table lies, and what its cells mean."""

import numpy as np
import pandas as pd
import pytest

import tabxai
from tabxai import InputError, TabxaiWarning
from tests.data.tables import cells, patients, read, said

CLEAN = patients(20).to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def column(path, values, **options):
    table = read(path, "k;x\n" + "".join(f"{at};{value}\n" for at, value in enumerate(values)), **options)
    return cells(table.frame["x"]), said(table)


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        (["Ward 3, second audit", "", HEADER, *ROWS], "above the table (1:"),
        (["Exported,2024-01-31,,", "Rows,20,,", ",,,", HEADER, *ROWS], "above the table (1, 2:"),
        (["# one, two, three, four, five", HEADER, *ROWS], "above the table"),
        (["Patient,,Measured,", HEADER, *ROWS], "above the table"),
        (["age,,bmi,outcome", "years,sex,,", *ROWS], "under the header"),
        ([HEADER, "years,,kg/m²,", *ROWS], "under the header (2:"),
        ([HEADER, "-,-,-,", *ROWS], "under the header (2:"),
        ([HEADER, "-,-,kg/m²,-", *ROWS], "under the header (2:"),
        ([HEADER, *ROWS, "Mean,,27.1,"], "below the table (22:"),
        ([HEADER, *ROWS, "", "54.2,,,", "* measured at entry,,,"], "below the table (23, 24:"),
        ([HEADER, *ROWS[:9], HEADER, *ROWS[9:]], "header again (11:"),
        (["sep=,", HEADER, *ROWS], ""),
        ([HEADER, *ROWS[:19], "", ROWS[19]], ""),
        ([HEADER, *(row + "," for row in ROWS)], ""),
        ([line.replace(",", ", ") for line in (HEADER, *ROWS)], ""),
        (["  " + line.replace(",", "   ") for line in (HEADER, *ROWS)], ""),
    ],
)
def test_what_surrounds_the_table_is_skipped_and_said(path, lines, note):
    table = read(path, "\n".join(lines))
    pd.testing.assert_frame_equal(table.frame, patients(20))
    assert note in said(table) and bool(note) == bool(table.notes)


def test_a_clean_file_reads_as_pandas_reads_it_with_no_warning(path, recwarn):
    path.write_text(CLEAN)
    pd.testing.assert_frame_equal(tabxai.read_table(path), pd.read_csv(path))
    assert not recwarn.list


def test_read_table_warns_of_what_it_changed(path):
    path.write_text("Audit\n" + CLEAN)
    with pytest.warns(TabxaiWarning, match="Skipped 1 line above"):
        tabxai.read_table(path)


@pytest.mark.parametrize("names", ["0,1,2", "2019,2020,outcome", "id,450.5,451.5"])
def test_numbers_as_names(path, names):
    rows = "".join(f"{at},{at * 3 % 7},{at % 2}\n" for at in range(5, 25))
    table = read(path, f"{names}\n{rows}")
    assert list(table.frame) == names.split(",") and "--header none" in said(table)
    assert len(read(path, header="none").frame) == 21


def test_the_header_can_be_named(path):
    assert list(read(path, "a,b\nc,d\n1,2\n3,4\n", header=2).frame) == ["c", "d"]


def test_row_names_as_r_writes_them(path):
    table = read(path, '"a" "b"\n"1" 5.5 "x"\n"2" 6.5 "y"\n"3" 7.5 "x"\n')
    assert cells(table.frame["a"]) == [5.5, 6.5, 7.5] and "as R writes" in said(table)


def test_empty_and_repeated_names(path):
    assert list(read(path, ",a,a,a.1\n0,1,2,3\n1,4,5,6\n").frame) == ["Unnamed: 0", "a", "a.2", "a.1"]


def test_a_short_row_is_said(path):
    table = read(path, "\n".join([HEADER, ROWS[0], "50,Male", *ROWS[1:]]))
    assert len(table.frame) == 21 and "too few fields: 3" in said(table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("\n".join([HEADER, *ROWS[:5], "50,Male,27,5,no", *ROWS[5:]]), "Line 7 .* 5 fields, where 4"),
        ("\n".join([HEADER, '50,"Male,27.5,no', *ROWS]), "Line 2 .* quote"),
        ("k;x\n1;1,234\n2;950\n", r"'1,234' in column 'x', line 2 may be 1.234 or 1234. Give --decimal"),
        ('"a,b,y"\n"1,2,0"\n"3,4,1"\n', "each row in a single cell"),
        ("<html><table>", "HTML"),
        ('[{"a": 1}]', "JSON"),
        (bytes(range(256)) * 9, "not a table"),
        (("a,b\n" + "é,ü\n" * 9).encode() + b"\xe9,x\n", "Line 11 .* --encoding"),
    ],
)
def test_refusals_name_the_cause(path, content, message):
    with pytest.raises(InputError, match=message):
        read(path, content)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Müller", "Crème"]),
        ("cp1250", ["oddział", "żółć"]),
        ("cp1251", ["мужской", "женский пол"]),
        ("cp932", ["男性です", "女性の患者"]),
    ],
)
def test_old_encodings_are_never_guessed(path, encoding, words):
    content = ("k,x\n" + "".join(f"{at},{words[at % 2]}\n" for at in range(20))).encode(encoding)
    with pytest.raises(InputError, match=r"Line 2 of .* Save the file as UTF-8, or .* --encoding"):
        read(path, content)
    assert cells(read(path, encoding=encoding).frame["x"])[:2] == words


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (["1,234", "950"], {"decimal": "comma"}, [1.234, 950]),
        (["1,234", "950"], {"decimal": "point"}, [1234, 950]),
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (["1.234", "1.234,5"], {}, [1234, 1234.5]),
        (["1\u00a0234,5", "1'000"], {}, [1234.5, 1000]),
        (["−1.5", "(2)", "３"], {}, [-1.5, -2, 3]),
        (["12 %", "7.5%"], {}, [12, 7.5]),
        (["1", "inf", "-Inf"], {}, [1, np.inf, -np.inf]),
        (["1", "-99", "-99.0", "unknown"], {"missing": -99}, [1, None, None, None]),
        (["120/80", "130/80"], {}, ["120/80", "130/80"]),
        (["1", "2", "1,2", "1,2,3"], {}, ["1", "2", "1,2", "1,2,3"]),
        (["1_0", "2_0"], {}, ["1_0", "2_0"]),
        (["70 kg", "154 lb"], {}, ["70 kg", "154 lb"]),
        (["12345678901234567", "12345678901234568"], {}, ["12345678901234567", "12345678901234568"]),
        (["0", "1", "2", "3+"] * 3, {}, ["0", "1", "2", "3+"] * 3),
        (["+", "-", "++"], {}, ["+", "-", "++"]),
        (["AA", "Aa", "aa"], {}, ["AA", "Aa", "aa"]),
        (["None", "Norm", "?"], {}, ["None", "Norm", None]),
        ([" yes", "Yes", "Yes", "YES", "y", "no"], {}, ["Yes"] * 5 + ["no"]),
        (["TRUE", "false", ""], {}, [True, False, None]),
    ],
)
def test_cells(path, values, options, expected):
    assert column(path, values, **options)[0] == expected


def test_a_guess_between_decimals_and_thousands_is_said(path):
    values, notes = column(path, ["1.234", "950"])
    assert values == [1.234, 950] and "--decimal" in notes


def test_stray_cells_leave_a_column_numeric(path):
    values, notes = column(path, [*range(20), "5 or 6", "1.2.", "n/a", "154 lb", "10³"])
    assert values == [*range(20), None, None, None, None, None]
    assert "4 cells from line 22: '5 or 6', '1.2.', '154 lb'" in notes


def test_diagnosis_codes_stay_text(path):
    values, notes = column(path, [*range(200, 300), "250.80", "V57", "E885"])
    assert values[-4:] == ["299", "250.80", "V57", "E885"] and "categories" in notes


@pytest.mark.parametrize(
    ("values", "options", "first"),
    [
        (["01/02/2024", "13/02/2024"], {}, "2024-02-01"),
        (["01/02/2024", "02/13/2024"], {}, "2024-01-02"),
        (["01/02/2024", "03/04/2024"], {"date_order": "mdy"}, "2024-01-02"),
        (["01-Feb-2024", "02-Feb-2024"], {}, "2024-02-01"),
        (["01.02.2024", "03.04.2024"], {}, "2024-02-01"),
        (["01FEB2024", "Mar 4, 2024"], {}, "2024-02-01"),
        (["2024-02-01T10:00+02:00", "2024-02-01T10:00Z"], {}, "2024-02-01 08:00"),
        (["2/13/2024 12:30 AM", "2/14/2024 1:00 PM"], {}, "2024-02-13 00:30"),
    ],
)
def test_dates(path, values, options, first):
    assert column(path, values, **options)[0][0] == pd.Timestamp(first)


@pytest.mark.parametrize("values", [["01/02/2024", "03/04/2024"], ["13/02/2024", "14/02/2024", "02/13/2024"]])
def test_dates_that_do_not_show_their_order_stay_text(path, values):
    assert column(path, values)[0] == values
    with pytest.warns(TabxaiWarning, match="--date-order"):
        tabxai.read_table(path)


def test_numbers_are_dates_only_under_such_a_name(path):
    frame = read(path, "visit_date,dob,cost\n45322,19500131,45322\n45323,19600229,45323\n").frame
    assert frame.iloc[0].tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("1950-01-31"), 45322]
