"""How much the results depend on the noise, the split and the choice of features."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from tabxai.core.digits import significant
from tabxai.core.wording import NO_VALUE, number, percent
from tabxai.plotting.style import GREY
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Cell, Figure, Panel, Section, Table
from tabxai.report.sections.subgroups import by_importance, labelled
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.grouping import grouped
from tabxai.results.records import (
    FaceValidityRow,
    FoldRow,
    KeyedRow,
    NoiseRow,
    SelectedRow,
    SelectionRow,
    SweepRow,
)
from tabxai.results.verdicts import stand_in
from tabxai.tasks.measures import MEASURES

_LEVELS = {"clinical": "Clinical noise (share of each SD)", "gaussian": "Gaussian noise (SD)"}
_MOST_FEATURES = 60

K = TypeVar("K", bound=KeyedRow)


def blocks(view: View) -> list[Block]:
    parts = {
        "The level of noise": _sweep,
        "From split to split": _folds,
        "With and without feature selection": _selection,
    }
    return [Section(title, content) for title, make in parts.items() if (content := make(view))]


def noise(view: View) -> list[Block]:
    lines = sorted(view.rows(NoiseRow), key=lambda line: line.changed)
    rows: list[list[str | Cell]] = [
        [view.feature_title(line.feature), Cell(percent(line.changed), colour=GREY, bar=line.changed)]
        for line in lines[:_MOST_FEATURES]
    ]
    note = "Robustness says little about a feature that the noise rarely changes."
    note += " noise.csv has the other features." if len(lines) > _MOST_FEATURES else ""
    table = Table(
        "The least changed features first",
        ["Feature", "Share of rows changed"],
        rows,
        note=note,
        first_rows=10,
    )
    return [Section("What the noise changed", [table], folded=True)] if rows else []


def _sweep(view: View) -> list[Block]:
    lines = [line for same in by_importance(view, view.rows(SweepRow)) for line in same]
    lines = [line for line in lines if view.declared(line).headline and not stand_in(view, line)] or lines
    panels = [
        Panel(
            partial(_draw_sweep, view, same), 2.5 + 0.16 * len(grouped(same, "model", "explainer", "setting"))
        )
        for same in grouped(lines, "metric", "noise").values()
    ]
    caution = view.other_models(line.explainer for line in lines)
    caption = f"Means with 95% intervals as the noise grows; sweep.csv has the figures. {caution}".strip()
    return [Figure("sweep", caption, panels)] if panels else []


def _draw_sweep(view: View, lines: Sequence[SweepRow], ax: Any) -> None:
    handles, labels = [], []
    for index, same in enumerate(grouped(lines, "model", "explainer", "setting").values()):
        level, mean, low, high = np.array(
            [(line.level, line.mean, line.ci_low, line.ci_high) for line in same]
        ).T
        colour, who = view.colour(same[0].explainer), view.who(same[0])
        ax.fill_between(level, low, high, color=colour, alpha=0.15, lw=0)
        handles += ax.plot(level, mean, color=colour, marker="osD^vP"[index % 6], ms=4)
        labels.append(fitted(" · ".join(filter(None, (who.text, who.detail))), 44, 1))
    ax.set_xscale("log")
    ax.set_xticks(level, [significant(value) for value in level])
    ax.minorticks_off()
    ax.set(
        xlabel=_LEVELS.get(lines[0].noise, lines[0].noise), title=fitted(metric_title(lines[0].metric), 34)
    )
    ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(0, -0.25))
    ax.grid()


def _with_models(view: View, lines: Sequence[K]) -> list[tuple[Cell, list[K]]]:
    """The focal models' performance, then the explainers' metrics."""
    of_models = [line for line in lines if not line.explainer and line.model in view.leading]
    return [
        *(
            (Cell(MEASURES[metric].title, view.model_title(model)), same)
            for (model, metric), same in grouped(of_models, "model", "metric").items()
        ),
        *(
            (labelled(view, same[0]), same)
            for same in by_importance(view, [line for line in lines if line.explainer])
        ),
    ]


def _folds(view: View) -> list[Block]:
    rows: list[list[str | Cell]] = []
    for label, same in _with_models(view, view.rows(FoldRow)):
        if means := [line.mean for line in same if not math.isnan(line.mean)]:
            rows.append(
                [label, *(number(figure) for figure in np.quantile(means, [0, 0.5, 1])), str(len(means))]
            )
    header = ["Measure", "Lowest", "Median", "Highest", "Splits"]
    note = "Each split trains the model anew, which the intervals elsewhere do not allow for."
    return [Table("The range over the splits", header, rows, note=note, first_rows=12)] if rows else []


def _selection(view: View) -> list[Block]:
    rows: list[list[str | Cell]] = [
        [
            label,
            number(line.all_features),
            number(line.selected),
            estimate(line.difference, line.ci_low, line.ci_high),
        ]
        for label, (line, *_) in _with_models(view, view.rows(SelectionRow))
    ]
    chosen = sorted((line for line in view.rows(SelectedRow) if line.share), key=lambda line: -line.share)
    shares: list[list[str | Cell]] = [
        [view.feature_title(line.feature), Cell(percent(line.share), colour=GREY, bar=line.share)]
        for line in chosen
    ]
    tables = [
        Table(
            "The same rows, with 95% intervals",
            ["Measure", "All features", "Selected", "Difference"],
            rows,
            first_rows=12,
        ),
        Table("The selected features", ["Feature", "Share of the splits"], shares, first_rows=12),
    ]
    return [table for table in tables if table.rows]


def face_validity(view: View) -> list[Block]:
    lines = view.rows(FaceValidityRow)
    methods = list(grouped(lines, "model", "method"))
    rows: list[list[str | Cell]] = []
    for feature, same in grouped(lines, "feature").items():
        cells = {(line.model, line.method): _agreement(line) for line in same}
        rows.append(
            [view.feature_title(feature), same[0].expected, *(cells.get(key, NO_VALUE) for key in methods)]
        )
    header = [
        "Feature",
        "Expected",
        *(f"{view.title(method)}, {view.model_title(model)}" for model, method in methods),
    ]
    note = "This is face validity only: a faithful explanation of a poor model disagrees, and a wrong one may agree."
    table = Table("Rank and direction beside what the codebook expects", header, rows, left=2, note=note)
    return [Section("Known risk factors", [table])] if rows else []


def _agreement(line: FaceValidityRow) -> Cell:
    verdict = {"yes": "as expected", "no": "not as expected"}.get(line.agrees, "")
    return Cell(
        ", ".join(filter(None, (f"rank {line.rank:g}", line.direction))),
        verdict,
        tone="bad" if line.agrees == "no" else "",
    )
