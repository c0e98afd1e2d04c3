"""How long it takes to start."""

import statistics
import subprocess
import sys
from functools import partial

from benchmarks.harness import seconds

COMMANDS = {
    "import sklearn.ensemble": ["-c", "import sklearn.ensemble"],
    "import tabxai": ["-c", "import tabxai"],
    "tabxai --help": ["-m", "tabxai", "--help"],
}


def python(arguments: list[str]) -> None:
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    rounds = [[seconds(partial(python, arguments)) for arguments in COMMANDS.values()] for _ in range(5)]
    peer, *ours = map(statistics.median, zip(*rounds, strict=True))
    for name, took in zip(list(COMMANDS)[1:], ours, strict=True):
        print(f"{name}: {took:.2f} s, {took / peer:.2f} of the {peer:.2f} s of import sklearn.ensemble")


if __name__ == "__main__":
    main()
