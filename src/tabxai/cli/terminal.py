"""Printing. Results go to standard output; progress and errors to standard error."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tabxai.core.errors import printable

_PIPED_WIDTH = 132


def console(*, stderr: bool = False) -> Console:
    """A console that prints users' text as it is, with no markup."""
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = max(made.width, _PIPED_WIDTH)
    return made


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def say(text: str = "", *, style: str = "") -> None:
    console().print(_text(text, style), soft_wrap=True)


def tell(text: str, *, style: str = "") -> None:
    """One line on standard error."""
    console(stderr=True).print(_text(text, style), soft_wrap=True)


def show_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> None:
    """A compact table. The first `left` columns are aligned left, the others right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(header):
        table.add_column(_text(name), justify="left" if position < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    say()
    say(title, style="bold")
    console().print(table)
