"""A folder of tables and files, with a manifest that holds a checksum of each."""

import hashlib
import io
import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from tabxai.core.errors import InputError, TabxaiWarning, listed
from tabxai.core.files import PARTIAL_SUFFIX, csv_bytes, file_error, from_text, replace_files, write_bytes

FORMAT = "tabxai"
FORMAT_VERSION = 3
MANIFEST = "manifest.json"
REPORT = "report.html"

_LOCK = ".tabxai.lock"
_LITTER = {_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini"}
# These are about single patients; the CSV files hold aggregates only.
_PARQUET_TABLES = {"scores", "rows", "stability", "predictions"}
_DTYPES = {"f": "float64", "i": "int64", "u": "int64", "b": "bool"}
_RUN_AGAIN = "Restore it from a copy, or run the same command again to compute it anew."

Manifest = dict[str, Any]


class DamagedError(InputError):
    """A file is not as it was written."""

    def __init__(self, fault: str, remedy: str = _RUN_AGAIN) -> None:
        super().__init__(f"{fault} {remedy}")
        self.fault, self.remedy = fault, remedy

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.fault, self.remedy)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checksum(manifest: Manifest) -> str:
    return _sha256(json.dumps({**manifest, "checksum": ""}, sort_keys=True).encode())


def write_manifest(path: Path, manifest: Manifest, *, kind: str, complete: bool) -> None:
    write_bytes(path / MANIFEST, _manifest_bytes(manifest, kind, complete))


def _manifest_bytes(manifest: Manifest, kind: str, complete: bool) -> bytes:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": kind, "complete": complete}
    # Through JSON first, so that the checksum is of what a reader will see. The header comes first, and
    # overrides.
    stored = json.loads(json.dumps({**header, **manifest, **header}))
    stored["checksum"] = _checksum(stored)
    return json.dumps(stored, indent=1, ensure_ascii=False).encode() + b"\n"


def read_manifest(path: Path) -> Manifest:
    file = path / MANIFEST
    if not file.is_file():
        what = f"has no {MANIFEST}" if path.is_dir() else "is not a folder"
        raise InputError(f"{path} {what}. Give the folder that a tabxai run wrote.")
    damaged = DamagedError(
        f"{file} was cut short or edited, or is not tabxai's.",
        "Restore it from a copy, or use another folder.",
    )
    try:
        manifest = json.loads(_read(file))
    except ValueError:
        raise damaged from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError(f"{file} was not written by tabxai. Give another folder.")
    version = manifest.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}; this tabxai reads up to format version {FORMAT_VERSION}. "
            "Upgrade tabxai to open it."
        )
    if manifest.get("checksum") != _checksum(manifest):
        raise damaged
    return manifest


def check_destination(path: Path, kind: str) -> Manifest | None:
    """The manifest of our earlier work in the folder, or None if it is new. Anything else is refused."""
    if not path.exists():
        return None
    if not path.is_dir():
        raise InputError(f"{path} is a file. Give --out a new or empty folder.")
    if (path / MANIFEST).exists():
        manifest = read_manifest(path)
        if manifest["kind"] != kind:
            raise InputError(f"{path} holds a {manifest['kind']}, not a {kind}. Give --out another folder.")
        return manifest
    names = sorted(entry.name for entry in path.iterdir())
    foreign = [name for name in names if name not in _LITTER and not _is_partial(name)]
    if foreign:
        raise InputError(
            f"{path} holds other files ({listed(foreign, 3)}). Give --out a new or empty folder."
        )
    return None


@contextmanager
def claimed(path: Path, kind: str) -> Iterator[Manifest | None]:
    """Hold the folder against other runs, and give its manifest. The lock ends with the process."""
    check_destination(path, kind)
    lock = FileLock(path / _LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another command is using {path}. Wait for it to end, or give --out another folder."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. Give --out another folder.") from error
    try:
        for left_over in path.rglob(f".*{PARTIAL_SUFFIX}"):
            replace_files({left_over: None})
        yield check_destination(path, kind)
    finally:
        lock.release()


def write_folder(
    path: Path,
    manifest: Manifest,
    tables: Mapping[str, pd.DataFrame],
    *,
    kind: str,
    files: Mapping[str, bytes] | None = None,
) -> None:
    """Claim the folder and store finished work in it, in place of any earlier work of this kind."""
    with claimed(Path(path), kind):
        write_contents(Path(path), manifest, tables, kind=kind, files=files or {})


def write_contents(
    path: Path,
    manifest: Manifest,
    tables: Mapping[str, pd.DataFrame],
    *,
    kind: str,
    files: Mapping[str, bytes],
) -> None:
    """Store finished work in a claimed folder, in place of what it held. If that fails, the folder is as it was."""
    contents, described = dict(files), {}
    for name, table in tables.items():
        is_parquet = name in _PARQUET_TABLES
        file = f"{name}.{'parquet' if is_parquet else 'csv'}"
        contents[file] = table.to_parquet(index=False) if is_parquet else csv_bytes(table)
        described[name] = {"file": file, "columns": [[str(key), _dtype(table[key])] for key in table.columns]}
    hashes = {file: _sha256(content) for file, content in contents.items()}
    manifest = {**manifest, "tables": described, "files": hashes}
    earlier = check_destination(path, kind)
    if earlier is None:  # so that the folder is known as ours, should we be killed while we write
        write_manifest(path, manifest, kind=kind, complete=False)
    # Only the files that the manifest lists, and the report drawn from them, are ours to delete.
    gone = (
        []
        if earlier is None
        else [file for file in (*earlier.get("files", ()), REPORT) if file not in contents]
    )
    changes: dict[Path, bytes | None] = dict.fromkeys(_inside(path, file) for file in gone)
    changes |= {
        path / file: content for file, content in contents.items() if not _holds(path / file, content)
    }
    replace_files(changes | {path / MANIFEST: _manifest_bytes(manifest, kind, complete=True)})
    if earlier is not None and earlier.get("files", hashes) != hashes:
        _warn_of_exports(path)


def _holds(file: Path, content: bytes) -> bool:
    try:
        return file.read_bytes() == content
    except OSError:
        return False


def _warn_of_exports(path: Path) -> None:
    """Warn that exported reports are out of date. They may have been edited by hand, so they are not deleted."""
    if exports := sorted(entry.name for name in ("report*", "manuscript*") for entry in path.glob(name)):
        message = (
            f"{listed(exports)} in {path} came from the results that are now replaced. Export them again."
        )
        warnings.warn(message, TabxaiWarning, stacklevel=2)


def read_folder(path: Path) -> tuple[Manifest, dict[str, pd.DataFrame]]:
    path = Path(path)
    manifest = read_manifest(path)
    if not manifest["complete"]:
        raise InputError(
            f"The {manifest['kind']} in {path} is not finished. Run the same command again to go on with it."
        )
    tables = {}
    for name, described in manifest["tables"].items():
        content = io.BytesIO(read_file(path, manifest, described["file"]))
        is_parquet = described["file"].endswith(".parquet")
        tables[name] = pd.read_parquet(content) if is_parquet else _read_csv(content, described["columns"])
    return manifest, tables


def read_file(path: Path, manifest: Manifest, file: str) -> bytes:
    place = _inside(path, file)
    if not place.is_file():
        raise DamagedError(f"{place} is missing.")
    content = _read(place)
    if _sha256(content) != manifest["files"][file]:
        raise DamagedError(f"{place} was cut short or edited after it was written.")
    return content


def _is_partial(name: str) -> bool:
    return name.startswith(".") and name.endswith(PARTIAL_SUFFIX)


def _inside(path: Path, file: str) -> Path:
    if not (path / file).resolve().is_relative_to(path.resolve()):
        raise DamagedError(f"{path / MANIFEST} names {file!r}, which lies outside the folder.")
    return path / file


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise file_error("read", file, error) from error


def _dtype(column: pd.Series) -> str:
    dtype = _DTYPES.get(column.dtype.kind, "str")
    return (
        {"int64": "Int64", "bool": "boolean"}.get(dtype, dtype)
        if column.hasnans or column.dtype == "Int64"
        else dtype
    )


def _read_csv(content: io.BytesIO, columns: list[list[str]]) -> pd.DataFrame:
    if not columns:
        return pd.DataFrame()
    dtypes = dict(columns)
    table = pd.read_csv(
        content,
        header=0,
        names=list(dtypes),
        # pandas' quick parser of floats may miss the last bit; Python's does not.
        dtype={name: object if dtype == "float64" else dtype for name, dtype in columns},
        keep_default_na=False,
        na_values={name: [""] for name, dtype in columns if dtype != "str"},
        skip_blank_lines=False,
        encoding="utf-8-sig",
    )
    for name, dtype in columns:
        if dtype in ("str", "float64"):
            table[name] = table[name].map(from_text if dtype == "str" else float).astype(dtype)
    return table
