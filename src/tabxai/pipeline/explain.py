"""From a stored model and a table of new patients to their predictions."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from tabxai.core.errors import InputError
from tabxai.core.files import write_csv
from tabxai.core.wording import counted, joined
from tabxai.data.intake import Intake
from tabxai.data.repeated.new_patients import OPTIONS, NewHistories, read_histories
from tabxai.report.document import Block, Paragraph
from tabxai.report.new_patients import patients_document
from tabxai.report.over_time import over_time_document
from tabxai.report.risk_words import NOT_VALIDATED
from tabxai.report.writing import write_document
from tabxai.results.changes import OverTime
from tabxai.results.new_patients import NewPatients
from tabxai.results.run import dataset_called
from tabxai.results.store import folder
from tabxai.results.store.migrations import migrated_models
from tabxai.results.store.models import read_model, stored_file, stored_horizons, stored_landmarks
from tabxai.results.store.run_folder import read_model_file
from tabxai.study.keeping import KeptModel, outcome_words
from tabxai.study.validation.progress import showing_progress
from tabxai.tasks import Binary

_TABLE, _CHANGES, _PAGE = "predictions.csv", "changes.csv", "patients.html"


def explain(
    source: Path,
    data: str,
    reading: dict[str, Any],
    out: Path,
    *,
    model: str | None,
    dataset: str | None,
    overwrite: bool,
) -> list[Block]:
    manifest = migrated_models(folder.read_manifest(source))
    if (out / folder.MANIFEST).exists() or out.is_file():
        raise InputError(f"{out} is a file, or holds a run. Give --out a folder of its own.")
    if (out / _TABLE).exists() and not overwrite:
        raise InputError(f"{out} already holds {_TABLE}. Give --out another folder, or add --overwrite.")
    horizons = stored_horizons(manifest) if dataset is None else []
    file = stored_file(manifest, model, horizons[-1] if horizons else dataset_called(manifest, dataset))
    entry = next(entry for entry in manifest["stored_models"] if entry["file"] == file)
    files = [stored_file(manifest, entry["model"], name) for name in horizons] or [file]
    *earlier, kept = (read_model(read_model_file(source, manifest, name)) for name in files)
    if kept.intake.timeline is not None:
        histories = read_histories(_for_its_landmarks(kept.intake, manifest, entry), data, reading)
        return _over_time(source, manifest, entry, kept, histories, out)
    if flags := [f"--{name}" for name in OPTIONS if name in reading]:
        raise InputError(f"This model was not trained on repeated measurements. Leave out {joined(flags)}.")
    cautions = [f"When the model was tested: {caution}" for caution in entry.get("cautions", ())]
    new = kept.intake.read(data, reading)
    new = new._replace(notes=[*manifest.get("cautions", ()), *cautions, *new.notes])
    with showing_progress(None) as progress:
        patients = NewPatients(kept, new, tuple(earlier), progress)
        write_csv(patients.table, out / _TABLE)
        with progress.step("Writing the page"):
            write_document(patients_document(patients), out / _PAGE)
    return _summary(kept, patients.table, counted(len(patients.table), "row"), patients.new.notes, out)


def _for_its_landmarks(intake: Intake, manifest: Mapping[str, Any], entry: Mapping[str, Any]) -> Intake:
    """Limit the intake to the model's landmark, since `validate` updates a model for each landmark separately."""
    facts = next(facts for facts in manifest["datasets"] if facts["name"] == entry["dataset"])
    if intake.timeline is None or "stack" in entry:
        return intake
    return replace(intake, timeline=replace(intake.timeline, landmarks=tuple(facts["landmark_times"])))


def _over_time(
    source: Path,
    manifest: dict[str, Any],
    entry: Mapping[str, Any],
    kept: KeptModel,
    histories: NewHistories,
    out: Path,
) -> list[Block]:
    entries = stored_landmarks(manifest, entry["file"])
    by_landmark, notes = {}, list(manifest.get("cautions", ()))
    for time in histories.by_landmark:
        landmark_entry = entries.get(time, entry)
        by_landmark[time] = (
            kept
            if landmark_entry is entry
            else read_model(read_model_file(source, manifest, landmark_entry["file"]))
        )
        when = f" at {histories.timeline.in_words(time)}" if entries else ""
        notes += [
            f"When the model was tested{when}: {caution}" for caution in landmark_entry.get("cautions", ())
        ]
    over_time, notes = OverTime(by_landmark, histories), list(dict.fromkeys([*notes, *histories.notes]))
    with showing_progress(None) as progress, progress.step("Explaining each change"):
        write_csv(over_time.table, out / _TABLE)
        write_csv(over_time.changes, out / _CHANGES)
        write_document(over_time_document(over_time, notes), out / _PAGE)
    times = joined(map(histories.timeline.in_words, by_landmark))
    whom = f"{counted(over_time.table['identifier'].nunique(), 'patient')} at {times}"
    return [*_summary(kept, over_time.table, whom, notes, out), Paragraph(f"Changes: {out / _CHANGES}")]


def _summary(kept: KeptModel, table: pd.DataFrame, whom: str, notes: list[str], out: Path) -> list[Block]:
    alerts = [f"Note: {note}" for note in notes]
    if n_outside := (table["warning"] != "").sum():
        alerts.append(
            f"Warning: a value is missing, too rare or outside the training data in {counted(n_outside, 'row')}. "
            "See the column `warning`."
        )
    # "It predicted death for 4 rows" would read as four deaths.
    what = kept.target
    if isinstance(task := kept.model.task, Binary):
        what = f"the risk of “{outcome_words(task, what, task.positive)}”"
    return [
        Paragraph(f"{kept.title} estimated {what} for {whom}. {NOT_VALIDATED}"),
        *(Paragraph(text, "warning") for text in alerts),
        Paragraph(f"Predictions: {out / _TABLE}"),
        Paragraph(f"Page: {out / _PAGE}"),
    ]
