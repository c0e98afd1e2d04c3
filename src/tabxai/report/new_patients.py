"""The page of `tabxai explain`."""

from typing import Any

from tabxai.core.wording import counted, measurement, number, percent
from tabxai.plotting.style import BLUE, VERMILION
from tabxai.report.document import Bar, Block, Card, Cards, Choice, Document, Paragraph, Section, Tiles
from tabxai.results.new_patients import NewPatients
from tabxai.tasks import Binary, Classification

NOT_VALIDATED = "This model is not validated for clinical use."

_MOST_SHOWN, _MOST_REASONS = 200, 6


def patients_document(found: NewPatients) -> Document:
    kept, records = found.kept, found.table[:_MOST_SHOWN].to_dict("records")
    options = [
        Section(str(record.get("identifier", f"Row {record['row']}")), _patient(found, record))
        for record in records
    ]
    blocks: list[Block] = [Paragraph(note, "warning") for note in found.new.notes]
    if len(found.table) > _MOST_SHOWN:
        blocks.append(Paragraph(f"These are the first {_MOST_SHOWN} rows. predictions.csv has all."))
    return Document(
        f"Predictions of {kept.target}",
        f"{kept.title} · {counted(len(found.table), 'row')}",
        [Section("Patients", [*blocks, Choice("Patient", options)])],
        f"{NOT_VALIDATED} This page holds patient data.",
        holds_rows=True,
    )


def _patient(found: NewPatients, record: dict[str, Any]) -> list[Block]:
    task, row, count = found.kept.model.task, record["row"], len(found.kept.refits)
    shown, label = (
        percent if isinstance(task, Classification) else measurement,
        task.output_name(found.reasons.class_index[row]),
    )
    spread = (
        f"{shown(record['prediction_low'])} to {shown(record['prediction_high'])} over {count} refits"
        if count
        else ""
    )
    tiles = [
        *(
            (f"Risk by {time}", shown(risks[row]), "")
            for time, risks in list(found.risks_over_time.items())[:-1]
        ),
        (f"Risk of {label}" if label else "Prediction", shown(record["prediction"]), spread),
        ("Baseline", shown(record["baseline"]), "in the training rows"),
    ]
    if isinstance(task, Binary):
        stays = f"; the same in {percent(record['decision_share'])} of refits" if count else ""
        says = f"so the model says {record['decision']}{stays}" if record["decision"] else "no value is known"
        tiles.append(("Threshold", percent(task.threshold), says))
    lines = [(text, weight or 0.0) for text, weight in found.reasons.describe(row)[:_MOST_REASONS]]
    bars = [
        Bar(text, number(push, signed=True), push / abs(lines[0][1]), VERMILION if push > 0 else BLUE)
        for text, push in lines
    ]
    stability = (
        f"The leading reason is the same in {percent(record['reason_share'])} of refits."
        if count
        else "No refits were stored, so it is unknown how stable these are."
    )
    raised = "hazard" if "hazard" in found.reasons.unit else "prediction"
    card = Card(
        title="Reasons",
        subtitle=f"SHAP values ({found.reasons.unit}). Plus raises the {raised}.",
        parts=[("", bars or [Bar("No feature has any weight.")])],
        note=f"{stability} They describe the model, and are no causes.",
    )
    warnings = [Paragraph(record["warning"], "warning")] if record["warning"] else []
    return [Tiles(tiles), *warnings, Cards([card], wide=True)]
