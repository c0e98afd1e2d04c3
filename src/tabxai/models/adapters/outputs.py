"""What a model's outputs are: probabilities, scores that can be made into some, or a quantity."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError
from tabxai.models.adapters.foreign import KerasStyle, Statsmodels, TorchModule
from tabxai.models.boosters import LOG_LINKED, ONE_AGAINST_ALL, booster_classifies, objective_of
from tabxai.models.libraries import classes_of, is_function, is_raw_booster, library_of
from tabxai.models.predictor import is_tensor

_ROUNDING = 1e-4  # float32 probabilities over many classes add up to 1 no better than this


class Reading(NamedTuple):
    classifies: bool
    to_probabilities: Callable[[Array], Array] | None = None
    notes: tuple[str, ...] = ()


def says_it_classifies(final: Any) -> bool | None:
    """None for a model that does not say."""
    if objective_of(final) == "binary:hinge":
        raise InputError(
            "The objective 'binary:hinge' gives labels, and explanations are of probabilities. "
            "Fit the model with 'binary:logistic'."
        )
    if is_raw_booster(final):
        return booster_classifies(final)
    if isinstance(final, Statsmodels):
        return final.classifies
    if hasattr(final, "predict_proba"):
        return True
    if classes_of(final) is not None:
        remedy = (
            "Fit it with voting='soft'"
            if getattr(final, "voting", None) == "hard"
            else "Wrap it in sklearn.calibration.CalibratedClassifierCV"
        )
        raise InputError(
            f"The model ({type(final).__name__}) has no predict_proba, and explanations are of probabilities. "
            f"{remedy}, or give a function that returns them."
        )
    return False if isinstance(final, BaseEstimator) or library_of(final) else None


def read_outputs(
    final: Any, answer: Any, outputs: Array, kind: str | None, has_classes: bool | None
) -> Reading:
    """`kind` is the user's word for the task, and `has_classes` what the target shows, if there is one."""
    classifies, notes = says_it_classifies(final), []
    is_network = isinstance(final, TorchModule | KerasStyle) or is_tensor(answer)
    if kind is not None and classes_of(final) is None:
        classifies = kind == "classification"
    elif classifies is None and has_classes is not None:
        classifies = has_classes
    elif classifies is None:
        classifies = _guess(final, answer, outputs)
        if outputs.shape[1] == 1 and not is_function(final) and (is_network or _are_shares(outputs)):
            taken, other = ("a probability", "regression") if classifies else ("a quantity", "classification")
            notes.append(f"The model's output was taken for {taken}. If it is not, give task={other!r}.")
    objective = objective_of(final)
    if not classifies:
        if is_raw_booster(final) and objective in LOG_LINKED:
            notes.append("The model is read on the scale of the target, as by prediction_type='Exponent'.")
        return Reading(False, None, tuple(notes))
    if objective in ONE_AGAINST_ALL:
        note = "The model sets each class against the rest, so its probabilities were scaled to add up to 1."
        return Reading(True, _normalised, (note,))
    if objective == "binary:logitraw":
        notes.append("The model's outputs are log-odds, and were turned into probabilities.")
    if is_network and not _are_shares(outputs):
        return Reading(
            True,
            _from_logits,
            ("The network's outputs were taken for logits, and turned into probabilities.",),
        )
    _check_probabilities(outputs)
    if is_network and not notes:
        notes.append(
            "The network's outputs were taken for probabilities. If they are logits, add a sigmoid or softmax."
        )
    return Reading(True, _as_probabilities if is_network else None, tuple(notes))


def _guess(final: Any, answer: Any, outputs: Array) -> bool:
    """An object whose `predict` gives a flat array follows scikit-learn, where that is a regressor."""
    is_known = (
        is_function(final)
        or is_raw_booster(final)
        or isinstance(final, TorchModule | KerasStyle | Statsmodels)
    )
    return outputs.shape[1] > 1 or (_are_shares(outputs) and (is_known or np.ndim(answer) == 2))


def _are_shares(outputs: Array) -> bool:
    return bool(outputs.min() >= 0 and outputs.max() <= 1)


def _normalised(outputs: Array) -> Array:
    return outputs / outputs.sum(axis=1, keepdims=True)


def _as_probabilities(outputs: Array) -> Array:
    """Small logits may have passed for probabilities on the training rows."""
    _check_probabilities(outputs)
    return outputs


def _from_logits(outputs: Array) -> Array:
    return expit(outputs) if outputs.shape[1] == 1 else softmax(outputs, axis=1)


def _check_probabilities(outputs: Array) -> None:
    if outputs.min() < -_ROUNDING or outputs.max() > 1 + _ROUNDING:
        raise InputError(
            f"The model returned values from {outputs.min():.4g} to {outputs.max():.4g}, which are not "
            "probabilities. Return probabilities, not scores, log-odds or labels."
        )
    totals = outputs.sum(axis=1)
    worst = totals[np.abs(totals - 1).argmax()]
    if outputs.shape[1] > 1 and abs(worst - 1) > _ROUNDING:
        raise InputError(
            f"The model's outputs for one row add up to {worst:.4g}, so they are not probabilities. "
            "Return one probability for each class."
        )
