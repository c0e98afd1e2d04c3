"""Bringing a run of an earlier format up to today's, in memory. Its tables stay as they were stored."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from tabxai.explainers.registry import EXPLAINERS
from tabxai.models.learners.registry import MODELS, learner
from tabxai.results.grouping import distinct
from tabxai.results.manifest import explainer_record, model_record
from tabxai.results.records import ScoreKey
from tabxai.results.run import ExplainerRecord, ModelRecord, Run
from tabxai.results.scores import share_at_cap


def migrated(run: Run) -> Run:
    return _from_format_1(run) if run.manifest["format_version"] == 1 else run


def _from_format_1(run: Run) -> Run:
    """It holds less about its models and explainers, so ours are recognised by their names."""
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
        "caveats": {},
        "at_cap": list(_at_cap(run)),
    }
    return replace(run, manifest={**manifest, **added})


def _model(entry: Mapping[str, Any]) -> ModelRecord:
    return (
        model_record(entry["name"], learner(entry["name"]))
        if MODELS.is_built_in(entry["name"])
        else ModelRecord(**entry)
    )


def _explainer(run: Run, name: str) -> ExplainerRecord:
    methods = distinct(found.passes["original"].method for found in run.explained if found.explainer == name)
    ours = [method for method in methods or [name] if EXPLAINERS.is_built_in(method)]
    if ours and EXPLAINERS.is_built_in(name):
        ours.insert(0, name)
    keys = run.manifest["settings"]["explainer_options"]
    settings = [key.removeprefix(f"{name} ") for key in keys if key.startswith(f"{name} threshold=")]
    return explainer_record(name, EXPLAINERS.load(ours[0])() if ours else None, settings or [""], methods)


def _at_cap(run: Run) -> Iterator[dict[str, Any]]:
    caps = {
        (found.dataset, found.model, found.explainer): getattr(found.passes["original"], "cap", None)
        for found in run.explained
    }
    for key, scores in run.tables["scores"].groupby(list(ScoreKey._fields), sort=False):
        key = ScoreKey(*key)
        if share := share_at_cap(key.metric, scores["value"].to_numpy(), caps.get(key[:3])):
            yield {"key": list(key), "share": share}
