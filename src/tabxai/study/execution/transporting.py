"""Which of a model's explanations hold for patients of other sites, or of another time."""

from functools import cache
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array
from tabxai.data.resampling import InnerFolds
from tabxai.data.sampling import sample_rows
from tabxai.data.shift import number_shift
from tabxai.data.sites import pooled_sites
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.shap.kernel import KernelShap
from tabxai.models.model import Model
from tabxai.models.recalibration import margins_from, response_of
from tabxai.scoring.refit import quick_explainer
from tabxai.scoring.status import Problem, all_or_problem
from tabxai.stats.transport import Slopes, Travel, attribution_slopes, travels
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Procedure, Trial, validate
from tabxai.study.validation.pieces import Piece
from tabxai.study.validation.split import DataSplit

MOST_FEATURES = 30

_MOST_ROWS = 20_000  # of one split
_SAMPLED_COALITIONS, _MOST_COALITIONS = (
    2048,
    4_000_000,
)  # for one row, and for all rows, where SHAP is sampled
_CLEAR_AT_HOME = 2.0  # standard errors by which a slope must exceed 0 in the development rows
_SHIFT_LEVEL = 0.001


class FeatureTravel(NamedTuple):
    position: int
    travel: Travel  # its odd sites are given by the data set's site codes
    shifts: dict[
        int, str
    ]  # by site, how the values there are wholly unlike the others; -1 stands for all test rows
    is_noise: bool  # its slope is low, but it does not predict in the development rows either


class Transport(NamedTuple):
    features: list[FeatureTravel]  # the most important features, most important first
    n_sites: int


class _HeldOut(NamedTuple):
    positions: Array
    margins: Array
    attributions: Array  # on about the scale of the margins


def transport(
    cohort: Cohort, procedure: Procedure, is_trained: bool, seed: int, executor: Executor
) -> Transport | Problem:
    data, splits = cohort.dataset, [split for split in cohort.splits if split.repeat == 0]
    if isinstance(held := _held_out(procedure, splits, seed, executor), Problem):
        return held
    sizes = np.abs(held.attributions - held.attributions.mean(axis=0)).mean(axis=0)
    features = np.argsort(-sizes, kind="stable")[: min(MOST_FEATURES, np.count_nonzero(sizes > 1e-12))]
    sites = [] if data.sites is None else pooled_sites(data, cohort.tested)
    if data.sites is None or len(sites) < 2:
        sites, parts = [-1], [np.arange(len(held.positions))]
    else:
        parts = [np.flatnonzero(data.sites[held.positions] == site) for site in sites]
    values, errors = np.swapaxes([_slopes(cohort, held, rows, features) for rows in parts], 0, 1)
    if is_trained and len(splits) > 1 and len(parts) > 1:
        # A site's noise also enters the models that are tested on the other sites, so the errors are
        # inflated.
        errors /= 1 - np.array([[len(rows)] for rows in parts]) / len(held.positions)

    @cache
    def at_home() -> Array:
        """Whether each feature predicts for held-out patients of the development rows, whatever their site."""
        rows = cohort.development.train
        halves = [
            DataSplit(cohort.name, data, rows[half.train], rows[half.test])
            for half in InnerFolds(2, seed).split(data.take(rows), [])
        ]
        if not halves or isinstance(home := _held_out(procedure, halves, seed, executor), Problem):
            return np.zeros(len(features), dtype=bool)
        slopes = _slopes(cohort, home, np.arange(len(home.positions)), features)
        return slopes.values > _CLEAR_AT_HOME * slopes.errors

    results = []
    for index, (feature, travel) in enumerate(
        zip(features.tolist(), travels(Slopes(values, errors)), strict=True)
    ):
        travel = travel._replace(odd=[sites[place] for place in travel.odd])
        shifts = _shifts(cohort, feature, sites, _SHIFT_LEVEL / len(features) / len(sites))
        results.append(
            FeatureTravel(feature, travel, shifts, is_trained and travel.is_low and not at_home()[index])
        )
    return Transport(results, len(sites))


def _slopes(cohort: Cohort, held: _HeldOut, rows: Array, features: Array) -> Slopes:
    data, positions, margins = cohort.dataset, held.positions[rows], held.margins[rows]
    response, unit = response_of(data.task, data.y[positions], margins, cohort.clusters[positions])
    if not np.ptp(response.y[response.weights > 0]):
        return Slopes(*np.full((2, len(features)), np.nan))
    return attribution_slopes(response, margins / unit, held.attributions[np.ix_(rows, features)] / unit)


def _shifts(cohort: Cohort, feature: int, sites: list[int], level: float) -> dict[int, str]:
    """By site, any gross shift in a feature's values, such as another unit.

    Trees and clipped splines give all such values one attribution, which leaves no slope to test.
    """
    data, development = cohort.dataset, cohort.development
    values = data.X[:, column := data.schema.members[feature][0]]
    if data.schema.is_category[column]:
        values = 0 * values  # only whether it is missing
    if len(sites) > 2:
        shifts = {
            site: number_shift(values[data.sites != site], values[data.sites == site], level)
            for site in sites
        }
    elif data.has_fixed_test:
        shifts = {-1: number_shift(values[development.train], values[development.test], level)}
    else:
        return {}
    return {site: how for site, how in shifts.items() if how}


def _held_out(
    procedure: Procedure, splits: list[DataSplit], seed: int, executor: Executor
) -> _HeldOut | Problem:
    trials = [Trial(procedure, split, seed) for split in splits]
    by_trial = dict(validate(trials, _attributed, executor, "Testing the explanations at other sites"))
    if isinstance(results := all_or_problem(by_trial[trial] for trial in trials), Problem):
        return results
    return _HeldOut(
        *(np.concatenate([result.piece[1][name] for result in results]) for name in _HeldOut._fields)
    )


def _attributed(model: Model, trial: Trial) -> Piece:
    split, task = trial.split, model.task
    explainer = quick_explainer(model)._bound(Context(model, split.X_train, trial.seed))
    most = _MOST_ROWS
    if isinstance(explainer, KernelShap):
        share = len(split.test) / (len(split.test) if split.dataset.has_fixed_test else len(split.dataset.y))
        most = min(
            most, int(share * _MOST_COALITIONS / min(2 ** len(split.schema.members), _SAMPLED_COALITIONS)) + 1
        )
    chosen = sample_rows(
        len(split.test), most, trial.seed, split.dataset.task.strata(split.dataset.y[split.test])
    )
    rows, (output,) = split.X_test[chosen], task.reported_outputs
    values = explainer.explain_batch(Batch(rows, np.full(len(rows), output)))._by_feature().values
    margins = margins_from(model, rows)
    # Attributions may be in risks or in another link's units. One factor brings them to those of the margins.
    totals = values.sum(axis=1) - values.sum(axis=1).mean()
    factor = totals @ margins / (totals @ totals) if totals @ totals > 1e-20 * len(rows) else 0.0
    return {}, {"positions": split.test[chosen], "margins": margins, "attributions": factor * values}
