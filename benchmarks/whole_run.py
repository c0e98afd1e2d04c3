"""The explaining and scoring of a whole `paper` run on retinopathy: against the reference explainers, and on two threads."""

import statistics
import sys
import time
import warnings
from typing import Any
from unittest import mock

import numpy as np

import tabxai
from benchmarks.harness import DATA
from tabxai.explainers import Anchors, Lime
from tabxai.study import conduct

FILE = DATA / "clinical" / "retinopathy.csv"
OURS = ["lime", "shap", "anchors"]
SAMPLED_ROWS, SEEDS = 4, 12
COMPARED = (
    ("shap", "simplicity"),
    ("lime", "score_fidelity"),
    ("anchors", "precision"),
    ("anchors", "simplicity"),
)


def timed(explainers: list[Any], **options: Any) -> tuple[tabxai.Results, float]:
    """The results, and the seconds from the end of training to the finished tables."""
    began = []

    def explain_all(*arguments: Any, real: Any = conduct.explain_all) -> Any:
        began.append(time.perf_counter())
        return real(*arguments)

    with mock.patch.object(conduct, "explain_all", explain_all):
        results = tabxai.evaluate(
            FILE, target="dr", profile="paper", models="rf", explainers=explainers, progress=False, **options
        )
    assert set(results.summary["status"]) <= {"measured", "by construction", "not applicable"}
    return results, time.perf_counter() - began[0]


def agreement(theirs: tabxai.Results) -> str:
    """On the sampled rows, the reference's means must look like those of one more of our seeds."""

    def means(results: tabxai.Results) -> np.ndarray:
        summary = results.summary.assign(
            explainer=lambda rows: rows["explainer"].str.removesuffix("-reference")
        )
        return summary.groupby(["explainer", "metric"])["mean"].mean()[list(COMPARED)].to_numpy()

    def seeded(seed: int) -> list[Any]:
        rules = [Anchors(threshold=threshold, random_state=seed) for threshold in (0.9, 0.95, 0.99)]
        return [Lime(random_state=seed), "shap", *rules]

    seeds = np.array([means(timed(seeded(seed), rows=SAMPLED_ROWS)[0]) for seed in range(SEEDS)])
    figures = zip(COMPARED, seeds.mean(axis=0), seeds.std(axis=0, ddof=1), means(theirs), strict=True)
    said = "; ".join(
        f"{' '.join(what)} {mine:.3f} ± {sd:.3f} against {peer:.3f}" for what, mine, sd, peer in figures
    )
    assert (np.abs(seeds.mean(axis=0) - means(theirs)) <= 4 * seeds.std(axis=0, ddof=1) + 1e-9).all(), said
    return said


def main() -> None:
    if not FILE.exists():
        sys.exit(f"Skipped: {FILE} is absent.")
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    timed(OURS, rows=3)  # compiles
    rounds = [[timed(OURS, n_jobs=jobs) for jobs in (1, 2)] for _ in range(3)]
    ours = rounds[0][0][0]
    assert ours.summary.equals(rounds[0][1][0].summary)
    one, two = (statistics.median(found[at][1] for found in rounds) for at in (0, 1))
    print(
        f"two threads: {one / two:.2f}× one (target 1.7×); {one:.1f} s and {two:.1f} s; the same summary",
        flush=True,
    )

    theirs, sampled = timed([f"{name}-reference" for name in OURS], rows=SAMPLED_ROWS, n_jobs=1)
    n_rows = ours.manifest["datasets"][0]["n_explained"]
    print(
        f"whole run, one thread: {sampled / SAMPLED_ROWS * n_rows / one:.0f}× the reference explainers (target 100×); "
        f"ours {one:.1f} s for {n_rows} rows, theirs {sampled:.0f} s for a sample of {SAMPLED_ROWS}; "
        f"{agreement(theirs)}"
    )


if __name__ == "__main__":
    main()
