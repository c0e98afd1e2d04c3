"""The second process that `tabxai run` starts early."""

import os
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tabxai.core import spare_process as module
from tabxai.core.spare_process import in_spare_process, spare_process


def test_calls_run_in_one_other_process_while_it_lasts():
    assert in_spare_process(os.getpid) is None
    with spare_process("json"):
        first, second = in_spare_process(os.getpid), in_spare_process(os.getpid)
    assert first == second and first not in (None, os.getpid())
    assert in_spare_process(os.getpid) is None


def test_warnings_come_back_and_printed_text_does_not():
    with spare_process("json"):
        with pytest.warns(UserWarning, match="few rows"):
            in_spare_process(partial(warnings.warn, "few rows"))
        assert in_spare_process(partial(os.write, 1, b"noise")) == 5


@pytest.mark.parametrize("greeting", ["Welcome\n", "Loading modules", "Be kind\nto the cluster\n"])
def test_what_python_prints_at_its_start_is_no_answer(greeting, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(f"print({greeting!r}, end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with spare_process("json"):
        assert [in_spare_process(partial(int, text)) for text in "12"] == [1, 2]


@pytest.mark.parametrize("library", ["json", "no_such_library"])
def test_a_failure_leaves_the_call_to_the_caller(library, capfd):
    with spare_process(library):
        assert in_spare_process(partial(int, "one")) is None
        assert in_spare_process(partial(len, bytes(1_000_000))) is None
    assert capfd.readouterr() == ("", "")


def test_a_busy_process_is_not_waited_for():
    with spare_process("json"), ThreadPoolExecutor(1) as pool, module._in_use:
        assert pool.submit(in_spare_process, os.getpid).result(timeout=60) is None


def test_it_ends_when_its_parent_is_gone_and_its_answer_is_unread():
    command = [sys.executable, "-P", module.__file__, "json"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        process.stdout.close()
        process.stdin.write(pickle.dumps(partial(bytes, 1_000_000)))
        process.stdin.close()
        assert process.wait(timeout=60) == 1
