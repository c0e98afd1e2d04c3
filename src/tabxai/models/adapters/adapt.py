"""A user's fitted model, or plain function, as a `Model`. It is never refitted or changed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from tabxai.core.arrays import Array, Rows
from tabxai.core.containers import as_pandas
from tabxai.core.errors import InputError, NotApplicableError, listed
from tabxai.core.schema import Schema
from tabxai.core.task import Task
from tabxai.models import libraries
from tabxai.models.adapters.class_matching import (
    Matched,
    match_classes,
    turned_if_wrong,
    with_cutoff,
    with_own_ties,
)
from tabxai.models.adapters.decisions import Decisions, read_decisions
from tabxai.models.adapters.feed import Feed, categories_used, columns_used, containers_to_try, feed_for
from tabxai.models.adapters.foreign import KerasStyle, StatsmodelsCox, TorchModule
from tabxai.models.adapters.horizon import AtHorizon
from tabxai.models.adapters.native_categories import coding_for, typing_steps
from tabxai.models.adapters.outputs import Reading, read_outputs, says_it_classifies
from tabxai.models.adapters.pipeline import Parts, take_apart
from tabxai.models.adapters.preprocessing import ProbedDesign, probed_sources
from tabxai.models.blocks import InBlocks
from tabxai.models.glass_box import sample_for
from tabxai.models.learners.base import muted
from tabxai.models.model import Model
from tabxai.models.predictor import Inputs, Predictor, as_matrix, probe_rows
from tabxai.models.trees.pooled_classes import tree_fields
from tabxai.tasks import Binary, Classification, task_for

_BLOCKS_AT_ONCE = 256
_JUDGED_PER_CLASS = 500


def required_columns(estimator: Any) -> list[str] | None:
    """The columns that a fitted model needs, in its order; None if it does not name them."""
    return columns_used(take_apart(estimator))


def category_columns(estimator: Any) -> list[str]:
    """The columns that a fitted model takes as categories, though they may hold numbers."""
    return categories_used(take_apart(estimator))


def adapt(
    estimator: Any,
    schema: Schema,
    background: Rows,
    *,
    name: str = "model",
    task: Task | None = None,
    pooled: Mapping[Any, Sequence[Any]] | None = None,
    y: Array | None = None,
    kind: str | None = None,
    at_horizon: AtHorizon | None = None,
) -> Model:
    """Wrap a fitted model, and check it on some of the encoded training rows.

    `task` is that of the data: the result has its labels and its positive class, but in the order of
    the model's outputs. `pooled` gives the values of the target behind a label that stands for several.
    `y`, the training rows' classes, settles which of two is which if the model does not name them.
    `kind` is "classification" or "regression", if the user said which.
    """
    if len(background) == 0 or len(schema) == 0:
        raise InputError("The training rows are empty. Give the rows that the model was fitted on.")
    parts = take_apart(estimator)
    has_only_curves = hasattr(parts.final, "predict_survival_function") and not hasattr(
        parts.final, "predict"
    )
    if at_horizon is None and (has_only_curves or isinstance(parts.final, StatsmodelsCox)):
        raise InputError(
            "The model predicts survival. Give --duration, or for an explainer fit(model, X, horizon=...)."
        )
    probe = probe_rows(background)
    feed, steps, answer = _first_answer(parts, schema, background, probe, at_horizon)
    outputs = as_matrix(answer, len(probe))
    has_classes = None if task is None else isinstance(task, Classification)
    reading = Reading(True) if at_horizon else read_outputs(parts.final, answer, outputs, kind, has_classes)
    if kind is not None and reading.classifies != (kind == "classification"):
        raise InputError(
            f"task={kind!r} was given, but the model has the classes {listed(parts.final.classes_)}. Leave it out."
        )
    predictor = Predictor(
        Inputs(feed, steps), parts.final, reading.classifies, None, reading.to_probabilities, at_horizon
    )
    matched = _match(parts, answer, outputs.shape[1], reading.classifies, task, pooled)
    if matched.is_assumed and task is not None and y is not None:
        judged = _of_each_class(y)
        matched = turned_if_wrong(matched, task, predictor(background[judged]), y[judged])
    decisions = Decisions(parts.cutoff) if parts.cutoff else read_decisions(predictor, background)
    parts = replace(parts, cutoff=decisions.cutoff)
    matched = replace(matched, task=_as_it_decides(parts, matched.task, keep_positive=task is not None))
    _check_cutoff(parts, predictor, probe, outputs)
    predictor = replace(
        predictor,
        inputs=_quickest(predictor, feed, steps, probe, outputs),
        groups=matched.groups,
    )
    opened = _opened(predictor, parts, feed, schema, background)
    family = libraries.family_of(parts.final)
    return Model(
        name=name,
        schema=schema,
        task=matched.task,
        predict_own=predictor if "trees" in opened else InBlocks(predictor, at_once=_BLOCKS_AT_ONCE),
        estimator=parts.final,
        inputs=predictor.inputs,
        **opened,
        family=family,
        groups=matched.groups,
        sample=sample_for(family, background),
        has_own_threshold=parts.cutoff is not None,
        decides_otherwise=bool(decisions.notes),
        notes=reading.notes + matched.notes + decisions.notes + _about_codes(feed),
    )


def _first_answer(
    parts: Parts, schema: Schema, background: Rows, probe: Rows, at_horizon: AtHorizon | None
) -> tuple[Feed, tuple[Any, ...], Any]:
    """Find a feed and steps that the model accepts. Return them with its answer for the probe rows."""
    errors = []
    for container in containers_to_try(parts, schema):
        feed = replace(feed_for(parts, schema, background), container=container)
        predictor = Predictor(
            Inputs(feed, parts.steps),
            parts.final,
            says_it_classifies(parts.final) is not False,
            at_horizon=at_horizon,
        )
        try:
            steps = (*parts.steps, *typing_steps(parts.final, predictor.table(probe)))
            return feed, steps, replace(predictor, inputs=Inputs(feed, steps)).answer(probe)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _about_codes(feed: Feed) -> tuple[str, ...]:
    names = [feed.schema.names[at] for at, codes in feed.codes.items() if len(codes) > 2]
    note = (
        f"The model takes the numbers in {listed(names, 5)} as categories, so a sampled value between two "
        "codes is moved to the nearer one. Give such columns the type category."
    )
    return (note,) if names else ()


def _check_cutoff(parts: Parts, predictor: Predictor, probe: Rows, outputs: Array) -> None:
    if parts.cutoff is None or not parts.cutoff.on_margin:
        return
    if not np.allclose(
        expit(parts.final.decision_function(predictor.table(probe))), outputs[:, -1], atol=1e-6
    ):
        raise InputError(
            "The model's threshold is on decision_function, which is not the log-odds of its probabilities. "
            "Set the threshold with response_method='predict_proba'."
        )


def _match(
    parts: Parts,
    answer: Any,
    width: int,
    classifies: bool,
    task: Task | None,
    pooled: Mapping[Any, Sequence[Any]] | None,
) -> Matched:
    model_classes = libraries.classes_of(parts.final)
    is_named = isinstance(answer := as_pandas(answer), pd.DataFrame) and not isinstance(
        answer.columns, pd.RangeIndex
    )
    if model_classes is None and is_named and width > 1:
        model_classes = tuple(answer.columns)
    if task is not None and classifies != isinstance(task, Classification):
        target = (
            f"has the classes {listed(task.classes)}"
            if isinstance(task, Classification)
            else "was read as a quantity"
        )
        raise InputError(
            f"The model is a {'classifier' if classifies else 'regressor'}, but the target {target}. "
            "Check the target and its type, or say which it is with --task."
        )
    if not classifies:
        if width > 1:
            raise InputError(f"The model returned {width} values a row. Regression needs exactly one.")
        return Matched(task_for())
    if model_classes is not None and len(model_classes) < 2:
        raise InputError(f"The model knows only the class {listed(model_classes)}. Fit it on at least two.")
    if model_classes is None:
        return _match_unnamed(parts.final, width, task, pooled)
    if len(model_classes) != max(2, width):
        raise InputError(
            f"The model has the classes {listed(model_classes)}, but returned {width} values a row."
        )
    return match_classes(model_classes, task, pooled)


def _of_each_class(y: Array) -> Array:
    return np.concatenate([np.flatnonzero(y == label)[:_JUDGED_PER_CLASS] for label in np.unique(y)])


def _as_it_decides(parts: Parts, task: Task, *, keep_positive: bool) -> Task:
    model_classes = libraries.classes_of(parts.final)
    if model_classes is None or parts.cutoff is None or not isinstance(task, Binary):
        return with_own_ties(task, parts.final)
    return with_cutoff(task, model_classes, parts.cutoff, keep_positive=keep_positive)


def _match_unnamed(
    final: Any, width: int, task: Task | None, pooled: Mapping[Any, Sequence[Any]] | None
) -> Matched:
    """Match unnamed outputs. Several are the classes in sorted order; one is the positive class, or a booster's class 1."""
    codes = range(max(2, width))
    if task is None or pooled:
        return match_classes(codes, task, pooled)
    if len(codes) != len(task.classes):
        raise InputError(
            f"The model gives probabilities for {len(codes)} classes, but the target has {listed(task.classes)}."
        )
    if (
        width > 1
        or not isinstance(task, Binary)
        or (libraries.is_raw_booster(final) and set(task.classes) == {0, 1})
    ):
        return match_classes(codes, task, None)
    negative, positive = task.classes[1 - task.positive], task.classes[task.positive]
    note = f"The model does not name its classes. Its output was taken to be the probability of {str(positive)!r}."
    return Matched(task.changed(classes=(negative, positive), positive=1), notes=(note,), is_assumed=True)


def _quickest(
    predictor: Predictor, feed: Feed, steps: tuple[Any, ...], probe: Rows, outputs: Array
) -> Inputs:
    """One block of floats in place of typed columns, if the model proves that it takes them the same way."""
    typed, plain = Inputs(feed, steps), feed.as_plain()
    keeps_types = libraries.is_function(predictor.final) and any(
        column.kind == "category" or (column.dtype is not None and column.dtype.kind != "f")
        for column in feed.schema.columns
    )
    if plain is None or keeps_types or feed.plain is not None:
        return typed
    quick = Inputs(plain, steps)
    try:
        with muted(""):
            again = as_matrix(replace(predictor, inputs=quick).answer(probe), len(probe))
    except InputError:
        return typed
    return quick if np.allclose(again, outputs, rtol=1e-12, atol=1e-14) else typed


def _opened(
    predictor: Predictor, parts: Parts, feed: Feed, schema: Schema, background: Rows
) -> dict[str, Any]:
    """The model's design and trees, or the reason why it has none."""
    if libraries.is_function(parts.final):
        return {"why_no_trees": "the model is a plain function"}
    if isinstance(parts.final, TorchModule | KerasStyle):
        return {"why_no_trees": "the model is a neural network"}
    sources = feed.positions
    try:
        design = ProbedDesign(predictor.inputs, coding_for(parts.final), sources)
        if parts.steps:
            sources = probed_sources(design, schema, background)
    except NotApplicableError as error:
        return {"why_no_trees": str(error)}
    except Exception as error:  # whatever the user's steps raise at made-up rows
        return {"why_no_trees": f"its preprocessing could not be traced ({type(error).__name__})"}
    design = replace(design, sources=np.maximum(sources, 0))
    fields = tree_fields(predictor, design, probe_rows(background))
    if "trees" in fields:
        forest = fields["trees"].forest
        is_lost = (sources[forest.feature[forest.left >= 0]] < 0).any()
    elif fields.get("linear") is not None:
        is_lost = fields["linear"].weights[sources < 0].any()
    else:
        is_lost = (sources < 0).any() and bool(libraries.family_of(parts.final))
    if is_lost:
        return {"why_no_trees": "it uses a preprocessed column that none of the given training rows moves"}
    return {"design": design, **fields}
