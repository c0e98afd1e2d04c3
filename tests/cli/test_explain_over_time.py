"""New patients' repeated measurements, with a stored model."""

import itertools
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import tabxai
from tabxai.core.errors import InputError
from tabxai.data.repeated.new_patients import read_histories
from tabxai.report.over_time import change_words
from tabxai.results.changes import OverTime, contributions
from tests.simulations.visits import TESTS, hospital, visits, wide
from tests.support import quick

pytestmark = [
    pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning"),
    pytest.mark.usefixtures("blank_figures", "quick_fits"),
]

PATIENTS, RESULTS = hospital(4, seed=1)
PATIENTS = PATIENTS.drop(columns="died")
RESULTS = pd.concat(
    [PATIENTS[["stay"]].assign(hour=0.0, test="sodium", value=10.0), RESULTS], ignore_index=True
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, blank_figures):
    out, (patients, results) = tmp_path_factory.mktemp("icu") / "run", hospital(200)
    columns = {"target": "died", "group": "stay", "when": "hour", "landmark": [12, 24, 48]}
    quick(
        patients,
        measurements=results,
        **columns,
        models="logistic,gbc",
        explainers="random",
        rows=3,
        metrics="simplicity",
        save_model=True,
        out=out,
    )
    return out


@pytest.fixture(scope="module", params=["logistic", "gbc"])
def model(request, folder):
    return tabxai.load(folder).model(request.param)


def until(landmark, tables):
    return [table[table["landmark"] <= landmark].reset_index(drop=True) for table in tables]


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


@settings(max_examples=5)
@given(seed=st.integers(0, 1000), landmark=st.sampled_from([12, 24]), as_visits=st.booleans())
def test_nothing_after_a_landmark_changes_anything_at_it(model, seed, landmark, as_visits):
    random, is_later = np.random.default_rng(seed), RESULTS["hour"] > landmark
    later = RESULTS[is_later].sample(frac=0.6, random_state=random)
    later = later.assign(value=random.choice(["<5", "14.5 H", "7,5", "12", ""], len(later)))
    added = later.assign(
        hour=random.uniform(landmark, 60, len(later)), test=random.choice([*TESTS, "new"], len(later))
    )
    changed = (
        pd.concat([RESULTS[~is_later], later, added])
        .astype({"value": str})
        .sample(frac=1, random_state=random)
    )

    def explained(results):
        if not as_visits:
            return model.over_time(PATIENTS, measurements=results)
        table = visits(PATIENTS, results)
        return model.over_time(table.assign(age=table["age"] + (table["hour"] > landmark) * len(results) % 7))

    before, after = explained(RESULTS), explained(changed)
    assert_same(until(landmark, after), until(landmark, before))
    assert not after[0]["prediction"].equals(before[0]["prediction"])


def test_the_order_and_the_form_change_nothing(model):
    long = model.over_time(PATIENTS, measurements=RESULTS)
    assert_same(model.over_time(PATIENTS[::-1], measurements=RESULTS.sample(frac=1, random_state=0)), long)
    assert_same(model.over_time(PATIENTS, measurements=wide(RESULTS)), long)
    assert_same(model.over_time(visits(PATIENTS, RESULTS)), long)
    alone = model.over_time(PATIENTS[:1], measurements=RESULTS)
    assert_same(alone, [table[table["identifier"] == 1001] for table in long])


def test_the_contributions_add_up_to_each_change(model):
    predictions, changes = model.over_time(PATIENTS, measurements=RESULTS)
    assert predictions[["identifier", "landmark"]].to_numpy().tolist() == [
        [stay, time] for stay in PATIENTS["stay"] for time in (12, 24, 48)
    ]
    moves = predictions.set_index(["identifier", "landmark"])["prediction"].groupby(level=0).diff().dropna()
    np.testing.assert_allclose(
        changes.groupby(["identifier", "landmark"])["contribution"].sum(), moves, atol=1e-12
    )
    assert set(changes["feature"]) == {"age", "sex", *TESTS, "landmark"}
    assert not changes[changes["feature"].isin(["age", "sex"])]["contribution"].any()


def test_the_contributions_are_near_the_exact_shapley_values(model):
    kept = model._kept
    rows = [
        own.new.rows
        for own in read_histories(kept.intake, PATIENTS, {"measurements": RESULTS}).by_landmark.values()
    ]
    exact, owners = np.zeros((len(PATIENTS), 7)), kept.model.schema.owners
    risks = {
        frozenset(players): kept.model.predict(np.where(np.isin(owners, players), rows[2], rows[1]))[:, 1]
        for size in range(6)
        for players in itertools.combinations(range(2, 7), size)
    }
    for order in itertools.permutations(range(2, 7)):
        for at, feature in enumerate(order):
            exact[:, feature] += (risks[frozenset(order[: at + 1])] - risks[frozenset(order[:at])]) / 120
    np.testing.assert_allclose(
        contributions(kept.model, rows[1], rows[2], np.ones(len(PATIENTS), int)), exact, atol=0.005
    )


def test_the_sentence_names_the_test_that_moved(folder):
    kept = tabxai.load(folder).model("logistic")._kept
    lines = pd.DataFrame(
        {"stay": 1001, "hour": [1] * 4 + [40], "test": [*TESTS, "lactate"], "value": [10, 10, 9.2, 10, 12.6]}
    )
    histories = read_histories(kept.intake, PATIENTS[:1], {"measurements": lines, "landmark": [24, 48]})
    (step,) = OverTime(dict.fromkeys((24, 48), kept), histories).steps
    start, end = re.fullmatch(
        r"Risk rose from ([\d.]+)% to ([\d.]+)%, mostly because .*lactate rose from 9\.2 to (?:12\.6|10\.9)\.",
        change_words(kept.model, step, 0),
    ).groups()
    np.testing.assert_allclose([float(start), float(end)], 100 * np.append(step.start, step.end), atol=0.5)


@pytest.mark.usefixtures("blank_figures")
def test_the_command(cli, folder, tmp_path):
    PATIENTS.rename(columns={"stay": "case"}).to_csv(tmp_path / "new.csv", index=False)
    RESULTS.rename(columns={"stay": "case"}).to_csv(tmp_path / "results.csv", index=False)
    flags = ["--measurements", tmp_path / "results.csv", "--group", "case", "--model", "logistic"]
    code, said, _ = cli("explain", folder, tmp_path / "new.csv", *flags, "--out", tmp_path / "out")
    assert code == 0 and "for 4 patients at hour 12, hour 24 and hour 48" in said
    expected = tabxai.load(folder).model("logistic").over_time(PATIENTS, measurements=RESULTS)
    for name, column, table in zip(
        ("predictions", "changes"), ("prediction", "contribution"), expected, strict=True
    ):
        np.testing.assert_allclose(pd.read_csv(tmp_path / "out" / f"{name}.csv")[column], table[column])
    assert (tmp_path / "out" / "patients.html").read_text(encoding="utf-8").count(
        "From hour 24 to hour 48:"
    ) == 4


@pytest.mark.usefixtures("blank_figures")
def test_validate_gives_the_risks_of_explain(cli, folder, tmp_path):
    patients, results = hospital(150, seed=2)
    options = {
        "target": "died",
        "group": "stay",
        "when": "hour",
        "explainers": "random",
        "rows": 3,
        "n_jobs": 1,
    }
    checked = tabxai.validate(
        patients,
        model=f"{folder}:logistic",
        measurements=results,
        landmark=[24, 48],
        **options,
        out=tmp_path / "v",
    )
    expected, _ = tabxai.load(folder).model("logistic").over_time(patients, measurements=results, landmark=48)
    predictions = checked.table("predictions").query("dataset == 'table at hour 48'")
    np.testing.assert_array_equal(
        predictions["prediction"].loc[expected["identifier"]], expected["prediction"]
    )
    visits(PATIENTS, RESULTS).to_csv(tmp_path / "new.csv", index=False)
    code, said, _ = cli(
        "explain",
        tmp_path / "v",
        tmp_path / "new.csv",
        "--dataset",
        "table at hour 24",
        "--out",
        tmp_path / "out",
    )
    assert code == 0 and "for 4 patients at hour 24." in said
    with pytest.raises(InputError, match="and not at 30"):
        tabxai.validate(patients, model=folder, measurements=results, landmark=30, **options)


@pytest.mark.usefixtures("blank_figures")
def test_validate_takes_every_kind_of_model_at_landmarks(folder, tmp_path):
    patients, results = hospital(120, seed=3)
    past = results[results["hour"] <= 48].sort_values("hour").groupby(["stay", "test"])["value"]
    last, lowest = past.last().unstack(), past.min().unstack()
    flat = patients.join(last, on="stay")
    plain = quick(flat.drop(columns="stay"), target="died", models="logistic", explainers="random", rows=3)
    (tmp_path / "paper.toml").write_text(
        'name = "Paper"\nlink = "logit"\nlinear_predictor = "-5 + lactate - 0.5 * `sodium (lowest)`"'
    )
    patients["risk"] = np.linspace(0.1, 0.9, len(patients))
    checked = tabxai.validate(
        patients.sample(frac=1, random_state=0),
        measurements=results,
        model={"plain": plain.model()},
        equation=tmp_path / "paper.toml",
        risk="risk",
        target="died",
        group="stay",
        when="hour",
        landmark=48,
        explainers="random",
        rows=3,
        n_jobs=1,
    )
    expected = {
        "plain": plain.model().predict_proba(flat)[:, 1],
        "paper": expit(-5 + last["lactate"] - 0.5 * lowest["sodium"]),
        "risk": patients["risk"],
    }
    for name, predictions in checked.table("predictions").groupby("model"):
        np.testing.assert_allclose(predictions["prediction"].loc[patients["stay"]], expected.pop(name))
    assert not expected


@pytest.mark.usefixtures("blank_figures")
def test_a_stored_model_brings_its_landmarks_and_knows_its_own_patients(folder):
    patients, results = hospital(200)
    checked = tabxai.validate(
        patients, model=folder, measurements=results, target="died", explainers="random", rows=3, n_jobs=1
    )
    assert checked.table("performance")["dataset"].tolist() == [f"table at hour {at}" for at in (12, 24, 48)]
    assert "landmark" not in set(checked.table("case_mix")["feature"])
    assert "train_test_overlap" in set(checked.table("checks")["code"])


def test_new_patients_without_a_duration_are_said_to_count_at_every_landmark(model):
    with pytest.warns(tabxai.TabxaiWarning, match="Every patient is taken to have reached each landmark"):
        model.over_time(PATIENTS, measurements=RESULTS)


def test_what_does_not_fit_the_model_is_refused_or_said(model):
    for arguments, message in (
        ({"measurements": RESULTS, "landmark": 30}, "trained at hour 12, hour 24 and hour 48, and not at 30"),
        ({"measurements": wide(RESULTS).drop(columns="lactate")}, "no columns 'lactate' in the new rows"),
        ({"measurements": RESULTS.astype({"value": str}).replace({"value": {"10.0": "clotted"}})}, "sodium"),
    ):
        with pytest.raises(InputError, match=message):
            model.over_time(PATIENTS, **arguments)
    with pytest.raises(InputError, match="Use over_time"):
        model.predict(PATIENTS)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        predictions, _ = model.over_time(
            PATIENTS, measurements=RESULTS.replace({"test": {"lactate": "lactic acid"}})
        )
    assert "No patient has a result of 'lactate' by hour 48" in str(caught[0].message)
    assert (predictions["warning"].str.count("lactate is missing") == 1).all()
