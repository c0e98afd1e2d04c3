import numpy as np
import pytest
from scipy import stats

from tabxai.stats.intervals import gap_interval, holm, mean_interval, paired_p_value
from tabxai.stats.jackknife import jackknife_error, jackknife_test

SIMULATIONS = 1000
ROWS = np.arange(100)

# Shapes that scores really have, each with its true mean.
SHAPES = {
    "symmetric": (lambda random, size: random.normal(0.5, 0.1, size), 0.5),
    "skewed like robustness": (lambda random, size: random.lognormal(0, 1, size), np.exp(0.5)),
    "near one like fidelity": (lambda random, size: random.beta(8, 1, size), 8 / 9),
    "counts like simplicity": (lambda random, size: random.poisson(3, size).astype(float), 3),
    "mostly zero": (lambda random, size: random.exponential(1, size) * (random.random(size) < 0.3), 0.3),
}


def coverage(draw, truth, binary=False):
    random = np.random.default_rng(0)
    intervals = np.array([mean_interval(*draw(random), binary=binary) for _ in range(SIMULATIONS)])
    return ((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])).mean()


def fifty_groups(random):
    return np.repeat(np.arange(50), random.integers(1, 8, 50))


@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_cover_the_mean_of_100_rows(shape):
    draw, truth = SHAPES[shape]
    assert 0.92 <= coverage(lambda random: (draw(random, 100), ROWS), truth) <= 0.98


@pytest.mark.parametrize("shape", SHAPES)
def test_intervals_cover_the_mean_of_50_groups_whose_rows_are_alike(shape):
    draw, truth = SHAPES[shape]

    def grouped(random):
        groups = fifty_groups(random)
        return 0.8 * draw(random, 50)[groups] + 0.2 * draw(random, len(groups)), groups

    assert 0.92 <= coverage(grouped, truth) <= 0.98


@pytest.mark.parametrize("share", [0.5, 0.9, 0.95, 0.98, 0.99, 0.998])
def test_intervals_cover_shares_near_one(share):
    def grouped(random):
        groups = fifty_groups(random)
        return 1.0 * (random.random(len(groups)) < random.beta(share, 1 - share, 50)[groups]), groups

    assert coverage(lambda random: (1.0 * (random.random(100) < share), ROWS), share, binary=True) >= 0.9
    assert coverage(grouped, share, binary=True) >= 0.9


def test_the_interval_of_a_share_is_wilsons():
    expected = stats.binomtest(81, 100).proportion_ci(method="wilson")
    assert mean_interval(1.0 * (ROWS < 81), ROWS, binary=True) == pytest.approx((expected.low, expected.high))


def test_repeating_each_row_within_its_group_does_not_narrow_the_interval():
    values = np.random.default_rng(1).normal(size=100)
    assert mean_interval(np.tile(values, 5), np.tile(ROWS, 5)) == pytest.approx(mean_interval(values, ROWS))


@pytest.mark.parametrize("size", [2, 3, 10])
def test_intervals_of_a_few_rows_are_wide_enough(size):
    assert coverage(lambda random: (random.normal(size=size), ROWS[:size]), 0) >= 0.92
    assert np.isnan(mean_interval(np.ones(size), ROWS[:size])).all()


def test_four_rows_cannot_show_a_difference():
    assert paired_p_value(np.ones(4), ROWS[:4]) == 2 / 2**4


def test_one_row_or_none_has_no_interval():
    for values in ([0.3, np.nan], [np.nan, np.nan]):
        assert np.isnan(mean_interval(np.array(values), np.arange(2))).all()


def test_the_paired_test_keeps_its_level_and_finds_a_real_difference():
    random = np.random.default_rng(2)

    def share_rejected(shift):
        samples = [fifty_groups(random) for _ in range(SIMULATIONS)]
        return np.mean(
            [paired_p_value(random.normal(shift, 1, 50)[groups], groups) < 0.05 for groups in samples]
        )

    assert 0.025 <= share_rejected(0) <= 0.065
    assert share_rejected(0.6) > 0.9


def test_holm_on_a_case_worked_on_paper():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005])) == pytest.approx([0.06, 0.03, 0.06, 0.02])


def test_the_largest_gap_among_equal_groups_seldom_looks_real():
    random = np.random.default_rng(3)
    looks_real = []
    for _ in range(300):
        groups = sorted(
            (values.mean(), *mean_interval(values, ROWS)) for values in random.normal(size=(4, 100))
        )
        looks_real.append(gap_interval(groups[-1], groups[0], 6)[0] > 0)
    assert np.mean(looks_real) <= 0.07


def test_an_error_that_pools_share_widens_the_interval_until_it_covers():
    random, pools = np.random.default_rng(4), np.arange(320) % 32
    samples = [random.normal(size=32)[pools] + random.normal(size=320) for _ in range(400)]
    for given, (least, most) in ((pools, (0.92, 0.98)), (None, (0, 0.7))):
        low, high = np.array([mean_interval(values, np.arange(320), pools=given) for values in samples]).T
        assert least <= ((low <= 0) & (high >= 0)).mean() <= most


def test_without_judges_the_jackknife_is_the_t_interval():
    values = np.random.default_rng(5).normal(size=32)
    error = jackknife_error(np.tile(values[:, None], 32), np.arange(32))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert jackknife_test(values.mean(), error)[:2] == pytest.approx(expected)
