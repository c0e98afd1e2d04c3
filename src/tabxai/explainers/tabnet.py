"""TabNet's own explanation."""

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.attributions import Attributions
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.models.blocks import InBlocks
from tabxai.models.glass_box import own_sources
from tabxai.models.learners.tabnet import TABNET


class TabNetMasks(Explainer[Attributions]):
    """The masks of all steps, each weighted by its step's output. They have no sign and name no class."""

    name = "tabnet"
    title = "TabNet"
    colour = "#56b4e9"
    citations = TABNET.citations
    summary = "TabNet's own attention masks"
    family = "tabnet"
    gives = frozenset({"attributions"})

    def prepare(self) -> None:
        self._sources = own_sources(self.context.model, self.family)

    def explain_batch(self, batch: Batch) -> Attributions:
        values = np.zeros(batch.rows.shape)
        for source, mask in zip(self._sources, InBlocks(self._masks)(batch.rows).T, strict=True):
            values[:, source] += mask
        note = "The network is untrained, so its masks are random." if self.context.model.untrained else ""
        return Attributions(**self.about(batch), values=values, unit="mask", note=note)

    def _masks(self, rows: Rows) -> Array:
        model = self.context.model
        assert model.inputs is not None
        return model.estimator.explain(model.inputs(rows), normalize=False)[0]
