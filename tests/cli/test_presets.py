"""What `simplify` and `select` have from the study that they share with `run`."""

import subprocess
import sys
import time

import pandas as pd
import pytest

import tabxai
from tabxai.results.store import folder as store
from tabxai.study.validation.loop import Trial
from tests.support import features_only

KINDS = {"simplify": "small model", "select": "selection"}
FLAGS = ("--target", "outcome", "--folds", "3")

pytestmark = [
    pytest.mark.usefixtures("blank_figures", "quick_fits"),
    pytest.mark.parametrize("command", KINDS),
]


@pytest.fixture
def make(cli, command, tmp_path):
    def make(table, out, *flags):
        table.to_csv(tmp_path / "table.csv", index=False)
        return cli(command, tmp_path / "table.csv", *FLAGS, "--out", tmp_path / out, *flags)

    return make


def tables_of(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*.csv")}


def test_it_fires_the_checks_of_the_data_that_a_run_fires(make, cli, tmp_path):
    table = features_only(100)
    table = table.assign(leak=table["outcome"].eq("yes") + table["bmi"] / 1000, twin=2 * table["age"])
    _, printed, _ = make(pd.concat([table] * 2), "ours", "--group", "none")
    flags = ["--target", "outcome", "--models", "logistic,rf", "--folds", "3", "--seed", "0", "--refits", "0"]
    cli(
        "run",
        tmp_path / "table.csv",
        *flags,
        *("--group", "none"),
        "--explainers",
        "shap",
        "--rows",
        "10",
        "--out",
        tmp_path / "run",
    )
    expected = {"train_test_overlap", "leaking_column", "correlated_features"}
    ours, theirs = (
        tabxai.load(tmp_path / name).checks.query("model == ''").set_index("code") for name in ("ours", "run")
    )
    assert expected <= set(ours.index) == set(theirs.index)
    assert ours["evidence"]["train_test_overlap"] == theirs["evidence"]["train_test_overlap"]
    for shown in (printed, (tmp_path / "ours" / "report.html").read_text(encoding="utf-8")):
        assert "alone does about as well as the best model" in " ".join(shown.split())


@pytest.mark.slow
def test_it_goes_on_after_a_kill_and_gives_the_bytes_of_one_thread(make, command, tmp_path, monkeypatch):
    assert make(features_only(), "unbroken", "--jobs", "1")[0] == 0
    flags = [str(tmp_path / "table.csv"), *FLAGS, "--out", str(tmp_path / "broken"), "--jobs", "2"]
    with subprocess.Popen(
        [sys.executable, "-m", "tabxai", command, *flags], stderr=subprocess.DEVNULL
    ) as process:
        while len(list((tmp_path / "broken" / "work").glob("*.piece"))) < 3 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    n_kept, n_pieces = (
        len(list((tmp_path / name / "work").glob("*.piece"))) for name in ("broken", "unbroken")
    )
    fitted, fit = [], Trial.fit
    monkeypatch.setattr(Trial, "fit", lambda *given: fitted.append(1) or fit(*given))
    code, _, said = make(features_only(), "broken")
    assert code == 0 and f"Going on with the unfinished {KINDS[command]}" in " ".join(said.split())
    assert n_kept >= 3 and len(fitted) == n_pieces - n_kept
    assert tables_of(tmp_path / "broken") == tables_of(tmp_path / "unbroken")


def test_it_refuses_a_folder_that_another_command_is_writing(make, command, tmp_path):
    with store.claimed(tmp_path / "out", KINDS[command]):
        code, _, said = make(features_only(), "out")
    assert code == 2 and "Another command is using" in " ".join(said.split())
    assert tables_of(tmp_path / "out") == {}


def test_a_wrong_setting_leaves_no_folder_to_refuse_the_right_one(make, tmp_path):
    code, _, said = make(features_only(), "out", "--force", "glucoze")
    assert code == 2 and "glucose" in said and not (tmp_path / "out").exists()


def test_min_cell_withholds_a_rare_level(make, command, tmp_path):
    table = features_only()
    table.loc[table.index[table["outcome"] == "yes"][:3], "smoker"] = "hookah"
    assert make(table, "out", "--min-cell", "11", "--force", "smoker")[0] == 0
    shared = {name: text for name, text in tables_of(tmp_path / "out").items() if name != "reduced.csv"}
    assert [name for name, text in shared.items() if b"hookah" in text] == []
    if command == "select":
        assert tabxai.load(tmp_path / "out").table("tree")["n"].min() >= 11


def test_min_cell_goes_with_follow_up(make):
    table = features_only().assign(days=lambda table: table["bmi"] * 37 % 400 + 20)
    assert (
        make(table, "out", "--duration", "days", "--horizon", "200", "--min-cell", "5", "--folds", "2")[0]
        == 0
    )


def test_another_label_of_the_target_is_not_taken_for_the_same_study(make, command, tmp_path):
    for label in ("Died", "Readmitted"):
        (tmp_path / "codebook.csv").write_text(f"name,label\noutcome,{label}\n")
        _, _, said = make(features_only(80), "out", "--codebook", tmp_path / "codebook.csv", "--folds", "2")
        assert "already holds" not in said
    assert tabxai.load(tmp_path / "out").manifest["datasets"][0]["target_label"] == "Readmitted"
