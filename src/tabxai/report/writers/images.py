"""From a document's figure to matplotlib, and on to SVG, PDF or PNG. pyplot is never used."""

import re
import warnings
from collections.abc import Sequence

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as MatplotlibFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from tabxai.core.errors import TabxaiWarning
from tabxai.plotting.canvas import DisplayedFigure, saved
from tabxai.plotting.style import rc_params
from tabxai.report.document import Figure, Panel

_PAGE_WIDTH = 7.3  # inches
_DPI = 300
_MISSING_GLYPH = r"Glyph \d+ .*missing from|Matplotlib currently does not support"
# digits beyond a hundredth of a point, and needless spaces
_SPARE_IN_PLACES = r"(?<=\.\d\d)\d+| \n|(?<=[MLC]) "


def draw(panels: Sequence[Panel]) -> MatplotlibFigure:
    """The panels as one figure, as many side by side as fit a page."""
    width = max(panel.width for panel in panels)
    columns = max(1, min(len(panels), int(_PAGE_WIDTH // width)))
    heights = [
        max(panel.height for panel in panels[start : start + columns])
        for start in range(0, len(panels), columns)
    ]
    with matplotlib.rc_context(rc_params()):
        figure = DisplayedFigure(figsize=(width * columns, sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
        for position, panel in enumerate(panels):
            panel.draw(figure.add_subplot(grid[position]))
    return figure


def image(figure: Figure, format: str, *, dpi: int = _DPI) -> bytes:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        content = saved(draw(figure.panels), format, dpi)
    others = [entry for entry in caught if not re.match(_MISSING_GLYPH, str(entry.message))]
    for entry in others:
        warnings.warn(entry.message, stacklevel=2)
    if len(others) < len(caught) and format != "svg":
        message = (
            "No installed font has every letter of your names, so PDF and PNG figures show boxes for some."
        )
        warnings.warn(f"{message} Install a font for that script, or use SVG.", TabxaiWarning, stacklevel=1)
    return content


def inline_svg(panel: Panel, salt: str) -> str:
    """An <svg> element for the page. Its text stays text, which the browser draws in its own fonts."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _MISSING_GLYPH)
        svg = saved(_laid_out(draw([panel])), "svg", dpi=144, salt=salt).decode()
    svg = re.sub(r"<metadata>.*?</metadata>|<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)  # these would repeat from figure to figure
    return re.sub(r"(<text[^>]*>[^<]*)|<[^>]*>\s*", _compact, svg)


def _compact(match: re.Match[str]) -> str:
    """A tag without what the page does not need. matplotlib has escaped every < and > in the text that follows it."""
    tag, _, rest = match[0].partition(">")
    tag = re.sub(r"font-family: [^;\"]*;? ?| transform=\"rotate\(-?0 [^)]*\)\"", "", tag)
    tag = re.sub(r' (?:d|x|y)="[^"]*"', lambda place: re.sub(_SPARE_IN_PLACES, "", place[0]), tag)
    tag = re.sub(r"(?<=[:;]) ", "", tag)
    return f"{tag}>{rest if match[1] else ''}"


def _laid_out(figure: MatplotlibFigure) -> MatplotlibFigure:
    """Lay the figure out now and remove its layout engine, with which saving would draw it twice."""
    FigureCanvasSVG(figure)
    figure.set_dpi(FigureCanvasSVG.fixed_dpi)
    with matplotlib.rc_context(rc_params()):
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
    return figure
