"""From the data sets' results to the figures that the paper states."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, LeaveOneGroupOut, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tabxai.reproduce.ofee.experiments import BEST, FROM_ONE, FROM_TEN, NO_SELECTION

TERMS = ("1", "t1", "t2", "t1²", "t1·t2", "t2²")
_META_FOLDS = 5

# By measure and quantity. The paper's are over nine data sets.
PUBLISHED = {
    ("size", "R² of the surface"): 0.890,
    ("stability", "R² of the surface"): 0.821,
    ("size", f"score of {BEST}"): 0.75,
    ("size", "score of OFEE worst"): 0.36,
    ("size", f"score of {NO_SELECTION}"): 0.63,
    ("size", f"lead over filters with {FROM_TEN} features, %"): 8.0,
    ("size", f"lead over {NO_SELECTION}, %"): 12.0,
    ("stability", f"lead over filters with {FROM_TEN} features, %"): 7.1,
    ("stability", f"lead over {NO_SELECTION}, %"): 19.2,
    ("size", "meta tree, fitted"): 0.77,
    ("size", "meta tree, 5 folds"): 0.703,
    ("size", "meta tree, SD of the folds"): 0.048,
    ("size", "importance of the model"): 0.32,
    ("size", "importance of the number of classes"): 0.046,
}
PUBLISHED_SURFACES = {
    "size": (0.2, 0.013, 0.079, 0.0, -0.0004, 0.196),
    "stability": (0.22, 0.003, 0.049, 0.0, -0.0007, 0.101),
}


def mean_heat(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.groupby(["t1", "keep_fraction"], as_index=False)[["score"]].mean()


def surface(cells: pd.DataFrame) -> tuple[np.ndarray, float]:
    """The least-squares quadratic in the order of `TERMS`, and its R²."""
    t1, t2, score = cells[["t1", "keep_fraction", "score"]].dropna().to_numpy().T
    terms = np.column_stack([np.ones(len(t1)), t1, t2, t1**2, t1 * t2, t2**2])
    coefficients = np.linalg.lstsq(terms, score)[0]
    spread = ((score - score.mean()) ** 2).sum()
    return coefficients, float(
        1 - ((score - terms @ coefficients) ** 2).sum() / spread
    ) if spread > 1e-20 else np.nan


def method_means(results: pd.DataFrame) -> pd.DataFrame:
    columns = ["n_features", "performance", "explainability", "stability_chance", "score"]
    return results.groupby("method", sort=False)[columns].mean()


def leads(results: pd.DataFrame) -> dict[str, float]:
    scores = method_means(results)["score"]
    rivals = {
        f"filters with {counts} features": scores[scores.index.str.endswith(f", {counts}")].mean()
        for counts in (FROM_TEN, FROM_ONE)
    } | {NO_SELECTION: scores[NO_SELECTION]}
    return {
        f"score of {name}": scores[name] for name in (BEST, "OFEE random", "OFEE worst", NO_SELECTION)
    } | {f"lead over {name}, %": 100 * (scores[BEST] / score - 1) for name, score in rivals.items()}


@dataclass(frozen=True, eq=False)
class MetaModels:
    figures: dict[str, float]
    # Each input's importance in the tree and weight in the SVM; empty if nothing was learnt.
    terms: pd.DataFrame


def meta_models(contests: pd.DataFrame, described: pd.DataFrame) -> MetaModels:
    """Predict from a data set's descriptors and the model whether OFEE beats all of its filters."""
    models = pd.get_dummies(contests["model"], prefix="model", dtype=float)
    X = (
        contests[["dataset"]]
        .join(described.set_index("dataset"), on="dataset")
        .drop(columns="dataset")
        .join(models)
    )
    wins = contests["wins"].to_numpy(dtype=bool)
    figures = {
        "share of cases that OFEE wins": wins.mean(),
        "always the commoner answer": max(wins.mean(), 1 - wins.mean()),
    }
    if wins.all() or not wins.any() or len(wins) < _META_FOLDS:
        return MetaModels(figures, pd.DataFrame(columns=["term", "importance", "svm_weight"]))
    tree = DecisionTreeClassifier(max_depth=3, criterion="entropy", random_state=0).fit(X, wins)
    folds = cross_val_score(tree, X, wins, cv=KFold(_META_FOLDS, shuffle=True, random_state=0))
    unseen = cross_val_score(tree, X, wins, cv=LeaveOneGroupOut(), groups=contests["dataset"])
    importances = pd.Series(tree.feature_importances_, X.columns)
    svm = SVC(kernel="linear").fit(StandardScaler().fit_transform(X), wins)
    figures |= {
        "meta tree, fitted": tree.score(X, wins),
        "meta tree, 5 folds": folds.mean(),
        "meta tree, SD of the folds": folds.std(),
        "meta tree, on an unseen data set": unseen.mean(),
        "importance of the model": importances[models.columns].sum(),
        "importance of the number of classes": importances["classes"],
    }
    terms = {
        "term": ["intercept", *X.columns],
        "importance": [0.0, *importances],
        "svm_weight": [*svm.intercept_, *svm.coef_[0]],
    }
    return MetaModels(figures, pd.DataFrame(terms))
