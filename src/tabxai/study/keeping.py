"""A model as something to keep, with all that it takes to read and explain new rows."""

from dataclasses import dataclass, replace

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.attributions import Attributions
from tabxai.data.dataset import Dataset
from tabxai.data.intake import Intake
from tabxai.data.options import DataOptions
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.shap.automatic import Shap
from tabxai.models.learners.encoding import Encoding
from tabxai.models.model import Model
from tabxai.tasks import Survival


@dataclass(frozen=True, kw_only=True, eq=False)
class KeptModel:
    title: str
    target: str
    model: Model
    intake: Intake
    baseline: Array  # per output, the mean outcome of the training rows
    training: Rows  # a stored model has none
    refits: tuple[Model, ...] = ()

    @classmethod
    def of(cls, title: str, model: Model, data: Dataset, options: DataOptions, rows: Array) -> "KeptModel":
        needed = np.arange(len(data.schema)) if model.design is None else np.unique(model.design.sources)
        intake = Intake.of(data, options, rows, needed)
        if isinstance(model.design, Encoding):
            pooled = model.design.pooled_levels(data.schema, data.X[rows])
            intake = replace(intake, pooled={data.schema.names[at]: codes for at, codes in pooled.items()})
        return cls(
            title=title,
            target=f"“{data.task.output_name(1)}”"
            if isinstance(data.task, Survival)
            else data.target_label or data.target,
            model=model,
            intake=intake,
            baseline=model.task.constant_outputs(model.task.recode(data.y[rows], data.task)),
            training=data.X[rows],
        )

    def explain(self, rows: Rows, classes: Array, model: Model | None = None) -> Attributions:
        return (
            Shap()._bound(Context(model or self.model, self.training, 42)).explain_batch(Batch(rows, classes))
        )
