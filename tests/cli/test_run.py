import os
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest

import tabxai
from tabxai.explainers.lime.explainer import Lime
from tabxai.study.config.profiles import PROFILES
from tests.support import only, patients

ONE_FOREST = ("--target", "outcome", "--models", "rf", "--rows", "10")
QUICK = (*ONE_FOREST, "--refits", "2", "--folds", "2")

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")


@pytest.fixture(autouse=True)
def in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients().to_csv("patients.csv", index=False)


def test_a_run_prints_one_screen_and_finds_its_folder_again_for_the_details(cli, tmp_path):
    code, out, _ = cli("run", "patients.csv", *ONE_FOREST)
    (folder,) = (tmp_path / "tabxai-results").iterdir()
    results = tabxai.load(folder)
    assert code == 0 and len(out.splitlines()) <= 30 and "fidelity" not in out

    code, detailed, said = cli(*shlex.split(results.manifest["command"])[1:], "--details")
    assert code == 0 and "already holds this run" in said
    assert f"{only(results.summary, explainer='lime', metric='score_fidelity')['mean']:.3f}" in detailed
    assert all(f"{metric} (" in detailed for metric in results.summary["metric"])


def test_selection_is_shown_and_subgroups_without_a_finding_are_not(cli):
    code, out, _ = cli(
        "run", "patients.csv", *QUICK, "--explainers", "shap", "--subgroups", "sex", "--select", "ofee"
    )
    assert code == 0 and "cannot be compared" not in out and "What feature selection did" in out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("patients.csv", "--target", "outcom"), "Did you mean 'outcome'"),
        (("patient.csv", "--target", "outcome"), "patients.csv"),
        (("breast-canser",), "breast-cancer"),
        (("patients.csv", "--target", "outcome", "--models", "rf,xbg"), "Did you mean 'xgb'"),
        (("patients.csv",), "--target"),
        (("absent.toml",), "absent.toml"),
        (("patients.csv", *QUICK, "--out", "patients.csv"), "is a file"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(cli, tmp_path, arguments, words):
    code, out, said = cli("run", *arguments)
    assert (code, out, len(said.splitlines())) == (2, "", 1)
    assert words in said
    assert not (tmp_path / "tabxai-results").exists()


def test_a_missing_extra_fails_only_if_it_was_named(cli, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("pytorch_tabnet")] + ["pytorch_tabnet"]:
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setitem(
        PROFILES, "standard", replace(PROFILES["standard"], defaults={"models": ("rf", "tabnet")})
    )
    common = shlex.split("run patients.csv --target outcome --rows 3 --refits 0 --metrics simplicity")
    for more, expected in (((), 0), (("--models", "rf,tabnet"), 1), (("--explainers", "shap,tabnet"), 1)):
        code, out, _ = cli(*common, *more)
        assert code == expected and "pip install '.[tabnet]'" in out


def test_a_failed_cell_is_shown_gives_exit_1_and_is_tried_again(cli, monkeypatch):
    arguments = ("run", "patients.csv", *QUICK, "--explainers", "lime,shap", "--metrics", "simplicity")
    with monkeypatch.context() as patch:
        patch.setattr(Lime, "explain_batch", lambda *_: 1 / 0)
        code, out, _ = cli(*arguments)
    assert code == 1 and "Failed (lime): ZeroDivisionError" in out and "shap" in out
    assert cli(*arguments)[0] == 0


def test_list_shows_what_applies_to_what(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "250")
    code, out, _ = cli("list")
    lines = {line.split()[0]: line for line in out.splitlines() if line.strip()}
    assert code == 0 and {"rf", "tabnet", "counterfactual", "examples", "anchors-reference"} <= set(lines)
    assert (
        lines["score_fidelity"]
        .rstrip()
        .endswith("lime, shap, kernel-shap, lime-reference, linear-shap, shap-reference, tree-shap")
    )
    assert lines["coverage"].rstrip().endswith("anchors, anchors-reference")


def test_list_says_how_to_add_a_missing_model(cli, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("pytorch_tabnet.")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "pytorch_tabnet", None)
    code, out, _ = cli("list")
    assert code == 0 and "not installed: pip install '.[tabnet]'" in out


def test_a_terminal_that_knows_only_ascii_gets_escapes():
    patients(40).rename(columns={"bmi": "体重"}).to_csv("names.csv", index=False)
    command = [sys.executable, "-m", "tabxai", "inspect", "names.csv"]
    assert rb"\u4f53" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})


@pytest.mark.parametrize("more", [(), ("--metrics", "consistency"), ("--metrics", "validity,simplicity")])
def test_an_explainer_that_does_not_apply_says_why(cli, more):
    code, out, _ = cli(
        "run",
        "patients.csv",
        *QUICK,
        "--target",
        "bmi",
        "--explainers",
        "shap,counterfactual",
        "--out",
        "run",
        *more,
    )
    rows = tabxai.load("run").summary.query("explainer == 'counterfactual'")
    assert code == 0 and len(rows) and rows["status"].eq("not applicable").all()
    assert rows["note"].str.contains("regression has none").all()
    assert "Not applicable (counterfactual): counterfactual explains a predicted class" in out
