import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

import tabxai
from tabxai import OFEE, InputError
from tabxai.reproduce.ofee import datasets
from tabxai.reproduce.ofee.analysis import leads, meta_models, surface
from tabxai.results.store.folder import read_folder


@pytest.fixture
def folder(tmp_path):
    X, y = make_classification(80, 12, n_informative=4, random_state=0)
    (tmp_path / "selection").mkdir()
    pd.DataFrame(X.round(3)).add_prefix("x").assign(kind=y).to_csv(
        tmp_path / "selection" / "Sonar.csv", index=False
    )
    return tmp_path


@pytest.mark.slow
def test_all_three_experiments_under_both_profiles(cli, folder):
    code, printed, _ = cli(
        "reproduce", "ofee", "--data", folder, "--out", folder / "out", "--measures", "size"
    )
    manifest, tables = read_folder(folder / "out")
    assert code == 0 and "Not found: arcene, arrhythmia" in printed and "0.890" in printed
    assert manifest["datasets"] == ["sonar"] and len(manifest["lacked"]) == 8
    loaded = tabxai.load(folder / "out")
    loaded.save(folder / "copy")
    assert loaded.conclusions == [] and "summary" in loaded._repr_html_()
    assert tabxai.load(folder / "copy").summary.equals(tables["summary"])
    assert "what pruning gains" in (folder / "out" / "report.html").read_text(encoding="utf-8")
    assert tables["descriptors"].shape == (1, 21) and tables["descriptors"].notna().all(axis=None)
    assert len(tables["contests"]) == 6
    assert {"heat-map-size.png", "comparison-size.png", "report.html"} < {
        file.name for file in (folder / "out").iterdir()
    }
    scores = tables["comparison"].query("profile == 'paper'").set_index("method")["score"]
    frame = pd.read_csv(folder / "selection" / "Sonar.csv")
    selector = OFEE(profile="paper", optimizer="grid").fit(frame.iloc[:, :-1], frame["kind"])
    assert scores["OFEE best"] == selector.candidates_["score"].max() >= scores["OFEE random"]
    assert scores["OFEE worst"] == selector.candidates_["score"].min()
    assert scores["anova, 1 to 100"] >= scores["anova, 10 to 100"]


def test_a_failed_download_is_named_and_the_rest_runs(cli, folder, monkeypatch):
    def unreachable(name):
        raise InputError("OpenML cannot be reached.")

    monkeypatch.setattr(datasets, "download", unreachable)
    part = ("--experiments", "comparison", "--profile", "standard", "--measures", "stability", "--download")
    code, printed, error = cli(
        "reproduce", "ofee", "--data", folder, "--out", folder / "out", "--datasets", "sonar,ovarian", *part
    )
    assert code == 0 and "Not found: ovarian" in printed and "cannot be reached" in error
    assert set(read_folder(folder / "out")[1]) == {"comparison", "summary"}


def test_a_folder_with_no_data_set(cli, tmp_path):
    code, _, error = cli("reproduce", "ofee", "--data", tmp_path, "--out", tmp_path / "out")
    assert code == 2 and "holds none of" in error


def test_a_known_surface_is_recovered():
    t1, t2 = (axis.ravel() for axis in np.meshgrid(np.arange(10, 100, 10), np.arange(1, 10) / 10))
    cells = pd.DataFrame(
        {"t1": t1, "keep_fraction": t2, "score": 0.2 + 0.003 * t1 - 0.001 * t1 * t2 + 0.1 * t2**2}
    )
    coefficients, fit = surface(cells)
    assert [*coefficients, fit] == pytest.approx([0.2, 0.003, 0, 0, -0.001, 0.1, 1], abs=1e-10)


def test_leads_on_paper():
    scores = {"OFEE best": 0.75, "OFEE random": 0.7, "OFEE worst": 0.3, "no selection": 0.5}
    scores |= {"a, 10 to 100": 0.5, "b, 10 to 100": 0.7, "a, 1 to 100": 0.75, "b, 1 to 100": 0.75}
    others = dict.fromkeys(["n_features", "performance", "explainability", "stability_chance"], 0)
    found = leads(pd.DataFrame({"method": list(scores), "score": list(scores.values()), **others}))
    assert list(found.values())[-3:] == pytest.approx([25, 0, 50])


def test_the_meta_models_find_what_decides():
    described = pd.DataFrame(
        {"dataset": list("abcdef"), "classes": [2, 2, 2, 9, 9, 9], "noise": [1, 5, 3, 2, 6, 4]}
    )
    contests = described[["dataset"]].merge(pd.DataFrame({"model": ["tree", "svm", "lasso"]}), how="cross")
    meta = meta_models(contests.assign(wins=contests["dataset"] < "d"), described)
    assert (
        meta.figures["importance of the number of classes"]
        == meta.figures["meta tree, on an unseen data set"]
        == 1
    )
    assert meta.terms.set_index("term")["svm_weight"]["classes"] < 0
