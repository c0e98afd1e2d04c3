"""How near the counterfactuals are where the nearest is known, and how they fare on clinical data."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

from tabxai.data.load import load_dataset
from tabxai.data.options import DataOptions
from tabxai.explainers import Counterfactual
from tabxai.metrics.counterfactuals import actionability
from tabxai.models.learners.training import train
from tests.counterfactual.cases import explained, with_rules
from tests.counterfactual.known import nearest_for_linear, nearest_for_tree
from tests.support import slow


def table(width):
    if width == 30:
        X, y = load_breast_cancer(return_X_y=True)
        return scale(X), y
    return make_classification(500, width, n_informative=width // 2 + 1, n_redundant=0, random_state=width)


@pytest.mark.parametrize("width", [4, 12, 30])
@pytest.mark.parametrize(
    ("model", "known"),
    [
        (LogisticRegression(), nearest_for_linear),
        (DecisionTreeClassifier(max_depth=3, random_state=0), nearest_for_tree),
        (DecisionTreeClassifier(max_depth=5, random_state=0), nearest_for_tree),
    ],
    ids=["linear", "depth 3", "depth 5"],
)
def test_within_five_percent_of_the_known_nearest(model, known, width):
    X, y = table(width)
    rows = X[:80]
    best = known(model.fit(X, y), X, rows)

    def distances(explainer):
        values = explainer.fit(model, X).explain(rows).values
        assert (model.predict(values) != model.predict(rows)).all()
        return (np.abs(values - rows) / np.ptp(X, axis=0)).sum(axis=1)

    nearest = distances(Counterfactual(sparsity=0))
    assert (nearest >= best - 1e-6).all()
    assert (nearest <= 1.05 * best).all()
    # The default gives up a little distance in some rows to change fewer features.
    assert distances(Counterfactual()).mean() <= 1.05 * best.mean()


@pytest.mark.parametrize("learner", ["rf", "xgb", "logistic"])
@pytest.mark.parametrize(
    ("name", "target"),
    [slow("breast-cancer", "diagnosis"), slow("retinopathy.csv", "dr"), ("diabetes-risk.xlsx", "Class")],
)
def test_clinical_data(request, name, target, learner):
    source = name if name == "breast-cancer" else request.getfixturevalue("shared") / "data/clinical" / name
    data = load_dataset(source, DataOptions(target=target))
    order = np.random.default_rng(0).permutation(len(data.X))
    rows, training = data.X[order[:60]], data.X[order[60:]]
    model = train(learner, data.schema, training, data.y[order[60:]], data.task, seed=0)
    names = data.schema.names
    rules = {names[0]: {"direction": "up"}, names[1]: {"fixed": True}, names[2]: {"direction": "down"}}

    free = explained(Counterfactual(), model, training, rows)
    bound = explained(Counterfactual(), with_rules(model, **rules), training, rows)

    assert free.found.mean() >= 0.95
    for result in (free, bound):
        old, new = rows[result.found], result.values[result.found]
        assert (model.task.decide(model.predict_own(new)) != model.task.decide(model.predict_own(old))).all()
        assert ((new == old) | ((new >= training.min(axis=0)) & (new <= training.max(axis=0)))).all()
        assert (actionability(result, training)[result.found] == 1).all()
    moves = (bound.values - rows)[bound.found]
    assert moves[:, 0].min() >= 0
    assert not moves[:, 1].any()
    assert moves[:, 2].max() <= 0


def test_changed_values_have_few_digits():
    X, y = table(12)
    found = Counterfactual().fit(LogisticRegression().fit(X, y), X).explain(X[:40])
    new = found.values[found.changed]
    assert np.mean(new == new.round(3)) > 0.8
