"""How long it takes to start, and what a first and a second run compile."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import seconds

COMMANDS = {
    "import sklearn.ensemble": ["-c", "import sklearn.ensemble"],
    "import tabxai": ["-c", "import tabxai"],
    "tabxai --help": ["-m", "tabxai", "--help"],
}
RUN = ["-m", "tabxai", "run", "breast-cancer", "--models", "rf", "--quiet", "--overwrite", "--out"]


def python(arguments: list[str], **environment: str) -> None:
    subprocess.run(
        [sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, env=os.environ | environment
    )


def main() -> None:
    rounds = [[seconds(partial(python, arguments)) for arguments in COMMANDS.values()] for _ in range(5)]
    peer, *ours = map(statistics.median, zip(*rounds, strict=True))
    for name, took in zip(list(COMMANDS)[1:], ours, strict=True):
        print(f"{name}: {took:.2f} s, {took / peer:.2f} of the {peer:.2f} s of import sklearn.ensemble")

    with tempfile.TemporaryDirectory() as folder:
        cache, found = Path(folder) / "cache", []
        for _ in range(2):
            took = seconds(partial(python, [*RUN, str(Path(folder) / "run")], NUMBA_CACHE_DIR=str(cache)))
            found.append((took, {(file, file.stat().st_mtime_ns) for file in cache.rglob("*.nbc")}))
    (first, compiled), (second, after) = found
    print(
        f"a forest's run on breast-cancer: first {first:.0f} s, compiling {len(compiled)} kernels; "
        f"second {second:.0f} s, compiling {len(after - compiled)}"
    )


if __name__ == "__main__":
    main()
