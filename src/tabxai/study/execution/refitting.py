"""Refitting the focal models on halves of the training rows, and their quick rivals on two."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.core.memo import Memo
from tabxai.core.task import Task
from tabxai.data.dataset import Dataset
from tabxai.explainers.hooks import Batch
from tabxai.models.learners.base import Learner, TrainingOptions
from tabxai.models.learners.training import train
from tabxai.scoring.refit import Narrowed, Refit, judge
from tabxai.scoring.status import Problem, all_or_problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.executor import Executor
from tabxai.study.execution.selecting import selected_features
from tabxai.study.execution.training import Fit
from tabxai.study.execution.workers import in_threads, on_cluster
from tabxai.study.plan.fit_key import FitKey
from tabxai.study.plan.halves import Halves
from tabxai.study.plan.keys import PieceKey
from tabxai.study.plan.splits import Cohort, DataSplit

_STEP = "Refitting"
_QUICK = 5  # the highest `Learner.cost` at which a rival is refitted too


@dataclass(frozen=True, eq=False)
class Refits:
    """Of one focal model on one data set. The followed patients are the explained rows, split after split."""

    cohort: Cohort
    halves: Halves
    own: list[Refit]
    rivals: dict[str, list[Refit]]  # on the first two halves

    def followed(self, split: DataSplit) -> slice:
        splits = self.cohort.explained_splits
        start = sum(len(other.explained) for other in splits[: splits.index(split)])
        return slice(start, start + len(split.explained))

    def is_unseen(self, split: DataSplit) -> Array:
        """explained rows × refits: whether the refit trained on no row of that patient."""
        clusters = self.cohort.clusters
        return np.column_stack(
            [~np.isin(clusters[split.positions], clusters[half.train]) for half in self.halves.halves]
        )

    def leaders_of(self, split: DataSplit, method: str) -> Array | None:
        """As the metrics' need `refit_leaders`, if the refits were explained by this method."""
        if not all(refit.method == method and refit.leaders.size for refit in self.own):
            return None
        leaders = np.stack([refit.leaders[self.followed(split)] for refit in self.own], axis=1)
        if split.kept is not None:
            # A feature that this split's selection dropped is named all the same, and agrees with none.
            places = np.full(len(self.cohort.dataset.schema), -2)
            places[split.kept] = np.arange(len(split.kept))
            leaders = np.where(leaders < 0, -1, places[leaders])
        return np.where(self.is_unseen(split)[:, :, None], leaders, np.nan)


@dataclass(frozen=True, kw_only=True, eq=False)
class _Workload:
    """All that a worker needs for the refits of one data set, so that it is sent there once."""

    data: Dataset
    halves: Halves
    learners: dict[str, Learner]
    options: TrainingOptions
    selector: str | None  # the profile of OFEE, if each refit selects its features
    memo: Memo = field(default_factory=Memo)


def refit_all(
    study: Study,
    cohorts: list[Cohort],
    focal: list[str],
    fits: dict[FitKey, Fit | Problem],
    executor: Executor,
) -> dict[tuple[str, str], Refits | Problem]:
    """By data set and focal model."""
    found: dict[tuple[str, str], Refits | Problem] = {}
    for cohort in cohorts if study.config.refits else ():
        try:
            halves = Halves.of(cohort, study.config.refits, study.config.seed)
        except NotApplicableError as error:
            found |= {(cohort.name, model): Problem.of(error) for model in focal}
            continue
        trained = [
            model
            for model in study.learners
            if all(isinstance(fits[split.fit_key(model)], Fit) for split in cohort.splits)
        ]
        counts = {model: 2 for model in trained if study.learners[model].cost <= _QUICK}
        counts |= {model: len(halves.halves) for model in focal if model in trained}
        followed = {model: _followed(cohort, model, fits) for model in focal if model in trained}
        done = _run(study, cohort, halves, counts, followed, executor)
        for model in followed:
            rivals = {
                name: own[:2] for name, own in done.items() if name != model and not isinstance(own, Problem)
            }
            own = done[model]
            found[cohort.name, model] = (
                own if isinstance(own, Problem) else Refits(cohort, halves, own, rivals)
            )
    return found


def _followed(cohort: Cohort, model: str, fits: dict[FitKey, Fit | Problem]) -> Batch:
    """The explained rows, each with the class that the run explains."""
    data, classes = cohort.dataset, []
    for split in cohort.explained_splits:
        fit = fits[split.fit_key(model)]
        assert isinstance(fit, Fit)
        classes.append(
            _in_order_of(data.task, fit.task, fit.task.explained_classes(fit.test_outputs[split.explained]))
        )
    return Batch(
        data.X[np.concatenate([split.positions for split in cohort.explained_splits])],
        np.concatenate(classes),
    )


def _in_order_of(task: Task, source: Task, classes: Array) -> Array:
    """A user's model may know a class that the data lack. It then stands as the first."""
    return np.array(
        [task.classes.index(label) if label in task.classes else 0 for label in source.classes] or [0]
    )[classes]


def _run(
    study: Study,
    cohort: Cohort,
    halves: Halves,
    counts: dict[str, int],
    followed: dict[str, Batch],
    executor: Executor,
) -> dict[str, list[Refit] | Problem]:
    config, split = study.config, cohort.splits[0]
    workload = _Workload(
        data=replace(cohort.dataset, table=None, identifiers=None),
        halves=halves,
        learners={model: study.learners[model] for model in counts},
        options=study.profile.training,
        selector=config.profile if cohort.selected_from else None,
    )
    done: dict[FitKey, Refit | Problem] = {}
    keys: dict[FitKey, PieceKey] = {}
    jobs = {}
    for model, count in counts.items():
        patients = followed.get(model)
        for key in (split.fit_key(model, replicate) for replicate in range(1, count + 1)):
            half = halves.halves[key.replicate - 1]
            keys[key] = executor.keys.fit(split, key).then(
                "refit",
                half.train,
                halves.judges[half.held],
                halves.groups.members,
                patients and vars(patients),
            )
            if (piece := executor.store.get(keys[key])) is not None:
                done[key] = Refit(method=piece[0]["method"], **piece[1])
            else:
                jobs[key] = workload, key, key.seed(config.seed), patients
    if jobs:
        executor.progress.add(_STEP, len(jobs))
        executor.progress.advance(_STEP)
    for key, result in (
        in_threads({key: partial(_refit, *job) for key, job in jobs.items()}, executor.n_jobs)
        if executor.client is None
        else on_cluster(_refit, jobs, executor.client)
    ):
        done[key] = result
        if isinstance(result, Refit):
            executor.store.put(keys[key], ({"method": result.method}, result.arrays()))
        executor.progress.advance(_STEP, 1)
    return {model: all_or_problem(done[key] for key in keys if key.model == model) for model in counts}


def _refit(workload: _Workload, key: FitKey, seed: int, followed: Batch | None) -> Refit | Problem:
    """It repeats all that was learnt from the training rows."""
    data, (rows, held) = workload.data, workload.halves.halves[key.replicate - 1]
    try:
        kept = (
            np.arange(len(data.schema))
            if workload.selector is None
            else workload.memo.get(
                key.replicate, lambda: selected_features(data, rows, str(workload.selector), seed)
            )
        )
        model = train(
            key.model,
            data.schema.take(kept),
            data.X[rows][:, kept],
            data.y[rows],
            data.task,
            seed=seed,
            groups=None if data.groups is None else data.groups[rows],
            options=workload.options,
            chosen=workload.learners[key.model],
            is_refit=True,
        )
        judges = workload.halves.judges[held]
        return judge(
            Narrowed(model, kept),
            data.X[rows],
            data.X[judges],
            data.y[judges],
            workload.halves.groups,
            followed,
            seed,
        )
    except Exception as error:
        return Problem.of(error)
