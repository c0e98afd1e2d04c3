"""A time-to-event outcome: the follow-up, incidence by predicted risk, and importance over the horizons."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from tabxai.core.wording import measurement, percent, time_words
from tabxai.plotting.style import BLUE, MUTED, ORANGE, SERIES, VERMILION
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Figure, Panel, Table
from tabxai.report.view import View
from tabxai.results.grouping import grouped
from tabxai.results.records import FollowUpRow, ImportanceRow, IncidenceRow
from tabxai.tasks import Survival

_COLOURS = {"low": BLUE, "middle": ORANGE, "high": VERMILION}
_MOST_FEATURES = 6


def estimator(view: View) -> str:
    return "Aalen–Johansen" if any(row.competing != 0 for row in view.rows(FollowUpRow)) else "Kaplan–Meier"


def summary(view: View) -> list[Block]:
    rows = [
        [
            row.sample.capitalize(),
            *(
                "withheld" if count is None else f"{count:,}"
                for count in (row.n, row.events, row.competing, row.censored)
            ),
            measurement(row.median_follow_up),
            percent(row.risk),
        ]
        for row in view.rows(FollowUpRow)
    ]
    facts = view.facts
    unit = f" ({facts.time_unit})" if facts.time_unit else ""
    end = time_words(facts.horizon, facts.time_unit) if unit else f"{facts.duration} = {facts.horizon:g}"
    header = ["Rows", "Count", "Events", "Competing", "Censored", f"Median follow-up{unit}", "Risk"]
    note = (
        f"The counts are up to the horizon, and the risk is the {estimator(view)} estimate. The median follow-up is that of "
        "the reverse Kaplan–Meier curve. The columns by outcome in other tables leave the censored rows out."
    )
    return [Table(f"Follow-up to {end}", header, rows, note=note)] if rows else []


def incidence(view: View) -> list[Figure]:
    rounded = (
        ", which are rounded up. The lines join points that lie several events apart"
        if view.withholding
        else ""
    )
    return [
        Figure(
            "incidence",
            f"Cumulative incidence ({estimator(view)}) in the test rows, by third of the risk that "
            f"{view.model_title(model)} predicts, with the numbers at risk{rounded}.",
            [Panel(partial(_draw_incidence, view, rows), 3.6, 4.4)],
        )
        for model, rows in grouped(view.rows(IncidenceRow), "model").items()
    ]


def _draw_incidence(view: View, rows: Sequence[IncidenceRow], ax: Any) -> None:
    def write(text: str, x: float, line: int, colour: str, *, is_label: bool = False) -> None:
        """Write under the axis, at a distance in points, which the layout can leave room for."""
        ax.annotate(
            text,
            (x, 0),
            (-18 if is_label else 0, -42 - 12 * line),
            xycoords="axes fraction" if is_label else ax.get_xaxis_transform(),
            textcoords="offset points",
            ha="right" if is_label else "center",
            color=colour,
            size=8,
        )

    write("At risk", 0, 0, MUTED, is_label=True)
    for line, (group, curve) in enumerate(reversed(grouped(rows, "group").items()), 1):
        points = [(row.time, row.incidence) for row in curve if not math.isnan(row.incidence)]
        ax.plot(*zip(*points, strict=True), color=_COLOURS[group], marker=".")
        write(group, 0, line, _COLOURS[group], is_label=True)
        for row in curve[:: (len(curve) - 1) // 5]:
            write(f"{row.at_risk:,}", row.time, line, _COLOURS[group])
    ticks = [view.facts.horizon * fifth / 5 for fifth in range(6)]
    ax.set(
        xlabel=fitted(view.facts.time_unit.capitalize() or view.facts.duration, 30, 1),
        ylabel="Cumulative incidence",
        ylim=(0, None),
    )
    ax.set_xticks(ticks, [f"{tick:,.0f}" if tick >= 100 else measurement(tick) for tick in ticks])


def over_time(views: Sequence[View]) -> list[Figure]:
    """Importance by horizon, for each table that was run at several. It uses the leading model's SHAP, or
    else its first method.
    """
    series: dict[tuple[str, str], dict[float, dict[str, float]]] = {}
    for view in (view for view in views if isinstance(view.task, Survival) and not view.facts.selected_from):
        importance = [row for row in view.rows(ImportanceRow) if row.model == view.leading[0]]
        methods = grouped(importance, "method")
        shap = [name for name in methods if name in view.run.explainers and view.run.explainers[name].is_shap]
        for method in [*shap, *methods][:1]:
            total = sum(max(0, row.importance) for row in methods[method]) or 1
            shares = {
                view.feature_title(row.feature): max(0, row.importance) / total for row in methods[method]
            }
            title = f"{view.title(method)} on {view.model_title(view.leading[0])}"
            series.setdefault((view.facts.time_unit or view.facts.duration, title), {})[
                view.facts.horizon
            ] = shares
    return [
        Figure(
            "importance_over_time",
            f"Each leading feature's share of the importance, by {title}, for the risk by each horizon. "
            "An early effect stays part of all later risks, so it fades here only slowly.",
            [Panel(partial(_draw_shares, duration, shares), 3.2, 5.6)],
        )
        for (duration, title), shares in series.items()
        if len(shares) > 1
    ]


def _draw_shares(duration: str, shares: dict[float, dict[str, float]], ax: Any) -> None:
    largest = {
        name: max(at_horizon.get(name, 0) for at_horizon in shares.values())
        for name in next(iter(shares.values()))
    }
    names = sorted(largest, key=largest.__getitem__, reverse=True)[:_MOST_FEATURES]
    lines = [
        ax.plot(
            list(shares),
            [at_horizon.get(name, 0) for at_horizon in shares.values()],
            marker="osD^v<"[index],
            color=SERIES[index],
        )[0]
        for index, name in enumerate(names)
    ]
    ax.set(
        xlabel=f"Horizon ({fitted(duration, 24, 1)})",
        ylabel="Share of the importance",
        xticks=list(shares),
        ylim=(0, None),
    )
    ax.legend(lines, [fitted(name, 22, 1) for name in names], loc="upper left", bbox_to_anchor=(1, 1))
