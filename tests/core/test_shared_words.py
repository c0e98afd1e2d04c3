import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tabxai.core.files import as_text, from_text
from tabxai.core.schema import Schema
from tabxai.core.streams import key, normals, number_keys, row_keys, uniforms
from tabxai.tasks import Binary


@given(st.text(alphabet="'=+-@ \t1a.", max_size=5))
def test_guarding_a_cell_against_spreadsheets_can_be_undone(text):
    assert from_text(as_text(text)) == text


def test_formulas_are_guarded_and_numbers_are_not():
    assert [as_text(cell) for cell in ("=1+1", " @SUM(A1)", "-x", "-1.5", "a=b")] == [
        "'=1+1",
        "' @SUM(A1)",
        "'-x",
        "-1.5",
        "a=b",
    ]


def test_a_rows_key_is_of_its_contents():
    rows = np.array([[0.0, np.nan, 1], [-0.0, -np.nan, 1], [1, np.nan, 0]])
    first, same, swapped = row_keys(rows, "a")
    assert first == same != swapped
    assert row_keys(rows, "b")[0] != first
    assert key("ab", "c") != key("a", "bc")


def test_keyed_draws_are_uniform_normal_and_independent():
    keys = number_keys(np.arange(5000), "test")
    draws = uniforms(keys, 4)
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    assert stats.kstest(normals(keys, 2).ravel(), "norm").pvalue > 0.001
    neighbours = np.corrcoef(np.column_stack([draws[1:], draws[:-1, 0]]).T)
    assert np.abs(neighbours - np.eye(5)).max() < 4 / np.sqrt(5000)


def test_a_frame_comes_back_from_its_matrix():
    frame = pd.DataFrame(
        {
            "count": [1, 2, 3],
            7: [0.5, np.nan, 2],
            "flag": [True, False, True],
            "word": ["b", None, "a"],
            "grade": pd.Categorical(["x", "y", "x"], ordered=True),
        }
    )
    schema = Schema.of(frame)
    pd.testing.assert_frame_equal(schema.decode(schema.encode(frame.iloc[:, ::-1])), frame)
    assert Schema.from_json(schema.to_json()) == schema


@pytest.mark.parametrize(("ties_positive", "expected"), [(False, [1, 1, 0]), (True, [1, 0, 0])])
def test_a_decision_follows_the_positive_class_and_its_threshold(ties_positive, expected):
    risks = np.array([0.1, 0.25, 0.3])
    task = Binary(("ill", "well"), positive=0, threshold=0.25, ties_positive=ties_positive)
    assert task.decide(np.column_stack([risks, 1 - risks])).tolist() == expected
