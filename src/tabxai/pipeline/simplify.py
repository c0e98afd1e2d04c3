"""A small model, from a table to a folder."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from tabxai.core.errors import InputError
from tabxai.core.hashing import digest
from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.pipeline.selection import say_notes
from tabxai.report.document import Block, Paragraph, Section
from tabxai.report.simple.documents import NOTHING, card, has_signal, simple_document, simple_summary
from tabxai.report.words import slug
from tabxai.report.writing import write_document
from tabxai.results.store import folder
from tabxai.results.store.models import model_bytes
from tabxai.study.plan.inputs import data_hash
from tabxai.study.plan.versions import versions
from tabxai.study.simplifying import KIND, Settings, simplified

_MODEL, _CARD = "models/000.npz", "card.html"


def simplify(
    source: str,
    data_options: Mapping[str, Any],
    settings: Callable[[tuple[str, ...]], Settings],
    *,
    command: str,
    out: Path | None,
    overwrite: bool,
    progress: Callable[[str], None],
) -> list[Block]:
    """`settings` gives them for the names of the features."""
    options = DataOptions.of(data_options)
    data = load_dataset(source, options, test=data_options.get("test"))
    origin = {"command": command, "data_hash": data_hash(data)}
    out = out or Path("tabxai-results") / f"{slug(data.name)}-simple-{digest(origin)[:8]}"
    earlier = folder.check_destination(out, KIND)
    if earlier and not overwrite and any(earlier[key] != value for key, value in origin.items()):
        raise InputError(f"{out} holds another model. Give --out another folder, or add --overwrite.")
    say_notes(data)
    with threadpool_limits(1):
        facts, tables, kept = simplified(data, options, settings(data.schema.names), progress)
    facts |= origin | {"versions": versions(), "focal": ["simple"]}
    facts["stored_models"] = [{"dataset": data.name, "model": "simple", "file": _MODEL}]
    facts["cautions"] = [] if has_signal(facts, tables) else [NOTHING]
    folder.write_folder(out, facts, tables, kind=KIND, files={_MODEL: model_bytes(kept)})
    write_document(simple_document(facts, tables), out / folder.REPORT)
    write_document(card(facts, tables), out / _CARD)
    places = [
        Paragraph(f"Card to print: {out / _CARD}"),
        *(
            []
            if facts["cautions"]
            else [Paragraph(f"For new patients: tabxai explain {out} FILE --out FOLDER")]
        ),
        Paragraph(
            "The stored model holds its columns' categories and quantiles, whose extremes are patients' values."
        ),
    ]
    return [*simple_summary(facts, tables), Section(f"Report: {out / folder.REPORT}", places)]
