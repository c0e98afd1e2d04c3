"""From format 1, which release 0.1.0 wrote, to format 2."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from tabxai.explainers.registry import EXPLAINERS
from tabxai.models.learners.registry import MODELS, learner
from tabxai.results.grouping import distinct
from tabxai.results.lookup import unknown_labels
from tabxai.results.manifest import explainer_record, model_record
from tabxai.results.records import ConclusionRow, ScoreKey
from tabxai.results.run import RUN, SELECTION, Explained, ExplainerRecord, ModelRecord, Run
from tabxai.results.scores import share_at_cap
from tabxai.selection.methods import ALL

_NO_CLAIMS = (
    "Claims about features were not assessed, since tabxai 0.1.0 made this run. Run it again to get them."
)
_NO_VALIDATION = (
    "tabxai 0.1.0 made this run, so it lacks net benefit, the smooth calibration curve, differences between models, "
    "performance by subgroup and the check of the sample's size. Run it again to get them."
)


def upgraded(run: Run) -> Run:
    if run.kind == SELECTION:  # it holds the accuracies only, and their gains are over the unpruned model
        scores = {"score_column": "balanced_accuracy", "score": "balanced_accuracy", "gain_over": ALL}
        return replace(run, manifest={**run.manifest, **scores})
    return _upgraded_run(run) if run.kind == RUN else run


def _upgraded_run(run: Run) -> Run:
    """Format 1 records less about models and explainers, so the built-in ones are recognised by name."""
    manifest = run.manifest
    focal, reason = manifest["focal"][0], manifest["focal_reason"]
    subject = focal if reason.startswith(f"{focal} ") else ""
    added = {
        "models": [asdict(_model(entry)) for entry in manifest["models"]],
        "explainers": [asdict(_explainer(run, name)) for name in run.tables["explainers"]["explainer"]],
        "focal_choice": {
            "subject": subject,
            "reason": reason.removeprefix(subject).strip(),
            "saw_test_rows": manifest["settings"]["focal"] is None
            and bool(run.tables["ranks"]["candidate"].sum() > 1),
        },
        "claims": [],
        "refits_failed": False,
        "lacks": _NO_VALIDATION,
        "caveats": {},
        "at_cap": list(_at_cap(run)),
    }
    conclusions = [
        ConclusionRow(facts.name, model, "features", _NO_CLAIMS)
        for facts in run.datasets
        for model in manifest["focal"]
    ]
    tables = {
        **run.tables,
        "importance": run.tables["importance"].assign(rank_low=math.nan, rank_high=math.nan),
        "cohort": run.tables["cohort"].assign(mean=math.nan, sd=math.nan),
    }
    explained = tuple(map(_with_labels, run.explained))
    upgraded = replace(run, manifest={**manifest, **added}, tables=tables, explained=explained)
    return upgraded.with_rows(ConclusionRow, conclusions)


def _with_labels(entry: Explained) -> Explained:
    labels = unknown_labels(entry.rows)
    return replace(
        entry, passes={name: replace(batch, row_labels=labels) for name, batch in entry.passes.items()}
    )


def _model(entry: Mapping[str, Any]) -> ModelRecord:
    return (
        model_record(entry["name"], learner(entry["name"]))
        if MODELS.is_built_in(entry["name"])
        else ModelRecord(**entry)
    )


def _explainer(run: Run, name: str) -> ExplainerRecord:
    methods = distinct(entry.passes["original"].method for entry in run.explained if entry.explainer == name)
    built_in = [method for method in methods or [name] if EXPLAINERS.is_built_in(method)]
    if built_in and EXPLAINERS.is_built_in(name):
        built_in.insert(0, name)
    keys = run.manifest["settings"]["explainer_options"]
    settings = [key.removeprefix(f"{name} ") for key in keys if key.startswith(f"{name} threshold=")]
    record = explainer_record(
        name, EXPLAINERS.load(built_in[0])() if built_in else None, settings or [""], methods
    )
    return record if built_in else replace(record, is_shap=bool(re.search("shap(?!e)", name, re.IGNORECASE)))


def _at_cap(run: Run) -> Iterator[dict[str, Any]]:
    caps = {
        (entry.dataset, entry.model, entry.explainer): getattr(entry.passes["original"], "cap", None)
        for entry in run.explained
    }
    for key, scores in run.tables["scores"].groupby(list(ScoreKey._fields), sort=False):
        key = ScoreKey(*key)
        if share := share_at_cap(key.metric, scores["value"].to_numpy(), caps.get(key[:3])):
            yield {"key": list(key), "share": share}
