"""Whether a classifier's `predict` follows its probabilities, and at which threshold."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from tabxai.core.arrays import Array, Rows
from tabxai.core.wording import percent
from tabxai.models.adapters.pipeline import Cutoff
from tabxai.models.learners.base import muted
from tabxai.models.libraries import classes_of
from tabxai.models.predictor import Predictor

_MOST_ROWS = 2000
_TIE = 1e-6  # single precision
_STRAY = 0.005  # of the rows: libsvm's probabilities are not quite in the order of its margins


class Decisions(NamedTuple):
    cutoff: Cutoff | None = None  # set if it has a threshold other than one half
    notes: tuple[str, ...] = ()  # set if no threshold gives its decisions


def read_decisions(predictor: Predictor, background: Rows) -> Decisions:
    """Compare `predict` with the most probable class on the training rows. An SVC's often differ."""
    final, classes = predictor.final, classes_of(predictor.final)
    if classes is None or not predictor.classifies or not hasattr(final, "predict_proba"):
        return Decisions()
    # scikit-learn's forests are slow to ask, and give the most probable class by definition.
    if getattr(getattr(final, "predict", None), "__qualname__", "") == "ForestClassifier.predict":
        return Decisions()
    rows = background[:: -(-len(background) // _MOST_ROWS)]
    try:
        with muted(""):
            labels = np.ravel(final.predict(predictor.table(rows))).tolist()
        decided = np.array([classes.index(label) for label in labels]).reshape(len(rows))
    except Exception:  # it has no `predict` that gives its classes
        return Decisions()
    outputs = predictor(rows)
    differs = outputs[np.arange(len(rows)), decided] < outputs.max(axis=1) - _TIE
    if not differs.any():
        return Decisions()
    if len(classes) == 2 and (pair := _either_side(outputs[:, 1], decided == 1)) is not None:
        threshold = _threshold_between(final, predictor.table(rows[pair]), outputs[pair, 1])
        return Decisions(Cutoff(threshold, None, on_margin=False))
    note = (
        f"The model's predict follows no threshold on its probabilities: for {percent(differs.mean())} of the training "
        "rows it does not give the most probable class. All decisions here come from the probabilities, "
        "so they are not the model's own."
    )
    return Decisions(notes=(note,))


def _either_side(risks: Array, is_second: Array) -> Array | None:
    """The two rows between whose risks the decision changes. None if no threshold parts the decisions."""
    order = np.argsort(risks, kind="stable")
    second_below = np.cumsum(is_second[order])[:-1]
    first_above = np.cumsum(~is_second[order][::-1])[::-1][1:]
    errors = np.where(np.diff(risks[order]) > 0, second_below + first_above, np.inf)
    if not len(errors) or errors.min() > _STRAY * len(risks):
        return None
    return order[errors.argmin() :][:2]


def _threshold_between(final: Any, table: Any, risks: Array) -> float:
    """The risk at which the model's margin is 0, if that lies between the two rows, and otherwise the middle."""
    if hasattr(final, "decision_function"):
        margins = np.ravel(final.decision_function(table))
        if margins[0] < 0 < margins[1] and risks[0] > 0 and risks[1] < 1:
            return float(expit(np.interp(0, margins, logit(risks))))
    return float(risks.mean())
