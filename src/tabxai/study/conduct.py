"""A study from its settings to a finished run: fit, choose, explain, score, tabulate."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.models.learners.registry import learner
from tabxai.scoring.chunks import Chunk
from tabxai.study.cells import families, plan_cells
from tabxai.study.explaining import Execution, explain_all
from tabxai.study.findings import Findings
from tabxai.study.fitting import Fit, Workshop
from tabxai.study.focal import choose_focal
from tabxai.study.parts import Cohort, Part
from tabxai.study.predictions import Predictions
from tabxai.study.provenance import dataset_record
from tabxai.study.run import Explained, Run
from tabxai.study.series import collect_series
from tabxai.study.settings import OWN_MODEL, Settings
from tabxai.study.tables.assemble import all_tables
from tabxai.study.views import Views
from tabxai.study.workers import in_threads


def conduct(settings: Settings, given: list[Cohort], header: dict[str, Any], how: Execution) -> Run:
    """`header` is the part of the manifest that is known before the work."""
    cohorts = _with_selection(settings, given, how)
    parts = [part for cohort in cohorts for part in cohort.parts]
    workshop = Workshop(settings, how.work, how.progress, how.n_jobs)
    workshop.fit_all(parts)
    predictions = {
        (cohort.name, model): Predictions.of(cohort, cohort.parts, model, workshop)
        for cohort in cohorts
        for model in settings.models
    }
    choice = choose_focal(settings, [cohort.name for cohort in given], predictions)
    cells = plan_cells(settings, choice.focal)
    outcome = explain_all(settings, parts, cells, choice.focal, workshop, how)

    with how.progress.step("Scoring"):
        series = [found for cohort in cohorts for found in collect_series(settings, cohort, cells, outcome)]
        findings = Findings(settings, cohorts, workshop, predictions, choice, cells, outcome, series)
        tables = all_tables(findings, how.n_jobs)
    manifest = header | {
        "datasets": [dataset_record(cohort, settings) for cohort in cohorts],
        "models": [
            {"name": name, "title": _title(name, settings), "family": family}
            for name, family in families(settings).items()
        ],
        "focal": choice.focal,
        "focal_reason": choice.reason,
    }
    return Run(manifest, tables, tuple(_explained(findings)))


def _title(name: str, settings: Settings) -> str:
    if name != OWN_MODEL or settings.own_model is None:
        return learner(name).title
    return getattr(settings.own_model, "__name__", type(settings.own_model).__name__)


def _with_selection(settings: Settings, cohorts: list[Cohort], how: Execution) -> list[Cohort]:
    """Each data set, followed by itself with the features that were chosen on each split's training rows."""
    if settings.select is None:
        return cohorts
    step, kept, calls = "Selecting features", {}, {}
    for part in (part for cohort in cohorts for part in cohort.parts):
        if (piece := how.work.get(("selection", *part.key))) is not None:
            kept[part.key] = piece[1]["kept"]
        else:
            calls[part.key] = partial(_select, settings, part)
            how.progress.add(step, 1)
            how.progress.advance(step)
    for key, positions in in_threads(calls, how.n_jobs):
        kept[key] = positions
        how.work.put(("selection", *key), ({}, {"kept": positions}))
        how.progress.advance(step, 1)
    return [both for cohort in cohorts for both in (cohort, cohort.with_features(settings.select, kept))]


def _select(settings: Settings, part: Part) -> Array:
    from tabxai.selection.ofee import OFEE

    data, rows = part.dataset, part.split.train
    if not data.task.classes:
        raise InputError(
            f"--select ofee needs a target of classes, and {data.target!r} is a quantity. Leave it out."
        )
    selector = OFEE(random_state=settings.seed, profile=settings.profile_name)
    selector.fit(
        part.schema.decode(part.X_train),
        data.y[rows],
        groups=None if data.groups is None else data.groups[rows],
    )
    return np.flatnonzero(selector.get_support())


def _explained(findings: Findings) -> Iterator[Explained]:
    outcome = findings.outcome
    for part in (part for cohort in findings.cohorts for part in cohort.parts if len(part.explained)):
        for cell in findings.cells:
            whole, fit = outcome.wholes[part, cell], findings.workshop.fit(part, cell.model)
            if not isinstance(whole, Chunk) or not isinstance(fit, Fit):
                continue
            outputs, views = fit.test_outputs[part.explained], outcome.views[part, cell.model]
            shifted = views.perturbed_outputs if isinstance(views, Views) else np.full_like(outputs, np.nan)
            yield Explained(
                dataset=part.name,
                model=cell.model,
                explainer=cell.entrant.name,
                setting=cell.entrant.setting,
                repeat=part.split.repeat,
                fold=part.split.fold,
                passes={
                    name: whole.passes[name] for name in ("original", "perturbed") if name in whole.passes
                },
                rows=part.dataset.row_numbers[part.positions],
                y=fit.outcomes(part, part.positions),
                outputs=outputs,
                predicted=fit.task.decide(outputs),
                perturbed_outputs=shifted,
                perturbed_predicted=fit.task.decide(shifted),
            )
