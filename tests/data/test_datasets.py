"""From a table to a data set: features, target, test file and codebook."""

import numpy as np
import pandas as pd
import pytest

from tabxai import InputError
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tests.data.tables import cells, patients, said
from tests.support import splits_of


def load(source, test=None, **options):
    return load_dataset(source, DataOptions(**{"target": "outcome", **options}), test=test)


def values(dataset, name):
    return cells(dataset.schema.decode(dataset.X)[name])


def test_what_is_no_feature_is_left_out_and_said():
    frame = patients().assign(
        patient_id=np.arange(60) // 2,
        seen=pd.date_range("2024-01-01", periods=60),
        remark=[f"seen again on day {day}" for day in range(60)],
        site="north",
        nothing=np.nan,
    )
    dataset = load(frame)
    assert dataset.schema.names == ("age", "sex", "bmi")
    kinds = {"patient_id": "identifier", "seen": "date", "remark": "free text", "site": "constant"}
    assert dataset.left_out == kinds | {"nothing": "empty"}
    assert all(repr(name) in said(dataset) for name in dataset.left_out) and "--group" in said(dataset)
    assert values(load(frame, features="age,seen"), "seen")[0] == 19723


def test_choosing_columns():
    frame = patients().rename(columns={"bmi": "bmi, kg/m²"})
    assert load(frame, features="AGE,bmi, kg/m²").schema.names == ("age", "bmi, kg/m²")
    assert load(frame, drop=["sex"]).schema.names == ("age", "bmi, kg/m²")
    for options, message in [
        ({"drop": "aeg"}, "Did you mean 'age'"),
        ({"drop": "outcome"}, "is the target"),
        ({"target": None}, "--target, perhaps 'outcome'"),
        ({"features": "age", "drop": "age"}, "Both"),
    ]:
        with pytest.raises(InputError, match=message):
            load(frame, **options)


def test_rare_categories_are_pooled():
    wards = [f"w{at}" for at in range(29)] * 3 + [f"rare{at}" for at in range(13)]
    dataset = load(patients(100).assign(ward=wards))
    assert values(dataset, "ward") == wards[:87] + ["(other)"] * 13 and "13 pooled" in said(dataset)


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["no", "yes", "yes"], {}, ("no", "yes")),
        (["ckd", "ckd", "notckd"], {}, ("notckd", "ckd")),
        (["a", "b", "b"], {}, ("b", "a")),
        ([1.0, 2.0, 2.0], {}, (1, 2)),
        ([1, 2, 2], {"positive": "1"}, (2, 1)),
        (["<30", ">30", "NO"], {"positive": "<30,>30"}, ("NO", "<30 or >30")),
        ([1, 2, 3], {}, (1, 2, 3)),
        ([1, 2, 3], {"task": "regression"}, ()),
        ([1.5, 2, 3], {}, ()),
    ],
)
def test_tasks(labels, options, classes):
    dataset = load(patients().assign(outcome=labels * 20), **options)
    assert dataset.task.classes == classes
    found = [classes[at] for at in dataset.y[:3]] if classes else dataset.y[:3].tolist()
    assert all(label in dataset.pooled.get(got, (got,)) for label, got in zip(labels, found, strict=True))


def test_rows_with_no_target_are_dropped_and_counted():
    frame = patients()
    frame.loc[[0, 5], "outcome"] = [None, "?"]
    dataset = load(frame)
    assert dataset.row_numbers[:5].tolist() == [1, 2, 3, 4, 6] and "Dropped 2 rows" in said(dataset)
    assert values(dataset, "age") == frame["age"].drop([0, 5]).tolist()


def test_a_test_file_is_matched_by_name_and_may_hold_unseen_categories(tmp_path):
    (tmp_path / "test.csv").write_text("OUTCOME;extra;Bmi;sex;age\nYES;1;20,5;male;30\nno;2;21,5;Other;40\n")
    dataset = load(patients(), test=tmp_path / "test.csv")
    assert [values(dataset, name)[60:] for name in ("age", "sex", "bmi")] == [
        [30, 40],
        ["Male", None],
        [20.5, 21.5],
    ]
    assert dataset.y[60:].tolist() == [1, 0] and "'sex' (1 cell)" in said(dataset)
    assert splits_of(dataset)[0][0].test.tolist() == [60, 61]


def test_a_test_file_takes_the_training_types(tmp_path):
    patients().assign(code=["V57", "250.80", "008"] * 20).to_csv(tmp_path / "train.csv", index=False)
    patients(2).assign(code=["250.80", "008"]).to_csv(tmp_path / "test.csv", index=False)
    assert values(load(tmp_path / "train.csv", test=tmp_path / "test.csv"), "code")[60:] == ["250.80", "008"]


@pytest.mark.parametrize(
    ("test", "message"),
    [(patients().drop(columns="bmi"), "lacks 'bmi'"), (patients().assign(age="old"), "'old'")],
)
def test_a_test_table_that_does_not_fit(test, message):
    with pytest.raises(InputError, match=message):
        load(patients(), test=test)


def test_patient_numbers_keep_every_digit(tmp_path):
    patients().assign(who=["007", "7", "1.10", "1.1"] * 15).to_csv(tmp_path / "t.csv", index=False)
    assert len(set(load(tmp_path / "t.csv", group="who").groups)) == 4


def test_a_fitted_model_gets_the_columns_that_pandas_reads(tmp_path):
    frame = patients().assign(sex=[" Male", "male", "NA"] * 20, site=[1, 2, 5] * 20, patient_id=range(60))
    frame.to_csv(tmp_path / "t.csv", index=False)
    dataset = load(tmp_path / "t.csv", verbatim=True, categories=("site",))
    expected = pd.read_csv(tmp_path / "t.csv").drop(columns="outcome")
    pd.testing.assert_frame_equal(dataset.schema.decode(dataset.X), expected)
    assert dataset.schema.columns[3].categories == (1, 2, 5)


def test_the_codebook_overrules_the_guesses(tmp_path):
    (tmp_path / "codebook.csv").write_text(
        "name;type;label;unit;low;high;step;noise;fixed;direction;expected\n"
        "Age;;Age at entry;years;30;100;1;;;only rise;up\nbmi;;;;;;0,1;0,5\nsex;;;;;;;;yes\n"
        "site;category\ncase_no;number\nlate;ignore\noutcome;category\n"
    )
    frame = patients().assign(
        site=[1, 2, 5] * 20, case_no=range(60), late=np.arange(60) % 7, outcome=np.arange(60) % 15
    )
    dataset = load(frame, codebook=tmp_path / "codebook.csv")
    age, sex, bmi, site, case = dataset.schema.columns
    assert (age.label, age.unit, age.low, age.direction, age.expected) == (
        "Age at entry",
        "years",
        30,
        "up",
        "up",
    )
    assert (bmi.step, bmi.noise, sex.fixed, site.categories, case.name) == (
        0.1,
        0.5,
        True,
        (1, 2, 5),
        "case_no",
    )
    assert len(dataset.task.classes) == 15 and "outside the codebook's range" in said(dataset)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"type": "numbr"}, "Did you mean 'number'"),
        ({"low": 9, "high": 1}, "above high"),
        ({"noise": -1}, "at least 0"),
        ({"fixed": "perhaps"}, "yes or no"),
        ({"expectd": "up"}, "Did you mean 'expected'"),
        ({"name": "weight"}, "Unknown codebook column"),
        ({"type": "yes/no"}, "Call it a category"),
    ],
)
def test_a_bad_codebook(fields, message):
    with pytest.raises(InputError, match=message):
        load(patients(), codebook=pd.DataFrame([{"name": "age", **fields}]))


AWKWARD = {
    "twelve rows": (patients(12), 3),
    "one feature": (patients()[["age", "outcome"]], 1),
    "a class with one row": (patients().assign(outcome=["rare"] + ["a", "b"] * 29 + ["a"]), 3),
    "all missing": (patients().assign(bmi=np.nan), 2),
    "infinities": (
        patients().assign(bmi=[np.inf, -np.inf, 1e300, *range(57)]).assign(bmi=lambda f: f.bmi / 2),
        3,
    ),
    "repeated names": (patients().set_axis(["a", "a", "a", "outcome"], axis=1), 3),
    "names that are no text": (patients().set_axis([0, 1.5, None, "outcome"], axis=1), 3),
    "odd names": (patients().set_axis(["a[0]", "b<5", "été", "outcome"], axis=1), 3),
    "wide": (pd.DataFrame(np.random.default_rng(0).normal(size=(8, 300))).assign(outcome=[0, 1] * 4), 300),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("is_file", [False, True])
def test_awkward_tables(tmp_path, name, is_file):
    frame, n_features = AWKWARD[name]
    frame.to_csv(tmp_path / "t.csv", index=False)
    dataset = load(tmp_path / "t.csv" if is_file else frame)
    assert dataset.X.shape == (len(frame), n_features) and not np.isinf(dataset.X).any()
    (split,), _ = splits_of(dataset)
    assert len(split.test) and set(dataset.y[split.train]) == set(dataset.y)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (patients().assign(outcome="yes"), "only one value"),
        (patients().assign(outcome=np.nan), "missing in every row"),
        (patients(300).assign(outcome=[f"c{at % 150}" for at in range(300)]), "limit is 100 classes"),
        (patients()[["outcome"]], "No column"),
    ],
)
def test_tables_with_nothing_to_learn(frame, message):
    with pytest.raises(InputError, match=message):
        load(frame)


def test_names_as_lightgbm_stores_them_find_their_columns():
    frame = pd.DataFrame({"blood pressure": [1.5, 2, 3, 4], "care unit": [1, 2, 5, 1], "y": [0, 1, 0, 1]})
    options = DataOptions(
        target="y", features=["care_unit", "blood_pressure"], categories=("care_unit",), verbatim=True
    )
    schema = load_dataset(frame, options).schema
    assert schema.names == ("care unit", "blood pressure")
    assert schema.is_category.tolist() == [True, False]


def test_the_target_is_read_alike_with_and_without_a_fitted_model(tmp_path):
    (tmp_path / "a.csv").write_text("x,pain\nu,None\nU,mild\nu,mild\nu,Mild\nv,severe\nv,None\n")
    (tmp_path / "b.csv").write_text("x,pain\nV,SEVERE\nu,None\n")
    data = load_dataset(
        tmp_path / "a.csv", DataOptions(target="pain", verbatim=True), test=tmp_path / "b.csv"
    )
    assert data.task.classes == ("None", "mild", "severe")
    assert data.y.tolist() == [0, 1, 1, 1, 2, 0, 2, 0]
    assert set(data.schema.columns[0].categories) == {"u", "U", "v", "V"}


def test_missing_codes_and_a_tidy_target_hold_for_a_typed_table_with_a_fitted_model():
    frame = pd.DataFrame(
        {
            "age": [50, -99, 60, 70],
            "ward": [" a", "refused", "A", "None"],
            "outcome": ["yes", "Yes", "no", "no"],
        }
    )
    before = frame.copy()
    data = load(frame, verbatim=True, reading={"missing": [-99, "refused"]})
    assert values(data, "age") == [50, None, 60, 70]
    assert values(data, "ward") == [" a", None, "A", "None"]
    assert data.y.tolist() == [1, 1, 0, 0]
    assert "'age' (1 cell: '-99'), 'ward' (1 cell: 'refused')" in said(data)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("others", "dash"),
    [
        (["+", "++"], "-"),
        (["1+", "2+"], "-"),
        (["(+)", "trace"], "-"),
        (["pos", "weak"], "-"),
        (["pos", "neg"], None),
        (["0", "3+"], None),
        (["18-64", "65+"], None),
    ],
)
def test_a_dash_is_a_negative_result_also_in_a_test_table_that_has_no_plus(others, dash):
    frame = pd.DataFrame({"strip": ["-", *others] * 4, "outcome": ["-", "+"] * 6})
    data = load(frame, test=frame[:1])
    assert values(data, "strip")[0] == values(data, "strip")[-1] == dash
    assert data.y.tolist() == [0, 1] * 6 + [0]


@pytest.mark.parametrize("labels", [["-", "at risk"], ["-", "NA"]])
def test_an_error_about_the_target_names_what_was_read_as_missing(labels):
    with pytest.raises(InputError, match=r"for missing in 'outcome' \(\d cells: '-'"):
        load(pd.DataFrame({"x": [1.5, 2, 3, 4], "outcome": labels * 2}))


def test_a_test_tables_letter_is_no_or_yes_only_in_a_yes_no_column():
    frame = pd.DataFrame({"sex": ["F", "M"] * 2, "smoker": ["no", "yes"] * 2, "outcome": [0, 1, 1, 0]})
    data = load(frame, test=pd.DataFrame({"sex": ["N"], "smoker": ["N"], "outcome": [0]}))
    assert (values(data, "sex")[-1], values(data, "smoker")[-1]) == (None, "no")
