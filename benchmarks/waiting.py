"""How long a user waits for `tabxai run`, beside release 0.1.0 from the git history, and how good the results are.

`python -m benchmarks.waiting readmission` does the same for a default run on the readmission data.
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.harness import DATA, ROOT, seconds, unpack_release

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
        str(folder / out),
    ]
    return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment))


def in_turn(folder: Path, commands: list[tuple[str, list[str]]], *outs: str) -> list[float]:
    """Each command's median time. They take turns, since the machine's speed drifts."""
    rounds = [
        [run(folder, side, data, f"{at}-{out}") for at, (side, data) in enumerate(commands)] for out in outs
    ]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def both(folder: Path, data: list[str], *outs: str) -> list[float]:
    return in_turn(folder, [("ours", data), ("release", data)], *outs)


def say(work: str, ours: float, theirs: float) -> None:
    print(f"{work}: {ours / theirs:.2f} of the release's time; {ours:.1f} s and {theirs:.1f} s", flush=True)


def quality(folder: Path, out: str) -> None:
    tables = {
        side: pd.read_csv(folder / f"{at}-{out}" / "performance.csv")
        for at, side in enumerate(("ours", "release"))
    }
    scores = {side: table.set_index("model")[["auroc", "brier"]] for side, table in tables.items()}
    print(pd.concat(scores, axis=1).round(4).to_string(), flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, demo = Path(name), ["breast-cancer"]
        unpack_release(folder)
        for source in (ROOT / "src", folder / "src"):
            compileall.compile_dir(source, quiet=1)  # as pip does
        first = both(folder, demo, "first")
        commands = [("ours", demo), ("release", demo), ("ours", [*demo, "--refits", "0"])]
        ours, theirs, without = in_turn(folder, commands, *"12345")
        say("the demo, with cached kernels", ours, theirs)
        print(f"refits add {ours / without - 1:.0%} to the demo", flush=True)
        say("the extra time of a first run", first[0] - ours, first[1] - theirs)
        say("the same command on a finished folder", *both(folder, demo, "1", "1", "1"))
        quality(folder, "1")
        if "readmission" in sys.argv[1:]:
            say("readmission", *both(folder, READMISSION, "large"))
            quality(folder, "large")


if __name__ == "__main__":
    main()
