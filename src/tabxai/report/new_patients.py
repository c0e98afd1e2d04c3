"""The page of `tabxai explain`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from tabxai.core.wording import counted, percent
from tabxai.plotting.style import BLUE, VERMILION
from tabxai.report.document import (
    Bar,
    Block,
    Card,
    Cards,
    Choice,
    Document,
    Paragraph,
    People,
    Section,
    Tiles,
)
from tabxai.report.risk_words import (
    MOST_REASONS,
    NOT_VALIDATED,
    WORDS,
    amount_words,
    beside_threshold,
    decimals_of_amounts,
    error_words,
    group_words,
    out_of_100,
    points_words,
    risk_words,
)
from tabxai.results.new_patients import MOST_SHOWN, NewPatients
from tabxai.tasks import Binary, Classification

_Record = dict[str, Any]  # a line of `NewPatients.table`


def patients_document(patients: NewPatients) -> Document:
    kept, records = patients.kept, patients.table[:MOST_SHOWN].to_dict("records")
    options = [
        Section(str(record.get("identifier", f"Row {record['row']}")), patient_blocks(patients, record))
        for record in records
    ]
    blocks: list[Block] = [Paragraph(note, "warning") for note in patients.new.notes]
    if len(patients.table) > MOST_SHOWN:
        blocks.append(Paragraph(f"These are the first {MOST_SHOWN} rows. predictions.csv has all."))
    return Document(
        f"Predictions of {kept.target}",
        f"{kept.title} · {counted(len(patients.table), 'row')}",
        [Section("Patients", [*blocks, Choice("Patient", options)])],
        f"{NOT_VALIDATED} This page holds patient data.",
        holds_rows=True,
    )


def patient_blocks(patients: NewPatients, record: _Record) -> list[Block]:
    is_risk = isinstance(patients.kept.model.task, Classification)
    shown = (
        risk_words
        if is_risk
        else partial(amount_words, decimals_of_amounts(patients.kept.track_record.error))
    )
    return [
        Tiles(list(_tiles(patients, record, shown))),
        *([Paragraph(record["warning"], "warning")] if record["warning"] else []),
        *([People(*out_of_100(record["prediction"]))] if is_risk else []),
        Paragraph(" ".join(_how_sure(patients, record, shown)) or WORDS["unsure"], title="How sure is this?"),
        Cards([_reasons(patients, record, shown, is_risk=is_risk)], wide=True),
    ]


def _tiles(
    patients: NewPatients, record: _Record, shown: Callable[[float], str]
) -> Iterator[tuple[str, str, str]]:
    task, row = patients.kept.model.task, int(record["row"])
    for time, risks in list(patients.risks_over_time.items())[:-1]:
        yield f"Risk by {time}", shown(risks[row]), ""
    value, threshold = shown(record["prediction"]), ""
    if isinstance(task, Binary):
        value, threshold = beside_threshold(record["prediction"], task.threshold)
    yield patients.kept.predicts(patients.reasons.class_index[row]), value, ""
    yield "Average", shown(record["baseline"]), "of the patients it was made from"
    if isinstance(task, Binary):
        side = (
            "at"
            if record["prediction"] == task.threshold
            else "above"
            if record["prediction"] > task.threshold
            else "below"
        )
        stays = f", as in {percent(record['decision_share'])} of refits" if patients.kept.refits else ""
        yield (
            "Threshold",
            threshold,
            f"the risk is {side} it{stays}" if record["decision"] else "no value is known",
        )


def _how_sure(patients: NewPatients, record: _Record, shown: Callable[[float], str]) -> Iterator[str]:
    kept = patients.kept
    if kept.refits:
        ends = {end: shown(record[f"prediction_{end}"]) for end in ("low", "high")}
        yield WORDS["refits"].format(count=len(kept.refits), **ends)
    if group := kept.track_record.group_of(
        patients.reasons.class_index[int(record["row"])], record["prediction"]
    ):
        yield group_words(group)
    if kept.track_record.error is not None:
        yield error_words(kept.track_record.error)


def _with_value(patients: NewPatients, row: int, feature: int) -> str:
    """A feature's title with its value. For a repeated test, that is the value of the summary that matters
    most.
    """
    intake, position = patients.kept.intake, patients.reasons._column_of(feature, row)
    schema = intake.schema
    assert position is not None
    column, value, title = (
        schema.columns[position],
        patients.new.rows[row, position],
        schema.features.columns[feature].title,
    )
    if np.isnan(value):
        return f"{title}: {WORDS['unknown']}"
    if column.name in intake.dates:
        return f"{title}: {np.datetime64(int(np.floor(value)), 'D')}"
    unit = "" if column.unit or column.categories else intake.units.get(column.name, "")
    return f"{title}: {' '.join(filter(None, (column.summary, column.show(value), unit)))}"


def _reasons(patients: NewPatients, record: _Record, shown: Callable[[float], str], *, is_risk: bool) -> Card:
    row = int(record["row"])
    values = patients.shown_reasons.values[row]
    order = np.argsort(-np.abs(values), kind="stable")
    lines = [(_with_value(patients, row, feature), values[feature]) for feature in order[:MOST_REASONS]]
    lines.append((WORDS["others"], values[order[MOST_REASONS:]].sum()))
    largest = max(abs(change) for _, change in lines)

    def bars(sign: int, colour: str) -> list[Bar]:
        return [
            Bar(
                text,
                points_words(change) if is_risk else "+" * (sign > 0) + shown(change),
                abs(change) / largest,
                colour,
            )
            for text, change in lines
            if sign * change > 0
        ] or [Bar(WORDS["no_reason"])]

    stability = (
        f"The leading reason is the same in {percent(record['reason_share'])} of refits. "
        if patients.kept.refits
        else ""
    )
    return Card(
        title="Reasons",
        subtitle=WORDS["points" if is_risk else "amounts"].format(
            start=shown(patients.shown_reasons.start[row])
        ),
        parts=[(WORDS["raises"], bars(1, VERMILION)), (WORDS["lowers"], bars(-1, BLUE))],
        note=stability + WORDS["no_causes"],
    )
