"""What a more precise rule costs in coverage and length."""

from functools import partial
from typing import Any

from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Figure, Panel, Section
from tabxai.report.view import View
from tabxai.results.grouping import grouped
from tabxai.results.records import SummaryRow

_COSTS = {"coverage": "Coverage (share of rows)", "simplicity": "Length (conditions)"}
_MARKERS = "osD^vP*X"


def trade_off(view: View) -> list[Block]:
    lines = [
        line for line in view.rows(SummaryRow) if line.has_value and view.kind(line.explainer) == "rules"
    ]
    rules = [
        {line.metric: line for line in same}
        for same in grouped(lines, "model", "explainer", "setting").values()
    ]
    panels = []
    for cost in _COSTS:
        if points := [(rule[cost], rule["precision"]) for rule in rules if {cost, "precision"} <= set(rule)]:
            panels.append(Panel(partial(_draw, view, points), height=2.7 + 0.16 * max(0, len(points) - 3)))
    caption = "The precision of rules against their coverage and their length: means with 95% intervals."
    return [Section("What precision costs", [Figure("rules", caption, panels)])] if panels else []


def _draw(view: View, points: list[tuple[SummaryRow, SummaryRow]], ax: Any) -> None:
    has_several = len({(x.model, x.explainer) for x, _ in points}) > 1
    handles, labels = [], []
    for index, (x, y) in enumerate(points):
        colour = view.colour(x.explainer)
        ax.plot([x.ci_low, x.ci_high], [y.mean] * 2, [x.mean] * 2, [y.ci_low, y.ci_high], color=colour, lw=1)
        fill = colour if index // len(_MARKERS) % 2 == 0 else "white"
        handles += ax.plot(x.mean, y.mean, _MARKERS[index % len(_MARKERS)], color=colour, mfc=fill, ms=6)
        name = view.title(x.explainer) + (f" on {x.model}" if has_several else "")
        labels.append(fitted(f"{name} {x.setting}", 40, 1))
    ax.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    ax.set(xlabel=_COSTS[points[0][0].metric], ylabel="Precision")
    ax.locator_params(nbins=5)
    ax.grid()
