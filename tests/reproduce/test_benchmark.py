import math

import pytest

from tabxai.reproduce.benchmark.verdicts import judge


def figure(of, metric, ours, published, decimals=2):
    sides = {"ours": ours, "published": published, "ours_sd": 0.1, "published_sd": 0.1}
    return {"of": of, "versus": "", "metric": metric, "n": 200, "decimals": decimals, **sides}


@pytest.mark.parametrize(
    ("row", "verdict"),
    [
        (figure("shap", "simplicity", 8.934, 8.93), "matches"),
        (figure("shap", "simplicity", 8.94, 8.93), "MISSES"),
        (figure("lime", "score_fidelity", 0.80, 0.791, 3), "within"),
        (figure("lime", "score_fidelity", 0.81, 0.791, 3), "MISSES"),
        (figure("anchors", "coverage", 0.30, 0.21), "MISSES"),
        (figure("lime", "simplicity", 9.0, 9.95), "MISSES"),
        (figure("ebm", "simplicity", 19.0, 20.5), "differs"),
        (figure("ebm", "simplicity", 10.0, 20.5), "MISSES"),
        (figure("tabnet", "simplicity", 7.0, 6.2), "MISSES"),
        (figure("shap", "robustness", 0.9, 0.5), "MISSES"),
        (figure("ebm", "simplicity", math.nan, 20.5), "not run"),
    ],
)
def test_verdicts(row, verdict):
    assert judge(row)[0] == verdict


def test_the_forest_of_two_data_sets_is_reproduced(cli, shared, tmp_path):
    datasets = "breast-cancer,diabetes-risk,c-section"
    code, out, _ = cli(
        "reproduce",
        "benchmark",
        "--data",
        shared / "data/clinical",
        "--datasets",
        datasets,
        "--models",
        "rf",
        "--out",
        tmp_path,
    )
    assert code == 0 and "MISSES" not in out
    lines = [line.split() for line in out.splitlines()]
    exact = [
        words
        for words in lines
        if words[:2] in (["rf", "f1"], ["shap", "simplicity"], ["shap", "score_fidelity"])
    ]
    assert [words[-1] for words in exact] == ["matches"] * 10
    assert "Left out c-section" in out


@pytest.mark.slow
def test_the_whole_paper_is_reproduced(cli, shared, tmp_path):
    code, out, _ = cli("reproduce", "benchmark", "--data", shared / "data/clinical", "--out", tmp_path)
    assert code == 0 and "MISSES" not in out and "not run" not in out


def test_a_folder_without_the_data_is_named(cli, tmp_path):
    code, _, said = cli("reproduce", "benchmark", "--data", tmp_path, "--datasets", "retinopathy")
    assert code == 2 and "retinopathy.csv" in said
