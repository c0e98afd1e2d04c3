from dataclasses import replace

import numpy as np
import pytest

from tabxai.core.schema import Column, Schema
from tabxai.data.perturbations import Noise, perturb

N = 20_000
RANDOM = np.random.default_rng(0)
ROWS = np.column_stack([RANDOM.normal(0, 1000, N), RANDOM.integers(0, 11, N), RANDOM.random(N) < 0.2])
COLUMNS = (Column("wide"), Column("count"), Column("flag", "category", ("no", "yes")))


def noisy(rows=ROWS, noise=Noise("clinical", 0.05), columns=COLUMNS, numbers=None, seed=0):  # noqa: B008
    numbers = np.arange(len(rows)) if numbers is None else numbers
    return perturb(rows, numbers, noise, schema=Schema(columns), training=ROWS, seed=seed)


def test_clinical_noise_keeps_to_each_columns_scale_range_and_step():
    found = noisy()
    shift = found - ROWS
    assert shift[:, 0].std() == pytest.approx(0.05 * ROWS[:, 0].std(), rel=0.02)
    assert set(found[:, 1]) == set(range(11))
    inner = (ROWS[:, 1] > 0) & (ROWS[:, 1] < 10)
    # Stochastic rounding moves a whole number as far, on average, as the noise itself.
    assert np.abs(shift[inner, 1]).mean() == pytest.approx(
        0.05 * ROWS[:, 1].std() * np.sqrt(2 / np.pi), rel=0.07
    )
    assert (shift[:, 2] != 0).mean() == pytest.approx(0.01 * 2 * 0.2 * 0.8, rel=0.35)


def test_gaussian_noise_is_the_same_size_in_every_numeric_column():
    assert (noisy(noise=Noise("gaussian", 0.01)) - ROWS).std(axis=0) == pytest.approx(
        [0.01, 0.01, 0], rel=0.02
    )


def test_a_codebook_sets_the_noise_range_and_fixed_columns():
    columns = (
        replace(COLUMNS[0], noise=2.0, step=0.5),
        replace(COLUMNS[1], fixed=True),
        replace(COLUMNS[2], noise=1.0),
    )
    shift = noisy(columns=columns) - ROWS
    assert shift[:, 0].std() == pytest.approx(2, rel=0.03)
    assert (shift[:, 1] == 0).all()
    assert (shift[:, 2] != 0).mean() == pytest.approx(2 * 0.2 * 0.8, rel=0.05)


@pytest.mark.parametrize("kind", ["clinical", "gaussian"])
def test_missing_cells_stay_missing_and_noise_is_keyed_by_row_number(kind):
    noise, rows = Noise(kind, 0.5), np.where(RANDOM.random((50, 3)) < 0.3, np.nan, ROWS[:50])
    found, some = noisy(rows, noise), np.array([40, 3, 17])
    np.testing.assert_array_equal(np.isnan(found), np.isnan(rows))
    np.testing.assert_array_equal(noisy(rows[some], noise, numbers=some), found[some])
    assert not np.array_equal(noisy(rows, noise, seed=1), found, equal_nan=True)
