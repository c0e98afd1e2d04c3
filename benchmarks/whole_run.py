"""The explaining and scoring of a whole `paper` run on retinopathy: against the reference explainers, and on two threads."""

import statistics
import sys
import time
import warnings
from typing import Any
from unittest import mock

import tabxai
from benchmarks.harness import DATA
from tabxai.explainers import Anchors, Lime
from tabxai.study.execution.explaining import Explaining

FILE = DATA / "clinical" / "retinopathy.csv"
OURS = ["lime", "shap", "anchors"]
SAMPLED_ROWS, SEEDS = 4, 60
COMPARED = (
    ("shap", "simplicity", "tau=0.1"),
    ("lime", "score_fidelity", ""),
    ("anchors", "precision", "threshold=0.95"),
    ("anchors", "simplicity", "threshold=0.95"),
)


def timed(explainers: Any, **options: Any) -> tuple[tabxai.Results, float]:
    """The results, and the seconds from the end of training to the finished tables."""
    began = []

    def explain_all(*arguments: Any, real: Any = Explaining.run) -> Any:
        began.append(time.perf_counter())
        return real(*arguments)

    with mock.patch.object(Explaining, "run", explain_all):
        results = tabxai.evaluate(
            FILE, target="dr", profile="paper", models="rf", explainers=explainers, progress=False, **options
        )
    assert set(results.summary["status"]) <= {"measured", "by construction", "not applicable"}
    return results, time.perf_counter() - began[0]


def agreement(theirs: tabxai.Results) -> str:
    """On the sampled rows, each of the reference's means must lie within those of our seeds.

    No SD would do: a hard row's search succeeds for one seed in six, and then gives quite another rule.
    """
    explainers: dict[str, Any] = {"shap": "shap"}
    for seed in range(SEEDS):
        explainers[f"lime-{seed}"] = Lime(random_state=seed)
        explainers[f"anchors-{seed}"] = Anchors(search="published", threshold=0.95, random_state=seed)
    ours, said = timed(explainers, rows=SAMPLED_ROWS, metrics="fidelity,simplicity,precision")[0].summary, []
    for method, metric, setting in COMPARED:
        mine, peer = (
            side.loc[
                side["explainer"].str.startswith(method)
                & (side["metric"] == metric)
                & (side["setting"] == setting),
                "mean",
            ]
            for side in (ours, theirs.summary)
        )
        said.append(f"{method} {metric} {mine.min():.3f} to {mine.max():.3f} against {peer.item():.3f}")
        assert mine.min() - 1e-9 <= peer.item() <= mine.max() + 1e-9, said[-1]
    return "; ".join(said)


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
