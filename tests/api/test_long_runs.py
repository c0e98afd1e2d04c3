"""Runs that are killed, interrupted, out of disk, or on a cluster that loses a worker."""

import errno
import os
import random
import signal
import subprocess
import sys
import threading
import time
import warnings

import pytest

import tabxai
from tests.support import features_only, quick

OPTIONS = {
    "models": "rf,xgb",
    "explainers": "lime,shap,anchors,random",
    "folds": 2,
    "rows": 24,
    "chunk_size": 4,
    "refits": 4,
}

pytestmark = pytest.mark.usefixtures("blank_figures")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    file = tmp_path_factory.mktemp("data") / "table.csv"
    features_only().to_csv(file, index=False)
    return file


@pytest.fixture(scope="module")
def unbroken(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    quick(table, out=folder, **OPTIONS)
    return (folder / "summary.csv").read_bytes()


def pieces(folder):
    return sorted((folder / "work").glob("*.piece"))


def start(table, folder):
    flags = [word for name, value in OPTIONS.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    command = [
        sys.executable,
        "-m",
        "tabxai",
        "run",
        str(table),
        "--target",
        "outcome",
        "--out",
        str(folder),
        *flags,
    ]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def wait_for(folder, count, is_running):
    while len(pieces(folder)) < count:
        assert is_running()
        time.sleep(0.002)


@pytest.mark.slow
def test_a_run_that_is_killed_gives_the_same_bytes(table, unbroken, tmp_path):
    draws = random.Random(0)
    for _ in range(3):
        with start(table, tmp_path) as process:
            wait_for(
                tmp_path,
                len(pieces(tmp_path)) + draws.randint(1, 20),
                lambda process=process: process.poll() is None,
            )
            time.sleep(draws.random() / 100)
            process.kill()
        with pytest.raises(tabxai.InputError, match="not finished"):
            tabxai.load(tmp_path)
    with start(table, tmp_path) as process:
        assert "Going on" in process.communicate()[1]
    assert process.returncode == 0
    assert (tmp_path / "summary.csv").read_bytes() == unbroken


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="it sends SIGINT")
def test_ctrl_c_says_how_to_go_on(table, tmp_path):
    # A parent that ignores SIGINT, as a background job does, would pass that on.
    earlier = (
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if threading.current_thread() is threading.main_thread()
        else None
    )
    with start(table, tmp_path) as process:
        if earlier is not None:
            signal.signal(signal.SIGINT, earlier)
        wait_for(tmp_path, 4, lambda: process.poll() is None)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == 130
    assert "same command" in said and "Traceback" not in said


@pytest.mark.usefixtures("quick_fits_here")
def test_after_a_full_disk_only_missing_and_damaged_pieces_are_computed(table, tmp_path, monkeypatch):
    options = OPTIONS | {"explainers": "shap,random", "refits": 0}

    def sync(_):
        if len(pieces(tmp_path)) >= 20:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(tabxai.InputError, match="No space left"):
        patch.setattr(os, "fsync", sync)
        quick(table, out=tmp_path, **options)
    *_, cut, edited, swapped, other = stored = sorted(pieces(tmp_path), key=os.path.getmtime)
    cut.write_bytes(cut.read_bytes()[:100])
    edited.write_bytes(edited.read_bytes().replace(b"\0\0\0\0", b"\0\0\0\1", 1))
    swapped.write_bytes(other.read_bytes())

    before = {file: file.stat().st_ino for file in stored}
    resumed = quick(table, out=tmp_path, **options)
    rewritten = {file for file in stored if file.stat().st_ino != before[file]}
    # The other passes of a chunk are found through its first, so they may be made again with it.
    assert {cut, edited, swapped} <= rewritten and len(rewritten) <= 9
    assert resumed.summary.equals(quick(table, **options).summary)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(table, unbroken, tmp_path):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = client.run(os.getpid)
        running = threading.Thread(
            target=quick,
            args=[table],
            kwargs={"out": tmp_path, "scheduler": cluster.scheduler_address, **OPTIONS},
        )
        running.start()
        wait_for(tmp_path, 12, running.is_alive)
        os.kill(next(iter(workers.values())), signal.SIGKILL)
        stored_at_the_loss = len(pieces(tmp_path))
        running.join()
        assert set(client.run(os.getpid).values()) != set(workers.values())
    assert 12 <= stored_at_the_loss < len(pieces(tmp_path)) / 2
    assert (tmp_path / "summary.csv").read_bytes() == unbroken


def test_the_model_does_not_travel_in_the_task_graph(tmp_path):
    distributed = pytest.importorskip("distributed")
    import dask

    with (
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "100kB"}),
        distributed.Client(
            processes=False, n_workers=1, protocol="tcp", host="127.0.0.1", dashboard_address=None
        ) as client,
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        assert quick(scheduler=client, metrics="simplicity").summary["status"].eq("measured").all()
    assert [entry.message for entry in caught if "large graph" in str(entry.message)] == []
