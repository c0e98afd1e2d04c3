"""From a source and the user's options to a data set."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, listed
from tabxai.core.schema import Schema
from tabxai.core.wording import Note, as_note, counted
from tabxai.data.builtin import is_built_in
from tabxai.data.codebook import Entry, read_codebook
from tabxai.data.dataset import Dataset
from tabxai.data.features import LARGEST, Features, make_features, verbatim_features
from tabxai.data.follow_up import check_follow_up, survival_target
from tabxai.data.joining import check_units, check_unrepeated, joined, matched
from tabxai.data.levels import subgroups_of
from tabxai.data.missing_codes import check_no_new_codes, find_codes, without_codes
from tabxai.data.names import match_key
from tabxai.data.options import DataOptions
from tabxai.data.pairs import with_pairs_split
from tabxai.data.patients import infer_groups, numbered, with_person_found
from tabxai.data.reading import read_source
from tabxai.data.reading.table import Blanking, ReadOptions, Table, Wanted, fold
from tabxai.data.reading.words import DASHES, names_a_person
from tabxai.data.repeated.signs import unheeded_visits
from tabxai.data.roles import Roles, assign_roles, identifier_of, left_out_notes, likely_targets, people_in
from tabxai.data.sites import with_coinciding_parted, with_sites, with_sites_recognised
from tabxai.data.target import Target, make_target
from tabxai.data.ticked import with_options_split
from tabxai.data.time_columns import durations_of, times_of
from tabxai.tasks import Regression


def load_dataset(source: Any, options: DataOptions, *, test: Any = None, name: str | None = None) -> Dataset:
    """The data set in `source` (a path, DataFrame, built-in name or openml:ID), and in `test` if given."""
    entries = {} if options.codebook is None else read_codebook(options.codebook)
    table = open_table(source, options, entries)
    other = None if test is None else open_table(test, options, entries, table)
    options = with_sites_recognised(options, table.frame)
    dataset = checked_dataset(table, options, entries, name=name or name_of(source), test=other)
    if options.safeguards and (evidence := unheeded_visits(dataset)):
        raise InputError(evidence)
    return dataset


def checked_dataset(
    table: Table, options: DataOptions, entries: Mapping[str, Entry], *, name: str, test: Table | None
) -> Dataset:
    """The data set in tables that are already read, unless they show a mistake that would spoil a run."""
    dataset = make_dataset(table, options, entries, name=name, test=test)
    check_follow_up(dataset, options, entries)
    _check_test_codes(dataset, options, entries)
    if options.safeguards and dataset.is_test is not None and dataset.inferred is None:
        dataset = with_coinciding_parted(dataset, dataset.is_test, "Both tables have")
    return with_sites(dataset, options)


def _check_test_codes(data: Dataset, options: DataOptions, entries: Mapping[str, Entry]) -> None:
    if data.is_test is None or data.table is None or options.verbatim or not options.safeguards:
        return
    details = {fold(name): entry.details for name, entry in entries.items()}
    used = {*data.schema.names, *(name for name, why in data.left_out.items() if why == "duration")}
    used |= {data.target} if isinstance(data.task, Regression) else set()
    for key, column in data.table.items():
        if str(key) in used and column.dtype.kind in "fiu":
            values, limits = column.to_numpy(dtype=np.float64, na_value=np.nan), details.get(fold(key), {})
            training, tested = values[~data.is_test], values[data.is_test]
            check_no_new_codes(
                str(key), training, tested, limits.get("low"), limits.get("high"), "the test table"
            )


def name_of(source: Any) -> str:
    if not isinstance(source, str | Path):
        return "table"
    if is_built_in(source) or str(source).startswith("openml:"):
        return str(source)
    return Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", str(source), flags=re.IGNORECASE)).stem


def open_table(
    source: Any, options: DataOptions, entries: Mapping[str, Entry], training: Table | None = None
) -> Table:
    """Read the source, with the types that the options call for. A test table follows its `training` table."""
    wanted = {} if training is None else _types_of(training, options.target)
    if not options.verbatim:
        declared: dict[str, Wanted] = {"number": "number", "category": "exact"}
        wanted |= {
            fold(name): declared[entry.type] for name, entry in entries.items() if entry.type in declared
        }
    if options.group_column is not None and wanted.get(fold(options.group)) != "text":
        wanted[fold(options.group)] = "exact"
    if options.sites is not None and wanted.get(fold(options.sites)) != "text":
        wanted[fold(options.sites)] = "exact"
    needed = () if options.target is None else (str(options.target),)
    if needed and options.task == "classification":
        wanted.setdefault(fold(options.target), "exact")
    texts = (
        ()
        if training is None
        else (values for _, values in training.frame.items() if values.dtype.kind == "O")
    )
    reading = replace(
        ReadOptions.of(options.reading),
        wanted=wanted,
        limit_rules={fold(name): entry.beyond_limit for name, entry in entries.items() if entry.beyond_limit},
        results=frozenset(fold(values.name) for values in texts if values.isin(DASHES).any()),
        needed=needed,
        padded=frozenset(map(fold, [options.target, options.time, options.duration, options.start])),
        verbatim=options.verbatim,
    )
    table = read_source(source, reading)
    typed = [name for name, entry in entries.items() if entry.type not in ("", "number")]
    whole = set(
        map(fold, [options.target, options.group, options.sites, options.time, options.duration, *typed])
    )
    if options.verbatim:
        return table
    table = with_pairs_split(table, whole, reading.missing, training)
    return with_options_split(table, whole, training) if options.safeguards else table


def _types_of(training: Table, target: Any) -> dict[str, Wanted]:
    """The training table's types, for reading the test table. A small one could be typed otherwise by chance."""
    like: dict[str, Wanted] = {}
    for name, dtype in training.frame.dtypes.items():
        if isinstance(dtype, pd.StringDtype) and name not in training.open_dates:
            like[fold(name)] = "text"
        elif dtype.kind in "fiu" and fold(name) != fold(target) and training.frame[name].notna().any():
            like[fold(name)] = "number"
    return like


def make_dataset(
    table: Table, options: DataOptions, entries: Mapping[str, Entry], *, name: str, test: Table | None = None
) -> Dataset:
    """The data set in tables that are already read."""
    notes = list(table.notes)
    roles = assign_roles(table, options, entries, name, notes)
    if roles.target is None:
        raise InputError(
            f"Name the column to predict with --target, perhaps {listed(likely_targets(table.frame))}. "
            f"The columns are {listed(table.frame.columns)}."
        )

    # Put the test table under the training table.
    frame, test_frame = table.frame, None
    tables = [table] if test is None else [table, test]
    if test is not None:
        notes += [_of_test_table(as_note(note)) for note in test.notes]
        test_frame = matched(test.frame, table.frame)
        frame = joined(table.frame, test_frame, verbatim=set(roles.candidates if options.verbatim else ()))
        outcome_keys = (roles.target, roles.duration, roles.start)
        _check_present(
            test_frame, [key for key in (*outcome_keys, roles.sites, *roles.subgroups) if key is not None]
        )
    is_test = np.arange(len(frame)) >= len(table.frame)
    codes = missing_codes_of(frame, ~is_test, roles, options)
    frame = without_codes(frame, codes, notes)

    # Drop the rows without a target or a time, and encode the target.
    times = None if roles.time is None or test is not None else times_of(frame[roles.time], table, options)
    with _saying_what_was_missing(roles.target, notes):
        is_kept = _usable_rows(frame[roles.target], times, is_test, roles, notes)
        if not is_kept.all():
            frame, is_test = frame[is_kept].reset_index(drop=True), is_test[is_kept]
        target = _target(frame, ~is_test, roles, table, options, notes)

    # Encode the features. A patient's number is found first, so that it does not become one.
    infers, person = options.safeguards and options.group is None, None
    if infers:
        roles, person = with_person_found(frame, roles, is_test, keep_features=options.verbatim)
    if options.verbatim:
        features = _fitted_model_features(table.frame, test_frame, is_kept, roles, options)
    else:
        features = make_features(
            frame[roles.candidates],
            ~is_test,
            source=table,
            entries=roles.entries,
            named=roles.named,
            unpooled=roles.needed,
            text_as=options.text_as,
            safeguards=options.safeguards,
        )
        if test_frame is not None:
            _check_present(test_frame, list(features.schema.names))
    left_out = roles.left_out | features.left_out
    column_notes = left_out_notes(left_out)
    if not len(features.schema):
        raise InputError(" ".join([f"No column of {name} is left to predict from.", *column_notes]))
    if test is not None:
        _check_names_and_units(table, test, roles, features.schema)

    # Find which rows belong to one patient.
    people = () if infers else people_in(frame, roles, column_notes)
    inferred = infer_groups(frame, features.X, person, is_test, column_notes) if infers else None
    identifier = identifier_of(frame, roles, left_out)
    groups = None if roles.group is None else _groups(frame[roles.group], notes)

    row_labels = _labels_of(table) if test is None else _labels_of(table).append(_labels_of(test))
    categories = {key for key, entry in roles.entries.items() if entry.type == "category"}
    of_target = roles.entries.get(str(roles.target), Entry()).details
    return Dataset(
        name=name,
        target=str(roles.target),
        target_label=of_target.get("label", ""),
        target_unit=of_target.get("unit") or table.units.get(str(roles.target), ""),
        schema=replace(features.schema, container=table.container),
        task=target.task,
        told_task=options.task,
        X=features.X,
        y=target.y,
        row_numbers=np.concatenate([np.arange(len(part.frame)) for part in tables])[is_kept],
        row_labels=row_labels[is_kept],
        row_lines=np.concatenate([_lines_of(part) for part in tables])[is_kept],
        identifiers=None if identifier is None else frame[identifier],
        people=people,
        n_read=len(is_kept),
        groups=inferred.groups if inferred else groups,
        group_column=inferred.column if inferred else roles.group,
        inferred=inferred,
        time_column=roles.time,
        times=None if times is None else times[is_kept],
        is_test=None if test is None else is_test,
        subgroups={
            str(key): subgroups_of(frame[key], is_category=key in categories) for key in roles.subgroups
        },
        feature_groups={
            key: entry.feature_group
            for key, entry in roles.entries.items()
            if entry.feature_group and key in features.schema.names
        },
        truth=_truth(table, features.schema, str(roles.target)),
        units=dict(table.units),
        pairs=dict(table.pairs),
        ticked=dict(table.ticked),
        missing_codes=codes,
        notes=(*notes, *column_notes, *features.notes),
        pooled=target.pooled,
        left_out=left_out,
        table=frame,
    )


def _target(
    frame: pd.DataFrame,
    is_training: Array,
    roles: Roles,
    table: Table,
    options: DataOptions,
    notes: list[str],
) -> Target:
    if roles.duration is not None:
        durations, starts, unit = durations_of(frame, roles, table, options, notes)
        return survival_target(frame[roles.target], durations, starts, unit, is_training, options, notes)
    is_category = roles.entries.get(str(roles.target), Entry()).type == "category"
    task = options.task or ("classification" if is_category else None)
    return make_target(frame[roles.target], is_training, positive=options.positive, task=task, notes=notes)


def _fitted_model_features(
    training: pd.DataFrame, test: pd.DataFrame | None, is_kept: Array, roles: Roles, options: DataOptions
) -> Features:
    """Encode the kept rows of the tables as they were read, since joining them may change a column's type."""
    if test is not None:
        _check_present(test, roles.candidates)
        test = test[is_kept[len(training) :]][roles.candidates]
    training = training[is_kept[: len(training)]][roles.candidates]
    return verbatim_features(training, test, roles.entries, options.categories)


def _check_names_and_units(table: Table, test: Table, roles: Roles, schema: Schema) -> None:
    """Refuse a test table that repeats a needed column's name, or has it in another unit."""
    check_unrepeated(
        test, [str(roles.target), *schema.names, *table.parts], table.frame.columns, "the test table"
    )
    used = (str(roles.target), str(roles.duration), *schema.names)
    check_units(
        table, test, [name for name in used if "unit" not in roles.entries.get(name, Entry()).details]
    )


def missing_codes_of(
    frame: pd.DataFrame, is_training: Array, roles: Roles, options: DataOptions
) -> dict[str, list[float]]:
    """The missing codes by column. A fitted model's table and a target of declared classes or events are not searched."""
    if options.verbatim or not options.safeguards:
        return {}
    keys = [*roles.candidates, *roles.subgroups, roles.duration]
    is_category = roles.entries.get(str(roles.target), Entry()).type == "category"
    if not (is_category or options.task == "classification" or roles.duration is not None):
        keys.append(roles.target)
    measured = [key for key in keys if key is not None and not names_a_person(str(key))]
    codes = find_codes(frame, measured, is_training, roles.entries)
    positive = {match_key(part) for item in options.positive for part in str(item).split(",")}
    if positive & set(codes.get(str(roles.target), ())):
        del codes[str(roles.target)]
    return codes


def _of_test_table(note: Note) -> Note:
    marked = type(note)(f"Test table: {note.fact}", note.advice, in_full=f"Test table: {note.in_full}")
    if isinstance(note, Blanking) and isinstance(marked, Blanking):
        marked.columns = note.columns
    return marked


def _labels_of(table: Table) -> pd.Index:
    return table.frame.index if table.index is None else table.index


def _lines_of(table: Table) -> Array:
    return np.full(len(table.frame), np.nan) if table.lines is None else table.lines.astype(np.float64)


@contextmanager
def _saying_what_was_missing(target: Any, notes: list[str]) -> Iterator[None]:
    """Add to an error the notes on target cells that were read as missing. They may be its cause, and would be lost."""
    try:
        yield
    except InputError as error:
        causes = [note for note in notes if isinstance(note, Blanking) and str(target) in note.columns]
        if not causes:
            raise
        raise InputError(
            " ".join([str(error), *causes, "If those cells are a class, give it a name."])
        ) from None


def _check_present(test: pd.DataFrame, keys: list[Any]) -> None:
    if absent := [key for key in keys if key not in test.columns]:
        raise InputError(
            f"The test table lacks {listed(absent)}; it has {listed(test.columns)}. "
            "Give the columns the training table's names, or leave them out with --drop."
        )


def _usable_rows(
    target: pd.Series, times: Array | None, is_test: Array, roles: Roles, notes: list[str]
) -> Array:
    is_kept = target.notna().to_numpy()
    if target.dtype.kind == "f":
        is_kept = np.abs(target.to_numpy(dtype=np.float64, na_value=np.nan)) <= LARGEST
    for side, rows in (("", ~is_test), (" of the test table", is_test)):
        if rows.any() and not is_kept[rows].any():
            raise InputError(f"The target {str(roles.target)!r} is missing in every row{side}.")
    if dropped := int((~is_kept).sum()):
        notes.append(f"Dropped {counted(dropped, 'row')} with no value for the target {str(roles.target)!r}.")
    if times is not None and (dropped := int((is_kept & np.isnan(times)).sum())):
        notes.append(f"Dropped {counted(dropped, 'row')} with no value for the time {str(roles.time)!r}.")
        is_kept = is_kept & ~np.isnan(times)
    return is_kept


def _groups(values: pd.Series, notes: list[str]) -> Array:
    if unknown := int(values.isna().sum()):
        note = Note("{}; each is a group of its own.")
        lacks = f"{str(values.name)!r} is missing in"
        notes.append(note.detailed(f"{lacks} some rows", f"{lacks} {counted(unknown, 'row')}"))
    return numbered(values)


@dataclass(frozen=True)
class _Truth:
    """A table's true attributions as a function of encoded rows. A class, so that it can be pickled."""

    of_frame: Callable[[pd.DataFrame], pd.DataFrame]
    schema: Schema
    others: Mapping[str, Any]  # columns that are no features stand at one row's values

    def __call__(self, rows: Rows) -> Array:
        frame = self.schema.decode(rows)
        for name, dtype in frame.dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype):
                frame[name] = frame[name].astype(object).infer_objects()
        attributions = self.of_frame(frame.assign(**self.others))
        return attributions[list(self.schema.names)].to_numpy(dtype=np.float64)


def _truth(table: Table, schema: Schema, target: str) -> _Truth | None:
    if table.truth is None or target != table.target:
        return None
    others = [name for name in table.frame.columns if name != target and name not in schema.names]
    return _Truth(table.truth, schema, {name: table.frame[name].iloc[0] for name in others})
