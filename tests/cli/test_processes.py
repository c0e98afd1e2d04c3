"""The other processes of `tabxai run`: when they start, and that they end."""

import subprocess
import sys
from contextlib import nullcontext

import pytest

from tabxai.cli.run import _head_start

BOTH = ["spare", "rehearsal"]


@pytest.mark.parametrize(
    ("cores", "in_file", "flags", "expected"),
    [
        (2, "", {}, BOTH),
        (1, "", {}, []),
        (8, "", {}, ["rehearsal"]),
        (8, "n_jobs = 2", {}, BOTH),
        (2, "n_jobs = -1", {}, BOTH),
        (2, "n_jobs = 1", {}, []),
        (2, "n_jobs = 1", {"n_jobs": 2}, BOTH),
        (2, "models = ['logistic']", {}, ["rehearsal"]),
    ],
)
def test_the_study_file_and_the_flags_decide_what_starts(
    cores, in_file, flags, expected, tmp_path, monkeypatch
):
    started, study = [], tmp_path / "study.toml"
    study.write_text(f"{in_file}\n[[datasets]]\ndata = 'breast-cancer'\n")
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    monkeypatch.setattr(
        "tabxai.core.spare_process.spare_process", lambda _: nullcontext(started.append("spare"))
    )
    monkeypatch.setattr(
        "tabxai.scoring.rehearsal.compiling_ahead", lambda: nullcontext(started.append("rehearsal"))
    )
    with _head_start(str(study), flags):
        assert started == expected


INTERRUPTED = """
import importlib, time
from joblib import Parallel, delayed
from tabxai.cli.run import stopping_cleanly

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
