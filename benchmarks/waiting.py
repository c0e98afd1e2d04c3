"""How long a user waits for `tabxai run`, beside release 0.2.0 from the git history, and how good the results are.

`python -m benchmarks.waiting readmission` does the same for a default run on the readmission data.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import DATA, ROOT, seconds, unpack_release

SIDES, ROUNDS = ("ours", "release"), 5
WORKS = {
    "cached": "the demo, with cached kernels",
    "extra": "the extra time of a first run",
    "finished": "the same command on a finished folder",
}
DEMO = ["breast-cancer"]
READMISSION = [
    str(DATA / "clinical" / "readmission.csv.gz"),
    "--target",
    "readmitted",
    "--group",
    "patient_nbr",
]


def run(folder: Path, side: str, data: list[str], out: str) -> float:
    source = ROOT / "src" if side == "ours" else folder / "src"
    environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(folder / "cache" / side)}
    command = [sys.executable, "-m", "tabxai", "run", *data, "--quiet", "--out", str(folder / side / out)]
    return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment))


def one_round(folder: Path) -> dict[tuple[str, str], float]:
    """The releases take turns, since the machine's speed drifts. Each round starts with no compiled kernel."""
    for path in (*SIDES, "cache"):
        shutil.rmtree(folder / path, ignore_errors=True)
    times = {}
    for side, work in [("ours", "first"), ("release", "first"), ("release", "cached"), ("ours", "cached")]:
        times[side, work] = run(folder, side, DEMO, work)
    times["ours", "no refits"] = run(folder, "ours", [*DEMO, "--refits", "0"], "no refits")
    for side in SIDES:
        times[side, "finished"] = run(folder, side, DEMO, "cached")
        times[side, "extra"] = times[side, "first"] - times[side, "cached"]
    return times


def say(work: str, ours: float, theirs: float) -> None:
    print(f"{work}: {ours / theirs:.2f} of the release's time; {ours:.1f} s and {theirs:.1f} s", flush=True)


def quality(folder: Path, out: str) -> None:
    tables = {side: pd.read_csv(folder / side / out / "performance.csv") for side in SIDES}
    scores = {side: table.set_index("model")[["auroc", "brier"]] for side, table in tables.items()}
    print(pd.concat(scores, axis=1).round(4).to_string(), flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unpack_release(folder, "7ca39f1")
        for source in (ROOT / "src", folder / "src"):
            compileall.compile_dir(source, quiet=1)  # as pip does
        rounds = pd.DataFrame([one_round(folder) for _ in range(ROUNDS)])
        print(rounds.T.round(1).to_string(), flush=True)
        times = rounds.median()
        for work, title in WORKS.items():
            say(title, *(times[side, work] for side in SIDES))
        print(
            f"refits add {times['ours', 'cached'] / times['ours', 'no refits'] - 1:.0%} to the demo",
            flush=True,
        )
        quality(folder, "cached")
        if "readmission" in sys.argv[1:]:
            say("readmission", *(run(folder, side, READMISSION, "large") for side in SIDES))
            quality(folder, "large")


if __name__ == "__main__":
    main()
