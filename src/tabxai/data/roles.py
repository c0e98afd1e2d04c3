"""The role of each column: target, group, time, feature and so on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tabxai.core.errors import InputError, listed
from tabxai.core.wording import Note, counted
from tabxai.data.codebook import UNUSED_TYPES, Entry
from tabxai.data.names import Finder
from tabxai.data.options import DataOptions
from tabxai.data.people import person_column
from tabxai.data.reading.table import Table
from tabxai.data.reading.words import names_a_person

_TARGET_NAME = re.compile(
    r"target|outcome|class|label|diagnos|status|^result|event|death|died|^y$", re.IGNORECASE
)
_GUESSED = {
    "identifier": "identifier",
    "date": "date column",
    "free text": "free-text column",
    "constant": "constant column",
    "empty": "empty column",
    "ignore": "ignored column",
}


@dataclass(frozen=True)
class Roles:
    """Keys of the table's columns."""

    target: Any
    group: Any
    sites: Any
    time: Any
    duration: Any
    start: Any
    subgroups: list[Any]
    candidates: list[Any]  # features, unless they turn out to be unfit
    named: frozenset[str]  # the features that the user named
    needed: frozenset[str]  # features of a given model, which knows their levels as they stand
    left_out: dict[str, str]
    entries: dict[str, Entry]  # the codebook, under the table's spelling of the names


def assign_roles(
    table: Table, options: DataOptions, entries: Mapping[str, Entry], name: str, notes: list[str]
) -> Roles:
    """Find the columns that the options name. The target is None if neither the user nor the source names one."""
    keys = list(table.frame.columns)
    finder = Finder(keys, "the table" if name == "table" else name)
    asked = table.target if options.target is None else options.target
    target = None if asked is None else finder.one("target", asked)
    if options.target is None and target is not None and table.how:
        notes.append(
            Note(f"Took {str(target)!r} for the target, as the source has it.", "--target chooses another.")
        )
    group = None if options.group_column is None else finder.one("group column", options.group)
    sites = None if options.sites is None else finder.one("sites column", options.sites)
    needed = frozenset(
        str(finder.one(f"column of {who},", column)) for column, who in options.needed_by.items()
    )
    time = None if options.time is None else finder.one("time column", options.time)
    duration = None if options.duration is None else finder.one("duration column", options.duration)
    start = None if options.start is None else finder.one("start column", options.start)
    features = [
        part for key in finder.several("feature", options.features) for part in table.parts.get(key, [key])
    ]
    dropped = {
        part for key in finder.several("column to drop", options.drop) for part in table.parts.get(key, [key])
    }
    for flag, chosen in (
        ("--group", [group]),
        ("--sites", [sites]),
        ("--time", [time]),
        ("--duration", [duration]),
        ("--start", [start]),
        ("the features" if needed else "--features", features),
        ("--drop", dropped),
    ):
        if target is not None and target in chosen:
            raise InputError(f"{str(target)!r} is the target, so it cannot be in {flag} too.")
    if duration is not None and duration in (group, sites, time, start, *features):
        raise InputError(
            f"{str(duration)!r} is the duration, which is part of the outcome. It can play no other part."
        )
    if both := [key for key in features if key in dropped]:
        raise InputError(f"Both --features and --drop name {listed(both)}. Keep one of the two.")

    key_of_entry = {entry: finder.get(entry) for entry in entries}
    if absent := [entry for entry, key in key_of_entry.items() if key is None]:
        if len(absent) == len(entries):
            finder.one("codebook column", absent[0])
        notes.append(f"The codebook names columns that the table lacks: {listed(absent)}.")
    described = {str(key): entries[entry] for entry, key in key_of_entry.items() if key is not None}
    described = {
        part: described[key] for key, parts in table.parts.items() if key in described for part in parts
    } | described

    named = set(features)
    left_out = {}
    for key in keys:
        declared = described[str(key)].type if str(key) in described else ""
        if key == target or key in named:
            continue
        if key == duration:
            left_out[str(key)] = "duration"
        elif key in (group, time):
            left_out[str(key)] = "group" if key == group else "time"
        elif key in (start, sites):
            left_out[str(key)] = "start" if key == start else "sites"
        elif key in table.pairs:
            left_out[str(key)] = "split in two"
        elif key in table.ticked:
            left_out[str(key)] = "split into options"
        elif key in dropped or named:
            left_out[str(key)] = "dropped" if key in dropped else "not chosen"
        elif declared in UNUSED_TYPES and not options.verbatim:
            left_out[str(key)] = declared
    # A fitted model may depend on the order in which the user names its columns.
    ordered = features if features and options.verbatim else keys
    return Roles(
        target=target,
        group=group,
        sites=sites,
        time=time,
        duration=duration,
        start=start,
        subgroups=finder.several("subgroup column", options.subgroups),
        candidates=[key for key in ordered if key != target and str(key) not in left_out],
        named=frozenset(map(str, features)),
        needed=needed,
        left_out=left_out,
        entries=described,
    )


def likely_targets(frame: pd.DataFrame) -> list[Any]:
    named = [key for key in frame.columns if _TARGET_NAME.search(str(key))]
    return list(dict.fromkeys([*named[-3:], frame.columns[-1]]))


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    """One note for each kind of column that was left out without the user's asking."""
    notes = []
    for reason, noun in _GUESSED.items():
        if names := [name for name, why in left_out.items() if why == reason]:
            notes.append(f"Left out {counted(len(names), noun)}: {listed(names, 8)}.")
    for name, why in left_out.items():
        if why in ("group", "sites", "time"):
            notes.append(f"{name!r} is the {why} column, and no feature.")
    return notes


def people_in(frame: pd.DataFrame, roles: Roles, notes: list[str]) -> tuple[str, ...]:
    """Where no groups are inferred or given, the columns that name people who have several rows. Each gets a note."""
    if roles.group is not None:
        return ()
    named = [key for key in frame.columns if names_a_person(str(key)) and key != roles.target]
    people = {str(key): "" for key in named if 1 < frame[key].nunique() < frame[key].count()}
    if not people and (key_and_witness := person_column(frame, roles.target)):
        people[key_and_witness[0]] = (
            f" It behaves like a person's number: rows that share a value agree in {key_and_witness[1]!r}, and rows with "
            "neighbouring values do not."
        )
    table = frame.rename(columns=str)
    for name, why in people.items():
        notes.append(
            Note(
                f"{name!r} has {table[name].nunique():,} values in {table[name].count():,} rows.{why}",
                f"If these are patients, use --group {name!r}, "
                "or the same patient will be in the training and the test rows.",
            )
        )
    return tuple(people)


def identifier_of(frame: pd.DataFrame, roles: Roles, left_out: Mapping[str, str]) -> Any:
    """The column that best tells whose row it is, if any."""
    named = [key for key in frame.columns if str(key) in left_out and names_a_person(str(key))]
    guessed = [key for key in frame.columns if left_out.get(str(key)) == "identifier"]
    return next(iter([*named, *guessed, roles.group]))
