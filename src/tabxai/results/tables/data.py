"""The tables about the data: the cohort, the noise, the notes and where each row came from."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.patients import patients_by_level, patients_of
from tabxai.core.schema import Column, Schema
from tabxai.data.names import label_of
from tabxai.data.perturbations import changed_cells
from tabxai.results.analysis import Analysis
from tabxai.results.grouping import distinct
from tabxai.results.records import CohortRow, NoiseRow, NoteRow, SampleRow, SourceRow
from tabxai.scoring.status import Problem
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.fit import Fit
from tabxai.tasks import Binary, Classification, Survival


def cohort_rows(analysis: Analysis) -> Iterator[CohortRow]:
    for cohort in analysis.cohorts:
        data = cohort.dataset.as_recorded
        used = {name for split in cohort.splits for name in split.schema.names}
        columns = [position for position, name in enumerate(data.schema.names) if name in used]
        outcomes: list[tuple[str, Array | slice]] = [
            ("", slice(None)),
            *data.task.outcome_groups(data.y).items(),
        ]
        patients = patients_of(data.groups, len(data.y), are_patients=bool(data.inferred))
        for outcome, among in outcomes:
            yield from _describe(
                cohort.name, outcome, data.schema.take(columns), data.X[among][:, columns], patients[among]
            )


def sample_rows(analysis: Analysis) -> Iterator[SampleRow]:
    for cohort in analysis.cohorts:
        data, split = cohort.dataset.as_recorded, cohort.development
        if not data.has_fixed_test:
            continue
        target = (
            Column(data.target, "category", data.task.classes)
            if isinstance(data.task, Classification)
            else Column(data.target)
        )
        recorded = {column.name: column for column in data.schema.columns}
        schema = Schema((target, *(recorded[name] for name in split.schema.names)))
        for sample, rows in (("development", split.train), ("validation", split.test)):
            cells = np.column_stack([data.task.weighted(data.y[rows]).y, split.narrowed(data.X[rows])])
            described = _describe(
                cohort.name,
                sample,
                schema,
                cells,
                patients_of(data.groups, len(data.y), are_patients=bool(data.inferred))[rows],
            )
            # A share among the uncensored would be wrong. The table `follow_up` has the risk.
            yield from (
                SampleRow(**vars(row))
                for row in described
                if not isinstance(data.task, Survival) or row.feature != data.target
            )


def _describe(dataset: str, outcome: str, schema: Schema, rows: Rows, patients: Array) -> Iterator[CohortRow]:
    quartiles = pd.DataFrame(rows).quantile([0.5, 0.25, 0.75]).to_numpy()
    for position, column in enumerate(schema.columns):
        is_known = ~np.isnan(rows[:, position])
        known, known_patients = rows[is_known, position], patients[is_known]
        row = CohortRow(dataset, column.name, "", outcome, len(known), 1 - len(known) / len(rows))
        if column.kind == "number":
            median, q1, q3 = quartiles[:, position]
            mean, sd = pd.Series(known).agg(["mean", "std"])
            yield replace(
                row, median=median, q1=q1, q3=q3, mean=mean, sd=sd, patients=len(np.unique(known_patients))
            )
            continue
        counts = np.bincount(known.astype(int), minlength=len(column.categories))
        people = patients_by_level(known, known_patients, len(column.categories))
        for level, count, n_patients in zip(column.categories, counts, people, strict=True):
            share = count / len(known) if len(known) else np.nan
            yield replace(row, level=str(level), n=count, share=share, patients=n_patients)


def noise_rates(analysis: Analysis, cohort: Cohort, *, least: float = 0.0) -> pd.Series:
    """Per feature, the share of the explained rows in which the noise moved it by over `least` of its SD."""
    frames = []
    for split in cohort.splits:
        keys = map(split.fit_key, analysis.study.config.models)
        if data := next((analysis.data[key] for key in keys if key in analysis.data), None):
            rows, noisy = data.held_out[data.explained], data.noisy["perturbed"]
            spread: Array = np.nan_to_num(pd.DataFrame(rows).std().to_numpy())
            is_far = split.schema.is_category | (np.abs(noisy - rows) > least * spread)
            has_moved = split.schema.summed(changed_cells(rows, noisy) & is_far) > 0
            frames.append(pd.DataFrame(has_moved, columns=split.schema.features.names, dtype=float))
    return pd.concat(frames).mean() if frames else pd.Series(dtype=float)


def noise_rows(analysis: Analysis) -> Iterator[NoiseRow]:
    for cohort in analysis.cohorts:
        yield from (NoiseRow(cohort.name, *item) for item in noise_rates(analysis, cohort).items())


def note_rows(analysis: Analysis) -> list[NoteRow]:
    return distinct(
        NoteRow.of(cohort.name, *entry)
        for cohort in analysis.cohorts
        for entry in _notes(analysis, cohort)
        if entry[-1]
    )


def _notes(analysis: Analysis, cohort: Cohort) -> Iterator[tuple[str, str, str]]:
    yield from (("", "", note) for note in cohort.notes)
    if analysis.study.threshold.is_explicit and not isinstance(cohort.dataset.task, Binary):
        yield "", "", "The decision threshold is for two classes, and is not used on this data set."
    for model in analysis.study.config.models:
        if isinstance(failure := analysis.optimism.get((cohort.name, model)), Problem):
            yield model, "", f"It could not be bootstrapped: {failure.note}"
    for split in cohort.splits:
        for model in analysis.study.config.models:
            fit, inspection = (
                analysis.fits.get(split.fit_key(model)),
                analysis.inspections.get(split.fit_key(model)),
            )
            yield from ((model, "", note) for note in (fit.notes if isinstance(fit, Fit) else ()))
            if isinstance(inspection, Problem):
                yield model, "", f"Its global importance failed: {inspection.note}"
            elif inspection is not None:
                yield from ((model, "", note) for note in inspection.notes)
        for experiment, chunk in analysis.chunks(split):
            mixing = "" if analysis.study.profile.corrected_statistics else chunk.passes["original"]._mixing
            for note in (chunk.passes["original"].note, mixing):
                yield experiment.model, experiment.explainer.name, note


def source_rows(analysis: Analysis) -> Iterator[SourceRow]:
    for cohort in analysis.cohorts:
        data, tested = cohort.dataset, cohort.tested
        lines = np.full(len(tested), np.nan) if data.row_lines is None else data.row_lines[tested]
        names = [None] * len(tested) if data.identifiers is None else data.identifiers.iloc[tested].tolist()
        for row, line, name in zip(data.row_numbers[tested].tolist(), lines.tolist(), names, strict=True):
            yield SourceRow(
                cohort.name,
                row,
                None if np.isnan(line) else int(line),
                "" if pd.isna(name) else str(label_of(name)),
            )
