"""Each feature's adjusted effect, as a forest plot and a table."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

from tabxai.core.digits import significant
from tabxai.core.wording import NO_VALUE
from tabxai.plotting.style import BLUE, GREY, MUTED
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Cell, Figure, Panel, Table
from tabxai.report.view import View
from tabxai.results.answer.predictors import Association
from tabxai.results.claims.effect_words import measure_of, with_interval
from tabxai.results.claims.signal import LEVEL
from tabxai.tasks import Classification, Multiclass

_READING = (
    "A number is compared between its upper and lower quartile, and a category between its clearest level and its "
    "commonest. An effect that varies with another feature is given at that one's average. "
    "For a feature that was not shown to add information, the interval shows how large an effect "
    "remains possible. These are "
    "associations, and not causes."
)

_LOOKS = {True: ("adds information", BLUE, "o"), False: ("not shown to add any", GREY, "x")}  # by signal


def blocks(view: View, listed: Sequence[Association], drawn: Sequence[Association]) -> list[Block]:
    return [*forest_plot(view, drawn), *table(view, listed)]


def table(view: View, rows: Sequence[Association]) -> list[Table]:
    if not any(row.evidence for row in rows):
        return []
    measure = f"Adjusted {measure_of(view.task)}"
    lines: list[list[Any]] = [
        [
            view.feature_title(row.feature),
            Cell(row.contrast or NO_VALUE, row.effect_note),
            with_interval(row.effect, row.effect_low, row.effect_high) if row.contrast else NO_VALUE,
        ]
        for row in rows
    ]
    header = ["Feature", "Contrast", f"{measure} (95% interval)"]
    return [Table(f"{measure}s", header, lines, left=2, note=_reading(view), first_rows=10)]


def forest_plot(view: View, rows: Sequence[Association]) -> list[Figure]:
    if not (rows := [row for row in rows if row.contrast]):
        return []
    measure = f"Adjusted {measure_of(view.task)}"
    panel = Panel(partial(_draw, view, rows, measure), height=1.2 + 0.34 * len(rows), width=5.6)
    return [Figure("effect_sizes", f"{measure}s with 95% intervals. {_reading(view)}", [panel])]


def _reading(view: View) -> str:
    return _READING + " Each is for the class in brackets, against the rest." * isinstance(
        view.task, Multiclass
    )


def _draw(view: View, rows: Sequence[Association], measure: str, ax: Any) -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

    is_ratio = isinstance(view.task, Classification)
    ax.axvline(float(is_ratio), color=MUTED, lw=0.8)
    for has_signal, (label, colour, marker) in _LOOKS.items():
        if places := [index for index, row in enumerate(rows) if (row.p_adjusted <= LEVEL) == has_signal]:
            sizes, lows, highs = zip(
                *((rows[index].effect, rows[index].effect_low, rows[index].effect_high) for index in places),
                strict=True,
            )
            ax.hlines(places, lows, highs, color=colour, lw=1.8)
            ax.plot(sizes, places, marker, color=colour, ms=5, label=label)
    if is_ratio:
        ax.set_xscale("log")
        low, high = ax.get_xlim()
        decades = math.log10(high / low)
        ax.xaxis.set_major_locator(
            LogLocator(subs=(1,) if decades > 2.5 else (1, 2, 5) if decades > 0.8 else (1, 1.5, 2, 3, 5, 7))
        )
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: significant(value)))
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel=measure)
    labels = [
        f"{fitted(view.feature_title(row.feature), 28, 1)}\n{fitted(row.contrast, 28, 1)}" for row in rows
    ]
    ax.set_yticks(range(len(rows)), labels)
    ax.tick_params(axis="y", length=0)
    right = ax.secondary_yaxis("right")
    # A U shape or an interaction can hide behind a ratio near 1, so the note stands beside it.
    notes = [fitted(textwrap.shorten(row.effect_note, 34, placeholder=" …"), 34, 1) for row in rows]
    sizes_shown = [
        f"{with_interval(row.effect, row.effect_low, row.effect_high)}\n{note}".strip()
        for row, note in zip(rows, notes, strict=True)
    ]
    right.set_ticks(range(len(rows)), sizes_shown, color=MUTED)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1, handletextpad=0.1)
