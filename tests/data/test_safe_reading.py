"""Codes for missing, record numbers, ticked options and times of follow-up, with no option given."""

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from tabxai import InputError
from tabxai.data.inspection import inspect_table
from tabxai.data.intake import Intake
from tabxai.data.load import load_dataset
from tabxai.data.missing_codes import codes_in
from tabxai.data.options import DataOptions
from tests.data.tables import cells, patients, read, said
from tests.support import only, quick


def loaded(table, test=None, **options):
    return load_dataset(table, DataOptions(**{"target": "outcome"} | options), test=test)


def intake_of(data):
    """As it comes back from a run folder."""
    intake = Intake.of(data, DataOptions(), np.arange(len(data.y)), np.arange(len(data.schema)))
    return Intake.from_json(intake.to_json())


def with_codes():
    table = patients(200)
    table.loc[:9, "bmi"] = np.resize([-99, -98, -95], 10)
    table.loc[20, "age"] = 9999
    return table


def test_codes_are_missing_in_training_in_a_test_table_and_in_new_rows():
    table = with_codes()
    data = loaded(table, test := table[:21])
    assert data.missing_codes == {"age": [9999], "bmi": [-99, -98, -95]}
    assert np.isnan(data.X).sum(axis=0).tolist() == [2, 0, 20] and "'bmi' (20 cells: -99, -98, -95)" in said(
        data
    )
    new = intake_of(loaded(table)).read(test, {})
    assert np.array_equal(new.rows, data.X[200:], equal_nan=True) and "'age' (1 cell: 9999)" in " ".join(
        new.notes
    )
    assert table["age"][20] == 9999


def test_where_no_code_is_applied():
    codebook = pd.DataFrame({"name": ["age", "bmi"], "low": [0, 10], "high": [10_000, 60]})
    assert list(loaded(with_codes(), codebook=codebook).missing_codes) == ["bmi"]
    for options in ({"verbatim": True}, {"safeguards": False}):
        assert not np.isnan(loaded(with_codes(), **options).X).any()
    older = intake_of(loaded(with_codes())).to_json()
    del older["missing_codes"], older["screened"]
    assert not np.isnan(Intake.from_json(older).read(with_codes(), {}).rows).any()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([0, -1, -2, -5], []),
        ([0, 1, -5], []),
        ([0, 1, 2, 3, 4, 5, -6], []),
        ([21, 28, 35, 40, 95], []),
        ([0, 25, 88], []),
        ([0, 11, 22, 66], []),
        ([0, 1, -9], [-9]),
        ([1, 2, 3, 5, 88], [88]),
        ([0, 25, 50, 999], [999]),
        ([*range(11), 66], [66]),
    ],
)
def test_scores_and_doses_are_no_codes(values, codes):
    assert loaded(patients(200).assign(x=np.resize(values, 200))).missing_codes.get("x", []) == codes


@pytest.mark.parametrize(("name", "code"), [("bmi", -99), ("age", 999)])
def test_a_code_that_only_new_patients_have_stops_them(name, code):
    table, new = patients(200), patients(3, 1)
    new.loc[0, name] = code
    intake = intake_of(loaded(table))
    with pytest.raises(
        InputError, match=f"In the new rows, '{name}' holds {code}, .* give --missing={code} "
    ):
        intake.read(new, {})
    assert np.isnan(intake.read(new, {"missing": [str(code)]}).rows).sum() == 1
    older = {key: value for key, value in intake.to_json().items() if key != "screened"}
    assert code in Intake.from_json(older).read(new, {}).rows
    book = pd.DataFrame({"name": [name], "low": [-100], "high": [1000]})
    for options in ({"verbatim": True}, {"safeguards": False}, {"codebook": book}):
        kept = Intake.of(loaded(table, **options), DataOptions(**options), np.arange(200), np.array([0, 2]))
        assert code in kept.read(new, {}).rows
    assert 99 in intake.read(patients(3, 1).assign(age=99), {}).rows


@pytest.mark.parametrize(("name", "code"), [("bmi", -99), ("age", 999)])
def test_a_code_that_only_the_test_table_has_stops_the_run(name, code):
    table, test = patients(200), patients(60, 1)
    test.loc[0, name] = code
    for target in ("outcome", name):
        with pytest.raises(
            InputError, match=f"In the test table, '{name}' holds {code}, .* --missing={code} "
        ):
            loaded(table, test, target=target)
    assert np.isnan(loaded(table, test, reading={"missing": [str(code)]}).X).sum() == 1
    book = pd.DataFrame({"name": [name], "low": [-100], "high": [1000]})
    for options in ({"verbatim": True}, {"safeguards": False}, {"codebook": book}):
        assert code in loaded(table, test, **options).X


def test_a_code_in_the_target_is_no_class():
    table = patients(90).assign(outcome=np.resize([0, 1, 0, 1, 0, 9], 90))
    assert loaded(table).task.classes == (0, 1) and "Dropped 15 rows" in said(loaded(table))
    assert len(loaded(table, task="classification").y) == len(loaded(table, positive=9).y) == 90


@pytest.mark.parametrize("n", [30, 300])
def test_measurements_are_seldom_codes(n):
    random = np.random.default_rng(n)
    draws = [
        lambda: random.lognormal(3, 1.2, n),
        lambda: random.poisson(1.5, n),
        lambda: random.normal(0, 40, n),
        lambda: random.normal(4, 3, n),
        lambda: np.minimum(random.normal(96, 3, n), 99),
        lambda: random.exponential(40, n) * (random.random(n) < 0.05),
    ]
    assert sum(bool(codes_in(np.round(draw()) * 1.0)) for draw in draws for _ in range(300)) <= 1


def test_record_numbers_are_known_by_their_values():
    random = np.random.default_rng(0)
    table = patients(200).assign(
        kartei=random.choice(np.arange(400_000, 990_000), 200, replace=False),
        lfd=random.permutation(200) + 17,
        fall=np.resize([2019, 2024], 200) * 100_000 + random.choice(9000, 200, replace=False),
        thrombo=random.normal(250_000, 40_000, 200).round(),
        copies=random.lognormal(14, 1, 200).round(),
    )
    assert loaded(table).left_out == dict.fromkeys(["kartei", "lfd", "fall"], "identifier")
    assert loaded(table, features="kartei").schema.names == ("kartei",)
    assert not loaded(table, safeguards=False).left_out


@pytest.mark.parametrize(
    ("options", "mark"), [(["1", "2", "3", "10"], ","), (["cough", "fever", "pain", "rash"], "; ")]
)
def test_ticked_options_are_yes_no_features(tmp_path, options, mark):
    boxes = np.random.default_rng(0).random((120, 4)) < 0.4
    table = patients(120).assign(signs=[mark.join(np.array(options)[row]) for row in boxes])
    table.to_csv(tmp_path / "a.csv", sep="\t", index=False)
    data = loaded(tmp_path / "a.csv")
    expected = np.where(boxes.any(axis=1, keepdims=True), boxes, np.nan)
    assert data.schema.names[3:] == tuple(f"signs: {option}" for option in options)
    assert np.array_equal(data.X[:, 3:], expected, equal_nan=True)
    table[boxes.sum(axis=1) == 2].to_csv(tmp_path / "new.csv", sep=";", index=False)  # 1,2 is not 1.2
    for rows in (
        intake_of(data).read(tmp_path / "new.csv", {}).rows,
        loaded(table, tmp_path / "new.csv").X[120:],
    ):
        assert (rows[:, 3:] == boxes[boxes.sum(axis=1) == 2]).all()
    with pytest.raises(InputError, match="'signs' holds the options '7'"):
        intake_of(data).read(table.assign(signs="7"), {})
    assert loaded(table, drop="signs").schema.names == ("age", "sex", "bmi")


def test_a_comma_in_a_category_makes_no_list():
    table = patients().assign(pain=np.resize(["no", "yes, mild", "yes, severe"], 60))
    table["town"] = np.resize(["Ulm, DE", "Bonn, DE", "Graz, AT", "Linz, AT", "Wien, AT"], 60)
    assert not loaded(table).ticked


def test_spreadsheet_errors_and_stata_s_letters_are_counted(tmp_path):
    values = [1, 2, "#DIV/0!", 3, ".a", ".b", 2, 1]
    table = read(
        tmp_path / "a.csv", "k,ratio\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(values))
    )
    assert table.frame["ratio"].isna().sum() == 3 and "'ratio' (3 cells: '#DIV/0!', '.a', '.b')" in said(
        table
    )
    book = openpyxl.Workbook()
    for row in [("k", "ratio"), *enumerate([1.5, "#DIV/0!", 2.5, "#N/A", 3.5])]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert "a.xlsx has 2 cells with an error" in said(read(tmp_path / "a.xlsx"))
    frame = pd.DataFrame({"dose": [1.5, "a", 2.5, "b", np.nan]})
    pyreadstat.write_dta(frame, tmp_path / "a.dta", missing_user_values={"dose": ["a", "b"]})
    table = read(tmp_path / "a.dta")
    assert cells(table.frame["dose"]) == [1.5, None, 2.5, None, None] and "'dose' (2 cells)" in said(table)


def test_a_needed_name_must_not_stand_twice(tmp_path):
    table = patients()
    pd.concat([table, table["bmi"] * 2], axis=1).to_csv(twice := tmp_path / "twice.csv", index=False)
    with pytest.raises(InputError, match="Several columns of the new rows are called 'bmi'"):
        intake_of(loaded(table)).read(twice, {})
    with pytest.raises(InputError, match="Several columns of the test table are called 'bmi'"):
        loaded(table, twice)
    for data in (loaded(table, drop="bmi"), loaded(twice)):
        assert np.array_equal(intake_of(data).read(twice, {}).rows, data.X)


def test_a_codebook_must_be_unicode(tmp_path):
    (tmp_path / "book.csv").write_bytes("name,label\nage,Âge\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"Line 2 of book.csv is not valid utf-8. Save the file as UTF-8.$"):
        loaded(patients(), codebook=tmp_path / "book.csv")


def followed(name):
    return patients().rename(columns={"outcome": "status"}).assign(**{name: np.arange(60) * 7 % 45})


def test_follow_up_stops_a_run_until_it_is_meant():
    table, typed = followed("months"), pd.DataFrame({"name": ["months"], "type": ["number"]})
    with pytest.raises(InputError, match=r"--target status --duration months.* --drop months.* --features"):
        loaded(table, target="status")
    with pytest.raises(InputError, match=r"--duration months.* --task regression"):
        loaded(table, target="months")
    for options in ({"features": "age,months"}, {"codebook": typed}, {"safeguards": False}):
        assert "months" in loaded(table, target="status", **options).schema.names
    assert loaded(table, target="months", task="regression").task.kind == "regression"
    inspection = inspect_table(table, DataOptions(target="status"))
    assert "--duration months" in " ".join(inspection.advice)
    with pytest.raises(InputError, match="--duration months"):  # a codebook that nobody edited says nothing
        loaded(table, target="status", codebook=inspection.codebook)


@pytest.mark.parametrize(
    "name",
    [
        *(
            "years with diabetes",
            "diabetes_duration",
            "sbp_at_follow_up",
            "Follow-up SBP (mmHg)",
            "survey_time",
        ),
        *("time_to_treatment", "prothrombin time", "obs", "days in hospital", "folate"),
    ],
)
def test_other_times_and_measurements_do_not(name):
    assert name in loaded(followed(name), target="status").schema.names


@pytest.mark.parametrize(
    "name",
    [
        *(
            "follow-up",
            "FollowUp",
            "length of follow up",
            "followup_days",
            "survival time",
            "Follow-up (months)",
        ),
        *(
            "Follow-up time (days)",
            "Overall Survival (Months)",
            "follow_up_weeks",
            "time_to_relapse",
            "time_days",
        ),
        *(
            "obs_time",
            "FUP_days",
            "days_to_last_followup",
            "person_years",
            "OS.time",
            "futime",
            "lenfol",
            "rfstime",
        ),
        *("Disease-free survival (years)", "Time (months)"),
    ],
)
def test_the_names_of_follow_up(name):
    with pytest.raises(InputError, match="looks like the time of follow-up"):
        loaded(followed(name), target="status")


@pytest.mark.parametrize("time", ["days", "duration"])
def test_not_every_status_is_an_event(time):
    for name in ("marital_status", "Smoking status", "ER status", "prevention"):
        table = followed(time).rename(columns={"status": name})
        assert (
            time in loaded(table, target=name).schema.names
            and name in loaded(table, target=time).schema.names
        )
    by_values = (
        followed(time).assign(discharge_status=np.resize(["alive", "dead"], 60)).drop(columns="status")
    )
    by_name = (followed(time).rename(columns={"status": name}) for name in ("vital_status", "OS_STATUS"))
    for table in (by_values, *by_name):
        with pytest.raises(InputError, match="looks like the time of follow-up"):
            loaded(table, target=time)


def test_a_level_that_only_the_test_table_has_is_not_missing_in_the_cohort_tables():
    training = patients(120).assign(ward=np.resize(["east", "west"], 120))
    test = patients(60, 1).assign(ward=np.resize(["east", "north", "north", "north", "west", None], 60))
    results = quick(training, test=test, models="logistic", metrics="simplicity", rows=2)
    north = only(results.table("cohort_by_sample"), feature="ward", level="north", outcome="validation")
    assert north["n"] == 30 and north["missing"] == pytest.approx(1 / 6)
    assert results.table("cohort").query("level == 'north'")["n"].max() == 30
