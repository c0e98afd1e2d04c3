"""A small model of a data set, judged by repeating the whole procedure inside outer folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, check_number, check_whole
from tabxai.data.dataset import Dataset, Split
from tabxai.data.options import DataOptions
from tabxai.data.reading.table import fold
from tabxai.data.splits import make_splits
from tabxai.models.linear import Linear
from tabxai.models.storage import linear_model
from tabxai.selection.sample import Sample
from tabxai.selection.simple.points import Points
from tabxai.selection.simple.search import MOST_FEATURES, SimpleSearch
from tabxai.stats.clinical import benefit_by_row, slope_gain
from tabxai.stats.intervals import Estimate, mean_interval
from tabxai.stats.model_intervals import widened
from tabxai.study.execution.predictions import Predictions
from tabxai.study.execution.workers import in_threads
from tabxai.study.keeping import KeptModel
from tabxai.study.out_of_fold import held_out_outputs, pooled

KIND = "small model"
EQUATION, POINTS, ALL_FEATURES = "equation", "points", "logistic"
BLACK_BOXES = ("rf", "xgb")

_FOLDS, _LARGEST_DRAWN = 5, 12
_MEASURES = ("auroc", "brier", "calibration_slope", "calibration_intercept")


@dataclass(frozen=True, kw_only=True)
class Settings:
    max_features: int = MOST_FEATURES
    force: Sequence[str] = ()
    decision_threshold: float | None = None
    folds: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_whole("--max-features", self.max_features, low=max(1, len(set(self.force))))
        if self.decision_threshold is not None:
            check_number("--decision-threshold", self.decision_threshold, low=0, high=1, strict=True)


def simplified(
    data: Dataset, options: DataOptions, settings: Settings, progress: Callable[[str], None]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], KeptModel]:
    """The facts, the tables, and the model of all rows but those of a fixed test set."""
    if not data.task.has_threshold:
        raise InputError(
            f"simplify predicts a risk, and {data.target!r} is {data.task.describe_outcome()}. "
            "Name the values that count as the outcome with --positive, or use tabxai select."
        )
    is_fixed = data.is_test is not None or data.times is not None
    splits, notes = make_splits(
        data, seed=settings.seed, folds=settings.folds if is_fixed else settings.folds or _FOLDS
    )
    rows = splits[0].train if is_fixed else np.arange(len(data.y))
    progress(f"Choosing among {len(data.schema):,} features on {len(rows):,} rows")
    points = _points(_search(data, rows, settings), settings)
    equation, (_, y, weights) = points.equation, data.task.weighted(data.y[rows])
    threshold = settings.decision_threshold or float(f"{np.average(y, weights=weights):.3g}")
    data = replace(data, task=data.task.changed(threshold=threshold))
    progress("Repeating it without the test rows, beside a forest and XGBoost")
    done = dict(
        in_threads(
            {at: partial(_in_split, data, split, settings) for at, split in enumerate(splits)},
            joblib.cpu_count(),
        )
    )
    found = {
        name: pooled(data, splits, [done[at][0][name] for at in range(len(splits))]) for name in done[0][0]
    }
    best = max(BLACK_BOXES, key=lambda name: found[name].values["auroc"])
    pairs = [(EQUATION, best), (EQUATION, ALL_FEATURES), (POINTS, EQUATION)]
    shares = np.mean([np.isin(equation.encoding.sources, chosen) for _, chosen in done.values()], axis=0)
    linear = Linear(
        equation.encoding, equation.model.coef_[:, None], np.array([equation.model.intercept_]), "logistic"
    )
    kept = KeptModel.of(
        "Small logistic model", linear_model(linear, data.schema, data.task), data, options, rows
    )
    tables = {
        "equation": equation.to_frame().assign(chosen_share=[np.nan, *shares]),
        "points": points.to_frame(),
        "points_risk": points.risk_table(),
        "performance": _frame(_performance(found), "model", "measure", "value"),
        "differences": _frame(
            ((ours, theirs, *line) for ours, theirs in pairs for line in _gains(found[ours], found[theirs])),
            *("model", "versus", "measure", "difference"),
        ),
        "curve": _frame(
            ((size, *own.estimates["auroc"]) for size, own in found.items() if isinstance(size, int)),
            "n_features",
            "auroc",
        ),
    }
    units = kept.intake.units | dict.fromkeys(kept.intake.dates, "days since 1970")
    for table in (tables["equation"], tables["points"]):
        table["unit"] = [
            unit or units.get(name, "") for name, unit in zip(table["feature"], table["unit"], strict=True)
        ]
    columns = [data.schema.columns[at] for at in equation.features]
    facts = {
        "name": data.name,
        "outcome": data.task.output_name(1)
        if data.task.is_censored
        else f"{data.target_label or data.target} = {data.task.output_name(1)}",
        "is_censored": data.task.is_censored,
        "settings": asdict(settings),
        "threshold": threshold,
        "black_box": best,
        "titles": {column.name: column.title for column in columns},
        "limit_rules": {
            column.title: rule
            for column in columns
            if (rule := kept.intake.limit_rules.get(fold(column.name)))
        },
        "n_candidates": len(data.schema),
        "n_rows": len(rows),
        "n_events": int(y.sum()),
        "n_tested": found[EQUATION].n_rows,
        "n_splits": len(splits),
        "mean_features": float(np.mean([len(chosen) for _, chosen in done.values()])),
        "notes": [*data.notes, *notes],
    }
    return facts, tables, kept


def _search(data: Dataset, rows: Array, settings: Settings) -> SimpleSearch:
    groups = None if data.groups is None else data.groups[rows]
    sample = Sample.of(data.schema, data.X[rows], data.y[rows], data.task, groups)
    return SimpleSearch(
        data.schema, sample, max(settings.max_features, _LARGEST_DRAWN), settings.force, settings.seed
    )


def _points(search: SimpleSearch, settings: Settings) -> Points:
    return Points.fit(search.chosen(settings.max_features), search.sample.X, np.ones(len(search.sample.y)))


def _in_split(data: Dataset, split: Split, settings: Settings) -> tuple[dict[Any, Array], Array]:
    """The outputs of each model and of each size, and the chosen features."""
    search, rows = _search(data, split.train, settings), data.X[split.test]
    points, sizes = (
        _points(search, settings),
        range(max(1, len(set(settings.force))), min(len(data.schema), search.most_features) + 1),
    )
    risks: dict[Any, Array] = {EQUATION: points.equation.risks(rows), POINTS: points.risks(rows)}
    risks |= {size: search.of_size(size).risks(rows) for size in sizes}
    outputs = {name: np.column_stack([1 - own, own]) for name, own in risks.items()}
    outputs |= {
        name: held_out_outputs(data, split, name, settings.seed) for name in (ALL_FEATURES, *BLACK_BOXES)
    }
    return outputs, points.equation.features


def _frame(lines: Any, *columns: str) -> pd.DataFrame:
    return pd.DataFrame(list(lines), columns=[*columns, "ci_low", "ci_high"])


def _benefits(found: Predictions) -> Array:
    _, y, weights = found.task.weighted(found.y)
    return weights * benefit_by_row(y, found.outputs[:, 1], found.task.threshold)


def _mean(values: Array, found: Predictions) -> Estimate:
    return Estimate(float(values.mean()), *mean_interval(values, found.clusters))


def _performance(found: dict[Any, Predictions]) -> Iterator[tuple[Any, ...]]:
    for name, own in (entry for entry in found.items() if isinstance(entry[0], str)):
        yield from ((name, measure, *own.estimates[measure]) for measure in _MEASURES)
        yield name, "net_benefit", *_mean(_benefits(own), own)


def _gains(ours: Predictions, theirs: Predictions) -> Iterator[tuple[Any, ...]]:
    """Over folds, all are widened as in `gain_over`."""
    yield from ((measure, *ours.gain_over(theirs, measure)) for measure in ("auroc", "brier"))
    (_, y, weights), factor = ours.task.weighted(ours.y), np.sqrt(2) if ours.splits.any() else 1
    yield (
        "calibration_slope",
        *widened(slope_gain(y, ours.outputs[:, 1], theirs.outputs[:, 1], ours.clusters, weights), factor),
    )
    yield "net_benefit", *widened(_mean(_benefits(ours) - _benefits(theirs), ours), factor)
