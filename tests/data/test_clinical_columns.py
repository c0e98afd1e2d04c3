"""Columns and layouts as clinical files have them."""

import gzip
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tabxai.core.errors import InputError
from tabxai.data.inspection import inspect_table
from tabxai.data.kinds import doubt_about
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.people import person_column
from tests.data.tables import cells, patients, read, said
from tests.support import quick

MEASURED = [round(3.1 + at / 7, 2) for at in range(12)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def column(path, values):
    table = read(path, "n;x\n" + "".join(f"{at};{value}\n" for at, value in enumerate(values)))
    return cells(table.frame["x"]), said(table)


def loaded(table, test=None, **options):
    return load_dataset(table, DataOptions(target="outcome", **options), test=test)


@pytest.mark.parametrize(
    ("cell", "value", "words"),
    [
        *((cell, 0.5, "beyond a limit") for cell in ("<0.5", "< 0.5", "<=0.5", "≤0.5", "<.5", "<0.5 L")),
        *((cell, 90, "beyond a limit") for cell in (">90", "≥ 90", ">90 H")),
        *(
            (cell, 7.2, "flags")
            for cell in ("7.2 H", "7.2L", "7.2 HH", "7.2*", "7.2 (H)", "H 7.2", "↑7.2", "7.2 high")
        ),
    ],
)
@pytest.mark.parametrize("count", [1, 40])
def test_limits_and_flags_leave_the_number(path, cell, value, words, count):
    values, notes = column(path, [*MEASURED, *[cell] * count, "2 L", "9 H"])
    assert values == [*MEASURED, *[value] * count, 2, 9] and words in notes


def test_flags_beside_a_unit_and_litres_alone(path):
    assert column(path, [*(f"{value} mmol/L" for value in MEASURED), "7 mmol/L H", "<1 mmol/L"])[0] == [
        *MEASURED,
        7,
        1,
    ]
    assert "unit off" in column(path, [f"{value} L" for value in MEASURED])[1]
    assert column(path, [*(f"{value} mL" for value in MEASURED), "2 L"])[0][-1] is None


@pytest.mark.parametrize(
    "levels",
    [
        ["<30", ">30", "NO"],
        [">7", ">8", "Norm"],
        ["0", "1", "2", ">2"],
        ["<40", "40-60", ">60"],
        ["3", "4-", "4", "4+", "5"],
        ["4", "5-", "5"],
    ],
)
def test_levels_that_look_like_limits_or_signs_stay_levels(path, levels):
    assert column(path, levels * 6)[0] == levels * 6


def test_a_minus_after_an_amount_is_still_a_sign(path):
    assert column(path, ["120.5", "37-", "8"])[0] == [120.5, -37, 8]


@pytest.mark.parametrize(
    ("rule", "value"), [("", 4), ("half", 2), ("sqrt2", 4 / 2**0.5), ("missing", np.nan)]
)
def test_the_codebook_chooses_the_rule_at_a_limit(rule, value):
    table = patients(14).assign(crp=[*map(str, MEASURED), "<4", ">50"])
    data = loaded(table, table[-2:], codebook=pd.DataFrame({"name": ["crp"], "beyond_limit": [rule]}))
    assert data.X[-4:, -1] == pytest.approx([value, np.nan if rule == "missing" else 50] * 2, nan_ok=True)


def test_leading_zeros_make_codes_but_one_slip_does_not(path):
    codes = ["038.9", "250.00", "008.45", "401.9"] * 3
    assert column(path, codes)[0] == codes and column(path, ["01", "02", "10"])[0] == ["01", "02", "10"]
    assert column(path, [*range(20, 80), "07"])[0] == [*range(20, 80), 7]
    table = patients(9).assign(icd9=[f"0{at}8.4" for at in range(9)])
    assert loaded(table).schema.columns[-1].kind == "category"


@pytest.mark.usefixtures("quick_fits_here")
def test_select_writes_identifiers_as_they_were_read(cli, tmp_path):
    names = {"patient_id": [f"1.{at:02}" for at in range(60)], "chart": [f"{at * 7:05}" for at in range(60)]}
    patients().assign(**names).to_csv(tmp_path / "a.csv", index=False)
    cli("select", tmp_path / "a.csv", "--target", "outcome", "--out", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out" / "reduced.csv", dtype=str)[list(names)].to_dict("list") == names


def test_a_pair_gives_two_numbers_also_in_a_test_table():
    random = np.random.default_rng(0)
    high, low = random.integers(100, 190, 60), random.integers(55, 99, 60)
    table = patients().assign(
        bp=[f"{a} / {b} mmHg" for a, b in zip(high, low, strict=True)], sight=["20/40", "20/20"] * 30
    )
    table.loc[0, "bp"] = "refused"
    data = loaded(table, table[1:3], features="bp,sight")
    assert data.schema.names == ("bp systolic", "bp diastolic", "sight") and "missing in 1 row" in " ".join(
        data.notes
    )
    assert (data.X[1:, :2] == np.column_stack([high, low])[[*range(1, 60), 1, 2]]).all()
    assert loaded(table, drop="bp").schema.names == ("age", "sex", "bmi", "sight")
    assert "case" in loaded(patients().assign(case=[f"{at + 1}/19" for at in range(60)])).left_out


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 3, 77, 99], "77, 99"),
        ([1, 2, 7, 9], "7, 9"),
        ([0, 1, 9], "9"),
        ([-9, -8, 20, 45, 80, 888, 999], "-9, -8, 888, 999"),
        ([1, 5, 97, 98, 99], "97, 98, 99"),
        ([18, 40, 59, 66, 77, 88, 99], None),
        ([0, 1, 2, 3, 8], None),
        ([-3, -2, -1, 0, 1, 2, 3], None),
    ],
)
def test_all_codes_for_missing_are_pointed_at(values, codes):
    assert doubt_about("answer", np.repeat(values, 5).astype(float)) == (codes and ("missing", codes))


@pytest.mark.parametrize(
    ("head", "names"),
    [
        (
            "id,Day 0,,Day 7,,dead\n,Na,K,Na,K,\n",
            ["id", "Day 0 Na", "Day 0 K", "Day 7 Na", "Day 7 K", "dead"],
        ),
        (
            ",Day 0,,Day 7,,\nid,Na,K,Na,K,dead\n",
            ["id", "Day 0 Na", "Day 0 K", "Day 7 Na", "Day 7 K", "dead"],
        ),
        ("id,L,L,R,R,dead\n,Hip,Knee,Hip,Knee,\n", ["id", "L Hip", "L Knee", "R Hip", "R Knee", "dead"]),
        ("id,Na,,K,,dead\n,0,6,0,6,\n", ["id", "Na 0", "Na 6", "K 0", "K 6", "dead"]),
        ("id,Blood,,Body,,dead\n,Na,K,height,weight,\n", ["id", "Na", "K", "height", "weight", "dead"]),
        (",Blood,,Body,,\nid,Na,K,height,weight,dead\n", ["id", "Na", "K", "height", "weight", "dead"]),
        (
            "id,sbp,dbp,height,waist,dead\n,mmHg,mmHg,cm,cm,\n",
            ["id", "sbp", "dbp", "height", "waist", "dead"],
        ),
    ],
)
def test_headers_of_two_rows(path, head, names):
    frame = read(
        path, head + "".join(f"{at},{130 + at},4.{at},{140 - at},5.{at},{at % 2}\n" for at in range(9))
    ).frame
    assert list(frame) == names and len(frame) == 9


@pytest.mark.parametrize(
    ("foot", "n_rows"),
    [
        ("Min,70,1\n", 7),
        ("Max,45,1\n", 6),
        ("Max,50,1\nTotal,305,4\n", 7),
        ("Count,6,6\n", 6),
        ("SD,1.9,0.5\n", 6),
    ],
)
def test_a_row_is_a_summary_only_if_its_figures_agree(path, foot, n_rows):
    rows = "".join(
        f"{name},{40 + at},{at % 2}\n" for at, name in enumerate(["Al", "Bo", "Cy", "Di", "Ed", "Flo"])
    )
    assert len(read(path, f"name,age,outcome\n{rows}{foot}").frame) == n_rows


@pytest.mark.parametrize("gap", [0, 1])
@pytest.mark.parametrize(
    "legend",
    [
        [[None, "Code", None, "Code"], [None, "1=Male", None, "0=Alive"], [None, "2=Female", None, "1=Dead"]],
        [["Legend"], *([f"item {at}", "1 = yes", "2 = no", "9 = not asked"] for at in range(40))],
        [["sex", "1=Male"], [None, "2=Female"]],
    ],
)
def test_a_legend_under_the_table_is_no_patient(tmp_path, legend, gap):
    book = openpyxl.Workbook()
    rows = [[at + 1, 1 + at % 2, 40 + at, at % 2] for at in range(24)]
    for row in [["no", "sex", "age", "outcome"], *rows, *[[]] * gap, *legend]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read(tmp_path / "a.xlsx")
    assert table.frame.to_numpy().tolist() == rows and "below the table" in said(table)


@pytest.mark.parametrize("foot", [",B,1=case\n", "\nBMI = body mass index,,\n"])
def test_patients_whose_category_reads_like_a_legend_stay(path, foot):
    rows = [f"{20 + at % 9},{'A,0=control' if at < 60 else 'B,1=case'}\n" for at in range(100)]
    assert len(read(path, "age,centre,status\n" + "".join(rows) + foot).frame) == 100 + foot.startswith(",")


def test_padded_measurements_targets_and_times_stay_numbers(path):
    assert column(path, [f"{value:03}" for value in range(90, 150)])[0] == list(range(90, 150))
    table = patients().assign(
        outcome=[f"{at % 24 + 1:02}" for at in range(60)], month=[f"{at % 12 + 1:02}" for at in range(60)]
    )
    assert loaded(table, time="month").task.kind == "regression"


def test_other_flags_and_litres_among_millilitres(path):
    assert column(path, [*(f"{value} N" for value in MEASURED), "6.1 H", "2.2 L"])[0] == [*MEASURED, 6.1, 2.2]
    assert column(path, [*range(300, 900, 50), "1.5 L"])[0][-1] is None


def test_pairs_take_missing_codes_and_the_codebook_and_doses_stay_whole():
    table = patients().assign(
        bp=["999/999", *(f"{100 + at * 7 % 50}/70" for at in range(59))], dose=["100/25", "200/50"] * 30
    )
    data = loaded(table, reading={"missing": 999}, codebook=pd.DataFrame({"name": ["bp"], "fixed": ["yes"]}))
    assert data.schema.names[-1] == "dose" and np.isnan(data.X[0, 3]) and data.schema.columns[3].fixed


def test_formulas_without_values_are_said(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b", "ratio"], *([at, 2, f"=A{at + 2}/2"] for at in range(5))]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert "5 formulas with no stored value" in said(read(tmp_path / "a.xlsx"))


def test_arff_dates_follow_their_format_and_weights_are_said(path):
    head = '@relation r\n@attribute seen date "MM.dd.yyyy"\n@attribute c {x,y}\n@data\n'
    table = read(path, head + "01.02.2020,x,{5}\n03.04.2021,y\n00.00.0000,x, {0.5}\n")
    assert cells(table.frame["seen"]) == [pd.Timestamp("2020-01-02"), pd.Timestamp("2021-03-04"), None]
    assert "weights in 2 lines are not applied" in said(table) and list(table.lines) == [5, 6, 7]
    assert cells(read(path, "@relation r\n@attribute a real\n@data\n{0 2},{3}\n{}\n").frame["a"]) == [2, 0]


def test_units_that_differ_are_refused(tmp_path):
    def with_unit(unit):
        return patients().assign(urea=[f"{at % 9} {unit}" for at in range(60)])

    with pytest.raises(InputError, match="'urea' is in mg/dL in the training table, but in mmol/L"):
        loaded(with_unit("mg/dL"), with_unit("mmol/L"))
    loaded(with_unit("µmol/L"), with_unit("umol/l"))
    loaded(
        with_unit("mEq/L"), with_unit("mmol/L"), codebook=pd.DataFrame({"name": ["urea"], "unit": ["mmol/L"]})
    )
    loaded(with_unit("mg/dL"), with_unit("mmol/L"), drop="urea")
    for name, unit in (("a", "kg"), ("b", "lb")):
        rows = "".join(f"{30 + at},{70 + at % 7},{at % 2}\n" for at in range(20))
        (tmp_path / name).write_text(f"age,weight,outcome\nyears,{unit},\n{rows}")
    with pytest.raises(InputError, match="'weight' is in kg"):
        loaded(tmp_path / "a", tmp_path / "b")


def visits(seed, label=lambda number: number, n=80):
    random = np.random.default_rng(seed)
    people = pd.DataFrame({"age": random.integers(30, 70, n), "outcome": random.integers(2, size=n)})
    people["kennz"] = [label(number) for number in random.choice(9000, n, replace=False)]
    rows = people.loc[people.index.repeat(random.integers(2, 6, n))].sample(frac=1, random_state=seed)
    return rows.assign(pulse=random.integers(55, 100, len(rows))).reset_index(drop=True)


@pytest.mark.parametrize("label", [int, lambda number: number / 1000, lambda number: f"K{number}"])
@pytest.mark.parametrize("seed", range(3))
def test_a_person_s_number_is_known_by_how_it_behaves(label, seed):
    assert person_column(visits(seed, label), "outcome")[0] == "kennz"


@pytest.mark.parametrize("seed", range(10))
def test_measurements_are_not_taken_for_one(seed):
    table = patients(400, seed).sort_values("age")
    table = table.assign(outcome=table["age"] > 60, decade=table["age"] // 10, birth=2020 - table["age"])
    assert person_column(pd.concat([table, table[::2]]), "outcome") is None


def test_group_none_is_warned_of_and_a_number_with_decimals_is_left_out():
    checks = quick(
        visits(0).rename_axis("id").reset_index(), group="none", metrics="simplicity", rows=2
    ).checks
    assert "--group 'kennz'" in checks.set_index("code")["advice"]["patient_overlap"]
    table = visits(0, lambda number: number / 1000).rename(columns={"kennz": "patient_id"})
    inspection = inspect_table(table, DataOptions(target="outcome"))
    assert inspection.dataset.left_out == {"patient_id": "identifier"} and "--group" in inspection.notes[-1]


@pytest.mark.parametrize("seed", range(6))
def test_the_quick_way_reads_numbers_as_python_does(path, seed):
    random, mark = np.random.default_rng(seed), ".,"[seed % 2]
    numbers = random.normal(size=300) * 10.0 ** random.integers(-30, 12, 300)
    numbers[random.random(300) < 0.1] = np.nan
    texts = [
        random.choice(["", "NA", "?"]) if np.isnan(value) else repr(value).replace(".", mark)
        for value in numbers.tolist()
    ]
    assert column(path, texts)[0] == cells(pd.Series(numbers)) == column(path, [*texts, "n/a"])[0][:-1]


@pytest.mark.parametrize("seed", range(12))
def test_a_file_reads_the_same_in_batches(path, monkeypatch, seed):
    random = np.random.default_rng(seed)
    table = patients(150, seed).assign(
        note=random.choice(["a, b", 'said "no"', "", " x"], 150),
        dose=random.choice(["0", "0.5", "", "10"], 150),
    )
    lines = ["A title", "", *table.to_csv(index=False, sep=",;\t"[seed % 3]).splitlines(), "", "Total 150"]
    odd = ["", lines[2], ",;\t"[seed % 3] * 5, lines[9][:5], lines[9] + '"a\nb"', lines[9]][seed // 2]
    lines.insert(80, odd)
    text = ("\r\n" if seed % 2 else "\n").join(lines)
    plain = read(path, text)
    monkeypatch.setattr("tabxai.data.reading.delimited._CELLS_PER_BATCH", 200)
    quick = read(path)
    assert (
        quick.frame.equals(plain.frame) and quick.notes == plain.notes and (quick.lines == plain.lines).all()
    )


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1_500_000_000,) * 2)
from tabxai.cli import main
sys.argv[1:1] = ["inspect"]
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize("limit", ["cells", "rows", "columns", "MB"])
@pytest.mark.slow
def test_input_past_a_limit_is_refused_in_one_line_under_a_cap_on_memory(path, limit):
    if limit == "MB":
        with path.open("wb") as file:
            file.truncate(501_000_000)
    else:
        n_rows, width = {"cells": (510_000, 100), "rows": (5_000_010, 2), "columns": (3, 200_001)}[limit]
        path.write_bytes(gzip.compress((b"1," * (width - 1) + b"1\n") * n_rows, 1))
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, str(path)], capture_output=True, text=True, check=False
    )
    assert run.returncode == 2 and " ".join(run.stderr.split()).endswith(
        "which is the limit. Use a part of it."
    )
    assert limit in run.stderr and run.stderr.count("table.csv") == 1
