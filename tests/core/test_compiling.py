import os
import subprocess
import sys

import pytest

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


def test_a_second_process_compiles_nothing(tmp_path):
    assert [run(USE, tmp_path), run(USE, tmp_path)] == [["1.0", "0"], ["1.0", "1"]]


def test_kernels_work_where_nothing_can_be_written(tmp_path):
    assert run(NOWHERE_TO_WRITE + USE, tmp_path) == ["1.0", "0"]
    assert not list(tmp_path.rglob("*.nbc"))


WATCHED = """
import sys, time
from tabxai.metrics import consistency
from tabxai.study.execution import progress

sys.stderr, progress._SECONDS_BETWEEN_LINES = sys.stdout, 0.05
with progress.showing_progress(True) as shown, shown.step("Waiting"):
    consistency([[3, 2, 1]], [[6, 4, 2]])
    time.sleep(0.5)
"""


def test_a_log_shows_that_a_step_is_alive_and_says_when_it_compiles(tmp_path):
    first, second = run(WATCHED, tmp_path), run(WATCHED, tmp_path)
    assert (first.count("Compiling"), second.count("Compiling")) == (1, 0) and "Waiting:" in second


AHEAD = """
import subprocess
from tabxai.metrics import consistency
from tabxai.scoring.rehearsal import compiling_ahead

started = []

class Recorded(subprocess.Popen):
    def __init__(self, command, **options):
        super().__init__(command, **options)
        started.extend([self] * ("tabxai.scoring.rehearsal" in command))

subprocess.Popen = Recorded
with compiling_ahead():
    consistency([[3, 2, 1]], [[6, 4, 2]])
print(len(started), sum(process.returncode is None for process in started))
"""


def test_only_a_first_run_starts_a_rehearsal_and_it_ends_with_the_run(tmp_path):
    assert [run(AHEAD, tmp_path), run(AHEAD, tmp_path)] == [["1", "0"], ["0", "0"]]


def test_with_no_cache_nothing_is_rehearsed_or_promised(tmp_path):
    shown = (
        "from tabxai.study.execution.progress import showing_progress\nimport sys\nsys.stderr = sys.stdout\n"
    )
    script = AHEAD.replace(
        "with compiling_ahead():", f"{shown}with compiling_ahead(), showing_progress(True):"
    )
    said = run(NOWHERE_TO_WRITE + script, tmp_path)
    assert said[-2:] == ["0", "0"] and "NUMBA_CACHE_DIR" in said and "skip" not in said


@pytest.mark.slow
def test_the_rehearsal_compiles_what_the_demo_needs_after_training_and_nothing_else(tmp_path):
    def compiled(cache):
        return sorted(path.name.split("-")[0] for path in cache.rglob("*.nbc"))

    demo = "import tabxai; tabxai.evaluate('breast-cancer')"
    ahead, alone = tmp_path / "ahead", tmp_path / "alone"
    run("from tabxai.scoring.rehearsal import rehearse; rehearse()", ahead)
    rehearsed = compiled(ahead)
    run(demo, ahead)
    run(demo, alone)
    assert compiled(ahead) == compiled(alone)
    assert {name.split(".")[0] for name in compiled(alone) if name not in rehearsed} == {"boosting"}
    # The cache has no lock. With one form of each kernel, two processes can only write the same thing.
    assert len(set(compiled(alone))) == len(compiled(alone))
