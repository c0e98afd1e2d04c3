"""Each of LIME's kernels against a plain twin."""

import numpy as np
import pytest
from scipy import stats

from tabxai.kernels.lime import centred_moments, draw_states, draw_values, surrogate_error
from tabxai.kernels.linear import solve_in_place


def neighbourhood(n_columns, n_samples):
    rng = np.random.default_rng(n_columns)
    samples = rng.integers(3, size=(n_columns, n_samples), dtype=np.uint16)
    states = rng.integers(4, size=n_columns, dtype=np.uint16)
    weights = np.exp(-np.arange(n_columns + 1) / n_columns)
    differs = (samples != states[:, None]).T
    return rng, samples, states, weights, differs


@pytest.mark.parametrize(("n_columns", "n_samples"), [(1, 1), (2, 64), (3, 700), (64, 40), (70, 65)])
@pytest.mark.parametrize("step", [1, 3])
def test_moments_equal_weighted_sums_over_the_samples_and_the_row(n_columns, n_samples, step):
    rng, samples, states, weights, differs = neighbourhood(n_columns, n_samples)
    outputs, own = rng.normal(size=(2, n_samples)), rng.normal(size=2)
    columns = np.arange(0, n_columns, step)
    size = len(columns)
    gram, cross, shares, means = (np.empty(shape) for shape in [(size, size), (2, size), size, 2])
    centred_moments(samples, outputs, states, own, weights, columns, gram, cross, shares, means)

    differs = np.vstack([np.zeros(n_columns, dtype=bool), differs])
    by_sample = weights[differs.sum(axis=1)]
    table = np.hstack([differs[:, columns], np.vstack([own, outputs.T])])
    centre = np.average(table, axis=0, weights=by_sample)
    products = ((table - centre).T * by_sample) @ (table - centre)
    np.testing.assert_allclose(np.concatenate([shares, means]), centre, rtol=0, atol=1e-12)
    np.testing.assert_allclose(np.vstack([gram, cross]), products[:, :size], rtol=0, atol=1e-10)


def test_surrogate_error_is_a_weighted_mean_of_gaps():
    rng, samples, states, weights, differs = neighbourhood(6, 150)
    outputs, values = rng.normal(size=150), rng.normal(size=6) * [1, 0, 1, 1, 0, 1]
    gaps = np.abs(outputs - 0.25 - ~differs @ values)
    expected = np.average(gaps, weights=weights[differs.sum(axis=1)])
    assert surrogate_error(samples, outputs, states, weights, values, 0.25) == pytest.approx(expected, 1e-12)


def test_states_are_those_of_random_training_rows_column_by_column():
    training = np.arange(21, dtype=np.uint16).reshape(3, 7)
    samples = np.empty((3, 200), dtype=np.uint16)
    draw_states(np.random.default_rng(0), training, samples)
    picks = (np.random.default_rng(0).random((3, 200)) * 7).astype(int)
    np.testing.assert_array_equal(samples, np.take_along_axis(training, picks, axis=1))


def test_values_follow_the_truncated_normal_of_their_bin():
    normals = np.array([[7, 0, 0, 0], [np.nan, 0, 0, 0], [1.0, 2.0, 0.5, 6.0]])
    samples = np.array([np.arange(3001) % 2, np.zeros(3001)], dtype=np.uint16)
    rows = np.empty((3000, 2))
    draw_values(np.random.default_rng(0), samples, 1, np.array([0, 2, 3]), normals, rows)
    np.testing.assert_array_equal(rows[:, 0], [np.nan, 7] * 1500)
    assert stats.kstest(rows[:, 1], stats.truncnorm(-0.25, 2.5, loc=1, scale=2).cdf).pvalue > 0.01


@pytest.mark.parametrize("size", [1, 2, 9])
def test_solutions_equal_those_of_lapack(size):
    rng = np.random.default_rng(size)
    factors, sides = rng.normal(size=(3, size, size + 4)), rng.normal(size=(3, size, 2))
    matrices = factors @ factors.transpose(0, 2, 1)
    expected = np.linalg.solve(matrices, sides)
    solve_in_place(matrices, sides)
    np.testing.assert_allclose(sides, expected, rtol=0, atol=1e-12)
