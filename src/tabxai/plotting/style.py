"""One look for every figure. The colours are those of Okabe and Ito, and of Tol, for colour-blind readers."""

import zlib
from functools import cache
from typing import Any

INK, MUTED, RULE = "#1c2733", "#5b6875", "#dde3e9"
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
GREY = "#8b95a0"
SERIES = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, INK, GREY)  # for what is no explainer

_OTHERS = ("#882255", "#44aa99", "#aa4499", "#117733", "#cc6677", "#661100", "#6699cc")
_EAST_ASIAN_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "PingFang SC", "Hiragino Sans", "Microsoft YaHei"),
    *("Malgun Gothic", "Arial Unicode MS", "WenQuanYi Zen Hei"),
)


def colour_for(name: str) -> str:
    """A colour for a method that declares none. It depends on the name alone, so it is the same in every report."""
    return _OTHERS[zlib.crc32(name.encode()) % len(_OTHERS)]


@cache
def rc_params() -> dict[Any, Any]:
    from matplotlib import font_manager, rcParamsDefault, rcsetup

    installed = set(font_manager.get_font_names())
    drawn = (
        "axes.",
        "figure.",
        "font.",
        "grid.",
        "legend.",
        "lines.",
        "savefig.",
        "text.",
        "xtick.",
        "ytick.",
    )
    return {key: rcParamsDefault[key] for key in rcParamsDefault if key.startswith(drawn)} | {
        "font.family": ["DejaVu Sans", *(name for name in _EAST_ASIAN_FONTS if name in installed)],
        "font.size": 8.5,
        "text.parse_math": False,  # a column may be called $x_1$
        "text.color": INK,
        "axes.prop_cycle": rcsetup.cycler(color=SERIES),
        "axes.edgecolor": GREY,
        "axes.labelcolor": MUTED,
        "axes.linewidth": 0.7,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 9,
        "axes.titleweight": "bold",
        "axes.titley": 1.0,  # saves measuring the axes once more
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-9, 10),  # a factor such as 1e−5 in a corner is easily missed
        "grid.color": RULE,
        "grid.linewidth": 0.6,
        "xtick.color": GREY,
        "ytick.color": GREY,
        "xtick.labelcolor": INK,
        "ytick.labelcolor": INK,
        "xtick.labelsize": 8,
        "ytick.labelsize": 8,
        "legend.frameon": False,
        "legend.fontsize": 7.5,
        "lines.linewidth": 1.5,
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
    }
