"""Performance at each site, and which explanations hold there."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tabxai.core.task import Measure
from tabxai.core.wording import NO_VALUE, counted, interval, number, p_value
from tabxai.data.sites import FEWEST_EXPECTED
from tabxai.plotting.canvas import name_lines
from tabxai.plotting.style import BLUE, GREY, INK, MUTED, ORANGE, VERMILION
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Cell, Figure, Panel, Paragraph, Table
from tabxai.report.view import View, estimate
from tabxai.results.answer.sites import site_words, summary_of
from tabxai.results.answer.transport import FAILS, HOLDS, UNCLEAR, VARIES, transport_of, transport_words
from tabxai.results.records import SiteRow, SiteSummaryRow, TransportRow
from tabxai.stats.transport import FAILS_UNDER, HOLDS_FROM, HOLDS_TO
from tabxai.tasks import Binary
from tabxai.tasks.measures import CALIBRATION_SLOPE, MEAN_ERROR, MEASURES, OE_RATIO

_IDEALS = {OE_RATIO: 1.0, MEAN_ERROR: 0.0, CALIBRATION_SLOPE: 1.0}
_LOOKS = {HOLDS: (BLUE, "o"), VARIES: (ORANGE, "s"), FAILS: (VERMILION, "X"), UNCLEAR: (GREY, "o")}
_MOST_SITES_DRAWN, _MOST_FEATURES_DRAWN = 40, 15
_SLOPES_DRAWN = (-1.5, 3.0)
_SLOPE = (
    "The slope is 1 if a feature's attribution predicts the outcome as the model says, and 0 if it means nothing there. "
    f"A feature holds if its interval lies within {HOLDS_FROM} to {HOLDS_TO}, and fails if it lies clearly "
    f"under {FAILS_UNDER}."
)


def blocks(view: View) -> list[Block]:
    return [block for model in view.leading for block in of_model(view, model)]


def of_model(view: View, model: str) -> list[Block]:
    return [*performance(view, model), *transport(view, model)]


def performance(view: View, model: str) -> list[Block]:
    sites, summary = [row for row in view.rows(SiteRow) if row.model == model], summary_of(view, model)
    if not sites:
        return []
    title = view.model_title(model)
    measures = [measure for measure in (view.task.discrimination, *_IDEALS) if measure.name in summary]
    parts: list[Block] = [Paragraph(site_words(view, model), title=f"{title}:")]
    if measures:
        parts += [_summary_table(title, list(summary.values())), _forest(title, sites, measures, summary)]
    return [*parts, _site_table(view, title, sites, measures or [view.task.discrimination])]


def _summary_table(title: str, rows: Sequence[SiteSummaryRow]) -> Table:
    lines: list[list[str | Cell]] = [
        [
            MEASURES[row.measure].title,
            estimate(row.estimate, row.ci_low, row.ci_high),
            interval(row.new_site_low, row.new_site_high) or NO_VALUE,
            p_value(row.p_heterogeneity),
            str(row.n_sites),
        ]
        for row in rows
    ]
    header = ["Measure", "Average site (95% CI)", "A new site (95%)", "Sites differ, p", "Sites"]
    return Table(f"{title} over the sites, pooled by random effects", header, lines)


def _site_table(view: View, title: str, sites: Sequence[SiteRow], measures: Sequence[Measure]) -> Table:
    lines: list[list[str | Cell]] = [
        [
            Cell(
                row.site, "" if row.pooled else "too small to be pooled", tone="" if row.pooled else "muted"
            ),
            Cell(f"{row.n:,}", "" if row.events is None else counted(row.events, "event"))
            if row.n
            else "withheld",
            *(estimate(*row.estimate(measure)) for measure in measures),
        ]
        for row in sorted(sites, key=lambda row: not row.pooled)
    ]
    is_risk = isinstance(view.task, Binary)
    rule = (
        f"is large enough to expect {FEWEST_EXPECTED} patients of each outcome" if is_risk else "has 20 rows"
    )
    return Table(
        f"{title} at each site, with 95% intervals",
        ["Site", "Rows", *(measure.title for measure in measures)],
        lines,
        note=f"A site is pooled if it {rule}. {view.withholding}".strip(),
        first_rows=10,
    )


def _forest(
    title: str, sites: Sequence[SiteRow], measures: Sequence[Measure], summary: dict[str, SiteSummaryRow]
) -> Figure:
    def width(row: SiteRow) -> float:
        figure = row.estimate(measures[0])
        return np.nan_to_num(figure.high - figure.low, nan=np.inf)

    pooled = sorted((row for row in sites if row.pooled), key=width)
    drawn = pooled[:_MOST_SITES_DRAWN]
    panels = [
        Panel(partial(_draw_sites, drawn, measure, summary[measure.name]), height=1.4 + 0.17 * len(drawn))
        for measure in measures
    ]
    which = (
        f"the {len(drawn)} most precise sites"
        if len(drawn) < len(pooled)
        else "each site, the most precise first"
    )
    caption = (
        f"{title} at {which}, with 95% intervals. The diamond is the average site, and the last line "
        "is what to expect at a new one."
    )
    return Figure("sites", caption, panels)


def _draw_sites(sites: Sequence[SiteRow], measure: Measure, summary: SiteSummaryRow, ax: Any) -> None:
    values, lows, highs = np.array([row.estimate(measure) for row in sites]).reshape(-1, 3).T
    places, last = np.arange(len(sites)), len(sites)
    ax.axvline(
        _IDEALS.get(measure, summary.estimate), color=MUTED, lw=0.8, ls="-" if measure in _IDEALS else ":"
    )
    ax.hlines(places, lows, highs, color=GREY, lw=1.2)
    ax.plot(values, places, "s", color=INK, ms=3)
    diamond = [summary.ci_low, summary.estimate, summary.ci_high, summary.estimate]
    ax.fill(diamond, last + np.array([0, -0.35, 0, 0.35]), color=BLUE, lw=0)
    ax.hlines(last + 1, summary.new_site_low, summary.new_site_high, color=VERMILION, lw=3)
    # The intervals of a few sites are so wide that they would squeeze the sites into a line.
    ends = np.concatenate([lows, highs, [_IDEALS.get(measure, summary.estimate)]])
    if measure == OE_RATIO:
        ends = np.append(ends[ends > 0], [0.5, 2])
        ax.set_xscale("log")
        ax.set_xticks(ticks := [0.01, 0.1, 0.25, 0.5, 1, 2, 4, 10, 100], [f"{tick:g}" for tick in ticks])
        ax.minorticks_off()
        ax.set_xlim(ends.min() / 1.1, ends.max() * 1.1)
    elif (spread := np.nanmax(ends) - np.nanmin(ends)) > 0:
        ax.set_xlim(np.nanmin(ends) - 0.08 * spread, np.nanmax(ends) + 0.08 * spread)
    name_lines(ax, [*(fitted(row.site, 18, 1) for row in sites), "Average site", "A new site"])
    ax.set_xlabel(measure.title)


def transport(view: View, model: str) -> list[Block]:
    rows = [row for row in view.rows(TransportRow) if row.model == model]
    if not rows:
        return []
    has_sites, stronger = rows[0].n_sites > 1, transport_of(view, model).stronger
    lines: list[list[str | Cell]] = [
        [
            view.feature_title(row.feature),
            Cell(
                row.verdict,
                " ".join([row.odd_sites and f"Odd: {row.odd_sites}.", row.note]).strip()
                or "It matters more there than the model says." * (row in stronger),
                colour=_LOOKS[row.verdict][0],
            ),
            Cell(number(row.slope), interval(row.ci_low, row.ci_high)),
            *([interval(row.new_site_low, row.new_site_high) or NO_VALUE] if has_sites else []),
        ]
        for row in rows
    ]
    header = ["Feature", "Verdict", "Slope (95% CI)", *(["A new site (95%)"] if has_sites else [])]
    caption = f"Whether the explanations of {view.model_title(model)} hold"
    parts: list[Block] = [Paragraph(transport_words(view, model), title="Which explanations hold?")]
    if drawn := [row for row in rows if not math.isnan(row.slope)][:_MOST_FEATURES_DRAWN]:
        lines_mean = (
            "Thick lines are 95% intervals of the average site, and thin ones of a new site."
            if has_sites
            else "Lines are 95% intervals."
        )
        panel = Panel(partial(_draw_slopes, view, drawn), height=1.3 + 0.22 * len(drawn), width=4.6)
        parts.append(Figure("transport", f"{caption}. {_SLOPE} {lines_mean}", [panel]))
    return [*parts, Table(caption, header, lines, left=2, first_rows=10)]


def _draw_slopes(view: View, rows: Sequence[TransportRow], ax: Any) -> None:
    ax.axvspan(HOLDS_FROM, HOLDS_TO, color=BLUE, alpha=0.08, lw=0)
    for value in (0, 1):
        ax.axvline(value, color=MUTED, lw=0.8, ls="-" if value else ":")
    for verdict, (colour, marker) in _LOOKS.items():
        if places := [index for index, row in enumerate(rows) if row.verdict == verdict]:
            slopes, lows, highs, new_lows, new_highs = np.array(
                [(row.slope, row.ci_low, row.ci_high, row.new_site_low, row.new_site_high) for row in rows]
            )[places].T
            ax.hlines(places, new_lows, new_highs, color=colour, lw=0.9)
            ax.hlines(places, lows, highs, color=colour, lw=2.6)
            ax.plot(slopes, places, marker, color=colour, mec=INK, mew=0.5, ms=5, label=verdict)
    judged = [row.slope for row in rows if row.verdict != UNCLEAR]
    low, high = ax.get_xlim()
    ax.set_xlim(
        max(low, min([_SLOPES_DRAWN[0], *judged]) - 0.2), min(high, max([_SLOPES_DRAWN[1], *judged]) + 0.2)
    )
    name_lines(ax, [fitted(view.feature_title(row.feature), 26, 1) for row in rows])
    ax.set_xlabel("Attribution slope")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=1, handletextpad=0.1)
