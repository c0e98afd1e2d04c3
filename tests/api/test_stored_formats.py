"""What each release stored still opens. The fixtures were written by those releases, and never change."""

import shutil

import pandas as pd
import pytest

import tabxai
from tabxai.results.store.folder import FORMAT_VERSION
from tests.support import ROOT, patients

FIXTURES = ROOT / "tests" / "fixtures"
VERSIONS = range(1, FORMAT_VERSION + 1)

pytestmark = pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_run_opens_whole(version, tmp_path):
    folder = FIXTURES / f"format-{version}"
    results = tabxai.load(folder)
    assert results.manifest["format_version"] == version
    stored = pd.read_csv(folder / "summary.csv", dtype=str)
    pd.testing.assert_series_equal(results.summary["mean"], stored["mean"].map(float), check_exact=True)
    files = {file.stem: file for file in folder.iterdir() if file.suffix in (".csv", ".parquet")}
    assert set(results.manifest["tables"]) == set(files)
    for name, file in files.items():
        assert (
            results.table(name).shape
            == (pd.read_csv if file.suffix == ".csv" else pd.read_parquet)(file).shape
        )
    kinds = set()
    for entry in results.manifest["explanations"]:
        explanation = results.explanation(**{key: value for key, value in entry.items() if key != "file"})
        assert explanation.describe(0)
        kinds.add(explanation.kind)
    assert kinds == {"attributions", "rules", "counterfactuals", "examples"}
    results.report(tmp_path / "report.html", show_rows=2)
    assert "glucose" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_selection_is_drawn(version, cli, tmp_path):
    folder = shutil.copytree(FIXTURES / f"format-{version}-selection", tmp_path / "selection")
    chosen = pd.read_csv(folder / "features.csv").query("selected")["feature"]
    assert cli("report", folder)[0] == 0
    assert f"OFEE chose {len(chosen)} of 5 features" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["xgb", "logistic"])
def test_a_stored_model_gives_the_predictions_of_its_run(name):
    results = tabxai.load(FIXTURES / "format-2")
    own = results.table("predictions").query("model == @name")
    risks = results.model(name).predict_proba(patients().iloc[own["row"]])[:, 1]
    assert risks == pytest.approx(own["prediction"], abs=1e-6)


def test_a_small_model_is_drawn_and_predicts(cli, tmp_path):
    folder = shutil.copytree(FIXTURES / "format-2-small-model", tmp_path / "small")
    patients().to_csv(tmp_path / "new.csv", index=False)
    assert (
        cli("report", folder)[0]
        == cli("explain", folder, tmp_path / "new.csv", "--out", tmp_path / "new")[0]
        == 0
    )
    risks = pd.read_csv(tmp_path / "new" / "predictions.csv")["prediction"]
    assert risks.mean() == pytest.approx(patients()["outcome"].eq("yes").mean(), abs=0.01)
    assert risks.corr(patients()["glucose"]) > 0.7


def test_a_study_file_of_the_first_release_keeps_its_meaning(tmp_path):
    file = shutil.copy(FIXTURES / "study-0.1.0.toml", tmp_path)
    patients().to_csv(tmp_path / "patients.csv", sep=";", decimal=",", index=False)
    patients().to_excel(tmp_path / "patients.xlsx", index=False)
    manifest = tabxai.evaluate(file).manifest
    settings = manifest["settings"]
    found = [
        [data[key] for key in ("name", "positive", "n_features", "n_test")] for data in manifest["datasets"]
    ]
    assert found == [["registry", "no", 5, 50], ["external", "yes", 2, 200]]  # as release 0.1.0 reads it
    assert [settings[key] for key in ("seed", "rows", "noise", "decision_threshold")] == [7, 4, 0.05, "0.4"]
    assert settings["explainer_options"]["lime"]["n_samples"] == 200
    assert settings["explainer_options"]["anchors threshold=0.8"]["beam_width"] == 2
    assert manifest["focal"] == ["logistic"] and (tmp_path / "study" / "subgroups.csv").exists()
