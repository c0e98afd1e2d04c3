"""The explainers by name."""

from tabxai.core.registry import Registry

EXPLAINERS = Registry(
    "explainer",
    {
        "lime": "tabxai.explainers.lime.explainer:Lime",
        "shap": "tabxai.explainers.shap.automatic:Shap",
        "anchors": "tabxai.explainers.anchors:Anchors",
        "ebm": "tabxai.explainers.ebm:EbmTerms",
        "tabnet": "tabxai.explainers.tabnet:TabNetMasks",
        "random": "tabxai.explainers.controls:RandomControl",
        "global": "tabxai.explainers.controls:GlobalControl",
        "tree-shap": "tabxai.explainers.shap.tree:TreeShap",
        "kernel-shap": "tabxai.explainers.shap.kernel:KernelShap",
        "counterfactual": "tabxai.explainers.counterfactual:Counterfactual",
        "nearest-unlike": "tabxai.explainers.nearest_unlike:NearestUnlike",
        "examples": "tabxai.explainers.examples:SimilarRows",
        "lime-reference": "tabxai.explainers.reference.lime:LimeReference",
        "shap-reference": "tabxai.explainers.reference.shap:ShapReference",
        "anchors-reference": "tabxai.explainers.reference.anchors:AnchorsReference",
        "dice-reference": "tabxai.explainers.reference.dice:DiceReference",
    },
)
