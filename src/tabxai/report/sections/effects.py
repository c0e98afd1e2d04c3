"""Which way features push: SHAP's summary and dependence plots. They are binned unless rows are shown."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from scipy.stats import rankdata

from tabxai.core.arrays import Array
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.schema import Column
from tabxai.core.streams import generator
from tabxai.core.wording import counted
from tabxai.report.document import Block, Figure, Panel, Paragraph, Section
from tabxai.report.style import BLUE, GREY, MUTED, SERIES, VERMILION
from tabxai.report.view import FEWEST_IN_A_BIN, View
from tabxai.report.words import fitted

_IN_SUMMARY, _IN_DETAIL = 10, 6
_MOST_BINS, _MOST_LEVELS, _MOST_CLASSES = 8, 8, 4
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#d8cfe0", VERMILION]).with_extremes(
    bad=GREY
)


@dataclass(frozen=True)
class _Plotted:
    batch: Attributions
    classes: dict[str, Array]  # by label, the rows that explain it; attributions of two classes never mix
    colour: str
    with_rows: bool
    fewest: int  # rows behind a dot


def blocks(view: View) -> list[Block]:
    entries = [
        entry
        for entry in view.explained
        if isinstance(entry.passes["original"], Attributions) and view.run.explainers[entry.explainer].is_shap
    ]
    if not entries:
        return []
    first = entries[0]
    batches: list[Any] = [
        entry.passes["original"]
        for entry in entries
        if (entry.model, entry.explainer, entry.setting) == (first.model, first.explainer, first.setting)
        and entry.passes["original"].schema == first.passes["original"].schema
    ]
    batch = Attributions._concatenate(batches)
    indices, counts = np.unique(batch.class_index, return_counts=True)
    largest = [
        at for at in np.argsort(-counts, kind="stable") if view.show_rows or counts[at] >= 2 * view.fewest
    ]
    classes = {
        view.task_of(batch).output_name(index): np.flatnonzero(batch.class_index == index)
        for index in np.sort(indices[largest[:_MOST_CLASSES]])
    }
    title = f"{view.title(first.explainer)} on the model {view.model_title(first.model)}"
    if not classes:
        return [
            Section(
                title, [Paragraph("Too few rows were explained to plot them without showing single rows.")]
            )
        ]
    plotted = _Plotted(batch, classes, view.colour(first.explainer), bool(view.show_rows), view.fewest)
    return [Section(title, _figures(view, plotted))]


def _figures(view: View, plotted: _Plotted) -> list[Block]:
    batch, is_by_class = plotted.batch, view.task.explains_by_class
    dot = (
        "Each dot is one row"
        if plotted.with_rows
        else f"Each dot is the mean of {view.fewest} or more rows with like values"
    )
    dot += f" ({counted(sum(map(len, plotted.classes.values())), 'row')} in all)."
    if is_by_class:
        towards = "towards the class that the model predicts for the row"
        dot += (
            f" {len(plotted.classes)} of the {len(batch.labels)} classes are drawn."
            if len(plotted.classes) < len(batch.labels)
            else ""
        )
    else:
        towards = view.task.describe_direction()
    height = 1.2 + 0.3 * min(_IN_SUMMARY, len(batch.features))
    summary = [
        Panel(partial(_draw_summary, plotted, label, is_by_class), height, 4.5) for label in plotted.classes
    ]
    leading = _leading(batch.values, _IN_DETAIL)
    pushes = np.concatenate([_dots(plotted, label, at)[2] for label in plotted.classes for at in leading])
    detail = [Panel(partial(_draw_dependence, plotted, at, pushes), 2.5) for at in leading]
    grey = "Grey: missing, or one of several categories."
    return [
        Figure(
            "shap_summary", f"A value right of zero pushes the prediction {towards}. {dot} {grey}", summary
        ),
        Figure(
            "shap_dependence",
            f"The leading features one by one, on one scale. Above zero pushes {towards}. {dot}",
            detail,
        ),
    ]


def _leading(values: Array, count: int) -> Array:
    return np.argsort(-np.abs(values).mean(axis=0), kind="stable")[:count]


def bins(column: Column, x: Array, fewest: int = FEWEST_IN_A_BIN) -> list[Array]:
    """The positions of rows with like values. Missing is a bin of its own, and a small bin is left out."""
    known = np.flatnonzero(~np.isnan(x))
    codes = x[known]
    if column.kind == "number" and len(np.unique(codes)) > 2:
        count = int(np.clip(len(known) // (2 * fewest), 2, _MOST_BINS))
        codes = np.floor((rankdata(codes) - 0.5) * count / len(known))  # equal values share a bin
    found = [*(known[codes == code] for code in np.unique(codes)), np.flatnonzero(np.isnan(x))]
    return [members for members in found if len(members) >= fewest]


def _dots(plotted: _Plotted, label: str, at: int) -> tuple[Array, Array, Array]:
    """Each dot's value of the feature, that value's place from 0 to 1 among all rows, and its attribution."""
    rows, column = plotted.classes[label], plotted.batch.schema.columns[at]
    x = plotted.batch.rows[:, at]
    if column.kind == "category":
        place = x if len(column.categories) == 2 else np.full(len(x), np.nan)
    else:
        ranks = rankdata(x, nan_policy="omit")
        low, high = np.nanmin(ranks, initial=len(x)), np.nanmax(ranks, initial=1)
        place = (ranks - low) / max(high - low, 1)
    dots = np.column_stack([x, place, plotted.batch.values[:, at]])[rows]
    if not plotted.with_rows:
        dots = np.array(
            [dots[members].mean(axis=0) for members in bins(column, x[rows], plotted.fewest)]
        ).reshape(-1, 3)
    return dots[:, 0], dots[:, 1], dots[:, 2]


def _jitter(plotted: _Plotted, count: int) -> Array:
    return generator("jitter").uniform(-0.28, 0.28, count) * plotted.with_rows


def _look(plotted: _Plotted) -> dict[str, Any]:
    # As an image: thousands of vector dots would make the page heavy.
    return (
        {"s": 7, "lw": 0, "alpha": 0.8, "rasterized": True}
        if plotted.with_rows
        else {"s": 30, "lw": 0.4, "ec": "white"}
    )


def _draw_summary(plotted: _Plotted, label: str, is_titled: bool, ax: Any) -> None:
    batch, names, dots = plotted.batch, [], []
    for y, at in enumerate(_leading(batch.values[plotted.classes[label]], _IN_SUMMARY)):
        _, place, push = _dots(plotted, label, at)
        dots.append(np.column_stack([push, y + _jitter(plotted, len(push)), place]))
        column = batch.schema.columns[at]
        names.append(
            fitted(column.title + (f" = {column.categories[1]}" if len(column.categories) == 2 else ""), 22)
        )
    push, height, place = np.concatenate(dots).T
    ax.scatter(push, height, c=_LOW_TO_HIGH(place), **_look(plotted))
    ax.axvline(0, color=GREY, lw=0.7, zorder=0)
    ax.set_yticks(range(len(names)), names)
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel=f"SHAP value ({batch.unit})")
    ax.set_title(fitted(f"Predicted {label}", 26) if is_titled else "")
    ax.locator_params(axis="x", nbins=4)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="y")
    key = ax.figure.colorbar(ScalarMappable(cmap=_LOW_TO_HIGH), ax=ax, aspect=40, shrink=0.7)
    key.set_ticks([0, 1], labels=["low\nor no", "high\nor yes"], color=MUTED)
    key.ax.tick_params(length=0)
    key.outline.set_visible(False)


def _draw_dependence(plotted: _Plotted, at: int, pushes: Array, ax: Any) -> None:
    column = plotted.batch.schema.columns[at]
    drawn = {label: _dots(plotted, label, at) for label in plotted.classes}
    codes, counts = np.unique(np.concatenate([x for x, _, _ in drawn.values()]), return_counts=True)
    levels = np.sort(codes[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
    handles = []
    for number, (x, _, push) in enumerate(drawn.values()):
        colour = plotted.colour if len(drawn) == 1 else SERIES[number]
        look = _look(plotted) | {"color": colour, "marker": "osD^"[number]}
        if column.kind == "category":
            is_level = (x[:, None] == levels) | (np.isnan(x)[:, None] & np.isnan(levels))
            rows, place = np.nonzero(is_level)
            handles.append(ax.scatter(place + _jitter(plotted, len(rows)), push[rows], **look))
            continue
        handles.append(ax.scatter(x, push, **look))
        if not plotted.with_rows:
            ax.plot(x, push, color=colour, lw=1, zorder=0)
        if np.isnan(x).any():
            ax.axhline(push[np.isnan(x)].mean(), color=colour, lw=1, ls=":")
    if column.kind == "category":
        label_levels(ax, [column.show(level) for level in levels])
        ax.set_xlabel(f"{len(levels)} of {len(codes)} categories" if len(codes) > len(levels) else "")
    else:
        ax.set_xlabel(
            "; ".join(
                filter(None, (fitted(column.unit, 20, 1), "dotted: missing" if np.isnan(codes).any() else ""))
            )
        )
    if not len(codes):
        ax.text(0.5, 0.6, "Too few rows share a value", ha="center", transform=ax.transAxes, color=MUTED)
    if len(drawn) > 1:
        ax.legend(
            handles,
            [fitted(label, 14, 1) for label in drawn],
            frameon=True,
            edgecolor="none",
            handletextpad=0,
        )
    finish_effect(ax, column.title, f"SHAP value ({plotted.batch.unit})", pushes)


def label_levels(ax: Any, levels: list[str]) -> None:
    is_crowded = len(levels) > 4 and max(map(len, levels)) > 36 // len(levels)
    names = [fitted(level, 14, 1) if is_crowded else fitted(level, 36 // len(levels)) for level in levels]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(len(levels)), names, **slant)
    ax.set_xlim(-0.6, len(levels) - 0.4)


def finish_effect(ax: Any, title: str, unit: str, of_all_panels: Array) -> None:
    """All panels get one scale, or a feature that hardly matters would look as strong as the first."""
    low, high = np.nanmin(of_all_panels, initial=0), np.nanmax(of_all_panels, initial=0)
    margin = 0.06 * (high - low) or 1
    ax.set_ylim(low - margin, high + margin)
    ax.axhline(0, color=GREY, lw=0.7, zorder=0)
    ax.set(title=fitted(title, 34), ylabel=fitted(unit, 28))
    ax.locator_params(axis="y", nbins=4)
    if not hasattr(ax.xaxis.get_major_locator(), "locs"):
        ax.locator_params(axis="x", nbins=4)
