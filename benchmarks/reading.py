"""Reading 200,000 × 50 numbers in each usual form, beside pandas."""

import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tabxai
from benchmarks.harness import Side, compare

FORMS = {
    "three decimals": ({}, "%.3f"),
    "full precision": ({}, None),
    "decimal commas": ({"sep": ";", "decimal": ","}, "%.4f"),
    "decimal commas at full precision": ({"sep": ";", "decimal": ","}, None),
}
# The peak of a whole process, since tracemalloc does not see Arrow's memory.
PEAK = """
import sys, pandas, tabxai
{call}
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def agree(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
    # pandas' quick parser may miss the last bits.
    np.testing.assert_allclose(ours.to_numpy(), theirs.to_numpy(), rtol=1e-11)
    return "the same numbers"


def peak_of(call: str, path: Path) -> float:
    return int(subprocess.check_output([sys.executable, "-c", PEAK.format(call=call), str(path)])) / 1024


def main() -> None:
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    with suppress(KeyError):  # from release 3.1 on, pandas reads on several threads
        pd.set_option("mode.max_threads", 1)
    table = pd.DataFrame(np.random.default_rng(0).normal(50, 20, (200_000, 50))).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (dialect, digits) in FORMS.items():
            table.to_csv(path, index=False, float_format=digits, **dialect)
            ours = Side("tabxai", partial(tabxai.read_table, path))
            compare(
                name, ours, Side("pandas", partial(pd.read_csv, path, **dialect)), agree=agree, target=0.5
            )
            if sys.platform == "linux":
                calls = ("tabxai.read_table(sys.argv[1])", f"pandas.read_csv(sys.argv[1], **{dialect})")
                print(
                    "  the process peaks at {:.0f} MB, and with pandas at {:.0f} MB".format(
                        *(peak_of(call, path) for call in calls)
                    )
                )


if __name__ == "__main__":
    main()
