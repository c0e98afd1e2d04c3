"""In seeded simulations, each interval covers the fitted model's value on new patients."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tabxai.tasks.measures import MEASURES
from tests.simulations import explainers, performance
from tests.support import least_coverage, sizes, slow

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


def assert_covers(coverage, n_trials, wide=()):
    assert coverage.min() >= (0.92 if n_trials == TRIALS else least_coverage(n_trials)), coverage
    assert n_trials < TRIALS or coverage.drop(list(wide), errors="ignore").max() <= 0.98, coverage


@pytest.mark.parametrize(
    ("case", "n_trials"), sizes(performance.ONE_SPLIT, TRIALS, {"three visits each": 60, "a quantity": 60})
)
def test_performance_on_one_split(case, n_trials):
    assert_covers(performance.one_split(case, n_trials, seed=0), n_trials, WIDE.get(case, ()))


@pytest.mark.parametrize(("case", "n_trials"), sizes(performance.FOLDS, TRIALS, {"noise": 120}))
def test_performance_over_folds(case, n_trials):
    assert_covers(performance.folds(case, n_trials, seed=0), n_trials, WIDE.get(case, ()))


def test_the_slope_of_a_quantity_has_an_intercept_for_each_split():
    random, splits = np.random.default_rng(0), np.arange(90) % 3
    predicted = random.normal(size=90) - splits
    y = predicted + 2 * splits + random.normal(size=90)

    def slope(values):
        found = performance.predictions(performance.QUANTITY, y, values[:, None], splits=splits)
        return found.estimates["calibration_slope"].value

    design = np.column_stack([predicted, np.eye(3)[splits]])
    assert slope(predicted) == pytest.approx(np.linalg.lstsq(design, y)[0][0])
    assert np.isnan(slope(0.1 + 0.7 * splits))


@pytest.mark.parametrize("n_trials", [8, slow(TRIALS)])
def test_explainers_whose_rows_share_draws_or_judge_each_other(n_trials):
    trials = [explainers.trial(seed) for seed in range(n_trials)]
    coverage, rejected, with_winner = explainers.outcomes(trials)
    assert_covers(coverage, n_trials)
    most = stats.binom.ppf(1 - 0.05 / len(rejected), n_trials, 0.05) / n_trials
    assert rejected.max() <= most and with_winner <= most
    # A few trials cannot see a small loss of coverage, but they show whether shared draws widen an interval.
    rows = pd.concat(summary for summary, _ in trials).query("metric == 'repeatability'")
    assert ((rows["ci_high"] - rows["ci_low"]) / (3.92 * rows["sd"] / rows["n"] ** 0.5)).mean() > 1.1
