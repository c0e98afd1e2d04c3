import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import spearmanr

from tabxai.metrics import consistency


def plain_consistency(first, second, depths):
    first, second = np.abs(first), np.abs(second)
    scores = []
    for depth in depths:
        union = sorted({at for side in (first, second) for at in np.argsort(-side, kind="stable")[:depth]})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            scores.append(spearmanr(first[union], second[union]).statistic if len(union) > 1 else np.nan)
    return np.mean(scores)


@given(
    st.integers(1, 12).flatmap(
        lambda width: arrays(np.float64, (2, 3, width), elements=st.integers(-4, 4), fill=st.nothing())
    )
)
def test_consistency_equals_scipy_with_ties_and_few_features(sides):
    for depths in ((2, 3, 4, 5), (2, 3, 4, 5, 6), (3,)):
        expected = [plain_consistency(first, second, depths) for first, second in zip(*sides, strict=True)]
        np.testing.assert_allclose(consistency(*sides, depths=depths), expected, atol=1e-12)
