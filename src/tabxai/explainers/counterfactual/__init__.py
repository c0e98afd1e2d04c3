"""Counterfactuals for any classifier."""

from tabxai.explainers.counterfactual.explainer import Counterfactual

__all__ = ["Counterfactual"]
