import json
import shutil

import numpy as np
import pandas as pd
import pytest

import tabxai
from tabxai.explainers import Attributions, Explainer
from tabxai.metrics import Metric
from tabxai.results.store import folder as store
from tests.support import features_only, quick

OPTIONS = {"explainers": "lime,shap,anchors,counterfactual,examples", "rows": 5, "subgroups": "=sex"}

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")


def table():
    frame = features_only(80).rename(columns={"sex": "=sex", "bmi": "体重, kg"})
    return frame.assign(outcome=frame["outcome"].map({"no": "-well", "yes": "@risk"}))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return quick(table(), positive="@risk", out=folder, **OPTIONS), folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original[1], tmp_path / "copy")


def contents(folder):
    return {
        file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and "lock" not in file.name
    }


def test_all_of_a_run_comes_back(original, tmp_path):
    results, first = original
    tabxai.load(first).save(tmp_path / "again")
    loaded = tabxai.load(tmp_path / "again")
    for name in loaded.manifest["tables"]:
        pd.testing.assert_frame_equal(loaded.table(name), results.table(name), check_exact=True)
    for entry in loaded.manifest["explanations"]:
        before, after = (
            side.explanation(entry["explainer"], setting=entry["setting"], perturbed=True)
            for side in (results, loaded)
        )
        assert [before.describe(row) for row in range(5)] == [after.describe(row) for row in range(5)]
    assert (first / "report.html").read_bytes() == (tmp_path / "again" / "report.html").read_bytes()
    assert (first / "work").is_dir() and not (tmp_path / "again" / "work").exists()


def test_no_cell_would_run_in_a_spreadsheet(original):
    for file in original[1].glob("*.csv"):
        texts = (
            pd.read_csv(file, encoding="utf-8-sig").select_dtypes(exclude=["number", "bool"]).stack().dropna()
        )
        assert not texts.astype(str).str.match(r"[=+@-]").any(), file
    assert "'=sex" in (original[1] / "cohort.csv").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize("name", ["summary.csv", "scores.parquet", "explanations/000-rf-lime.npz"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data.replace(b"0", b"1", 1), None]
)
def test_a_damaged_file_is_refused(folder, name, damage):
    file = folder / name
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(tabxai.InputError, match=file.name):
        tabxai.load(folder)


def test_the_same_call_mends_a_damaged_file(folder, original):
    (folder / "summary.csv").write_text("dataset\n")
    quick(table(), positive="@risk", out=folder, **OPTIONS)
    assert (folder / "summary.csv").read_bytes() == (original[1] / "summary.csv").read_bytes()


@pytest.mark.parametrize(
    ("change", "words"), [({"focal": ["xgb"]}, "edited"), ({"format_version": 4}, "format version 4")]
)
def test_an_edited_or_newer_manifest_is_refused(folder, change, words):
    (folder / "manifest.json").write_text(
        json.dumps(json.loads((folder / "manifest.json").read_bytes()) | change)
    )
    with pytest.raises(tabxai.InputError, match=words):
        tabxai.load(folder)


@pytest.mark.parametrize(
    ("data", "more", "words"),
    [
        (table().assign(age=lambda frame: frame["age"] + (frame.index == 7)), {}, "other data"),
        (table(), {"seed": 1}, "seed was 42 and is now 1"),
    ],
)
def test_other_data_or_settings_are_never_mixed_in(folder, data, more, words):
    before = contents(folder)
    with pytest.raises(tabxai.InputError, match=words):
        quick(data, positive="@risk", out=folder, **OPTIONS, **more)
    assert contents(folder) == before


def test_overwrite_replaces_our_files_and_no_others(folder):
    (folder / "my notes.txt").write_text("keep")
    (folder / "report.docx").write_text("edited by hand")
    with pytest.warns(tabxai.TabxaiWarning, match="report.docx"):
        quick(metrics="simplicity").save(folder, overwrite=True)
    assert (folder / "report.docx").exists()
    quick(out=folder, overwrite=True, metrics="fidelity")
    assert (folder / "my notes.txt").exists() and not (folder / "subgroups.csv").exists()
    assert len(list((folder / "explanations").iterdir())) == 1


def test_another_model_of_the_users_is_noticed(tmp_path):
    def model(shift):
        return lambda rows: 1 / (1 + np.exp(shift - rows["glucose"].to_numpy()))

    quick(model=model(6), explainers="random", metrics="simplicity", out=tmp_path)
    with pytest.raises(tabxai.InputError, match="another model"):
        quick(model=model(7), explainers="random", metrics="simplicity", out=tmp_path)


def test_a_folder_that_holds_something_else_or_is_in_use_is_left_alone(tmp_path, folder, original):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis" / "summary.csv").write_text("mine")
    with pytest.raises(tabxai.InputError, match="other files"):
        quick(out=tmp_path / "thesis", overwrite=True)
    with pytest.raises(tabxai.InputError, match="other files"):
        original[0].save(tmp_path / "thesis", overwrite=True)
    assert [file.read_text() for file in (tmp_path / "thesis").iterdir()] == ["mine"]
    before = contents(folder)
    with store.claimed(folder, "run"), pytest.raises(tabxai.InputError, match="Another command"):
        quick(out=folder, overwrite=True)
    assert contents(folder) == before


def test_a_changed_value_inside_a_users_metric_or_option_is_noticed(tmp_path):
    def counting_above(limit):
        def count(explanation):
            return (np.abs(explanation.values) > limit).sum(axis=1)

        return Metric(
            name="large",
            question="?",
            compute=count,
            requires=frozenset({"attributions"}),
            better="low",
            low=0,
            high=9,
        )

    class Fixed(Explainer):
        name, gives = "fixed", frozenset({"attributions"})

        def __init__(self, *, weights):
            self.weights = weights

        def explain_batch(self, batch):
            return Attributions(
                **self.about(batch), values=np.tile(self.weights, (len(batch.rows), 1)), unit=""
            )

    def run(limit, weight):
        return quick(
            explainers=[Fixed(weights=np.full(5, weight))], metrics=[counting_above(limit)], out=tmp_path
        )

    assert run(0.5, 1.0).summary["mean"][0] == run(0.5, 1.0).summary["mean"][0] == 5
    for changed in ((2.0, 1.0), (0.5, 0.1)):
        with pytest.raises(tabxai.InputError, match="other settings"):
            run(*changed)
