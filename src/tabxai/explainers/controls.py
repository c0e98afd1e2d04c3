"""Controls: explanations that know nothing of the model, or nothing of the row."""

import numpy as np

from tabxai.core.explanations.attributions import Attributions, terms_for
from tabxai.core.streams import generator, normals
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.models.blocks import BLOCK

_PROBE_CELLS = 1_000_000_000


class RandomControl(Explainer[Attributions]):
    name = "random"
    title = "Random"
    colour = "#a9b1ba"
    summary = "control: random numbers"
    gives = frozenset({"attributions", "signs"})
    is_random = True
    is_control = True

    def explain_batch(self, batch: Batch) -> Attributions:
        keys = batch.keys(self.context.seed, batch.stream, self.name)
        schema = self.context.model.schema
        return Attributions(
            **self.about(batch), **terms_for(schema), values=normals(keys, len(schema.members)), unit="none"
        )


class GlobalControl(Explainer[Attributions]):
    """Every row gets each feature's mean effect: how far the output moves when it alone is drawn again."""

    name = "global"
    title = "Global"
    colour = "#6f7a86"
    summary = "control: one ranking for every row"
    gives = frozenset({"attributions"})
    is_control = True
    by_construction = frozenset({"robustness", "relative_robustness"})

    def prepare(self) -> None:
        model, background = self.context.model, self.context.background
        n_features = background.shape[1]
        size = int(np.clip(_PROBE_CELLS // n_features**2, 8, 500))
        rows, donors = background[
            generator(self.context.seed, self.name).integers(len(background), size=(2, size))
        ]
        outputs = model.predict(rows)
        # A wide table leaves few rows, so several features share a call that would otherwise be padded.
        features, step = model.schema.members, max(1, BLOCK // size)
        self._effects = np.empty(len(features))
        for start in range(0, len(features), step):
            part = features[start : start + step]
            copies = np.tile(rows, (len(part), 1, 1))
            for copy, members in zip(copies, part, strict=True):
                copy[:, members] = donors[:, members]
            moved = model.predict(copies.reshape(-1, n_features)).reshape(len(part), *outputs.shape)
            self._effects[start : start + step] = [np.abs(each - outputs).mean() for each in moved]

    def explain_batch(self, batch: Batch) -> Attributions:
        return Attributions(
            **self.about(batch),
            **terms_for(self.context.model.schema),
            values=np.tile(self._effects, (len(batch.rows), 1)),
            unit="none",
        )
