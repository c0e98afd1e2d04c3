"""How a table was understood, column by column."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.digits import significant
from tabxai.core.errors import listed
from tabxai.core.schema import Column, Schema
from tabxai.core.summaries import LANDMARK, LAST
from tabxai.core.wording import Note, shortened
from tabxai.data.codebook import Entry, codebook_of, read_codebook, type_of
from tabxai.data.dataset import Dataset
from tabxai.data.features import make_features
from tabxai.data.follow_up import misused_follow_up
from tabxai.data.kinds import doubt_about
from tabxai.data.load import make_dataset, missing_codes_of, name_of, open_table
from tabxai.data.missing_codes import without_codes
from tabxai.data.names import label_of
from tabxai.data.options import DataOptions
from tabxai.data.patients import infer_groups, with_person_found
from tabxai.data.reading.table import Table
from tabxai.data.repeated.load import flattened, with_landmarks
from tabxai.data.repeated.signs import unheeded_visits
from tabxai.data.repeated.timeline import Timeline
from tabxai.data.roles import assign_roles, left_out_notes, likely_targets
from tabxai.data.screening import alone_scores

_NEARLY_PERFECT = 0.98
_DOUBTS = {
    "weight": Note(
        "May be survey weights, which are no features and which tabxai does not apply: {}.",
        "--drop leaves them out.",
    ),
    "missing": Note("May hold a code for missing: {}.", "If so, give it to --missing."),
    "code": "Read as quantities, but may be codes: {}. If so, give them the type category in a codebook.",
}


@dataclass(frozen=True)
class Finding:
    """One column of the table."""

    name: str
    kind: str  # the type of a feature; else "target", or why it is left out
    is_feature: bool
    values: str
    missing: float  # a share
    alone: float  # NaN without a target, and for what is no feature


@dataclass(frozen=True)
class Inspection:
    table: Table
    dataset: Dataset | None  # None without a target
    findings: list[Finding]
    notes: list[str]  # what was done
    advice: list[str]  # what the user should look at
    codebook: pd.DataFrame
    schema: Schema


def inspect_table(source: Any, options: DataOptions, *, test: Any = None) -> Inspection:
    entries = {} if options.codebook is None else read_codebook(options.codebook)
    if options.when is not None:
        flat = flattened(source, options, test, name_of(source))
        inspection = _inspected(flat.parts[0].table, flat.test, flat.options, flat.entries, name_of(source))
        dataset = inspection.dataset and with_landmarks(inspection.dataset, flat)
        return _by_test(replace(inspection, dataset=dataset), flat.timeline, entries)
    table = open_table(source, options, entries)
    has_target = options.target is not None or table.target is not None
    other = open_table(test, options, entries, table) if test is not None and has_target else None
    inspection = _inspected(table, other, options, entries, name_of(source))
    if inspection.dataset is not None and (evidence := unheeded_visits(inspection.dataset)):
        inspection.advice.insert(0, evidence)
    return inspection


def _by_test(inspection: Inspection, timeline: Timeline, entries: Mapping[str, Entry]) -> Inspection:
    """Merge each test's summaries into one finding, with its last value and the score of its best summary."""
    by_name, lasts = {finding.name: finding for finding in inspection.findings}, {}
    for test in (measured for measured in timeline.measured if measured.changes):
        last, *others = (by_name[name] for name in test.columns.values())
        best = np.fmax.reduce([finding.alone for finding in (last, *others)])
        kind = f"repeated {last.kind}" if last.is_feature else last.kind
        by_name[last.name], lasts[last.name] = replace(last, name=test.name, kind=kind, alone=best), test.name
        for finding in others:
            del by_name[finding.name]
    by_name.pop(LANDMARK)
    columns = [
        replace(column, name=lasts.get(column.name, column.name)) for column in inspection.schema.columns
    ]
    left_out = {finding.name: finding.kind for finding in by_name.values() if not finding.is_feature}
    codebook = codebook_of(
        [finding.name for finding in by_name.values()], Schema(tuple(columns)), left_out, {}, entries
    )
    return replace(inspection, findings=list(by_name.values()), codebook=codebook)


def _inspected(
    table: Table, test: Table | None, options: DataOptions, entries: Mapping[str, Entry], source: str
) -> Inspection:
    notes = list(table.notes)
    roles = assign_roles(table, options, entries, source, notes)
    frame, dataset, follow_up = table.frame, None, None
    if roles.target is None:
        is_test, person = np.zeros(len(frame), dtype=bool), None
        codes = missing_codes_of(frame, ~is_test, roles, options)
        frame = without_codes(frame, codes, notes)
        if options.group is None:
            roles, person = with_person_found(frame, roles, is_test, keep_features=False)
        features = make_features(
            frame[roles.candidates],
            ~is_test,
            source=table,
            entries=roles.entries,
            named=roles.named,
            text_as=options.text_as,
            safeguards=options.safeguards,
        )
        schema, X, left_out = features.schema, features.X, roles.left_out | features.left_out
        notes += [*left_out_notes(left_out), *features.notes]
        if options.group is None:
            infer_groups(frame, X, person, is_test, notes)
        scores = np.full(len(schema), np.nan)
        advice = [
            f"To see how well each column predicts, give --target, perhaps {listed(likely_targets(frame))}."
        ]
    else:
        dataset = make_dataset(table, options, entries, name=source, test=test)
        schema, X, left_out, notes = dataset.schema, dataset.X, dict(dataset.left_out), list(dataset.notes)
        frame, scores = without_codes(frame, dataset.missing_codes, []), _training_scores(dataset)
        leaks = [name for name, score in zip(schema.names, scores, strict=True) if score >= _NEARLY_PERFECT]
        advice = (
            [
                f"Alone nearly gives the target away: {listed(leaks, 8)}. If that is not known at the time of "
                "prediction, leave it out with --drop."
            ]
            if leaks
            else []
        )
        if misused := misused_follow_up(dataset):
            follow_up = misused[0]
            advice.append(" ".join(misused[1:]))

    positions = {name: at for at, name in enumerate(schema.names)}
    findings = []
    for name, missing in frame.isna().mean().items():
        if (position := positions.get(name)) is None:
            values = frame[name].dropna().unique()
            shown = ", ".join(str(label_of(value)).removesuffix(" 00:00:00") for value in values[:3])
            shown += ", ..." * (len(values) > 3)
            findings.append(Finding(name, left_out.get(name, "target"), False, shown, missing, np.nan))
        else:
            column = schema.columns[position]
            findings.append(
                Finding(
                    name, type_of(column), True, _values(column, X[:, position]), missing, scores[position]
                )
            )
    declared = {name for name, entry in roles.entries.items() if entry.type}
    advice += [*_doubts(schema, X, table.labels, declared), *table.open_dates.values()]
    codebook = codebook_of(frame.columns, schema, left_out, table.labels, roles.entries)
    if follow_up not in declared:  # a type would say that the column is meant
        codebook.loc[codebook["name"] == follow_up, "type"] = ""
    return Inspection(table, dataset, findings, notes, advice, codebook, schema)


def _training_scores(dataset: Dataset) -> Array:
    """Each column's score on the training rows alone, since a test file must not guide the choice of columns."""
    rows = slice(None) if dataset.is_test is None else ~dataset.is_test
    groups = None if dataset.groups is None else dataset.groups[rows]
    return alone_scores(dataset.schema, dataset.X[rows], dataset.y[rows], dataset.task, groups=groups)


def _values(column: Column, encoded: Array) -> str:
    if column.kind == "category":
        return shortened(column.categories, 3)
    known = encoded[~np.isnan(encoded)]
    return f"{significant(known.min())} to {column.show(known.max())}" if len(known) else ""


def run_doubts(dataset: Dataset) -> list[str]:
    """Warnings of survey weights and missing codes, which would spoil a run. Possible category codes are left out."""
    return _doubts(dataset.schema, dataset.X, {}, set(dataset.schema.names))


def _doubts(schema: Schema, X: Rows, labels: Mapping[str, str], declared: set[str]) -> list[str]:
    by_kind = defaultdict(list)
    for column, values in zip(schema.columns, X.T, strict=True):
        is_read = column.kind == "number" and column.summary in ("", LAST)
        doubt = is_read and doubt_about(column.name, values, labels.get(column.name, ""))
        is_settled = {"code": column.name in declared, "missing": (column.low, column.high) != (None, None)}
        if doubt and not is_settled.get(doubt[0]):
            by_kind[doubt[0]].append(repr(column.name) + (f" ({doubt[1]})" if doubt[1] else ""))
    return [_DOUBTS[kind].format(shortened(names, 12)) for kind, names in by_kind.items()]
