"""The simplest counterfactual: the nearest training row that the model puts in another class."""

import numpy as np

from tabxai.core.explanations.counterfactuals import Counterfactuals
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.explainers.unlike import UnlikeRows, confirmed

_PROPOSALS = 3  # the later ones are fallbacks, in case the model's own library rounds a tie the other way


class NearestUnlike(Explainer[Counterfactuals]):
    """A baseline. Its counterfactuals are real patients' records, and it ignores the codebook's rules."""

    name = "nearest-unlike"
    title = "Nearest unlike row"
    colour = "#999933"
    summary = "the nearest training row of another predicted class; a baseline"
    gives = frozenset({"counterfactuals"})
    explains_prediction = True

    def prepare(self) -> None:
        self._unlike = UnlikeRows.of(self.context)

    def explain_batch(self, batch: Batch) -> Counterfactuals:
        positions = self._unlike.nearest(batch.rows, batch.class_index, _PROPOSALS)
        owners, ranks = np.nonzero(positions >= 0)
        points = self.context.background[positions[owners, ranks]]
        return confirmed(self, batch, owners, points, note="Each counterfactual is a real training row.")
