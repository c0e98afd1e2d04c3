"""The rows themselves: the cohort by outcome, what the noise did, and all that was said of the run."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema
from tabxai.data.perturbations import changed_cells
from tabxai.scoring.chunks import Chunk
from tabxai.scoring.status import Problem
from tabxai.study.findings import Findings
from tabxai.study.fitting import Fit
from tabxai.study.parts import Cohort
from tabxai.study.tables.layout import table


def cohort_table(findings: Findings) -> pd.DataFrame:
    rows = []
    for cohort in findings.cohorts:
        data = cohort.dataset
        used = {name for part in cohort.parts for name in part.schema.names}
        kept = [at for at, name in enumerate(data.schema.names) if name in used]
        outcomes = [
            ("", slice(None)),
            *((str(label), data.y == at) for at, label in enumerate(data.task.classes)),
        ]
        for outcome, among in outcomes:
            described = _describe(data.schema.take(kept), data.X[among][:, kept])
            rows += [
                (cohort.name, feature, level, outcome, *figures) for feature, level, *figures in described
            ]
    return table(
        rows, ("dataset", "feature", "level", "outcome", "n", "missing", "share", "median", "q1", "q3")
    )


def _describe(schema: Schema, rows: Rows) -> Iterator[tuple[Any, ...]]:
    """`n` counts the rows with a value, or with the level; `share` is of the rows with a value."""
    quartiles = pd.DataFrame(rows).quantile([0.5, 0.25, 0.75]).to_numpy()
    for at, column in enumerate(schema.columns):
        known = rows[~np.isnan(rows[:, at]), at]
        missing = 1 - len(known) / len(rows)
        if column.kind == "number":
            yield column.name, "", len(known), missing, np.nan, *quartiles[:, at]
            continue
        for level, count in zip(
            column.categories, np.bincount(known.astype(int), minlength=len(column.categories)), strict=True
        ):
            yield (
                column.name,
                str(level),
                count,
                missing,
                count / len(known) if len(known) else np.nan,
                *(np.nan,) * 3,
            )


def noise_rates(findings: Findings, cohort: Cohort, *, least: float = 0.0) -> pd.Series:
    """Per feature, the share of the explained rows in which the noise moved it by over `least` of its SD."""
    frames = []
    for part in cohort.parts:
        scenes = [scene for (owner, _), scene in findings.outcome.scenes.items() if owner is part]
        for scene in scenes[:1]:
            rows, noisy = scene.held_out[scene.explained], scene.noisy["perturbed"]
            spread: Array = np.nan_to_num(pd.DataFrame(rows).std().to_numpy())
            is_far = part.schema.is_category | (np.abs(noisy - rows) > least * spread)
            frames.append(
                pd.DataFrame(changed_cells(rows, noisy) & is_far, columns=part.schema.names, dtype=float)
            )
    return pd.concat(frames).mean() if frames else pd.Series(dtype=float)


def noise_table(findings: Findings) -> pd.DataFrame:
    rows = [
        (cohort.name, *item) for cohort in findings.cohorts for item in noise_rates(findings, cohort).items()
    ]
    return table(rows, ("dataset", "feature", "changed"))


def notes_table(findings: Findings) -> pd.DataFrame:
    rows = [
        (cohort.name, *said) for cohort in findings.cohorts for said in _notes(findings, cohort) if said[-1]
    ]
    return table(dict.fromkeys(rows), ("dataset", "model", "explainer", "note"))


def _notes(findings: Findings, cohort: Cohort) -> Iterator[tuple[str, str, str]]:
    yield from (("", "", note) for note in cohort.notes)
    if findings.settings.threshold.is_explicit and cohort.dataset.task.kind != "binary":
        yield "", "", "The decision threshold is for two classes, and is not used on this data set."
    for part in cohort.parts:
        for model in findings.settings.models:
            fit, views = findings.workshop.fit(part, model), findings.outcome.views.get((part, model))
            yield from ((model, "", note) for note in (fit.notes if isinstance(fit, Fit) else ()))
            if isinstance(views, Problem):
                yield model, "", f"Its global importance failed: {views.note}"
            elif views is not None:
                yield from ((model, "", note) for note in views.notes)
        for cell in findings.cells:
            whole = findings.outcome.wholes.get((part, cell))
            if isinstance(whole, Chunk):
                yield cell.model, cell.entrant.name, whole.passes["original"].note
