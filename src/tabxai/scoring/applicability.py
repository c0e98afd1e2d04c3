"""Which metric applies to which explainer, derived from what each declares."""

from collections.abc import Iterable
from dataclasses import dataclass

from tabxai.explainers.hooks import StudyHooks
from tabxai.metrics.base import Metric
from tabxai.scoring.status import NOT_APPLICABLE, Problem

_IN_WORDS = {
    "attributions": "one attribution per feature",
    "reconstruction": "a reconstruction of the model's output",
    "neighbourhood": "a local surrogate",
    "signs": "signed attributions",
}


@dataclass(frozen=True)
class Capabilities:
    """What an explainer declares. Some explainers settle it only once they are fitted to a model."""

    gives: tuple[str, ...]
    streams: tuple[str, ...]
    by_construction: tuple[str, ...]
    is_random: bool
    shares_draws: bool = False

    @classmethod
    def of(cls, explainer: StudyHooks) -> "Capabilities":
        declared = (explainer.gives, explainer._streams, explainer.by_construction)
        gives, streams, by_construction = (tuple(sorted(names)) for names in declared)
        return cls(gives, streams, by_construction, explainer.is_random, explainer._shares_draws)

    def cannot_fail(self, metric: Metric) -> bool:
        return metric.name in self.by_construction or ("repeated" in metric.needs and not self.is_random)


def applicable(
    metrics: Iterable[Metric], capabilities: Capabilities, *, has_classes: bool = True, has_truth: bool = True
) -> dict[str, Metric | Problem]:
    """For each metric name, the definition that applies to the explainer, or why none does."""
    by_name: dict[str, list[Metric]] = {}
    for metric in metrics:
        by_name.setdefault(metric.name, []).append(metric)
    chosen: dict[str, Metric | Problem] = {}
    for name, definitions in by_name.items():
        fitting = [metric for metric in definitions if metric.requires <= set(capabilities.gives)]
        if not fitting:
            lacking = (sorted(metric.requires - set(capabilities.gives))[0] for metric in definitions)
            wanted = " or ".join(dict.fromkeys(_IN_WORDS.get(word, word) for word in lacking))
            reason = f"It needs {wanted}, which this explainer does not give."
        else:
            reason = _obstacle(fitting[0], capabilities, has_classes, has_truth)
        chosen[name] = Problem(NOT_APPLICABLE, reason) if reason else fitting[0]
    return chosen


def _obstacle(metric: Metric, capabilities: Capabilities, has_classes: bool, has_truth: bool) -> str:
    if metric.needs_classes and not has_classes:
        return "It needs classes, and this is regression."
    if "truth" in metric.needs and not has_truth:
        return "It needs the true attributions, which only synthetic data has."
    if (metric.needs & {"perturbed", "repeated"}) - set(capabilities.streams):
        return "It needs the rows explained again, which stored attributions cannot do. Give a function."
    return ""
