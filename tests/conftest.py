import gc
import os

# Two test workers share the machine; libraries that start a thread per core would only slow each other.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

gc.set_threshold(100_000)  # as the command does: scanning the libraries' objects takes much of the time

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from tests.support import SHARED  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _no_needless_waits():
    """Over hundreds of small runs, these two take a minute. Commands in a process of their own keep both."""
    from tabxai.study.validation import workers

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda file: None)
        patch.setattr(workers, "_one_thread_each", lambda: None)  # OMP_NUM_THREADS has done it
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which is not part of the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the data folder is absent: see docs/test-data.md")
    return SHARED


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process and gives its exit code, output and error output."""
    from tabxai.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return (stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def paper_results(shared):
    """The folder of the benchmark paper's tables and per-row outputs."""
    if not (shared / "published").is_dir():
        pytest.skip("the paper's results are absent: see docs/test-data.md")
    return shared / "published"


@pytest.fixture(scope="module")
def blank_figures():
    """Drawing is a third of a small run's time. Tests that are not about the page leave its figures empty."""
    from tabxai.report.writers import images

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(images, "inline_svg", lambda panel, salt: "<svg></svg>")
        yield


def _quick_fits():
    """For tests that judge no figure: folds are not repeated, forests are small, and bootstrap samples few.

    With so few samples, bootstrap intervals are the normal ones of a large table.
    """
    from tabxai.data import resampling
    from tabxai.models.learners import forest
    from tabxai.study.validation import predictions

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resampling, "_MOST_REPEATS", 1)
        patch.setattr(forest, "_TREES", 30)
        patch.setattr(predictions, "_MANY_ROWS", 0)
        yield


quick_fits = pytest.fixture(_quick_fits, scope="module", name="quick_fits")
quick_fits_here = pytest.fixture(_quick_fits, name="quick_fits_here")
