"""Each feature's effect in the spline model, which is the model itself."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.wording import in_a_sentence
from tabxai.plotting.effects import label_levels
from tabxai.plotting.style import BLUE, GREY
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Figure, Panel, Section
from tabxai.report.sections.effects import share_scale
from tabxai.report.view import View
from tabxai.results.grouping import grouped
from tabxai.results.records import EffectRow, FollowUpRow

_MOST_FEATURES, _MOST_LEVELS = 9, 8


def blocks(view: View) -> list[Block]:
    by_feature = grouped(view.rows(EffectRow), "feature")
    if not by_feature:
        return []
    shown = dict(list(by_feature.items())[:_MOST_FEATURES])
    ends = np.ravel([(row.ci_low, row.ci_high) for rows in shown.values() for row in rows])
    panels = [Panel(partial(_draw, view, rows, ends), 2.5) for rows in shown.values()]
    which = (
        "each feature"
        if len(shown) == len(by_feature)
        else f"the {len(shown)} strongest of {len(by_feature):,} features"
    )
    caption = (
        f"The effect of {which} in the {in_a_sentence(view.model_title('spline'))}, against its median or commonest level, "
        f"with the other features fixed. Above zero pushes {view.task.describe_direction()}. The 95% bands are those of "
        "the shrunken effects, which are no causal effects."
    )
    if any(row.competing for row in view.rows(FollowUpRow)):
        caption += " They are effects on the event's cause-specific hazard. Its risk also depends on the competing event."
    return [Section("Inside the spline model", [Figure("effect_curves", caption, panels)])]


def _draw(view: View, rows: Sequence[EffectRow], ends: Array, ax: Any) -> None:
    column, rows = view.column(rows[0].feature), rows[: _MOST_LEVELS if rows[0].level else None]
    x, effect, low, high = np.array([(row.value, row.effect, row.ci_low, row.ci_high) for row in rows]).T
    if rows[0].level:
        ax.errorbar(range(len(rows)), effect, [effect - low, high - effect], fmt="o", color=BLUE, ms=4, lw=1)
        label_levels(ax, [row.level for row in rows])
    else:
        ax.fill_between(x, low, high, color=BLUE, alpha=0.18, lw=0)
        ax.plot(x, effect, color=BLUE)
        ax.locator_params(axis="x", nbins=4)
        ax.set_xlabel(fitted(column.unit, 28))
    share_scale(ax, ends)
    ax.axhline(0, color=GREY, lw=0.7, zorder=0)
    ax.set(title=fitted(column.title, 34), ylabel=f"Effect ({rows[0].unit})")
