"""An explainable boosting machine's own explanation."""

from typing import Literal

import numpy as np

from tabxai.core.errors import check_choice
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.explanations.axis import FeatureAxis
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.models.glass_box import Terms
from tabxai.models.learners.ebm import EBM


class EbmTerms(Explainer[Attributions]):
    """The local scores of the terms. A pair is "split" equally between its features, or kept among "terms"."""

    name = "ebm"
    title = "EBM"
    colour = "#cc79a7"
    citations = EBM.citations
    summary = "the EBM's own terms"
    family = "ebm"
    gives = frozenset({"attributions", "signs"})

    def __init__(self, *, pairs: Literal["split", "terms"] = "split") -> None:
        check_choice("pairs option of ebm", pairs, ("split", "terms"))
        self.pairs = pairs
        if pairs == "terms":
            self.gives = frozenset({"terms"})

    def prepare(self) -> None:
        self._terms = Terms.of(self.context.model)

    def explain_batch(self, batch: Batch) -> Attributions:
        terms = self._terms
        scores = terms.scores(batch.rows)[np.arange(len(batch.rows)), :, batch.class_index]
        axis = FeatureAxis(terms.names, tuple(tuple(map(int, columns)) for columns in terms.columns))
        shared = {**self.about(batch), "base": terms.intercept[batch.class_index], "unit": terms.unit}
        if self.pairs == "split":
            return Attributions(**shared, values=axis.spread(scores, batch.rows.shape[1]))
        return Attributions(**shared, values=scores, terms=axis.names, term_members=axis.members)
