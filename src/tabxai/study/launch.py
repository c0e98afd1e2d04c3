"""From what the user gave to a run: in memory, or in a folder whose earlier work is taken up."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from tabxai.core.errors import InputError, check_whole
from tabxai.study import store
from tabxai.study.cells import check_plan
from tabxai.study.conduct import conduct
from tabxai.study.explaining import Execution
from tabxai.study.fingerprint import fingerprint
from tabxai.study.parts import Cohort, load_cohorts
from tabxai.study.progress import Progress, showing_progress
from tabxai.study.provenance import settings_record, versions
from tabxai.study.run import KIND, Run, read_run, write_run
from tabxai.study.settings import Settings, resolve
from tabxai.study.study_file import gather
from tabxai.study.work import Work
from tabxai.study.workers import dask_client

_CHANGES = {
    "data": "other data",
    "settings": "other settings",
    "model": "another model",
    "versions": "other package versions",
}


def launch(
    source: Any,
    explicit: Mapping[str, Any],
    *,
    command: str,
    write_report: Callable[[Run, Path], None],
    default_parent: Path | None = None,
) -> tuple[Run, Path | None]:
    """The run and its folder. Without `out` that lies in `default_parent`, and without that there is none."""
    given, datasets = gather(source, {key: value for key, value in explicit.items() if value is not None})
    n_jobs = _n_jobs(given.get("n_jobs"))
    if "chunk_size" in given:
        check_whole("chunk_size", given["chunk_size"], low=1)
    out = _folder(given.get("out"))
    settings = resolve(_with_model_file(given), datasets)
    check_plan(settings)

    # Our threads are the only ones: more would fight for the cores, and would change sums' last bits.
    with ExitStack() as stack, threadpool_limits(1), showing_progress(given.get("progress")) as progress:
        client = stack.enter_context(dask_client(given.get("scheduler")))
        cohorts = load_cohorts(settings)
        header = {"versions": versions(), "settings": settings_record(settings), "command": command}
        header["fingerprint"] = marks = fingerprint(settings, cohorts)
        if out is None and default_parent is not None:
            out = default_parent / _folder_name(settings, marks)
        _introduce(cohorts, progress)
        how = Execution(n_jobs, client, given.get("chunk_size"), Work(out, marks), progress)
        if out is None:
            return conduct(settings, cohorts, header, how), None
        earlier = stack.enter_context(store.claimed(out, KIND))
        run = _finished(out, earlier, header, how, overwrite=bool(given.get("overwrite")))
        if run is None:
            run = conduct(settings, cohorts, header, how)
            write_run(run, out)
        # Failed cells are tried again by the same command, which needs the pieces that did succeed.
        if not _has_failures(run):
            how.work.discard()
        with progress.step("Writing the report"):
            write_report(run, out / "report.html")
        return run, out


def _finished(
    out: Path, earlier: Any, header: dict[str, Any], how: Execution, *, overwrite: bool
) -> Run | None:
    """The run, if the folder already holds it whole. Otherwise the folder is made ready for work."""
    if earlier is not None and overwrite:
        how.work.discard()
    elif earlier is not None:
        changed = [
            words
            for key, words in _CHANGES.items()
            if earlier["fingerprint"].get(key) != header["fingerprint"][key]
        ]
        if changed:
            raise InputError(
                f"{out} holds a run with {' and '.join(changed)}. Give --out another folder, or replace that run "
                "with --overwrite."
            )
        if (run := _stored(out, earlier, how.progress)) is not None:
            if run.manifest["settings"] != header["settings"]:  # such as show_rows, which changes no number
                store.write_manifest(out, earlier | header, kind=KIND, complete=True)
            return Run({**run.manifest, **header}, run.tables, run.explained)
    store.clear(out, earlier)
    store.write_manifest(out, header, kind=KIND, complete=False)
    return None


def _stored(out: Path, earlier: Any, progress: Progress) -> Run | None:
    if not earlier["complete"]:
        progress.say(f"Going on with the unfinished run in {out}.")
        return None
    try:
        run = read_run(out)
    except store.DamagedError as error:
        progress.say(f"{str(error).partition('. Restore')[0]}. Computing the run again.")
        return None
    if _has_failures(run):
        progress.say(f"Trying the failed cells of the run in {out} again.")
        return None
    progress.say(f"{out} already holds this run; --overwrite computes it again.")
    return run


def _has_failures(run: Run) -> bool:
    return any((run.tables[name]["status"] == "failed").any() for name in ("summary", "performance"))


def _with_model_file(given: dict[str, Any]) -> dict[str, Any]:
    if "model_file" not in given:
        return given
    if "model" in given:
        raise InputError("model and model_file were both given. Leave one of the two out.")
    from tabxai.models.adapters.files import load_model_file

    return given | {"model": load_model_file(Path(given["model_file"]), bool(given.get("allow_pickle")))}


def _n_jobs(asked: Any) -> int:
    if asked is None or asked == -1:
        return int(joblib.cpu_count())
    check_whole("n_jobs (--jobs)", asked, low=1)
    return int(asked)


def _folder(out: Any) -> Path | None:
    if out is None:
        return None
    if not isinstance(out, str | os.PathLike):
        raise InputError(f"out must be the path of a folder; got {out!r}.")
    path = Path(out).expanduser()
    store.check_destination(path, KIND)
    return path


def _folder_name(settings: Settings, marks: Mapping[str, str]) -> str:
    """The same command finds its folder again, and another command gets another."""
    name = settings.sources[0].name if len(settings.sources) == 1 else "study"
    readable = re.sub(r"[^\w.-]+", "-", name).strip("-.")[:40] or "table"
    return f"{readable}-{store.digest(''.join(marks.values()).encode())[:8]}"


def _introduce(cohorts: list[Cohort], progress: Progress) -> None:
    """Say what was understood before the long work, so that a misreading costs no wait."""
    for cohort in cohorts:
        data = cohort.dataset
        progress.say(
            f"{cohort.name}: {len(data.y):,} rows, {len(data.schema):,} features, target {data.target!r}."
        )
        for note in cohort.notes:
            progress.say(f"  {note}")
