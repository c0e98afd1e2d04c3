"""Our `spline` study with 200 bootstrap samples beside `rms::validate`, whose corrected figures are the oracle.

It needs `Rscript` on the path with the package rms, which conda-forge has as `r-rms`.
"""

import io
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd

import tabxai
from benchmarks.validation import MODELS_ONLY, gusto

SAMPLES, ROUNDS, SIZES = 200, 3, (1_000, 10_000)
FORMULAS = {
    "logistic": "age + sysbp + pulse",
    "spline": "rcs(age, 4) + rcs(sysbp, 4) + rcs(pulse, 4)",
}
# R times itself, so that neither side pays for starting.
_SCRIPT = """
suppressMessages(library(rms)); set.seed(0)
patients <- read.csv("{file}", stringsAsFactors = TRUE)
formula <- day30 ~ tx + Killip + pmi + miloc + {terms}
took <- system.time(v <- validate(lrm(formula, patients, x = TRUE, y = TRUE), B = {samples}))
auroc <- v["Dxy", c("index.orig", "index.corrected")] / 2 + 0.5
write.csv(data.frame(seconds = took[["elapsed"]], apparent = auroc[[1]], auroc = auroc[[2]],
    brier = v["B", "index.corrected"], calibration_slope = v["Slope", "index.corrected"]), row.names = FALSE)
"""


def by_rms(file: Path, model: str) -> pd.Series:
    script = _SCRIPT.format(file=file, terms=FORMULAS[model], samples=SAMPLES)
    printed = subprocess.check_output(["Rscript", "-e", script], text=True)
    return pd.read_csv(io.StringIO(printed[printed.index('"seconds"') :])).iloc[0]


def by_tabxai(file: Path, model: str) -> pd.Series:
    """The whole study: it also reads the file, cross-validates and checks."""
    start = time.perf_counter()
    results = tabxai.evaluate(file, target="day30", models=model, bootstrap=SAMPLES, n_jobs=1, **MODELS_ONLY)
    seconds, figures = time.perf_counter() - start, results.table("optimism").set_index("measure")
    return pd.Series(
        {"seconds": seconds, "apparent": figures.loc["auroc", "apparent"], **figures["corrected"]}
    )


def main() -> None:
    if not shutil.which("Rscript"):
        sys.exit("Skipped: Rscript is not on the path.")
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    table = gusto().replace({"Killip": {"IV": "III"}})  # rms drops a sample that lacks a level
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "gusto.csv"
        for n_rows in SIZES:
            table.sample(n_rows, random_state=0).to_csv(file, index=False)
            for model, n_rounds in (("logistic", 1), ("spline", ROUNDS)):
                rounds = [(by_tabxai(file, model), by_rms(file, model)) for _ in range(n_rounds)]
                ours, theirs = rounds[0]
                print(pd.DataFrame({"tabxai": ours, "rms": theirs}).loc[theirs.index[1:]].round(4))
                # Our penalties matter less as the events grow, and the two then fit nearly one model.
                assert n_rows < max(SIZES) or abs(ours["auroc"] - theirs["auroc"]) < 0.005
                mine, peer = (statistics.median(one[at]["seconds"] for one in rounds) for at in (0, 1))
                print(
                    f"{model}, {n_rows:,} rows: {peer / mine:.1f}× rms (target 3×); {mine:.1f} s and {peer:.1f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main()
