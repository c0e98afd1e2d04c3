"""Patients and their lines of measurements, matched up. The measured cells are not typed yet."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.wording import Note, counted
from tabxai.data.follow_up import time_unit
from tabxai.data.levels import levels_of
from tabxai.data.missing_codes import find_codes, without_codes
from tabxai.data.names import Finder
from tabxai.data.options import DataOptions
from tabxai.data.reading import read_source
from tabxai.data.reading.columns import Typer
from tabxai.data.reading.frames import typed_later
from tabxai.data.reading.table import ReadOptions, Table, Wanted, fold
from tabxai.data.reading.words import words_of
from tabxai.data.time_columns import times_of

_MINUTES = re.compile(r"\b(minutes?|mins?)\b")


@dataclass(frozen=True, eq=False)
class Records:
    """The patients are in the order of their names, so that the order of the lines changes nothing."""

    patients: Table  # a row each
    sources: Array  # per patient, the row in the table of patients, or with visits the patient's own position
    group: Any  # keys of `patients`
    duration: Any
    start: Any  # None unless the duration is a date
    began: Array | None  # days since 1970
    durations: Array  # infinite without follow-up
    lines: Table  # without the columns of the patient, the time and the outcome
    owners: Array  # per line, the patient's position, or −1
    times: Array  # per line
    unit: str  # of time, if it is known
    has_visits: bool  # the patients are known from their lines alone

    def is_at_risk(self, landmark: float) -> Array:
        """Whether each patient is at risk. One with no visit yet is not, as that would bring immortal time bias."""
        is_at_risk = ~(self.durations <= landmark)
        if self.has_visits:
            is_at_risk &= (
                np.bincount(
                    self.owners[(self.times <= landmark) & (self.owners >= 0)], minlength=len(is_at_risk)
                )
                > 0
            )
        return is_at_risk

    def used_lines(self, landmarks: Collection[float]) -> Array:
        """The lines up to each patient's last landmark, sorted by patient and time. Later ones must not be learnt from."""
        until = np.full(len(self.durations) + 1, -np.inf)
        for landmark in sorted(landmarks):
            until[:-1][self.is_at_risk(landmark)] = landmark
        used = np.flatnonzero(self.times <= until[self.owners])
        owners, times = self.owners[used], self.times[used]
        steps = np.diff(owners)
        if ((steps > 0) | ((steps == 0) & (np.diff(times) >= 0))).all():
            return used
        ranks, distinct = pd.factorize(times, sort=True)
        return used[np.argsort(owners * len(distinct) + ranks)]


def read_lines(source: Any, options: DataOptions) -> Table:
    """A file of visits or measurements, in which only the patient has a type."""
    wanted: dict[str, Wanted] = {fold(options.group): "exact"}
    return read_source(
        source,
        replace(
            ReadOptions.of(options.reading),
            wanted=wanted,
            needed=(str(options.when),),
            padded=frozenset(map(fold, [options.when, options.target, options.duration, options.start])),
            is_long=True,
        ),
    )


def of_visits(visits: Table, options: DataOptions, name: str, notes: list[str]) -> Records:
    """From a table with a row for each visit."""
    finder = Finder(list(visits.frame.columns), name)
    group, when = finder.one("group column", options.group), finder.one("time column", options.when)
    named = {"target": options.target, "duration column": options.duration, "start column": options.start}
    keys = [finder.one(what, column) for what, column in named.items() if column is not None]
    if len({group, when, *keys}) < 2 + len(keys):
        raise InputError(
            "--group, --when, --target, --duration and --start must each name a column of its own."
        )
    visits = _typed(visits, [when, *keys], options, notes)
    owners, labels = levels_of(visits.frame[group], sort=True)
    if not labels:
        raise InputError(f"{str(group)!r} is empty in {name}. Name the patient's column with --group.")
    frame = pd.DataFrame(
        {group: labels} | {key: _per_patient(visits.frame[key], owners, labels) for key in keys}
    )
    units = {key: unit for key, unit in visits.units.items() if key in keys}
    patients = Table(
        frame, how=visits.how, open_dates=visits.open_dates, units=units, container=visits.container
    )
    lines = _without(visits, [group, *keys])
    records = _matched(patients, np.arange(len(labels)), lines, when, owners, options, notes)
    _say(notes, "Left out {} with no patient.", int((owners < 0).sum()), "line")
    return replace(records, has_visits=True)


def of_measurements(
    patients: Table, measurements: Table, options: DataOptions, name: str, notes: list[str]
) -> Records:
    """From a table with a row for each patient, and the lines of a second file."""
    ids = patients.frame[Finder(list(patients.frame.columns), name).one("group column", options.group)]
    places, labels = levels_of(ids, sort=True)
    if (places < 0).any() or len(labels) < len(places):
        fault = (
            "is missing in some rows"
            if (places < 0).any()
            else f"repeats {listed(ids[ids.duplicated()].unique(), 3)}"
        )
        raise InputError(
            f"With --measurements, {name} must have one row for each patient, but {str(ids.name)!r} {fault}. "
            "Mend those rows. For a table with a row for each visit, leave --measurements out."
        )
    finder = Finder(list(measurements.frame.columns), file_name(options.measurements))
    group, when = finder.one("group column", options.group), finder.one("time column", options.when)
    codes, theirs = levels_of(measurements.frame[group])
    known = {fold(label): at for at, label in enumerate(labels)} | {
        str(label): at for at, label in enumerate(labels)
    }
    owners = np.array([*(known.get(str(label), known.get(fold(label), -1)) for label in theirs), -1])[codes]
    order = np.argsort(places)
    in_order = replace(
        patients,
        frame=patients.frame.iloc[order].reset_index(drop=True),
        lines=None if patients.lines is None else patients.lines[order],
        index=None,
    )
    lines = _without(_typed(measurements, [when], options, notes), [group])
    return _matched(in_order, order, lines, when, owners, options, notes)


def say_unmatched(parts: list[Records], options: DataOptions, notes: list[str]) -> None:
    """Count the lines that belong to no patient, in the training table or the test table."""
    is_unmatched = np.all([records.owners < 0 for records in parts], axis=0)
    if is_unmatched.all():
        ids = parts[0].patients.frame[parts[0].group]
        raise InputError(
            f"No line of {file_name(options.measurements)} is about a patient of the table, whose {str(ids.name)!r} "
            f"holds {listed(ids, 3)}. Name the patients alike in both."
        )
    _say(notes, "Left out {} of measurements with no patient in the table.", int(is_unmatched.sum()), "line")


def file_name(source: Any) -> str:
    return Path(source).name if isinstance(source, str | Path) else "the measurements"


def _say(notes: list[str], sentence: str, count: int, noun: str) -> None:
    if count:
        notes.append(Note(sentence).detailed(f"some {noun}s", counted(count, noun)))


def _without(table: Table, keys: list[Any]) -> Table:
    return replace(table, frame=table.frame.drop(columns=keys))


def _typed(table: Table, keys: list[Any], options: DataOptions, notes: list[str]) -> Table:
    wanted: dict[str, Wanted] = {fold(options.target): "exact"} if options.task == "classification" else {}
    reading = replace(ReadOptions.of(options.reading), wanted=wanted, padded=frozenset(map(fold, keys)))
    typer, frame = Typer(reading, table.marks, table.lines), table.frame.copy(deep=False)
    for key in keys:
        frame[key] = typed_later(key, frame[key], typer)
    notes += typer.changes.notes()
    return replace(
        table, frame=frame, open_dates=typer.open_dates, units=table.units | typer.quantities.units
    )


def _per_patient(values: pd.Series, owners: Array, labels: list[Any]) -> pd.Series:
    """Each patient's single value of a column, which some of the rows may leave empty."""
    by_patient = values[owners >= 0].groupby(owners[owners >= 0])
    if len(changing := np.flatnonzero(by_patient.nunique() > 1)):
        raise InputError(
            f"{str(values.name)!r} differs between the rows of {counted(len(changing), 'patient')}, such as "
            f"{labels[changing[0]]!r}. With --when, a patient has one outcome and one start, from which all times count. "
            "Give each row the patient's final value, or leave the cell empty."
        )
    return by_patient.first()


def _matched(
    patients: Table,
    sources: Array,
    lines: Table,
    when: Any,
    owners: Array,
    options: DataOptions,
    notes: list[str],
) -> Records:
    finder = Finder(list(patients.frame.columns), "the table")
    start = None if options.start is None else finder.one("start column", options.start)
    duration = None if options.duration is None else finder.one("duration column", options.duration)
    began = None if start is None else _start_days(patients, start, options)
    times, unit = _since_start(
        lines, when, None if began is None else np.append(began, np.nan)[owners], options
    )
    durations = np.full(len(sources), np.inf)
    if duration is not None:
        frame = patients.frame
        if options.safeguards:
            frame = without_codes(frame, find_codes(frame, [duration], np.ones(len(frame), bool), {}), notes)
        durations, theirs = _since_start(replace(patients, frame=frame), duration, began, options)
        if unit and theirs and unit != theirs:
            raise InputError(
                f"The times in {str(when)!r} are in {unit}, and those in {str(duration)!r} in {theirs}. "
                "Give both in one unit."
            )
        unit = unit or theirs
        _say(
            notes,
            "Left out {} from after the outcome or the end of follow-up.",
            int((times > np.append(durations, np.inf)[owners]).sum()),
            "line",
        )
    _say(
        notes,
        f"Left out {{}} with no time{'' if start is None else ' or start'}.",
        int((~np.isfinite(times) & (owners >= 0)).sum()),
        "line",
    )
    is_dated = duration is not None and patients.frame[duration].dtype.kind not in "fiu"
    return Records(
        patients=patients if start is None or is_dated else _without(patients, [start]),
        start=start if is_dated else None,
        began=began,
        sources=sources,
        group=finder.one("group column", options.group),
        duration=duration,
        durations=durations,
        lines=_without(lines, [when]),
        owners=owners,
        times=np.where(np.isfinite(times), times, np.nan),
        unit=unit,
        has_visits=False,
    )


def _start_days(patients: Table, start: Any, options: DataOptions) -> Array:
    values = patients.frame[start]
    if values.dtype.kind in "fiu":
        raise InputError(
            f"With --start, {str(start)!r} must hold dates, such as 2024-01-31; got {listed(values.dropna().unique()[:3])}. "
            "If the times already count from each patient's start, leave --start out."
        )
    return times_of(values, patients, options)


def _since_start(table: Table, key: Any, began: Array | None, options: DataOptions) -> tuple[Array, str]:
    """A column of times as numbers, and their unit if it is known."""
    values, name = table.frame[key], str(key)
    times = times_of(values, table, options)
    if values.dtype.kind in "fiu":
        stated = table.units.get(name) or name
        return times, "minutes" if _MINUTES.search(words_of(stated)) else time_unit(stated)
    if began is None:
        raise InputError(f"{name!r} holds dates. Name the column with each patient's first day as --start.")
    # Days since 1970 lose their last bits, by which a result exactly at a landmark could fall after it.
    return np.round((times - began) * 86_400, 3) / 86_400, "days"
