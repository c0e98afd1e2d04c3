"""The small model's nomogram."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tabxai.core.rounding import roundest
from tabxai.plotting.style import BLUE, INK, MUTED
from tabxai.plotting.text import fitted
from tabxai.report.document import Figure, Panel
from tabxai.results.run import Facts, Tables

_WIDTH = 100  # points
_LETTER = 1.3  # a letter's approximate width, in points
_CAPTION = (
    "The equation as a nomogram. Read each feature's points on the top scale, add them up, and find the risk under the "
    "total. A feature whose effect turns has a line for each stretch. These points are not those of the bands."
)

# A title, the marks with their places, and a colour.
_Scale = tuple[str, Sequence[tuple[float, str]], str]


def nomogram_figures(facts: Facts, tables: Tables) -> list[Figure]:
    table = tables["nomogram"]
    risks = table[table["feature"] == ""]
    if len(risks) < 2:
        return []
    units = dict(zip(tables["equation"]["feature"], tables["equation"]["unit"], strict=True))
    scales: list[_Scale] = [("Points", [(points, str(points)) for points in range(0, _WIDTH + 1, 10)], MUTED)]
    for (name, line), marks in table[table["feature"] != ""].groupby(["feature", "line"], sort=False):
        title = facts["titles"][name] + (f" ({units[name]})" if units[name] else "")
        scales.append(("" if line else title, list(zip(marks["points"], marks["mark"], strict=True)), BLUE))
    low, high = risks["points"].min(), risks["points"].max()
    step = float(roundest(np.array([(high - low) / 12]), np.array([(high - low) / 6]))[0])
    totals = np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
    place: Any = partial(np.interp, xp=totals[[0, -1]], fp=[0, _WIDTH])
    scales.append(("Total points", [(place(total), f"{total:g}") for total in totals], MUTED))
    scales.append(("Risk", list(zip(place(risks["points"]), risks["mark"], strict=True)), INK))
    return [Figure("nomogram", _CAPTION, [Panel(partial(_draw, scales), 0.3 + 0.42 * len(scales), 7.0)])]


def _draw(scales: list[_Scale], ax: Any) -> None:
    for depth, (_, marks, colour) in enumerate(scales):
        places = [place for place, _ in marks]
        ax.plot([min(places), max(places)], [depth, depth], color=colour, lw=1.1)
        free = {-1: -np.inf, 1: -np.inf}  # where the last label ends, above the line and below it
        for place, mark in sorted(marks):
            label = fitted(mark, 16, 1)
            half = _LETTER * (len(label) + 0.6) / 2
            side = -1 if place - half >= free[-1] else min(free, key=free.__getitem__)
            middle = max(place, free[side] + half)
            free[side] = middle + half
            ax.plot(
                [place, place, middle],
                [depth, depth + 0.07 * side, depth + 0.13 * side],
                color=colour,
                lw=0.8,
            )
            ax.text(
                middle,
                depth + 0.15 * side,
                label,
                ha="center",
                va="top" if side > 0 else "bottom",
                fontsize=7,
            )
    ax.set(xlim=(-6, _WIDTH + 5), ylim=(len(scales) - 0.5, -0.55), xticks=[])
    ax.set_yticks(range(len(scales)), [fitted(title, 24) for title, *_ in scales])
    ax.tick_params(left=False)
    ax.spines[:].set_visible(False)
