"""Models that are taken out of a run, stored, and used on new patients."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import tabxai
from tests.support import features_only, quick

TABLE = features_only().assign(pressure=[f"{110 + at % 60}/{60 + at % 37}" for at in range(200)])
TABLE = TABLE.assign(
    glucose=TABLE["glucose"].astype(str) + " mmol/L", bmi=TABLE["bmi"].mask(TABLE.index % 9 == 0)
)
NEW = TABLE.drop(columns="outcome")

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    from sklearn.dummy import DummyClassifier

    folder, models = (
        tmp_path_factory.mktemp("kept"),
        ["rf", "gbc", "xgb", "logistic", "spline", "simple", {"mine": DummyClassifier()}],
    )
    settings = {"models": models, "focal": "xgb", "refits": 4, "metrics": "simplicity", "out": folder}
    return quick(TABLE.assign(day=TABLE.index), time="day", save_model=True, **settings), folder


@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
@pytest.mark.parametrize("name", ["rf", "gbc", "xgb", "logistic", "spline", "simple"])
def test_a_kept_and_a_stored_model_give_the_runs_predictions(kept, name):
    own = kept[0].table("predictions").query("model == @name")
    for results in (kept[0], tabxai.load(kept[1])):
        model, rows = results.model(name), NEW.iloc[own["row"], ::-1]
        assert model.predict_proba(rows)[:, 1] == pytest.approx(own["prediction"], abs=1e-6)
        found = model.explain(rows)
        assert found.reconstruction[:, 1] == pytest.approx(own["prediction"], abs=1e-6)
        assert found.to_frame(index=True).index.equals(rows.index)


def test_a_new_process_predicts_and_says_how_stable_that_is(kept, tmp_path):
    NEW.assign(age=NEW["age"].mask(NEW.index == 0, 130)).to_csv(tmp_path / "new.csv", sep=";", index=False)
    command = [
        sys.executable,
        "-m",
        "tabxai",
        "explain",
        kept[1],
        tmp_path / "new.csv",
        "--out",
        tmp_path / "out",
    ]
    assert (
        "outside the training data"
        in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
    found, own = (
        pd.read_csv(tmp_path / "out" / "predictions.csv"),
        kept[0].table("stability").query("row > 0"),
    )
    for column in ("prediction", "prediction_low", "prediction_high", "decision_share", "reason_share"):
        assert found[column][own["row"]].tolist() == pytest.approx(own[column].tolist(), abs=1e-6)
    assert found["warning"][0].startswith("age = 130 lies outside")


@pytest.mark.parametrize(
    ("rows", "flags", "code", "said"),
    [
        (NEW.drop(columns="age"), [], 2, "lack the columns 'age'"),
        (NEW.assign(sex="diverse"), [], 2, "'sex' holds 'diverse', which the training rows never had"),
        (
            NEW.assign(glucose=[f"{at + 90} mg/dL" for at in range(200)]),
            [],
            2,
            "in mmol/L in the training table, but in mg/dL",
        ),
        (NEW.assign(glucose=np.arange(200) + 90), [], 0, "Check its unit"),
        (NEW[:1].assign(glucose=117, sex="FEMALE "), [], 0, "Check its unit"),
        (NEW.assign(glucose=NEW["glucose"].mask(NEW.index == 3, "200 mg/dL")), [], 2, "cannot be read"),
        (NEW, ["--model", "mine"], 2, "'mine' cannot be stored"),
    ],
)
def test_rows_that_do_not_fit_get_a_clear_message(kept, cli, tmp_path, rows, flags, code, said):
    rows.to_csv(tmp_path / "new.csv", index=False)
    result = cli("explain", kept[1], tmp_path / "new.csv", "--out", tmp_path / "out", *flags)
    assert result[0] == code and said in result[1] + result[2]


def test_the_run_says_what_it_stored(kept):
    said = " ".join(kept[0].table("notes")["note"])
    assert "holds patient data" in said and "runs no code: 'mine'" in said


@pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")
def test_models_can_be_stored_after_the_run_and_with_folds_know_all_rows(tmp_path):
    settings = {"target": "age", "models": "logistic", "folds": 2, "metrics": "simplicity", "out": tmp_path}
    quick(**settings)
    with pytest.raises(tabxai.InputError, match="--save-model"):
        tabxai.load(tmp_path).model()
    quick(save_model=True, **settings)
    table = features_only()
    assert tabxai.load(tmp_path).model().predict(table).mean() == pytest.approx(table["age"].mean())


def test_a_missing_value_is_said_beside_the_patient(kept, cli, tmp_path):
    rows = NEW[1:5].assign(age=[np.nan, 50, 50, 50], pressure=np.nan, bmi=[25, np.nan, 25, 25])
    rows.to_csv(tmp_path / "new.csv", index=False)
    assert cli("explain", kept[1], tmp_path / "new.csv", "--out", tmp_path / "out")[0] == 0
    said = pd.read_csv(tmp_path / "out" / "predictions.csv")["warning"]
    assert "age is missing, which it never was" in said[0] and "bmi is missing." in said[1]


def test_a_patients_risk_does_not_depend_on_the_others_in_the_file(tmp_path):
    table = features_only().assign(
        protein=lambda t: np.where(t["outcome"].eq("yes") | (t.index % 4 == 0), "+", "-")
    )
    model = quick(table, models="logistic", metrics="simplicity").model()
    is_negative = table["protein"].eq("-")
    assert model.predict_proba(table[is_negative]) == pytest.approx(model.predict_proba(table)[is_negative])
