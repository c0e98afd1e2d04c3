"""The tables of a clinical validation: net benefit, calibration, subgroups and sites, and the size of the sample."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.patients import FEWEST_ROWS_A_SITE, patients_of
from tabxai.data.dataset import Dataset
from tabxai.models.learners.encoding import Encoding
from tabxai.models.learners.spline_basis import SplineBasis, knots_allowed
from tabxai.results.analysis import Analysis
from tabxai.results.answer.grades import AT_CHANCE, grade
from tabxai.results.answer.model import TREAT_ALL, TREAT_NONE
from tabxai.results.answer.subgroups import is_small_group
from tabxai.results.grouping import natural
from tabxai.results.records import (
    CalibrationRow,
    ModelDifferenceRow,
    NetBenefitRow,
    RiskRow,
    SampleSizeRow,
    SubgroupPerformanceRow,
)
from tabxai.results.tables.models import ONLY_FOLLOWABLE
from tabxai.scoring.status import MEASURED, UNDEFINED
from tabxai.stats.clinical import THRESHOLDS, benefit_margins, net_benefit, smooth_calibration
from tabxai.stats.intervals import Estimate
from tabxai.stats.survival import FEWEST_FOLLOWED, is_followable, is_followed, is_known
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Binary, Multiclass, Survival

_MOST_SITES = 20
_RISK_BINS = 20
_SHORT = f"A group has no figures if fewer than {FEWEST_FOLLOWED} of its rows are followed to the horizon."


def _measured(analysis: Analysis, *, leading_only: bool = False) -> Iterator[tuple[Cohort, str, Predictions]]:
    for cohort in analysis.cohorts:
        for model in analysis.choice.leading(cohort) if leading_only else analysis.study.config.models:
            if isinstance(predictions := analysis.predictions[cohort.name, model], Predictions):
                yield cohort, model, predictions


def _with_risks(
    analysis: Analysis, *, leading_only: bool = False
) -> Iterator[tuple[str, str, Predictions, Array, Array]]:
    for cohort, model, predictions in _measured(analysis, leading_only=leading_only):
        if isinstance(predictions.task, Binary):
            yield (
                cohort.name,
                model,
                predictions,
                predictions.task.events(predictions.y),
                predictions.outputs[:, predictions.task.positive],
            )


def predictions_table(analysis: Analysis) -> pd.DataFrame:
    """Each model's prediction for each tested row. With more than two classes, a row has one line for each
    class.
    """
    parts = []
    for cohort, model, predictions in _measured(analysis):
        task, places = (
            predictions.task,
            np.array([(split.repeat, split.fold) for split in cohort.splits])[predictions.splits],
        )
        keys = {"dataset": cohort.name, "model": model, "repeat": places[:, 0], "fold": places[:, 1]}
        keys["row"] = cohort.dataset.row_numbers[predictions.positions]
        for output, outcomes in zip(task.reported_outputs, task.targets(predictions.y).T, strict=True):
            part = pd.DataFrame(keys | {"outcome": outcomes, "prediction": predictions.outputs[:, output]})
            if isinstance(task, Survival):
                known = part["outcome"].where(is_known(predictions.y, task.horizon))
                part = part.assign(
                    outcome=known,
                    duration=predictions.y["time"],
                    status=predictions.y["status"].astype(int),
                    weight=task.weighted(predictions.y).weights,
                )
            parts.append(
                part.assign(**{"class": task.output_name(output)}) if isinstance(task, Multiclass) else part
            )
    return pd.concat(parts, ignore_index=True)


def net_benefit_rows(analysis: Analysis) -> Iterator[NetBenefitRow]:
    curves, nothing = {}, np.zeros(len(THRESHOLDS))
    for dataset, model, predictions, events, risks in _with_risks(analysis):
        weights, ones = predictions.task.weighted(predictions.y).weights, np.ones(len(events))
        everyone, ours = net_benefit(events, ones, weights), net_benefit(events, risks, weights)
        if (dataset, TREAT_ALL) not in curves:
            margin = benefit_margins(events, ones, weights, predictions.clusters)[0]
            curves[dataset, TREAT_ALL] = everyone, everyone - margin, everyone + margin, nothing * np.nan
            curves[dataset, TREAT_NONE] = nothing, nothing, nothing, nothing * np.nan
        margin, paired = benefit_margins(events, risks, weights, predictions.clusters)
        curves[dataset, model] = (
            ours,
            ours - margin,
            ours + margin,
            np.minimum(ours - margin, ours - everyone - paired),
        )
    return (
        NetBenefitRow(*key, *point)
        for key, curve in curves.items()
        for point in zip(THRESHOLDS, *curve, strict=True)
    )


def calibration_rows(analysis: Analysis) -> Iterator[CalibrationRow]:
    for dataset, model, predictions, events, risks in _with_risks(analysis):
        yield from (
            CalibrationRow(dataset, model, *point)
            for point in smooth_calibration(
                events, risks, predictions.clusters, predictions.task.weighted(predictions.y).weights
            )
        )


def risk_rows(analysis: Analysis) -> Iterator[RiskRow]:
    for dataset, model, predictions, _, risks in _with_risks(analysis):
        is_first = predictions.repeats == 0  # each row once
        edges = np.linspace(0, min(1, np.ceil(10 * risks.max() + 1e-9) / 10), _RISK_BINS + 1)
        for outcome, has in predictions.task.outcome_groups(predictions.y).items():
            counts = np.histogram(risks[has & is_first], edges)[0]
            yield from (
                RiskRow(dataset, model, outcome, *cells)
                for cells in zip(edges, edges[1:], counts, strict=False)
            )


def model_difference_rows(analysis: Analysis) -> Iterator[ModelDifferenceRow]:
    for cohort, model, predictions in _measured(analysis, leading_only=True):
        task = predictions.task
        measures = [
            task.discrimination,
            next(measure for measure in task.proper_scores if measure.name in predictions.values),
        ]
        for _, versus, other in (
            entry for entry in _measured(analysis) if entry[0] is cohort and entry[1] != model
        ):
            for measure in measures:
                yield ModelDifferenceRow(
                    cohort.name, model, versus, measure.name, *predictions.gain_over(other, measure.name)
                )


def sample_size_rows(analysis: Analysis) -> Iterator[SampleSizeRow]:
    for cohort, model, predictions in _measured(analysis, leading_only=True):
        if model == analysis.choice.leading(cohort)[0]:
            # Selection chose among all features, so all count.
            data = cohort.dataset
            train = cohort.development.train
            parameters, measure = (
                _parameters(data.take(train), model == "spline"),
                predictions.task.discrimination,
            )
            has_signal = grade(measure, predictions.estimates[measure.name]) != AT_CHANCE
            r2, needed = predictions.task.rows_needed(
                parameters,
                predictions.task.recode(data.y[train], data.task),
                predictions.y,
                predictions.outputs,
                has_signal=has_signal,
            )
            n_groups = len(np.unique(cohort.clusters[train]))
            are_sites = not cohort.dataset.inferred and len(train) >= FEWEST_ROWS_A_SITE * n_groups
            available = len(train) if are_sites else n_groups
            yield from (
                SampleSizeRow(cohort.name, *entry, available, parameters, r2, not has_signal)
                for entry in needed.items()
            )


def _parameters(data: Dataset, has_splines: bool) -> int:
    """The number of candidate parameters: each level but one, each marker of missing values, and each term of
    a spline.
    """
    encoding = Encoding.of(data.schema, data.X, impute=True)
    is_complete: Array = np.isnan(data.X).sum(axis=0) == 0
    n_references = int(is_complete[np.unique(encoding.sources[encoding.levels >= 0])].sum())
    n_knots = knots_allowed(data.y, int((~data.schema.is_category).sum())) if has_splines else 0
    return len(SplineBasis.of(data.schema, data.X, encoding, n_knots).sources) - n_references


def too_few_followed(group: Predictions) -> bool:
    """Whether too few of a group's rows are followed to the horizon to give it any figures."""
    if not isinstance(group.task, Survival):
        return False
    return bool((is_followed(group.y, group.task.horizon) & is_followable(group.y)).sum() < FEWEST_FOLLOWED)


def _few_sites(data: Dataset) -> dict[str, Array]:
    """The sites as a column of subgroups, if there are few enough."""
    if data.sites is None or len(data.site_names) > _MOST_SITES:
        return {}
    return {str(data.site_column): np.array(data.site_names, dtype=object)[data.sites]}


def subgroup_performance_rows(analysis: Analysis) -> Iterator[SubgroupPerformanceRow]:
    for cohort, model, predictions in _measured(analysis):
        tested, sites = predictions.positions, _few_sites(cohort.dataset)
        patients = patients_of(
            cohort.dataset.groups, len(cohort.dataset.y), are_patients=bool(cohort.dataset.inferred)
        )[tested]
        if not (
            model in [*analysis.choice.focal, *analysis.choice.leading(cohort)]
            or analysis.study.learners[model].is_baseline
        ):
            continue
        for column, labels in (sites | dict(cohort.dataset.subgroups)).items():
            for label in sorted(set(labels[tested]), key=natural):
                rows = np.flatnonzero(labels[tested] == label)
                in_group = predictions.among(rows, len(np.unique(tested[rows])), predictions.clusters[rows])
                is_short = too_few_followed(in_group)
                # A group without figures reports all its rows, not only those that could be followed.
                is_counted, size = (
                    in_group.is_described | is_short,
                    in_group.n_rows if is_short else in_group.n_described,
                )
                counts = [
                    len(np.unique(tested[rows][has & is_counted]))
                    for has in in_group.task.outcome_groups(in_group.y).values()
                ]
                events = (
                    counts[in_group.task.positive]
                    if isinstance(in_group.task, Binary)
                    else min(counts, default=None)
                )
                yield SubgroupPerformanceRow(
                    cohort.name,
                    model,
                    model in analysis.choice.focal,
                    dict.fromkeys(predictions.estimates, Estimate()) if is_short else in_group.estimates,
                    in_group.threshold,
                    size,
                    UNDEFINED if is_short else MEASURED,
                    _SHORT if is_short else ONLY_FOLLOWABLE if size < in_group.n_rows else "",
                    recommended=model == analysis.choice.leading(cohort)[0],
                    column=column,
                    group=str(label),
                    is_site=column in sites,
                    events=events,
                    patients=len(np.unique(patients[rows][is_counted])),
                    small=is_small_group(size, events),
                )
