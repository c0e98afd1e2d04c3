"""Time and peak memory of a default run on 500 rows of 5,000 columns, timed once. Run `make demo` first."""

import tempfile
from pathlib import Path

from benchmarks.commands import CLASSES, simulated
from benchmarks.harness import command


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        simulated(500, 5_000).to_csv(Path(folder, "table.csv"), index=False)
        cost = command(f"run {CLASSES} --out run".split(), cwd=folder)
    print(f"{cost.wall / 60:.0f} min, {cost.cpu / 60:.0f} min of CPU time, and {cost.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
