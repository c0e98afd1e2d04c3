"""How well each model predicts, and why one of them was explained."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tabxai.core.digits import significant
from tabxai.core.task import MeasureGroup
from tabxai.core.wording import in_a_sentence, number
from tabxai.plotting.style import GREY, INK, SERIES
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Cell, Figure, Panel, Paragraph, Table, Tiles
from tabxai.report.view import View, estimate, problem
from tabxai.results.grouping import grouped
from tabxai.results.records import CurveRow, OptimismRow, PerformanceRow
from tabxai.scoring.status import MEASURED
from tabxai.tasks import Binary, Multiclass
from tabxai.tasks.measures import MEASURES

_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
_MOST_CLASSES = 8


def blocks(view: View) -> list[Block]:
    lines = view.rows(PerformanceRow)
    tested = view.tested_words(max(line.n for line in lines)) if view.facts.n_unfollowed else "the test rows"
    tables = [
        Table(
            f"{group.title} on {tested}, with 95% intervals",
            ["Model", *(measure.title for measure in group.measures)],
            [_row(view, line, group) for line in lines],
            note=group.legend,
        )
        for group in view.task.measure_groups
    ]
    reason = Paragraph(view.focal_reason, title="Which model is explained, and why.")
    remarks = [
        Paragraph(line.note, "note", view.model_title(line.model) + ":")
        for line in lines
        if line.status == MEASURED and line.note
    ]
    return [reason, *tables, *remarks, *optimism(view), *curves(view)]


def headline(view: View) -> list[Block]:
    """The leading models in a sentence and a few figures each."""
    parts: list[Block] = []
    for line in view.rows(PerformanceRow):
        if line.model not in view.leading or line.status != MEASURED:
            continue
        # With two classes, the sentence rests on the threshold, which may be withheld.
        if isinstance(view.task, Binary) and np.isnan(line.threshold):
            parts.append(Paragraph(f"{view.model_title(line.model)} on {view.tested_words(line.n)}:"))
        else:
            parts.append(_in_words(view, line))
        cells = {measure.title: estimate(*line.estimate(measure)) for measure in view.task.headline}
        parts.append(
            Tiles(
                [(title, cell.text, cell.detail and f"95% CI {cell.detail}") for title, cell in cells.items()]
            )
        )
    return parts


def optimism(view: View) -> list[Table]:
    rows = view.rows(OptimismRow)
    return [optimism_table(rows, view.model_title)] if rows else []


def optimism_table(rows: Sequence[OptimismRow], title_of: Callable[[str], str]) -> Table:
    lines: list[list[str | Cell]] = [
        [
            title_of(row.model),
            MEASURES[row.measure].title,
            *(number(round(value, 4)) for value in (row.apparent, row.optimism, row.corrected)),
        ]
        for row in rows
    ]
    return Table(
        f"Performance corrected for optimism, by {max(row.n_samples for row in rows):,} bootstrap samples",
        ["Model", "Measure", "Apparent", "Optimism", "Corrected"],
        lines,
        left=2,
        note="Apparent: the kept model on its own rows. Optimism: how much better a model of a bootstrap sample does on "
        "that sample than on the original rows.",
    )


def _in_words(view: View, line: PerformanceRow) -> Paragraph:
    values = {name: figure.value for name, figure in line.estimates.items()}
    splits = f" in {view.facts.n_splits} splits" if view.facts.n_splits > 1 else ""
    does = view.task.describe_performance(values, view.facts.target, line.threshold)
    return Paragraph(
        f"On {view.tested_words(line.n)}{splits}, {in_a_sentence(view.model_title(line.model))} {does}."
    )


def _row(view: View, line: PerformanceRow, group: MeasureGroup) -> list[str | Cell]:
    has_threshold = group.uses_threshold and not np.isnan(line.threshold)
    threshold = f"threshold {significant(line.threshold, 3)}" if has_threshold else ""
    name = Cell(
        view.model_title(line.model),
        " · ".join(
            filter(
                None, ("recommended" if line.recommended else "", "focal" if line.focal else "", threshold)
            )
        ),
        line.model in view.leading,
    )
    if line.status != MEASURED:
        return [name, problem(line)]
    return [name, *(estimate(*line.estimate(measure)) for measure in group.measures)]


def curves(view: View) -> list[Figure]:
    is_by_class = isinstance(view.task, Multiclass)
    figures = []
    for curve, points in grouped(view.rows(CurveRow), "curve").items():
        title, x_label, y_label, reading = view.task.curves[curve]
        if curve == "roc" and view.withholding:
            reading += " Each step joins several patients, which keeps the area under the curve."
        of_model = grouped(points, "model")
        if is_by_class:
            model = next((name for name in view.leading if name in of_model), next(iter(of_model)))
            of_class = list(grouped(of_model[model], "class_").items())
            series = [
                (label, line, SERIES[index], False)
                for index, (label, line) in enumerate(of_class[:_MOST_CLASSES])
            ]
            first = f"the first {_MOST_CLASSES} classes" if len(of_class) > _MOST_CLASSES else "each class"
            reading = f"{view.model_title(model)}, {first} against the rest. {reading}"
        else:
            series = [
                (view.model_title(model), line, _colour(view, model, index), view.leading == [model])
                for index, (model, line) in enumerate(of_model.items())
            ]
        draw = partial(
            _draw, series, {"title": title, "xlabel": x_label, "ylabel": y_label}, curve == "calibration"
        )
        figures.append(Figure(curve, f"{title}. {reading}", [Panel(draw, height=3.1 + 0.16 * len(series))]))
    return figures


def _colour(view: View, model: str, position: int) -> str:
    """A model that is also an explainer keeps that colour."""
    others = (INK, SERIES[3], SERIES[2], SERIES[0], SERIES[1], GREY)
    return (
        view.colour(explainer) if (explainer := view.own_explainer(model)) else others[position % len(others)]
    )


def _draw(
    series: list[tuple[str, list[CurveRow], str, bool]], words: dict[str, str], has_points: bool, ax: Any
) -> None:
    handles = []
    for index, (_, points, colour, is_focal) in enumerate(series):
        x, y = np.array([(point.x, point.y) for point in points]).T
        look = {"lw": 2, "zorder": 3} if is_focal else {"lw": 1.1, "ls": _DASHES[index % len(_DASHES)]}
        handles += ax.plot(x, y, color=colour, marker="o" if has_points else "", ms=3, **look)
    ends = [min(ax.dataLim.min), max(ax.dataLim.max)]
    ax.plot(ends, ends, color=GREY, lw=0.7, zorder=1)
    ax.set(**words)
    ax.locator_params(nbins=5)
    labels = [fitted(entry[0], 38, 1) for entry in series]
    ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(-0.04, -0.2), handlelength=3)
    ax.grid()
