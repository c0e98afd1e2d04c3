"""SHAP by the `shap` package: the oracle of the tests and the peer of the benchmark."""

import warnings
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
from scipy.sparse import issparse

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import NotApplicableError, import_extra
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.streams import generator
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.explainers.reference.seeding import keyed_global_state
from tabxai.explainers.shap.automatic import Shap
from tabxai.explainers.shap.background import background_pools
from tabxai.explainers.shap.tree import ADDS_UP, TreeShap, why_no_trees

_BACKGROUND_ROWS = 50
_ROUNDING = 1e-4  # of the largest output; a misread model or another unit is off by far more


class ShapReference(Shap):
    """The `shap` package itself: its TreeExplainer where that reads the model, and else its KernelExplainer.

    Its TreeExplainer takes each column of a one-hot group as a player. Their values are added up here, which
    is close to, but not the same as, the value of the group as one player.
    """

    name = "shap-reference"
    _packages = ("shap",)
    summary = "Shapley values by the shap package, to compare with"

    def __init__(self, *, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _choose(self) -> tuple[Explainer[Attributions], str]:
        _package()
        if self.context.model.trees is None:
            return _ByKernel()._bound(self.context), why_no_trees(self.context.model)
        try:
            return _ByTrees()._bound(self.context), ""
        except NotApplicableError as error:
            return _ByKernel()._bound(self.context), str(error)


def _package() -> ModuleType:
    return import_extra("shap", extra="reference", purpose=ShapReference.name)


class _ByTrees(TreeShap):
    name = ShapReference.name

    def prepare(self) -> None:
        model, row = self.context.model, self.context.background[:1]
        try:
            rebuilt = self.explain_batch(Batch(row, np.zeros(1, dtype=np.intp))).reconstruction
        except Exception as error:  # the package has many ways to refuse a model
            reason = " ".join(str(error).split())[:200].rstrip(".")
            raise NotApplicableError(f"The shap package cannot read these trees ({reason}).") from error
        expected = model.predict_own(row)
        tolerance = _ROUNDING * max(1.0, np.abs(expected).max())
        if rebuilt is None or not np.abs(rebuilt - expected).max() <= tolerance:
            raise NotApplicableError("The shap package's values for these trees do not add up to the output.")

    def explain_batch(self, batch: Batch) -> Attributions:
        sources = self._trees().design.sources
        has_groups = len(np.unique(sources)) < len(sources)
        note = "The values of a feature's encoded columns were added up." if has_groups else ""
        return replace(super().explain_batch(batch), note=note)

    def _solve(self, rows: Rows, margin: int) -> Array:
        model, trees = self.context.model, self._trees()
        assert model.inputs is not None
        table = model.inputs(rows)
        # Nothing is drawn, but the package's explainer changes as it runs: one thread at a time.
        with keyed_global_state(0), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "LightGBM binary classifier")
            table = trees.inputs(rows) if issparse(table) else table
            by_column = np.atleast_3d(self._upstream().shap_values(table, check_additivity=False))
        values = np.zeros(rows.shape)
        np.add.at(values.T, trees.design.sources, by_column[:, :, margin].T)
        return values

    def _bases(self) -> Array:
        def compute() -> Array:
            self._solve(self.context.background[:1], 0)  # for boosters the package knows them only after this
            return np.array(self._upstream().expected_value, dtype=np.float64).reshape(-1)

        bases, n_margins = self.context.memo.get("shap bases", compute), len(self._trees().forest.base)
        if len(bases) != n_margins:
            raise ValueError(f"it finds {len(bases)} outputs, and the model has {n_margins}")
        return bases

    def _upstream(self) -> Any:
        return self.context.memo.get(
            "shap trees", lambda: _package().TreeExplainer(self.context.model.estimator)
        )


class _ByKernel(Explainer[Attributions]):
    _parts_summaries = True
    name = ShapReference.name
    is_random = True
    by_construction = ADDS_UP

    def prepare(self) -> None:
        self._shares_draws = len(self.context.background) > _BACKGROUND_ROWS

    def explain_batch(self, batch: Batch) -> Attributions:
        task, n_training = self.context.model.task, len(self.context.background)
        values, bases = (
            np.empty((*batch.rows.shape, task.n_outputs)),
            np.empty((len(batch.rows), task.n_outputs)),
        )
        keys = batch.keys(self.context.seed, self.name, batch.stream)
        for row, pool in enumerate(background_pools(batch)):
            upstream = self._upstream(batch.stream, *pool)
            with keyed_global_state(keys[row]):
                # By default the package would keep ten features and set the rest to 0.
                values[row] = upstream.shap_values(batch.rows[row], l1_reg=False, silent=True)
            bases[row] = upstream.expected_value
        rows = np.arange(len(values))
        return Attributions(
            **self.about(batch),
            values=values[rows, :, batch.class_index],
            base=bases[rows, batch.class_index],
            unit=task.output_unit,
            reconstruction=bases + values.sum(axis=1),
            note=f"The background is {min(_BACKGROUND_ROWS, n_training)} of {n_training:,} training rows.",
        )

    def _upstream(self, stream: str, *pool: int) -> Any:
        training = self.context.background
        key: tuple[int | str, ...] = (self.context.seed, self.name, stream, *pool)

        def build() -> Any:
            chosen = generator(*key).permutation(len(training))[:_BACKGROUND_ROWS]
            return _package().KernelExplainer(self.context.model.predict_own, training[chosen])

        return self.context.memo.get(key, build)
