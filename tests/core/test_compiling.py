import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from rich import progress as bars
from rich.console import Console

from tabxai.kernels import jit
from tabxai.study.validation.progress import Progress

USE = """
from tabxai.kernels.ranks import top_union_spearman as kernel
from tabxai.metrics import consistency

print(consistency([[3, 2, 1]], [[6, 4, 2]])[0], sum(kernel.stats.cache_hits.values()))
"""
NOWHERE_TO_WRITE = """
import tempfile

def refuse(*arguments, **options):
    raise PermissionError

tempfile.TemporaryFile = refuse  # how numba finds out whether it may write to a folder
"""


def run(script, cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "NUMBA_DISABLE_JIT": "0"}
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()


@pytest.mark.slow
def test_a_second_process_compiles_nothing(tmp_path):
    assert [run(USE, tmp_path), run(USE, tmp_path)] == [["1.0", "0"], ["1.0", "1"]]


def test_a_change_in_one_file_reaches_the_kernels_that_call_it(tmp_path):
    shutil.copy(Path(jit.__file__), tmp_path / "jit.py")
    (tmp_path / "outer.py").write_text(
        "from jit import lean_kernel\nfrom inner import factor\n@lean_kernel\ndef scaled(x): return x * factor()"
    )
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from outer import scaled; print(scaled(2))"
    for factor in (3, 50):
        (tmp_path / "inner.py").write_text(
            f"from jit import lean_kernel\n@lean_kernel\ndef factor(): return {factor}"
        )
        assert run(script, tmp_path / "cache") == [str(2 * factor)]


@pytest.mark.slow
def test_kernels_work_where_nothing_can_be_written(tmp_path):
    assert run(NOWHERE_TO_WRITE + USE, tmp_path) == ["1.0", "0"]
    assert not list(tmp_path.rglob("*.nbc"))


WATCHED = """
import sys, time
from tabxai.metrics import consistency
from tabxai.study.validation import progress

sys.stderr, progress._SECONDS_BETWEEN_LINES = sys.stdout, 0.05
with progress.showing_progress(True) as shown, shown.step("Waiting"):
    consistency([[3, 2, 1]], [[6, 4, 2]])
    time.sleep(0.5)
"""


@pytest.mark.slow
def test_a_log_shows_that_a_step_is_alive_and_says_when_it_compiles(tmp_path):
    first, second = run(WATCHED, tmp_path), run(WATCHED, tmp_path)
    assert (first.count("Compiling"), second.count("Compiling")) == (1, 0) and "Waiting:" in second


def test_a_log_says_how_long_a_step_still_takes():
    log, clock = io.StringIO(), [0.0]
    shown = Progress(
        Console(file=log), bars.Progress(disable=True, get_time=lambda: clock[0], speed_estimate_period=600)
    )
    for done in shown.each("Training", range(10)):
        clock[0] += 30
        if done == 4:
            shown.say_where()
    assert re.fullmatch(r"Training: 40%, about [23] min left\n", log.getvalue())
