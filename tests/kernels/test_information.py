import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.metrics import mutual_info_score

from tabxai.selection.columns import binned, cross_tabulated
from tabxai.selection.filters import neighbour_information

seeds = st.integers(0, 10_000)


def plain_information(values, y):
    keep = np.bincount(y)[y] > 1
    values, y = values[keep], y[keep]
    terms = []
    for row in range(len(y)):
        gaps, alike = np.delete(np.abs(values - values[row]), row), np.delete(y == y[row], row)
        near = gaps <= np.sort(gaps[alike])[:3][-1]
        counts = [len(y), (near & alike).sum(), alike.sum() + 1, near.sum()]
        terms.append(special.digamma(counts) @ [1, 1, -1, -1])
    return np.mean(terms)


@given(seeds, st.sampled_from([0, 1, 12]))
def test_neighbour_information_equals_brute_force_with_ties_and_rare_classes(seed, decimals):
    random = np.random.default_rng(seed)
    y = random.permutation(np.concatenate([random.integers(2, size=25), [2, 4, 4]]))
    block = (random.normal(size=(3, len(y))) + y).round(decimals)
    expected = [plain_information(values, y) for values in block]
    np.testing.assert_allclose(neighbour_information(block, y), expected, atol=1e-12)


@given(seeds)
def test_bins_follow_the_middle_rank_and_few_values_keep_their_own(seed):
    random = np.random.default_rng(seed)
    many, few = random.normal(size=60).round(1), random.permutation([0.0] * 57 + [1, 2, 3])
    codes = binned(np.array([many, few, many]), np.array([False, False, True]))
    assert codes[0].tolist() == ((2 * stats.rankdata(many) - 1) * 5 // 120).tolist()
    assert codes[1].tolist() == few.tolist()
    assert codes[2].tolist() == (stats.rankdata(many, "dense") - 1).tolist()


@given(seeds)
def test_contingency_equals_scipy_and_skips_unused_codes(seed):
    random = np.random.default_rng(seed)
    codes, labels = random.choice([0, 1, 4], 50).astype(np.int32), random.choice([0, 2, 3], 50)
    table = stats.contingency.crosstab(codes, labels).count
    expected = [
        stats.chi2_contingency(table, correction=False)[0],
        mutual_info_score(codes, labels),
        *table.shape,
    ]
    assert cross_tabulated(codes[None], labels)[:, 0] == pytest.approx(expected)
