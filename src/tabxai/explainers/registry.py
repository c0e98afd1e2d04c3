"""The explainers by name. Ours are found in this package, so a new one needs no entry here."""

import importlib
import pkgutil

from tabxai import explainers
from tabxai.core.registry import Registry
from tabxai.explainers.base import Explainer


def _built_in() -> dict[str, str]:
    paths = {}
    for entry in pkgutil.walk_packages(explainers.__path__, f"{explainers.__name__}."):
        for name, kind in vars(importlib.import_module(entry.name)).items():
            is_explainer = isinstance(kind, type) and issubclass(kind, Explainer) and "name" in vars(kind)
            if is_explainer and kind.__module__ == entry.name and not name.startswith("_"):
                paths[kind.name] = f"{entry.name}:{name}"
    return dict(sorted(paths.items()))


EXPLAINERS = Registry("explainer", _built_in)
