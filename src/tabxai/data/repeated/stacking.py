"""One table with a row for each patient and landmark."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.summaries import LANDMARK, LAST
from tabxai.data.codebook import Entry
from tabxai.data.options import DataOptions
from tabxai.data.reading.table import Table, fold
from tabxai.data.repeated.layout import cells_by_test
from tabxai.data.repeated.records import Records
from tabxai.data.repeated.results import ResultReader
from tabxai.data.repeated.series import AGE, COUNT, Series
from tabxai.data.repeated.timeline import Measured, Timeline

History = dict[Measured, Series]


@dataclass(frozen=True, eq=False)
class Stacked:
    """The rows are by landmark, and then by patient."""

    table: Table
    patients: Array  # per row, the position among the records' patients
    landmarks: Array  # per row
    recording: dict[str, Array]  # by test, rows × (how often it was measured, how long ago it last was)


def read_as_trained(
    records: Records,
    timeline: Timeline,
    options: DataOptions,
    entries: Mapping[str, Entry],
    where: str,
    notes: list[str],
) -> History:
    """Read the timeline's tests up to its landmarks, except constant ones that the table of patients holds."""
    in_table = set(map(fold, records.patients.frame.columns))
    sources: dict[str, list[Measured]] = {}
    for measured in timeline.measured:
        if measured.changes or fold(measured.pair or measured.name) not in in_table:
            sources.setdefault(fold(measured.pair or measured.name), []).append(measured)
    cells = cells_by_test(records, records.used_lines(timeline.landmarks), notes, sources)
    is_wide = all(test.column.name == test.name for test in cells) and bool(cells)
    cells = [test for test in cells if fold(test.name) in sources]
    present = {fold(test.name) for test in cells}
    if absent := [parts[0].pair or parts[0].name for key, parts in sources.items() if key not in present]:
        if is_wide:
            raise InputError(
                f"There are no columns {listed(absent)} in {where}, and the model needs them. "
                "Add them, with empty cells where a value is unknown."
            )
        when = timeline.in_words(timeline.landmarks[-1])
        notes.append(
            f"No patient has a result of {listed(absent, 8)} by {when}. Check that the tests are named as in training."
        )
    reader = ResultReader(records, cells, options, entries, timeline.measured)
    history = {
        measured: series
        for test in cells
        for measured, series in reader.read(test, sources[fold(test.name)], where)
    }
    notes += reader.notes
    nothing = np.empty(0, np.intp), np.empty(0), pd.Series(dtype=np.float64)
    return {
        test: history.get(test) or Series.of(*nothing, is_number=test.is_number)
        for parts in sources.values()
        for test in parts
    }


def stacked(
    records: Records, histories: Mapping[float, History], *, with_plain_names: bool = False
) -> Stacked:
    """By landmark, the patients at risk with their summaries. Follow-up counts from the landmark.

    `with_plain_names` also gives each test's last value the name of the test, as a user's model may expect it.
    """
    table, frames, positions, recording = records.patients, [], [], []
    units = dict(table.units) | ({} if records.duration is None else {str(records.duration): records.unit})
    for landmark, history in histories.items():
        patients = np.flatnonzero(records.is_at_risk(landmark))
        frame, counts = table.frame.iloc[patients].reset_index(drop=True), {}
        columns: dict[str, Any] = {}
        if records.start is not None and records.began is not None:
            seconds = np.round((records.began[patients] + landmark) * 86_400, 3)
            frame[records.start] = pd.to_datetime(seconds, unit="s")
        elif records.duration is not None:
            frame[records.duration] = records.durations[patients] - landmark
        # Plain columns come first, as they do if they stand in a table of patients.
        for measured, series in sorted(history.items(), key=lambda item: item[0].changes):
            summaries = series.summaries(landmark, patients)
            columns |= {name: summaries[summary] for summary, name in measured.columns.items()}
            columns |= {measured.name: summaries[LAST]} if with_plain_names else {}
            if measured.changes:
                counts[measured.name] = np.column_stack([summaries[COUNT], summaries[AGE]])
            elif measured.unit:
                units[measured.name] = measured.unit
        _check_names(frame, [measured.name for measured in history], list(columns))
        columns[LANDMARK] = np.full(len(patients), landmark)
        frames.append(pd.concat([frame, pd.DataFrame(columns)], axis=1))
        positions.append(patients)
        recording.append(counts)
    frame, patients = pd.concat(frames, ignore_index=True), np.concatenate(positions)
    return Stacked(
        replace(
            table,
            frame=frame,
            index=pd.Index(frame[records.group]),
            lines=None if table.lines is None else table.lines[patients],
            units={name: unit for name, unit in units.items() if unit},
        ),
        patients,
        frame[LANDMARK].to_numpy(),
        {name: np.concatenate([counts[name] for counts in recording]) for name in recording[0]},
    )


def _check_names(patients: pd.DataFrame, tests: list[str], columns: list[str]) -> None:
    if LANDMARK in (*patients.columns, *tests):
        raise InputError(f"With --when, tabxai makes a column called {LANDMARK!r}. Give yours another name.")
    if twice := [key for key in patients.columns if key in tests or key in columns]:
        raise InputError(
            f"{listed(twice)} stands both in the table and among the measurements. Rename one of the two."
        )
