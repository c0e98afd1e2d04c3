"""The metrics of explanations by similar training rows."""

from functools import partial

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.examples import Examples
from tabxai.core.gower import Gower
from tabxai.core.task import Task
from tabxai.metrics.base import Metric


def agreement(explanation: Examples, outputs: Array, background_outputs: Array, task: Task) -> Array:
    """The share of the examples to which the model gives the same class as to the row."""
    theirs = task.decide(background_outputs)[explanation.positions]
    return (theirs == task.decide(outputs)[:, None]).mean(axis=1)


def agreement_by_chance(outputs: Array, background_outputs: Array, task: Task) -> Array:
    """The agreement that randomly drawn training rows would have."""
    counts = np.bincount(task.decide(background_outputs), minlength=task.n_outputs)
    return counts[task.decide(outputs)] / counts.sum()


def proximity(explanation: Examples, background: Rows) -> Array:
    """The mean Gower distance to the examples, with all features weighing the same."""
    gower = Gower.of(explanation.schema, background)
    return gower.between(explanation.rows[:, None], explanation.values).mean(axis=1)


def robustness(explanation: Examples, perturbed: Examples) -> Array:
    """1 − Jaccard of the examples of the row and those of the perturbed row."""
    first, second = explanation.positions, perturbed.positions
    shared = np.array([len(np.intersect1d(one, other)) for one, other in zip(first, second, strict=True)])
    return 1 - shared / (first.shape[1] + second.shape[1] - shared)


_metric = partial(Metric, requires=frozenset({"examples"}), low=0, high=1, headline=True)

METRICS: tuple[Metric, ...] = (
    _metric(
        name="agreement",
        question="Does the model give the similar rows the same class as the row?",
        compute=agreement,
        chance=agreement_by_chance,
        better="high",
        needs_classes=True,
    ),
    _metric(
        name="proximity",
        question="How far are the similar rows from the row?",
        compute=proximity,
        better="low",
        unit="Gower distance",
    ),
    _metric(
        name="robustness",
        question="How many of the similar rows are replaced when the row gets a little noise?",
        compute=robustness,
        better="low",
        unit="1 − Jaccard",
    ),
)
