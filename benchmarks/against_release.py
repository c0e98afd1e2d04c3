"""Our side of each benchmark that the last release had, beside that release's own side.

A ratio to a peer changes with the machine. This one says whether a change is ours.
`python -m benchmarks.against_release lime` does one script.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import DATA, ROOT, unpack_release

SCRIPTS = ("prediction", "tree_shap", "lime", "kernel_shap", "anchors", "counterfactual", "ofee")
FEWEST_ROUNDS, FEWEST_SECONDS = 5, 4

# Runs a script, but each comparison names its work, and then times our side whenever it is asked to.
_SERVER = """
import runpy, sys
from threadpoolctl import threadpool_limits
from benchmarks import harness

def serve(work, ours, peer, **_):
    if peer.name.startswith("0.1.0"):  # no longer compared
        return
    print(f"@{work}", flush=True)
    with threadpool_limits(1):
        while input() == "time":
            print(f"@{harness.seconds(ours.run) / ours.units}", flush=True)

harness.compare = serve
runpy.run_module(f"benchmarks.{sys.argv.pop()}", run_name="__main__")
"""


class Server:
    def __init__(self, process: subprocess.Popen) -> None:
        self.process, self._orders = process, process.stdin
        self.answers = (line[1:].strip() for line in process.stdout if line.startswith("@"))

    def time(self) -> float:
        print("time", file=self._orders, flush=True)
        return float(next(self.answers))

    def go_on(self) -> None:
        print("next", file=self._orders, flush=True)


@contextmanager
def serving(root: Path, script: str) -> Iterator[Server]:
    places = {"PYTHONPATH": root / "src", "TABXAI_SHARED": DATA.parent, "GIT_DIR": ROOT / ".git"}
    environment = os.environ | {name: str(place) for name, place in places.items()}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(
        [sys.executable, "-c", _SERVER, script], cwd=root, env=environment, **pipes
    ) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


def shares(ours: Server, release: Server) -> list[float]:
    """Round by round, our time as a share of the release's. The first round compiles."""
    ours.time(), release.time()
    found, end = [], time.perf_counter() + FEWEST_SECONDS
    while len(found) < FEWEST_ROUNDS or time.perf_counter() < end:
        found.append(ours.time() / release.time())
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        unpack_release(Path(folder))
        for script in sys.argv[1:] or SCRIPTS:
            with serving(ROOT, script) as ours, serving(Path(folder), script) as release:
                for at, work in enumerate(release.answers):
                    if at:
                        ours.go_on()
                    while next(ours.answers) != work:  # work that the release did not have
                        ours.go_on()
                    low, middle, high = statistics.quantiles(shares(ours, release), method="inclusive")
                    print(
                        f"{work}: {middle:.2f} of the release's time (quartiles {low:.2f} and {high:.2f})",
                        flush=True,
                    )
                    release.go_on()
                assert release.process.wait() == 0, f"The release's {script} failed."


if __name__ == "__main__":
    main()
