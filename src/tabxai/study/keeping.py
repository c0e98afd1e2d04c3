"""A run's model as something to keep: trained again from its seed, with all that it takes to read and explain new rows."""

from dataclasses import dataclass, replace

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, NotApplicableError
from tabxai.core.explanations.attributions import Attributions
from tabxai.data.dataset import Dataset
from tabxai.data.intake import Intake
from tabxai.data.options import DataOptions
from tabxai.explainers.hooks import Batch, Context
from tabxai.explainers.shap.automatic import Shap
from tabxai.models.learners.training import train
from tabxai.models.model import Model
from tabxai.scoring.status import Problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.executor import Executor
from tabxai.study.execution.training import Trainer
from tabxai.study.plan.halves import Halves
from tabxai.study.plan.splits import Cohort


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
        _, y, weights = model.task.weighted(model.task.recode(data.y[rows], data.task))
        baseline = (
            np.bincount(y, weights, model.task.n_outputs) / weights.sum()
            if data.task.has_classes
            else y.mean(keepdims=True)
        )
        needed = np.arange(len(data.schema)) if model.design is None else np.unique(model.design.sources)
        intake = Intake.of(data, options, rows, needed)
        return cls(
            title=title,
            target=f"“{data.task.output_name(1)}”"
            if data.task.is_censored
            else data.target_label or data.target,
            model=model,
            intake=intake,
            baseline=baseline,
            training=data.X[rows],
        )

    def explain(self, rows: Rows, classes: Array, model: Model | None = None) -> Attributions:
        return (
            Shap()._bound(Context(model or self.model, self.training, 42)).explain_batch(Batch(rows, classes))
        )


def kept_model(study: Study, cohort: Cohort, name: str, executor: Executor) -> KeptModel:
    """With one split it is the model that was tested. With several it is trained on all rows."""
    split, data = cohort.splits[0], cohort.dataset
    if len(cohort.splits) > 1:
        split = replace(split, train=np.arange(len(data.y)))
    made = Trainer(study, executor).make(split, split.fit_key(name), lambda _: None)
    if isinstance(made, Problem):
        raise InputError(f"The model {name!r} could not be trained: {made.note}")
    learner, source = (
        study.learners[name],
        next(source for source in study.sources if source.name == data.name),
    )
    return KeptModel.of(
        learner.titles.get(data.task.kind, learner.title), made[0], data, source.options, split.train
    )


def refitted(study: Study, cohort: Cohort, name: str) -> tuple[Model, ...]:
    """The refits that the claims rest on."""
    data, seed = cohort.dataset, study.config.seed
    try:
        halves = Halves.of(cohort, study.config.refits, seed).halves if study.config.refits else []
    except NotApplicableError:
        return ()
    return tuple(
        train(
            name,
            data.schema,
            data.X[rows],
            data.y[rows],
            data.task,
            seed=cohort.splits[0].fit_key(name, replicate).seed(seed),
            groups=None if data.groups is None else data.groups[rows],
            options=study.profile.training,
        )
        for replicate, (rows, _) in enumerate(halves, 1)
    )
