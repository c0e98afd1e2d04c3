"""What each release stored still opens. The fixtures were written by those releases, and never change."""

import re
import shutil

import pandas as pd
import pytest

import tabxai
from tabxai.results.store.folder import FORMAT_VERSION
from tests.simulations.visits import hospital
from tests.support import ROOT, features_only, patients

FIXTURES = ROOT / "tests" / "fixtures"
VERSIONS = (1, 2, 3)
FOLDERS = sorted(folder.name for folder in FIXTURES.glob("format-*"))
RISKS = pd.concat([pd.read_csv(FIXTURES / f"risks-{release}.csv") for release in ("0.2.0", "0.3.0")], axis=1)

pytestmark = [
    pytest.mark.filterwarnings("ignore::tabxai.TabxaiWarning"),
    pytest.mark.usefixtures("blank_figures"),
]


@pytest.mark.parametrize("name", FOLDERS)
def test_every_kind_of_folder_opens_whole_and_can_be_saved_in_today_s_format(name, tmp_path):
    folder, old = FIXTURES / name, tabxai.load(FIXTURES / name)
    old.save(tmp_path)
    new = tabxai.load(tmp_path)
    assert new.manifest["format_version"] == FORMAT_VERSION
    files = [file for file in folder.iterdir() if file.suffix in (".csv", ".parquet")]
    assert {file.stem for file in files} == set(old.manifest["tables"])
    for file in files:
        stored = pd.read_csv(file) if file.suffix == ".csv" else pd.read_parquet(file)
        numbers = stored.select_dtypes("number").dropna(axis=1, how="all")
        for results in (old, new):
            table = results.table(file.stem, index=False)
            assert len(table) == len(stored) and set(stored) <= set(table)
            typed = [column for column in numbers if table[column].dtype.kind in "fi"]
            pd.testing.assert_frame_equal(
                table[typed].astype(float), numbers[typed].astype(float), check_exact=True
            )
    assert old.conclusions == new.conclusions != []
    assert repr(old) and old._repr_html_() and (tmp_path / "report.html").exists()


@pytest.mark.parametrize("column", RISKS)
def test_a_stored_model_gives_the_risks_that_its_release_gave(column, cli, tmp_path):
    (name, model, dataset), table = [*column.split(maxsplit=2), None][:3], patients(20, 1)
    expected = RISKS[column].to_numpy()
    tabxai.load(FIXTURES / name).save(tmp_path / "saved")
    table.to_csv(tmp_path / "new.csv", index=False)
    for folder in (FIXTURES / name, tmp_path / "saved"):
        assert tabxai.load(folder).model(model, dataset=dataset).predict_proba(table)[:, 1] == pytest.approx(
            expected, abs=1e-12
        )
    assert (
        cli("explain", FIXTURES / name, tmp_path / "new.csv", "--model", model, "--out", tmp_path / "e")[0]
        == 0
    )
    explained = pd.read_csv(tmp_path / "e" / "predictions.csv")["prediction"]
    assert explained.to_numpy() == pytest.approx(expected, abs=1e-12)


def test_a_stored_model_of_landmarks_gives_the_risks_that_its_release_gave(cli, tmp_path):
    stays, results = tmp_path / "stays.csv", tmp_path / "results.csv"
    for table, file in zip(hospital(10, 1), (stays, results), strict=True):
        table.to_csv(file, index=False)
    cli(
        "explain",
        FIXTURES / "format-3-landmarks",
        stays,
        "--measurements",
        results,
        "--out",
        tmp_path / "new",
    )
    expected = pd.read_csv(FIXTURES / "risks-over-time-0.3.0.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "new" / "predictions.csv")[list(expected)], expected, rtol=1e-12
    )


def test_rows_whose_labels_were_not_stored_join_to_no_patient():
    results = tabxai.load(FIXTURES / "format-1")
    entry = results.manifest["explanations"][0]
    frame = results.explanation(**{key: value for key, value in entry.items() if key != "file"}).to_frame()
    assert patients()[["outcome"]].join(frame, how="inner").empty
    assert set(frame.index) == set(results.scores.index) == {f"row {row}" for row in results.scores["row"]}


def test_stored_follow_up_is_shown_as_it_was(tmp_path):
    tabxai.load(FIXTURES / "format-2-survival").report(tmp_path / "report.html", show_rows=6)
    assert re.search(r"(censored|event) at \d+", (tmp_path / "report.html").read_text(encoding="utf-8"))


@pytest.mark.usefixtures("quick_fits_here")
@pytest.mark.parametrize("name", ["format-1-selection", "format-2-selection", "format-2-small-model"])
def test_a_command_replaces_an_earlier_release_s_folder_only_if_told_to(name, cli, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "old")
    features_only(80).to_csv(tmp_path / "table.csv", index=False)
    command = [
        "select" if "selection" in name else "simplify",
        tmp_path / "table.csv",
        "--target",
        "outcome",
        "--folds",
        "2",
    ]
    code, _, said = cli(*command, "--out", folder)
    assert code == 2 and "--overwrite" in said and "ran no checks" in tabxai.load(folder)._repr_html_()
    assert cli(*command, "--out", folder, "--overwrite")[0] == 0
    assert tabxai.load(folder).manifest["format_version"] == FORMAT_VERSION


@pytest.mark.parametrize("version", VERSIONS)
def test_a_run_opens_whole(version, tmp_path):
    folder = FIXTURES / f"format-{version}"
    results = tabxai.load(folder)
    assert results.manifest["format_version"] == version
    stored = pd.read_csv(folder / "summary.csv", dtype=str)
    pd.testing.assert_series_equal(results.summary["mean"], stored["mean"].map(float), check_exact=True)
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
    bands = tabxai.load(folder).table("bands").query("feature != 'glucose'")
    assert bands[["band", "points", "if_missing"]].to_numpy().tolist() == [  # from its points.csv
        ["40 or less", 0, False],
        ["over 40, up to 60", 2, False],
        ["over 60, up to 72", 4, True],
        ["over 72", 6, False],
        ["yes", 4, False],
        ["any other", 0, True],
    ]


def test_a_study_file_of_the_first_release_keeps_its_meaning(tmp_path):
    file = shutil.copy(FIXTURES / "study-0.1.0.toml", tmp_path)
    patients().to_csv(tmp_path / "patients.csv", sep=";", decimal=",", index=False)
    patients().to_excel(tmp_path / "patients.xlsx", index=False)
    with pytest.raises(
        tabxai.InputError, match="--group none"
    ):  # its last data set tests on its training table
        tabxai.evaluate(file)
    with open(file, "a", encoding="utf-8") as stream:
        stream.write('group = "none"\n')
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
