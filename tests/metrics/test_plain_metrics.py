import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tabxai import InputError, metrics

small_whole_numbers = arrays(np.float64, (3, 7), elements=st.integers(-3, 3))


def test_cases_worked_on_paper():
    assert metrics.score_fidelity([0.8, 0.1], [1.1, 0.1]) == pytest.approx([0.7, 1])  # g is not clipped
    assert metrics.score_fidelity([30], [20], scale=40) == pytest.approx([0.75])
    assert metrics.simplicity([[10, -1, 1.01, 0], [0, 0, 0, 0]], tau=0.1).tolist() == [2, 0]
    assert metrics.robustness([[0.5, -0.25]], [[0.25, 0.25]]).tolist() == [0.75]
    assert metrics.relative_robustness([[1, 0], [1, 1]], [[0, 2], [1, 1]]).tolist() == [1, 0]
    # Depth 2: the union is the first three features, ranked 3, 2, 1 and 3, 1, 2.
    assert metrics.consistency([[9, 8, 1, 0]], [[9, 1, 8, 0]], depths=[2]) == pytest.approx([0.5])
    assert metrics.top_k_overlap([[5, 4, 0, 0]], [[5, 0, 4, 3]], k=3) == pytest.approx([1 / 3])
    assert metrics.sign_agreement([[5, 4, 3]], [[1, -1, 1]], k=3) == pytest.approx([2 / 3])


def test_a_tie_breaks_as_the_model_breaks_it():
    assert metrics.decision_fidelity([0.5, 0.5, 0.3], [0.5 + 1e-12, 0.51, 0.1], threshold=0.5).tolist() == [
        1,
        0,
        1,
    ]
    assert metrics.decision_fidelity([0.3], [0.1], threshold=0.2).tolist() == [0]


def test_an_undefined_row_is_nan_and_leaves_the_others_alone():
    flat, ranked, broken = [1, 1, 1, 1], [4, 3, 2, 1], [np.nan, 3, 2, 1]
    found = metrics.consistency([flat, ranked, broken], [ranked] * 3)
    assert np.isnan(found).tolist() == [True, False, True]
    assert np.isnan(metrics.simplicity([broken, ranked])).tolist() == [True, False]
    assert np.isnan(metrics.relative_robustness([[0, 0]], [[0, 0]])).all()


@given(small_whole_numbers, small_whole_numbers)
def test_units_and_order_of_the_sides_do_not_matter(first, second):
    for metric in (
        metrics.consistency,
        metrics.top_k_overlap,
        metrics.sign_agreement,
        metrics.relative_robustness,
    ):
        np.testing.assert_allclose(metric(first, second), metric(4 * second, 4 * first), atol=1e-12)
    np.testing.assert_array_equal(metrics.simplicity(first), metrics.simplicity(-8 * first))


def test_named_features_are_matched_by_name():
    first = pd.DataFrame({"a": [3.0], "b": [1.0]})
    assert metrics.robustness(first, first[["b", "a"]]).tolist() == [0]
    with pytest.raises(InputError, match="'c'"):
        metrics.robustness(first, first.rename(columns={"b": "c"}))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: metrics.simplicity([[1, 2]], tau=2), "tau"),
        (lambda: metrics.simplicity(np.ones((2, 3, 2))), "one class"),
        (lambda: metrics.simplicity([["a"]]), "numbers"),
        (lambda: metrics.robustness([[1, 2]], [[1, 2, 3]]), "one shape"),
        (lambda: metrics.robustness([[1]], [[1]], norm="l3"), "l1"),
        (lambda: metrics.score_fidelity([1, 2], [1]), "one shape"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()
