"""The other processes of `tabxai run`: they end with it."""

import subprocess
import sys

import pytest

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


TRAINING = """
import sys, time, warnings
import numpy as np, pandas as pd, tabxai
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

def endless(*arguments, **options):
    print("training", flush=True)
    time.sleep(300)

if sys.argv[1] == "ebm":
    import joblib
    joblib.parallel.BatchedCalls.__reduce__ = lambda self: (lambda: endless, ())  # every task of a worker
    models = "ebm"
else:
    scoring = lambda model, X, y: endless() if hasattr(model, "coef_") else 0
    models = {"mine": GridSearchCV(LogisticRegression(), {"C": [1, 2]}, scoring=scoring, n_jobs=2)}
table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 9))).add_prefix("x")
table["y"] = table["x0"] + table.pop("x8") > 0
warnings.simplefilter("ignore")
tabxai.evaluate(table[:150], test=table[150:], target="y", models=models, explainers="shap", refits=0, n_jobs=2)
"""


@pytest.mark.parametrize("model", ["ebm", "search"])
@pytest.mark.slow
def test_no_process_outlives_a_killed_run(model):
    psutil = pytest.importorskip("psutil")
    with subprocess.Popen([sys.executable, "-c", TRAINING, model], stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline().startswith("training")
        children = psutil.Process(run.pid).children(recursive=True)
        run.kill()
        try:
            run.communicate(timeout=30)  # the pipe closes only when every process that shares it has ended
        finally:
            for child in psutil.wait_procs(children, timeout=0)[1]:
                child.kill()
    assert children or model == "search"


AT_ONCE = """
import multiprocessing, time
from concurrent.futures import ThreadPoolExecutor

pipe = multiprocessing.Pipe
multiprocessing.Pipe = lambda duplex: time.sleep(0.1) or pipe(duplex)
from tabxai.models.processes import ending_with_us

with ThreadPoolExecutor(2) as threads:
    pools = list(threads.map(lambda _: ending_with_us(), range(2)))
print([options["initargs"][0].poll() for options in pools])
"""


def test_pools_that_start_at_once_keep_their_workers():
    """A worker ends as soon as its end of the pipe can be read."""
    ended = subprocess.run([sys.executable, "-c", AT_ONCE], capture_output=True, text=True, timeout=90)
    assert ended.stdout.strip() == "[False, False]"
