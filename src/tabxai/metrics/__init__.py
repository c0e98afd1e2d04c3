"""Metrics as plain functions, one value per row, NaN where a row is undefined; and `Metric`, to add one."""

from tabxai.metrics.base import Metric
from tabxai.metrics.consistency import consistency, sign_agreement, top_k_overlap
from tabxai.metrics.fidelity import decision_fidelity, score_fidelity
from tabxai.metrics.robustness import relative_robustness, robustness
from tabxai.metrics.simplicity import simplicity

__all__ = [
    "Metric",
    "consistency",
    "decision_fidelity",
    "relative_robustness",
    "robustness",
    "score_fidelity",
    "sign_agreement",
    "simplicity",
    "top_k_overlap",
]
