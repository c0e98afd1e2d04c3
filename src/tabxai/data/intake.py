"""Reading new patients' rows as the training rows were read, without those rows at hand."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, listed
from tabxai.core.schema import Schema, plain
from tabxai.core.summaries import LANDMARK, LAST, MEAN, TREND
from tabxai.core.wording import counted, measurement
from tabxai.data.codebook import read_codebook
from tabxai.data.dataset import Dataset
from tabxai.data.features import LARGEST, days_of
from tabxai.data.joining import check_units, check_unrepeated, matched, spelling_key
from tabxai.data.levels import levels_of
from tabxai.data.missing_codes import check_no_new_codes, without_codes
from tabxai.data.options import DataOptions
from tabxai.data.pairs import with_pairs_split
from tabxai.data.reading import read_source
from tabxai.data.reading.table import ReadOptions, Table, Unreadable, Wanted, fold
from tabxai.data.reading.words import DASHES, names_a_person
from tabxai.data.repeated.timeline import Timeline
from tabxai.data.shift import number_shift
from tabxai.data.ticked import with_options_split

_QUANTILES = np.linspace(0, 1, 21)
_NEVER_MISSING = ", which it never was in training, so the prediction may be far off"


class NewRows(NamedTuple):
    rows: Rows
    table: Table
    identifiers: pd.Series | None
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Intake:
    """What it takes to read and encode new rows. The mappings are keyed by the names of the needed columns."""

    schema: Schema
    codes: dict[str, list[Any]]  # of categories and text: pairs of a label and what it was encoded as
    quantiles: dict[str, list[float]]  # of numbers
    dates: list[str]
    units: dict[str, str]
    pairs: dict[str, list[str]]
    limit_rules: dict[str, str]
    missing: list[str]  # the user's codes for a missing value
    complete: list[str] = field(default_factory=list)  # the columns that no training row lacked
    pooled: dict[str, list[float]] = field(default_factory=dict)  # the codes that count as the commonest one
    missing_codes: dict[str, list[float]] = field(default_factory=dict)  # those found in the training rows
    ticked: dict[str, dict[str, str]] = field(default_factory=dict)
    # The numbers in which codes were looked for, each with the codebook's low and high.
    screened: dict[str, list[float | None]] = field(default_factory=dict)
    timeline: Timeline | None = None  # for repeated measurements

    @classmethod
    def of(cls, data: Dataset, options: DataOptions, training: Array, needed: Array) -> "Intake":
        assert data.table is not None
        table, codes, quantiles, dates = data.table.rename(columns=str), {}, {}, []
        for column, encoded in ((data.schema.columns[at], data.X[:, at]) for at in needed):
            kind = table[column.name].dtype.kind
            if column.kind == "category" or kind not in "fiuM":
                places, labels = levels_of(table[column.name])
                pairs = [[plain(label), encoded[np.argmax(places == at)]] for at, label in enumerate(labels)]
                trained = set(encoded[training].tolist())
                codes[column.name] = [pair for pair in pairs if pair[1] in trained]
            else:
                quantiles[column.name] = pd.Series(encoded[training]).quantile(_QUANTILES).tolist()
                dates += [column.name] if kind == "M" else []
        entries = {} if options.codebook is None else read_codebook(options.codebook)
        declared = {fold(name) for name, entry in entries.items() if "unit" in entry.details}
        units = {column.name: column.unit for column in data.schema.columns if fold(column.name) in declared}
        rules = {fold(name): entry.beyond_limit for name, entry in entries.items() if entry.beyond_limit}
        missing = list(map(str, options.reading.get("missing", ())))
        complete = [data.schema.names[at] for at in needed if not np.isnan(data.X[training, at]).any()]
        units |= data.units
        names = {*codes, *quantiles}
        details = {fold(name): entry.details for name, entry in entries.items()}
        tests = {
            column.name: column.test or column.name
            for column in data.schema.columns
            if column.summary not in (MEAN, TREND)
        }
        screened = {
            name: [details.get(fold(tests[name]), {}).get(end) for end in ("low", "high")]
            for name in quantiles
            if options.safeguards and not options.verbatim and name not in dates and name in tests
        }
        return cls(
            *(data.schema, codes, quantiles, dates, units, dict(data.pairs), rules, missing, complete),
            missing_codes={name: values for name, values in data.missing_codes.items() if name in names},
            ticked={name: parts for name, parts in data.ticked.items() if names & set(parts.values())},
            screened=screened,
            timeline=data.landmarks.timeline.of_columns(names) if data.landmarks else None,
        )

    @property
    def needed(self) -> list[str]:
        return [name for name in self.schema.names if name in self.codes or name in self.quantiles]

    def to_json(self) -> dict[str, Any]:
        return asdict(replace(self, schema=Schema(()))) | {"schema": self.schema.to_json()}

    @classmethod
    def from_json(cls, facts: dict[str, Any]) -> "Intake":
        timeline = Timeline.from_json(facts["timeline"]) if facts.get("timeline") else None
        return replace(cls(**facts), schema=Schema.from_json(facts["schema"]), timeline=timeline)

    def read(self, source: Any, reading: dict[str, Any]) -> NewRows:
        return self.rows_of(self.table_of(source, reading), reading)

    def table_of(self, source: Any, reading: Mapping[str, Any], exact: str = "") -> Table:
        """Read the source with the training rows' types. The column `exact` names the patients, and must lose no digit."""
        wanted: dict[str, Wanted] = {
            fold(name): "number" for name in self.quantiles if name not in self.dates
        }
        wanted |= {
            fold(name): "text"
            for name, pairs in self.codes.items()
            if all(isinstance(label, str) for label, _ in pairs)
        }
        wanted |= {fold(name): "text" for name in self.ticked}
        wanted |= {fold(exact): "exact"} if exact else {}
        results = frozenset(fold(name) for name, pairs in self.codes.items() if DASHES & dict(pairs).keys())
        return read_source(
            source,
            replace(self._reading(reading), wanted=wanted, limit_rules=self.limit_rules, results=results),
        )

    def rows_of(self, table: Table, reading: Mapping[str, Any]) -> NewRows:
        tests = [column.test for column in self.schema.columns if column.test and column.name in self.needed]
        needed = set(map(fold, [*self.needed, *tests]))
        for note in table.notes:
            if isinstance(note, Unreadable) and set(map(fold, note.columns)) & needed:
                raise InputError(
                    f"The model needs cells that cannot be read. Mend them, or empty them. {note}"
                )
        trained = replace(table, pairs=self.pairs, units=self.units, ticked=self.ticked)
        split = [name for name, parts in trained.parts.items() if set(parts) & set(self.needed)]
        check_unrepeated(table, [*self.needed, *split], self.schema.names, "the new rows")
        table = with_options_split(
            with_pairs_split(table, (), self._reading(reading).missing, trained), (), trained
        )
        notes = list(table.notes)
        frame = without_codes(
            matched(table.frame, pd.DataFrame(columns=self.needed)), self.missing_codes, notes
        )
        if absent := [name for name in self.needed if name not in frame]:
            raise InputError(
                f"The new rows lack the columns {listed(absent)}, which the model needs; they have "
                f"{listed(table.frame.columns)}. Add them, with empty cells where a value is unknown."
            )
        check_units(trained, table, self.needed, "the new rows")
        rows = np.full((len(frame), len(self.schema)), np.nan)
        for name in self.needed:
            rows[:, self.schema.names.index(name)] = self._encoded(name, frame[name], table)
        for name, (low, high) in self.screened.items():
            values = rows[:, self.schema.names.index(name)]
            check_no_new_codes(name, _spread_out(self.quantiles[name]), values, low, high, "the new rows")
        people = [key for key in table.frame if names_a_person(str(key))]
        return NewRows(rows, table, table.frame[people[0]] if people else None, [*notes, *self._shifts(rows)])

    def warnings(self, rows: Rows) -> list[str]:
        """Per row, the values that are missing, lie outside the training data, or were too rare in it."""
        by_row: list[list[str]] = [[] for _ in rows]
        for name, (low, *_, high) in self.quantiles.items():
            column, values = self.schema.columns[at := self.schema.names.index(name)], rows[:, at]
            for row in np.flatnonzero((values < low) | (values > high)):
                by_row[row].append(
                    f"{column.title} = {column.show(values[row])} lies outside the training range of "
                    f"{measurement(low)} to {measurement(high)}; check its unit."
                )
        for name, codes in self.pooled.items():
            column, values = self.schema.columns[at := self.schema.names.index(name)], rows[:, at]
            for row in np.flatnonzero(np.isin(values, codes)):
                by_row[row].append(
                    f"{column.title} = {column.show(values[row])} was too rare in training to estimate, "
                    "and counts as the commonest level."
                )
        # A test's summaries are missing together, so one speaks for all.
        for name in {
            self.schema.owners[self.schema.names.index(name)]: name for name in self.needed
        }.values():
            at, risk = self.schema.names.index(name), _NEVER_MISSING if name in self.complete else ""
            for row in np.flatnonzero(np.isnan(rows[:, at])):
                by_row[row].append(
                    f"{self.schema.features.columns[self.schema.owners[at]].title} is missing{risk}."
                )
        return [" ".join(sentences) for sentences in by_row]

    def _reading(self, reading: Mapping[str, Any]) -> ReadOptions:
        return ReadOptions.of({**reading, "missing": [*self.missing, *reading.get("missing", ())]})

    def _encoded(self, name: str, values: pd.Series, table: Table) -> Array:
        if name in self.codes:
            (places, labels), exact = levels_of(values), dict(map(tuple, self.codes[name]))
            key = spelling_key(exact)
            known = {key(label): code for label, code in exact.items()}
            if unseen := [label for label in labels if plain(label) not in exact and key(label) not in known]:
                raise InputError(
                    f"Column {name!r} holds {listed(unseen, 3)}, which the training rows never had; they had "
                    f"{listed(exact)}. Use one of those, or leave the cell empty."
                )
            return np.array([*(exact.get(plain(label), known.get(key(label))) for label in labels), np.nan])[
                places
            ]
        if name in table.open_dates:
            raise InputError(table.open_dates[name])
        if values.notna().any() and values.dtype.kind not in ("M" if name in self.dates else "fiu"):
            wanted = "dates" if name in self.dates else "numbers"
            raise InputError(
                f"Column {name!r} holds {listed(values.dropna().unique(), 3)}, and the model needs {wanted}."
            )
        numbers = (
            days_of(values)
            if values.dtype.kind == "M"
            else values.to_numpy(dtype=np.float64, na_value=np.nan)
        )
        return np.where(np.abs(numbers) <= LARGEST, numbers, np.nan)

    def _shifts(self, rows: Rows) -> list[str]:
        notes = []
        for name, quantiles in self.quantiles.items():
            column, values = self.schema.columns[at := self.schema.names.index(name)], rows[:, at]
            if column.summary not in ("", LAST) or (self.timeline and name == LANDMARK):
                continue
            values, middle = values[~np.isnan(values)], np.array(quantiles[1:-1])
            n_outside = ((values < quantiles[0]) | (values > quantiles[-1])).sum()
            how = number_shift(np.array(quantiles), values, 0.001) if np.isfinite(middle).all() else ""
            if 2 * n_outside > len(values) or "times" in how:
                how = (
                    how
                    or f"lies outside its training range in {counted(n_outside, 'row')} of {len(values):,}"
                )
                notes.append(f"{name!r} {how}. Check its unit before you use these predictions.")
        return notes


def _spread_out(quantiles: list[float]) -> Array:
    """Values with these quantiles, to stand in for the training rows."""
    values = np.interp(np.linspace(0, 1, 201), _QUANTILES, quantiles)
    return values.round() if quantiles[0] % 1 == quantiles[-1] % 1 == 0 else values
