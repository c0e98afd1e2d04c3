"""Bringing what an earlier format stored up to today's, in memory. No other code knows of earlier formats.

Each module takes one format to the next. Stored columns keep their values, and the files are never changed.
"""

from tabxai.results.run import Run
from tabxai.results.store.folder import Manifest
from tabxai.results.store.migrations import format_1, format_2


def migrated(run: Run) -> Run:
    for version, upgrade in enumerate((format_1.upgraded, format_2.upgraded), 1):
        if run.manifest["format_version"] <= version:
            run = upgrade(run)
    return run


def migrated_model(content: bytes, manifest: Manifest) -> bytes:
    """Upgrade the file of a stored model. Format 1 has none."""
    return format_2.upgraded_model(content) if manifest["format_version"] <= 2 else content


def migrated_header(manifest: Manifest) -> Manifest:
    """Upgrade only the entries needed to refuse or replace the folder's work, which may be unfinished."""
    return {"fingerprint": {}, "generation": ""} | manifest


def migrated_models(manifest: Manifest) -> Manifest:
    """Upgrade only the entries needed to find a stored model."""
    return format_2.with_recommended(manifest) if manifest["format_version"] <= 2 else manifest
