"""Updating a given model for new patients, in steps (Vergouwe and others, 2017)."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.hashing import digest
from tabxai.core.links import Link, through
from tabxai.core.schema import Column, Schema
from tabxai.data.dataset import Dataset
from tabxai.data.resampling import design_for
from tabxai.models.recalibration import link_of, on_link_scale, response_of
from tabxai.scoring.status import required
from tabxai.stats.regression import with_intercept
from tabxai.stats.shrinkage import FREE, STRAIGHT, shrunk_fit
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Fitting, Procedure, Trial, held_out_outputs, validate
from tabxai.study.validation.pieces import PieceKey
from tabxai.study.validation.predictions import Predictions
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import Binary

NONE, INTERCEPT, SLOPE, REFIT = STEPS = "none", "intercept", "slope", "refit"

_LEVEL = 0.05
_LARGEST_FLOOR = 0.001
_MOST_TERMS = 300


@dataclass(frozen=True, eq=False)
class Update:
    """On the scale of the link, a prediction becomes `intercept` + `slope` × the old one + `changes` × the terms."""

    link: Link
    intercept: float = 0.0
    slope: float = 1.0
    changes: tuple[float, ...] = ()

    def predict_own(self, rows: Rows) -> Array:
        """Each row holds the old prediction on that scale, and then the terms."""
        weights = np.array([self.slope, *self.changes])
        margins = self.intercept + np.einsum("rc,c->r", rows[:, : len(weights)], weights)
        return through(self.link, margins[:, None])


@dataclass(frozen=True)
class Updating:
    """The procedure of one step. Its features are those of `Update.predict_own`."""

    step: str
    cost: int = 1

    @property
    def key(self) -> PieceKey:
        return PieceKey(digest("updating", self.step))

    def fit(self, data: Dataset, fitting: Fitting) -> Update:
        link, centre = link_of(data.task), data.X.mean(axis=0)
        if self.step == NONE:
            return Update(link)
        response, unit = response_of(data.task, data.y, data.X[:, 0], np.arange(len(data.y)))
        spread = np.where(np.ptp(data.X, axis=0) > 0, data.X.std(axis=0), np.inf)
        design, offset = with_intercept((data.X - centre) / spread), data.X[:, 0] / unit
        if self.step == REFIT:
            # The penalty draws each coefficient towards its recalibrated value, and not towards 0.
            plain = response.fit(design[:, :2], offset).coefficients
            blocks = np.array([FREE, FREE, *[STRAIGHT] * (data.X.shape[1] - 1)])
            fitted = shrunk_fit(
                response.likelihood(design, offset + design[:, :2] @ plain), blocks
            ).coefficients
            fitted[:2] += plain
        else:
            fitted = response.fit(design[:, : 1 if self.step == INTERCEPT else 2], offset).coefficients
        weights = unit * fitted[1:] / spread[: len(fitted) - 1]
        intercept = unit * fitted[0] - weights @ centre[: len(weights)]
        return Update(link, float(intercept), 1 + float(weights[:1].sum()), tuple(weights[1:].tolist()))


class Step(NamedTuple):
    name: str
    update: Update  # as fitted on all rows
    held_out: Predictions
    p: float  # for its gain over the step before


class Updates(NamedTuple):
    steps: list[Step]
    recommended: Step
    floor: float  # risks were clipped to this distance from 0 and 1


def margins_of(given: Predictions) -> tuple[Array, float]:
    """A model's predictions on the scale of the link, and the floor that keeps them finite."""
    if not isinstance(task := given.task, Binary):
        return given.outputs[:, 0], 0.0
    risks = given.outputs[:, task.positive]
    nearest = np.minimum(risks, 1 - risks)
    floor = max(1e-12, float(f"{min(_LARGEST_FLOOR, nearest.min(where=nearest > 0, initial=1) / 2):.1g}"))
    return on_link_scale(link_of(task), np.clip(risks, floor, 1 - floor)), floor


def updates_of(
    cohort: Cohort, given: Predictions, terms: Array | None, seed: int, executor: Executor
) -> Updates:
    """`given` holds a prediction for each row, in order. An equation also gives its `refittable_terms`.

    An equation's linear predictor is updated directly, since it cannot be recovered from risks that round to
    0 or 1.
    """
    margins, floor = margins_of(given)
    table = margins[:, None] if terms is None else terms
    margins, names = table[:, 0], STEPS if 1 < table.shape[1] - 1 <= _MOST_TERMS else STEPS[:-1]
    data = with_numbers(cohort.dataset, table if REFIT in names else table[:, :1])
    folds = folds_of(cohort, data, seed)
    held_out = [cross_validated(Updating(name), folds, seed, executor) for name in names]
    fitting = Fitting(seed)
    losses = np.array([_losses(predictions) for predictions in held_out])

    response, unit = response_of(data.task, data.y, margins, cohort.clusters)
    design = with_intercept(data.X - data.X.mean(axis=0))
    widths = [0, 1, 2, design.shape[1]][: len(names)]
    p_values = {
        (small, large): response.score_test(
            design[:, :width], margins / unit, design[:, width : widths[large]]
        )
        for small, width in enumerate(widths)
        for large in range(small + 1, len(names))
    }

    def is_beaten(small: int) -> bool:
        larger = range(small + 1, len(names))
        return any(
            p_values[small, large] * len(larger) < _LEVEL and (losses[large] < losses[small]).all()
            for large in larger
        )

    # The updates' AUROC is measured within folds. The old model's shows how far that differs from the pooled
    # figure.
    ranking = {
        name: held_out[0].values[name] - given.values[name] for name in {"auroc"} & given.values.keys()
    }
    steps = [
        Step(
            name,
            Updating(name).fit(data, fitting),
            replace(predictions, optimism=ranking) if index else given,
            p_values.get((index - 1, index), np.nan),
        )
        for index, (name, predictions) in enumerate(zip(names, held_out, strict=True))
    ]
    return Updates(steps, next(step for index, step in enumerate(steps) if not is_beaten(index)), floor)


def _losses(held_out: Predictions) -> tuple[float, ...]:
    """The log loss and the Brier score, or the RMSE. A few wild risks can sway the log loss alone."""
    losses = held_out.task.proper_losses(held_out.y, held_out.outputs)
    return losses if isinstance(held_out.task, Binary) else losses[:1]


def with_numbers(data: Dataset, table: Array) -> Dataset:
    """The same patients, with these columns as their features."""
    schema = Schema(tuple(Column(f"x{index}") for index in range(table.shape[1])))
    return replace(data.take(np.arange(len(data.y))), X=np.ascontiguousarray(table), schema=schema)


def folds_of(cohort: Cohort, data: Dataset, seed: int) -> list[DataSplit]:
    """The folds that a run would use. With sites, each site is left out in turn."""
    splits = design_for(cohort.dataset, seed=seed, every_row=True).split(cohort.dataset, [])
    return [DataSplit(data.name, data, **vars(split)) for split in splits]


def cross_validated(
    procedure: Procedure, folds: list[DataSplit], seed: int, executor: Executor
) -> Predictions:
    trials = [Trial(procedure, fold, seed) for fold in folds]
    by_trial = dict(validate(trials, held_out_outputs, executor, "Updating the model"))
    return Predictions.of_outputs(folds, [required(by_trial[trial]).piece[1]["outputs"] for trial in trials])
