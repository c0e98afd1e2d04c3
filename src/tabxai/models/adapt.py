"""A user's fitted model, or plain function, as a `Model`. It is never refitted or changed."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, NotApplicableError, listed
from tabxai.core.schema import Schema
from tabxai.core.task import Task
from tabxai.models import libraries
from tabxai.models.classes import Matched, match_classes, with_cutoff
from tabxai.models.coding import coding_for
from tabxai.models.design import Columns, probed_sources, with_sources
from tabxai.models.feed import Feed, columns_used, feed_for
from tabxai.models.glass_box import sample_for
from tabxai.models.model import Model
from tabxai.models.parts import Parts, take_apart
from tabxai.models.predictor import Inputs, Predictor, as_matrix, probe_rows
from tabxai.models.trees.path import tree_path

_ROUNDING = 1e-4  # float32 probabilities over many classes add up to 1 no better than this


def required_columns(estimator: Any) -> list[str] | None:
    """The columns that a fitted model needs, in its order; None if it does not name them."""
    return columns_used(take_apart(estimator))


def adapt(
    estimator: Any,
    schema: Schema,
    background: Rows,
    *,
    name: str = "model",
    task: Task | None = None,
    pooled: Mapping[Any, Sequence[Any]] | None = None,
) -> Model:
    """Wrap a fitted model, and check it on some of the encoded training rows.

    `task` is that of the data: the result has its labels and its positive class, but in the order of
    the model's outputs. `pooled` gives the values of the target behind a label that stands for several.
    """
    if len(background) == 0 or len(schema) == 0:
        raise InputError("The training rows are empty. Give the rows that the model was fitted on.")
    parts = take_apart(estimator)
    probe = probe_rows(background)
    feed = feed_for(parts, schema)
    predictor = Predictor(Inputs(feed, parts.steps), parts.final, _may_classify(parts.final))
    answer = predictor.answer(probe)
    outputs = as_matrix(answer, len(probe))
    matched = _match(parts, answer, outputs, task, pooled)
    predictor = replace(predictor, inputs=_quickest(predictor, feed, parts, probe, outputs))
    predictor = replace(predictor, classifies=matched.task.kind != "regression", groups=matched.groups)
    model = Model(
        name=name,
        schema=schema,
        task=matched.task,
        predict_own=predictor,
        estimator=parts.final,
        inputs=predictor.inputs,
        family=libraries.family_of(parts.final),
        groups=matched.groups,
        sample=sample_for(libraries.family_of(parts.final), background),
        has_own_threshold=parts.cutoff is not None,
        notes=matched.notes,
    )
    return _opened(model, parts, feed, background, probe)


def _may_classify(final: Any) -> bool:
    if libraries.is_raw_booster(final):
        return libraries.booster_classifies(final)
    if libraries.is_function(final) or hasattr(final, "predict_proba"):
        return True
    if libraries.classes_of(final) is not None:
        raise InputError(
            f"The model ({type(final).__name__}) has no predict_proba, and explanations are of probabilities. "
            "Wrap it in sklearn.calibration.CalibratedClassifierCV, or give a function that returns them."
        )
    return False


def _match(
    parts: Parts, answer: Any, outputs: Array, task: Task | None, pooled: Mapping[Any, Sequence[Any]] | None
) -> Matched:
    own = libraries.classes_of(parts.final)
    width = outputs.shape[1]
    classifies = _may_classify(parts.final)
    if libraries.is_function(parts.final):
        is_share = bool(((outputs >= 0) & (outputs <= 1)).all())
        classifies = width > 1 or is_share if task is None else task.kind != "regression"
        if isinstance(answer, pd.DataFrame) and width > 1 and not isinstance(answer.columns, pd.RangeIndex):
            own = tuple(answer.columns)
    if task is not None and classifies != (task.kind != "regression"):
        target = f"has the classes {listed(task.classes)}" if task.classes else "was read as a quantity"
        raise InputError(
            f"The model is a {'classifier' if classifies else 'regressor'}, but the target {target}. "
            "Check the target and its type."
        )
    if not classifies:
        if width > 1:
            raise InputError(f"The model returned {width} values a row. Regression needs exactly one.")
        return Matched(Task())
    if own is not None and len(own) < 2:
        raise InputError(f"The model knows only the class {listed(own)}. Fit it on at least two.")
    _check_probabilities(outputs)
    if own is None:
        return _match_unnamed(max(2, width), task, pooled)
    if len(own) != max(2, width):
        raise InputError(f"The model has the classes {listed(own)}, but returned {width} values a row.")
    matched = match_classes(own, task, pooled)
    if parts.cutoff is None or matched.task.kind != "binary":
        return matched
    return replace(matched, task=with_cutoff(matched.task, own, parts.cutoff, keep_positive=task is not None))


def _match_unnamed(width: int, task: Task | None, pooled: Mapping[Any, Sequence[Any]] | None) -> Matched:
    if task is None or (pooled and width > 2):
        return match_classes(range(width), task, pooled)
    if width != len(task.classes):
        raise InputError(
            f"The model gives probabilities for {width} classes, but the target has {listed(task.classes)}."
        )
    if width == 2:
        ordered = (task.classes[1 - task.positive], task.classes[task.positive])
        task = replace(task, classes=ordered, positive=1)
    note = f"The model does not name its classes. They were taken to be, in order, {listed(task.classes)}"
    return Matched(task, notes=(note + ("; a single output is the second." if width == 2 else "."),))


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


def _quickest(predictor: Predictor, feed: Feed, parts: Parts, probe: Rows, outputs: Array) -> Inputs:
    """One block of floats in place of typed columns, if the model proves that it takes them the same way."""
    plain = feed.as_plain()
    keeps_types = libraries.is_function(parts.final) and any(
        column.kind == "category" or (column.dtype is not None and column.dtype.kind != "f")
        for column in feed.schema.columns
    )
    if plain is None or keeps_types:
        return Inputs(feed, parts.steps)
    quick = Inputs(plain, parts.steps)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            again = as_matrix(replace(predictor, inputs=quick).answer(probe), len(probe))
    except InputError:
        return Inputs(feed, parts.steps)
    return quick if np.allclose(again, outputs, rtol=1e-12, atol=1e-14) else Inputs(feed, parts.steps)


def _opened(model: Model, parts: Parts, feed: Feed, background: Rows, probe: Rows) -> Model:
    """The model with its design and trees, or the reason why it has none."""
    if libraries.is_function(parts.final):
        return replace(model, why_no_trees="the model is a plain function")
    assert model.inputs is not None
    try:
        design = Columns(model.inputs, coding_for(parts.final, model.inputs(probe)), feed.positions)
        if parts.steps:
            design = with_sources(design, np.maximum(probed_sources(design, background), 0))
    except NotApplicableError as error:
        return replace(model, why_no_trees=str(error))
    model = replace(model, design=design)
    found = tree_path(parts.final, design, model.predict_own, probe)
    return replace(model, why_no_trees=found) if isinstance(found, str) else replace(model, trees=found)
