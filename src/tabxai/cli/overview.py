"""A run in about one screen of the terminal."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from tabxai.cli import metric_tables
from tabxai.cli.figures import estimate, number
from tabxai.cli.terminal import console, say, show_table
from tabxai.scoring.status import FAILED, MEASURED, MISSING_DEPENDENCY
from tabxai.study.run import Run

_MEASURES = {
    "binary": {"f1": "F1", "auroc": "AUROC", "sensitivity": "sensitivity", "specificity": "specificity"},
    "multiclass": {"f1": "macro F1", "auroc": "AUROC", "accuracy": "accuracy"},
    "regression": {"rmse": "RMSE", "mae": "MAE", "r2": "R²"},
}
_WIDE = 95  # columns in which two measures fit with their intervals


def show_run(run: Run, folder: Path | None, *, details: bool, data_notes: bool) -> bool:
    """Print the run, and tell whether all that was asked for succeeded."""
    for dataset in run.manifest["datasets"]:
        tables = {
            name: table[table["dataset"] == dataset["name"]] if "dataset" in table else table
            for name, table in run.tables.items()
            if name != "scores"
        }
        _show_heading(dataset)
        _show_models(dataset, tables["performance"])
        say(f"* Explained: {run.manifest['focal_reason']}")
        metric_tables.show(run.manifest, dataset, tables, details=details)
        _show_notes(tables["notes"], data_notes=data_notes)
        _show_checks(tables["checks"], run.manifest["focal"])
    succeeded = _show_losses(run)
    say()
    if folder is not None:
        say(f"Report: {folder / 'report.html'}", style="bold")
        say(
            f"Tables: {folder}"
            + ("" if details else " (--details prints every metric, interval and control)")
        )
    return succeeded


def _show_heading(dataset: Mapping[str, Any]) -> None:
    positive = f" = {dataset['positive']}" if dataset["positive"] else ""
    say()
    say(
        f"{dataset['name']}: {dataset['target']}{positive}, from {dataset['n_features']:,} features; {dataset['split']}",
        style="bold",
    )


def _show_models(dataset: Mapping[str, Any], performance: pd.DataFrame) -> None:
    measures = _MEASURES[dataset["task"]]
    with_threshold = dataset["task"] == "binary"
    rows = []
    for row in performance.to_dict("records"):
        cells = [
            estimate(row[name], row[f"{name}_low"], row[f"{name}_high"])
            if at < (2 if console().width >= _WIDE else 1)
            else number(row[name])
            for at, name in enumerate(measures)
        ]
        cells += [number(row["threshold"])] * with_threshold
        rows.append(
            [row["model"] + " *" * row["focal"], *(cells if row["status"] == MEASURED else [row["status"]])]
        )
    good = "low error and high R² are good" if dataset["task"] == "regression" else "high is good"
    n_tested = f"{performance['n'].max():,} test rows" + (
        f" in {dataset['n_splits']} splits" if dataset["n_splits"] > 1 else ""
    )
    show_table(
        f"Models on {n_tested} ({good}; 95% intervals)",
        ["model", *measures.values(), *["threshold"] * with_threshold],
        rows,
    )


def _show_notes(notes: pd.DataFrame, *, data_notes: bool) -> None:
    """Notes on the data were said before the work began, unless the run was quiet."""
    notes = notes if data_notes else notes[notes["model"] != ""]
    if len(notes):
        say()
    for note, rows in notes.groupby("note", sort=False):
        subjects = dict.fromkeys(row.explainer or row.model for row in rows.itertuples())
        say(f"Note ({', '.join(subjects)}): {note}" if any(subjects) else f"Note: {note}")


def _show_checks(checks: pd.DataFrame, focal: list[str]) -> None:
    """Of a check that fired for several models, the evidence of the focal one stands for all."""
    say()
    say("Checks" if len(checks) else "Checks: none fired.", style="bold")
    for code, rows in checks.groupby("code", sort=False):
        first = rows.iloc[rows["model"].isin(focal).argmax()]
        others = [model for model in rows["model"].unique() if model != first["model"]]
        also = f" Also for {', '.join(others)}." if others else ""
        say(
            f"! {code}: {' '.join(rows.loc[rows['model'] == first['model'], 'evidence'])}{also}",
            style="yellow",
        )
        say(f"  {' '.join(dict.fromkeys(rows['advice']))}")


def _show_losses(run: Run) -> bool:
    """A missing extra is a failure only where it was asked for by name."""
    settings, succeeded, losses = run.manifest["settings"], True, dict[tuple[str, str], list[str]]()
    for name, column, listing in (("performance", "model", "models"), ("summary", "explainer", "explainers")):
        table = run.tables[name]
        for row in table[table["status"].isin([FAILED, MISSING_DEPENDENCY])].to_dict("records"):
            # A model that is lost takes its explainers with it, which need not be named too.
            if not row.get("versus") and (
                name == "performance" or row["model"] not in losses.get((row["status"], row["note"]), ())
            ):
                losses.setdefault((row["status"], row["note"]), []).append(row[column])
            is_named = listing in settings["named"] or row["model"] == settings["focal"]
            succeeded &= row["status"] != FAILED and not is_named
    summary = run.tables["summary"]
    for row in summary[(summary["status"] == FAILED) & (summary["versus"] != "")].to_dict("records"):
        losses.setdefault((FAILED, row["note"]), [f"{row['explainer']} against {row['versus']}"])
    if losses:
        say()
    for (status, note), names in losses.items():
        say(
            f"{status.capitalize()} ({', '.join(dict.fromkeys(names))}): {note}",
            style="red" if status == FAILED else "yellow",
        )
    return succeeded
