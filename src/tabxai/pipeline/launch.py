"""From what the user gave to a run: in memory, or in a folder whose earlier work is taken up."""

import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from tabxai.core.errors import InputError
from tabxai.core.hashing import ChangeTracker, digest
from tabxai.pipeline.keeping import Keeper
from tabxai.pipeline.resume import run_in
from tabxai.results.assemble import assemble
from tabxai.results.manifest import settings_record
from tabxai.results.records import NoteRow
from tabxai.results.run import Run
from tabxai.results.store import folder
from tabxai.results.store.run_folder import KIND, write_run
from tabxai.study.config.resolve import Study, resolve
from tabxai.study.config.study_file import gather
from tabxai.study.execution.executor import Executor
from tabxai.study.execution.pieces import PieceStore
from tabxai.study.execution.progress import Progress, showing_progress
from tabxai.study.execution.steps import execute
from tabxai.study.execution.workers import dask_client
from tabxai.study.plan.experiments import check_plan
from tabxai.study.plan.inputs import Inputs, fingerprint
from tabxai.study.plan.keys import Keys
from tabxai.study.plan.splits import Cohort, load_cohorts
from tabxai.study.plan.versions import versions


def launch(
    source: Any, explicit: Mapping[str, Any], *, command: str, default_parent: Path | None = None
) -> tuple[Run, Path | None]:
    """The run and its folder. Without `out` that lies in `default_parent`, and without that there is none."""
    study = resolve(*gather(source, {key: value for key, value in explicit.items() if value is not None}))
    check_plan(study)
    config = study.config
    out = None if config.out is None else Path(config.out).expanduser()
    if out is not None:
        folder.check_destination(out, KIND)

    # Our threads are the only ones: more would fight for the cores, and would change sums' last bits.
    with (
        threadpool_limits(1),
        showing_progress(config.progress) as progress,
        dask_client(config.scheduler) as client,
        ChangeTracker() as tracker,
    ):
        cohorts = load_cohorts(study)
        inputs, installed = Inputs.of(study, cohorts, tracker), versions()
        header: dict[str, Any] = {
            "versions": installed,
            "settings": settings_record(study),
            "command": command,
            "fingerprint": fingerprint(inputs, study, cohorts, installed),
            "inputs": asdict(inputs),
        }
        _introduce(cohorts, progress)

        executor = Executor(
            n_jobs=config.n_jobs,
            client=client,
            chunk_size=config.chunk_size,
            keys=Keys(study, inputs, installed),
            store=PieceStore(None),
            progress=progress,
        )
        keeper = Keeper(study, cohorts, executor)

        def with_models(run: Run) -> Run:
            if config.save_model and "stored_models" not in run.manifest:
                with progress.step("Storing the models"):
                    run = keeper.with_stored_models(run)
                progress.say(run.rows(NoteRow)[-1].note)
                if out is not None:
                    write_run(run, out)
            return replace(run, trained=keeper)

        def compute(store: PieceStore) -> Run:
            output = execute(study, cohorts, replace(executor, store=store))
            with progress.step("Scoring"):
                return assemble(output, header, config.n_jobs)

        neighbours: list[Path] = []
        if out is None and default_parent is not None:
            out, neighbours = _default_folder(default_parent, study, header["fingerprint"])
        if out is None:
            return with_models(compute(executor.store)), None
        with folder.claimed(out, KIND) as earlier:
            run = run_in(
                out,
                earlier,
                header,
                compute,
                progress,
                overwrite=bool(config.overwrite),
                neighbours=neighbours,
            )
            run = with_models(run)
            with progress.step("Writing the report"):
                _write_report(run, out)
        return run, out


def save(run: Run, path: Path, *, overwrite: bool) -> None:
    """Write a run folder that holds no pieces of work."""
    with folder.claimed(path, KIND) as earlier:
        if earlier and not overwrite and earlier["fingerprint"] != run.manifest["fingerprint"]:
            raise InputError(
                f"{path} holds another run. Give another folder, or replace it with overwrite=True."
            )
        write_run(run, path)
        PieceStore(path).delete_unused()
        _write_report(run, path)


def _write_report(run: Run, path: Path) -> None:
    from tabxai.report.writing import write_report  # matplotlib loads only when it is needed

    write_report(run, path / folder.REPORT)


def _default_folder(parent: Path, study: Study, marks: Mapping[str, str]) -> tuple[Path, list[Path]]:
    """The same command finds its folder again. Another gets its own, and the work of its namesakes."""
    name = study.sources[0].name if len(study.sources) == 1 else "study"
    readable = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:40] or "table"
    return parent / f"{readable}-{digest(marks)[:8]}", sorted(parent.glob(f"{readable}-{'?' * 8}"))


def _introduce(cohorts: list[Cohort], progress: Progress) -> None:
    """Say what was understood before the long work, so that a misreading costs no wait."""
    for cohort in cohorts:
        data = cohort.dataset
        progress.say(
            f"{cohort.name}: {len(data.y):,} rows, {len(data.schema):,} features, target {data.target!r}."
        )
        for note in cohort.notes:
            progress.say(f"  {note}")
