"""What a command does with the run that its folder already holds: show it, go on, extend, replace or refuse."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tabxai.core.hashing import digest
from tabxai.core.wording import joined
from tabxai.pipeline.changes import additions, refuse_changes
from tabxai.results.losses import has_failures
from tabxai.results.run import Run
from tabxai.results.store import folder
from tabxai.results.store.folder import DamagedError, Manifest
from tabxai.results.store.run_folder import read_run, write_run
from tabxai.study.execution.training import StaleFitError
from tabxai.study.validation.pieces import PieceStore
from tabxai.study.validation.progress import Progress


def run_in(
    out: Path,
    earlier: Manifest | None,
    header: Manifest,
    compute: Callable[[PieceStore], Run],
    progress: Progress,
    *,
    overwrite: bool,
    neighbours: Sequence[Path],
) -> Run:
    """A finished run stays whole until the new one is ready to take its place."""
    header["generation"] = _generation(earlier, header, overwrite=overwrite)
    if earlier is not None and not overwrite:
        refuse_changes(out, earlier, header)
        if (stored := _stored(out, earlier, header, progress)) is not None:
            return stored
    if earlier is not None and not earlier["complete"] and earlier["fingerprint"] == header["fingerprint"]:
        progress.say(
            f"Going on with the unfinished {header['kind']} in {out}. To start afresh, delete {out / 'work'}."
        )
    if earlier is None or not earlier["complete"]:
        # An unfinished run may list files that were written just before it was stopped.
        files = {"files": earlier["files"]} if earlier and "files" in earlier else {}
        folder.write_manifest(out, header | files, kind=header["kind"], complete=False)
    store = PieceStore(out, header["generation"], neighbours)
    try:
        run = compute(store)
    except StaleFitError:
        if not overwrite:
            raise
        store = PieceStore(out, header["generation"])
        store.delete_unused()
        run = compute(store)
    write_run(run, out)
    store.delete_unused()
    return run


def _generation(earlier: Manifest | None, header: Manifest, *, overwrite: bool) -> str:
    """The generation of the stored pieces. A new one hides those of a user's code, which may have changed unseen.

    It follows from the folder and the command alone, so an interrupted overwrite finds its own pieces again.
    """
    if earlier is None:
        return ""
    generation = earlier["generation"]
    goes_on = not earlier["complete"] and earlier["fingerprint"] == header["fingerprint"]
    return digest(generation, header["fingerprint"]) if overwrite and not goes_on else generation


def _stored(out: Path, earlier: Manifest, header: Manifest, progress: Progress) -> Run | None:
    """The run, if the folder already holds it whole."""
    if not earlier["complete"]:
        return None
    if earlier["fingerprint"] != header["fingerprint"]:
        added = additions(earlier, header)
        progress.say(
            f"Adding {joined(added)} to the run in {out}."
            if added
            else f"Updating the {header['kind']} in {out}."
        )
        return None
    try:
        run = read_run(out)
    except DamagedError as error:
        progress.say(f"{error.fault} Computing it again.")
        return None
    if has_failures(run):
        progress.say(f"Trying again what failed in the run in {out}.")
        return None
    progress.say(f"{out} already holds this {run.kind}.")
    if run.manifest["settings"] != header["settings"]:  # such as show_rows, which changes no number
        folder.write_manifest(out, earlier | header, kind=header["kind"], complete=True)
    return replace(run, manifest={**run.manifest, **header})
