"""The versions of the software that decides a run's numbers."""

import hashlib
import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from tabxai.core.version import __version__

_REQUIRED = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "xgboost", "interpret-core")
_OPTIONAL = ("torch", "pytorch-tabnet", "lightgbm", "catboost", "shap", "lime", "anchor-exp", "dice-ml")
_PLUG_INS = ("explainers", "metrics", "models", "filters")


def versions() -> dict[str, str]:
    """The versions of the required packages and of the installed optional ones and plug-ins."""
    installed = required_versions() | versions_of(_OPTIONAL)
    declared = metadata.entry_points()  # each call reads every installed package
    for kind in _PLUG_INS:
        entries = declared.select(group=f"tabxai.{kind}")
        installed |= {entry.dist.name: entry.dist.version for entry in entries if entry.dist}
    return installed


def required_versions() -> dict[str, str]:
    return {"tabxai": __version__, "python": platform.python_version()} | versions_of(_REQUIRED)


def versions_of(packages: Iterable[str]) -> dict[str, str]:
    installed = {}
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            installed[package] = metadata.version(package)
    return installed


@cache
def source_digest() -> str:
    """A hash of tabxai's source, which changes between releases while the version does not."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
