"""Bars: the mean size of attributions, one row's waterfall, and the strength of pairs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tabxai.plotting.canvas import name_lines, positional
from tabxai.plotting.style import BLUE, GREY, MUTED, SERIES, VERMILION
from tabxai.plotting.text import fitted


def bars(
    ax: Any, names: Sequence[str], by_class: Mapping[str, Any], label: str, *, colour: str = BLUE
) -> None:
    """Draw a horizontal bar for each name, stacked by class if there are several."""
    ends, stacks = np.zeros(len(names)), []
    for number, sizes in enumerate(by_class.values()):
        bar_colour = colour if len(by_class) == 1 else SERIES[number % len(SERIES)]
        stacks.append(ax.barh(range(len(names)), sizes, 0.7, ends, color=bar_colour))
        ends = ends + sizes
    ax.bar_label(
        stacks[-1], [positional(end, 2) if end < 100 else f"{end:,.0f}" for end in ends], padding=3, size=7.5
    )
    name_lines(ax, list(names))
    ax.set(xlabel=label, xmargin=0.15)
    ax.locator_params(axis="x", nbins=4)
    if len(stacks) > 1:
        ax.legend(stacks, [fitted(name, 18, 1) for name in by_class], loc="upper left", bbox_to_anchor=(1, 1))


def waterfall(
    ax: Any, names: Sequence[str], pushes: Any, base: float, ends: tuple[str, str], label: str
) -> None:
    """Draw a waterfall from the baseline at the bottom to the row's output at the top, with the largest step last."""
    stops = base + np.append(np.cumsum(pushes[::-1])[::-1], 0)
    lines = np.arange(1, len(names) + 1)
    ax.barh(lines, pushes, 0.66, stops[1:], color=np.where(pushes > 0, VERMILION, BLUE))
    ax.vlines(stops, np.arange(len(stops)), np.arange(len(stops)) + 1, color=GREY, lw=0.7, zorder=0)
    ax.scatter(stops[[0, -1]], [0, len(stops)], color=MUTED, s=22)
    texts = [ends[1], *(positional(push, 3, signed=True) for push in pushes), ends[0]]
    for line, (text, x) in enumerate(
        zip(texts, [stops[0], *np.maximum(stops[:-1], stops[1:]), base], strict=True)
    ):
        ax.annotate(text, (x, line), (5, 0), textcoords="offset points", va="center", size=8)
    name_lines(ax, ["This row", *names, "Baseline"])
    span = np.ptp(stops) or 1
    ax.set(xlabel=label, xlim=(stops.min() - 0.05 * span, stops.max() + 0.3 * span))
