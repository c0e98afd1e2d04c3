"""From format 2, which release 0.2.0 wrote, to format 3."""

import math
import re
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any

import pandas as pd

from tabxai.core.explanations.archive import pack, unpack
from tabxai.core.wording import sentence
from tabxai.results.answer.selection import fair_rival
from tabxai.results.answer.subgroups import is_small_group
from tabxai.results.records import CheckRow, ClaimRow, GroupClaimRow, NoteRow
from tabxai.results.run import RUN, SELECTION, SMALL_MODEL, Explained, Run, Tables
from tabxai.selection.simple.nomogram import NOMOGRAM_COLUMNS
from tabxai.selection.simple.points import BAND_COLUMNS, band_words
from tabxai.stats.survival import follow_up
from tabxai.tasks import TASKS

_SHARED = (
    *("format", "format_version", "kind", "complete", "checksum", "tables", "files"),
    *("command", "versions", "focal", "recommended", "stored_models", "cautions"),
)
_COUNTING_CHECKS = {
    "train_test_overlap": "Some test rows also stand in the training rows, equal in every feature.",
    "patient_overlap": "Some test rows seem to be of patients who are also among the training rows.",
    "too_few_rows": "Few rows, or few with the rarest outcome, are tested.",
    "class_rarely_predicted": "One class is hardly ever predicted.",
    "test_shift": "The test rows differ from the training rows in some columns.",
}
_NO_EFFECT = "The release that made this run estimated no effects."
_FEW_PATIENTS = re.compile(r"\b[0-4] of |training lacks| predicts ")
_QUOTED_CELLS = re.compile(r""" \((?:'[^']*'|"[^"]*"|[^()])*\)|: [\d, ]+(?:and \d+ more)?(?=\.$)""")


def upgraded(run: Run) -> Run:
    run = replace(run, manifest=with_recommended(dict(run.manifest)))
    if run.kind in (SELECTION, SMALL_MODEL):
        return _as_a_study(run)
    if run.kind != RUN:
        return run
    notes = [
        _note(row.dataset, row.model, row.explainer, row.note) for row in run.tables["notes"].itertuples()
    ]
    has_folds = run.manifest["settings"]["folds"] is not None
    datasets = [entry | {"chooses_on_tested_rows": has_folds} for entry in run.manifest["datasets"]]
    by_class = {
        name: run.tables[name].assign(**{"class": ""})
        for name in ("importance", "interactions")
        if name in run.tables
    }
    return replace(
        run,
        manifest={"lacks": "", "recommended_by_rule": False, **run.manifest, "datasets": datasets},
        tables={**_with_counts_marked(_with_new_columns(run)), **by_class, "notes": NoteRow.to_frame(notes)},
        explained=tuple(map(_with_records, run.explained)),
    )


def with_recommended(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 2 has no recommended model, so the focal one takes its place."""
    if manifest["kind"] not in (RUN, SMALL_MODEL):
        return manifest
    names = (
        [entry["name"] for entry in manifest["datasets"]] if manifest["kind"] == RUN else [manifest["name"]]
    )
    return manifest | {"recommended": dict.fromkeys(names, manifest["focal"][0])}


def upgraded_model(content: bytes) -> bytes:
    """In format 2, every task had the fields of all tasks, and no means or test results were stored."""
    facts, arrays = unpack(content)
    names = {entry.name for entry in fields(TASKS[facts["kind"]])}
    task = {name: value for name, value in facts["task"].items() if name in names}
    development = {"outcome": float(arrays["baseline"][-1]), "means": {}}
    added = {"development": development, "track_record": {"groups": [], "error": None}, "smallest_leaf": 0}
    return pack(facts | added | {"task": task}, arrays, compress=True)


def _as_a_study(run: Run) -> Run:
    """`simplify` and `select` kept their facts and notes at the top of the manifest, and ran no checks."""
    facts = {key: value for key, value in run.manifest.items() if key not in _SHARED}
    notes = [_note(facts["name"], "", "", note) for note in facts.pop("notes")]
    if run.kind == SMALL_MODEL:
        facts = {"limit_rules": {}, "too_rare": [], "max_features": facts["settings"]["max_features"]} | facts
        facts["regression"] = "logistic"
        run = replace(run, tables={**run.tables, **_with_bands(run.tables["equation"], run.tables["points"])})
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
            "datasets": [],
            "settings": {},
            "fingerprint": {"facts": facts["data_hash"], "command": shared["command"]},
        },
    )
    return upgraded.with_rows(NoteRow, notes).with_rows(CheckRow, [])


def _with_bands(equation: pd.DataFrame, points: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """In format 2, every term was linear, the points were conditions that add up, and there was no nomogram."""
    lines = []
    for name, conditions in points.groupby("feature", sort=False):
        fill, unit = equation["if_missing"][equation["feature"] == name].iloc[0], conditions["unit"].iloc[0]
        if conditions["relation"].isin(["==", "!="]).all():
            for level in (*conditions["value"], ""):
                gain = conditions["points"][
                    (conditions["value"] == level) == (conditions["relation"] == "==")
                ].sum()
                is_fill = level == fill if level else fill not in set(conditions["value"])
                lines.append((name, level or "any other", math.nan, math.nan, level, unit, gain, is_fill))
            continue
        cuts = conditions["value"].astype(float)
        for above, up_to in pairwise([math.nan, *sorted(set(cuts)), math.nan]):
            gain = conditions["points"][(cuts <= above) == (conditions["relation"] == ">")].sum()
            is_fill = not (float(fill) <= above or float(fill) > up_to)
            lines.append((name, band_words(above, up_to), above, up_to, "", unit, gain, is_fill))
    return {
        "equation": equation.assign(at_least=math.nan, at_most=math.nan, log_shift=math.nan),
        "bands": pd.DataFrame(lines, columns=BAND_COLUMNS),
        "nomogram": pd.DataFrame([], columns=NOMOGRAM_COLUMNS),
    }


def _with_new_columns(run: Run) -> dict[str, pd.DataFrame]:
    """Add what format 2 lacks: the recommended model, the intervals of net benefit, and the effects of
    claims.
    """
    tables = dict(run.tables)
    for name in {"performance", "subgroup_performance"} & tables.keys():
        tables[name] = tables[name].assign(recommended=tables[name]["model"] == run.manifest["focal"][0])
    if "net_benefit" in tables:
        tables["net_benefit"] = tables["net_benefit"].assign(
            ci_low=math.nan, ci_high=math.nan, gain_low=math.nan
        )
    kinds: tuple[type[ClaimRow], ...] = ClaimRow, GroupClaimRow
    for kind in kinds:
        if kind.table in tables:
            added = dict.fromkeys(("effect", "effect_low", "effect_high"), math.nan)
            table = tables[kind.table].assign(
                **added, evidence="", contrast="", effect_note=_NO_EFFECT, shape=""
            )
            tables[kind.table] = kind.to_frame(kind.from_frame(table))
    if "sample_size" in tables:
        tables["sample_size"] = tables["sample_size"].assign(is_assumed=False)
    return tables


def _with_counts_marked(stored: Tables) -> dict[str, pd.DataFrame]:
    """Format 2 counted rows and not patients, and did not mark the checks that quote cells or small counts."""
    tables, checks = dict(stored), stored["checks"]
    facts = [
        _COUNTING_CHECKS.get(row.code, row.evidence) if _FEW_PATIENTS.search(row.evidence) else row.evidence
        for row in checks.itertuples()
    ]
    tables["checks"] = checks.assign(fact=pd.array(facts, dtype="str"))
    for name in {"cohort", "cohort_by_sample", "subgroup_performance"} & tables.keys():
        tables[name] = tables[name].assign(patients=tables[name]["n"])
    if "subgroup_performance" in tables:
        groups = tables["subgroup_performance"]
        small = [is_small_group(row["n"], row["events"]) for row in groups.to_dict("records")]
        tables["subgroup_performance"] = groups.assign(small=pd.array(small, dtype=bool))
    return tables


def _with_records(entry: Explained) -> Explained:
    """Turn format 2's two columns of follow-up into a structured array."""
    return replace(entry, y=follow_up(*entry.y.T)) if entry.y.ndim == 2 else entry


def _note(dataset: str, model: str, explainer: str, note: str) -> NoteRow:
    """Split a note of format 2 into fact and advice. Advice is recognised by its flags, and quoted cells by
    their brackets.
    """
    parts = re.split(r"(?<=[.;]) ", note if model else _QUOTED_CELLS.sub("", note))
    fact = sentence(" ".join(part for part in parts if "--" not in part).rstrip(";"))
    return NoteRow(dataset, model, explainer, note, fact, " ".join(part for part in parts if "--" in part))
