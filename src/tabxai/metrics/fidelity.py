"""Does the explanation give back what the model said?"""

from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, check_number
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.task import Task
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.metrics.inputs import as_numbers
from tabxai.tasks import Binary, task_for


def score_fidelity(predicted: Any, reconstructed: Any, *, scale: float = 1.0) -> Array:
    """For each row, 1 less the gap between the model's output and the explanation's. High is good.

    Parameters
    ----------
    predicted : array of shape (rows,)
        The model's probability of the explained class.
    reconstructed : array of shape (rows,)
        What the explanation gives for it. It is not clipped.
    scale : float, default 1
        What the gap is divided by. For regression, give the range of the training predictions.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> score_fidelity([0.75, 0.5], [0.5, 0.5])
    array([0.75, 1.  ])
    """
    check_number("scale", scale, low=0, high=np.inf, strict=True)
    model, explanation = _paired(predicted, reconstructed)
    return 1 - np.abs(model - explanation) / scale


def decision_fidelity(predicted: Any, reconstructed: Any, *, threshold: float = 0.5) -> Array:
    """1 for each row where the explanation gives the model's label, else 0. High is good.

    Within 1e-9 of the threshold the label is negative. A tie among several classes goes to the first.

    Parameters
    ----------
    predicted, reconstructed : array of shape (rows,) or (rows, classes)
        The model's probabilities, and those that the explanation gives. One column is that of the positive
        class.
    threshold : float, default 0.5
        The decision threshold of two classes.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> decision_fidelity([0.9, 0.6], [0.7, 0.4])
    array([1., 0.])
    """
    check_number("threshold", threshold, low=0, high=1)
    model, explanation = _paired(predicted, reconstructed)
    if model.ndim == 1:
        model, explanation = (np.column_stack([1 - side, side]) for side in (model, explanation))
    classes = tuple(range(model.shape[1]))
    task = Binary(classes, threshold=threshold) if len(classes) == 2 else task_for(classes)
    return _same_label(model, explanation, task, MetricOptions().tie_tolerance)


def _paired(predicted: Any, reconstructed: Any) -> tuple[Array, Array]:
    model = np.atleast_1d(as_numbers("predicted", predicted))
    explanation = np.atleast_1d(as_numbers("reconstructed", reconstructed))
    if model.shape != explanation.shape:
        raise InputError(
            f"predicted and reconstructed must have one shape; got {model.shape} and {explanation.shape}."
        )
    return model, explanation


def _same_label(outputs: Array, reconstruction: Array, task: Task, tolerance: float | None) -> Array:
    same = task.decide(reconstruction, tolerance or 0.0) == task.decide(outputs)
    if tolerance:  # the model's own output may be a rounding error away from the tie, too
        same |= np.abs(reconstruction - outputs).max(axis=1) <= tolerance
    return np.where(np.isfinite(reconstruction + outputs).all(axis=1), same, np.nan)


def _closeness(explanation: Attributions, outputs: Array, reconstruction: Array, scale: float) -> Array:
    return 1 - np.abs(outputs - reconstruction)[np.arange(len(outputs)), explanation.class_index] / scale


def _reconstruction(explanation: Attributions) -> Array:
    if explanation.reconstruction is None:
        raise InputError(f"{explanation.method} declares a reconstruction but gave none.")
    return explanation.reconstruction


def _score(explanation: Attributions, outputs: Array, task: Task, background_outputs: Array) -> Array:
    scale = task.output_scale(background_outputs)
    return _closeness(explanation, outputs, _reconstruction(explanation), scale)


def _constant_score(
    explanation: Attributions, outputs: Array, task: Task, background_outputs: Array
) -> Array:
    scale = task.output_scale(background_outputs)
    return _closeness(explanation, outputs, background_outputs.mean(axis=0), scale)


def _decision(explanation: Attributions, outputs: Array, task: Task, options: MetricOptions) -> Array:
    return _same_label(outputs, _reconstruction(explanation), task, options.tie_tolerance)


def _constant_decision(outputs: Array, task: Task, held_out_outputs: Array) -> Array:
    return task.decide(outputs) == np.bincount(task.decide(held_out_outputs)).argmax()


def _neighbourhood(neighbour_error: Array, task: Task, background_outputs: Array) -> Array:
    return 1 - neighbour_error / task.output_scale(background_outputs)


METRICS = (
    Metric(
        name="score_fidelity",
        question="Does the explanation give back the model's output?",
        compute=_score,
        chance=_constant_score,
        requires=frozenset({"reconstruction"}),
        better="high",
        low=-np.inf,
        high=1,
        headline=True,
        population_sd=True,
    ),
    Metric(
        name="decision_fidelity",
        question="Does the explanation give back the model's label?",
        compute=_decision,
        chance=_constant_decision,
        requires=frozenset({"reconstruction"}),
        better="high",
        low=0,
        high=1,
        binary=True,
        headline=True,
        needs_classes=True,
        population_sd=True,
    ),
    Metric(
        name="neighbourhood_fidelity",
        question="Does the surrogate follow the model on neighbours that it has not seen?",
        compute=_neighbourhood,
        requires=frozenset({"neighbourhood"}),
        better="high",
        low=-np.inf,
        high=1,
    ),
)
