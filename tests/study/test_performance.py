import numpy as np
import pytest
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from tabxai.stats.performance import calibration, regression_measures
from tabxai.tasks import Binary, task_for


def weights_for(random, n):
    return np.vstack([np.ones(n), random.integers(0, 4, n)]).astype(float)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("positive", [0, 1])
def test_two_classes_equal_scikit_learn(seed, positive):
    random = np.random.default_rng(seed)
    risks = random.random(80).round(1)  # with ties
    has = random.random(80) < risks
    task, y = Binary(("a", "b"), positive=positive, threshold=0.35), np.where(has, positive, 1 - positive)
    outputs = np.column_stack([1 - risks, risks] if positive else [risks, 1 - risks])
    weights, flagged = weights_for(random, 80), risks > 0.35
    found = task.measures(y, outputs, task.decide(outputs), weights)
    for at, weight in enumerate(weights):
        expected = {
            "accuracy": (metrics.accuracy_score, has, flagged),
            "f1": (metrics.f1_score, has, flagged),
            "precision": (metrics.precision_score, has, flagged),
            "ppv": (metrics.precision_score, has, flagged),
            "recall": (metrics.recall_score, has, flagged),
            "sensitivity": (metrics.recall_score, has, flagged),
            "specificity": (metrics.recall_score, ~has, ~flagged),
            "npv": (metrics.precision_score, ~has, ~flagged),
            "auroc": (metrics.roc_auc_score, has, risks),
            "auprc": (metrics.average_precision_score, has, risks),
            "brier": (metrics.brier_score_loss, has, risks),
            "scaled_brier": (metrics.r2_score, has, risks),
            "oe_ratio": (
                lambda *sides, sample_weight: np.divide(*np.array(sides) @ sample_weight),
                has,
                risks,
            ),
        }
        assert set(found) == set(expected)
        for name, (function, *sides) in expected.items():
            assert found[name][at] == pytest.approx(function(*sides, sample_weight=weight)), name


def test_several_classes_equal_scikit_learn():
    random = np.random.default_rng(0)
    outputs = softmax(random.normal(size=(90, 3)) - [0, 0, 9], axis=1)  # the last class is never predicted
    y, task, weights = random.integers(3, size=90), task_for(("a", "b", "c")), np.ones((1, 90))
    said = outputs.argmax(axis=1)
    found = task.measures(y, outputs, said, weights)
    macro = metrics.precision_recall_fscore_support(y, said, average="macro", zero_division=0)[:3]
    assert [found[name][0] for name in ("precision", "recall", "f1")] == pytest.approx(macro)
    assert found["auroc"][0] == pytest.approx(metrics.roc_auc_score(y, outputs, multi_class="ovr"))
    assert found["auprc"][0] == pytest.approx(metrics.average_precision_score(y, outputs))
    assert found["brier"][0] == pytest.approx(metrics.brier_score_loss(y, outputs))


def test_regression_equals_scikit_learn_far_from_zero():
    random = np.random.default_rng(0)
    y = 1e9 + random.normal(size=60)
    predicted, weights = y + random.normal(size=60), weights_for(random, 60)
    found = regression_measures(y, predicted, weights)
    for name, function in {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }.items():
        assert found[name] == pytest.approx(
            [function(y, predicted, sample_weight=weight) for weight in weights]
        )


def test_calibration_equals_a_logistic_regression():
    random = np.random.default_rng(0)
    risks = random.uniform(0.02, 0.98, 500)
    has = random.random(500) < expit(0.5 * logit(risks) - 0.4)
    found = calibration(has, risks, np.arange(500))
    peer = LogisticRegression(C=np.inf, tol=1e-12).fit(logit(risks)[:, None], has)
    assert found["calibration_slope"][0] == pytest.approx(peer.coef_[0, 0], rel=1e-5)
    assert expit(logit(risks) + found["calibration_intercept"][0]).mean() == pytest.approx(has.mean())


def test_calibration_intervals_cover_the_truth():
    random = np.random.default_rng(1)
    covered = []
    for _ in range(300):
        risks = random.uniform(0.05, 0.95, 300)
        found = calibration(random.random(300) < risks, risks, np.arange(300))
        covered.append(
            [
                abs(value - truth) < 1.96 * error
                for (value, error), truth in zip(found.values(), (1, 0), strict=True)
            ]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


def test_risks_that_part_the_classes_have_no_slope():
    assert np.isnan(calibration(np.arange(6) > 2, np.linspace(0, 1, 6), np.arange(6))["calibration_slope"][0])


def test_with_folds_the_auroc_compares_only_rows_of_one_split():
    random = np.random.default_rng(0)
    y, splits = np.tile([0, 1], 45), np.repeat([0, 1, 2], 30)
    risks = expit(y + random.normal(size=90) + 3 * splits)  # each model on a scale of its own
    outputs, task = np.column_stack([1 - risks, risks]), task_for(("no", "yes"))
    found = task.measures(y, outputs, task.decide(outputs), np.ones((1, 90)), splits)["auroc"]
    assert found == pytest.approx(
        np.mean([metrics.roc_auc_score(y[splits == at], risks[splits == at]) for at in range(3)])
    )


def test_small_risks_do_not_bias_the_calibration_slope():
    random = np.random.default_rng(0)
    risks = expit(random.normal(-8, 2, 1_000_000))
    slope, error = calibration(random.random(len(risks)) < risks, risks, np.arange(len(risks)))[
        "calibration_slope"
    ]
    assert abs(slope - 1) < 3 * error < 0.05
