import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from tabxai.core.schema import Column, Schema
from tabxai.data.screening import alone_scores, score_of
from tabxai.tasks import task_for


def numbers(count):
    return Schema(tuple(Column(f"x{at}") for at in range(count)))


def test_score_of_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    outputs = np.round(rng.random((200, 3)) + 0.4 * np.eye(3)[y], 1) + 0.1
    outputs /= outputs.sum(axis=1, keepdims=True)
    expected = roc_auc_score(y, outputs, multi_class="ovr", average="weighted")
    assert score_of(y, outputs, task_for((0, 1, 2))) == pytest.approx(expected)
    assert score_of(y % 2, outputs[:, :2], task_for((0, 1))) == pytest.approx(
        roc_auc_score(y % 2, outputs[:, 1])
    )
    assert score_of(y, outputs[:, 2:], task_for()) == pytest.approx(r2_score(y, outputs[:, 2]))


def test_two_classes():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 4000))
    y = (np.abs(x) > 1).astype(int)
    X = np.column_stack([-np.abs(x), x, np.where(y, np.nan, noise), noise + y, noise, 0 * x, np.nan * x])
    scores = alone_scores(numbers(7), X, y, task_for((0, 1)))
    assert scores[[0, 2, 5, 6]].tolist() == [1, 1, 0.5, 0.5] and scores[1] > 0.99 and scores[4] < 0.53
    assert scores[3] == pytest.approx(roc_auc_score(y, X[:, 3]), abs=0.005)


def test_many_categories_of_noise_do_not_look_predictive():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=600)
    schema = Schema(tuple(Column(name, "category", tuple(range(300))) for name in "ab"))
    X = np.column_stack([rng.integers(300, size=600), y * 7]).astype(float)
    noise, leak = alone_scores(schema, X, y, task_for((0, 1, 2)))
    assert noise < 0.55 and leak == pytest.approx(1)


def test_regression():
    x, noise, other = np.random.default_rng(0).normal(size=(3, 5000))
    scores = alone_scores(numbers(3), np.column_stack([x + noise, x, other]), 1e6 + x + noise, task_for())
    assert scores == pytest.approx([1, 0.5, 0], abs=0.03)


def test_a_patients_own_rows_do_not_count():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 100)
    X, y = rng.normal(size=20)[groups, None], rng.normal(size=20)[groups]
    assert alone_scores(numbers(1), X, y, task_for())[0] > 0.8
    assert alone_scores(numbers(1), X, y, task_for(), groups=groups)[0] < 0.2
