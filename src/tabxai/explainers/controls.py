"""Controls: explanations that know nothing of the model, or nothing of the row."""

import numpy as np

from tabxai.core.explanations.attributions import Attributions, terms_for
from tabxai.core.streams import generator, normals
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch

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
        # On a wide table, a model may read only a few hundred of the columns.
        is_read = (
            np.full(n_features, True)
            if model.design is None
            else np.isin(range(n_features), model.design.sources)
        )
        self._effects = np.zeros(len(model.schema.members))
        for feature, members in enumerate(model.schema.members):
            if not is_read[list(members)].any():
                continue
            original = rows[:, members]
            rows[:, members] = donors[:, members]
            self._effects[feature] = np.abs(model.predict(rows) - outputs).mean()
            rows[:, members] = original

    def explain_batch(self, batch: Batch) -> Attributions:
        return Attributions(
            **self.about(batch),
            **terms_for(self.context.model.schema),
            values=np.tile(self._effects, (len(batch.rows), 1)),
            unit="none",
        )
