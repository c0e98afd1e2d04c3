import numpy as np
import pandas as pd
import pytest

from tabxai.core.schema import Schema
from tabxai.explainers.bins import Bins


def test_edges_and_bins_equal_those_of_the_lime_package():
    discretize = pytest.importorskip("lime.discretize")
    rng = np.random.default_rng(0)
    training = np.column_stack([rng.normal(size=90), rng.random(90) < 0.4, rng.poisson(0.5, 90), np.ones(90)])
    rows = np.vstack([training, training + rng.normal(0, 0.01, training.shape)])
    bins = Bins.of(Schema.of(training), training)
    upstream = discretize.QuartileDiscretizer(training, [], list("abcd"))
    assert [bins.edges(column).tolist() for column in range(4)] == [upstream.mins[at][1:] for at in range(4)]
    np.testing.assert_array_equal(bins.states(rows), upstream.discretize(rows))


def test_a_category_is_its_own_bin_and_missing_is_the_state_after_the_last():
    frame = pd.DataFrame({"n": [1, 2, 3, 4, 5, None], "c": [*"abcab", None], "empty": np.nan})
    schema = Schema.of(frame)
    rows = schema.encode(frame)
    bins = Bins.of(schema, rows)
    assert [bins.edges(column).tolist() for column in range(3)] == [[2, 3, 4], [], []]
    assert bins.states(rows).T.tolist() == [[0, 0, 1, 2, 3, 4], [0, 1, 2, 0, 1, 3], [1] * 6]
