"""Each of KernelSHAP's kernels against a plain twin."""

from itertools import permutations

import numpy as np
import pytest

from tabxai.explainers.shap.coalitions import plan
from tabxai.kernels.coalitions import mix_rows


def test_members_come_from_the_row_and_a_stand_in_changes_nothing():
    row, background = np.array([1, np.nan, 3, 4]), np.array([5.0, 6, 7, 8])
    members = np.array([[0, 0, 0], [1, 1, 0], [0, 1, 1], [1, 1, 1]], dtype=bool)
    mixed = np.empty((4, 4))
    mix_rows(row, background, np.array([1, -1, 0]), members, mixed)
    np.testing.assert_array_equal(mixed, [[5, 6, 7, 8], [5, np.nan, 7, 8], [1, 6, 7, 8], [1, np.nan, 7, 8]])


@pytest.mark.parametrize("size", [1, 2, 5])
def test_exact_values_are_mean_gains_over_all_orders(size):
    rng = np.random.default_rng(size)
    worths, players = rng.normal(size=(2**size, 2)), rng.permutation(size)
    orders = list(permutations(range(size)))
    expected, values = np.ones((size, 2)), np.ones((size, 2))
    for order in orders:
        joined = np.cumsum([0, *(1 << player for player in order)])
        expected[players[list(order)]] += np.diff(worths[joined], axis=0) / len(orders)
    plan(size, 2**size, rng).add_values(worths, players, values)
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("size", "n_samples"), [(4, 8), (4, 13), (7, 60), (8, 252), (21, 100)])
def test_fitted_values_solve_the_constrained_regression(size, n_samples):
    rng = np.random.default_rng(size)
    drawn = plan(size, n_samples, rng)
    assert len(np.unique(drawn.members, axis=0)) == len(drawn.members) == 2 + n_samples // 2 * 2
    worths = rng.normal(size=(len(drawn.members), 2))
    values = np.zeros((size, 2))
    drawn.add_values(worths, np.arange(size), values)

    # The last value is whatever the others leave of the whole gain.
    members, gain = drawn.members.astype(float), worths[1] - worths[0]
    roots = np.sqrt(np.repeat(drawn.weights, 2))[:, None]
    targets = worths - worths[0] - members[:, -1:] * gain
    others = np.linalg.lstsq((members[:, :-1] - members[:, -1:]) * roots, targets * roots)[0]
    np.testing.assert_allclose(values, np.vstack([others, gain - others.sum(axis=0)]), rtol=0, atol=1e-10)
