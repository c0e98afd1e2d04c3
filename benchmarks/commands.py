"""Time and peak memory of each command at its defaults, with ten times the rows and with ten times the columns.

`python -m benchmarks.commands simplify select` runs only those. Each is a process of its own, timed once,
so run `make demo` first, which compiles the kernels.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import command

SIZES = {"base": (5_000, 12), "10× rows": (50_000, 12), "10× columns": (5_000, 120)}
CLASSES = "table.csv --target outcome --drop years,event,site"
TIMES = "table.csv --target event --duration years --horizon 2 --drop outcome,site"
COMMANDS = {
    "inspect": f"inspect {CLASSES}",
    "run": f"run {CLASSES} --save-model --out run",
    "report": "report run --manuscript",
    "explain": "explain run table.csv --model spline --out explained",
    "validate": "validate table.csv --target outcome --drop years,event --sites site --model run:spline --out checked",
    "survival": f"run {TIMES} --models cox,spline,xgb --out survival",
    "simplify": f"simplify {CLASSES} --out small",
    "select": f"select {CLASSES} --out selected",
}


def simulated(n_rows: int, n_columns: int) -> pd.DataFrame:
    """The same few features matter at every size."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(n_rows, n_columns)).round(3)).add_prefix("x")
    score = X["x0"] + X["x1"] * X["x2"] / 2 + X["x3"] ** 2 / 3 - X["x4"] / 2 - 1.5
    happens, ends = random.exponential(np.exp(-score)), random.uniform(0.5, 6, n_rows)
    return X.assign(
        outcome=(score + random.logistic(size=n_rows) > 0) * 1,
        years=np.minimum(happens, ends).round(3) + 0.001,
        event=(happens < ends) * 1,
        site=random.choice(list("ABCDEFGH"), n_rows),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folders = {size: Path(name, str(at)) for at, size in enumerate(SIZES)}
        for size, folder in folders.items():
            folder.mkdir()
            simulated(*SIZES[size]).to_csv(folder / "table.csv", index=False)
        for title in sys.argv[1:] or COMMANDS:
            base, *larger = (command(COMMANDS[title].split(), cwd=folder) for folder in folders.values())
            growth = [
                f"{size}: {cost.cpu / base.cpu:.1f}× the CPU time, {cost.megabytes / base.megabytes:.1f}× the memory"
                for size, cost in zip(list(SIZES)[1:], larger, strict=True)
            ]
            print(
                f"{title}, from {base.cpu:.0f} s and {base.megabytes:.0f} MB. {'; '.join(growth)}", flush=True
            )


if __name__ == "__main__":
    main()
