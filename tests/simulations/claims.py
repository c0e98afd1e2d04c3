"""Tables whose truth is known, for the claims about features."""

import numpy as np
import pandas as pd

from tests.support import quick

CHEAP = {"explainers": "random", "metrics": "simplicity", "rows": 2, "refits": 20}


def claims_of(table, **options):
    return quick(table, **CHEAP | options).table("claims").set_index("feature")


def known(seed, n=2000, *, is_quantity=False):
    """`up` and `down` are linear, `bowl` is a U, `ward` has one bad level, and `twin` nearly copies `strong`."""
    random = np.random.default_rng(seed)
    names = ["strong", "up", "down", "bowl", "noise 1", "noise 2", "noise 3"]
    table = pd.DataFrame(random.normal(size=(n, len(names))), columns=names)
    table["twin"], table["ward"] = table["strong"] + random.normal(0, 0.05, n), random.choice(list("xyz"), n)
    margin = table.eval("1.3 * strong + up - down + 0.8 * (bowl**2 - 1)") + 1.5 * (table["ward"] == "y")
    return table.assign(
        outcome=margin + random.normal(size=n)
        if is_quantity
        else (margin > random.logistic(size=n)).astype(int)
    )


def nothing(seed, n=200):
    """The outcome is unrelated to all, and the columns are near copies of each other."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 3)).repeat(4, axis=1) + random.normal(0, 0.3, (n, 12))
    return pd.DataFrame(X).add_prefix("x").assign(outcome=random.integers(2, size=n))


def nothing_in_visits(seed, n=60, visits=4):
    """Each patient has one outcome, and features that hardly change."""
    table = (
        nothing(seed, n).assign(patient=np.arange(n)).loc[np.arange(n).repeat(visits)].reset_index(drop=True)
    )
    table.iloc[:, :12] += np.random.default_rng(seed).normal(0, 0.1, (len(table), 12))
    return table


def makes_a_claim(table, **options):
    results = quick(table, **CHEAP | options)
    return [(results.table(name)["evidence"] != "none").any() for name in ("claims", "group_claims")]
