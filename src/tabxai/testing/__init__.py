"""The contracts of explainers, metrics, models and filters. Each check raises `AssertionError` with the reason."""

from tabxai.testing.explainers import check_explainer
from tabxai.testing.filters import check_filter
from tabxai.testing.metrics import check_metric
from tabxai.testing.models import check_model

__all__ = ["check_explainer", "check_filter", "check_metric", "check_model"]
