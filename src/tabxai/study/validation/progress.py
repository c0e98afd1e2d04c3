"""Progress on standard error: bars in a terminal or notebook, plain lines in a log."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich import progress as bars
from rich.console import Console

from tabxai.core.errors import printable
from tabxai.kernels.jit import on_first_compile

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 10


class Progress:
    """Counts the work of named steps. It may be called from any thread."""

    def __init__(self, console: Console | None = None, display: bars.Progress | None = None) -> None:
        self._console = console
        self._display = display or bars.Progress(disable=True)
        self._steps: dict[str, bars.TaskID] = {}

    def say(self, text: str) -> None:
        if self._console is not None:
            self._console.print(printable(text), soft_wrap=True)

    def add(self, step: str, amount: float) -> None:
        """Announce work, or more of it."""
        if step not in self._steps:
            self._steps[step] = self._display.add_task(step, total=0, start=False)
        self._display.update(self._steps[step], total=(self._task(step).total or 0) + amount)

    def advance(self, step: str, amount: float = 0) -> None:
        self._display.start_task(self._steps[step])
        self._display.advance(self._steps[step], amount)

    def say_where(self) -> None:
        """One line about the steps that are under way."""
        running = [task for task in self._display.tasks if task.started and not task.finished]
        self.say("; ".join(map(_where, running)) or "Working")

    @contextmanager
    def step(self, step: str) -> Iterator[None]:
        """Work that is done in one go."""
        self.add(step, 1)
        self.advance(step)
        yield
        self.advance(step, 1)

    def each(self, step: str, items: Sequence[T]) -> Iterator[T]:
        """Work that is done item by item."""
        self.add(step, len(items))
        self.advance(step)
        for item in items:
            yield item
            self.advance(step, 1)

    def _task(self, step: str) -> bars.Task:
        return self._display.tasks[self._steps[step]]


def _where(task: bars.Task) -> str:
    text, seconds = f"{task.description}: {task.percentage:.0f}%", task.time_remaining
    if not seconds:  # no piece of it has ended yet
        return text
    return f"{text}, about {f'{seconds / 60:.0f} min' if seconds > 90 else f'{seconds:.0f} s'} left"


@contextmanager
def showing_progress(show: bool | None) -> Iterator[Progress]:
    """Show progress if `show` is true, or if it is None and the output is a terminal or notebook."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    is_watched = console.is_terminal or console.is_jupyter
    if show is False or (show is None and not is_watched):
        yield Progress()
        return
    display = bars.Progress(
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("so far,"),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
        console=console,
        transient=True,
        disable=not is_watched,
        refresh_per_second=4,
        speed_estimate_period=600,
    )
    progress = Progress(console, display)

    def say_compiling(has_cache: bool) -> None:
        later = (
            "Later runs skip this." if has_cache else "To keep it, set NUMBA_CACHE_DIR to a writable folder."
        )
        progress.say(f"Compiling the fast code for this machine. {later}")

    with display if is_watched else _logging(progress), on_first_compile(say_compiling):
        yield progress


@contextmanager
def _logging(progress: Progress) -> Iterator[None]:
    """Print a line at intervals, since a log has no spinner to show that a long step is alive."""
    has_ended = threading.Event()

    def keep_saying() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_LINES):
            progress.say_where()

    threading.Thread(target=keep_saying, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


class StepShare:
    """Announces one piece of work, and turns "this share is done", from any thread, into steps of the progress bar."""

    def __init__(self, progress: Progress, step: str, cost: int) -> None:
        self._progress, self._step, self._cost = progress, step, cost
        self._done = 0.0
        progress.add(step, cost)
        self._lock = threading.Lock()

    def __call__(self, share: float) -> None:
        share = round(share * 1024) / 1024  # so that the steps add up exactly
        with self._lock:
            gained, self._done = max(0.0, share - self._done), max(share, self._done)
        self._progress.advance(self._step, gained * self._cost)
