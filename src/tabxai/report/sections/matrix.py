"""A metric of pairs of explainers, as a matrix."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba

from tabxai.core.wording import number
from tabxai.plotting.style import BLUE, VERMILION
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Cell, Figure, Panel, Table
from tabxai.report.view import View
from tabxai.report.words import metric_title
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import SummaryRow
from tabxai.results.verdicts import share_of_gap

_SHADES = "Blue is better than chance and red worse; the deeper, the further from it."


def matrix(view: View, lines: Sequence[SummaryRow]) -> list[Block]:
    name = lines[0].metric
    columns = sorted(distinct(line.versus for line in lines), key=view.is_control)
    rows = []
    for same in grouped(lines, "model", "explainer", "setting").values():
        cells = {line.versus: _cell(view, line) for line in same}
        first = view.who(replace(same[0], versus=""))
        rows.append([first, *(cells.get(column, Cell("")) for column in columns)])
    titles = [view.marked_title(column) for column in columns]
    caution = view.other_models(name for line in lines for name in (line.explainer, line.versus))
    caption, note = f"{metric_title(name)} of each pair", f"{_SHADES} {caution}".strip()
    panel = Panel(partial(_draw, titles, rows), height=0.7 + 0.55 * len(rows), width=1.8 + 1.1 * len(columns))
    return [
        Table(caption, ["", *titles], rows, note=note, on_paper=False),
        Figure(f"{name}_matrix", f"{caption}. {note}", [panel], on_page=False),
    ]


def _cell(view: View, line: SummaryRow) -> Cell:
    if not line.has_value:
        return Cell(line.status, tone="muted")
    if np.isnan(line.chance):
        return Cell(number(line.mean), strong=True)
    shade = float(np.clip(np.nan_to_num(share_of_gap(view, line, line.mean)), -1, 1))
    return Cell(number(line.mean), f"chance {number(line.chance)}", strong=True, shade=shade)


def _draw(titles: list[str], rows: list[list[Cell]], ax: Any) -> None:
    for y, (_, *cells) in enumerate(rows):
        for x, cell in enumerate(cells):
            shade = cell.shade or 0
            colour = to_rgba(BLUE if shade > 0 else VERMILION, abs(shade) / 2)
            ax.bar(x, 0.94, 0.97, y - 0.47, color=colour)
            ax.text(
                x, y, f"{fitted(cell.text, 12)}\n{cell.detail}".strip(), ha="center", va="center", fontsize=8
            )
    ax.set_xticks(range(len(titles)), [fitted(title, 12) for title in titles])
    ax.set_yticks(
        range(len(rows)),
        [f"{fitted(row[0].text, 22, 1)}\n{fitted(row[0].detail, 22, 1)}".strip() for row in rows],
    )
    ax.set(xlim=(-0.5, len(titles) - 0.5), ylim=(len(rows) - 0.5, -0.5), frame_on=False)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
