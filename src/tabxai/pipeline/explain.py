"""From a stored model and a table of new patients to their predictions."""

from pathlib import Path
from typing import Any

from tabxai.core.errors import InputError
from tabxai.core.files import write_csv
from tabxai.core.wording import counted
from tabxai.report.document import Block, Paragraph
from tabxai.report.new_patients import patients_document
from tabxai.report.risk_words import NOT_VALIDATED
from tabxai.report.writing import write_document
from tabxai.results.new_patients import NewPatients
from tabxai.results.run import dataset_called
from tabxai.results.store import folder
from tabxai.results.store.migrations import migrated_models
from tabxai.results.store.models import read_model, stored_file, stored_horizons
from tabxai.results.store.run_folder import read_model_file

_TABLE, _PAGE = "predictions.csv", "patients.html"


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
    grave = [f"When the model was tested: {caution}" for caution in entry.get("cautions", ())]
    new = kept.intake.read(data, reading)
    found = NewPatients(
        kept, new._replace(notes=[*manifest.get("cautions", ()), *grave, *new.notes]), tuple(earlier)
    )
    write_csv(found.table, out / _TABLE)
    write_document(patients_document(found), out / _PAGE)
    said = [f"Note: {note}" for note in found.new.notes]
    if n_outside := (found.table["warning"] != "").sum():
        said.append(
            f"Warning: a value is missing, too rare or outside the training data in {counted(n_outside, 'row')}. "
            "See the column `warning`."
        )
    return [
        Paragraph(
            f"{kept.title} predicted {kept.target} for {counted(len(found.table), 'row')}. {NOT_VALIDATED}"
        ),
        *(Paragraph(text, "warning") for text in said),
        Paragraph(f"Predictions: {out / _TABLE}"),
        Paragraph(f"Page: {out / _PAGE}"),
    ]
