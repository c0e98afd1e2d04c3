"""SHAP by the best algorithm that the model allows."""

from dataclasses import replace

from tabxai.core.explanations.attributions import Attributions
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.explainers.shap.kernel import KernelShap
from tabxai.explainers.shap.linear import LinearShap
from tabxai.explainers.shap.tree import TreeShap, why_no_trees


class Shap(Explainer[Attributions]):
    """SHAP values by an exact method where the model has one, and otherwise by KernelSHAP.

    The result's `method` is "tree-shap", "linear-shap" or "kernel-shap". For the last, its `note` says why.

    Parameters
    ----------
    linear : bool, default True
        Whether a linear or logistic model gets exact values, which for classes are in log-odds.
    random_state : int, optional
        The seed of KernelSHAP.
    """

    name = "shap"
    title = "SHAP"
    colour = "#0072b2"
    citations = KernelShap.citations
    _gives_shap = True
    summary = "Shapley values: exact for tree and linear models, KernelSHAP for the rest"
    gives = frozenset({"attributions", "signs", "reconstruction"})

    def __init__(self, *, linear: bool = True, random_state: int | None = None) -> None:
        self.linear = linear
        self.random_state = random_state

    def prepare(self) -> None:
        self._chosen, reason = self._choose()
        self._why = f"KernelSHAP was used in place of TreeSHAP. {reason}" if reason else ""
        self.is_random, self.by_construction = self._chosen.is_random, self._chosen.by_construction
        self._shares_draws = self._chosen._shares_draws

    def explain_batch(self, batch: Batch) -> Attributions:
        explanation = self._chosen.explain_batch(batch)
        return replace(explanation, note=f"{self._why} {explanation.note}".strip())

    def _choose(self) -> tuple[Explainer[Attributions], str]:
        """The prepared algorithm, and the reason if it is not exact."""
        if self.context.model.trees is not None:
            return TreeShap()._bound(self.context), ""
        if self.linear and self.context.model.linear is not None:
            return LinearShap()._bound(self.context), ""
        return KernelShap()._bound(self.context), why_no_trees(self.context.model)
