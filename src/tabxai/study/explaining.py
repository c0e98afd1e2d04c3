"""Running the cells of every split in chunks, and taking up those that are stored."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from tabxai.core.schema import Schema
from tabxai.models.model import Model
from tabxai.scoring.applicability import Traits
from tabxai.scoring.chunks import Chunk, Stage, explain_chunk, join_chunks, prepared
from tabxai.scoring.scene import Scene
from tabxai.scoring.scores import Score, Scores
from tabxai.scoring.status import Problem
from tabxai.study.archive import as_tuples, flatten_passes, restore_passes
from tabxai.study.cells import Cell
from tabxai.study.fitting import Fit, Workshop
from tabxai.study.parts import Part, noises
from tabxai.study.progress import Progress
from tabxai.study.settings import Settings
from tabxai.study.views import Views, model_views
from tabxai.study.work import Key, Piece, Work
from tabxai.study.workers import in_threads, on_cluster

_VIEWS_STEP = "Global importance"


@dataclass(frozen=True)
class Execution:
    """How the work is done. None of it changes a result."""

    n_jobs: int
    client: Any
    chunk_size: int | None
    work: Work
    progress: Progress


@dataclass(frozen=True, eq=False)
class Outcome:
    """All that was computed with the models."""

    scenes: dict[tuple[Part, str], Scene]
    wholes: dict[tuple[Part, Cell], Chunk | Problem]
    views: dict[tuple[Part, str], Views | Problem]


@dataclass(frozen=True)
class _Job:
    part: Part
    cell: Cell
    start: int
    stop: int

    @property
    def key(self) -> Key:
        return "chunk", *self.part.key, self.cell.model, self.cell.entrant.key, self.start, self.stop

    @property
    def step(self) -> str:
        return (
            "Explaining: controls"
            if self.cell.entrant.is_control
            else f"Explaining: {self.cell.entrant.name}"
        )


def explain_all(
    settings: Settings,
    parts: list[Part],
    cells: list[Cell],
    focal: list[str],
    workshop: Workshop,
    how: Execution,
) -> Outcome:
    outcome = Outcome({}, {}, {})
    jobs: list[_Job] = []
    for part in (part for part in parts if len(part.explained)):
        noisy = {name: part.noisy(noise, settings.seed) for name, noise in noises(settings).items()}
        for cell in cells:
            fit = workshop.fit(part, cell.model)
            if isinstance(fit, Problem):
                outcome.wholes[part, cell] = fit
                continue
            if (part, cell.model) not in outcome.scenes:
                outcome.scenes[part, cell.model] = _scene(settings, part, fit, noisy)
            jobs += [_Job(part, cell, *span) for span in _spans(len(part.explained), how.chunk_size)]

    chunks: dict[_Job, Chunk | Problem] = {}
    for job in jobs:
        if (piece := how.work.get(job.key)) is not None:
            chunks[job] = _chunk_from(piece, job.part.schema)
    for part, name in outcome.scenes:
        if (piece := how.work.get(("views", *part.key, name))) is not None:
            outcome.views[part, name] = Views.from_piece(piece)

    left = [job for job in jobs if job not in chunks]
    unviewed = [key for key in outcome.scenes if key not in outcome.views]
    models = workshop.models(list(dict.fromkeys([*((job.part, job.cell.model) for job in left), *unviewed])))
    viewing = {}
    for part, name in unviewed:
        how.progress.add(_VIEWS_STEP, 1)
        arguments = (models[part, name], part, workshop.fit(part, name), outcome.scenes[part, name])
        viewing[part, name] = partial(
            _started, how.progress, _VIEWS_STEP, model_views, *arguments, name in focal
        )
    for done, result in _results(left, viewing, _stages(left, models, outcome), how):
        if isinstance(done, _Job):
            chunks[done] = result
            if not isinstance(result, Problem):
                how.work.put(done.key, _piece_of(result))
            how.progress.advance(done.step, done.stop - done.start)
        else:
            outcome.views[done] = result
            if not isinstance(result, Problem):
                how.work.put(("views", *done[0].key, done[1]), result.to_piece())
            how.progress.advance(_VIEWS_STEP, 1)

    by_cell: dict[tuple[Part, Cell], list[Any]] = {}
    for job in jobs:
        by_cell.setdefault((job.part, job.cell), []).append(chunks.pop(job))
    for key, found in by_cell.items():
        problems = [chunk for chunk in found if isinstance(chunk, Problem)]
        outcome.wholes[key] = problems[0] if problems else join_chunks(found)
        found.clear()
    return outcome


def _spans(n_rows: int, chunk_size: int | None) -> list[tuple[int, int]]:
    most = 128 if n_rows <= 2000 else 512
    size = chunk_size or math.ceil(n_rows / math.ceil(n_rows / most))
    return [(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def _scene(settings: Settings, part: Part, fit: Fit, noisy: dict[str, Any]) -> Scene:
    data = part.dataset
    return Scene(
        task=fit.task,
        background=part.X_train,
        background_outputs=fit.train_outputs,
        held_out=part.X_test,
        held_out_outputs=fit.test_outputs,
        explained=part.explained,
        noisy=noisy,
        truth=None if data.truth is None else part.kept_first(data.truth(data.X[part.positions])),
        metrics=settings.metrics,
        options=settings.metric_options,
        seed=settings.seed,
    )


def _stages(jobs: list[_Job], models: dict[tuple[Part, str], Model], outcome: Outcome) -> dict[_Job, Stage]:
    stages: dict[tuple[Part, str], Stage] = {}
    for job in jobs:
        key, entrant = (job.part, job.cell.model), job.cell.entrant
        stage = stages.setdefault(key, Stage(models[key], outcome.scenes[key], {}))
        if entrant.key not in stage.explainers:
            stage.explainers[entrant.key] = entrant.explainer(job.part.X_test)
            if entrant.is_stored:  # attributions that do not fit the rows are bad input, not a failed cell
                prepared(stage, entrant.key)
    return {job: stages[job.part, job.cell.model] for job in jobs}


def _results(
    jobs: list[_Job], viewing: dict[Any, Any], stages: dict[_Job, Stage], how: Execution
) -> Iterator[tuple[Any, Any]]:
    for job in jobs:
        how.progress.add(job.step, job.stop - job.start)
    ordered = _interleaved(jobs)
    arguments = {job: (stages[job], job.cell.entrant.key, job.start, job.stop) for job in ordered}
    if how.client is not None:
        yield from on_cluster(arguments, how.client)
        arguments = {}
    calls = {
        job: partial(_started, how.progress, job.step, explain_chunk, *given)
        for job, given in arguments.items()
    }
    yield from in_threads(calls | viewing, how.n_jobs)


def _interleaved(jobs: list[_Job]) -> list[_Job]:
    """Neighbours in the queue differ in explainer and in rows.

    Two workers would otherwise wait for one explainer to be prepared, or draw samples that they could share.
    """
    by_cell: dict[tuple[Part, Cell], list[_Job]] = {}
    for job in jobs:
        by_cell.setdefault((job.part, job.cell), []).append(job)
    turn = {
        job: (at + offset) % len(own)
        for offset, own in enumerate(by_cell.values())
        for at, job in enumerate(own)
    }
    # Searches take longest, so they go first, and the quick jobs fill the end when one worker would be idle.
    return sorted(
        jobs, key=lambda job: (not getattr(job.cell.entrant.given, "explains_prediction", False), turn[job])
    )


def _started(progress: Progress, step: str, function: Any, *arguments: Any) -> Any:
    progress.advance(step)
    return function(*arguments)


def _piece_of(chunk: Chunk) -> Piece:
    passes, arrays = flatten_passes(chunk.passes)
    scores: dict[str, Any] = {}
    for name, found in chunk.scores.items():
        scores[name] = asdict(found) if isinstance(found, Problem) else list(found)
        for at, score in enumerate(() if isinstance(found, Problem) else found.values()):
            arrays |= {
                f"{name}:{at}:{side}": values for side, values in vars(score).items() if values is not None
            }
    return {"traits": asdict(chunk.traits), "passes": passes, "scores": scores}, arrays


def _chunk_from(piece: Piece, schema: Schema) -> Chunk:
    facts, arrays = piece

    def scores(name: str, stored: Any) -> Scores:
        if isinstance(stored, dict):
            return Problem(**stored)
        return {
            setting: Score(arrays[f"{name}:{at}:values"], arrays.get(f"{name}:{at}:chance"))
            for at, setting in enumerate(stored)
        }

    return Chunk(
        Traits(**{name: as_tuples(value) for name, value in facts["traits"].items()}),
        restore_passes(facts["passes"], arrays, schema),
        {name: scores(name, stored) for name, stored in facts["scores"].items()},
    )
