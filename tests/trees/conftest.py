import pytest
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

from tests.trees.oracles import table

FEW = {"n_estimators": 12, "random_state": 0}

# The model, its number of classes, and the unit of its attributions.
MODELS = {
    "tree": (DecisionTreeClassifier(random_state=0), 2, "probability"),
    "regression tree": (DecisionTreeRegressor(random_state=0), 0, "target"),
    "forest": (RandomForestClassifier(**FEW), 2, "probability"),
    "forest of three classes": (RandomForestClassifier(**FEW), 3, "probability"),
    "weighted forest": (RandomForestClassifier(class_weight={0: 1, 1: 5}, **FEW), 2, "probability"),
    "regression forest": (RandomForestRegressor(**FEW), 0, "target"),
    "extra trees": (ExtraTreesClassifier(**FEW), 2, "probability"),
    "boosting": (GradientBoostingClassifier(subsample=0.7, **FEW), 2, "log-odds"),
    "boosting from zero": (GradientBoostingClassifier(init="zero", **FEW), 2, "log-odds"),
    "boosting, exponential": (GradientBoostingClassifier(loss="exponential", **FEW), 2, "log-odds"),
    "boosting of three classes": (GradientBoostingClassifier(**FEW), 3, "logit"),
    "boosting, huber": (GradientBoostingRegressor(loss="huber", **FEW), 0, "target"),
    "xgboost": (XGBClassifier(**FEW), 2, "log-odds"),
    "xgboost of three classes": (XGBClassifier(**FEW), 3, "logit"),
    "xgboost regression": (XGBRegressor(**FEW), 0, "target"),
    "xgboost, pruned": (XGBClassifier(tree_method="exact", gamma=2, **FEW), 2, "log-odds"),
    "xgboost, dart": (XGBClassifier(booster="dart", rate_drop=0.3, **FEW), 2, "log-odds"),
    "xgboost forest": (XGBRFClassifier(**FEW), 3, "logit"),
}


@pytest.fixture(scope="session", params=MODELS)
def fitted(request):
    """A fitted tree model, its training rows (with missing cells if it takes them), and its unit."""
    model, n_classes, unit = MODELS[request.param]
    X, y = table(n_classes, missing=0.0 if request.param.startswith("boosting") else 0.1)
    return model.fit(X, y), X, unit
