"""The other processes of `tabxai run`: they end with it."""

import subprocess
import sys

INTERRUPTED = """
import importlib, time
from joblib import Parallel, delayed
from tabxai.cli.launching import stopping_cleanly

def main():
    with stopping_cleanly():
        busy = Parallel(2, return_as="generator")(delayed(time.sleep)(seconds) for seconds in (0, 100, 100))
        next(busy)
        raise KeyboardInterrupt

app = importlib.import_module("tabxai.cli.app")
app.main = main
app.program()
"""


def test_ctrl_c_ends_the_workers_of_a_pool_with_one_line():
    # The pipe closes only when every process that shares it has ended.
    ended = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True, timeout=90)
    assert ended.returncode == 130
    assert (
        " ".join(ended.stderr.split())
        == "Stopped. What was finished is kept: the same command goes on from there."
    )
