"""Public files, as they were published, against the figures of their publishers."""

import numpy as np
import pytest

from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.data.screening import alone_scores
from tests.data.tables import read, said
from tests.support import splits_of


@pytest.fixture
def folder(shared):
    return shared / "data" / "as-published"


def counts(column):
    return column.value_counts().to_dict()


def test_kidney(folder):
    table = read(folder / "chronic_kidney_disease_full.arff")
    assert counts(table.frame["class"]) == {"ckd": 250, "notckd": 150}
    assert set(table.frame["dm"].dropna()) == {"yes", "no"} and table.frame["pcv"].dtype == float
    assert table.notes == ["Skipped an empty field too many in 3 lines: 215, 218, 515."]


def test_cleveland(folder):
    frame = read(folder / "processed.cleveland.data").frame
    assert frame.select_dtypes("number").shape == (303, 14) and frame.isna().sum().sum() == 6


def test_cervical(folder):
    dataset = load_dataset(folder / "risk_factors_cervical_cancer.csv", DataOptions(target="Biopsy"))
    assert dataset.table.select_dtypes("number").shape == (858, 36) and dataset.y.sum() == 55
    assert round(dataset.table.isna().mean().max(), 2) == 0.92 and set(dataset.left_out.values()) == {
        "constant"
    }


def test_cardiotocography(folder):
    table = read(folder / "CTG.xls")
    assert "sheet 'Data'" in table.how[0] and counts(table.frame["NSP"]) == {1: 1655, 2: 295, 3: 176}
    assert table.frame.shape == (2126, 42) and table.frame.notna().all().all() and "AC.1" in table.frame


def test_inflammations(folder):
    frame = read(folder / "acute_inflammations_diagnosis.data").frame
    assert frame.shape == (120, 8) and frame.iloc[:2, 0].tolist() == [35.5, 35.9]


def test_parkinsons(folder):
    dataset = load_dataset(
        folder / "parkinsons_updrs.data", DataOptions(target="total_UPDRS", group="subject#")
    )
    assert dataset.table.shape == (5875, 22) and dataset.task.kind == "regression"
    assert len(np.unique(dataset.groups)) == 42


def test_nhanes(folder):
    frame = read(folder / "nhanes2.dta").frame
    assert frame.shape == (10351, 58) and (frame["diabetes"].sum(), frame["diabetes"].isna().sum()) == (
        499,
        2,
    )
    assert (frame["sex"] == "Female").equals(frame["female"] == 1)


def test_electric_has_one_column_that_gives_the_target_away(folder):
    dataset = load_dataset(folder / "electric.sav", DataOptions(target="CHD"))
    assert dataset.table.shape == (240, 13) and np.bincount(dataset.y).tolist() == [120, 120]
    assert dataset.table["DAYOFWK"].isna().sum() == 130 and "130 cells" in said(dataset)
    scores = alone_scores(dataset.schema, dataset.X, dataset.y, dataset.task)
    assert [name for name, score in zip(dataset.schema.names, scores, strict=True) if score > 0.85] == [
        "FIRSTCHD"
    ]


@pytest.mark.slow
def test_readmission(shared):
    options = DataOptions(target="readmitted", group="patient_nbr")
    dataset = load_dataset(shared / "data/clinical/readmission.csv.gz", options)
    frame = dataset.table
    assert frame.shape == (101766, 50) and len(dataset.task.classes) == 3
    assert (frame["A1Cresult"] == "None").sum() == 84748 and not (frame["race"] == "?").any()
    assert {"250.83", "V57"} <= set(frame["diag_1"]) and dataset.left_out["encounter_id"] == "identifier"
    (split,), _ = splits_of(dataset)
    trained, tested = (set(frame["patient_nbr"].iloc[rows]) for rows in (split.train, split.test))
    assert len(trained) + len(tested) == len(trained | tested) == 71518


@pytest.mark.parametrize(
    ("name", "shape"),
    [("arrhythmia.arff", (452, 280)), ("dexter.arff", (600, 20001)), ("sonar.arff", (208, 61))],
)
def test_selection_sets(shared, name, shape):
    frame = read(shared / "data/selection" / name).frame
    assert frame.shape == shape
    assert name != "dexter.arff" or counts(frame["class"]) == {-1: 300, 1: 300}
