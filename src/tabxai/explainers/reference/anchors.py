"""Anchors by the `anchor-exp` package."""

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import NotApplicableError, import_extra, listed
from tabxai.core.explanations.rules import Rules
from tabxai.explainers.anchors.explainer import Anchors, check_threshold
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.explainers.reference.seeding import keyed_global_state


class AnchorsReference(Explainer[Rules]):
    """`anchor-exp` at its defaults for tables, asking the model through the model's own library.

    The package does not say whether it accepted a rule, so `met` is whether the precision that it
    reports reaches the threshold.
    """

    name = "anchors-reference"
    _parts_summaries = True
    citations = Anchors.citations
    _packages = ("anchor-exp",)
    summary = "Anchors by the anchor-exp package; slow"
    gives = frozenset({"rules"})
    is_random = True
    explains_prediction = True

    def __init__(self, *, threshold: float = 0.95, random_state: int | None = None) -> None:
        self.threshold = threshold
        self.random_state = random_state
        self._check_options()

    def prepare(self) -> None:
        import_extra("anchor.anchor_tabular", extra="reference", purpose=self.name)
        self._refuse_missing(self.context.background)

    def explain_batch(self, batch: Batch) -> Rules:
        from anchor.anchor_base import AnchorBaseBeam
        from anchor.anchor_tabular import AnchorTabularExplainer

        self._refuse_missing(batch.rows)
        model = self.context.model
        categories = {
            feature: [str(category) for category in column.categories]
            for feature, column in enumerate(model.schema.columns)
            if column.kind == "category"
        }
        upstream = AnchorTabularExplainer(
            list(model.task.classes), list(model.schema.names), self.context.background, categories
        )

        def decide(rows: Rows) -> Array:
            return model.task.decide(model.predict_own(rows))

        lower, upper = np.full(batch.rows.shape, -np.inf), np.full(batch.rows.shape, np.inf)
        n_predicates = np.zeros(len(lower), dtype=np.int64)
        precision, coverage = np.ones((2, len(lower)))
        for row, key in enumerate(batch.keys(self.name, self.context.seed, batch.stream)):
            # The two steps of `explain_instance`, which itself gives the predicates only as rounded text.
            sample, predicates = upstream.get_sample_fn(batch.rows[row], decide, batch.class_index[row])
            with keyed_global_state(key):
                anchor = AnchorBaseBeam.anchor_beam(
                    sample, delta=0.1, epsilon=0.15, batch_size=100, desired_confidence=self.threshold
                )
            for feature, relation, state in (predicates[number] for number in anchor["feature"]):
                if relation == "eq":
                    lower[row, feature], upper[row, feature] = state - 1, state
                elif relation == "leq":
                    upper[row, feature] = min(upper[row, feature], upstream.disc.maxs[feature][state])
                else:
                    lower[row, feature] = max(lower[row, feature], upstream.disc.maxs[feature][state])
            n_predicates[row] = len(anchor["feature"])
            if anchor["feature"]:
                precision[row], coverage[row] = anchor["precision"][-1], anchor["coverage"][-1]
            else:
                precision[row] = anchor["all_precision"]
        return Rules(
            **self.about(batch),
            lower=lower,
            upper=upper,
            missing=np.zeros(lower.shape, dtype=bool),
            n_predicates=n_predicates,
            precision=precision,
            coverage=coverage,
            met=precision >= self.threshold,
            threshold=float(self.threshold),
        )

    @property
    def _setting(self) -> str:
        return f"threshold={self.threshold:g}"

    def _check_options(self) -> None:
        check_threshold(self.threshold)

    def _refuse_missing(self, rows: Rows) -> None:
        names = np.array(self.context.model.schema.names)[np.isnan(rows).any(axis=0)]
        if len(names):
            raise NotApplicableError(
                f"anchor-exp cannot take missing values, which {listed(names)} hold. Use 'anchors' instead."
            )
