"""Extending, refusing and overwriting a finished run."""

import errno
import functools
import os
import shutil
import signal
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso
from sklearn.preprocessing import FunctionTransformer

import tabxai
from tabxai.explainers import Attributions, Explainer, Lime
from tabxai.metrics import Metric
from tabxai.metrics.registry import find_metrics
from tabxai.scoring import chunks
from tabxai.study.validation import procedures as training
from tests.support import features_only, quick, slow

OPTIONS = {"models": "rf,xgb,logistic", "explainers": "lime,shap", "rows": 10, "focal": "rf"}

pytestmark = pytest.mark.usefixtures("blank_figures", "quick_fits")


@pytest.fixture
def work(monkeypatch):
    """Counts the models that are trained, and the passes that are explained."""
    done, train, explain = Counter(), training.train, chunks._checked

    def counted_train(name, *arguments, **options):
        done[name] += 1
        return train(name, *arguments, **options)

    def counted_explain(explainer, batch):
        done[f"{explainer.name} {batch.stream}"] += 1
        return explain(explainer, batch)

    monkeypatch.setattr(training, "train", counted_train)
    monkeypatch.setattr(chunks, "_checked", counted_explain)
    return done


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    quick(out=folder, **OPTIONS)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def contents(folder, *, with_work=True):
    return {
        file.relative_to(folder): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file() and "lock" not in file.name and (with_work or file.suffix != ".piece")
    }


def test_one_more_explainer_costs_the_focal_model_and_itself(folder, work, tmp_path):
    options = OPTIONS | {"explainers": "lime,shap,random"}
    quick(out=folder, **options)
    assert work == {"rf": 1, "random original": 1, "random repeated": 1, "random perturbed": 1}
    quick(out=tmp_path / "fresh", **options)
    assert contents(folder) == contents(tmp_path / "fresh")


def test_one_more_metric_costs_only_the_passes_that_it_needs(tmp_path, work):
    quick(out=tmp_path / "run", metrics="simplicity", chunk_size=5, **OPTIONS)
    work.clear()
    quick(out=tmp_path / "run", metrics="simplicity,fidelity", **OPTIONS)
    assert work == {}
    quick(out=tmp_path / "run", metrics="simplicity,fidelity,robustness,deletion", **OPTIONS)
    assert work == {"rf": 1, "lime perturbed": 2, "shap perturbed": 2}
    quick(out=tmp_path / "fresh", metrics="simplicity,fidelity,robustness,deletion", **OPTIONS)
    assert contents(tmp_path / "run", with_work=False) == contents(tmp_path / "fresh", with_work=False)


def test_a_new_default_folder_takes_up_the_work_of_its_namesake(cli, tmp_path, monkeypatch, work):
    monkeypatch.chdir(tmp_path)
    features_only().to_csv("t.csv", index=False)
    command = (
        "run",
        "t.csv",
        "--target",
        "outcome",
        "--models",
        "rf",
        "--rows",
        5,
        "--refits",
        0,
        "--metrics",
        "simplicity",
    )
    assert cli(*command, "--explainers", "lime")[0] == 0
    done = work["lime original"]
    assert cli(*command, "--explainers", "lime,shap")[0] == 0
    assert work["lime original"] == done > 0 and len(list(tmp_path.glob("tabxai-results/*"))) == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rows": 11}, "rows was 10 and is now 11"),
        ({"noise": 0.2}, "noise was 0.05 and is now 0.2"),
        ({"folds": 2}, "folds was not set and is now 2"),
        ({"models": "rf,xgb"}, "models was rf,xgb,logistic and is now rf,xgb"),
        ({"drop": "bmi"}, "drop was not set and is now bmi"),
        ({"positive": "no"}, "positive was not set and is now no"),
        ({"explainers": "shap,random"}, "explainers now lack 'lime'"),
        ({"explainers": "shap,lime"}, "explainers are in another order"),
        ({"metrics": "simplicity"}, "metrics now lack 'score_fidelity'"),
        (
            {"explainers": [Lime(n_samples=9), "shap"]},
            "n_samples of the explainer 'lime' was 5000 and is now 9",
        ),
    ],
)
def test_any_other_change_is_refused_by_name(folder, change, words):
    before = contents(folder)
    with pytest.raises(tabxai.InputError, match=words):
        quick(out=folder, **OPTIONS | change)
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        slow({"subgroups": "sex", "explainers": "shap"}, {}),
        ({"noise": 0.2}, {"rf": 1, "lime perturbed": 1, "shap perturbed": 1}),
        slow({"models": "rf,xgb,logistic,gbc"}, {"gbc": 1}),
    ],
)
def test_overwrite_reuses_what_is_still_valid_and_keeps_nothing_else(
    folder, work, tmp_path, change, expected
):
    quick(out=folder, overwrite=True, **OPTIONS | change)
    assert work == expected
    quick(out=tmp_path / "fresh", **OPTIONS | change)
    ours, fresh = contents(folder), contents(tmp_path / "fresh")
    assert [file.name for file in ours | fresh if ours.get(file) != fresh.get(file)] == ["manifest.json"]


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        slow({"test_size": 0.4}),
        {"decision_threshold": 0.3},
        slow({"rows": 7}),
        slow({"robustness_norm": "l2"}),
        slow({"perturbation": "gaussian"}),
        slow({"focal": "xgb"}),
        {"positive": "no"},
        {"profile": "paper"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_no_piece_outlives_an_input(folder, change):
    reused, fresh = quick(out=folder, overwrite=True, **OPTIONS | change), quick(**OPTIONS | change)
    for name in ("scores", "performance", "importance"):
        pd.testing.assert_frame_equal(reused.table(name), fresh.table(name), check_exact=True)


class Weighted(Explainer):
    name, gives = "weighted", frozenset({"attributions"})

    def __init__(self, *, option):
        self.option = option

    def explain_batch(self, batch):
        return Attributions(**self.about(batch), values=np.ones(batch.rows.shape), unit="")


class Hiding(Weighted):
    def __init__(self, *, option):
        self._kept = option


class Settings:
    def __init__(self, alpha):
        self.alpha, self.unpicklable = alpha, lambda: 0


@pytest.mark.parametrize(
    "make",
    [
        lambda alpha: Weighted(option=Lasso(alpha=alpha)),
        slow(lambda alpha: Weighted(option=Lime(kernel_width=alpha))),
        slow(lambda alpha: Weighted(option=Settings(alpha))),
        slow(lambda alpha: Weighted(option=[[[[[{"deep": Lasso(alpha=alpha)}]]]]])),
        lambda alpha: Weighted(option=FunctionTransformer(lambda values: values * alpha)),
        lambda alpha: Weighted(option=Lasso(alpha=1e-4).fit([[0], [1]], [0, alpha])),
        slow(lambda alpha: Weighted(option=pd.Series([1], index=[alpha]))),
        lambda alpha: Hiding(option=alpha),
        slow(lambda alpha: Weighted(option=Lasso(alpha=1e-4).fit([[0], [1]], [0, alpha]).predict)),
        slow(lambda alpha: Weighted(option=[np, alpha])),
    ],
)
def test_an_option_that_is_an_object_is_known_by_its_contents(tmp_path, make, work):
    for _ in range(2):
        quick(models="logistic", explainers=[make(1e-4)], metrics="simplicity", out=tmp_path)
    assert work["weighted original"] == 1
    with pytest.raises(tabxai.InputError, match="the explainer 'weighted'"):
        quick(models="logistic", explainers=[make(0.3)], metrics="simplicity", out=tmp_path)


def test_overwrite_computes_a_users_pieces_again_and_an_interrupted_one_goes_on(tmp_path, work, monkeypatch):
    hidden = {"weight": 1.0}

    class Scaled(Weighted):
        def explain_batch(self, batch):
            return replace(super().explain_batch(batch), values=np.full(batch.rows.shape, hidden["weight"]))

    def total(explanation, model):
        return explanation.values.sum(axis=1) * hidden["weight"]

    metric = Metric(
        name="total",
        question="?",
        compute=total,
        requires=frozenset({"attributions"}),
        better="high",
        low=0,
        high=99,
    )
    options = {"explainers": ["shap", Scaled(option=0)], "metrics": [metric], "out": tmp_path}
    first = quick(**options).summary["mean"]
    hidden["weight"] = 2.0
    work.clear()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("tabxai.pipeline.launch.assemble", lambda *_: signal.default_int_handler(0, None))
        quick(overwrite=True, **options)
    assert work == {"rf": 1, "weighted original": 1}
    assert tabxai.load(tmp_path).summary["mean"].equals(first)
    work.clear()
    assert quick(overwrite=True, **options).summary["mean"].tolist() == pytest.approx(
        [2 * first[0], 4 * first[1]]
    )
    assert work == {}


def test_overwrite_goes_on_with_an_unfinished_run(tmp_path, work, monkeypatch):
    options = {"explainers": ["shap", Weighted(option=0)], "out": tmp_path, "overwrite": True}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("tabxai.pipeline.launch.assemble", lambda *_: signal.default_int_handler(0, None))
        quick(**options)
    work.clear()
    quick(**options)
    assert work == {}


def test_a_model_that_cannot_be_trained_the_same_again_needs_overwrite(folder, monkeypatch):
    train = training.train
    monkeypatch.setattr(
        training, "train", lambda *arguments, **options: train(*arguments, **options | {"seed": 1})
    )
    options = OPTIONS | {"explainers": "lime,shap,random", "metrics": None}
    with pytest.raises(tabxai.InputError, match="'rf' now predicts otherwise"):
        quick(out=folder, **options)
    pd.testing.assert_frame_equal(
        quick(out=folder, overwrite=True, **options).scores, quick(**options).scores
    )


@pytest.mark.parametrize(
    "bad",
    [
        {"target": "bmi", "decision_threshold": 0.3},
        {"folds": 1000},
        {
            "data": features_only()[:150],
            "test": features_only()[150:],
            "model": abs,
            "models": None,
            "focal": None,
        },
    ],
)
def test_a_bad_command_with_overwrite_leaves_the_finished_run(folder, bad):
    before = contents(folder, with_work=False)
    with pytest.raises(tabxai.InputError):
        quick(out=folder, overwrite=True, **OPTIONS | bad)
    assert contents(folder, with_work=False) == before


@pytest.mark.parametrize(
    "name", ["summary.csv", slow("noise.csv"), slow("report.html"), "manifest.json", slow("001-rf-shap.npz")]
)
def test_a_file_that_is_open_elsewhere_costs_nothing(folder, monkeypatch, name, work):
    def unless_open(real):
        def call(*paths, **options):
            if any(Path(path).name == name for path in paths):
                raise PermissionError(errno.EACCES, "Permission denied")
            return real(*paths, **options)

        return call

    before, options = contents(folder, with_work=False), OPTIONS | {"seed": 1, "explainers": "shap"}
    with monkeypatch.context() as patch, pytest.raises(tabxai.InputError, match=f"{name}.*close the file"):
        for function in ("replace", "unlink"):  # what Windows refuses for a file that Excel holds
            patch.setattr(os, function, unless_open(getattr(os, function)))
        quick(out=folder, overwrite=True, **options)
    assert contents(folder, with_work=False) == before
    work.clear()
    assert quick(out=folder, overwrite=True, **options).manifest["settings"]["seed"] == 1
    assert work == {}


def test_saving_over_a_run_removes_its_pieces(folder):
    quick(features_only(seed=1)).save(folder, overwrite=True)
    assert not (folder / "work").exists()


def test_what_a_run_itself_changes_in_an_object_is_no_other_setting(tmp_path, work):
    class Fitting(Weighted):
        def prepare(self):
            self.option.fit(self.context.background, np.arange(len(self.context.background)))

    def counting(rows):
        nonlocal calls
        calls += 1
        return np.ones(rows.shape) if calls else later

    calls, explainers = 0, [Fitting(option=Lasso()), {"counting": counting}]
    for more in ([], [], ["random"]):
        quick(explainers=[*explainers, *more], metrics="simplicity", out=tmp_path)
    later = None
    assert work["weighted original"] == work["counting original"] == 1


def test_a_function_that_wraps_one_of_ours_is_the_users(tmp_path):
    (ours,), factor = find_metrics(["deletion"]), [1]

    @functools.wraps(ours.compute)
    def scaled(**needs):
        return factor[0] * ours.compute(**needs)

    options = {"metrics": [replace(ours, name="scaled", compute=scaled)], "out": tmp_path, "overwrite": True}
    first = quick(**options).summary["mean"].item()
    factor[0] = 0.5
    assert quick(**options).summary["mean"].item() == pytest.approx(first / 2)


def test_new_row_labels_replace_the_stored_ones(tmp_path):
    quick(features_only().rename("MRN{}".format), out=tmp_path)
    quick(features_only(), out=tmp_path)
    assert tabxai.load(tmp_path).explanation("shap").row_labels.dtype == np.int64
