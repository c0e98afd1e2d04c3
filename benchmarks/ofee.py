"""OFEE's speed and memory: the fine grid, mutual information, and a wide sparse table."""

import subprocess
import sys
from itertools import product

import numpy as np
from sklearn.feature_selection import mutual_info_classif
from sklearn.preprocessing import scale

from benchmarks.harness import DATA, Side, compare
from benchmarks.ofee_literal import LiteralJudge, lists_of, literal_set
from tabxai import OFEE
from tabxai.reproduce.ofee.datasets import find, load
from tabxai.selection.filters import mutual_info
from tabxai.selection.folds import partings
from tabxai.selection.sample import Sample

POINTS, COLUMNS = 300, 500  # the peers' samples

_SELECT = """
import resource, sys, time
from tabxai import OFEE, read_table
table = read_table(sys.argv[1])
start = time.perf_counter()
chosen = OFEE().fit(table.iloc[:, :-1], table.iloc[:, -1]).get_support().sum()
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(f"dexter, {len(table)} × {table.shape[1] - 1:,}: {chosen} features in {time.perf_counter() - start:.1f} s; "
      f"the process peaked at {peak:.0f} MB (target under 1,000: {'met' if peak < 1000 else 'MISSED'})")
"""


def fine_grid(name: str, sample: Sample) -> None:
    """Ours includes the ranking; the literal loop is handed it."""
    grid = list(product(np.linspace(10, 100, 90), np.linspace(0.1, 0.9, 90), (1, 2, 3)))
    points = [grid[at] for at in np.random.default_rng(0).choice(len(grid), POINTS, replace=False)]

    def ours() -> OFEE:
        return OFEE(profile="paper", optimizer="grid").fit(sample.X, sample.y)

    lists, judge = lists_of(ours()), LiteralJudge(sample.X, sample.y, *partings(sample, None, 0)[0])

    def agree(selector: OFEE, scores: list[float]) -> str:
        found = selector.candidates_.set_index(["min_votes", "n_features"])["score"]
        for point, score in zip(points, scores, strict=True):
            if kept := literal_set(lists, *point):
                np.testing.assert_allclose(found[point[2], len(kept)], score, rtol=1e-12)
        return f"equal scores at every sampled point; {len(found)} candidates"

    peer = Side(
        "the literal loop", lambda: [judge.score(literal_set(lists, *point)) for point in points], POINTS
    )
    compare(f"Fine grid on {name}", Side("ours", ours, len(grid)), peer, agree=agree, target=100, rounds=1)


def information(sample: Sample) -> None:
    # What scikit-learn makes of its input before it estimates, for the columns that it is timed on.
    scaled = scale(sample.X, with_mean=False)
    noise = np.random.default_rng(0).standard_normal(scaled.shape)
    noise[:, :COLUMNS] = np.random.RandomState(0).standard_normal((len(scaled), COLUMNS))
    jittered = scaled + 1e-10 * np.maximum(1, np.abs(scaled).mean(axis=0)) * noise
    flags = np.zeros(jittered.shape[1], dtype=bool)

    def agree(ours: np.ndarray, theirs: np.ndarray) -> str:
        np.testing.assert_allclose(ours[:COLUMNS], theirs, atol=1e-9)
        return f"largest difference {np.abs(ours[:COLUMNS] - theirs).max():.1e}"

    compare(
        "Mutual information on arcene, by the column",
        Side("ours", lambda: mutual_info(jittered, sample.y, is_category=flags), len(flags)),
        Side(
            "scikit-learn",
            lambda: mutual_info_classif(sample.X[:, :COLUMNS], sample.y, random_state=0),
            COLUMNS,
        ),
        agree=agree,
        target=30,
        rounds=2,
    )


def logistic_search(name: str, sample: Sample) -> None:
    def side(model: str) -> Side:
        return Side(model, lambda: OFEE(model=model).fit(sample.X, sample.y).get_support().sum())

    compare(
        f"The logistic search on {name}",
        side("logistic"),
        side("pruned_tree"),
        agree=lambda ours, theirs: f"{ours} against {theirs} features",
        target=1,
        rounds=1,
    )


def main() -> None:
    files = {name: find(DATA, name) for name in ("sonar", "lsvt-voice", "madelon", "arcene", "dexter")}
    if None in files.values():
        print(f"OFEE: skipped, the data sets are not in {DATA}")
        return
    # First, because a child's peak starts at its parent's size.
    subprocess.run([sys.executable, "-c", _SELECT, str(files.pop("dexter"))], check=True)
    samples = {name: load(file) for name, file in files.items()}
    information(samples["arcene"])
    for name, sample in samples.items():
        fine_grid(name, sample)
        logistic_search(name, sample)


if __name__ == "__main__":
    main()
