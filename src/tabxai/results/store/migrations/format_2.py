"""From format 2, which release 0.2.0 wrote, to format 3."""

import re
from dataclasses import fields, replace

from tabxai.core.explanations.archive import pack, unpack
from tabxai.core.wording import sentence
from tabxai.results.answer.selection import fair_rival
from tabxai.results.records import CheckRow, NoteRow
from tabxai.results.run import RUN, SELECTION, SMALL_MODEL, Explained, Run
from tabxai.stats.survival import follow_up
from tabxai.tasks import TASKS

_SHARED = (
    *("format", "format_version", "kind", "complete", "checksum", "tables", "files"),
    *("command", "versions", "focal", "stored_models", "cautions"),
)
_QUOTED_CELLS = re.compile(r""" \((?:'[^']*'|"[^"]*"|[^()])*\)|: [\d, ]+(?:and \d+ more)?(?=\.$)""")


def upgraded(run: Run) -> Run:
    if run.kind in (SELECTION, SMALL_MODEL):
        return _as_a_study(run)
    if run.kind != RUN:
        return run
    notes = [
        _note(row.dataset, row.model, row.explainer, row.note) for row in run.tables["notes"].itertuples()
    ]
    by_class = {
        name: run.tables[name].assign(**{"class": ""})
        for name in ("importance", "interactions")
        if name in run.tables
    }
    return replace(
        run,
        manifest={"lacks": "", **run.manifest},
        tables={**run.tables, **by_class, "notes": NoteRow.to_frame(notes)},
        explained=tuple(map(_with_records, run.explained)),
    )


def upgraded_model(content: bytes) -> bytes:
    """Every kind of outcome had the fields of all kinds."""
    facts, arrays = unpack(content)
    task = {entry.name: facts["task"][entry.name] for entry in fields(TASKS[facts["kind"]])}
    return pack(facts | {"task": task}, arrays, compress=True)


def _as_a_study(run: Run) -> Run:
    """`simplify` and `select` kept their facts and notes at the top of the manifest, and ran no checks."""
    facts = {key: value for key, value in run.manifest.items() if key not in _SHARED}
    notes = [_note(facts["name"], "", "", note) for note in facts.pop("notes")]
    if run.kind == SMALL_MODEL:
        facts = {"limit_rules": {}, "too_rare": [], "max_features": facts["settings"]["max_features"]} | facts
    else:
        score = facts["parameters"]["performance"]
        facts = {"score_column": "score", "score": score, "gain_over": fair_rival(run.tables)} | facts
    lacks = (
        f"tabxai {run.manifest['versions']['tabxai']} made this {run.kind}, and ran no checks. Run it again."
    )
    shared = {key: value for key, value in run.manifest.items() if key in _SHARED}
    upgraded = replace(
        run,
        manifest=shared
        | {
            "facts": facts,
            "lacks": lacks,
            "fingerprint": {"facts": facts["data_hash"], "command": shared["command"]},
        },
    )
    return upgraded.with_rows(NoteRow, notes).with_rows(CheckRow, [])


def _with_records(entry: Explained) -> Explained:
    """Follow-up was held as two columns."""
    return replace(entry, y=follow_up(*entry.y.T)) if entry.y.ndim == 2 else entry


def _note(dataset: str, model: str, explainer: str, note: str) -> NoteRow:
    """A note's advice was known only by the flags in it, and the cells that it quotes by their brackets."""
    parts = re.split(r"(?<=[.;]) ", note if model else _QUOTED_CELLS.sub("", note))
    fact = sentence(" ".join(part for part in parts if "--" not in part).rstrip(";"))
    return NoteRow(dataset, model, explainer, note, fact, " ".join(part for part in parts if "--" in part))
