"""Running the experiments of every split in chunks, and inspecting their models. Stored work is reused."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import Any

from tabxai.core.arrays import Rows
from tabxai.models.model import Model
from tabxai.scoring.chunks import Chunk, Workload, explain_chunk, join_chunks, prepared
from tabxai.scoring.evaluation_data import EvaluationData
from tabxai.scoring.status import Problem, all_or_problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.inspection import ModelInspection, inspect_model
from tabxai.study.execution.stored_chunks import StoredChunk
from tabxai.study.execution.training import Trainer
from tabxai.study.plan.cohorts import noises
from tabxai.study.plan.experiments import Experiment
from tabxai.study.plan.keys import Keys
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.pieces import PieceKey
from tabxai.study.validation.progress import Progress
from tabxai.study.validation.split import DataSplit, FitKey
from tabxai.study.validation.workers import in_threads, on_cluster

_INSPECTION_STEP = "Global importance"

ChunkArguments = tuple[Workload, str, int, int, Chunk | None]  # the arguments of `explain_chunk`


@dataclass(frozen=True, eq=False)
class _Job:
    """One chunk that is still to be done, in whole or in part."""

    split: DataSplit
    experiment: Experiment
    stored: StoredChunk
    known: Chunk | None
    turn: int  # its place in the queue

    @property
    def fit_key(self) -> FitKey:
        return self.split.fit_key(self.experiment.model)

    @property
    def n_rows(self) -> int:
        return self.stored.rows.stop - self.stored.rows.start

    @property
    def step(self) -> str:
        explainer = self.experiment.explainer
        return f"Explaining: {'controls' if explainer.is_control else explainer.name}"


class Explaining:
    """`run` fills `data`, `explanations` and `inspections`."""

    def __init__(
        self, study: Study, keys: Keys, trainer: Trainer, focal: list[str], executor: Executor
    ) -> None:
        self._study, self._trainer, self._focal, self._executor = study, trainer, focal, executor
        self._keys = keys
        self._compares_terms = False
        self._splits: dict[FitKey, DataSplit] = {}
        self._chunks: dict[
            tuple[DataSplit, Experiment], dict[int, Chunk | Problem]
        ] = {}  # by their first row
        self._jobs: list[_Job] = []
        self.data: dict[FitKey, EvaluationData] = {}
        self.explanations: dict[tuple[DataSplit, Experiment], Chunk | Problem] = {}
        self.inspections: dict[FitKey, ModelInspection | Problem] = {}

    def run(self, splits: list[DataSplit], experiments: list[Experiment]) -> None:
        has_ebm = any(experiment.explainer.family == "ebm" for experiment in experiments)
        self._compares_terms = has_ebm and any("terms" in metric.needs for metric in self._study.metrics)
        for split in splits:
            noisy = {
                name: split.noisy(noise, self._study.config.seed)
                for name, noise in noises(self._study).items()
            }
            for experiment in experiments:
                self._plan(split, experiment, noisy)
        for key in self.data:
            if (piece := self._executor.store.get(self._inspection_key(key))) is not None:
                self.inspections[key] = ModelInspection.from_piece(piece)
        self._compute([key for key in self.data if key not in self.inspections])
        self._jobs.clear()
        for pair in list(self._chunks):
            self._join(*pair)

    def _plan(self, split: DataSplit, experiment: Experiment, noisy: dict[str, Rows]) -> None:
        key = split.fit_key(experiment.model)
        if isinstance(fit := self._trainer.fits[key], Problem):
            self.explanations[split, experiment] = fit
            return
        if key not in self.data:
            self._splits[key], self.data[key] = split, _evaluation_data(self._study, split, fit, noisy)
        chunks = self._chunks[split, experiment] = {}
        explainer, n_rows = self._explainer_key(split, experiment), len(split.explained)
        # Reuse the chunk boundaries of a finished explainer, whatever chunk size is asked for now.
        earlier = self._executor.store.get(explainer.then("chunks", split.explained))
        starts = _starts(n_rows, self._executor.chunk_size) if earlier is None else earlier[0]["starts"]
        for index, (start, stop) in enumerate(pairwise([*starts, n_rows])):
            stored = StoredChunk(
                self._executor.store, self._keys, explainer, self.data[key], split.schema, slice(start, stop)
            )
            known = stored.load()
            if known is not None and stored.is_complete(known):
                chunks[start] = known
            else:
                # Neighbours in the queue differ in explainer and in rows. Two workers would otherwise wait
                # for one explainer to be prepared, or draw samples that they could share.
                self._jobs.append(
                    _Job(split, experiment, stored, known, (index + len(self._chunks)) % len(starts))
                )

    def _compute(self, uninspected: list[FitKey]) -> None:
        executor, progress = self._executor, self._executor.progress
        needed = dict.fromkeys([*(job.fit_key for job in self._jobs), *uninspected])
        models = self._trainer.take_models(list(needed))
        calls: dict[_Job | FitKey, Callable[[], Any]] = {}
        arguments = self._arguments(models)
        for job, job_arguments in arguments.items():
            progress.add(job.step, job.n_rows)
            if executor.client is None:
                calls[job] = partial(_started, progress, job.step, explain_chunk, *job_arguments)
        for key in uninspected:
            progress.add(_INSPECTION_STEP, 1)
            inspection_arguments = (
                models[key],
                self._splits[key],
                self._trainer.fits[key],
                self.data[key],
                key.model in self._focal,
                self._study.profile.proper_scores,
                self._compares_terms,
            )
            calls[key] = partial(_started, progress, _INSPECTION_STEP, inspect_model, *inspection_arguments)
        remote = () if executor.client is None else on_cluster(explain_chunk, arguments, executor.client)
        for finished, result in chain(remote, in_threads(calls, executor.n_jobs)):
            self._keep(finished, result)

    def _arguments(self, models: dict[FitKey, Model]) -> dict[_Job, ChunkArguments]:
        workloads = {key: Workload(model, self.data[key], {}) for key, model in models.items()}
        # Searches take longest, so they go first, and quick jobs fill the end when a worker would be idle.
        ordered = sorted(
            self._jobs,
            key=lambda job: (
                not getattr(job.experiment.explainer.given, "explains_prediction", False),
                job.turn,
            ),
        )
        arguments = {}
        for job in ordered:
            workload, explainer, rows = workloads[job.fit_key], job.experiment.explainer, job.stored.rows
            if explainer.key not in workload.explainers:
                workload.explainers[explainer.key] = explainer.instance(job.split.X_test)
                if explainer.is_stored:  # attributions that do not fit the rows are bad input, not a failure
                    prepared(workload, explainer.key)
            arguments[job] = workload, explainer.key, rows.start, rows.stop, job.known
        return arguments

    def _keep(self, work: _Job | FitKey, result: Any) -> None:
        if isinstance(work, _Job):
            self._chunks[work.split, work.experiment][work.stored.rows.start] = result
            if not isinstance(result, Problem):
                work.stored.save(result, work.known)
            self._executor.progress.advance(work.step, work.n_rows)
        else:
            self.inspections[work] = result
            if not isinstance(result, Problem):
                self._executor.store.put(self._inspection_key(work), result.to_piece())
            self._executor.progress.advance(_INSPECTION_STEP, 1)

    def _join(self, split: DataSplit, experiment: Experiment) -> None:
        by_start = dict(sorted(self._chunks.pop((split, experiment)).items()))
        chunks = all_or_problem(by_start.values())
        self.explanations[split, experiment] = chunks if isinstance(chunks, Problem) else join_chunks(chunks)
        if not isinstance(chunks, Problem):
            key = self._explainer_key(split, experiment).then("chunks", split.explained)
            self._executor.store.put(key, ({"starts": list(by_start)}, {}))

    def _explainer_key(self, split: DataSplit, experiment: Experiment) -> PieceKey:
        return self._keys.explainer(self._trainer.key(split.fit_key(experiment.model)), experiment.explainer)

    def _inspection_key(self, key: FitKey) -> PieceKey:
        return self._trainer.key(key).then(
            "inspection", key.model in self._focal, self.data[key].noisy["perturbed"], self._compares_terms
        )


def _starts(n_rows: int, chunk_size: int | None) -> list[int]:
    most = 128 if n_rows <= 2000 else 512
    return list(range(0, n_rows, chunk_size or math.ceil(n_rows / math.ceil(n_rows / most))))


def _evaluation_data(study: Study, split: DataSplit, fit: Fit, noisy: dict[str, Rows]) -> EvaluationData:
    data = split.dataset
    return EvaluationData(
        task=fit.task,
        background=split.X_train,
        background_outputs=fit.train_outputs,
        held_out=split.X_test,
        held_out_outputs=fit.test_outputs,
        explained=split.explained,
        noisy=noisy,
        truth=None if data.truth is None else split.kept_first(data.truth(data.X[split.positions])),
        metrics=study.metrics,
        options=study.metric_options,
        seed=study.config.seed,
        patients=split.patients,
    )


def _started(progress: Progress, step: str, function: Callable[..., Any], *arguments: Any) -> Any:
    progress.advance(step)
    return function(*arguments)
