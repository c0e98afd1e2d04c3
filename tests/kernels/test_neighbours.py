import numpy as np
import pytest

from tabxai.kernels.neighbours import nearest
from tabxai.kernels.prediction import leaves_reached


@pytest.mark.parametrize(("n_reference", "count"), [(1, 1), (7, 7), (512, 3), (1100, 5)])
def test_nearest_is_a_stable_sort_of_all_distances(n_reference, count):
    rng = np.random.default_rng(n_reference)
    # Quarters add up exactly, and give many ties.
    queries, reference = (rng.integers(0, 8, (size, 4)).astype(np.float32) / 4 for size in (6, n_reference))
    weights = np.array([1, 0.5, 0, 2])
    distances = np.minimum(np.abs(queries[:, None] - reference), 1) @ weights
    found = nearest(queries, np.ascontiguousarray(reference.T), weights, count)
    np.testing.assert_array_equal(found, np.argsort(distances, axis=1, kind="stable")[:, :count])


def test_leaves_follow_thresholds_categories_and_missing_cells():
    # The first tree asks x0 <= 1, then whether x1 is in {0, 2}. The second is a lone leaf.
    roots, left, right, feature, category_set = (
        np.array(values, dtype=np.int32)
        for values in (
            [0, 5],
            [1, -1, 3, -1, -1, -1],
            [2, -1, 4, -1, -1, -1],
            [0, 0, 1, 0, 0, 0],
            [-1, -1, 0, -1, -1, -1],
        )
    )
    missing_left, sets = np.arange(6) == 2, np.array([[True, False, True]])
    rows = np.array([[1, 0], [2, 2], [2, 1], [np.nan, 0], [2, np.nan], [2, 3], [2, 0.5], [2, -1]])
    reached = leaves_reached(rows, roots, left, right, feature, np.ones(6), missing_left, category_set, sets)
    assert reached.T.tolist() == [[1, 3, 4, 3, 3, 4, 4, 4], [5] * 8]
