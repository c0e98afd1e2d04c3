"""A document as one page that needs no network and no server."""

import itertools
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from tabxai.core.version import __version__
from tabxai.plotting.text import printable
from tabxai.report.document import Block, Choice, Document, Panel, walk
from tabxai.report.words import slug


def _finalize(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _svg(panel: Panel, number: int) -> Markup:
    from tabxai.report.writers.images import inline_svg

    return Markup(inline_svg(panel, f"panel {number}"))  # matplotlib has escaped the text


@cache
def environment() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("tabxai.report.writers"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finalize,
    )
    jinja.filters |= {"slug": slug, "svg": _svg, "percent": lambda share: f"{100 * share:.1f}%"}
    jinja.tests["known"] = lambda value: value is not None and not math.isnan(value)
    return jinja


def _render(template: str, **values: Any) -> str:
    fresh = itertools.count(1).__next__
    return environment().get_template(template).render(fresh=fresh, version=__version__, **values)


def page(document: Document) -> str:
    sizes = (len(block.options) for block in walk(document.sections) if isinstance(block, Choice))
    return _render("page.html", document=document, most_options=max(sizes, default=0))


def fragment(blocks: Sequence[Block]) -> str:
    """Blocks for a notebook: no script, and no style that reaches outside them."""
    return _render("fragment.html", blocks=blocks)
