"""The validation loop: fit a procedure on a split's training rows, and assess it on the test rows."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from tabxai.core.hashing import digest
from tabxai.core.memo import Memo
from tabxai.data.censoring import with_censoring_model
from tabxai.data.dataset import Dataset
from tabxai.scoring.status import Problem
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.pieces import Piece, PieceKey
from tabxai.study.validation.progress import StepShare
from tabxai.study.validation.split import DataSplit
from tabxai.study.validation.workers import in_threads, on_cluster


class Fitting(NamedTuple):
    """How one fit is done. Only the seed changes its result."""

    seed: int
    n_jobs: int = 1
    progress: Callable[[float], None] | None = None  # gets the share that is done


class Procedure(Protocol):
    """All that is learnt from data: imputing, selecting, tuning, the model and its threshold."""

    @property
    def key(self) -> PieceKey:
        """A key that differs between any two procedures that can give different results."""

    @property
    def cost(self) -> int:
        """A rough relative time to fit, so that the slowest start first."""

    def fit(self, data: Dataset, fitting: Fitting) -> Any:
        """Fit on these rows. The result is usually a `Model`."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One procedure on one split."""

    procedure: Procedure
    split: DataSplit
    seed: int

    def key(self, root: PieceKey) -> PieceKey:
        procedure_key = self.procedure.key
        return root.then(self.split.digest, procedure_key.digest, self.seed, is_users=procedure_key.is_users)

    def fit(self, n_jobs: int = 1, progress: Callable[[float], None] | None = None) -> Any:
        """The procedure is handed the training rows alone, so nothing of the test rows can leak."""
        return self.procedure.fit(
            with_censoring_model(self.split.training), Fitting(self.seed, n_jobs, progress)
        )

    @property
    def model_key(self) -> Hashable:
        """A key shared by trials that fit the same model, as those of several landmarks do."""
        split = self.split
        return (
            self
            if split.source is None
            else digest(self.procedure.key.digest, split.source.digest, split.kept, self.seed)
        )


# Turns what a trial fitted into the piece that is stored. The arguments of a `partial` are part of the
# piece's key.
Assessment = Callable[[Any, Trial], Piece]


class Assessed(NamedTuple):
    piece: Piece
    model: Any = None  # only if it was fitted just now, and in this process


def validate(
    trials: Sequence[Trial],
    assess: Assessment,
    executor: Executor,
    step: str = "",
    *,
    on_workers: bool = False,
) -> Iterator[tuple[Trial, Assessed | Problem]]:
    """Yield each trial's result as soon as it is ready. Stored results are reused, and new ones are stored.

    `step` names the work in the progress display. With `on_workers`, a cluster does it if there is one.
    """
    keys, waiting = {trial: trial.key(executor.root).then(assess) for trial in trials}, []
    for trial in trials:
        if (piece := executor.store.get(keys[trial])) is None:
            waiting.append(trial)
        else:
            yield trial, Assessed(piece)
    waiting.sort(key=lambda trial: -trial.procedure.cost)
    shares = {trial: StepShare(executor.progress, step, trial.procedure.cost) for trial in waiting}
    if on_workers and executor.client is not None:
        finished = on_cluster(_attempt_there, _for_cluster(waiting, assess), executor.client)
    else:
        uses, shared = Counter(trial.model_key for trial in waiting), Memo()
        calls = {
            trial: partial(
                _attempt,
                trial,
                assess,
                executor.n_jobs,
                shares[trial],
                shared if uses[trial.model_key] > 1 else None,
            )
            for trial in waiting
        }
        finished = in_threads(calls, executor.n_jobs)
    for trial, result in finished:
        if not isinstance(result, Problem):
            executor.store.put(keys[trial], result.piece)
        shares[trial](1.0)
        yield trial, result


def held_out_outputs(model: Any, trial: Trial) -> Piece:
    """The plainest assessment: the model's outputs for the test rows."""
    return {}, {"outputs": model.predict_own(trial.split.X_test)}


def _attempt(
    trial: Trial, assess: Assessment, n_jobs: int, report: Callable[[float], None], shared: Memo | None = None
) -> Assessed | Problem:
    report(0.0)
    try:
        fit = partial(trial.fit, n_jobs, lambda share: report(0.95 * share))
        model = fit() if shared is None else shared.get(trial.model_key, fit)
        return Assessed(assess(model, trial), model)
    except Exception as error:
        return Problem.of(error)


def _for_cluster(trials: Sequence[Trial], assess: Assessment) -> dict[Trial, tuple[Any, ...]]:
    """All trials travel as one workload, so that each data set is sent once and without its raw table."""
    datasets = {split.dataset for trial in trials for split in (trial.split, trial.split.source) if split}
    light = {data: data.take(np.arange(len(data.y))) for data in datasets}

    def lightened(split: DataSplit) -> DataSplit:
        return replace(split, dataset=light[split.dataset], source=split.source and lightened(split.source))

    workload = [replace(trial, split=lightened(trial.split)) for trial in trials], assess
    return {trial: (workload, index) for index, trial in enumerate(trials)}


def _attempt_there(workload: tuple[list[Trial], Assessment], index: int) -> Assessed | Problem:
    result = _attempt(workload[0][index], workload[1], 1, lambda _: None)
    return result if isinstance(result, Problem) else Assessed(result.piece)
