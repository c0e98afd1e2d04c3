"""Lines of the summary as a forest plot: in a table for the page, and as a panel for paper."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from tabxai.core.digits import significant
from tabxai.core.wording import interval, number
from tabxai.plotting.style import INK, MUTED
from tabxai.plotting.text import fitted
from tabxai.report.document import Cell, ForestPlot, Panel, Strip, Table
from tabxai.report.sections.six_metrics import shared_features
from tabxai.report.sections.verdicts import remarks
from tabxai.report.view import View, problem
from tabxai.results.headlines import at_main_setting
from tabxai.results.records import SummaryRow
from tabxai.scoring.status import BY_CONSTRUCTION

LEGEND = (
    "Dot and black line: the mean and its 95% confidence interval (CI). Box and whiskers: the middle 50% and 80% "
    "of the rows, if there are 20 or more. Dotted line: the chance level."
)
_FEWEST_FOR_A_BOX = 20
_MOST_LINES_AT_FIRST = 11


def _strip(view: View, line: SummaryRow) -> Strip | None:
    """A line's strip in the metric's own unit, before `_placed` scales it to 0 to 1."""
    if not line.has_value:
        return None
    values = view.values(line)
    has_box = len(values) >= _FEWEST_FOR_A_BOX and not view.declared(line).binary
    p10, p25, p75, p90 = np.quantile(values, [0.1, 0.25, 0.75, 0.9]) if has_box else [np.nan] * 4
    return Strip(
        mean=line.mean,
        interval=(line.ci_low, line.ci_high),
        box=(p25, p75),
        whiskers=(p10, p90),
        chance=line.chance,
        colour=view.who(line).colour,
    )


def _ticks(view: View, lines: Sequence[SummaryRow], strips: Sequence[Strip | None]) -> list[float]:
    points = [[strip.mean, strip.chance, *strip.interval, *strip.whiskers] for strip in strips if strip]
    low, high = np.nanmin(points), np.nanmax(points)
    declared = view.declared(lines[0])
    if declared.low == 0 and declared.better == "low":
        low = min(low, 0)
    if high - low <= 1e-9 * max(1, abs(high)):  # rounding errors are no spread
        low, high = max(low - 1, min(low, declared.low)), min(high + 1, max(high, declared.high))
    return [float(tick) for tick in MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)]


def _placed(strip: Strip, low: float, high: float) -> Strip:
    def at(value: float) -> float:
        return float(np.clip((value - low) / (high - low), 0, 1))

    spans: dict[str, Any] = {
        name: tuple(map(at, getattr(strip, name))) for name in ("interval", "box", "whiskers")
    }
    return replace(strip, mean=at(strip.mean), chance=at(strip.chance), **spans)


def _row(view: View, line: SummaryRow, with_chance: bool) -> list[str | Cell]:
    if not line.has_value:
        return [view.who(line), problem(line)]
    is_certain = line.status == BY_CONSTRUCTION
    shared = shared_features(view, line) if line.metric == "top_k_overlap" else ""
    return [
        view.who(line),
        Cell(number(line.mean), BY_CONSTRUCTION if is_certain else shared, strong=True),
        interval(line.ci_low, line.ci_high) or "–",
        number(round(line.sd, 6) if is_certain else line.sd),  # what is left is rounding
        *([number(line.chance)] if with_chance else []),
        Cell(f"{line.n:,.0f}", f"{line.n_excluded:,.0f} without a value" if line.n_excluded else ""),
    ]


def forest(view: View, lines: Sequence[SummaryRow], question: str, axis: str) -> tuple[Table, Panel | None]:
    """The table and the panel for lines of one metric and unit. There is no panel if no line has a value."""
    with_chance = any(not math.isnan(line.chance) for line in lines)
    setting = next((line.setting for line in lines if line.has_value), "")
    leading = [line for line in lines if line.setting == setting or not line.has_value]
    # The lines that the summary quotes are never among the hidden ones.
    is_cut = (
        len(lines) > _MOST_LINES_AT_FIRST
        and len(leading) > 1
        and all(line in leading for line in at_main_setting(lines))
    )
    caution = view.other_models(name for line in lines for name in line.explainers)
    table = Table(
        axis,
        ["Explainer", "Mean", "95% CI", "SD", *(["Chance"] if with_chance else []), "Rows"],
        [_row(view, line, with_chance) for line in lines],
        note=f"{remarks(view, leading if is_cut else lines)} {caution}".strip(),
        first_rows=len(leading) if is_cut else None,
    )
    strips = [_strip(view, line) for line in lines]
    if not any(strips):
        return table, None
    ticks = _ticks(view, lines, strips)
    low, high = ticks[0], ticks[-1]
    labels = [
        ((tick - low) / (high - low), significant(round(tick, 12) + 0).replace("-", "−")) for tick in ticks
    ]
    on_page = ForestPlot([strip and _placed(strip, low, high) for strip in strips], labels)
    draw = partial(_draw, view, lines, strips, ticks, question, axis)
    return replace(table, forest=on_page), Panel(draw, height=1.05 + 0.23 * len(lines), width=7)


def _draw(
    view: View,
    lines: Sequence[SummaryRow],
    strips: Sequence[Strip | None],
    ticks: list[float],
    title: str,
    axis: str,
    ax: Any,
) -> None:
    labels = []
    for y, (line, strip) in enumerate(zip(lines, strips, strict=True)):
        who = view.who(line)
        label = " · ".join(
            filter(None, (who.text, who.detail, BY_CONSTRUCTION if line.status == BY_CONSTRUCTION else ""))
        )
        labels.append(fitted(label, 62, 1))
        if strip is None:
            ax.text(ticks[0], y, line.status, va="center", color=MUTED, style="italic")
            continue
        ax.plot(strip.whiskers, [y, y], color=strip.colour, lw=1, alpha=0.6)
        ax.plot(strip.box, [y, y], color=strip.colour, lw=10, alpha=0.35, solid_capstyle="butt")
        ax.plot(strip.interval, [y, y], color=INK, lw=1.6, solid_capstyle="butt")
        ax.plot([strip.chance] * 2, [y - 0.45, y + 0.45], color=INK, ls=":", lw=1.2)
        ax.plot(strip.mean, y, "o", mfc=strip.colour, mec=INK, ms=5)
    margin = 0.03 * (ticks[-1] - ticks[0])
    ax.set_yticks(range(len(lines)), labels)
    ax.set(xticks=ticks, xlim=(ticks[0] - margin, ticks[-1] + margin), ylim=(len(lines) - 0.4, -0.6))
    ax.set(title=fitted(title, 48, 3), xlabel=fitted(axis, 60))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x")
