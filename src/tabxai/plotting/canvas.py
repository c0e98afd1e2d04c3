"""Figures that pyplot does not know of, and that a notebook shows."""

import io
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.text import Text

from tabxai.plotting.style import rc_params
from tabxai.plotting.text import EAST_ASIAN

_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


class DisplayedFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been set up."""

    def _repr_png_(self) -> bytes:
        return saved(self, "png", dpi=110)


def drawn(draw: Callable[[Any], None], ax: Any, height: float) -> Figure:
    """Call `draw` in our style on `ax`, or on new axes if it is None, and return the figure."""
    with matplotlib.rc_context(rc_params()):
        if ax is None:
            ax = DisplayedFigure(figsize=(6.4, height), layout="constrained").add_subplot()
        draw(ax)
    # The user's axes were made outside of our settings, and a column may be called $x_1$.
    for text in (ax.title, ax.xaxis.label, ax.yaxis.label, *ax.get_xticklabels(), *ax.get_yticklabels()):
        text.set_parse_math(False)
    return ax.get_figure(root=True)


def panels(count: int, height: float) -> list[Any]:
    """The axes of a new figure, one below the other."""
    with matplotlib.rc_context(rc_params()):
        figure = DisplayedFigure(figsize=(6.4, count * height), layout="constrained")
        return list(figure.subplots(count, squeeze=False)[:, 0])


def saved(figure: Figure, format: str, dpi: int, salt: str = "tabxai") -> bytes:
    stream = io.BytesIO()
    settings: Any = rc_params() | {"svg.hashsalt": salt}
    if format == "pdf" and any(EAST_ASIAN.search(text.get_text()) for text in figure.findobj(Text)):
        settings["pdf.fonttype"] = 3  # those fonts are seldom TrueType, which is all that type 42 can hold
    with matplotlib.rc_context(settings):
        figure.savefig(stream, format=format, dpi=dpi, metadata=_NO_DATE[format])
    return stream.getvalue()


def positional(value: float, digits: int, *, signed: bool = False) -> str:
    """Format to `digits` significant digits, with no exponent."""
    return np.format_float_positional(value, digits, fractional=False, trim="-", sign=signed).replace(
        "-", "−"
    )


def name_lines(ax: Any, names: list[str]) -> None:
    """Label the y axis with the names, the first at the top."""
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
