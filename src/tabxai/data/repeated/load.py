"""From visits, or patients and their measurements, to a data set with a row for each patient and landmark."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.rounding import roundest
from tabxai.core.summaries import LANDMARK
from tabxai.core.wording import Note, as_note, counted, joined
from tabxai.data.codebook import Entry, read_codebook
from tabxai.data.dataset import Dataset
from tabxai.data.load import checked_dataset, name_of, open_table
from tabxai.data.options import DataOptions
from tabxai.data.reading.table import Table
from tabxai.data.repeated.landmarks import Landmarks
from tabxai.data.repeated.records import Records, of_measurements, of_visits, read_lines, say_unmatched
from tabxai.data.repeated.selection import (
    by_folded_name,
    flat_codebook,
    flat_options,
    is_for_given_model,
    learn_tests,
    summaries_of,
)
from tabxai.data.repeated.stacking import History, Stacked, read_as_trained, stacked
from tabxai.data.repeated.timeline import Timeline


class Flattened(NamedTuple):
    """A plain table, with the options and the codebook that go with it."""

    parts: list[Stacked]  # of the training table, and of any test table
    records: list[Records]
    timeline: Timeline
    options: DataOptions
    entries: dict[str, Entry]

    @property
    def test(self) -> Table | None:
        return self.parts[1].table if self.parts[1:] else None


def load_landmarks(
    source: Any, options: DataOptions, *, test: Any = None, name: str | None = None
) -> Dataset:
    """All landmarks' rows, with each patient as a group."""
    name = name or name_of(source)
    flat = flattened(source, options, test, name)
    data = checked_dataset(flat.parts[0].table, flat.options, flat.entries, name=name, test=flat.test)
    return with_landmarks(data, flat)


def flattened(source: Any, options: DataOptions, test: Any, name: str) -> Flattened:
    entries = {} if options.codebook is None else read_codebook(options.codebook)
    by_name = by_folded_name(entries)
    notes: list[list[str]] = [[], []]
    records = _records(source, test, options, entries, name, notes)
    landmarks = landmarks_of(options) or _default_landmark(records[0], options, notes[0])
    history, chosen, entries = learn_tests(records[0], landmarks, options, entries, notes[0])
    timeline = Timeline(
        group=str(records[0].group),
        when=str(options.when),
        start=None if options.start is None else str(options.start),
        duration=None if options.duration is None else str(records[0].duration),
        unit=records[0].unit,
        landmarks=landmarks,
        measured=tuple(history),
    )
    histories = [
        history,
        *(
            read_as_trained(table_records, timeline, options, by_name, "the test table", notes[1])
            for table_records in records[1:]
        ),
    ]
    parts = []
    for table_records, history, table_notes in zip(records, histories, notes, strict=False):
        _say_who_counts(table_records, history, timeline, table_notes)
        part = stacked(
            table_records, dict.fromkeys(landmarks, history), with_plain_names=is_for_given_model(options)
        )
        parts.append(replace(part, table=replace(part.table, notes=table_notes)))
    notes[0] += _method(timeline, options)
    return Flattened(
        parts,
        records,
        timeline,
        flat_options(chosen, timeline, records[0].start),
        flat_codebook(entries, timeline, options),
    )


def with_landmarks(data: Dataset, flat: Flattened) -> Dataset:
    """Add each row's landmark and its patient's source row to the data set that was made of the flat table."""
    rows = data.row_numbers + (0 if data.is_test is None else data.is_test * len(flat.parts[0].patients))
    sources = np.concatenate(
        [records.sources[part.patients] for records, part in zip(flat.records, flat.parts, strict=True)]
    )
    landmarks = Landmarks(
        flat.timeline,
        np.concatenate([part.landmarks for part in flat.parts]),
        {
            name: np.concatenate([part.recording[name] for part in flat.parts])
            for name in flat.parts[0].recording
        },
    )
    return replace(
        data,
        landmarks=landmarks.take(rows),
        row_numbers=sources[rows],
        left_out={name: why for name, why in data.left_out.items() if name != LANDMARK},
    )


def at_landmark(data: Dataset, landmark: float, name: str) -> tuple[Dataset, Array]:
    """The data set of one landmark, and the positions of its rows among those of all."""
    assert data.landmarks is not None
    rows = np.flatnonzero(data.landmarks.times == landmark)
    return replace(data.only(rows), name=name, n_read=len(rows)), rows


def landmarks_of(options: DataOptions) -> tuple[float, ...]:
    parts = [part for item in options.landmark for part in str(item).split(",")]
    landmarks = pd.to_numeric(pd.Series(parts, dtype=object), errors="coerce").astype(float)
    if not np.isfinite(landmarks).all():
        raise InputError(
            f"landmark must be times in the unit of --when, or days since --start, such as 365; got {listed(parts)}."
        )
    return tuple(sorted(set(landmarks)))


def _records(
    source: Any,
    test: Any,
    options: DataOptions,
    entries: Mapping[str, Entry],
    name: str,
    notes: list[list[str]],
) -> list[Records]:
    sources = {name: source} | ({} if test is None else {"the test table": test})
    records: list[Records] = []
    if options.measurements is None:
        for (where, table_source), table_notes in zip(sources.items(), notes, strict=False):
            visits = read_lines(table_source, options)
            table_notes += visits.notes
            records.append(of_visits(visits, options, where, table_notes))
        return records
    lines = read_lines(options.measurements, options)
    for (where, table_source), table_notes in zip(sources.items(), notes, strict=False):
        patients = open_table(table_source, options, entries, records[0].patients if records else None)
        table_notes += patients.notes
        records.append(of_measurements(patients, lines, options, where, table_notes))
    notes[0] += [
        Note(f"Measurements: {note.fact}", note.advice, in_full=f"Measurements: {note.in_full}")
        for note in map(as_note, lines.notes)
    ]
    say_unmatched(records, options, notes[0])
    return records


def _default_landmark(records: Records, options: DataOptions, notes: list[str]) -> tuple[float, ...]:
    """A round time near the median measurement, but early enough that at least half of the patients are still at risk."""
    times = records.times[(records.owners >= 0) & (records.times > 0)]
    middle = np.fmin(np.median(times) if len(times) else 0, 0.8 * np.nanmedian(records.durations))
    landmark = float(roundest(np.array([0.8 * middle]), np.array([1.2 * middle]))[0])
    words = f"{landmark:g} {records.unit}".strip()
    notes.append(
        Note(
            f"The landmark is {words}, which was chosen by the median of {str(options.when)!r}.",
            "Give the times at which you would predict as --landmark.",
        )
    )
    return (landmark,)


def _say_who_counts(records: Records, history: History, timeline: Timeline, notes: list[str]) -> None:
    for landmark in timeline.landmarks:
        is_at_risk, has_ended = records.is_at_risk(landmark), records.durations <= landmark
        is_measured, is_recent = np.zeros((2, len(is_at_risk)), dtype=bool)
        for past in (series.until(landmark) for series in history.values()):
            is_measured[past.patients] = True
            is_recent[past.patients[past.times >= landmark / 2]] = True
        when = timeline.in_words(landmark)
        if not (is_at_risk & is_measured).any():
            lacking = (
                "has a measurement by" if is_at_risk.any() or not has_ended.all() else "is still at risk at"
            )
            raise InputError(
                f"No patient {lacking} {when}. The times in {timeline.when!r} run from "
                f"{np.nanmin(records.times):g} to {np.nanmax(records.times):g}. Give a --landmark among them."
            )
        counts = {
            "had had the outcome or left follow-up": has_ended.sum(),
            "had no visit yet": (~is_at_risk & ~has_ended).sum(),
            "of those at risk had no measurement yet, and all their tests are missing": (
                is_at_risk & ~is_measured
            ).sum(),
        }
        if records.duration is None and landmark > 0:
            quiet = f"were last measured before {timeline.in_words(landmark / 2)}, and may have left or had the outcome"
            counts[quiet] = (is_measured & ~is_recent).sum()
        fact = f"At {when}, {is_at_risk.sum():,} of {counted(len(is_at_risk), 'patient')} count"
        details = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
        notes.append(Note(f"{fact}.", in_full=f"{fact}{details}."))


def _method(timeline: Timeline, options: DataOptions) -> list[str]:
    tests = [test.name for test in timeline.measured if test.changes]
    notes = []
    if tests and is_for_given_model(options):
        notes.append("The model gets each test's last value by the landmark, or the summary that it names.")
    elif tests:
        notes.append(
            f"Each repeated measurement ({listed(tests, 5)}) is one feature, made of these summaries up to the "
            f"landmark: {', '.join(summaries_of(options))}."
        )
    if len(timeline.landmarks) > 1 and not is_for_given_model(options):
        times = joined(map(timeline.in_words, timeline.landmarks))
        notes.append(f"One model serves the landmarks {times}, with the landmark as a feature.")
    if timeline.duration is None:
        notes.append(
            Note(
                "Every patient is taken to be at risk at each landmark.",
                "If the outcome can happen before one, give its time as --duration.",
            )
        )
    else:
        notes.append("Follow-up and the horizon count from the landmark.")
    return notes
