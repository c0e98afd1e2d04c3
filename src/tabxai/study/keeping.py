"""A model as something to keep, with all that it takes to read and explain new rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.streams import generator
from tabxai.data.dataset import Dataset
from tabxai.data.intake import Intake
from tabxai.data.options import DataOptions
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.shap.automatic import Shap
from tabxai.models.equation.equation import Development, Equation
from tabxai.models.equation.writing import development_of, equation_of, has_equation
from tabxai.models.learners.encoding import Encoding
from tabxai.models.model import Model
from tabxai.tasks import Survival

_STAND_INS = 40


@dataclass(frozen=True, kw_only=True, eq=False)
class KeptModel:
    title: str
    target: str
    model: Model
    intake: Intake
    baseline: Array  # per output, the mean outcome of the training rows
    training: Rows  # a stored model has none
    development: Development
    refits: tuple[Model, ...] = ()

    @classmethod
    def of(cls, title: str, model: Model, data: Dataset, options: DataOptions, rows: Array) -> "KeptModel":
        needed = np.arange(len(data.schema)) if model.design is None else np.unique(model.design.sources)
        intake = Intake.of(data, options, rows, needed)
        if isinstance(model.design, Encoding):
            pooled = model.design.pooled_levels(data.schema, data.X[rows])
            intake = replace(intake, pooled={data.schema.names[at]: codes for at, codes in pooled.items()})
        baseline = model.task.constant_outputs(model.task.recode(data.y[rows], data.task))
        return cls(
            title=title,
            target=f"“{data.task.output_name(1)}”"
            if isinstance(data.task, Survival)
            else data.target_label or data.target,
            model=model,
            intake=intake,
            baseline=baseline,
            training=data.X[rows],
            development=development_of(data.schema, data.X[rows], needed, baseline[-1]),
        )

    @cached_property
    def equation(self) -> Equation | None:
        """None unless it is a regression with one linear predictor for the event."""
        if not has_equation(self.model):
            return None
        return equation_of(self.model, f"{self.title} of {self.target}", self.training, self.development)

    def explain(self, rows: Rows, classes: Array, model: Model | None = None) -> Attributions:
        context = Context(model or self.model, self.training if len(self.training) else self._stand_ins, 42)
        return Shap()._bound(context).explain_batch(Batch(rows, classes))

    @cached_property
    def _stand_ins(self) -> Rows:
        """Made-up rows with each column's spread, for a stored model whose SHAP values need a background."""
        schema, random = self.intake.schema, generator("stand-ins")
        rows, shares = np.full((_STAND_INS, len(schema)), np.nan), (np.arange(_STAND_INS) + 0.5) / _STAND_INS
        for name, quantiles in self.intake.quantiles.items():
            middle = np.quantile(quantiles[1:-1], shares, method="nearest")
            rows[:, schema.names.index(name)] = random.permutation(middle)
        for name, pairs in self.intake.codes.items():
            known = self.development.means.get(name)
            weights = [known.get(str(label), 0) if isinstance(known, dict) else 1 for label, _ in pairs]
            places = np.searchsorted(np.cumsum(weights), shares * sum(weights))
            codes = np.array([*(code for _, code in pairs), np.nan])
            rows[:, schema.names.index(name)] = random.permutation(codes[places])
        return rows
