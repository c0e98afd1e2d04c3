"""tabxai inspect: how a file was understood."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tabxai.cli.flags import DataArgument, given_flags, with_flags
from tabxai.core.errors import InputError
from tabxai.data.options import DataOptions
from tabxai.report.writers.terminal import say, show_table
from tabxai.study.config.options import DATASET_OPTIONS

if TYPE_CHECKING:
    from tabxai.data.inspection import Finding, Inspection

_MOST_SHOWN = 80
_WIDEST_VALUES = 34

WriteCodebook = Annotated[
    Path | None,
    typer.Option("--write-codebook", metavar="FILE", help="Write a CSV to edit and then give to --codebook."),
]


@with_flags(*DATASET_OPTIONS, without=["subgroups"])
def command(data: DataArgument, write_codebook: WriteCodebook = None, **options: Any) -> None:
    """Show how a file is understood, column by column. Trains no model."""
    given = given_flags(options)
    if write_codebook is not None and write_codebook.exists():
        raise InputError(
            f"{write_codebook} exists, and may hold your edits. Delete it or choose another name."
        )
    if write_codebook is not None and write_codebook.suffix.lower() != ".csv":
        raise InputError(f"The codebook is a CSV file; end its name in .csv, not {write_codebook.name!r}.")

    from tabxai.core.files import write_csv
    from tabxai.data.inspection import inspect_table

    inspection = inspect_table(data, DataOptions.of(given), test=given.get("test"))
    _show(data, inspection)
    if write_codebook is not None:
        write_csv(inspection.codebook, write_codebook)
        say()
        say(f"Wrote {write_codebook}. Edit it in a spreadsheet, then give it to --codebook.")


def _show(source: str, inspection: "Inspection") -> None:
    from tabxai.core.wording import counted

    table, dataset, findings = inspection.table, inspection.dataset, inspection.findings
    n_features = sum(finding.is_feature for finding in findings)
    size = f"{counted(len(table.frame), 'row')}, {counted(len(findings), 'column')}"
    say(f"{source}: {size}, {counted(n_features, 'feature')}", style="bold")
    if table.how:
        say(f"Read as {', '.join(table.how)}.")
    if dataset is not None and (landmarks := dataset.landmarks):
        for time in landmarks.timeline.landmarks:
            described = dataset.task.describe_target(dataset.y[landmarks.times == time])
            say(f"Target {dataset.target!r} at {landmarks.timeline.in_words(time)}: {described}.")
    elif dataset is not None:
        say(f"Target {dataset.target!r}: {dataset.task.describe_target(dataset.y)}.")

    title = "Columns"
    if len(findings) > _MOST_SHOWN:
        which = "first" if dataset is None else "most predictive"
        title = f"The {_MOST_SHOWN} {which} columns (--write-codebook lists all)"
        findings = sorted(
            findings, key=lambda column: math.inf if math.isnan(column.alone) else -column.alone
        )
    heading = [
        "column",
        "type",
        "values",
        "missing",
        *([f"{dataset.task.screening_title} alone"] if dataset else []),
    ]
    show_table(title, heading, (_row(finding)[: len(heading)] for finding in findings[:_MOST_SHOWN]), left=3)
    for title, lines in (
        ("What was assumed or changed", inspection.notes),
        ("Worth a look", inspection.advice),
    ):
        if lines:
            say()
            say(title, style="bold")
        for line in lines:
            say(f"- {line}")


def _row(finding: "Finding") -> list[str]:
    kind = finding.kind if finding.is_feature or finding.kind == "target" else f"left out: {finding.kind}"
    values = finding.values
    if len(values) > _WIDEST_VALUES:
        values = values[: _WIDEST_VALUES - 3] + "..."
    missing = f"{finding.missing:.0%}"
    if missing in ("0%", "100%") and 0 < finding.missing < 1:
        missing = "<1%" if missing == "0%" else ">99%"
    return [finding.name, kind, values, missing, "" if math.isnan(finding.alone) else f"{finding.alone:.2f}"]
