"""Feature selection, from a table to a folder."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from tabxai.core.errors import InputError
from tabxai.data.dataset import Dataset
from tabxai.data.follow_up import unheeded_follow_up
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.report.selection.document import selection_document
from tabxai.report.writers.terminal import tell
from tabxai.report.writing import write_document
from tabxai.results.store import folder
from tabxai.results.store.folder import Manifest
from tabxai.selection.account import KIND, account_of
from tabxai.study.out_of_fold import selection_costs
from tabxai.study.plan.inputs import data_hash
from tabxai.study.plan.versions import versions


def select(
    source: str,
    data_options: Mapping[str, Any],
    parameters: Callable[[tuple[str, ...]], dict[str, Any]],
    *,
    folds: int | None,
    command: str,
    out: Path | None,
    overwrite: bool,
    progress: Callable[[str], None],
) -> tuple[Manifest, dict[str, pd.DataFrame]]:
    """The manifest and the tables. `parameters` gives those of OFEE for the names of the features."""
    earlier = None if out is None else folder.check_destination(out, KIND)
    dataset = load_dataset(source, DataOptions.of(data_options), test=data_options.get("test"))
    origin = {"command": command, "data_hash": data_hash(dataset)}
    if earlier and not overwrite and any(earlier[key] != value for key, value in origin.items()):
        raise InputError(f"{out} holds another selection. Give --out another folder, or add --overwrite.")
    say_notes(dataset)
    with threadpool_limits(1):
        account = account_of(dataset, parameters(dataset.schema.names), folds=folds, progress=progress)
        progress("Trying the chosen features in a regression and a forest")
        costs = selection_costs(
            dataset, account.splits, account.sets, account.facts["parameters"]["random_state"]
        )
    _note(account.facts["notes"][len(dataset.notes) :])
    return account.facts | origin | {"versions": versions()}, account.tables | {"costs": costs}


def store_selection(out: Path, manifest: Manifest, tables: Mapping[str, pd.DataFrame]) -> None:
    folder.write_folder(out, manifest, tables, kind=KIND)
    write_document(selection_document(manifest, tables), out / folder.REPORT)


def say_notes(dataset: Dataset) -> None:
    _note([*dataset.notes, *filter(None, [" ".join(unheeded_follow_up(dataset) or ())])])


def _note(notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"Note: {note}", style="yellow")
