"""New patients' measurements as a kept model's rows at each landmark."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError
from tabxai.core.summaries import LANDMARK
from tabxai.core.wording import as_note, counted
from tabxai.data.codebook import Entry
from tabxai.data.dataset import Dataset
from tabxai.data.intake import Intake, NewRows
from tabxai.data.load import name_of
from tabxai.data.names import Finder
from tabxai.data.options import DataOptions
from tabxai.data.reading.table import Table
from tabxai.data.repeated.load import landmarks_of
from tabxai.data.repeated.records import Records, of_measurements, of_visits, read_lines, say_unmatched
from tabxai.data.repeated.stacking import History, read_as_trained, stacked
from tabxai.data.repeated.timeline import Measured, Timeline

OPTIONS = ("group", "when", "start", "landmark", "measurements")


class AtLandmark(NamedTuple):
    new: NewRows
    patients: Array  # per row, the patient's position in the order of their names
    sources: Array  # per row, as a data set's `row_numbers`
    history: History


@dataclass(frozen=True, eq=False)
class NewHistories:
    timeline: Timeline
    by_landmark: dict[float, AtLandmark]  # those at which any patient counts
    notes: list[str]


def read_histories(
    intake: Intake, source: Any, given: Mapping[str, Any], *, is_described: bool = False
) -> NewHistories:
    """`given` may hold `OPTIONS` and those of reading. The columns are by default called as in training.

    Each landmark is read on its own, so that no later cell can decide how an earlier one is understood.
    With `is_described`, a data set's notes already say who counts.
    """
    timeline = intake.timeline
    assert timeline is not None
    given = {"group": timeline.group, "when": timeline.when, **given}
    options = DataOptions.of(given | {"missing": [*intake.missing, *given.get("missing", ())]})
    notes: list[str] = []
    records = _records(intake, timeline, source, options, notes)
    timeline = replace(timeline, measured=(*timeline.measured, *_plain_columns(intake, timeline, records)))
    entries = {name: Entry(beyond_limit=rule) for name, rule in intake.limit_rules.items()}
    if records.duration is None and not is_described:
        notes.append(
            "Every patient is taken to have reached each landmark, and to be still at risk. "
            "Ignore the predictions at a landmark that a patient has not reached."
        )
    by_landmark = {}
    for landmark in _chosen(timeline, options):
        is_at_risk, when = records.is_at_risk(landmark), timeline.in_words(landmark)
        if not (is_described or is_at_risk.all()):
            notes.append(
                f"There is no prediction at {when} for {counted((~is_at_risk).sum(), 'patient')} whose follow-up had "
                "ended by then, or not yet begun."
            )
        if is_at_risk.any():
            at_landmark = replace(timeline, landmarks=(landmark,))
            history = read_as_trained(records, at_landmark, options, entries, "the new rows", notes)
            part = stacked(records, {landmark: history}, with_plain_names=True)
            new = intake.rows_of(replace(part.table, notes=list(notes)), options.reading)
            notes = new.notes
            by_landmark[landmark] = AtLandmark(
                new._replace(identifiers=part.table.frame[records.group]),
                part.patients,
                records.sources[part.patients],
                history,
            )
    if not by_landmark:
        raise InputError(f"No patient counts at any landmark. {' '.join(notes)}")
    # Of notes that differ only in their counts, the latest landmark's stays.
    return NewHistories(timeline, by_landmark, list({as_note(note).fact: note for note in notes}.values()))


def rows_at_landmarks(
    intake: Intake, data: Dataset, source: Any, options: DataOptions
) -> tuple[Rows, list[str]]:
    """The rows of a data set that was loaded from `source`, as a kept model reads them, and the notes on them.

    A model that knows no repeated measurements gets each test's last value.
    """
    assert data.landmarks is not None
    timeline, times = data.landmarks.timeline, data.landmarks.times
    intake = replace(intake, timeline=intake.timeline or timeline.of_columns(intake.needed))
    settings = {name: getattr(options, name) for name in (*OPTIONS, "duration")} | dict(options.reading)
    histories = read_histories(intake, source, settings | {"landmark": timeline.landmarks}, is_described=True)
    rows = np.empty((len(times), len(intake.schema)))
    for landmark, at_landmark in histories.by_landmark.items():
        places = pd.Index(at_landmark.sources).get_indexer(data.row_numbers[times == landmark])
        assert (places >= 0).all()
        rows[times == landmark] = at_landmark.new.rows[places]
    return rows, histories.notes


def _chosen(timeline: Timeline, options: DataOptions) -> tuple[float, ...]:
    landmarks = landmarks_of(options) or timeline.landmarks
    timeline.check_landmarks(landmarks)
    return landmarks


def _records(
    intake: Intake, timeline: Timeline, source: Any, options: DataOptions, notes: list[str]
) -> Records:
    def for_table(table: Table) -> DataOptions:
        """New patients need no outcome. If they have a duration, it says who is still at risk."""
        finder = Finder(list(table.frame.columns), "")
        start, duration = (
            None if name is None else finder.get(name)
            for name in (timeline.start, options.duration or timeline.duration)
        )
        duration = None if duration is None or table.frame[duration].isna().all() else duration
        notes.extend(table.notes)
        return replace(options, start=options.start or start, duration=duration)

    if options.measurements is None:
        visits = read_lines(source, options)
        records = of_visits(visits, for_table(visits), name_of(source), notes)
    else:
        patients, lines = (
            intake.table_of(source, options.reading, exact=str(options.group)),
            read_lines(options.measurements, options),
        )
        notes += lines.notes
        records = of_measurements(patients, lines, for_table(patients), name_of(source), notes)
        say_unmatched([records], options, notes)
    if timeline.unit and records.unit and timeline.unit != records.unit:
        raise InputError(
            f"The model counts time in {timeline.unit}, and {str(options.when)!r} is in {records.unit}. Convert it."
        )
    return records


def _plain_columns(intake: Intake, timeline: Timeline, records: Records) -> list[Measured]:
    """The needed columns that were in the table of patients in training, and now come with the visits."""
    made = {LANDMARK, *(name for test in timeline.measured for name in (test.name, *test.columns.values()))}
    whole = {
        part: name
        for name, parts in (
            intake.pairs | {key: list(by_option.values()) for key, by_option in intake.ticked.items()}
        ).items()
        for part in parts
    }
    names = (
        dict.fromkeys(whole.get(name, name) for name in intake.needed if name not in made)
        if records.has_visits
        else {}
    )
    return [
        Measured(name, name in intake.quantiles and name not in intake.dates, unit=intake.units.get(name, ""))
        for name in names
    ]
