"""Coverage of the intervals of performance, where the value on new patients is known from a very large sample."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold

from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import task_for

BINARY, THREE, QUANTITY = task_for(("no", "yes")), task_for(("a", "b", "c")), task_for()


def predictions(task, y, outputs, *, clusters=None, splits=None, n_features=1):
    return Predictions(
        task=task,
        y=y,
        outputs=outputs,
        predicted=task.decide(outputs),
        clusters=np.arange(len(y)) if clusters is None else clusters,
        splits=np.zeros(len(y), int) if splits is None else splits,
        n_rows=len(y),
        n_features=n_features,
    )


def true_values(task, y, outputs):
    found = predictions(task, y, outputs).values
    return found | {
        name: value for name, (value, _) in task.calibration(y, outputs, np.arange(len(y))).items()
    }


def risks(mean, spread, slope=1.0, visits=1):
    """A fitted model's log-odds are normal, and the true ones are `slope` times those."""

    def draw(random, n):
        margin = np.repeat(random.normal(mean, spread, n // visits), visits)
        margin += random.normal(0, 0.3 * (visits > 1), len(margin))
        y = np.repeat(random.logistic(size=n // visits), visits) < slope * margin
        return y.astype(int), np.column_stack([expit(-margin), expit(margin)]), np.arange(len(y)) // visits

    return draw


def three_classes(random, n):
    outputs = softmax(random.normal([0.6, 0, -0.6], 1.3, (n, 3)), axis=1)
    return (random.random((n, 1)) > outputs.cumsum(axis=1)).sum(axis=1), outputs, np.arange(n)


def rare_class(count):
    """The third class has `count` rows in 200, and is the hardest to tell."""

    def draw(random, n):
        rare = n * count // 200
        y = np.repeat([0, 1, 2], [n // 2, n - n // 2 - rare, rare])
        return y, softmax(random.normal(size=(n, 3)) + np.eye(3)[y] * [1.5, 1.5, 0.8], axis=1), np.arange(n)

    return draw


def sites(size, is_risk):
    """Each site of `size` rows has a level of its own that the model does not know."""

    def draw(random, n):
        site, predicted = np.arange(n) // size, random.normal(0, 1.4, n)
        margin = predicted + random.normal(0, 0.5, site[-1] + 1)[site]
        if not is_risk:
            return margin + random.normal(size=n), predicted[:, None], site
        outputs = np.column_stack([expit(-predicted), expit(predicted)])
        return (margin > random.logistic(size=n)).astype(int), outputs, site

    return draw


def quantity(random, n):
    predicted = random.normal(size=(n, 1))
    return predicted[:, 0] + random.gamma(4, 0.4, n) - 1.6, predicted, np.arange(n)


ONE_SPLIT = {
    "ordinary": (BINARY, risks(-0.8, 1.4), 200),
    "overfitted": (BINARY, risks(-1, 3, slope=0.4), 200),
    "AUROC near 0.99": (BINARY, risks(-3, 10), 170),
    "rare outcome": (BINARY.changed(threshold=0.01), risks(-6.5, 2), 3000),
    "three visits each": (BINARY, risks(-0.5, 1.4, visits=3), 360),
    "three classes": (THREE, three_classes, 200),
    "a quantity": (QUANTITY, quantity, 200),
    "a class of two rows": (THREE, rare_class(2), 200),
    "a class of eight rows": (THREE, rare_class(8), 200),
    "four sites": (BINARY, sites(80, is_risk=True), 320),
    "four sites, a quantity": (QUANTITY, sites(40, is_risk=False), 160),
}


def coverage_of(trials):
    """By measure, the share of the trials in which the interval covers. Each is (estimates, true values)."""
    covers = [
        {
            name: low <= truth[name] <= high
            for name, (value, low, high) in estimates.items()
            if not np.isnan(value)
        }
        for estimates, truth in trials
    ]
    return pd.DataFrame(covers, dtype=float).mean()


def one_split(case, n_trials, seed):
    (task, draw, n), random = ONE_SPLIT[case], np.random.default_rng(seed)
    truth = true_values(task, *draw(random, 1_500_000)[:2])
    samples = (draw(random, n) for _ in range(n_trials))
    return coverage_of(
        (predictions(task, y, outputs, clusters=ids).estimates, truth) for y, outputs, ids in samples
    )


# The learner, the number of features, and the SD of the true log-odds or of the signal in a quantity.
FOLDS = {
    "noise": (LogisticRegression, 10, 0.0),
    "noise, trees": (partial(ExtraTreesClassifier, 10, min_samples_leaf=5, random_state=0), 10, 0.0),
    "weak signal": (LogisticRegression, 10, 0.6),
    "strong signal": (LogisticRegression, 5, 2.5),
    "noise in a quantity": (Ridge, 10, 0.0),
    "signal in a quantity": (Ridge, 10, 1.0),
    "tiny folds": (LogisticRegression, 4, 1.5),
}


def folds(case, n_trials, seed):
    (make, width, signal), random = FOLDS[case], np.random.default_rng(seed)
    task, parting = (QUANTITY, KFold(5)) if make is Ridge else (BINARY, StratifiedKFold(5))
    n, parting = (48, KFold(16)) if case == "tiny folds" else (200, parting)

    def draw(count):
        X = random.normal(size=(count, width))
        margin = signal * X[:, :3].sum(axis=1) / np.sqrt(3)
        return X, margin + random.normal(size=count) if make is Ridge else (
            margin > random.logistic(size=count)
        ).astype(int)

    def outputs_of(model, X):
        return model.predict(X)[:, None] if make is Ridge else model.predict_proba(X)

    def trial():
        (X, y), truths = draw(n), []
        outputs, splits = np.empty((n, task.n_outputs)), np.empty(n, int)
        for at, (train, test) in enumerate(parting.split(X, y)):
            model, (X_new, y_new) = make().fit(X[train], y[train]), draw(20_000 // parting.n_splits)
            outputs[test], splits[test] = outputs_of(model, X[test]), at
            truths.append(true_values(task, y_new, outputs_of(model, X_new)))
        return predictions(task, y, outputs, splits=splits, n_features=width).estimates, pd.DataFrame(
            truths
        ).mean()

    return coverage_of(trial() for _ in range(n_trials))
