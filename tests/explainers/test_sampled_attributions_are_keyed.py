"""LIME and KernelSHAP depend on the seed, the pass and the row, and on nothing else."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import combinations

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from tabxai.explainers import KernelShap, Lime
from tabxai.explainers.hooks import Batch

ROWS = np.random.default_rng(0).normal(size=(90, 13))
MODELS = {
    "forest": RandomForestClassifier(5, random_state=0),
    "linear": LogisticRegression(),
    "network": MLPClassifier((17,), tol=1, random_state=0),
}
KINDS = {
    "lime": partial(Lime, n_samples=301),
    "lime by forward selection": partial(Lime, n_samples=301, n_features=3),
    "kernel-shap": partial(KernelShap, n_samples=40, n_background=7),
}


@cache
def model(name):
    return MODELS[name].fit(
        ROWS, ROWS[:, :3].argmax(axis=1) if name == "network" else ROWS[:, 0] > ROWS[:, 1]
    )


def numbers(explainer, rows, stream="original"):
    result = explainer.explain_batch(Batch(rows, np.zeros(len(rows), dtype=int), stream))
    return np.column_stack([result.values, result.base, result.reconstruction])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_row_gets_the_same_bits_alone_in_any_batch_in_any_thread_and_after_pickling(kind, name):
    explainer = KINDS[kind]().fit(model(name), ROWS)
    whole = numbers(explainer, ROWS[:45])
    np.testing.assert_array_equal(numbers(explainer, ROWS[:45][::-1])[::-1], whole)
    fresh = pickle.loads(pickle.dumps(explainer))
    with ThreadPoolExecutor(3) as threads:
        parts = threads.map(partial(numbers, fresh), np.split(ROWS[:45], [1, 2, 9, 22, 44]))
    np.testing.assert_array_equal(np.vstack(list(parts)), whole)


PASSES = [(0, "original"), (0, "perturbed"), (0, "repeated"), (1, "original")]


def test_limes_passes_seeds_and_fresh_neighbours_share_no_sample():
    asked = []

    def spy(rows):
        asked.append(np.setdiff1d(np.asarray(rows)[:, 0], ROWS[:, 0]))
        return np.asarray(rows).sum(axis=1)

    limes = [Lime(n_samples=2001, random_state=seed).fit(spy, ROWS) for seed in (0, 1)]
    for seed, stream in PASSES:
        batch = Batch(ROWS, np.zeros(len(ROWS), dtype=int), stream)
        limes[seed]._neighbour_error(batch, limes[seed].explain_batch(batch))
    samples = np.concatenate(asked)
    assert len(samples) > 7 * 32 * 2000  # four passes, each with pools to fit to and pools to be tested on
    assert len(np.unique(samples)) == len(samples)


@pytest.mark.parametrize(
    "options", [{"n_samples": 2**13, "n_background": 7}, {"n_samples": 80, "n_background": len(ROWS)}]
)
def test_kernel_shaps_passes_and_seeds_have_their_own_background_and_coalitions(options):
    results = [
        numbers(KernelShap(random_state=seed, **options).fit(model("linear"), ROWS), ROWS[:1], stream)
        for seed, stream in PASSES
    ]
    assert all(np.abs(first - second).max() > 1e-4 for first, second in combinations(results, 2))
