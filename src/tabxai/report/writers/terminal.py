"""Blocks as text in a terminal. Results go to standard output; progress and errors to standard error."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from tabxai.core.errors import printable
from tabxai.report.document import Answers, Block, Bullets, Cell, Paragraph, Section, Table, walk

_PIPED_WIDTH, _TEXT_WIDTH = 132, 110
_INDENT = "  "
_STYLES = {"lead": "bold", "warning": "yellow"}


def console(*, stderr: bool = False) -> Console:
    """A console that prints users' text as it is, with no markup."""
    plain = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not plain.is_terminal:
        plain.width = max(plain.width, _PIPED_WIDTH)
    return plain


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def say(text: str = "", *, style: str = "") -> None:
    console().print(_text(text, style), soft_wrap=True)


def tell(text: str, *, style: str = "") -> None:
    """One line on standard error."""
    console(stderr=True).print(_text(text, style), soft_wrap=True)


def show(blocks: Sequence[Block]) -> None:
    """Print sections, paragraphs, bullets and tables."""
    for block in walk(blocks):
        if isinstance(block, Section):
            say()
            if block.title:
                say(block.title, style="bold")
        elif isinstance(block, Paragraph):
            indent = "  " if block.style == "note" else ""
            say(indent + f"{block.title} {block.text}".strip(), style=_STYLES.get(block.style, ""))
        elif isinstance(block, Bullets):
            for item in block.items:
                say(f"- {item}")
        elif isinstance(block, Table):
            _show_table(block)
        elif isinstance(block, Answers):
            _show_answers(block)


def _show_answers(answers: Answers) -> None:
    """Each answer runs on from its question. A cell's detail is never broken, so that a command can be copied."""
    width = min(console().width, _TEXT_WIDTH)
    for question, cells in answers.entries:
        lines: list[str] = []
        for cell in cells:
            lines += textwrap.wrap(
                printable(cell.text if lines else f"{question} {cell.text}"),
                width,
                initial_indent=_INDENT if lines else "",
                subsequent_indent=_INDENT,
                break_on_hyphens=False,
            )
            if len(lines[-1]) + len(cell.detail) < width:
                lines[-1] = f"{lines[-1]} {printable(cell.detail)}".rstrip()
            elif cell.detail:
                lines.append(2 * _INDENT + printable(cell.detail))
        text = Text("\n".join(lines))
        text.stylize("bold", 0, len(question))
        console().print(text, soft_wrap=True)


def show_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str | Cell]], *, left: int = 1
) -> None:
    _show_table(Table(title, header, list(rows), left))


def _show_table(table: Table) -> None:
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(table.header):
        grid.add_column(_text(name), justify="left" if position < table.left else "right", overflow="fold")
    lines = _fitted_lines(table)
    for line in lines[: table.first_rows]:
        grid.add_row(*map(_text, line))
    say()
    say(table.caption, style="bold")
    console().print(grid)
    if table.first_rows is not None and len(lines) > table.first_rows:
        say(f"... and {len(lines) - table.first_rows} more")
    if table.note:
        say(table.note)


def _fitted_lines(table: Table) -> list[list[str]]:
    """Details stand in brackets, in as many columns from the left as the terminal has room for."""

    def text(cell: Cell, position: int, n_detailed: int) -> str:
        words = f"{cell.text} ({cell.detail})" if cell.detail and position < n_detailed else cell.text
        return words if position < table.left else words.replace("−", "-")  # so that a number can be copied

    for n_detailed in range(len(table.header), table.left - 1, -1):
        lines = [[text(cell, index, n_detailed) for index, cell in enumerate(row)] for row in table.cells]
        columns = zip_longest(table.header, *lines, fillvalue="")
        if sum(2 + max(map(len, "\n".join(column).split("\n"))) for column in columns) <= console().width:
            break
    return lines
