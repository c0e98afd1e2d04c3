"""The two profiles, each a plain bundle of settings. Other code reads the settings, never the profile's name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabxai.metrics.base import MetricOptions
from tabxai.models.learners.base import TrainingOptions


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The defaults are those of `standard`."""

    defaults: Mapping[str, Any] = field(default_factory=dict)  # override the defaults of `StudyConfig`
    stratify: bool = True
    text_as: str = "category"
    safeguards: bool = True  # see `DataOptions`
    black_boxes_first: bool = (
        True  # only models with no explanation of their own may be focal, if there are any
    )
    # Use the statistics whose coverage simulation confirms. If False, use those that reproduce the paper.
    corrected_statistics: bool = True
    proper_scores: bool = (
        True  # for the focal model, chosen on the training rows, and for permutation importance
    )
    recommends: bool = True  # the simplest model that will do; otherwise the focal model leads
    checks: tuple[str, ...] | None = None  # None: all
    built_in_positive: Mapping[str, str] = field(default_factory=dict)
    anchor_thresholds: tuple[float, ...] = (0.9, 0.95, 0.99)
    explainer_options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    training: TrainingOptions = field(default_factory=TrainingOptions)
    metric_options: MetricOptions = field(default_factory=MetricOptions)


PROFILES = {
    "standard": Profile(),
    "paper": Profile(
        defaults={
            "models": ("rf", "gbc", "xgb", "ebm", "tabnet"),
            "explainers": ("lime", "shap", "anchors", "ebm", "tabnet"),
            "metrics": ("fidelity", "simplicity", "consistency", "robustness", "precision", "coverage"),
            "test_size": 0.3,
            "rows": "all",
            "refits": 0,
            "decision_threshold": 0.5,
            "perturbation": "gaussian",
            "robustness_norm": "range",
        },
        stratify=False,
        text_as="number",
        safeguards=False,
        black_boxes_first=False,
        corrected_statistics=False,
        proper_scores=False,
        recommends=False,
        checks=(
            *(
                "leaking_column",
                "train_test_overlap",
                "patient_overlap",
                "too_few_rows",
                "correlated_features",
            ),
            *("untrained_model", "no_better_than_base_rate", "class_rarely_predicted"),
            *("no_better_than_control", "rule_precision_overstated", "noise_missed"),
        ),
        built_in_positive={"breast-cancer": "benign"},
        explainer_options={
            "anchors": {"search": "published"},
            "ebm": {"pairs": "terms"},
            "shap": {"linear": False},
        },
        training=TrainingOptions(ebm="0.6.1", tabnet="defaults", boosting="defaults", budget=False),
        metric_options=MetricOptions(
            depths=(2, 3, 4, 5, 6),
            shift="range",
            tie_tolerance=None,
            rule_estimates="search",
            rule_length="predicates",
            faithfulness="gaps",
            population_sd=True,
        ),
    ),
}
