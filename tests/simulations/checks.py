"""For each check, a run in which its condition holds and one in which it does not."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.support import quick

CHEAP = {"explainers": "random", "metrics": "simplicity", "rows": 2}


def cohort(seed, n=1000, *, interaction=0.0):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(n, 4)), columns=list("abcd"))
    rows["lab"], rows["ward"] = random.lognormal(size=n), random.choice(list("xyz"), n)
    return rows.assign(
        outcome=(margin(rows) + interaction * rows["a"] * rows["b"] > random.logistic(size=n)).astype(int)
    )


def margin(rows):
    return (rows["a"] + rows["b"] - rows["c"] - 1).to_numpy()


def with_model(seed, slope=1.0, shift=0.0, **options):
    return quick(cohort(seed), model=lambda rows: expit(slope * margin(rows) + shift), **CHEAP | options)


def with_test(seed, change=lambda test: test, n=60):
    return quick(cohort(seed, 300), test=change(cohort(seed + 10_000, n)), models="logistic", **CHEAP)


def leaked(seed):
    table, random = cohort(seed), np.random.default_rng(seed)
    after = {
        name: 2.4 * table["outcome"] + random.normal(size=len(table)) for name in ("days", "dose", "tubes")
    }
    return quick(table.assign(**after), models="logistic", **CHEAP)


def harder_test(seed):
    """One column predicts well in the training rows, and nothing does in the test rows."""

    def weakened(test):
        return test.assign(a=test["a"] + np.random.default_rng(seed).normal(0, 3, len(test)))

    training = cohort(seed, 1500).assign(a=lambda rows: rows["a"] + 1.5 * rows["outcome"] - 0.5)
    return quick(training, test=weakened(cohort(seed + 10_000, 300)), models="logistic", **CHEAP)


FIRES = {
    "miscalibrated": [
        partial(with_model, slope=2.5),
        partial(with_model, slope=0.4),
        partial(with_model, shift=1.2),
    ],
    "simpler_model_as_good": [
        lambda seed: quick(cohort(seed, 2000), models="rf,logistic", focal="rf", **CHEAP)
    ],
    "implausibly_good": [leaked],
    "test_shift": [
        partial(with_test, change=lambda test: test.assign(lab=88 * test["lab"])),
        partial(with_test, change=lambda test: test.assign(lab=test["lab"] / 88)),
        partial(with_test, change=lambda test: test.assign(a=test["a"] * 88)),
        partial(with_test, change=lambda test: test.assign(lab=np.nan)),
        partial(with_test, change=lambda test: test.assign(ward=test["ward"] + "-new")),
        partial(with_test, change=lambda test: test.assign(ward=test["ward"].where(test.index % 6 > 0, "w"))),
    ],
}
QUIET = {
    "miscalibrated": with_model,
    "simpler_model_as_good": lambda seed: quick(
        cohort(seed, interaction=1.5), models="xgb,logistic", focal="xgb", **CHEAP
    ),
    "implausibly_good": partial(with_test, n=25),
    "test_shift": partial(with_test, n=25),
    "leaking_column": harder_test,
}
