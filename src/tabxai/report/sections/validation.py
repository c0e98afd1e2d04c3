"""Calibration, net benefit, differences between models, and the size of the sample."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from tabxai.core.wording import interval, number
from tabxai.plotting.style import BLUE, GREY, INK, ORANGE, VERMILION
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Cell, Figure, Panel, Paragraph, Table
from tabxai.report.sections import follow_up
from tabxai.report.view import View
from tabxai.results.answer.model import TREAT_ALL, TREAT_NONE, benefit_words, sample_size_words
from tabxai.results.grouping import grouped
from tabxai.results.records import CalibrationRow, ModelDifferenceRow, NetBenefitRow, RiskRow
from tabxai.tasks.measures import MEASURES


def blocks(view: View) -> list[Block]:
    if lacks := view.run.manifest["lacks"]:
        return [Paragraph(lacks, "note")]
    parts: list[Block] = []
    for model in view.leading:
        parts += filter(None, (calibration(view, model), decision_curve(view, model)))
    if words := sample_size_words(view):
        parts.append(Paragraph(words, title="Is the sample large enough?"))
    return parts


def details(view: View) -> list[Block]:
    return [*follow_up.incidence(view), *differences(view)]


def differences(view: View) -> list[Block]:
    rows = view.rows(ModelDifferenceRow)
    lines: list[list[str | Cell]] = [
        [
            f"{view.model_title(model)} less {view.model_title(versus)}",
            *(Cell(number(row.difference, signed=True), interval(row.ci_low, row.ci_high)) for row in same),
        ]
        for (model, versus), same in grouped(rows, "model", "versus").items()
    ]
    header = ["Models", *(MEASURES[name].title for name in grouped(rows, "measure"))]
    return (
        [Table("Differences between models on the same rows, with 95% intervals", header, lines)]
        if lines
        else []
    )


def calibration(view: View, model: str) -> Figure | None:
    curve = [row for row in view.rows(CalibrationRow) if row.model == model]
    risks = [row for row in view.rows(RiskRow) if row.model == model]
    if not curve:
        return None
    caption = (
        f"Calibration of {view.model_title(model)}: the observed share by predicted risk, as a smooth curve with its 95% "
        "band. On the diagonal, risks can be taken at face value. The bars show how the risks are distributed by outcome."
    )
    return Figure(
        "calibration_curve", caption, [Panel(partial(_draw_calibration, view, curve, risks), height=3.7)]
    )


def _draw_calibration(view: View, curve: Sequence[CalibrationRow], risks: Sequence[RiskRow], ax: Any) -> None:
    x, y, low, high = np.array([(row.predicted, row.observed, row.ci_low, row.ci_high) for row in curve]).T
    end = min(1.0, 1.1 * max(x.max(), y.max()))
    ax.fill_between(x, low, high, color=BLUE, alpha=0.18, lw=0)
    ax.plot(x, y, color=BLUE)
    ax.plot([0, end], [0, end], color=GREY, lw=0.7, zorder=1)
    ax.set(
        title="Calibration",
        xlabel="Predicted risk",
        ylabel="Observed share",
        xlim=(0, end),
        ylim=(-0.3 * end, end),
    )
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= end])
    ax.spines["left"].set_bounds(0, end)
    for outcome, bins in grouped(risks, "outcome").items():
        is_event, counts = (
            outcome == view.facts.positive,
            np.array([row.n / (row.high - row.low) for row in bins]),
        )
        heights = (0.12 if is_event else -0.12) * end * counts / max(1, counts.max())
        widths, label = [row.high - row.low for row in bins], fitted(view.outcome_title(outcome), 24, 1)
        ax.bar(
            [row.low for row in bins],
            heights,
            widths,
            -0.16 * end,
            align="edge",
            color=VERMILION if is_event else GREY,
            label=label,
        )
    if risks:
        ax.legend(loc="upper left", reverse=True)


def decision_curve(view: View, model: str) -> Figure | None:
    curves = grouped(view.rows(NetBenefitRow), "model")
    if model not in curves:
        return None
    looks: dict[str, dict[str, Any]] = {
        model: {"color": BLUE, "lw": 2, "label": fitted(view.model_title(model), 32, 1)}
    }
    baselines = (
        name
        for name, record in view.run.models.items()
        if record.is_baseline and name in curves and name != model
    )
    for name, (colour, dashes) in zip(baselines, cycle([(ORANGE, "--"), (VERMILION, "-.")])):
        looks[name] = {
            "color": colour,
            "lw": 1.1,
            "ls": dashes,
            "label": fitted(view.model_title(name), 32, 1),
        }
    looks |= {
        TREAT_ALL: {"color": GREY, "lw": 1, "label": "Treat all"},
        TREAT_NONE: {"color": INK, "lw": 1, "ls": ":", "label": "Treat none"},
    }

    def draw(ax: Any) -> None:
        for name, look in looks.items():
            ax.plot(*zip(*((row.threshold, row.net_benefit) for row in curves[name]), strict=True), **look)
        x, low, high = np.array([(row.threshold, row.ci_low, row.ci_high) for row in curves[model]]).T
        ax.fill_between(x, low, high, color=BLUE, alpha=0.18, lw=0)
        top = max(0.01, *(row.net_benefit for name in looks for row in curves[name]))
        last = max((row.threshold for row in curves[model] if row.net_benefit > 0.02 * top), default=0.3)
        ax.set(title="Decision curve", xlabel="Threshold of risk", ylabel="Net benefit")
        ax.set(xlim=(0, min(1, last + 0.1)), ylim=(-0.2 * top, 1.08 * top))
        ax.legend(loc="upper left", bbox_to_anchor=(-0.04, -0.2), ncols=2, columnspacing=1)

    return Figure(
        "net_benefit",
        f"Decision curve, with the model's 95% band. {benefit_words(view, model)}",
        [Panel(draw, height=3.7)],
    )
