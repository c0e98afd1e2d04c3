"""A small model of a data set, judged by repeating the whole procedure inside outer folds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.hashing import digest
from tabxai.core.patients import fewest_shown
from tabxai.core.task import Task
from tabxai.data.dataset import Dataset
from tabxai.data.reading.table import fold
from tabxai.models.linear import Linear
from tabxai.models.model import Model
from tabxai.models.storage import linear_model
from tabxai.scoring.status import required
from tabxai.selection.sample import Sample
from tabxai.selection.simple.cox_search import CoxSearch
from tabxai.selection.simple.equation import Equation
from tabxai.selection.simple.nomogram import nomogram
from tabxai.selection.simple.points import Points
from tabxai.selection.simple.search import SimpleSearch
from tabxai.stats.clinical import benefit_by_row, slope_gain
from tabxai.stats.intervals import Estimate, mean_interval
from tabxai.stats.model_intervals import widened
from tabxai.study.execution.steps import StudyOutput
from tabxai.study.keeping import KeptModel, outcome_words
from tabxai.study.track_record import TrackRecord
from tabxai.study.validation.loop import Fitting
from tabxai.study.validation.pieces import PieceKey
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Survival

SIMPLE = "simple"  # its name among the study's models
EQUATION, POINTS = "equation", "points"
LOGISTIC, COX = "logistic", "cox"
BLACK_BOXES = ("rf", "xgb")

_LARGEST_DRAWN, _REFITS = 12, 20
_MEASURES = ("auroc", "brier", "calibration_slope", "calibration_intercept")


@dataclass(frozen=True)
class Simplifying:
    """The procedure of the small model. Its variants are the points, and the best equation of each size."""

    max_features: int
    force: tuple[str, ...]
    fewest: int  # a level of fewer patients is no term
    cost: int = 3

    @property
    def key(self) -> PieceKey:
        return PieceKey(digest("simplifying", vars(self)))

    def search(self, data: Dataset, seed: int) -> SimpleSearch:
        sample = Sample.of(data.schema, data.X, data.y, data.task, data.groups)
        arguments = data.schema, sample, max(self.max_features, _LARGEST_DRAWN), self.force, seed, self.fewest
        if isinstance(data.task, Survival):
            return CoxSearch(*arguments, follow_up=data.y, horizon=data.task.horizon)
        return SimpleSearch(*arguments)

    def points(self, search: SimpleSearch) -> Points:
        return Points.fit(
            search.chosen(self.max_features), search.sample.X, search.sample.groups, self.fewest
        )

    def fit(self, data: Dataset, fitting: Fitting) -> Model:
        search = self.search(data, fitting.seed)
        points = self.points(search)
        sizes = range(max(1, len(set(self.force))), min(len(data.schema), search.most_features) + 1)
        risks = {POINTS: points.risks} | {str(size): search.of_size(size).risks for size in sizes}
        return replace(
            _as_model(points.equation, data.task),
            predict_own=partial(_both_classes, points.equation.risks),
            variants={name: partial(_both_classes, predict) for name, predict in risks.items()},
        )


def _both_classes(risks: Callable[[Rows], Array], rows: Rows) -> Array:
    positive = risks(rows)
    return np.column_stack([1 - positive, positive])


def _as_model(equation: Equation, task: Task) -> Model:
    coefficients, intercept = equation.model.coef_[:, None], np.array([equation.model.intercept_])
    return linear_model(
        Linear(equation.basis, coefficients, intercept, equation.model.link), equation.schema, task
    )


def simplified(
    output: StudyOutput, procedure: Simplifying, threshold: float
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], KeptModel]:
    """The facts, the tables, and the model of all development rows."""
    study, (cohort,) = output.study, output.cohorts
    data, rows = cohort.dataset, cohort.development.train
    regression = COX if COX in study.learners else LOGISTIC
    ours, *others = (
        required(output.predictions[cohort.name, name]) for name in (SIMPLE, regression, *BLACK_BOXES)
    )
    variants = {
        name: ours.with_outputs([fit.variant_outputs[name] for fit in ours.fits])
        for name in ours.fits[0].variant_outputs
    }
    held_out = {
        EQUATION: ours,
        POINTS: variants.pop(POINTS),
        **dict(zip((regression, *BLACK_BOXES), others, strict=True)),
    }
    best = max(BLACK_BOXES, key=lambda name: held_out[name].values["auroc"])
    pairs = [(EQUATION, best), (EQUATION, regression), (POINTS, EQUATION)]

    search = procedure.search(data.take(rows), study.config.seed)
    points = procedure.points(search)
    equation = points.equation
    task = data.task.changed(threshold=threshold)
    learner = study.learners[SIMPLE]
    title = learner.titles.get(task.kind, learner.title)
    kept = replace(
        KeptModel.of(title, _as_model(equation, task), data, study.sources[0].options, rows),
        refits=tuple(_as_model(refit, task) for refit in search.refits(equation, _REFITS)),
        track_record=TrackRecord.of_predictions(ours, data.groups, fewest_shown(study.config.min_cell)),
    )
    shares = np.mean([np.isin(equation.basis.sources, fit.features) for fit in ours.fits], axis=0)
    tables = {
        "equation": equation.to_frame().assign(chosen_share=[np.nan, *shares]),
        "nomogram": nomogram(equation, search.sample.X, search.sample.groups, procedure.fewest),
        "bands": points.bands_frame(),
        "points": points.to_frame(),
        "points_risk": points.risk_table(),
        "performance": _frame(_performance(held_out), "model", "measure", "value"),
        "differences": _frame(
            (
                (first, second, *line)
                for first, second in pairs
                for line in _gains(held_out[first], held_out[second])
            ),
            *("model", "versus", "measure", "difference"),
        ),
        "curve": _frame(
            ((int(size), *variant.estimates["auroc"]) for size, variant in variants.items()),
            "n_features",
            "auroc",
        ),
    }
    units = kept.intake.units | dict.fromkeys(kept.intake.dates, "days since 1970")
    for table in (tables["equation"], tables["bands"], tables["points"]):
        table["unit"] = [
            unit or units.get(name, "") for name, unit in zip(table["feature"], table["unit"], strict=True)
        ]
    columns = [data.schema.columns[feature] for feature in equation.features]
    facts = {
        "name": data.name,
        "outcome": outcome_words(task, kept.target, 1),
        "is_censored": isinstance(task, Survival),
        "max_features": procedure.max_features,
        "threshold": threshold,
        "black_box": best,
        "regression": regression,
        "titles": {column.name: column.title for column in columns},
        "limit_rules": {
            column.title: rule
            for column in columns
            if (rule := kept.intake.limit_rules.get(fold(column.name)))
        },
        "too_rare": search.notes(equation),
        "n_candidates": len(data.schema),
        **_development_facts(data, rows),
        "n_tested": ours.n_described,
        "n_splits": len(cohort.splits),
        "mean_features": float(np.mean([len(fit.features) for fit in ours.fits])),
    }
    return facts, tables, kept


def _development_facts(data: Dataset, rows: Array) -> dict[str, Any]:
    """A patient who stands at several landmarks counts once, and so does that patient's event."""
    has_event = data.task.weighted(data.y[rows]).y > 0
    if data.landmarks is None or data.groups is None:
        return {"n_rows": len(rows), "n_events": int(has_event.sum())}
    patients = data.groups[rows]
    return {
        "n_rows": len(np.unique(patients)),
        "n_events": len(np.unique(patients[has_event])),
        "at_landmarks": data.landmarks.timeline.use_words,
    }


def _frame(lines: Any, *columns: str) -> pd.DataFrame:
    return pd.DataFrame(list(lines), columns=[*columns, "ci_low", "ci_high"])


def _benefits(predictions: Predictions) -> Array:
    _, y, weights = predictions.task.weighted(predictions.y)
    return weights * benefit_by_row(y, predictions.outputs[:, 1], predictions.threshold)


def _mean(values: Array, predictions: Predictions) -> Estimate:
    return Estimate(float(values.mean()), *mean_interval(values, predictions.clusters))


def _performance(held_out: dict[str, Predictions]) -> Iterator[tuple[Any, ...]]:
    for name, predictions in held_out.items():
        yield from ((name, measure, *predictions.estimates[measure]) for measure in _MEASURES)
        yield name, "net_benefit", *_mean(_benefits(predictions), predictions)


def _gains(ours: Predictions, theirs: Predictions) -> Iterator[tuple[Any, ...]]:
    """The paired differences between two models. Over folds, their intervals are widened as in `gain_over`."""
    yield from ((measure, *ours.gain_over(theirs, measure)) for measure in ("auroc", "brier"))
    (_, y, weights), factor = ours.task.weighted(ours.y), np.sqrt(2) if ours.splits.any() else 1
    yield (
        "calibration_slope",
        *widened(slope_gain(y, ours.outputs[:, 1], theirs.outputs[:, 1], ours.clusters, weights), factor),
    )
    yield "net_benefit", *widened(_mean(_benefits(ours) - _benefits(theirs), ours), factor)
