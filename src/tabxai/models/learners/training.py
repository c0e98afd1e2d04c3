"""Training one of the learners on encoded rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.digits import significant
from tabxai.core.errors import InputError, listed
from tabxai.core.schema import Schema
from tabxai.core.task import Task
from tabxai.models.adapters.class_matching import with_own_ties
from tabxai.models.blocks import InBlocks
from tabxai.models.glass_box import sample_for
from tabxai.models.learners.base import Job, Learner, TrainingOptions
from tabxai.models.learners.recipe import takes_times, train_recipe
from tabxai.models.learners.registry import learner
from tabxai.models.libraries import gain_by_column
from tabxai.models.model import Model
from tabxai.models.predictor import Predictor, probe_rows
from tabxai.models.trees.path import TreePath
from tabxai.models.trees.pooled_classes import tree_fields
from tabxai.stats.censoring import with_chances
from tabxai.stats.survival import EVENT
from tabxai.tasks import Classification, Survival

__all__ = ["TrainingOptions", "impurity_importance", "train"]

_FINEST = 1e-6


def train(
    name: str,
    schema: Schema,
    X: Rows,
    y: Array,
    task: Task,
    *,
    seed: int,
    groups: Array | None = None,
    options: TrainingOptions = TrainingOptions(),  # noqa: B008 (frozen)
    n_jobs: int = 1,
    progress: Callable[[float], None] | None = None,
    chosen: Learner | None = None,
    is_refit: bool = False,
) -> Model:
    """Train the `chosen` learner, or else the one called `name`.

    `y` holds positions in `task.classes`, or floats for regression.
    The result does not depend on `n_jobs`. `progress` gets the share that is done, from any thread.
    """
    chosen = chosen or learner(name)
    chosen.require()
    needs_weights = not (chosen.takes_times or (isinstance(task, Survival) and takes_times(chosen.recipe)))
    if isinstance(task, Survival) and needs_weights:
        # From this very X, which may be imputed, so that a later horizon can make the same model again.
        y = with_chances(X, schema.is_category, y, task.horizon)
    if isinstance(task, Survival) and task.earlier and needs_weights:
        by_horizon = [
            train(
                name,
                schema,
                X,
                y,
                task.changed(horizon=horizon, earlier=()),
                seed=seed,
                groups=groups,
                options=options,
                n_jobs=n_jobs,
                progress=progress if horizon == task.horizon else None,
                chosen=chosen,
                is_refit=is_refit,
            )
            for horizon in (*task.earlier, task.horizon)
        ]
        return _never_falling(by_horizon, task.earlier)
    follow_up, (plain, y, weights) = y, task.weighted(y)
    _check(schema, X, y, task)
    if chosen.fit is None:
        return train_recipe(name, chosen.recipe, schema, X, follow_up, task, seed, reseed=is_refit)
    is_weighted = isinstance(task, Survival) and not chosen.takes_times
    if is_weighted:
        is_known = weights > 0
        X, y, weights, groups = (
            X[is_known],
            y[is_known],
            weights[is_known],
            None if groups is None else groups[is_known],
        )
    strata = plain.strata(y)
    present, codes = (
        (np.empty(0), np.asarray(y, dtype=np.float64))
        if strata is None
        else np.unique(strata, return_inverse=True)
    )
    if isinstance(task, Survival) and not is_weighted:  # so that the horizon changes nothing that is learnt
        codes = (follow_up["status"] == EVENT).astype(np.intp)
    job = Job(
        schema=schema,
        X=np.ascontiguousarray(X, dtype=np.float64),
        y=codes,
        groups=groups,
        weights=weights / weights.mean() if is_weighted else None,
        follow_up=follow_up if chosen.takes_times and isinstance(task, Survival) else None,
        horizon=task.horizon if isinstance(task, Survival) else 0.0,
        n_classes=len(present),
        seed=seed % 2**32,
        options=options,
        n_jobs=n_jobs,
        progress=_Reporter(progress),
    )
    fitted = chosen.fit(job)
    job.progress(1.0)
    inputs = fitted.inputs or fitted.design.transform
    if fitted.forest is not None:
        path = TreePath(fitted.forest, fitted.design)
        return Model(
            name=name,
            schema=schema,
            task=task,
            predict_own=path.predict,
            estimator=fitted.estimator,
            inputs=inputs,
            design=fitted.design,
            trees=path,
            notes=fitted.notes,
        )
    predictor = Predictor(inputs, fitted.estimator, classifies=isinstance(task, Classification))
    notes = fitted.notes + (
        () if isinstance(task, Classification) or chosen.is_baseline else _about_unit(job.y)
    )
    absent = [label for at, label in enumerate(task.classes) if at not in present]
    if absent:
        pooled = tuple(tuple(np.flatnonzero(present == at).tolist()) for at in range(len(task.classes)))
        predictor = replace(predictor, groups=pooled)
        notes += (f"The training rows lack the classes {listed(absent)}: their probability is always 0.",)
    trees = tree_fields(predictor, fitted.design, probe_rows(job.X))
    return Model(
        name=name,
        schema=schema,
        task=with_own_ties(task, fitted.estimator),
        predict_own=InBlocks(predictor, fitted.block) if fitted.block else predictor,
        estimator=fitted.estimator,
        inputs=inputs,
        design=fitted.design,
        **trees,
        effects=fitted.effects,
        family=chosen.family,
        groups=predictor.groups,
        sample=sample_for(chosen.family, job.X),
        untrained=fitted.untrained,
        notes=notes,
    )


def _never_falling(by_horizon: list[Model], earlier: tuple[float, ...]) -> Model:
    """The last horizon's model, whose risk is the highest that any of them gives."""
    last = by_horizon[-1]
    return replace(
        last,
        task=last.task.changed(earlier=earlier),
        predict_own=partial(_highest_risk, by_horizon),
        trees=None,
        linear=None,
        why_no_trees="Its risk is the highest of several models', one for each horizon.",
        notes=(
            *last.notes,
            "It is fitted for each horizon, and a patient's risk is the highest up to this one.",
        ),
    )


def _highest_risk(models: list[Model], rows: Rows) -> Array:
    risks = np.max([model.predict_own(rows)[:, 1] for model in models], axis=0)
    return np.column_stack([1 - risks, risks])


def impurity_importance(model: Model) -> Array | None:
    """Per column of the user, its share of the trees' total gain; None for a model that has none."""
    gains = None if model.design is None else gain_by_column(model.estimator)
    if model.design is None or gains is None or len(gains) != len(model.design.sources):
        return None
    totals = np.bincount(model.design.sources, np.nan_to_num(gains), minlength=len(model.schema))
    return totals / totals.sum() if totals.sum() > 0 else totals


class _Reporter:
    """Passes progress on. It returns nothing, since libraries take a true answer as "stop"."""

    def __init__(self, report: Callable[[float], None] | None) -> None:
        self._report = report

    def __call__(self, share: float) -> None:
        if self._report is not None:
            self._report(share)


def _about_unit(y: Array) -> tuple[str, ...]:
    """A note if the target varies too little for the libraries' fixed tolerances and single precision."""
    if not 0 < y.std() < _FINEST * max(1.0, 10 * abs(y.mean())):
        return ()
    return (
        f"The target varies by only {significant(y.std(), 2)} around {significant(y.mean(), 3)}, "
        "which may be too fine for this model. "
        "Give it in a smaller unit, or subtract its usual value.",
    )


def _check(schema: Schema, X: Rows, y: Array, task: Task) -> None:
    if len(X) < 2 or len(schema) == 0:
        raise InputError(f"Training needs at least 2 rows and 1 feature; got {len(X)} and {len(schema)}.")
    too_large = (np.abs(X) > np.finfo(np.float32).max).any(axis=0)
    if too_large.any():
        raise InputError(
            f"The columns {listed(np.array(schema.names)[too_large])} hold infinite or enormous numbers "
            "(above 3e38). Make those cells missing, or rescale the columns."
        )
    if not np.isfinite(y).all():
        raise InputError("The target of a training row is missing or infinite. Leave such rows out.")
    if isinstance(task, Classification) and (y == y[0]).all():
        raise InputError(
            f"All {len(y)} training rows are of the class {str(task.classes[int(y[0])])!r}. "
            "Training needs rows of at least two classes."
        )
