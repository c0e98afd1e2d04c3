"""What only the model itself can tell: its global importances, and its outputs for the perturbed rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.streams import generator
from tabxai.data.sampling import sample_rows
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.shap.tree import TreeShap
from tabxai.metrics.interactions import leading_terms
from tabxai.models.glass_box import Terms, ebm_shapes, ebm_terms
from tabxai.models.learners.training import impurity_importance
from tabxai.models.model import Model
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.status import Problem
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.pieces import Piece
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import Multiclass

EBM_TERMS = "ebm terms"  # the method whose features are terms

_REPEATS = 10
_MOST_ROWS, _FEWEST_ROWS = 2000, 30
_MOST_CELLS = 2_000_000_000  # the cap on the cells sent to the model in all
_CELLS_PER_CALL = 4_000_000
_PAIR_ROWS, _PAIRS, _MOST_PAIR_FEATURES, _MOST_PAIR_WORK = 64, 20, 300, 20_000_000


@dataclass(frozen=True, eq=False)
class ModelInspection:
    importance: list[dict[str, Any]]  # method, feature, importance, sd, unit
    shapes: list[dict[str, Any]]
    pairs: list[dict[str, Any]]
    notes: list[str]
    perturbed_outputs: Array
    terms: Array  # each explained row's `leading_terms`; empty unless they are wanted and the model has them

    def to_piece(self) -> Piece:
        facts = vars(self).copy()
        return facts, {name: facts.pop(name) for name in ("perturbed_outputs", "terms")}

    @classmethod
    def from_piece(cls, piece: Piece) -> "ModelInspection":
        return cls(**piece[0], perturbed_outputs=piece[1]["perturbed_outputs"], terms=piece[1]["terms"])


def inspect_model(
    model: Model,
    split: DataSplit,
    fit: Fit,
    data: EvaluationData,
    is_focal: bool,
    is_proper: bool,
    with_terms: bool,
) -> ModelInspection | Problem:
    try:
        terms = _terms(model, data, is_focal) if with_terms else np.empty(0)
        inspection = ModelInspection([], [], [], [], model.predict_own(data.noisy["perturbed"]), terms)
        if model.family == "ebm":
            _add_ebm(inspection, model)
        if is_focal and (impurity := impurity_importance(model)) is not None:
            inspection.importance.extend(
                _records(
                    "impurity",
                    split.schema.features.names,
                    split.schema.summed(impurity),
                    np.nan,
                    "share of the gain",
                )
            )
        if is_focal:
            _add_permutation(inspection, model, split, fit, data.seed, is_proper)
        if is_focal and model.trees is not None and split.repeat == split.fold == 0:
            _add_pairs(inspection, model, split, data.seed, is_proper)
    except Exception as error:
        return Problem.of(error)
    return inspection


def permutation_drops(
    model: Model, rows: Array, y: Array, seed: int, loss: Callable[[Array, Array], float]
) -> Array:
    """features × repeats: the rise in loss when a feature is shuffled. All summaries of one test are shuffled together."""
    random = generator(seed, "permutation")
    orders = np.array([random.permutation(len(rows)) for _ in range(_REPEATS)])
    intact = loss(y, model.predict(rows))
    drops = np.empty((len(model.schema.members), _REPEATS))
    for repeats in np.array_split(
        np.arange(_REPEATS), min(_REPEATS, -(-_REPEATS * rows.size // _CELLS_PER_CALL))
    ):
        stacked = np.tile(rows, (len(repeats), 1))
        for feature, members in enumerate(model.schema.members):
            stacked[:, members] = rows[:, members][orders[repeats].ravel()]
            outputs = model.predict(stacked).reshape(len(repeats), len(rows), -1)
            drops[feature, repeats] = [loss(y, shuffled) - intact for shuffled in outputs]
            stacked[:, members] = np.tile(rows[:, members], (len(repeats), 1))
    return drops


def _add_permutation(
    inspection: ModelInspection, model: Model, split: DataSplit, fit: Fit, seed: int, is_proper: bool
) -> None:
    y, n_features = fit.outcomes(split, split.test), len(split.schema)
    most = min(_MOST_ROWS, _MOST_CELLS // (_REPEATS * n_features**2))
    if most < _FEWEST_ROWS:
        inspection.notes.append(
            f"Permutation importance was left out: {n_features:,} features are too many to shuffle one by one."
        )
        return
    sample = sample_rows(len(y), most, seed, model.task.strata(y))
    if len(sample) < len(y):
        inspection.notes.append(
            f"Permutation importance is of a sample of {len(sample):,} of the {len(y):,} test rows."
        )
    task = model.task
    loss = (lambda y, outputs: task.proper_losses(y, outputs)[0]) if is_proper else task.loss
    drops = permutation_drops(model, split.X_test[sample], y[sample], seed, loss)
    measure = (task.proper_scores if is_proper else task.ranking)[0]
    unit = f"{'drop' if measure.better == 'high' else 'rise'} in {measure.title}"
    inspection.importance.extend(
        _records(
            "permutation", split.schema.features.names, drops.mean(axis=1), drops.std(axis=1, ddof=1), unit
        )
    )


def _affords_pairs(model: Model) -> bool:
    assert model.trees is not None
    n_features = len(model.schema)
    return n_features <= _MOST_PAIR_FEATURES and n_features * len(model.trees.forest.left) <= _MOST_PAIR_WORK


def _terms(model: Model, data: EvaluationData, is_focal: bool) -> Array:
    """Each explained row's leading terms, computed in batches, since a row has features × features effects."""
    rows = data.held_out[data.explained]
    classes = data.task.explained_classes(data.held_out_outputs[data.explained])
    batches = [
        Batch(rows[start : start + _PAIR_ROWS], classes[start : start + _PAIR_ROWS])
        for start in range(0, len(rows), _PAIR_ROWS)
    ]
    if model.family == "ebm" and len(model.schema) <= _MOST_PAIR_FEATURES:
        try:
            terms = Terms.of(model)
        except NotApplicableError:  # `_add_ebm` says why
            return np.empty(0)
        return np.vstack(
            [leading_terms(_of_features(model, _ebm_effects(terms, batch))) for batch in batches]
        )
    if is_focal and model.trees is not None and _affords_pairs(model):
        explainer = TreeShap()._bound(Context(model, rows, data.seed))
        return np.vstack(
            [leading_terms(explainer._interactions(batch)._by_feature().values) for batch in batches]
        )
    return np.empty(0)


def _ebm_effects(terms: Terms, batch: Batch) -> Array:
    """An EBM's term scores as rows × features × features, with pairs above the diagonal."""
    n_rows, n_features = batch.rows.shape
    scores = terms.scores(batch.rows)[np.arange(n_rows), :, batch.class_index]
    effects = np.zeros((n_rows, n_features, n_features))
    for columns, values in zip(terms.columns, scores.T, strict=True):
        if len(columns) <= 2:
            effects[:, columns[0], columns[-1]] = values
    return effects


def _of_features(model: Model, effects: Array) -> Array:
    summed = model.schema.summed(model.schema.summed(effects, 1), 2)
    return np.triu(summed) + np.tril(summed, -1).transpose(0, 2, 1)


def _add_pairs(
    inspection: ModelInspection, model: Model, split: DataSplit, seed: int, by_class: bool
) -> None:
    if not _affords_pairs(model):
        inspection.notes.append(
            "The strongest pairs of features were left out, since the model is too large."
        )
        return
    rows = split.X_test[sample_rows(len(split.test), _PAIR_ROWS, seed, None)]
    explainer = TreeShap()._bound(Context(model, rows, seed))
    interactions = explainer._interactions(Batch(rows, explainer._class_index(rows, None)))._by_feature()
    parts = (
        interactions._by_class() if by_class and isinstance(model.task, Multiclass) else {"": interactions}
    )
    for label, part in parts.items():
        pairs = part._strongest(_PAIRS).assign(unit=part.unit, n=len(part), class_=str(label))
        inspection.pairs.extend(pairs.to_dict("records"))


def _add_ebm(inspection: ModelInspection, model: Model) -> None:
    try:
        terms, shapes, unit = ebm_terms(model), ebm_shapes(model), Terms.of(model).unit
    except NotApplicableError as error:
        inspection.notes.append(f"EBM's terms and shapes were left out. {error}")
        return
    inspection.importance.extend(_records(EBM_TERMS, terms["term"], terms["importance"], np.nan, unit))
    inspection.shapes.extend(shapes.to_dict("records"))


def _records(method: str, features: Any, importance: Any, sd: Any, unit: str) -> list[Any]:
    columns = {
        "method": method,
        "feature": list(features),
        "importance": np.asarray(importance),
        "sd": sd,
        "unit": unit,
    }
    return pd.DataFrame(columns).to_dict("records")
