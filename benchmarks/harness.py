"""Times ours and a peer in turn, in one run, after checking that their results agree."""

import io
import os
import statistics
import subprocess
import sys
import tarfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

ROOT, RELEASE = Path(__file__).resolve().parents[1], "7ca39f1"
DATA = Path(os.environ.get("TABXAI_SHARED", ROOT.parent / "shared")) / "data"


@dataclass(frozen=True)
class Side:
    """One contestant. `run` does `units` of the work (rows, say), so a slow peer may do a sample."""

    name: str
    run: Callable[[], Any]
    units: int = 1


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def command(arguments: list[str], **options: Any) -> Cost:
    """What a command of tabxai costs, as a process of its own. The memory is read as Linux counts it."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "tabxai", *arguments], stdout=subprocess.DEVNULL, **options
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"tabxai {' '.join(arguments)} failed."
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def unpack_release(folder: Path) -> None:
    """Put `src` and `benchmarks` of release 0.2.0, from the git history, into the folder."""
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", RELEASE, "src", "benchmarks"])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")


def seconds(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def peak_megabytes(run: Callable[[], Any]) -> float:
    """The peak of what Python, NumPy and numba allocate during the call."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def compare(
    work: str,
    ours: Side,
    peer: Side,
    *,
    agree: Callable[[Any, Any], str],
    target: float | None = None,
    rounds: int = 3,
) -> float:
    """Print and return how many times faster ours is per unit, on one thread, by the median of the rounds.

    `agree` gets both results, raises if they differ, and otherwise says how close they are. That first
    call of each side also compiles and warms up, and is not timed. With `rounds=0`, for a peer that takes
    minutes, the peer's first call is its one timing.
    """
    with threadpool_limits(1):
        our_result = ours.run()
        start = time.perf_counter()
        peer_result = peer.run()
        first_call = time.perf_counter() - start
        agreement = agree(our_result, peer_result)
        timings = [(seconds(ours.run), seconds(peer.run)) for _ in range(rounds)]
        timings = timings or [(seconds(ours.run), first_call)]
        memory = peak_megabytes(ours.run)
    our_time = statistics.median(mine for mine, _ in timings) / ours.units
    peer_time = statistics.median(theirs for _, theirs in timings) / peer.units
    ratio = peer_time / our_time
    verdict = "" if target is None else f" (target {target:g}×: {'met' if ratio >= target else 'MISSED'})"
    sample = f" on {peer.units} of {ours.units}" if peer.units != ours.units else ""
    print(
        f"{work}: {ratio:.1f}× {peer.name}{verdict}; ours {our_time * 1e3:.4g} ms, "
        f"peer {peer_time * 1e3:.4g} ms{sample}; peak {memory:.0f} MB; {agreement}",
        flush=True,
    )
    return ratio
