"""Anchors on all test rows against `anchor-exp` on a sample of them, and two threads against one."""

import importlib.util
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.forests import Case, case
from benchmarks.harness import DATA, Side, compare, seconds
from tabxai.core.explanations.rules import Rules
from tabxai.explainers import Anchors
from tabxai.explainers.reference.anchors import AnchorsReference

PEER_ROWS = 4
published = partial(Anchors, search="published")

SEEDS = 20


def agree(forest: Case, sample: np.ndarray, ours: Rules, theirs: Rules) -> str:
    """The peer's means over its rows must look like one more of our seeds on the same rows."""

    def means(rules: Rules) -> np.ndarray:
        return np.array([rules.precision.mean(), rules.coverage.mean(), rules.n_predicates.mean()])

    if ours.note:
        raise AssertionError(f"Ours did not run the full search: {ours.note}")
    others = (published(random_state=seed).fit(forest.model, forest.train) for seed in range(SEEDS - 1))
    seeds = np.array([means(ours._take(sample)), *(means(other.explain(theirs.rows)) for other in others)])
    # Few rows may have the same length at every seed; one predicate more in one of them is no disagreement.
    allowed = np.maximum(4 * seeds.std(axis=0, ddof=1), [0, 0, 1 / len(sample)])
    figures = zip(("precision", "coverage", "length"), seeds.mean(axis=0), means(theirs), strict=True)
    said = ", ".join(f"{name} {mine:.3g} against {peer:.3g}" for name, mine, peer in figures)
    if (np.abs(seeds.mean(axis=0) - means(theirs)) > allowed).any():
        raise AssertionError(f"Anchors and anchor-exp differ: {said}")
    return said


def explain(kind: Callable[..., Anchors | AnchorsReference], forest: Case, rows: np.ndarray) -> Rules:
    """Fitted anew, so that no sample is left from an earlier round."""
    return kind(threshold=0.95).fit(forest.model, forest.train).explain(rows)


def in_threads(forest: Case, count: int) -> float:
    explainer = Anchors().fit(forest.model, forest.train)
    with threadpool_limits(1), ThreadPoolExecutor(count) as pool:
        return seconds(lambda: list(pool.map(explainer.explain, np.array_split(forest.test, 2))))


def main() -> None:
    for name in ("breast-cancer", "retinopathy"):
        if name != "breast-cancer" and not DATA.is_dir():
            print(f"Anchors, {name}: skipped, since {DATA} is absent")
            continue
        forest = case(name)
        if importlib.util.find_spec("anchor") is None:
            print(f"Anchors, {name}: no comparison, since anchor-exp is not installed")
            explain(published, forest, forest.test[:2])
        else:
            sample = np.linspace(0, len(forest.test) - 1, PEER_ROWS).astype(int)
            compare(
                f"Anchors at 0.95, {name}, per row",
                Side("tabxai", partial(explain, published, forest, forest.test), len(forest.test)),
                Side(
                    "anchor-exp", partial(explain, AnchorsReference, forest, forest.test[sample]), PEER_ROWS
                ),
                agree=partial(agree, forest, sample),
                target=100,
                rounds=0,
            )
        gain = statistics.median(in_threads(forest, 1) / in_threads(forest, 2) for _ in range(2))
        print(f"Verified rules at 0.95, {name}: two threads are {gain:.2f}× one", flush=True)


if __name__ == "__main__":
    main()
