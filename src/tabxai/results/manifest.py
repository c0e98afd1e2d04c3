"""The manifest of a run: what it was made from, and what a report needs to know beside the tables."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from tabxai.core.explanations.attributions import Attributions
from tabxai.core.hashing import is_ours
from tabxai.core.options import options_of
from tabxai.core.schema import Column, plain
from tabxai.data.builtin import is_built_in
from tabxai.data.dataset import Dataset
from tabxai.explainers.base import Explainer
from tabxai.explainers.registry import EXPLAINERS
from tabxai.models.learners.base import Learner
from tabxai.results.analysis import Analysis
from tabxai.results.grouping import distinct, grouped
from tabxai.results.run import DatasetRecord, ExplainerRecord, ModelRecord
from tabxai.scoring.chunks import Chunk
from tabxai.scoring.status import FAILED, Problem
from tabxai.study.config.options import Source, StudyConfig
from tabxai.study.config.resolve import Study
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.experiments import families
from tabxai.study.plan.inputs import data_hash
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Binary, Survival

_COLOUR = re.compile("#[0-9a-fA-F]{6}")


def described(value: Any) -> Any:
    """A setting in a form that JSON can hold. Other objects become their name or type, such as "<Pipeline>"."""
    if isinstance(value, dict):
        return {str(key): described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [described(item) for item in value]
    if value is None or isinstance(value, str | int | float | np.generic | Path):
        return None if value is None else plain(value)
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def settings_record(study: Study) -> dict[str, Any]:
    declared = options_of(StudyConfig)
    record = {name: getattr(study.config, name) for name in declared if declared[name].changes != "nothing"}
    record |= {
        **study.preset_settings,
        "datasets": [_source_record(source) for source in study.sources],
        "explainer_options": {
            explainer.key: explainer.given._options()
            if isinstance(explainer.given, Explainer)
            else explainer.given
            for explainer in study.explainers
        },
        "metric_options": asdict(study.metric_options),
        "training": asdict(study.profile.training),
        "named": sorted(study.named),
        "corrected_statistics": study.profile.corrected_statistics,
        "stratify": study.profile.stratify,
    }
    return described(record)


def results_record(analysis: Analysis) -> dict[str, Any]:
    """The part of the manifest that is known only after the work."""
    study, choice = analysis.study, analysis.choice
    variants = grouped(distinct(experiment.explainer for experiment in analysis.experiments), "name")
    return {
        "datasets": [asdict(_dataset_record(cohort, analysis)) for cohort in analysis.cohorts],
        "models": [asdict(_model_record(name, study)) for name in study.config.models],
        "explainers": [
            asdict(
                explainer_record(
                    name, same[0].given, [variant.setting for variant in same], _methods(analysis, name)
                )
            )
            for name, same in variants.items()
        ],
        "focal": choice.focal,
        "recommended": dict(choice.recommended),
        "recommended_by_rule": choice.is_by_rule,
        "close_choices": list(choice.close),
        "focal_reason": f"{choice.subject} {choice.reason}".strip(),
        "focal_choice": {
            "subject": choice.subject,
            "reason": choice.reason,
            "saw_test_rows": choice.saw_test_rows,
        },
        "claims": [
            {
                "dataset": dataset,
                "model": model,
                "top": claims.top(len(claims.of_features)),
                "group_top": claims.top(len(claims.of_groups)),
                "compared": [model, *claims.rivals],
            }
            for (dataset, model), claims in analysis.claims.items()
        ],
        "refits_failed": any(
            isinstance(refits, Problem) and refits.status == FAILED for refits in analysis.refits.values()
        ),
        "lacks": "",
        "validates": study.validates,
        "caveats": {metric.name: metric.caveat for metric in study.metrics if metric.caveat},
        "at_cap": [
            {"key": list(scores.key), "share": scores.share_at_cap}
            for scores in analysis.scored
            if scores.share_at_cap
        ],
    }


def model_record(name: str, learner: Learner) -> ModelRecord:
    return ModelRecord(
        name=name,
        title=learner.title,
        family=learner.family,
        titles=dict(learner.titles),
        citations=list(learner.citations),
        is_baseline=learner.is_baseline,
    )


def explainer_record(name: str, given: Any, settings: list[str], methods: list[str]) -> ExplainerRecord:
    """`given` is an explainer, or the user's function or attributions. `methods` are those that it used."""
    kind = type(given)
    # A renamed or subclassed explainer does not inherit the title and colour, so that figures tell the two
    # apart.
    attributes = vars(kind) if isinstance(given, Explainer) and name == vars(kind).get("name") else {}
    title, colour = (
        attributes[word] if isinstance(attributes.get(word), str) else "" for word in ("title", "colour")
    )
    built_in = {method: EXPLAINERS.load(method) for method in methods if EXPLAINERS.is_built_in(method)}
    kinds = [kind, *built_in.values()] if is_ours(kind) else [kind]
    cited = (getattr(explainer_class, "citations", ()) for explainer_class in kinds)
    return ExplainerRecord(
        name=name,
        title=title or name,
        colour=colour if _COLOUR.fullmatch(colour) else "",
        citations=distinct(str(work) for works in cited if isinstance(works, tuple | list) for work in works),
        is_shap=_gives_shap(given),
        is_random=bool(getattr(given, "is_random", False)),
        settings=settings,
        methods={method: explainer_class.title or method for method, explainer_class in built_in.items()},
    )


def _gives_shap(given: Any) -> bool:
    if isinstance(given, Attributions) and EXPLAINERS.is_built_in(given.method):
        return bool(EXPLAINERS.load(given.method)._gives_shap)
    if isinstance(given, Explainer) and (given._gives_shap or is_ours(type(given))):
        return given._gives_shap
    return hasattr(given, "base_values")  # a container of the shap package


def _methods(analysis: Analysis, name: str) -> list[str]:
    return distinct(
        chunk.passes["original"].method
        for (_, experiment), chunk in analysis.explanations.items()
        if experiment.explainer.name == name and isinstance(chunk, Chunk)
    )


def _model_record(name: str, study: Study) -> ModelRecord:
    if not study.given:
        learner, is_censored = study.learners[name], study.sources[0].options.duration is not None
        settings = (
            learner.if_censored
            if is_censored and learner.if_censored
            else learner.describe(study.profile.training)
        )
        return replace(model_record(name, learner), settings=settings)
    return ModelRecord(name=name, title=study.learners[name].title, family=families(study)[name])


def _dataset_record(cohort: Cohort, analysis: Analysis) -> DatasetRecord:
    study, tested = analysis.study, analysis.predictions[cohort.name, analysis.choice.leading(cohort)[0]]
    data, task, first = cohort.dataset, cohort.dataset.task, cohort.splits[0]
    source = next(source for source in study.sources if source.name == data.name)
    return DatasetRecord(
        name=cohort.name,
        target=data.target,
        task=task.kind,
        classes=[str(label) for label in task.classes],
        positive=task.output_name(task.positive) if isinstance(task, Binary) else None,
        n_read=int(data.n_read),
        n_rows=len(data.y),
        n_features=len(first.schema.members),
        n_groups=None if data.groups is None else len(np.unique(data.groups)),
        n_splits=len(cohort.splits),
        n_train=len(first.train),
        n_test=len(first.test),
        n_unfollowed=len(cohort.tested) - len(cohort.described),
        n_explained=len(np.unique(np.concatenate([split.positions for split in cohort.splits]))),
        split=cohort.design.describe(data),
        built_in=is_built_in(source.data),
        selected_from=cohort.selected_from,
        hash=data_hash(data),
        horizon=task.horizon if isinstance(task, Survival) else 0.0,
        time_unit=task.unit if isinstance(task, Survival) else "",
        duration=next((name for name, why in data.left_out.items() if why == "duration"), ""),
        start=next((name for name, why in data.left_out.items() if why == "start"), ""),
        target_label=data.target_label,
        sites="" if data.site_column is None else str(data.site_column),
        inferred_group=data.group_unit if data.inferred else "",
        has_copies=data.inferred is not None and data.inferred.column is None,
        keeps_all_rows=not data.has_fixed_test and not study.given,
        chooses_on_tested_rows=cohort.chooses_on_tested_rows,
        landmarks=_landmarks(data),
        landmark_times=np.unique(data.landmarks.times).tolist() if data.landmarks else [],
        all_landmarks=_landmarks(cohort.whole.dataset),
        summaries=distinct(column.summary for column in data.schema.columns if column.test),
        stack=cohort.stack.name if cohort.stack else "",
        table=source.table or cohort.source,
        compares_within_splits=isinstance(tested, Predictions) and tested.compares_within_splits,
        columns={column.name: words for column in data.schema.columns if (words := _words_for(column))},
    )


def _words_for(column: Column) -> dict[str, str]:
    return {name: word for name in ("label", "unit", "test", "summary") if (word := getattr(column, name))}


def _landmarks(data: Dataset) -> list[str]:
    landmarks = data.landmarks
    return [] if landmarks is None else list(map(landmarks.timeline.in_words, np.unique(landmarks.times)))


def _source_record(source: Source) -> dict[str, Any]:
    return {"name": source.name, "data": source.data, "test": source.test, **vars(source.options)}
