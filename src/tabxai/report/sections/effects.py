"""Which way features push: SHAP's summary and dependence plots. They are binned unless rows are shown."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import rankdata

from tabxai.core.arrays import Array
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.schema import Column
from tabxai.core.wording import counted
from tabxai.plotting.effects import Effect, beeswarm, dependence
from tabxai.plotting.text import fitted
from tabxai.report.document import Block, Figure, Panel, Paragraph, Section
from tabxai.report.view import FEWEST_IN_A_BIN, View
from tabxai.tasks import Multiclass

_IN_SUMMARY, _IN_DETAIL = 10, 6
_MOST_BINS, _MOST_CLASSES = 8, 4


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
    first = next((entry for entry in entries if entry.model in view.leading), entries[0])
    batches: list[Any] = [
        entry.passes["original"]
        for entry in entries
        if (entry.model, entry.explainer, entry.setting) == (first.model, first.explainer, first.setting)
        and entry.passes["original"].schema == first.passes["original"].schema
    ]
    batch = Attributions._concatenate(batches)
    indices, counts = np.unique(batch.class_index, return_counts=True)
    largest = [
        position
        for position in np.argsort(-counts, kind="stable")
        if view.show_rows or counts[position] >= 2 * view.fewest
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
    batch, is_by_class = plotted.batch, isinstance(view.task, Multiclass)
    dot = (
        "Each dot is one row"
        if plotted.with_rows
        else f"Each dot is the mean of {view.fewest} or more rows with like values"
    )
    dot += f" ({counted(sum(map(len, plotted.classes.values())), 'row')} in all)."
    if batch.schema.has_tests:
        dot += " A test's value is that of the summary that matters most."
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
    sizes = [np.abs(batch.values[rows]).mean(axis=0) for rows in plotted.classes.values()]
    leading = _leading(np.max(sizes, axis=0, keepdims=True), _IN_DETAIL)
    pushes = np.concatenate(
        [_dots(plotted, label, feature).push for label in plotted.classes for feature in leading]
    )
    detail = [Panel(partial(_draw_dependence, plotted, feature, pushes), 2.5) for feature in leading]
    return [
        Figure("shap_summary", f"A value right of zero pushes the prediction {towards}. {dot}", summary),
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
    groups = [*(known[codes == code] for code in np.unique(codes)), np.flatnonzero(np.isnan(x))]
    return [members for members in groups if len(members) >= fewest]


def _dots(plotted: _Plotted, label: str, feature: int) -> Effect:
    rows, shown = plotted.classes[label], plotted.batch._column_of(feature)
    assert shown is not None
    column = plotted.batch.schema.columns[shown]
    whole = Effect.of(
        column.title,
        column.unit,
        column.categories,
        plotted.batch.rows[:, shown],
        plotted.batch.values[:, feature],
    )
    dots = np.column_stack([whole.x, whole.place, whole.push])[rows]
    if not plotted.with_rows:
        means = [dots[members].mean(axis=0) for members in bins(column, whole.x[rows], plotted.fewest)]
        dots = np.array(means).reshape(-1, 3)
    return whole._replace(x=dots[:, 0], place=dots[:, 1], push=dots[:, 2])


def _draw_summary(plotted: _Plotted, label: str, is_titled: bool, ax: Any) -> None:
    leading = _leading(plotted.batch.values[plotted.classes[label]], _IN_SUMMARY)
    features = plotted.batch.schema.features.columns
    effects = [_dots(plotted, label, feature)._replace(title=features[feature].title) for feature in leading]
    beeswarm(ax, effects, f"SHAP value ({plotted.batch.unit})", is_binned=not plotted.with_rows)
    ax.set_title(fitted(f"Predicted {label}", 26) if is_titled else "")


def _draw_dependence(plotted: _Plotted, feature: int, pushes: Array, ax: Any) -> None:
    by_class = {label: _dots(plotted, label, feature) for label in plotted.classes}
    label = f"SHAP value ({plotted.batch.unit})"
    dependence(ax, by_class, label, colour=plotted.colour, is_binned=not plotted.with_rows)
    share_scale(ax, pushes)


def share_scale(ax: Any, of_all_panels: Array) -> None:
    """All panels get one scale, or a feature that hardly matters would look as strong as the first."""
    low, high = np.nanmin(of_all_panels, initial=0), np.nanmax(of_all_panels, initial=0)
    margin = 0.06 * (high - low) or 1
    ax.set_ylim(low - margin, high + margin)
    ax.locator_params(axis="y", nbins=4)
