"""Which tests become features, and the user's options and codebook in terms of their summaries."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tabxai.core.errors import check_choice, listed
from tabxai.core.options import as_tuple, options_of
from tabxai.core.summaries import LANDMARK, LAST, MEAN, SUMMARIES, TREND, summary_name
from tabxai.core.wording import Note, counted
from tabxai.data.codebook import UNUSED_TYPES, Entry
from tabxai.data.kinds import unfit_number
from tabxai.data.names import Finder
from tabxai.data.options import DataOptions
from tabxai.data.reading.table import fold
from tabxai.data.repeated.layout import Cells, cells_by_test
from tabxai.data.repeated.records import Records
from tabxai.data.repeated.results import ResultReader
from tabxai.data.repeated.stacking import History
from tabxai.data.repeated.timeline import Timeline

_RAREST = 0.01  # of the patients


def is_for_given_model(options: DataOptions) -> bool:
    """Whether the data are for a user's own model. It names the columns it needs; a test's name means its last value."""
    return options.verbatim or bool(options.needed_by)


def learn_tests(
    records: Records,
    landmarks: tuple[float, ...],
    options: DataOptions,
    entries: Mapping[str, Entry],
    notes: list[str],
) -> tuple[History, DataOptions, dict[str, Entry]]:
    """The tests to use, and the options and the codebook without the others."""
    codebook, entries = entries, by_folded_name(entries)
    cells = cells_by_test(records, records.used_lines(landmarks), notes)
    finder = _finder(records, cells)
    named, dropped = (
        finder.several("feature", options.features),
        finder.several("column to drop", options.drop),
    )
    asked = _named_in(options) | set(map(fold, named))

    def is_asked(name: str) -> bool:
        spellings = (name, *(summary_name(name, summary) for summary in SUMMARIES))
        return any(fold(spelling) in asked for spelling in spellings)

    unread = [
        test.name
        for test in cells
        if not is_asked(test.name)
        and (named or test.name in dropped or entries.get(fold(test.name), Entry()).type in UNUSED_TYPES)
    ]
    cells = [test for test in cells if test.name not in unread]
    reader, history = ResultReader(records, cells, options, entries), {}
    n_patients = max(int(records.is_at_risk(landmark).sum()) for landmark in landmarks)
    rare, numbering = [], []
    for measured, series in (pair for test in cells for pair in reader.learn(test)):
        is_meant = is_asked(measured.pair or measured.name) or entries.get(fold(measured.name), Entry()).type
        if not series.n_patients or (not is_meant and series.n_patients < _RAREST * n_patients):
            rare.append(measured.name)
        elif (
            not is_meant
            and measured.changes
            and measured.is_number
            and unfit_number(measured.name, series.values)
        ) or (not is_meant and measured.name in reader.open_dates):
            numbering.append(measured.name)
        else:
            # A summary that is asked for by name must exist, also where nobody's values change.
            is_opened = any(summary_name(measured.name, summary) in named for summary in SUMMARIES)
            history[replace(measured, changes=measured.changes or is_opened)] = series
    notes += reader.notes
    if rare:
        notes.append(
            Note(
                f"Left out {counted(len(rare), 'test')} that under {_RAREST:.0%} of the patients had by the last "
                f"landmark: {listed(rare, 8)}.",
                "A type in a codebook keeps one.",
            )
        )
    if numbering:
        notes.append(f"Left out what only numbers or dates the lines: {listed(numbering, 8)}.")
    gone = {
        name
        for test in (*unread, *rare, *numbering)
        for name in (test, *(summary_name(test, summary) for summary in SUMMARIES))
    }
    remaining = {name: entry for name, entry in codebook.items() if fold(name) not in set(map(fold, gone))}
    return (
        history,
        replace(options, features=named, drop=[name for name in dropped if name not in gone]),
        remaining,
    )


def flat_options(options: DataOptions, timeline: Timeline, start: Any) -> DataOptions:
    """The options for the table of summaries. A test's name stands for all its summaries, unless the model is given."""
    parts: dict[Any, list[str]] = {}
    for measured in timeline.measured:
        columns = [measured.name] if is_for_given_model(options) else list(measured.columns.values())
        for name in {measured.name, measured.pair or measured.name}:
            parts.setdefault(name, []).extend(columns)
    features, drop = (
        [part for name in names for part in parts.get(name, [name])]
        for names in (options.features, options.drop)
    )
    chosen = summaries_of(options)
    unused = [
        name
        for test in timeline.measured
        if test.changes
        for summary, name in test.columns.items()
        if summary not in chosen
    ]
    features, drop = [name for name in features if name not in unused], drop + unused
    if is_for_given_model(options) and not features:
        drop += [
            name for measured in timeline.measured if measured.changes for name in measured.columns.values()
        ]
    if is_for_given_model(options) or len(timeline.landmarks) == 1:
        drop += [] if LANDMARK in features else [LANDMARK]
    elif features:
        features.append(LANDMARK)
    return replace(
        options,
        features=features,
        drop=drop,
        start=start,
        when=None,
        landmark=(),
        summaries=(),
        measurements=None,
    )


def summaries_of(options: DataOptions) -> list[str]:
    asked = [part.strip() for item in options.summaries for part in str(item).split(",")]
    for summary in asked:
        check_choice("summary", summary, SUMMARIES)
    return [summary for summary in SUMMARIES if summary in asked or not asked]


def flat_codebook(entries: Mapping[str, Entry], timeline: Timeline, options: DataOptions) -> dict[str, Entry]:
    """The codebook for the table of summaries. Each summary inherits the entry of its test."""
    tests = {fold(name) for test in timeline.measured if test.changes for name in (test.name, test.pair)}
    by_name = by_folded_name(entries)
    flat = {name: entry for name, entry in entries.items() if fold(name) not in tests}
    flat[LANDMARK] = Entry("number", {"fixed": True})
    for measured in (test for test in timeline.measured if test.changes):
        entry = by_name.get(fold(measured.name)) or by_name.get(fold(measured.pair), Entry())
        for summary, name in measured.columns.items():
            details = {"unit": measured.unit, **entry.details, "test": measured.name, "summary": summary}
            if "label" in details:
                details["label"] = summary_name(details["label"], summary)
            if summary in (MEAN, TREND):
                details.pop("step", None)
            if summary == TREND:
                details = {
                    key: value for key, value in details.items() if key not in ("low", "high", "noise")
                }
                details["unit"] = (
                    f"{details['unit']} per {timeline.unit.removesuffix('s') or timeline.when}".strip()
                )
            flat[name] = replace(entry, type="number" if measured.is_number else entry.type, details=details)
        if is_for_given_model(options):
            flat[measured.name] = flat[measured.columns[LAST]]
    return flat


def by_folded_name(entries: Mapping[str, Entry]) -> dict[str, Entry]:
    return {fold(name): entry for name, entry in entries.items()}


def _finder(records: Records, cells: list[Cells]) -> Finder:
    tests = [test.name for test in cells]
    summaries = [summary_name(test, summary) for test in tests for summary in SUMMARIES]
    return Finder(
        [*records.patients.frame.columns, *tests, *summaries, LANDMARK], "the table and its measurements"
    )


def _named_in(options: DataOptions) -> set[str]:
    """The columns to which an option gives a part, such as that of a subgroup."""
    columns = (
        name
        for name, declared in options_of(DataOptions).items()
        if (declared.metavar or "").startswith("COLUMN")
    )
    values = (
        str(item)
        for name in columns
        if name not in ("features", "drop")
        for item in as_tuple(getattr(options, name))
    )
    return {fold(part) for item in values for part in (item, *item.split(","))}
