"""Exact Shapley values for tree models."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, NotApplicableError, check_choice, check_whole
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.interactions import Interactions
from tabxai.core.links import OF_TWO_CLASSES, unit_of
from tabxai.explainers.base import Explainer, refuse_if_reordered, row_labels
from tabxai.explainers.hooks import Batch
from tabxai.explainers.shap.background import background_pools, representative_rows
from tabxai.explainers.shap.interventional import in_probabilities
from tabxai.explainers.shap.kernel import KernelShap
from tabxai.models.model import Model
from tabxai.models.trees.path import TreePath
from tabxai.models.trees.shapley import ShapleyValues
from tabxai.tasks import Binary

ADDS_UP = frozenset({"score_fidelity", "decision_fidelity"})

_MOST_INTERACTIONS = 2**28


class TreeShap(Explainer[Attributions]):
    """TreeSHAP: exact Shapley values of a tree model.

    The features are your own columns, also behind a pipeline: a one-hot group is one player. A feature that
    no tree uses gets exactly 0. The values and `base` add up to the model's output in the stated `unit`:

    - "probability" for decision trees and forests;
    - "log-odds" for boosted trees with two classes;
    - "logit" for boosted trees with more classes: the class's score before the softmax;
    - "log hazard" for boosted Cox models, or with competing events the "cause-specific log hazard" of the event;
    - "target" for regression, or "log target" under a log link (Poisson, gamma, Tweedie, survival times).

    Parameters
    ----------
    perturbation : {"path", "interventional"}, default "path"
        What stands in for an absent feature: the mean over the branches as the training rows split, or the values of
        background rows.
    n_background : int, default 100
        How many training rows are that background. If there are no more, all are used.
    model_output : {"raw", "probability"}, default "raw"
        With "probability", the interventional values of boosted trees add up to the predicted probability. As in the
        `shap` package, the exact values against each background row are rescaled for that.
    random_state : int, optional
        The seed of the choice of the background.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from tabxai.explainers import TreeShap
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = RandomForestClassifier(n_estimators=10, random_state=0).fit(X, y)
    >>> attributions = TreeShap().fit(model, X).explain(X[:5])
    >>> attributions.values.shape, attributions.unit
    ((5, 30), 'probability')
    >>> total = attributions.base + attributions.values.sum(axis=1)
    >>> bool(abs(total - model.predict_proba(X[:5])[:, 1]).max() < 1e-12)
    True
    """

    name = "tree-shap"
    title = "TreeSHAP"
    citations = (
        *KernelShap.citations,
        "Lundberg SM, Erion G, Chen H, et al. From local explanations to global understanding with explainable AI "
        "for trees. Nature Machine Intelligence 2020;2(1):56–67. doi:10.1038/s42256-019-0138-9",
    )
    _gives_shap = True
    summary = "Exact Shapley values, for tree models only"
    gives = frozenset({"attributions", "signs", "reconstruction"})
    by_construction = ADDS_UP

    def __init__(
        self,
        *,
        perturbation: Literal["path", "interventional"] = "path",
        n_background: int = 100,
        model_output: Literal["raw", "probability"] = "raw",
        random_state: int | None = None,
    ) -> None:
        self.perturbation = perturbation
        self.n_background = n_background
        self.model_output = model_output
        self.random_state = random_state

    def prepare(self) -> None:
        self._shapley_values()
        self.is_random = self._shares_draws = (
            self.perturbation == "interventional" and self.n_background < len(self.context.background)
        )
        if self.model_output == "probability" and not (
            self.context.model.task.output_unit == "probability"
            and self._trees().forest.link in ("identity", "logistic", "softmax")
        ):
            raise InputError("model_output='probability' needs a classifier with a logistic or softmax link.")

    def interactions(self, X: Any, *, classes: Any = None) -> Interactions:
        """The path-dependent interaction values of each row.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The rows to explain. A table's columns are matched by name.
        classes : label or sequence of labels, optional
            The class to explain, as for `explain`.

        Returns
        -------
        Interactions
        """
        fitted, rows = self._encoded(X)
        refuse_if_reordered(classes, X)
        if self.perturbation != "path":
            raise InputError("Interaction values are path-dependent. Use TreeShap() with no perturbation.")
        if len(rows) * rows.shape[1] ** 2 > _MOST_INTERACTIONS:
            raise InputError(
                f"The interactions of {len(rows):,} rows and {rows.shape[1]:,} features would take over 2 GB. "
                "Give fewer rows at a time."
            )
        return fitted._interactions(Batch(rows, fitted._class_index(rows, classes)))._of_rows(
            row_labels(X, rows)
        )

    def explain_batch(self, batch: Batch) -> Attributions:
        trees = self._trees()
        if self.perturbation == "path":
            return self._attributions(batch, self._solve, self._bases())
        count, pools, parts = (
            min(self.n_background, len(self.context.background)),
            background_pools(batch),
            [],
        )
        members = [np.flatnonzero([row_pool == pool for row_pool in pools]) for pool in dict.fromkeys(pools)]
        for rows in members:
            background = trees.inputs(representative_rows(self.context, count, batch.stream, *pools[rows[0]]))
            parts.append(self._against(Batch(batch.rows[rows], batch.class_index[rows]), background))
        return Attributions._concatenate(parts)._take(np.argsort(np.concatenate(members)))

    def _check_options(self) -> None:
        check_choice("perturbation", self.perturbation, ("path", "interventional"))
        check_choice("model_output", self.model_output, ("raw", "probability"))
        check_whole("n_background", self.n_background, low=1)
        if self.model_output == "probability" and self.perturbation == "path":
            raise InputError("model_output='probability' needs perturbation='interventional'.")

    def _solve(self, rows: Rows, margin: int) -> Array:
        return self._shapley_values().of(self._trees().inputs(rows), margin)

    def _bases(self) -> Array:
        return self._shapley_values().base

    def _against(self, batch: Batch, background: Array) -> Attributions:
        trees, shapley = self._trees(), self._shapley_values()
        margins = trees.layout.margins(background)
        if self.model_output == "raw" or trees.forest.link == "identity":
            return self._attributions(
                batch,
                lambda rows, margin: shapley.against(trees.inputs(rows), background, margin),
                margins.mean(axis=0),
            )
        values = in_probabilities(
            shapley, trees.layout, trees.inputs(batch.rows), background, batch.class_index
        )
        base, outputs = (
            trees.forest.outputs(margins).mean(axis=0)[batch.class_index],
            trees.predict(batch.rows),
        )
        outputs[np.arange(len(base)), batch.class_index] = base + values.sum(axis=1)
        return Attributions(
            **self.about(batch), values=values, base=base, unit="probability", reconstruction=outputs
        )

    def _attributions(self, batch: Batch, solve: Callable[[Array, int], Array], bases: Array) -> Attributions:
        trees, classes = self._trees(), batch.class_index
        values, base = self._values(batch, solve, bases)
        if self._is_mirrored:
            gained = np.where(classes[:, None] == 1, values, 0.0 - values).sum(axis=1)
            totals = np.column_stack([bases[0] - gained, bases[-1] + gained])[:, -len(bases) :]
            if trees.forest.baselines is not None:  # the competing event's hazard is not explained
                totals[:, 0] = trees.layout.margins(trees.inputs(batch.rows))[:, 0]
        else:
            # The values of the other classes would add up to their margins, so they are not computed.
            totals = trees.layout.margins(trees.inputs(batch.rows))
            totals[np.arange(len(classes)), classes] = base + values.sum(axis=1)
        return Attributions(
            **self.about(batch),
            values=values,
            base=base,
            unit=self._unit,
            reconstruction=trees.forest.outputs(totals),
        )

    def _interactions(self, batch: Batch) -> Interactions:
        shapley = self._shapley_values()
        values, base = self._values(
            batch, lambda rows, margin: shapley.interactions(self._trees().inputs(rows), margin), shapley.base
        )
        return Interactions(**self.about(batch), values=values, base=base, unit=self._unit)

    @property
    def _is_mirrored(self) -> bool:
        return isinstance(self.context.model.task, Binary) and self._trees().forest.link in (
            "identity",
            *OF_TWO_CLASSES,
        )

    @property
    def _unit(self) -> str:
        forest = self._trees().forest
        return unit_of(forest.link, self.context.model.task.output_unit, forest.baselines)

    def _values(
        self, batch: Batch, solve: Callable[[Array, int], Array], bases: Array
    ) -> tuple[Array, Array]:
        """Each row's values and base for its class. `solve` gives the values of one margin."""
        rows, classes = batch.rows, batch.class_index
        if self._is_mirrored:  # what one class gains, the other loses
            values = solve(rows, len(bases) - 1)
            values[classes == 0] = 0.0 - values[classes == 0]
            has_both = len(bases) == 2 and self._trees().forest.link == "identity"
            return values, np.where(classes == 1, bases[-1], bases[0] if has_both else -bases[-1])
        parts = [solve(rows[classes == margin], margin) for margin in np.unique(classes).tolist()]
        return np.concatenate(parts)[np.argsort(np.argsort(classes, kind="stable"))], bases[classes]

    def _trees(self) -> TreePath:
        model = self.context.model
        if model.trees is None:
            raise NotApplicableError(
                f"TreeSHAP does not apply. {why_no_trees(model)} Use KernelSHAP instead."
            )
        return model.trees

    def _shapley_values(self) -> ShapleyValues:
        trees, n_features = self._trees(), len(self.context.model.schema)
        return self.context.memo.get(
            "tree-shap", lambda: ShapleyValues(trees.layout, np.asarray(trees.design.sources), n_features)
        )


def why_no_trees(model: Model) -> str:
    """The model's reason as a whole sentence."""
    reason = model.why_no_trees.rstrip(".") or "it is not a tree model"
    return f"{reason[0].upper()}{reason[1:]}."
