"""A report as plain data, which the writers turn into HTML, LaTeX or Word.

All text is plain text: only a writer knows markup, and it escapes everything.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Paragraph:
    text: str
    # A "gap" is a place that the authors must fill in.
    style: Literal["plain", "lead", "note", "warning", "code", "gap"] = "plain"
    title: str = ""  # set in bold before the text


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    numbered: bool = False


@dataclass(frozen=True, kw_only=True)
class Strip:
    """One line of a forest plot. Positions run from 0 to 1; NaN is not drawn."""

    mean: float
    interval: tuple[float, float]
    box: tuple[float, float]
    whiskers: tuple[float, float]
    chance: float
    colour: str


@dataclass(frozen=True)
class Cell:
    """A table's cell with formatting. Only the HTML page draws `colour`, `shade` and `bar`."""

    text: str
    detail: str = ""  # a second, smaller line
    strong: bool = False
    tone: Literal["", "muted", "bad"] = ""
    colour: str = ""  # of the bar, or else of a dot before the text
    shade: float | None = None  # −1 to 1, as in a heat map
    bar: float | None = None  # 0 to 1


@dataclass(frozen=True)
class ForestPlot:
    """A forest plot inside a table on the page: a strip for each row, under one axis."""

    strips: Sequence[Strip | None]
    ticks: Sequence[tuple[float, str]]


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]  # the last cell of a short row spans the rest
    left: int = 1  # the first `left` columns hold text, and the others numbers
    note: str = ""
    first_rows: int | None = None  # the page shows this many until the reader asks for all
    forest: ForestPlot | None = None
    on_paper: bool = True  # False where a figure says the same
    is_small: bool = False  # the page puts small tables side by side

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]


@dataclass(frozen=True)
class Panel:
    """One pair of axes. Sizes are in inches; the default width fits a phone and a journal's column."""

    draw: Callable[[Any], None]  # takes a matplotlib Axes
    height: float = 2.8
    width: float = 3.6


@dataclass(frozen=True)
class Figure:
    name: str  # for `plot` and for its file
    caption: str
    panels: Sequence[Panel]
    on_page: bool = True  # False where a table on the page draws the same


@dataclass(frozen=True)
class Bar:
    """A line of a card. `length` runs from −1 to 1; without one it is only text."""

    label: str
    value: str = ""
    length: float | None = None
    colour: str = ""


@dataclass(frozen=True, kw_only=True)
class Card:
    title: str
    subtitle: str = ""
    verdict: str = ""
    parts: Sequence[tuple[str, Sequence[Bar]]] = ()  # each under its heading, which may be empty
    note: str = ""
    colour: str = ""


@dataclass(frozen=True)
class Cards:
    cards: Sequence[Card]
    wide: bool = False


@dataclass(frozen=True)
class Tiles:
    """A few large numbers: each a label, a value and a detail."""

    tiles: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class People:
    """A risk as 100 figures, of which `count` stand out, with the sentence that says the same. Only the page draws it."""

    count: int
    text: str


@dataclass(frozen=True)
class Answers:
    """A few labels, each with its short statements. A statement's `detail` goes on in the same line."""

    entries: Sequence[tuple[str, Sequence[Cell]]]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    folded: bool = False  # the page shows only the title until the reader opens it


@dataclass(frozen=True)
class Choice:
    """Sections of which the page shows one at a time. Choices with the same label switch together."""

    label: str
    options: Sequence[Section]


Block = Paragraph | Bullets | Table | Figure | Cards | Tiles | People | Answers | Section | Choice


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]
    notice: str = ""  # says what patient data the document holds
    holds_rows: bool = False
    is_caution: bool = False  # whether the notice warns, although the page holds no rows
    is_card: bool = False  # laid out to be printed on one sheet
    prefix: str = ""  # before the numbers of tables and figures on paper, such as "S"


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    """Every block, nested ones too, in reading order."""
    for block in blocks:
        yield block
        if isinstance(block, Section | Choice):
            yield from walk(block.blocks if isinstance(block, Section) else block.options)


def figures_in(blocks: Sequence[Block]) -> list[Figure]:
    return [block for block in walk(blocks) if isinstance(block, Figure)]
