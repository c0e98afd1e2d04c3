"""Running the paper's protocol on the data sets that a folder holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tabxai.core.errors import InputError, check_choice
from tabxai.pipeline.launch import launch
from tabxai.reproduce.benchmark.published import DATASETS, KEY
from tabxai.results.run import Run
from tabxai.study.config.study_file import SeveralDatasets

_FILES: dict[str, dict[str, Any]] = {
    "breast-cancer": {},
    "diabetes-risk": {"data": "diabetes-risk.xlsx", "target": "Class", "positive": "Positive"},
    "retinopathy": {"data": "retinopathy.csv", "target": "dr", "positive": "yes"},
    "c-section": {
        "data": "train_COMBO.csv",
        "test": "test_COMBO.csv",
        "target": "Last_Birth_a_Caesarean_Section",
        "positive": "1",
    },
}


def find_datasets(folder: Path, names: list[str]) -> tuple[list[dict[str, Any]], dict[str, str]]:
    """The data sets that are there, and for each of the others the files that it lacks."""
    if not folder.is_dir():
        raise InputError(
            f"--data {folder} is not a folder. Give the one with diabetes-risk.xlsx and retinopathy.csv."
        )
    present, lacking = [], {}
    for name in dict.fromkeys(names or DATASETS):
        check_choice("data set", name, DATASETS)
        paths = {key: folder / _FILES[name][key] for key in ("data", "test") if key in _FILES[name]}
        if absent := [path.name for path in paths.values() if not path.is_file()]:
            lacking[name] = " and ".join(absent)
        else:
            present.append(
                {"name": name, "data": name} | _FILES[name] | {key: str(path) for key, path in paths.items()}
            )
    if not present:
        raise InputError(
            f"{folder} lacks {', '.join(lacking.values())}. Put the files there, or choose other --datasets."
        )
    return present, lacking


def run_protocol(
    datasets: list[dict[str, Any]], options: Mapping[str, Any], *, command: str, default_parent: Path
) -> tuple[Run, Path | None]:
    """Run the `paper` profile. The forest is fixed as focal: the paper chose it with c-section, which few
    readers have.
    """
    settings = {**options, "profile": "paper", "focal": "rf"}
    return launch(SeveralDatasets(datasets), settings, command=command, default_parent=default_parent)


def our_figures(run: Run, dataset: str) -> pd.DataFrame:
    """Our figures for a data set: the columns of `KEY`, with `ours`, `ours_sd`, `n` and `status`."""
    summary, performance = (
        run.tables[name][run.tables[name]["dataset"] == dataset] for name in ("summary", "performance")
    )
    of_models = performance.melt(["model", "n", "status"], ["f1", "accuracy"], "metric", "ours").rename(
        columns={"model": "of"}
    )
    of_explainers = summary.rename(columns={"explainer": "of", "mean": "ours", "sd": "ours_sd"})
    return pd.concat([of_models.assign(versus="", setting=""), of_explainers])[
        [*KEY, "ours", "ours_sd", "n", "status"]
    ]


def f1_ranks(run: Run) -> pd.DataFrame:
    """Each model's rank by F1, with a row for each data set and a column for each model."""
    scores = run.tables["performance"].pivot(index="dataset", columns="model", values="f1")
    return (
        scores.loc[[entry["name"] for entry in run.manifest["datasets"]], run.manifest["settings"]["models"]]
        .round(12)
        .rank(axis=1, ascending=False)
    )
