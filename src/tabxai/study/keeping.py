"""A model as something to keep, with all that it takes to read and explain new rows."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.patients import patients_by_level
from tabxai.core.streams import generator
from tabxai.core.summaries import made_possible
from tabxai.core.task import Task
from tabxai.data.dataset import Dataset
from tabxai.data.intake import Intake
from tabxai.data.options import DataOptions
from tabxai.data.reading.table import fold
from tabxai.data.reading.words import YES
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.shap.automatic import Shap
from tabxai.models.equation.equation import Development, Equation
from tabxai.models.equation.writing import development_of, equation_of, has_equation
from tabxai.models.learners.encoding import Encoding
from tabxai.models.learners.spline_basis import SplineBasis
from tabxai.models.model import Model
from tabxai.models.trees.path import TreePath
from tabxai.study.track_record import TrackRecord
from tabxai.tasks import Binary, Regression, Survival

_STAND_INS = 40


def _needed_columns(model: Model, training: Rows) -> Array:
    """The columns that new rows must have: those of the design, if the model proves to do without the rest."""
    every = np.arange(training.shape[1])
    if model.design is None or len(read := np.unique(model.design.sources)) == len(every):
        return every
    with suppress(InputError):  # the user's steps may refuse empty cells
        emptied = np.where(np.isin(every, read), training, np.nan)
        if np.allclose(model.predict_own(emptied), model.predict_own(training), rtol=1e-9, atol=0):
            return read
    return every


_PRESENT = YES | {"1", "1.0", "positive", "present"}


def outcome_words(task: Task, target: str, output: int) -> str:
    """Name the outcome: "death" for the class 1 or "yes" of that column, and otherwise "diagnosis = malignant"."""
    label = task.output_name(output)
    if isinstance(task, Survival):
        return label
    return target if isinstance(task, Binary) and fold(label) in _PRESENT else f"{target} = {label}"


@dataclass(frozen=True, kw_only=True, eq=False)
class KeptModel:
    title: str
    target: str
    model: Model
    intake: Intake
    baseline: Array  # per output, the mean outcome of the training rows
    training: Rows  # empty for a model that was loaded from a folder
    development: Development
    refits: tuple[Model, ...] = ()
    track_record: TrackRecord = field(default_factory=TrackRecord)
    smallest_leaf: int = 0  # patients in the smallest leaf; 0 if there are no trees or they were not counted

    @classmethod
    def of(cls, title: str, model: Model, data: Dataset, options: DataOptions, rows: Array) -> "KeptModel":
        needed = _needed_columns(model, data.X[rows])
        intake = Intake.of(data, options, rows, needed)
        encoding = model.design.encoding if isinstance(model.design, SplineBasis) else model.design
        if isinstance(encoding, Encoding):
            pooled = encoding.pooled_levels(data.schema, data.X[rows])
            intake = replace(
                intake, pooled={data.schema.names[position]: codes for position, codes in pooled.items()}
            )
        baseline = model.task.constant_outputs(model.task.recode(data.y[rows], data.task))
        unit = f" ({data.target_unit})" if data.target_unit and isinstance(data.task, Regression) else ""
        return cls(
            title=title,
            target=f"“{data.task.output_name(1)}”"
            if isinstance(data.task, Survival)
            else (data.target_label or data.target) + unit,
            model=model,
            intake=intake,
            baseline=baseline,
            training=data.X[rows],
            development=development_of(data.schema, data.X[rows], needed, baseline[-1]),
        )

    @property
    def trees(self) -> TreePath | None:
        """The model's trees, also if a recalibration wraps them."""
        model = self.model
        while isinstance(model.estimator, Model):
            model = model.estimator
        return model.trees

    def with_leaves_counted(self, patients: Array) -> "KeptModel":
        """Count the patients in the smallest leaf. `patients` gives each training row's patient."""
        if (trees := self.trees) is None:
            return self
        leaves, n_nodes = trees.layout.leaves(trees.inputs(self.training)), len(trees.forest.left)
        counts = patients_by_level(leaves.ravel(), np.repeat(patients, leaves.shape[1]), n_nodes)
        return replace(self, smallest_leaf=int(counts[trees.forest.left < 0].min()))

    def predicts(self, output: int) -> str:
        """The heading of one of its outputs."""
        task = self.model.task
        return (
            f"Predicted {self.target}"
            if isinstance(task, Regression)
            else f"Risk of {outcome_words(task, self.target, output)}"
        )

    @cached_property
    def equation(self) -> Equation | None:
        """The model's equation; None unless it is a regression with one linear predictor for the event."""
        if not has_equation(self.model):
            return None
        return equation_of(self.model, f"{self.title} of {self.target}", self.training, self.development)

    def explain(self, rows: Rows, classes: Array, model: Model | None = None) -> Attributions:
        context = Context(model or self.model, self.training if len(self.training) else self._stand_ins, 42)
        return Shap()._bound(context).explain_batch(Batch(rows, classes))._by_feature()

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
        return made_possible(schema, rows)
