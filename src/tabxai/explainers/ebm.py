"""An explainable boosting machine's own explanation."""

from typing import Literal

import numpy as np

from tabxai.core.errors import check_choice
from tabxai.core.explanations.attributions import Attributions
from tabxai.explainers.base import Batch, Explainer
from tabxai.models.glass_box import Terms


class EbmTerms(Explainer[Attributions]):
    """The local scores of the terms. A pair is "split" equally between its features, or kept among "terms"."""

    name = "ebm"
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
        values = scores = terms.scores(batch.rows)[np.arange(len(batch.rows)), :, batch.class_index]
        if self.pairs == "split":
            values = np.zeros(batch.rows.shape)
            for score, columns in zip(scores.T, terms.columns, strict=True):
                values[:, columns] += score[:, None] / len(columns)
        return Attributions(
            **self.about(batch),
            values=values,
            base=terms.intercept[batch.class_index],
            unit=terms.unit,
            terms=terms.names if self.pairs == "terms" else (),
        )
