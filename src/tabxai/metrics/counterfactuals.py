"""The metrics of counterfactuals. A row without one is 0 in validity and undefined in the others."""

from functools import partial

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.counterfactuals import Counterfactuals
from tabxai.core.gower import Gower
from tabxai.core.limits import Limits
from tabxai.core.memo import Memo
from tabxai.core.task import Task
from tabxai.data.neighbours import Neighbours, spread
from tabxai.metrics.base import Metric
from tabxai.models.model import Model

_NEIGHBOURS = 5
_TYPICAL_ROWS = 1000
_ROUNDING = 2e-7  # relative: a value stored in single precision keeps its range and step


def validity(explanation: Counterfactuals, model: Model) -> Array:
    """1 where the model's own library gives the counterfactual another class than the row."""
    has_counterfactual = explanation.found
    valid = np.zeros(len(explanation))
    if has_counterfactual.any():
        decided = model.task.decide(model.predict_own(explanation.values[has_counterfactual]))
        valid[has_counterfactual] = decided != explanation.class_index[has_counterfactual]
    return valid


def proximity(explanation: Counterfactuals, background: Rows) -> Array:
    """Gower's distance from the row to its counterfactual."""
    gower = Gower.of(explanation.schema, background)
    return np.where(explanation.found, gower.between(explanation.rows, explanation.values), np.nan)


def simplicity(explanation: Counterfactuals) -> Array:
    """The number of features changed."""
    return np.where(explanation.found, explanation._n_changed, np.nan)


def plausibility(
    explanation: Counterfactuals, background: Rows, background_outputs: Array, task: Task, memo: Memo
) -> Array:
    """The distance to the nearest training rows of the new class, over what is typical for those rows."""
    gower = Gower.of(explanation.schema, background)
    decided = task.decide(background_outputs)
    ratios = np.full(len(explanation), np.nan)
    for new_class in np.unique(explanation.new_class_index[explanation.found]):
        search = Neighbours(gower.scaled, background, decided == new_class)
        count = min(_NEIGHBOURS, len(search) - 1)
        if count < 1:
            continue
        typical = _typical(gower, background, search, count, memo, int(new_class))
        if typical > 0:
            in_class = explanation.new_class_index == new_class
            ratios[in_class] = (
                _summed_distance(gower, background, search, explanation.values[in_class], count) / typical
            )
    return ratios


def _typical(gower: Gower, background: Rows, search: Neighbours, count: int, memo: Memo, key: int) -> float:
    def compute() -> float:
        sample = background[search.positions[spread(len(search), _TYPICAL_ROWS)]]
        # One more, because each of these rows finds itself, at a distance of 0.
        return float(_summed_distance(gower, background, search, sample, count + 1).mean())

    return memo.get(("typical distance in a class", key), compute)


def _summed_distance(gower: Gower, background: Rows, search: Neighbours, rows: Rows, count: int) -> Array:
    return np.sum(
        [gower.between(rows, background[positions]) for positions in search.nearest(rows, count).T], axis=0
    )


def actionability(explanation: Counterfactuals, background: Rows) -> Array:
    """1 where every changed cell keeps its column's rules."""
    limits = Limits.of(explanation.schema, background)
    is_allowed = np.ones(explanation.rows.shape, dtype=bool)
    for feature, column in enumerate(explanation.schema.columns):
        old, new = explanation.rows[:, feature], explanation.values[:, feature]
        if column.kind == "category":
            is_allowed[:, feature] = np.isin(new, background[:, feature])
        else:
            slack = _ROUNDING * np.abs(new)
            is_allowed[:, feature] = (new >= limits.low[feature] - slack) & (
                new <= limits.high[feature] + slack
            )
            if limits.step[feature] > 0:
                is_allowed[:, feature] &= (
                    np.abs(new - np.round(new / limits.step[feature]) * limits.step[feature]) <= slack
                )
        if column.direction:
            is_allowed[:, feature] &= new > old if column.direction == "up" else new < old
        is_allowed[:, feature] &= not column.fixed
    return np.where(explanation.found, (is_allowed | ~explanation.changed).all(axis=1), np.nan)


def robustness(explanation: Counterfactuals, perturbed: Counterfactuals, background: Rows) -> Array:
    """Gower's distance between the two counterfactuals, counting the features that either one changes.

    In the other features they differ by the noise alone, which is not the explainer's doing.
    """
    gaps = Gower.of(explanation.schema, background).gaps(explanation.values, perturbed.values)
    distances = (gaps * (explanation.changed | perturbed.changed)).mean(axis=1)
    return np.where(explanation.found & perturbed.found, distances, np.nan)


_metric = partial(
    Metric, requires=frozenset({"counterfactuals"}), low=0, high=1, headline=True, needs_classes=True
)

METRICS: tuple[Metric, ...] = (
    _metric(
        name="validity",
        question="Is there a counterfactual, and does the model really give it another class?",
        compute=validity,
        better="high",
        binary=True,
    ),
    _metric(
        name="proximity",
        question="How far is the counterfactual from the row?",
        compute=proximity,
        better="low",
        unit="Gower distance",
    ),
    _metric(
        name="simplicity",
        question="How many features does the counterfactual change?",
        compute=simplicity,
        better="low",
        high=np.inf,
        unit="features",
    ),
    _metric(
        name="plausibility",
        question="How far is the counterfactual from real rows of its new class, against what is typical there?",
        compute=plausibility,
        better="low",
        high=np.inf,
        unit="× typical distance",
    ),
    _metric(
        name="actionability",
        question="Does the counterfactual keep to the fixed features, directions, ranges, steps and categories?",
        compute=actionability,
        headline=False,
        better="high",
        binary=True,
    ),
    _metric(
        name="robustness",
        question="How far does the counterfactual move when the row gets a little noise?",
        compute=robustness,
        better="low",
        unit="Gower distance",
    ),
)
