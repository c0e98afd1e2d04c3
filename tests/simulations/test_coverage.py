"""Over 1,000 seeded simulations, each interval covers the fitted model's value on new patients."""

import pytest
from scipy import stats

from tabxai.tasks.measures import MEASURES
from tests.simulations import explainers, performance

pytestmark = pytest.mark.slow

TRIALS = 1000
# Where the sample cannot show how sure a figure is, as near a perfect score, its interval errs on the wide side.
WIDE = {
    "AUROC near 0.99": ["auprc"],
    "noise, trees": ["auroc", "auprc", "calibration_slope"],
    **dict.fromkeys(
        ("a class of two rows", "a class of eight rows"), ("precision", "recall", "f1", "auroc", "auprc")
    ),
    "four sites": [name for name in MEASURES if name not in ("brier", "calibration_intercept")],
}


def assert_covers(coverage, wide=()):
    assert coverage.min() >= 0.92 and coverage.drop(list(wide), errors="ignore").max() <= 0.98, coverage


@pytest.mark.parametrize("case", performance.ONE_SPLIT)
def test_performance_on_one_split(case):
    assert_covers(performance.one_split(case, TRIALS, seed=0), WIDE.get(case, ()))


@pytest.mark.parametrize("case", performance.FOLDS)
def test_performance_over_folds(case):
    assert_covers(performance.folds(case, TRIALS, seed=0), WIDE.get(case, ()))


def test_explainers_whose_rows_share_draws_or_judge_each_other():
    coverage, rejected, with_winner = explainers.outcomes([explainers.trial(seed) for seed in range(TRIALS)])
    assert_covers(coverage)
    most = stats.binom.ppf(1 - 0.05 / len(rejected), TRIALS, 0.05) / TRIALS
    assert rejected.max() <= most and with_winner <= most
