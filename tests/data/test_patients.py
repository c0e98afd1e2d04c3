"""No patient on both sides of a split, with no option given."""

import numpy as np
import pandas as pd
import pytest

from tabxai import InputError
from tabxai.data.copies import find_copies
from tabxai.data.dataset import Split
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.patients import check_apart
from tabxai.report.manuscript.documents import manuscript
from tests.data.tables import said
from tests.support import only, quick, report_text

KINDS = ["named", "odd name", "text", "copies", "near-copies"]


def repeated(kind, seed=0, n=150):
    """Each patient two to four times, with a random outcome, and who each row is."""
    random = np.random.default_rng(seed)
    who = random.permutation(np.repeat(np.arange(n), random.integers(2, 5, n)))
    noise = {"copies": 0, "near-copies": 0.05}.get(kind, 0.3)
    values = random.normal(size=(n, 4))[who] + noise * random.normal(size=(len(who), 4))
    table = pd.DataFrame((60 + 12 * values).round(1), columns=["weight", "pulse", "hba1c", "egfr"])
    numbers = {"named": {"patient_id": who}, "odd name": {"kennz": 1001 + who}}
    numbers["text"] = {"akte": [f"K{number}" for number in who]}
    return table.assign(**numbers.get(kind, {}), outcome=random.integers(2, size=n)[who]), who


def loaded(table, test=None, **options):
    return load_dataset(table, DataOptions(target="outcome", **options), test=test)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_each_patient_is_in_one_group(kind, seed):
    table, who = repeated(kind, seed)
    data = loaded(table)
    assert pd.Series(data.groups).groupby(who).nunique().max() == 1
    assert len(set(data.groups)) >= (100 if kind == "near-copies" else 150)
    assert data.schema.names == ("weight", "pulse", "hba1c", "egfr") and "--group none" in said(data)
    assert loaded(table, group="none").groups is None and loaded(table, safeguards=False).groups is None


@pytest.mark.parametrize(("kind", "unit"), [("odd name", "kennz"), ("copies", "set of copies")])
def test_a_run_is_at_chance_and_says_how_it_split(kind, unit):
    table = repeated(kind)[0]
    results = quick(table, metrics="simplicity", rows=2, folds=3)
    assert only(results.performance, model="rf")["auroc"] < 0.65
    assert f"keeping each {unit} on one side" in report_text(results._run)
    assert not {"patient_overlap", "train_test_overlap"} & set(results.checks["code"])


def test_a_measurement_that_marks_each_patient_stays_a_feature():
    table, who = repeated("named")
    height = np.random.default_rng(0).normal(170, 9, 150).round(3)
    data = loaded(table.drop(columns="patient_id").assign(height=height[who]))
    assert data.group_column == "height" and "height" in data.schema.names


@pytest.mark.parametrize("name", ["hospital", "ward_no", "doctor", "study_id", "k7"])
@pytest.mark.parametrize("with_age", [True, False])
def test_sites_are_never_grouped(name, with_age):
    random = np.random.default_rng(1)
    site = np.repeat(np.arange(40), 20)
    table = pd.DataFrame({name: site + 1, "crp": random.lognormal(size=800), "x": random.normal(size=800)})
    table = table.assign(beds=random.integers(50, 900, 40)[site], land=random.choice(list("ABCD"), 40)[site])
    table["outcome"] = random.random(800) < random.uniform(0.1, 0.6, 40)[site]
    assert loaded(table.assign(age=random.integers(20, 90, 800)) if with_age else table).groups is None


def clinic(n, each=1, seed=0, moving=()):
    """`n` patients with `each` rows, which differ only in the columns that are `moving`."""
    random, who = np.random.default_rng(seed), np.repeat(np.arange(n), each)
    table = pd.DataFrame({"age": random.integers(30, 85, n), "sex": random.choice(["F", "M"], n)})
    for name in ("sbp", "crp", "hb", "bmi"):
        table[name] = random.normal(50, 10, n).round(1)
    table = table.assign(outcome=random.integers(2, size=n)).iloc[who].reset_index(drop=True)
    for name in moving:
        table[name] = (table[name] + random.normal(0, 7, len(who))).round(1)
    return table, who


def are_the_patients(groups, who):
    return groups is not None and (pd.factorize(groups)[0] == pd.factorize(who)[0]).all()


@pytest.mark.parametrize("without", [[], ["age", "sex"]])
@pytest.mark.parametrize(
    "name",
    ["hospital_number", "Hospital No", "unit_no", "clinic_id", "site_subject_id", "study_participant_id"],
)
def test_a_patient_s_number_may_hold_a_word_for_a_site(name, without):
    table, who = clinic(28, 6, moving=["sbp", "crp", "hb", "bmi"])
    numbers = np.random.default_rng(0).choice(900_000, 28, replace=False)
    data = loaded(table.drop(columns=without).assign(**{name: [f"RX{number}" for number in numbers[who]]}))
    assert are_the_patients(data.groups, who) and name not in data.schema.names


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("each", "moving", "counter"),
    [
        (3, [], True),
        (2, [], True),
        (9, [], True),
        (3, ["sbp"], False),
        (3, ["sbp", "hb"], False),
        (2, ["sbp"], True),
    ],
)
def test_copies_may_differ_in_a_few_columns(each, moving, counter, seed):
    table, who = clinic(120, each, seed, moving)
    table = table.assign(visit=np.arange(len(who)) % each) if counter else table
    assert are_the_patients(loaded(table).groups, who)


def test_near_copies_may_differ_in_the_visit():
    table, who = repeated("near-copies")
    groups = loaded(table.assign(eye=table.groupby(who).cumcount() % 2)).groups
    assert pd.Series(groups).groupby(who).nunique().max() == 1


@pytest.mark.parametrize("name", ["sample_id", "patient_id"])
def test_one_number_that_was_given_twice_hides_no_patients(name):
    table, who = clinic(120, 3, moving=["sbp", "crp", "hb", "bmi"])
    slipped = {name: np.maximum(np.arange(len(who)), 1)}
    assert are_the_patients(loaded(table.assign(Nummer=who, **slipped)).groups, who)
    assert are_the_patients(loaded(clinic(120, 3)[0].assign(**slipped)).groups, who)


def test_a_patient_may_have_several_samples_of_several_rows():
    table, who = clinic(60, 4, moving=["sbp", "crp", "hb", "bmi"])
    assert are_the_patients(loaded(table.assign(Nummer=who, sample_id=np.arange(240) // 2)).groups, who)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["consultant", "zip", "procedure", "k7"])
def test_doctors_and_categories_stay_features(name, seed):
    table, random = clinic(300, seed=seed)[0], np.random.default_rng(seed + 9)
    level = random.integers(40, size=300)
    table[name] = [f"L{at}" for at in level]
    described = table.drop(columns=["age", "sex"]).assign(
        beds=random.integers(100, 900, 40)[level], teaching=random.integers(2, size=40)[level]
    )
    for data in (loaded(described), loaded(table.assign(outcome=level % 2))):
        assert data.groups is None and not data.left_out


@pytest.mark.parametrize("each", [1, 2])
def test_numbers_that_start_again_each_year_do_not_stop_a_split_by_time(each):
    table, who = clinic(200, each, moving=["sbp", "crp", "hb", "bmi"])
    data = loaded(table.assign(patient_no=who % 50, year=2020 + who // 50), time="year")
    check_apart(data, Split(np.flatnonzero(who < 150), np.flatnonzero(who >= 150)))
    assert each > 1 or (data.groups is None and "count as different patients" in said(data))


def test_patients_who_return_stop_it_although_each_site_counts_from_one():
    table, who = clinic(200, 2, moving=["sbp", "crp", "hb", "bmi"])
    day = np.random.default_rng(0).permutation(400)
    table = table.assign(patient_no=who % 20, site=who // 20, day=day).sort_values("day")
    with pytest.raises(InputError, match="belong to a training patient"):
        check_apart(loaded(table, time="day"), Split(np.arange(300), np.arange(300, 400)))


def distinct_patients(n, random):
    def ticks(count, share=0.5):
        return (random.random((n, count)) < share) * 1.0

    latent, items, age = random.normal(size=(n, 1)), ticks(8), random.normal(60, 12, n).round()
    yield from (ticks(12), ticks(30, 0.03), latent, 2 * latent + random.normal(size=(n, 20)) > 0)
    yield np.c_[items, items.sum(axis=1)]
    yield np.hstack([np.eye(5)[random.integers(5, size=n)] for _ in range(4)])
    yield np.clip((1.2 * latent + 0.5 * random.normal(size=(n, 9)) + 2).round(), 0, 4)
    yield np.c_[age, age // 10, age**2, ticks(4)]
    yield np.c_[np.where(random.random(n) < 0.6, 5 * (age / 5).round(), age), ticks(5)]
    yield np.c_[age, np.exp(random.normal(size=(n, 6))) * ticks(6, 0.15)]
    yield np.c_[age, np.where(ticks(1, 0.3) > 0, np.nan, random.normal(size=(n, 6)))]
    yield latent + 0.05 * random.normal(size=(n, 6))
    yield 5 * random.normal(size=(6, 8))[random.integers(6, size=n)] + random.normal(size=(n, 8))


@pytest.mark.parametrize("n", [40, 150, 1000])
def test_coarse_or_correlated_features_make_no_copies(n):
    for at, X in enumerate(distinct_patients(n, np.random.default_rng(n))):
        assert find_copies(X.astype(float), n) is None, at


@pytest.mark.parametrize("kind", KINDS)
def test_patients_in_both_tables_stop_the_run(kind):
    table = repeated(kind)[0]
    with pytest.raises(InputError, match=r"of the 100 test rows .* Remove those patients .* --group none"):
        quick(table[100:], test=table[:100])


def test_a_second_table_may_count_its_own_patients_from_one():
    (training, _), (test, _) = repeated("named", 0), repeated("named", 1)
    data = loaded(training, test)
    assert len(set(data.groups)) == 300 and "count as different patients" in said(data)
    assert loaded(*(table.drop_duplicates("patient_id") for table in (training, test))).groups is None


def test_a_split_by_time_loses_no_row_to_a_guess():
    table, who = repeated("named")
    options = {"time": "day", "models": "logistic", "metrics": "simplicity", "rows": 2}
    with pytest.raises(InputError, match="Give --group 'patient_id' to leave their later rows out"):
        quick(table.assign(day=np.arange(len(table))), **options)
    facts = quick(table.assign(day=who), **options).manifest["datasets"][0]
    assert facts["n_train"] + facts["n_test"] == len(table) and facts["n_groups"] == 150


def test_patients_with_many_rows_are_not_reported_as_sites():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"subject": np.repeat(np.arange(8), 60), "x": random.normal(size=480)})
    table["outcome"] = table["x"] + random.normal(size=480) > 0
    options = {"models": "logistic", "metrics": "simplicity", "rows": 2, "folds": 4}
    assert len(quick(table, sites="subject", **options).table("sites")) == 8
    for results in (quick(table, **options), quick(table, group="subject", **options)):
        assert results.table("subgroup_performance").empty and "sites" not in results._run.tables


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("odd name", "from 150 groups (“kennz”)"),
        ("copies", "in 150 groups (each a single record or a set of copies)"),
    ],
)
def test_the_manuscript_names_the_groups(kind, words):
    run = quick(repeated(kind)[0], models="logistic", metrics="simplicity", rows=2, folds=2)._run
    assert words in str(manuscript(run)[0].sections)


@pytest.mark.parametrize(
    ("file", "target", "n_groups"),
    [
        ("clinical/diabetes-risk.xlsx", "Class", 520 - 269),
        ("as-published/parkinsons_updrs.data", "total_UPDRS", 42),
        ("as-published/risk_factors_cervical_cancer.csv", "Biopsy", None),
        ("as-published/acute_inflammations_diagnosis.data", "column_8", None),
        ("as-published/nhanes2.dta", "diabetes", None),
        ("validation/stroke-trial.csv.gz", "dead", None),
        ("repeated/pbc-visits.csv", "bili", 312),
        ("validation/gusto.rda", "day30", None),
    ],
)
def test_public_tables(shared, file, target, n_groups):
    data = load_dataset(shared / "data" / file, DataOptions(target=target))
    assert (None if data.groups is None else len(set(data.groups))) == n_groups and not data.missing_codes
