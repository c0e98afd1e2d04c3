"""The tables of a clinical validation: net benefit, calibration, subgroups and sites, and the size of the sample."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.data.levels import subgroups_of
from tabxai.results.analysis import Analysis
from tabxai.results.answer.model import TREAT_ALL, TREAT_NONE
from tabxai.results.grouping import natural
from tabxai.results.records import (
    CalibrationRow,
    ModelDifferenceRow,
    NetBenefitRow,
    RiskRow,
    SampleSizeRow,
    SubgroupPerformanceRow,
)
from tabxai.scoring.status import MEASURED, UNDEFINED
from tabxai.stats.clinical import THRESHOLDS, net_benefit, smooth_calibration
from tabxai.stats.intervals import Estimate
from tabxai.stats.survival import FEWEST_FOLLOWED, is_followed
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Binary, Multiclass, Survival

MOST_SITES = 20

_FEWEST_ROWS_A_SITE = 20  # on average; smaller groups are patients
_RISK_BINS = 20
_SHORT = f"A group has no figures if fewer than {FEWEST_FOLLOWED} of its rows are followed to the horizon."


def _measured(analysis: Analysis, *, focal_only: bool = False) -> Iterator[tuple[Cohort, str, Predictions]]:
    for cohort in analysis.cohorts:
        for model in analysis.choice.focal if focal_only else analysis.study.config.models:
            if isinstance(found := analysis.predictions[cohort.name, model], Predictions):
                yield cohort, model, found


def _with_risks(
    analysis: Analysis, *, focal_only: bool = False
) -> Iterator[tuple[str, str, Predictions, Array, Array]]:
    for cohort, model, found in _measured(analysis, focal_only=focal_only):
        if isinstance(found.task, Binary):
            yield cohort.name, model, found, found.task.events(found.y), found.outputs[:, found.task.positive]


def _tested(cohort: Cohort) -> Array:
    """In the order of `Predictions`."""
    return np.concatenate([split.test for split in cohort.splits])


def predictions_table(analysis: Analysis) -> pd.DataFrame:
    """With more than two classes, a row has a line for each, which `class` names."""
    parts = []
    for cohort, model, found in _measured(analysis):
        task, places = (
            found.task,
            np.array([(split.repeat, split.fold) for split in cohort.splits])[found.splits],
        )
        keys = {"dataset": cohort.name, "model": model, "repeat": places[:, 0], "fold": places[:, 1]}
        keys["row"] = cohort.dataset.row_numbers[_tested(cohort)]
        for at, outcomes in zip(task.reported_outputs, task.targets(found.y).T, strict=True):
            part = pd.DataFrame(keys | {"outcome": outcomes, "prediction": found.outputs[:, at]})
            if isinstance(task, Survival):
                known = part["outcome"].where(task.weighted(found.y).weights > 0)
                part = part.assign(
                    outcome=known, duration=found.y["time"], status=found.y["status"].astype(int)
                )
            parts.append(
                part.assign(**{"class": task.output_name(at)}) if isinstance(task, Multiclass) else part
            )
    return pd.concat(parts, ignore_index=True)


def net_benefit_rows(analysis: Analysis) -> Iterator[NetBenefitRow]:
    curves = {}
    for dataset, model, found, events, risks in _with_risks(analysis):
        weights = found.task.weighted(found.y).weights
        curves[dataset, TREAT_ALL] = net_benefit(events, np.ones(len(events)), weights)
        curves[dataset, TREAT_NONE] = np.zeros(len(THRESHOLDS))
        curves[dataset, model] = net_benefit(events, risks, weights)
    return (
        NetBenefitRow(*key, *point)
        for key, curve in curves.items()
        for point in zip(THRESHOLDS, curve, strict=True)
    )


def calibration_rows(analysis: Analysis) -> Iterator[CalibrationRow]:
    for dataset, model, found, events, risks in _with_risks(analysis):
        yield from (
            CalibrationRow(dataset, model, *point)
            for point in smooth_calibration(
                events, risks, found.clusters, found.task.weighted(found.y).weights
            )
        )


def risk_rows(analysis: Analysis) -> Iterator[RiskRow]:
    for dataset, model, found, _, risks in _with_risks(analysis):
        is_first = found.splits < (found.splits.max() + 1) // analysis.study.config.repeats  # each row once
        edges = np.linspace(0, min(1, np.ceil(10 * risks.max() + 1e-9) / 10), _RISK_BINS + 1)
        for outcome, has in found.task.outcome_groups(found.y).items():
            counts = np.histogram(risks[has & is_first], edges)[0]
            yield from (
                RiskRow(dataset, model, outcome, *cells)
                for cells in zip(edges, edges[1:], counts, strict=False)
            )


def model_difference_rows(analysis: Analysis) -> Iterator[ModelDifferenceRow]:
    for cohort, model, found in _measured(analysis, focal_only=True):
        task = found.task
        measures = [
            task.discrimination,
            next(measure for measure in task.proper_scores if measure.name in found.values),
        ]
        for _, versus, other in (
            entry for entry in _measured(analysis) if entry[0] is cohort and entry[1] != model
        ):
            for measure in measures:
                yield ModelDifferenceRow(
                    cohort.name, model, versus, measure.name, *found.gain_over(other, measure.name)
                )


def sample_size_rows(analysis: Analysis) -> Iterator[SampleSizeRow]:
    for cohort, model, found in _measured(analysis, focal_only=True):
        if model == analysis.choice.focal[0]:
            # Selection chose among all features, so all count.
            data = cohort.dataset
            train = np.unique(np.concatenate([split.train for split in cohort.splits]))
            parameters = sum(max(1, len(column.categories) - 1) for column in data.schema.columns)
            r2, needed = found.task.rows_needed(
                parameters, found.task.recode(data.y[train], data.task), found.y, found.outputs
            )
            n_groups = len(np.unique(cohort.clusters[train]))
            available = len(train) if len(train) >= _FEWEST_ROWS_A_SITE * n_groups else n_groups
            yield from (
                SampleSizeRow(cohort.name, *entry, available, parameters, r2) for entry in needed.items()
            )


def _sites(cohort: Cohort) -> tuple[str, Array] | None:
    """The group column with each row's label, if it names a handful of large groups."""
    data, count = cohort.dataset, len(np.unique(cohort.clusters))
    if (
        data.groups is None
        or data.table is None
        or count > MOST_SITES
        or len(data.y) < _FEWEST_ROWS_A_SITE * count
    ):
        return None
    return str(data.group_column), subgroups_of(data.table[data.group_column], is_category=True)


def subgroup_performance_rows(analysis: Analysis) -> Iterator[SubgroupPerformanceRow]:
    for cohort, model, found in _measured(analysis):
        sites, tested = _sites(cohort), _tested(cohort)
        if not (sites or model in analysis.choice.focal or analysis.study.learners[model].is_baseline):
            continue
        for column, labels in (dict([sites] if sites else []) | dict(cohort.dataset.subgroups)).items():
            is_site = sites is not None and column == sites[0]
            for label in sorted(set(labels[tested]), key=natural):
                rows = np.flatnonzero(labels[tested] == label)
                # Within one site, its rows are the draws.
                own = found.among(
                    rows, len(np.unique(tested[rows])), tested[rows] if is_site else found.clusters[rows]
                )
                counts = [
                    len(np.unique(tested[rows][has])) for has in own.task.outcome_groups(own.y).values()
                ]
                is_short = (
                    isinstance(own.task, Survival)
                    and is_followed(own.y, own.task.horizon).sum() < FEWEST_FOLLOWED
                )
                yield SubgroupPerformanceRow(
                    cohort.name,
                    model,
                    model in analysis.choice.focal,
                    dict.fromkeys(own.estimates, Estimate()) if is_short else own.estimates,
                    own.threshold,
                    own.n_rows,
                    UNDEFINED if is_short else MEASURED,
                    _SHORT if is_short else "",
                    column=column,
                    group=str(label),
                    is_site=is_site,
                    events=counts[own.task.positive]
                    if isinstance(own.task, Binary)
                    else min(counts, default=None),
                )
