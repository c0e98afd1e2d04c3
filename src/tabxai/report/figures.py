"""One figure of a run's report, by name, as a matplotlib figure."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tabxai.core.errors import InputError, check_choice, listed, near_matches
from tabxai.metrics.registry import SHORT_NAMES
from tabxai.plotting.text import fitted
from tabxai.report.contents import views_of
from tabxai.report.document import Figure, Panel, figures_in
from tabxai.report.kinds import report_of
from tabxai.report.layout import SECTIONS
from tabxai.report.sections import follow_up, overview, patients
from tabxai.report.view import View
from tabxai.report.writers.images import draw
from tabxai.results.grouping import distinct
from tabxai.results.run import RUN, Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure as MatplotlibFigure


def plot(run: Run, name: str, *, dataset: str | None = None, model: str | None = None) -> "MatplotlibFigure":
    """Without `dataset`, each data set gets panels of its own."""
    if run.kind != RUN:
        by_name = {figure.name: figure for figure in figures_in(report_of(run).sections)}
        check_choice("figure", name, by_name)
        return draw(by_name[name].panels)
    views = views_of(run, model=model)
    if dataset is not None:
        check_choice("data set", dataset, [view.name for view in views])
    if model is not None:
        check_choice("model", model, run.models)
    figures = {view.name: _figures(view) for view in views if dataset in (None, view.name)}
    if name == "importance_over_time" and (over_time := follow_up.over_time(views)):
        return draw([panel for figure in over_time for panel in figure.panels])
    panels = [
        replace(panel, draw=partial(_titled, panel, title), height=panel.height + 0.2)
        if len(figures) > 1
        else panel
        for title, drawn in figures.items()
        for figure in drawn
        if figure.name in SHORT_NAMES.get(name, (name,))
        for panel in figure.panels
    ]
    if not panels:
        names = distinct(figure.name for drawn in figures.values() for figure in drawn)
        hint = "".join(f" Did you mean {near!r}?" for near in near_matches(name, names)[:1])
        whose = f"The model {model!r}" if model else "This run"
        raise InputError(f"{whose} has no figure {name!r}.{hint} Choose from {listed(names, len(names))}.")
    return draw(panels)


def _figures(view: View) -> list[Figure]:
    makers = [
        make
        for section in SECTIONS.values()
        for make in section
        if make not in (overview.blocks, patients.blocks)
    ]
    return figures_in([block for make in makers for block in make(view)])


def _titled(panel: Panel, dataset: str, ax: Any) -> None:
    panel.draw(ax)
    ax.set_title(f"{fitted(dataset, 30, 1)}\n{ax.get_title(loc='left')}".strip())
