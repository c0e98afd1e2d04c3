"""The works that a methods paragraph cites."""

from dataclasses import dataclass, field

BENCHMARK = (
    "Explainability in action: A metric-driven assessment of local explanations for healthcare tabular models "
    "(the title of the preprint). PLOS ONE. doi:10.1371/journal.pone.0351473"
)
OFEE = (
    "Lazebnik, Bunimovich-Mendrazitsky, Rosenfeld. An algorithm to optimize explainability using feature "
    "ensembles. Applied Intelligence 54, 2024. doi:10.1007/s10489-023-05069-3"
)
_LIME = (
    "Ribeiro MT, Singh S, Guestrin C. “Why should I trust you?”: Explaining the predictions of any classifier. "
    "KDD 2016:1135–1144. doi:10.1145/2939672.2939778"
)
_SHAP = "Lundberg SM, Lee SI. A unified approach to interpreting model predictions. NeurIPS 2017. arXiv:1705.07874"
_TREE_SHAP = (
    "Lundberg SM, Erion G, Chen H, et al. From local explanations to global understanding with explainable AI "
    "for trees. Nature Machine Intelligence 2020;2(1):56–67. doi:10.1038/s42256-019-0138-9"
)
_ANCHORS = (
    "Ribeiro MT, Singh S, Guestrin C. Anchors: High-precision model-agnostic explanations. AAAI 2018. "
    "doi:10.1609/aaai.v32i1.11491"
)
_EBM = (
    "Nori H, Jenkins S, Koch P, Caruana R. InterpretML: A unified framework for machine learning "
    "interpretability. 2019. arXiv:1909.09223"
)
_TABNET = (
    "Arik SÖ, Pfister T. TabNet: Attentive interpretable tabular learning. AAAI 2021;35(8):6679–6687. "
    "doi:10.1609/aaai.v35i8.16826"
)
_DICE = (
    "Mothilal RK, Sharma A, Tan C. Explaining machine learning classifiers through diverse counterfactual "
    "explanations. Conference on Fairness, Accountability, and Transparency 2020:607–617."
)
_FOREST = "Breiman L. Random forests. Machine Learning 2001;45:5–32. doi:10.1023/A:1010933404324"
_BOOSTING = (
    "Friedman JH. Greedy function approximation: A gradient boosting machine. Annals of Statistics 2001. "
    "doi:10.1214/aos/1013203451"
)
_XGBOOST = "Chen T, Guestrin C. XGBoost: A scalable tree boosting system. KDD 2016:785–794. doi:10.1145/2939672.2939785"

# By the name of a model, an explainer or an explainer's method.
WORKS = {
    "rf": (_FOREST,),
    "gbc": (_BOOSTING,),
    "xgb": (_XGBOOST,),
    "ebm": (_EBM,),
    "tabnet": (_TABNET,),
    "lime": (_LIME,),
    "shap": (_SHAP,),
    "kernel-shap": (_SHAP,),
    "tree-shap": (_SHAP, _TREE_SHAP),
    "anchors": (_ANCHORS,),
    "dice": (_DICE,),
}


@dataclass
class Bibliography:
    """Numbers works in the order in which they are first cited."""

    works: list[str] = field(default_factory=list)

    def cite(self, *works: str) -> str:
        self.works += [work for work in dict.fromkeys(works) if work not in self.works]
        numbers = sorted({self.works.index(work) + 1 for work in works})
        return f" [{', '.join(map(str, numbers))}]" if numbers else ""
