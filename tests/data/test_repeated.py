"""Repeated measurements as a row for each patient and landmark."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabxai.core.errors import InputError
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.reading import table as limits
from tabxai.data.repeated.load import at_landmark, load_landmarks
from tabxai.stats.survival import has_event, plain_incidence
from tests.simulations.visits import hospital, visits, wide

PATIENTS, RESULTS = hospital(40)
PBC = {"target": "status", "positive": 2, "censored": 0, "duration": "futime", "horizon": 1826, "group": "id"}


def load(table=PATIENTS, results=RESULTS, test=None, **options):
    options = {"target": "died", "group": "stay", "when": "hour", "landmark": "12,30"} | options
    return load_landmarks(table, DataOptions(measurements=results, **options), test=test)


def frame(data):
    return pd.DataFrame(data.X, columns=data.schema.names, index=[data.row_labels, data.landmarks.times])


def with_test(name, values, **more):
    """Each patient gets the values in turn, at the hours 1, 2 and so on."""
    lines = PATIENTS[["stay"]].merge(
        pd.DataFrame({"hour": np.arange(len(values)) + 1.0, "value": values, **more}), "cross"
    )
    return pd.concat([RESULTS, lines.assign(test=name)], ignore_index=True)


def saved(table, path, **dialect):
    table.to_csv(path, index=False, **dialect)
    return path


def test_the_summaries_are_those_of_plain_pandas():
    ours = frame(load())
    for landmark in (12, 30):
        past = RESULTS[RESULTS["hour"] <= landmark].sort_values("hour")
        for (stay, test), own in past.groupby(["stay", "test"]):
            values = own["value"]
            trend = np.polyfit(own["hour"], values, 1)[0] if len(own) > 1 else 0
            expected = [values.iloc[-1], values.iloc[0], values.min(), values.max(), values.mean(), trend]
            np.testing.assert_allclose(ours.loc[(stay, landmark)].filter(like=test), expected, atol=1e-9)
        assert (
            ours.xs(landmark, level=1).filter(like="(last)").count().sum()
            == past.groupby(["stay", "test"]).ngroups
        )


def test_a_test_is_one_feature():
    schema = load().schema
    assert schema.features.names == ("age", "sex", "albumin", "creatinine", "lactate", "sodium", "landmark")
    assert schema.take(schema.members[4]).names[::5] == ("lactate (last)", "lactate (trend)")
    assert schema.columns[schema.members[4][5]].unit == "per hour"
    assert "landmark" not in load(landmark=30).schema.names


def test_long_and_wide_forms_agree(tmp_path):
    baseline = PATIENTS[["stay"]].assign(hour=0.0, test="sodium", value=10.0)
    results = pd.concat([baseline, RESULTS]).drop_duplicates(["stay", "hour", "test"])
    long = load(results=results)
    assert load(results=saved(results, tmp_path / "long.csv", sep=";", decimal=",")).digest == long.digest
    assert load(results=saved(wide(results), tmp_path / "wide.csv")).digest == long.digest
    assert load(saved(visits(PATIENTS, results), tmp_path / "visits.csv"), None).digest == long.digest


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_the_order_of_the_lines_changes_nothing(seed):
    results = with_test("rhythm", ["sinus", "paced", "Sinus"]).assign(hour=lambda lines: lines["hour"] // 3)
    before = load(results=results)
    after = load(PATIENTS.sample(frac=1, random_state=seed), results.sample(frac=1, random_state=seed))
    assert (after.digest, after.notes) == (before.digest, before.notes)
    assert (
        PATIENTS.sample(frac=1, random_state=seed)["stay"].iloc[after.row_numbers] == after.row_labels
    ).all()


@settings(max_examples=12)
@given(
    st.sampled_from(["lactate", "LACTATE", "troponin", "weight"]),
    st.sampled_from(["9999", "-99", "high", "4 mg/dL", "1,234", "<5", "120/80", ""]),
    st.sampled_from([1, 2000]),
)
def test_nothing_is_learnt_from_after_the_last_landmark(test, cell, count):
    results = with_test("weight", [70.0])
    later = pd.DataFrame(
        {"stay": np.resize(PATIENTS["stay"], count), "hour": 30.01, "test": test, "value": cell}
    )
    before, after = (
        load(results=lines.astype({"value": str})) for lines in (results, pd.concat([later, results]))
    )
    assert (after.digest, after.landmarks.timeline, after.notes) == (
        before.digest,
        before.landmarks.timeline,
        before.notes,
    )


def test_what_is_recorded_once_counts_only_from_then_on():
    table = visits(PATIENTS, RESULTS)
    table["palliative"] = np.where((table["died"] == 1) & (table["hour"] > 12), "yes", None)
    known = frame(load(table, None))["palliative"].notna().groupby(level=1).sum()
    assert known[12] == 0 < known[30]
    assert "palliative" not in load(table, None, landmark=12).schema.names


def test_a_patient_counts_from_the_first_visit_until_the_outcome():
    table = visits(PATIENTS.assign(hours_followed=np.arange(40) + 10.0), RESULTS)
    table = table[(table["stay"] != 1040) | (table["hour"] > 12)]
    data = load(table, None, duration="hours_followed", horizon=12)
    early, late = (at_landmark(data, time, "")[0] for time in (12, 30))
    assert early.row_labels.tolist() == list(range(1004, 1040)) and late.row_labels.tolist() == list(
        range(1022, 1041)
    )
    assert late.y["time"].tolist() == list(range(1, 20))
    notes = " ".join(data.notes)
    assert "36 of 40 patients count; 3 had had the outcome or left follow-up; 1 had no visit yet." in notes
    assert f"Left out {(table['hour'] > table['hours_followed']).sum()} lines from after the outcome" in notes


def test_dates_count_from_the_start(tmp_path):
    patients = PATIENTS.assign(days=np.arange(40) + 20.0)
    results = RESULTS.assign(hour=RESULTS["hour"].round()).rename(columns={"hour": "day"})
    began = pd.Timestamp("2021-03-14 07:13") + pd.to_timedelta(patients["stay"] * 37, "h")
    dated = patients.assign(admitted=began, days=began + pd.to_timedelta(patients["days"], "D"))
    taken = began.set_axis(patients["stay"])[results["stay"]].to_numpy() + pd.to_timedelta(
        results["day"], "D"
    )
    files = saved(dated, tmp_path / "a.csv"), saved(results.assign(day=taken), tmp_path / "b.csv")
    options = {"when": "day", "duration": "days", "horizon": 8}
    ours, plain = load(*files, start="admitted", **options), load(patients, results, **options)
    np.testing.assert_array_equal(ours.X, plain.X)
    np.testing.assert_allclose(ours.y["time"], plain.y["time"])
    with pytest.raises(InputError, match=r"'day' holds dates. Name the column .* --start"):
        load(*files, **options)


def test_each_test_is_read_as_a_column_of_its_own():
    crp = ["<5", "12.5 H", "-999", "7.5", "not done", *(f"{value}.5" for value in range(8, 14))]
    results = pd.concat(
        [with_test("crp", crp), with_test("potassium", ["4.1 mmol/L", "3.9 mmol/l"])[len(RESULTS) :]]
    )
    data = load(results=results, landmark=12)
    row = frame(data).iloc[0]
    assert row[["crp (first)", "crp (lowest)", "crp (highest)"]].tolist() == [5, 5, 13.5]
    assert row["potassium (mean)"] == 4
    assert (
        data.schema.features.columns[data.schema.features.names.index("potassium")].unit.lower() == "mmol/l"
    )
    assert {own.name: own.codes for own in data.landmarks.timeline.measured if own.codes} == {"crp": (-999,)}


def test_a_blood_pressure_is_two_tests():
    data = load(results=with_test("bp", [f"{110 + at}/{80 - at}" for at in range(12)]), landmark=12)
    assert frame(data).iloc[0][["bp systolic (trend)", "bp diastolic (last)"]].tolist() == [1, 69]


@pytest.mark.parametrize(
    "results",
    [
        with_test("glucose", ["5.5 mmol/L", "99 mg/dL"]),
        with_test("glucose", ["5.5 mmol/L"] * 9 + ["99 mg/dL"]),
        with_test("glucose", [5.5, 99], unit=["mmol/L", "mg/dL"]),
    ],
)
def test_a_test_in_two_units_is_refused(results):
    with pytest.raises(InputError, match="'glucose' is in several units: mg/dL, mmol/L"):
        load(results=results)
    assert "glucose" not in load(results=results, drop="glucose").schema.features.names


def test_what_does_not_match_is_counted():
    odd = pd.DataFrame(
        {"stay": [7, 7, 1002, 1002, 1002], "hour": [1, 2, np.nan, 0, 0], "value": [1, 1, 1, 8, 9]}
    )
    results = pd.concat(
        [
            RESULTS,
            RESULTS[RESULTS["test"] == "sodium"].query("hour < 30 and stay > 1001")[:3],
            odd.assign(test="lactate"),
        ]
    )
    data = load(results=results[results["stay"] != 1001], landmark=30)
    for said in (
        "Left out 2 lines of measurements with no patient in the table.",
        "Left out 1 line with no time.",
        "Counted repeated lines once in 'sodium' (3 values).",
        "different values at one time in 'lactate' (1 value)",
        "1 of those at risk had no measurement yet",
    ):
        assert said in " ".join(data.notes)
    assert frame(data).loc[(1002, 30), "lactate (first)"] == 8.5


def test_options_and_the_codebook_name_tests():
    assert load(features="lactate,age").schema.features.names == ("age", "lactate", "landmark")
    assert load(features="lactate", summaries="trend,last", landmark=30).schema.names == (
        "lactate (last)",
        "lactate (trend)",
    )
    assert "lactate (first)" not in load(drop="lactate (first)").schema.names
    codebook = pd.DataFrame(
        {
            "name": ["lactate", "sodium"],
            "label": ["Serum lactate", ""],
            "type": ["", "ignore"],
            "low": [0, None],
        }
    )
    data = load(codebook=codebook)
    assert [column.title for column in data.schema.features.columns][2:] == [
        "albumin",
        "creatinine",
        "Serum lactate",
        "landmark",
    ]
    assert [data.schema.columns[at].low for at in data.schema.members[4]] == [0] * 5 + [None]
    assert not any("codebook" in note for note in data.notes)


def test_a_test_table_teaches_nothing():
    is_later = RESULTS["stay"] > 1030
    results = pd.concat([RESULTS, RESULTS[is_later].assign(test="troponin")])
    data, alone = load(PATIENTS[:30], results, test=PATIENTS[30:]), load(PATIENTS[:30], RESULTS[~is_later])
    assert data.landmarks.timeline == alone.landmarks.timeline
    pd.testing.assert_frame_equal(frame(data).sort_index(), frame(load()).sort_index())
    assert set(data.row_labels[data.is_test]) == set(PATIENTS["stay"][30:])


def test_without_a_duration_those_who_may_have_left_are_counted():
    has_left = RESULTS["stay"].isin(PATIENTS["stay"][:7]) & (RESULTS["hour"] >= 24)
    notes = " ".join(load(PATIENTS, RESULTS[~has_left], landmark=48).notes)
    assert "7 were last measured before hour 24, and may have left or had the outcome" in notes
    assert "Every patient is taken to be at risk at each landmark." in notes


def test_a_default_landmark_is_said():
    data = load(landmark=())
    assert data.landmarks.timeline.landmarks == (20,)
    assert any(note.startswith("The landmark is 20 hours") for note in data.notes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"group": None}, "Name the patient's column with --group"),
        ({"when": None}, "Name its column with --when"),
        ({"landmark": "soon"}, "landmark must be times"),
        ({"landmark": -5}, "No patient has a measurement by hour -5"),
        (
            {"table": pd.concat([PATIENTS, PATIENTS[:1]])},
            "one row for each patient, but 'stay' repeats '1001'",
        ),
        ({"table": PATIENTS.assign(stay=range(40))}, "No line of the measurements is about a patient"),
        ({"table": PATIENTS.assign(lactate=range(40))}, "'lactate' stands both in the table and among"),
        (
            {"table": PATIENTS.assign(days=50), "duration": "days"},
            "are in hours, and those in 'days' in days",
        ),
        (
            {"table": visits(PATIENTS, RESULTS).eval("died = hour > 40"), "results": None},
            "'died' differs between the rows",
        ),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        load(**arguments)


def test_a_file_of_measurements_may_be_four_times_as_long(tmp_path, monkeypatch):
    assert limits.ROOM_FOR_MEASUREMENTS * limits.MAX_ROWS == 20_000_000
    path = saved(RESULTS, tmp_path / "long.csv")
    monkeypatch.setattr(limits, "MAX_ROWS", len(RESULTS) // 3)
    load(results=path)
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="more than 400 rows"):
        load(results=path)


def test_the_counts_and_risks_of_the_biliary_cholangitis_visits(shared):
    path = shared / "data" / "repeated" / "pbc-visits.csv"
    data = load_landmarks(path, DataOptions(**PBC, when="day", landmark="730,1461"))
    for landmark, expected in {730: (278, 76, 0.2868), 1461: (225, 49, 0.2728)}.items():
        y = at_landmark(data, landmark, "")[0].y
        assert (len(y), has_event(y, 1826).sum(), round(plain_incidence(y, 1826), 4)) == expected
    for group in ("id", None):
        with pytest.raises(InputError, match="Give --group id --when day, and the times"):
            load_dataset(path, DataOptions(**PBC | {"group": group}))


def test_only_visits_look_like_visits():
    random = np.random.default_rng(0)
    patients = pd.DataFrame(
        {"id": range(100), "months": random.uniform(1, 60, 100), "died": random.integers(2, size=100)}
    )

    def loaded(table, group="id"):
        table = table.assign(pressure=random.normal(20, 4, len(table)))
        return load_dataset(table, DataOptions(target="died", duration="months", group=group))

    with pytest.raises(InputError, match="--when zeitpunkt"):
        loaded(
            patients.merge(pd.DataFrame({"zeitpunkt": range(0, 60, 6)}), "cross").query("zeitpunkt < months")
        )
    assert len(loaded(patients.merge(pd.DataFrame({"eye": [1, 2]}), "cross")).y) == 200
    assert len(loaded(patients.assign(site=patients["id"] % 12, day=range(100)), "site").y) == 100
