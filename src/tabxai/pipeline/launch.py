"""From the user's arguments to a run: in memory, or in a folder whose earlier work is reused."""

import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from tabxai.core.errors import InputError
from tabxai.core.hashing import ChangeTracker, digest
from tabxai.core.summaries import LANDMARK
from tabxai.pipeline.preset import OneTablePreset, Preset
from tabxai.pipeline.resume import run_in
from tabxai.results.assemble import assemble
from tabxai.results.manifest import settings_record
from tabxai.results.records import NoteRow
from tabxai.results.run import Run
from tabxai.results.sharing.shareable import without_small_cells
from tabxai.results.store import folder
from tabxai.results.store.run_folder import claimed, write_run
from tabxai.study.config.resolve import Study
from tabxai.study.execution.steps import execute
from tabxai.study.plan.cohorts import Cohort, load_cohorts
from tabxai.study.plan.experiments import check_plan
from tabxai.study.plan.inputs import Inputs, fingerprint
from tabxai.study.plan.keys import Keys
from tabxai.study.plan.versions import versions
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.pieces import PieceStore
from tabxai.study.validation.progress import Progress, showing_progress
from tabxai.study.validation.workers import dask_client


def launch(
    source: Any,
    explicit: Mapping[str, Any],
    *,
    command: str,
    default_parent: Path | None = None,
    preset: Preset | None = None,
) -> tuple[Run, Path | None]:
    """Run the command, and return the run and its folder: `out`, or else one in `default_parent`, or else None."""
    preset = preset or Preset()
    study = preset.study(source, {key: value for key, value in explicit.items() if value is not None})
    check_plan(study)
    config = study.config
    out = None if config.out is None else Path(config.out).expanduser()
    if out is not None:
        folder.check_destination(out, preset.kind)

    # Our threads are the only ones: more would fight for the cores, and would change sums' last bits.
    with (
        threadpool_limits(1),
        showing_progress(config.progress) as progress,
        dask_client(config.scheduler) as client,
        ChangeTracker() as tracker,
    ):
        cohorts = load_cohorts(study, by_landmark=not isinstance(preset, OneTablePreset))
        by_name = {entry.name: entry for entry in study.sources}
        sources = (replace(by_name[cohort.source], name=cohort.name) for cohort in cohorts)
        study = replace(study, sources=tuple(sources))
        for cohort in cohorts:
            preset.check(study, cohort)
        inputs, installed = Inputs.of(study, cohorts, tracker), versions()
        header: dict[str, Any] = {
            "kind": preset.kind,
            "versions": installed,
            "settings": settings_record(study),
            "command": command,
            "fingerprint": fingerprint(inputs, study, cohorts, installed),
            "inputs": asdict(inputs),
        }
        _introduce(cohorts, progress)

        keys = Keys(study, inputs, installed)
        executor = Executor(
            n_jobs=config.n_jobs,
            client=client,
            chunk_size=config.chunk_size,
            root=keys.root,
            progress=progress,
        )

        def with_models(run: Run) -> Run:
            keeper = preset.keeper(study, keys, cohorts, run)
            if config.save_model and "stored_models" not in run.manifest:
                with progress.step("Storing the models"):
                    run = keeper.with_stored_models(run)
                progress.say(run.rows(NoteRow)[-1].note)
                if out is not None:
                    write_run(run, out)
            return replace(run, trained=keeper)

        def compute(store: PieceStore) -> Run:
            storing = replace(executor, store=store)
            output = execute(study, keys, cohorts, partial(preset.procedures, study, keys), storing)
            with progress.step("Scoring"):
                run = assemble(output, header, config.n_jobs, preset.scope(study))
            return without_small_cells(preset.finish(run, output, keys, storing), config.min_cell)

        neighbours: list[Path] = []
        if out is None and default_parent is not None:
            out, neighbours = _default_folder(default_parent, study, preset, header["fingerprint"])
        if out is None:
            return with_models(compute(executor.store)), None
        with claimed(out, preset.kind) as earlier:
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
                _write_pages(run, out)
        return run, out


def save(run: Run, path: Path, *, overwrite: bool) -> None:
    """Write a run folder that holds no pieces of work."""
    with claimed(path, run.kind) as earlier:
        if earlier and not overwrite and earlier["fingerprint"] != run.manifest["fingerprint"]:
            raise InputError(
                f"{path} holds another {run.kind}. Give another folder, or replace it with overwrite=True."
            )
        write_run(run, path)
        PieceStore(path).delete_unused()
        _write_pages(run, path)


def _write_pages(run: Run, path: Path) -> None:
    from tabxai.report.kinds import pages_of  # matplotlib loads only when it is needed
    from tabxai.report.writing import write_document

    for name, document in pages_of(run).items():
        write_document(document, path / name)


def _default_folder(
    parent: Path, study: Study, preset: Preset, marks: Mapping[str, str]
) -> tuple[Path, list[Path]]:
    """The command's folder, named by its fingerprint, and the folders of the same table, whose work it may reuse."""
    name = study.sources[0].name if len(study.sources) == 1 else "study"
    readable = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:40] or "table"
    readable += preset.folder_suffix
    return parent / f"{readable}-{digest(marks)[:8]}", sorted(parent.glob(f"{readable}-{'?' * 8}"))


def _introduce(cohorts: list[Cohort], progress: Progress) -> None:
    """Say what was understood before the long work, so that a misreading costs no wait."""
    printed: set[tuple[str, str]] = set()
    for cohort in cohorts:
        data = cohort.dataset
        n_features = len(data.schema.members) - (data.landmarks is not None and LANDMARK in data.schema.names)
        progress.say(f"{cohort.name}: {len(data.y):,} rows, {n_features:,} features, target {data.target!r}.")
        for note in (note for note in cohort.notes if (cohort.source, note) not in printed):
            progress.say(f"  {note}")
        printed |= {(cohort.source, note) for note in cohort.notes}
