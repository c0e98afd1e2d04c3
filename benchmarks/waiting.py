"""How long a user waits for `tabxai run`, beside release 0.1.0 from the git history, and how good the results are.

`python -m benchmarks.waiting readmission` does the same for a default run on the readmission data.
"""

import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import DATA, seconds

ROOT, RELEASE = Path(__file__).resolve().parents[1], "2892dd6"
READMISSION = [
    str(DATA / "clinical" / "readmission.csv.gz"),
    "--target",
    "readmitted",
    "--group",
    "patient_nbr",
]


def run(folder: Path, side: str, data: list[str], out: str) -> float:
    source = ROOT / "src" if side == "ours" else folder / "src"
    environment = os.environ | {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(folder / f"cache-{side}")}
    command = [
        sys.executable,
        "-m",
        "tabxai",
        "run",
        *data,
        "--quiet",
        "--out",
        str(folder / f"{side}-{out}"),
    ]
    return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment))


def both(folder: Path, data: list[str], *outs: str) -> tuple[float, float]:
    rounds = [[run(folder, side, data, out) for side in ("ours", "release")] for out in outs]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return ours, theirs


def say(work: str, ours: float, theirs: float) -> None:
    print(f"{work}: {ours / theirs:.2f} of the release's time; {ours:.1f} s and {theirs:.1f} s", flush=True)


def quality(folder: Path, out: str) -> None:
    tables = {side: pd.read_csv(folder / f"{side}-{out}" / "performance.csv") for side in ("ours", "release")}
    scores = {side: table.set_index("model")[["auroc", "brier"]] for side, table in tables.items()}
    print(pd.concat(scores, axis=1).round(4).to_string(), flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, demo = Path(name), ["breast-cancer"]
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "src"])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        first, later = both(folder, demo, "0"), both(folder, demo, "1", "2")
        say("the demo, with cached kernels", *later)
        say("the extra time of a first run", first[0] - later[0], first[1] - later[1])
        say("the same command on a finished folder", *both(folder, demo, "1", "1", "1"))
        quality(folder, "1")
        shares = [
            run(folder, "ours", demo, f"with-{at}")
            / run(folder, "ours", [*demo, "--refits", "0"], f"without-{at}")
            for at in range(2)
        ]
        print(f"refits add {statistics.mean(shares) - 1:.0%} to the demo", flush=True)
        if "readmission" in sys.argv[1:]:
            say("readmission", *both(folder, READMISSION, "large"))
            quality(folder, "large")


if __name__ == "__main__":
    main()
