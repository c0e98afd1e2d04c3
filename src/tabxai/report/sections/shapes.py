"""EBM's shape functions, which are the model itself."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from tabxai.core.arrays import Array
from tabxai.plotting.effects import label_levels
from tabxai.plotting.style import GREY, PURPLE, SERIES
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Figure, Panel, Section
from tabxai.report.sections.effects import share_scale
from tabxai.report.sections.importance import terms
from tabxai.report.view import View
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import ImportanceRow, ShapeRow
from tabxai.study.execution.inspection import EBM_TERMS

_MOST_FEATURES, _MOST_LEVELS, _MOST_CLASSES = 6, 8, 4
_STEPS = 80


def blocks(view: View) -> list[Block]:
    table = view.table(ShapeRow)
    if table.empty:
        return []
    ranked = sorted(
        (line for line in view.rows(ImportanceRow) if line.method == EBM_TERMS), key=lambda line: line.rank
    )
    names = distinct(table["feature"])
    leading = distinct([*(line.feature for line in ranked if line.feature in names), *names])[:_MOST_FEATURES]
    unit = ranked[0].unit if ranked else "score"
    of_feature = grouped((line for line in view.rows(ShapeRow) if line.feature in leading), "feature")
    score, sd = np.nan_to_num(table.loc[table["feature"].isin(leading), ["score", "sd"]].to_numpy()).T
    ends = np.concatenate([score - sd, score + sd])
    panels = [
        Panel(partial(_draw, view.feature_title(name), of_feature[name], unit, ends), 2.5) for name in leading
    ]
    caption = (
        f"What the EBM adds for each value of its leading features. Above zero pushes {view.task.describe_direction()}. "
        "Bands: one SD over its bags. The EBM is a model of its own, so these are not the effects in any other model."
    )
    caption += (
        f" The first {_MOST_CLASSES} classes are drawn." if len(view.facts.classes) > _MOST_CLASSES else ""
    )
    return [Section("Inside the EBM", [Figure("shapes", caption, panels), *terms(view)])]


def _draw(title: str, lines: Sequence[ShapeRow], unit: str, ends: Array, ax: Any) -> None:
    classes = list(grouped(lines, "class_").items())[:_MOST_CLASSES]
    handles = []
    for index, (_, steps) in enumerate(classes):
        colour = PURPLE if len(classes) == 1 else SERIES[index]
        is_number = any(not math.isnan(step.low) for step in steps)
        handles.append(
            _curve(ax, steps, colour, index) if is_number else _levels(ax, steps, colour, index, len(classes))
        )
    if len(classes) > 1:
        ax.legend(handles, [fitted(label, 14, 1) for label, _ in classes], frameon=True, edgecolor="none")
    share_scale(ax, ends)
    ax.axhline(0, color=GREY, lw=0.7, zorder=0)
    ax.set(title=fitted(title, 34), ylabel=fitted(f"Score ({unit})", 28))


def _curve(ax: Any, steps: Sequence[ShapeRow], colour: str, position: int) -> Any:
    ax.locator_params(axis="x", nbins=4)
    known = np.array(
        [(step.low, step.high, step.score, step.sd) for step in steps if not math.isnan(step.low)]
    )
    low, high, score, sd = known.T
    # Read off on a round grid, since the edges of the bins are the values of single patients.
    x = MaxNLocator(_STEPS).tick_values(low[0], high[-1])
    bin_of = np.clip(np.searchsorted(low, x, side="right") - 1, 0, len(low) - 1)
    ax.fill_between(
        x, score[bin_of] - sd[bin_of], score[bin_of] + sd[bin_of], color=colour, alpha=0.2, lw=0, step="mid"
    )
    for step in steps:
        if math.isnan(step.low):
            ax.axhline(step.score, color=colour, lw=1, ls=":")
            ax.set_xlabel("dotted: missing")
    return ax.step(x, score[bin_of], where="mid", color=colour, ls=("-", "--", "-.", (0, (3, 1)))[position])[
        0
    ]


def _levels(ax: Any, steps: Sequence[ShapeRow], colour: str, position: int, n_classes: int) -> Any:
    shown, width = steps[:_MOST_LEVELS], 0.7 / n_classes
    x = np.arange(len(shown)) + (position - (n_classes - 1) / 2) * width
    errors = np.nan_to_num([step.sd for step in shown])
    bars = ax.bar(x, [step.score for step in shown], width, color=colour, yerr=errors, error_kw={"lw": 0.8})
    label_levels(ax, [step.label for step in shown])
    ax.set_xlabel(f"{len(shown)} of {len(steps)} categories" if len(steps) > len(shown) else "")
    return bars
