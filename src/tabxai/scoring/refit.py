"""What one refit shows on the rows that it has not seen."""

from dataclasses import dataclass, fields

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.axis import FeatureAxis
from tabxai.core.schema import Schema
from tabxai.explainers.base import Explainer
from tabxai.explainers.ebm import EbmTerms
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.shap.automatic import Shap
from tabxai.explainers.shap.kernel import KernelShap
from tabxai.metrics.stability import leading
from tabxai.models.model import Model

MOST_DIRECTED = 50  # features whose attributions are kept, to find their directions
MOST_RANKING_ROWS = {True: 500, False: 50}  # by whether the values are exact

_FEWEST_RANKING_ROWS = 25
_SAMPLED_BACKGROUND = 8


@dataclass(frozen=True, kw_only=True, eq=False)
class Refit:
    """The results of one refit. Its *units* are the features, followed by the feature groups."""

    method: str
    importance: Array  # per unit, the mean size of its attribution
    errors: Array  # per held-out row, the squared error
    directed: Array  # the features that mattered most
    effects: Array  # the first held-out rows × directed × reported outputs: the attributions
    outputs: Array  # for the followed patients
    leaders: Array  # followed patients × places: their leading features; empty where SHAP is sampled

    def arrays(self) -> dict[str, Array]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.name != "method"}


@dataclass(frozen=True, eq=False)
class Narrowed:
    """A model of some of the features, asked about rows that hold all."""

    model: Model
    kept: Array  # positions in the schema
    schema: Schema  # of the rows

    def predict(self, rows: Rows) -> Array:
        return self.model.predict(self.rows(rows))

    def rows(self, rows: Rows) -> Rows:
        return rows if len(self.kept) == rows.shape[1] else np.ascontiguousarray(rows[:, self.kept])


def judge(
    refit: Narrowed,
    training: Rows,
    held: Rows,
    y: Array,
    groups: FeatureAxis,
    followed: Batch | None,
    seed: int,
) -> Refit:
    """Assess a refit on its held-out rows. Without `followed`, only its errors and its ranking are computed."""
    task, n_features = refit.model.task, len(refit.schema.members)
    explainer = quick_explainer(refit.model)._bound(Context(refit.model, refit.rows(training), seed))
    is_exact = not isinstance(explainer, KernelShap)

    def attributions(rows: Rows, classes: Array) -> tuple[Array, str]:
        values, explanation = (
            np.zeros((len(rows), n_features)),
            explainer.explain_batch(Batch(refit.rows(rows), classes)),
        )
        values[:, refit.schema.features_of(refit.kept)] = explanation._by_feature().values
        return values, explanation.method

    ranking = held[: max(_FEWEST_RANKING_ROWS, MOST_RANKING_ROWS[is_exact] // len(task.reported_outputs))]
    by_output = [attributions(ranking, np.full(len(ranking), output)) for output in task.reported_outputs]
    effects = np.stack([values for values, _ in by_output], axis=2)
    effects = np.concatenate(
        [effects, *(effects[:, members].sum(axis=1, keepdims=True) for members in map(list, groups.members))],
        axis=1,
    )
    importance = np.abs(effects).sum(axis=2).mean(axis=0)
    order = np.argsort(-importance[:n_features], kind="stable")
    directed = order[: min(MOST_DIRECTED, np.count_nonzero(importance[:n_features])) if followed else 0]
    errors = ((refit.predict(held)[:, task.reported_outputs] - task.targets(y)) ** 2).sum(axis=1)
    patients = held[:0] if followed is None else followed.rows
    has_leaders = is_exact and followed is not None
    return Refit(
        method=by_output[0][1],
        importance=importance,
        errors=task.weighted(y).weights * errors,
        directed=directed,
        effects=effects[:, directed].astype(np.float32),
        outputs=refit.predict(patients) if len(patients) else patients,
        leaders=leading(attributions(patients, followed.class_index)[0])
        if followed and has_leaders
        else np.empty((0, 0)),
    )


def quick_explainer(model: Model) -> Explainer[Attributions]:
    if model.trees is not None or model.linear is not None:
        return Shap()
    return EbmTerms() if model.family == "ebm" else KernelShap(n_background=_SAMPLED_BACKGROUND)
