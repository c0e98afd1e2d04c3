"""The flags that say which data to use and how to read them, shared by several commands.

Lists are repeated or comma-separated. They are passed on as typed, because only the table can tell
whether "weight, kg" is one name or two: `load_dataset` parts what is not a name as it stands.
"""

import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer


def flag(panel: str, name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


_data = partial(flag, "Data")
_reading = partial(flag, "Reading the file (found out, unless given)")

Source = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table (CSV, Excel, ARFF, Parquet, SPSS, Stata, SAS), openml:ID or breast-cancer.",
        show_default=False,
    ),
]
Target = Annotated[str | None, _data("--target", "COLUMN", "The column to predict.")]
Positive = Annotated[
    list[str] | None,
    _data("--positive", "VALUES", "The target's positive value, or several against the rest."),
]
Features = Annotated[list[str] | None, _data("--features", "COLUMNS", "Use only these columns.")]
Drop = Annotated[list[str] | None, _data("--drop", "COLUMNS", "Leave these columns out.")]
Group = Annotated[str | None, _data("--group", "COLUMN", "Keep each patient's rows on one side of a split.")]
Time = Annotated[str | None, _data("--time", "COLUMN", "Train on earlier rows and test on later ones.")]
Subgroups = Annotated[
    list[str] | None, _data("--subgroups", "COLUMNS", "Also give results by these columns.")
]
Test = Annotated[str | None, _data("--test", "FILE", "Test on this table; columns are matched by name.")]
Codebook = Annotated[
    Path | None, _data("--codebook", "FILE", "Column types, labels and ranges; see inspect --write-codebook.")
]
Task = Annotated[str | None, _data("--task", "KIND", "classification or regression, to overrule the guess.")]

Sheet = Annotated[str | None, _reading("--sheet", "NAME", "The workbook's sheet, by name or number from 1.")]
Separator = Annotated[str | None, _reading("--separator", "CHAR", "One character, or tab or space.")]
Decimal = Annotated[str | None, _reading("--decimal", "MARK", "The decimal mark: point or comma.")]
Encoding = Annotated[str | None, _reading("--encoding", "NAME", "Such as utf-8, cp1252 or utf-16.")]
Header = Annotated[
    str | None, _reading("--header", "LINE", "The line with the column names, from 1, or none.")
]
Missing = Annotated[list[str] | None, _reading("--missing", "VALUES", "More codes for missing, such as -99.")]
DateOrder = Annotated[
    str | None, _reading("--date-order", "ORDER", "dmy, mdy or ymd, for dates like 01/02/03.")
]

DATA_FLAGS = ("target", "positive", "features", "drop", "group", "time", "subgroups", "codebook", "task")
READING_FLAGS = ("sheet", "separator", "decimal", "encoding", "header", "missing", "date_order")


def split_list(values: list[str] | None) -> list[str]:
    """A repeated or comma-separated flag whose items cannot hold a comma."""
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


def typed(command: str, flags: Mapping[str, Any], left_out: tuple[str, ...]) -> str:
    """The command line that gives the same numbers."""
    words = ["tabxai", command, flags["source"]]
    for name in sorted(set(flags) - {"source", *left_out}):
        for item in flags[name] if isinstance(flags[name], list | tuple) else [flags[name]]:
            words += [f"--{name.replace('_', '-')}"] + [str(item)] * (item is not True)
    return shlex.join(words)


def data_options(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of `DataOptions` for the flags that were given. Takes a command's `locals()`."""
    options = _given(flags, DATA_FLAGS)
    if reading := _given(flags, READING_FLAGS):
        if "missing" in reading:
            reading["missing"] = tuple(split_list(reading["missing"]))
        options["reading"] = reading
    return options


def _given(flags: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    given = {name: flags[name] for name in names if flags.get(name) not in (None, [], ())}
    return {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}
