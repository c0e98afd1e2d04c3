"""LIME by the `lime` package: the oracle of the tests and the peer of the benchmark."""

from types import ModuleType
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import NotApplicableError, import_extra, listed
from tabxai.core.explanations.attributions import Attributions
from tabxai.explainers.hooks import Batch
from tabxai.explainers.lime.explainer import Lime
from tabxai.explainers.lime.surrogate import Surrogates
from tabxai.explainers.reference.seeding import keyed_global_state
from tabxai.tasks import Classification, Multiclass


class LimeReference(Lime):
    """The `lime` package itself, asking the model's own library. It takes the options of `Lime`.

    It draws new samples for every row, and takes no missing values. For a bin of no width it samples 0 and
    not the bin's value.
    """

    name = "lime-reference"
    _parts_summaries = True
    _packages = ("lime",)
    summary = "LIME by the lime package, to compare with"

    def prepare(self) -> None:
        super().prepare()
        self._package()
        self._refuse_missing(self.context.background, "training rows")

    def explain_batch(self, batch: Batch) -> Attributions:
        self._refuse_missing(batch.rows, "rows to explain")
        return super().explain_batch(batch)

    def _surrogates(self, batch: Batch, states: Array) -> Surrogates:
        model = self.context.model
        # The package files a regression's surrogate under label 1, and its negative under 0.
        labels = model.task.reported_outputs if isinstance(model.task, Multiclass) else [1]
        upstream = self.context.memo.get((self.name, self.kernel_width), self._upstream)
        shape = (len(states), len(labels), min(self.n_features, states.shape[1]))
        features, weights, at_row = np.empty(shape, dtype=np.intp), np.empty(shape), np.empty(shape[:2])
        predict = (
            model.predict_own
            if isinstance(model.task, Classification)
            else lambda rows: model.predict_own(rows)[:, 0]
        )
        for row, key in enumerate(batch.keys(self.context.seed, self.name, batch.stream)):
            with keyed_global_state(key):
                result = upstream.explain_instance(
                    batch.rows[row],
                    predict,
                    labels=labels,
                    num_features=self.n_features,
                    num_samples=self.n_samples,
                )
            for output, label in enumerate(labels):
                features[row, output], weights[row, output] = zip(*result.local_exp[label], strict=True)
                at_row[row, output] = result.intercept[label] + weights[row, output].sum()
        return Surrogates(features, weights, at_row)

    def _package(self) -> ModuleType:
        return import_extra("lime.lime_tabular", extra="reference", purpose=self.name)

    def _upstream(self) -> Any:
        model = self.context.model
        return self._package().LimeTabularExplainer(
            self.context.background,
            mode="classification" if isinstance(model.task, Classification) else "regression",
            categorical_features=np.flatnonzero(model.schema.is_category).tolist(),
            kernel_width=self.kernel_width,
        )

    def _refuse_missing(self, rows: Rows, what: str) -> None:
        faulty = np.flatnonzero(~np.isfinite(rows).all(axis=0))
        if len(faulty):
            names = listed(self.context.model.schema.names[column] for column in faulty)
            raise NotApplicableError(
                f"The lime package takes no missing or infinite values, and the {what} have some in {names}. "
                "Use the explainer 'lime', for which missing is a state."
            )
