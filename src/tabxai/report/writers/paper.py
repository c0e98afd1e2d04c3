"""What LaTeX and Word share: paper has no cards, tiles or menus, so those become tables and headings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from tabxai.report.document import (
    Answers,
    Bar,
    Block,
    Bullets,
    Card,
    Cards,
    Choice,
    Paragraph,
    Section,
    Table,
    Tiles,
)

MOST_COLUMNS = 7
_LINE, _WIDEST, _LONGEST_WORD, _PADDING = 92, 34, 16, 3  # letters


def flattened(blocks: Sequence[Block], level: int = 0) -> Iterator[tuple[int, Block]]:
    """Headings (as sections), paragraphs, bullets, tables and figures, each with its depth."""
    for block in blocks:
        if isinstance(block, Section):
            yield level, block
            yield from flattened(block.blocks, level + 1)
        elif isinstance(block, Choice):
            yield from flattened(block.options, level)
        elif isinstance(block, Tiles):
            yield (
                level,
                Bullets(
                    [
                        f"{label}: {value}" + (f" ({detail})" if detail else "")
                        for label, value, detail in block.tiles
                    ]
                ),
            )
        elif isinstance(block, Answers):
            for label, cells in block.entries:
                yield (
                    level,
                    Paragraph(" ".join(f"{cell.text} {cell.detail}".strip() for cell in cells), title=label),
                )
        elif isinstance(block, Cards):
            yield from flattened([part for card in block.cards for part in _card(card)], level)
        elif isinstance(block, Table):
            yield from ((level, part) for part in _narrowed(block) if block.on_paper)
            if block.note and block.on_paper:
                yield level, Paragraph(block.note, "note")
        else:
            yield level, block


def _line(bar: Bar | None) -> str:
    return "" if bar is None else f"{bar.label}: {bar.value}" if bar.value else bar.label


def _card(card: Card) -> list[Block]:
    subtitle = f"({card.subtitle})" if card.subtitle else ""
    if len(card.parts) > 1:
        headings, bars = zip(*card.parts, strict=True)
        rows = [[_line(bar) for bar in line] for line in zip_longest(*bars)]
        return [Table(f"{card.title} {subtitle}", headings, rows, left=len(headings), note=card.note)]
    values = "; ".join(_line(bar) for _, bars in card.parts for bar in bars)
    words = [subtitle, card.verdict, f"{values}." if values else "", card.note]
    return [Paragraph(" ".join(filter(None, words)), title=card.title)]


def _narrowed(table: Table) -> Iterator[Table]:
    """Split a table that is too wide for a page into several, each with the first column."""
    n_columns = len(table.header) - 1
    n_parts = max(1, -(-n_columns // (MOST_COLUMNS - 1)))
    step = max(1, -(-n_columns // n_parts))
    for start in range(1, max(2, n_columns + 1), step):
        rows = [[row[0], *(row[start : start + step] or row[1:][-1:])] for row in table.rows]
        yield replace(
            table,
            caption=table.caption + (" (continued)" if start > 1 else ""),
            header=[table.header[0], *table.header[start : start + step]],
            rows=rows,
            left=max(1, table.left - start + 1),
        )


def column_shares(table: Table) -> list[float]:
    """Each column's share of the width: room for its longest word first, and the rest by the length of its
    longest line.
    """
    columns = [[title] for title in table.header]
    for row in table.cells:
        for index, cell in enumerate(row if len(row) == len(columns) else row[:-1]):
            columns[index] += [cell.text, cell.detail]
    least = [
        min(_LONGEST_WORD, max(map(len, " ".join(texts).split()), default=1)) + _PADDING for texts in columns
    ]
    wanted = [
        max(1, min(_WIDEST, max(map(len, texts[1:]), default=0)) + _PADDING - minimum)
        for texts, minimum in zip(columns, least, strict=True)
    ]
    granted = max(0, _LINE - sum(least)) / sum(wanted)
    widths = [minimum + granted * more for minimum, more in zip(least, wanted, strict=True)]
    return [0.995 * width / sum(widths) for width in widths]
