"""`tabxai list`."""

from collections.abc import Sequence
from typing import Any

from tabxai.report.writers.terminal import say, show_table
from tabxai.study.config.options import StudyConfig


def command() -> None:
    """Show the models, explainers, metrics and filters, and what applies to what."""
    from tabxai.explainers.registry import EXPLAINERS
    from tabxai.selection.filters import FILTERS

    _show_models(StudyConfig.models)
    explainers = {
        name: EXPLAINERS.load(name) for name in dict.fromkeys([*StudyConfig.explainers, *EXPLAINERS.names()])
    }
    rows = [
        [name + (" *" if name in StudyConfig.explainers else ""), kind.summary]
        for name, kind in explainers.items()
    ]
    show_table("Explainers (--explainers; * by default)", ["name", "what it is"], rows, left=2)
    _show_metrics(explainers)
    say()
    say(f"Filters of OFEE (tabxai select --filters): {', '.join(FILTERS.names())}")


def _show_models(defaults: Sequence[str]) -> None:
    from importlib.util import find_spec

    from tabxai.models.learners.registry import MODELS, learner

    rows = []
    for name in MODELS.names():
        model = learner(name)
        install_hint = (
            f" (not installed: pip install '.[{model.extra}]')"
            if model.extra and not find_spec(model.module.partition(".")[0])
            else ""
        )
        rows.append(
            [
                name + (" *" if name in defaults else ""),
                ", or ".join([model.title, *map(str.lower, model.titles.values())]) + install_hint,
            ]
        )
    show_table("Models (--models; * by default)", ["name", "what it is"], rows, left=2)


def _show_metrics(explainers: dict[str, Any]) -> None:
    from tabxai.metrics.base import Metric
    from tabxai.metrics.registry import all_metrics
    from tabxai.scoring.applicability import Capabilities, applicable

    applies: dict[tuple[str, str, str], list[str]] = {}
    by_explainer = {
        name: applicable(all_metrics(), Capabilities.of(kind())) for name, kind in explainers.items()
    }
    for name in dict.fromkeys(metric.name for metric in all_metrics()):
        for explainer, metrics in by_explainer.items():
            if isinstance(metric := metrics[name], Metric):
                applies.setdefault((name, metric.better, metric.question), []).append(explainer)
    rows = [[*metric, ", ".join(names)] for metric, names in applies.items()]
    show_table(
        "Metrics (--metrics; by default all that apply)",
        ["name", "good", "what it asks", "applies to"],
        rows,
        left=4,
    )
