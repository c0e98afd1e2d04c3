"""The two profiles, each a plain bundle of settings. Nothing below asks which one is in use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabxai.metrics.base import MetricOptions
from tabxai.models.learners.training import TrainingOptions

_FIVE_MODELS = ("rf", "gbc", "xgb", "ebm", "tabnet")
_FIVE_EXPLAINERS = ("lime", "shap", "anchors", "ebm", "tabnet")


@dataclass(frozen=True, kw_only=True)
class Profile:
    # Defaults for the settings of the same names.
    models: tuple[str, ...]
    explainers: tuple[str, ...]
    metrics: tuple[str, ...]  # none: all
    rows: int | str
    decision_threshold: float | str
    perturbation: str
    # Choices that only a profile makes.
    stratify: bool
    text_as: str
    black_boxes_first: bool  # only models with no explanation of their own may be focal, if there are any
    built_in_positive: Mapping[str, str] = field(default_factory=dict)
    anchor_thresholds: tuple[float, ...] = (0.9, 0.95, 0.99)
    explainer_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    training: TrainingOptions
    metric_options: MetricOptions


PROFILES = {
    "standard": Profile(
        models=(*_FIVE_MODELS, "logistic"),
        explainers=(*_FIVE_EXPLAINERS, "random", "global"),
        metrics=(),
        rows=500,
        decision_threshold="auto",
        perturbation="clinical",
        stratify=True,
        text_as="category",
        black_boxes_first=True,
        training=TrainingOptions(),
        metric_options=MetricOptions(),
    ),
    "paper": Profile(
        models=_FIVE_MODELS,
        explainers=_FIVE_EXPLAINERS,
        metrics=("fidelity", "simplicity", "consistency", "robustness", "precision", "coverage"),
        rows="all",
        decision_threshold=0.5,
        perturbation="gaussian",
        stratify=False,
        text_as="number",
        black_boxes_first=False,
        built_in_positive={"breast-cancer": "benign"},
        explainer_options={"ebm": {"pairs": "terms"}},
        training=TrainingOptions(ebm="0.6.1", tabnet="defaults", budget=False),
        metric_options=MetricOptions(
            depths=(2, 3, 4, 5, 6),
            shift="range",
            tie_tolerance=None,
            rule_estimates="search",
            rule_length="predicates",
            population_sd=True,
        ),
    ),
}
