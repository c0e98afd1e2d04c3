"""Whole runs with new patients and new seeds, in which two copies of each explainer differ by their seed alone."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tabxai.explainers import Anchors, KernelShap, Lime
from tests.support import quick

METRICS = "score_fidelity,simplicity,repeatability,deletion,precision,held_out_precision,held_out_coverage"


def model(rows):
    x = rows.to_numpy()
    return expit(2 * x[:, 0] - 1.5 * x[:, 1] + x[:, 2] * x[:, 3] + 0.5 * x[:, 4] + 0.3 * np.abs(x[:, 5]))


def table(random, n):
    rows = pd.DataFrame(random.normal(size=(n, 6)), columns=list("abcdef"))
    return rows.assign(outcome=(random.random(n) < model(rows)).astype(int))


def trial(seed, n=128):
    """Few samples and background rows, so that what the rows share matters much."""
    explainers = {}
    for copy in (0, 1):
        own = 2 * seed + copy
        explainers[f"kernel {copy}"] = KernelShap(n_samples=14, n_background=2, random_state=own)
        explainers[f"lime {copy}"] = Lime(n_samples=100, random_state=own)
        explainers[f"anchors {copy}"] = Anchors(
            search="published", threshold=0.9, batch_size=30, random_state=own
        )
    training, test = table(np.random.default_rng(0), 300), table(np.random.default_rng([1, seed]), n)
    results = quick(
        training, test=test, model=model, explainers=explainers, metrics=METRICS, rows="all", seed=seed
    )
    return results.summary.query("status == 'measured'"), results.table("differences")


def outcomes(trials):
    """The coverage of each interval, how often each test of two copies rejects, and how often a run names a winner.

    The mean of all trials stands for the truth.
    """
    summary, differences = (
        pd.concat(side, keys=range(len(trials)), names=["trial"]) for side in zip(*trials, strict=True)
    )
    summary, differences = (side.assign(family=side["explainer"].str[:-2]) for side in (summary, differences))
    key = ["family", "metric", "setting"]
    truth = summary.groupby(key)["mean"].transform("mean")
    covers = summary.assign(covers=(summary["ci_low"] <= truth) & (truth <= summary["ci_high"]))
    copies = differences[differences["versus"].str[:-2] == differences["family"]]
    rejects = copies.assign(rejects=copies["p"] < 0.05).groupby(key)["rejects"].mean()
    return (
        covers.groupby(key)["covers"].mean(),
        rejects,
        copies["better"].ne("").groupby("trial").any().mean(),
    )
