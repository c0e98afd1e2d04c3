"""How long a user waits for the demo: on two cores against one, and beside the last release from the git history."""

import os
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import ROOT, Cost, command, unpack_release

ROUNDS = 2


def run(folder: Path, side: str, out: str, n_jobs: int = 2) -> Cost:
    source = ROOT / "src" if side == "ours" else folder / "src"
    environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(folder / "cache" / side)}
    arguments = ["run", "breast-cancer", "--jobs", str(n_jobs), "--out", str(folder / side / out)]
    return command(arguments, env=environment)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unpack_release(folder)
        costs = [(side, "first, which compiles", *run(folder, side, "first")) for side in ("ours", "release")]
        for at in range(ROUNDS):  # the sides take turns, since the machine's speed drifts
            costs += [(side, "two cores", *run(folder, side, f"two-{at}")) for side in ("ours", "release")]
            costs += [
                (side, "finished folder", *run(folder, side, f"two-{at}")) for side in ("ours", "release")
            ]
            costs.append(("ours", "one core", *run(folder, "ours", f"one-{at}", n_jobs=1)))
    median = pd.DataFrame(costs, columns=["side", "work", *Cost._fields]).groupby(["side", "work"]).median()
    ours, release = median.loc["ours"], median.loc["release"]
    print(median.round(1).to_string())
    print(f"two cores: {ours['wall']['one core'] / ours['wall']['two cores']:.2f}× one (target 1.7×)")
    print(
        f"CPU time: {ours['cpu']['two cores'] / release['cpu']['two cores']:.2f} of the release's (target 2)"
    )


if __name__ == "__main__":
    main()
