"""A model's risks under a new intercept and slope."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.links import Link, through
from tabxai.core.task import Task
from tabxai.models.model import Model
from tabxai.stats.glm import Response
from tabxai.stats.performance import log_odds
from tabxai.stats.regression import with_intercept
from tabxai.tasks import Binary, Survival


def link_of(task: Task) -> Link:
    """The scale on which this kind of outcome is recalibrated."""
    return "hazard" if isinstance(task, Survival) else "logistic" if isinstance(task, Binary) else "identity"


def on_link_scale(link: Link, predictions: Array) -> Array:
    """Risks as log-odds or as log cumulative hazards. A quantity stays as it is."""
    if link == "identity":
        return predictions
    margins = log_odds(predictions)
    return np.log(np.logaddexp(0, margins)) if link == "hazard" else margins


def margins_from(model: Model, rows: Rows) -> Array:
    """A model's predictions on the scale of `link_of`. A regression's are exact, even where risks round to 0 or 1."""
    link, linear, (output,) = link_of(model.task), model.linear, model.task.reported_outputs
    if linear is None or linear.link != link or linear.weights.shape[1] > 1:
        return on_link_scale(link, model.predict(rows)[:, output])
    return linear.margins(rows)[:, 0] * (1 if output or link == "identity" else -1)


def response_of(task: Task, y: Array, margins: Array, clusters: Array) -> tuple[Response, float]:
    """The outcomes for a regression on the margins, and the unit by which the margins must be divided for it."""
    _, outcomes, weights = task.weighted(y)
    if isinstance(task, Binary):
        return Response(task.events(y), weights, clusters, link_of(task)), 1.0
    design = with_intercept(margins - margins.mean())
    unit = float((outcomes - design @ np.linalg.lstsq(design, outcomes)[0]).std())
    unit = max(unit, 1e-6 * outcomes.std()) or 1.0
    return Response(outcomes / unit, weights, clusters, "identity"), unit


@dataclass(frozen=True, eq=False)
class Recalibrated:
    """Wraps `predict`, and applies the intercept and slope on the scale of the link."""

    predict: Callable[[Rows], Array]
    link: Link
    intercept: float
    slope: float
    floor: float = 1e-12  # a forest's risk of exactly 0 or 1 counts as this far from it

    def __call__(self, rows: Rows) -> Array:
        predictions = self.predict(rows)[:, -1:]
        if self.link != "identity":
            predictions = np.clip(predictions, self.floor, 1 - self.floor)
        return through(self.link, self.intercept + self.slope * on_link_scale(self.link, predictions))


def recalibrated(model: Model, intercept: float, slope: float, floor: float) -> Model:
    """Recalibrate a model. Trees that add up on the link's scale are rescaled; any other model is wrapped."""
    link, trees = link_of(model.task), model.trees
    # The last output's log-odds are the opposite.
    if isinstance(model.task, Binary) and model.task.positive == 0:
        intercept = -intercept
    if trees is not None and trees.forest.link == link and trees.forest.baselines is None:
        forest = replace(
            trees.forest, value=slope * trees.forest.value, base=intercept + slope * trees.forest.base
        )
        trees = replace(trees, forest=forest)
        return replace(model, trees=trees, predict_own=trees.predict)
    return Model(
        name=model.name,
        schema=model.schema,
        task=model.task,
        predict_own=Recalibrated(model.predict, link, intercept, slope, floor),
        estimator=model,
        why_no_trees="its trees' risks were recalibrated",
    )
