"""Explainers, each of use on its own: `TreeShap().fit(model, X_train).explain(X_test)`."""

from typing import TYPE_CHECKING

from tabxai.core.lazy import lazy_names

if TYPE_CHECKING:
    from tabxai.core.explanations.attributions import Attributions
    from tabxai.core.explanations.by_class import AttributionsByClass
    from tabxai.core.explanations.counterfactuals import Counterfactuals
    from tabxai.core.explanations.examples import Examples
    from tabxai.core.explanations.interactions import Interactions
    from tabxai.core.explanations.rules import Rules
    from tabxai.explainers.anchors import Anchors
    from tabxai.explainers.base import Explainer
    from tabxai.explainers.counterfactual import Counterfactual
    from tabxai.explainers.examples import SimilarRows
    from tabxai.explainers.lime.explainer import Lime
    from tabxai.explainers.shap.automatic import Shap
    from tabxai.explainers.shap.kernel import KernelShap
    from tabxai.explainers.shap.tree import TreeShap

__all__ = [
    "Anchors",
    "Attributions",
    "AttributionsByClass",
    "Counterfactual",
    "Counterfactuals",
    "Examples",
    "Explainer",
    "Interactions",
    "KernelShap",
    "Lime",
    "Rules",
    "Shap",
    "SimilarRows",
    "TreeShap",
]

__getattr__ = lazy_names(
    __name__,
    {
        "Anchors": ".anchors",
        "Attributions": "..core.explanations.attributions",
        "AttributionsByClass": "..core.explanations.by_class",
        "Counterfactual": ".counterfactual",
        "Counterfactuals": "..core.explanations.counterfactuals",
        "Examples": "..core.explanations.examples",
        "Explainer": ".base",
        "Interactions": "..core.explanations.interactions",
        "KernelShap": ".shap.kernel",
        "Lime": ".lime.explainer",
        "Rules": "..core.explanations.rules",
        "Shap": ".shap.automatic",
        "SimilarRows": ".examples",
        "TreeShap": ".shap.tree",
    },
)
