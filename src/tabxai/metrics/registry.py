"""The metrics by name."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from tabxai.core.errors import InputError, unknown
from tabxai.core.registry import Registry
from tabxai.metrics.base import Metric

_MODULES = (
    "fidelity",
    "simplicity",
    "consistency",
    "interactions",
    "robustness",
    "stability",
    "rule_quality",
    "faithfulness",
    "recovery",
    "counterfactuals",
    "examples",
)
_SOURCES = Registry("metric", {f"tabxai.{module}": f"tabxai.metrics.{module}:METRICS" for module in _MODULES})
SHORT_NAMES = {"fidelity": ("score_fidelity", "decision_fidelity")}


@cache
def all_metrics() -> tuple[Metric, ...]:
    """Every definition, ours first. A plug-in's entry point gives a Metric or several."""
    definitions: list[Metric] = []
    for source in _SOURCES.names():
        loaded = _SOURCES.load(source)
        metrics = list(loaded) if isinstance(loaded, list | tuple) else [loaded]
        if not all(isinstance(metric, Metric) for metric in metrics):
            raise InputError(
                f"The plug-in metric {source!r} must be a tabxai.metrics.Metric; got {loaded!r}."
            )
        definitions += metrics
    return tuple(definitions)


def metric_names() -> list[str]:
    return list(dict.fromkeys(metric.name for metric in all_metrics()))


def find_metrics(asked: Iterable[str | Metric]) -> tuple[Metric, ...]:
    """All definitions of the named metrics, in the order asked."""
    definitions: list[Metric] = []
    for entry in asked:
        if isinstance(entry, Metric):
            definitions.append(entry)
            continue
        if not isinstance(entry, str):
            raise InputError(f"metrics takes names and instances of tabxai.metrics.Metric; got {entry!r}.")
        for name in SHORT_NAMES.get(entry, (entry,)):
            if name not in metric_names():
                raise unknown("metric", name, [*SHORT_NAMES, *metric_names()])
            definitions += [metric for metric in all_metrics() if metric.name == name]
    distinct = tuple(dict.fromkeys(definitions))
    for (name, _), count in Counter((metric.name, metric.requires) for metric in distinct).items():
        if count > 1:
            raise InputError(
                f"Two metrics for one kind of explanation are called {name!r}. Give yours another name."
            )
    return distinct
