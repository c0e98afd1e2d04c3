"""Attributions against the values of their features: the beeswarm and the dependence plot."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from numpy.typing import NDArray
from scipy.stats import rankdata

from tabxai.plotting.canvas import name_lines, positional
from tabxai.plotting.style import BLUE, GREY, MUTED, SERIES, VERMILION
from tabxai.plotting.text import all_fitted, fitted

Array = NDArray[Any]

_MOST_LEVELS = 8
_SWARM_BINS = 60
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#c4b5d6", VERMILION]).with_extremes(
    bad=GREY
)


class Effect(NamedTuple):
    """One feature's dots. A dot is a row, or the mean of a bin of rows."""

    title: str
    unit: str
    categories: tuple[Any, ...]
    x: Array  # the feature's value or code; NaN where it is missing
    place: Array  # from 0 for low to 1 for high; NaN where there is no order
    push: Array  # the attribution

    @classmethod
    def of(cls, title: str, unit: str, categories: tuple[Any, ...], x: Array, push: Array) -> "Effect":
        if categories:
            return cls(title, unit, categories, x, x if len(categories) == 2 else x * np.nan, push)
        ranks = rankdata(x, nan_policy="omit")
        low, high = np.nanmin(ranks, initial=len(x)), np.nanmax(ranks, initial=1)
        return cls(title, unit, (), x, (ranks - low) / max(high - low, 1), push)


def beeswarm(ax: Any, effects: Sequence[Effect], label: str, *, is_binned: bool = False) -> None:
    push, place = (
        np.concatenate([getattr(effect, name) for effect in effects]) for name in ("push", "place")
    )
    width = (np.ptp(push) if len(push) else 0) / _SWARM_BINS or 1
    heights = np.concatenate(
        [
            line + (np.zeros(len(effect.push)) if is_binned else _swarm(effect.push, width))
            for line, effect in enumerate(effects)
        ]
    )
    ax.scatter(push, heights, c=_LOW_TO_HIGH(place), **_look(is_binned))
    ax.axvline(0, color=GREY, lw=0.7, zorder=0)
    titles = (
        effect.title + (f" = {effect.categories[1]}" if len(effect.categories) == 2 else "")
        for effect in effects
    )
    name_lines(ax, all_fitted(list(titles), 22 if is_binned else 30))
    ax.set_xlabel(label)
    ax.locator_params(axis="x", nbins=4)
    ax.grid(axis="y")
    key = _colour_key(ax, Normalize(0, 1))
    key.set_ticks([0, 1], labels=["low\nor no", "high\nor yes"], color=MUTED)
    if np.isnan(place).any():
        key.set_label("grey: missing, or no order", labelpad=-18, size=7.5)


def dependence(
    ax: Any,
    by_class: Mapping[str, Effect],
    label: str,
    *,
    colour: str = BLUE,
    is_binned: bool = False,
    coloured_by: Effect | None = None,
) -> None:
    """Plot attributions against a feature's values. Missing values get a column of their own."""
    first = next(iter(by_class.values()))
    all_x = np.concatenate([effect.x for effect in by_class.values()])
    pushes = np.concatenate([effect.push for effect in by_class.values()])
    place = _category_axis(ax, first, all_x, pushes) if first.categories else _number_axis(ax, first, all_x)
    for number, (name, effect) in enumerate(by_class.items()):
        x, is_column = place(effect.x), np.isnan(effect.x) | bool(first.categories)
        dot_colour = colour if len(by_class) == 1 else SERIES[number]
        if is_binned:
            ax.plot(x[~is_column], effect.push[~is_column], color=dot_colour, lw=1, zorder=0)
        else:
            spread = 0.3 if first.categories else 0.025 * np.ptp(x)
            x = x + is_column * np.random.default_rng(0).uniform(-spread, spread, len(x))
        if coloured_by is None:
            look = _look(is_binned) | {"color": dot_colour, "marker": "osD^"[number]}
            ax.scatter(x, effect.push, label=fitted(name, 14, 1), **look)
        else:
            _scatter_by(ax, x, effect.push, coloured_by)
    if len(by_class) > 1:
        ax.legend(ax.collections, [fitted(name, 14, 1) for name in by_class], frameon=True, edgecolor="none")
    if not len(all_x):
        ax.text(0.5, 0.6, "Too few rows share a value", ha="center", transform=ax.transAxes, color=MUTED)
    ax.axhline(0, color=GREY, lw=0.7, zorder=0)
    ax.set_ylabel(fitted(label, 28 if is_binned else 44))


def label_levels(ax: Any, levels: list[str]) -> None:
    is_crowded = len(levels) > 4 and max(map(len, levels)) > 36 // len(levels)
    names = [fitted(level, 14, 1) if is_crowded else fitted(level, 36 // len(levels)) for level in levels]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(len(levels)), names, **slant)
    ax.set_xlim(-0.6, len(levels) - 0.4)


def _weightiest(codes: Array, pushes: Array) -> tuple[Array, int]:
    """The levels that carry the most attribution, and how many there are in all."""
    levels, places = np.unique(np.nan_to_num(codes, nan=-1).astype(int), return_inverse=True)
    sizes = np.bincount(places, np.abs(pushes), len(levels))
    return np.sort(levels[np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]]), len(levels)


def _level_name(effect: Effect, code: int) -> str:
    return "missing" if code < 0 else str(effect.categories[code])


def _category_axis(ax: Any, effect: Effect, all_x: Array, pushes: Array) -> Any:
    levels, count = _weightiest(all_x, pushes)
    rest = [f"{count - len(levels)} more"] if count > len(levels) else []
    label_levels(ax, [*(_level_name(effect, code) for code in levels), *rest])
    ax.set_xlabel(fitted(effect.title, 40))
    places = np.full(len(effect.categories) + 1, float(len(levels)))
    places[levels] = np.arange(len(levels))
    return lambda x: places[np.nan_to_num(x, nan=-1).astype(int)]


def _number_axis(ax: Any, effect: Effect, all_x: Array) -> Any:
    ax.set_xlabel(fitted(effect.title, 40) + (f" ({fitted(effect.unit, 20, 1)})" if effect.unit else ""))
    ax.locator_params(axis="x", nbins=5)
    if not np.isnan(all_x).any():
        return lambda x: x
    known = all_x[np.isfinite(all_x)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    aside = low - 0.2 * (high - low or 1)
    ticks = [tick for tick in ax.xaxis.get_major_locator().tick_values(low, high) if low <= tick <= high]
    ticks = ticks if len(known) else []
    ax.set_xticks([aside, *ticks], ["missing", *(positional(tick, 6) for tick in ticks)])
    ax.axvline((aside + low) / 2, color=GREY, lw=0.7, ls=":")
    return lambda x: np.where(np.isnan(x), aside, x)


def _scatter_by(ax: Any, x: Array, y: Array, other: Effect) -> None:
    look = _look(False)
    if other.categories:
        codes, (levels, count) = np.nan_to_num(other.x, nan=-1), _weightiest(other.x, y)
        named = {_level_name(other, code): codes == code for code in levels}
        if count > len(levels):
            named["other categories"] = ~np.isin(codes, levels)
        colours = (*SERIES, MUTED)
        dots = [
            ax.scatter(x[has], y[has], color=colours[at], **look) for at, has in enumerate(named.values())
        ]
        names = [fitted(name, 18, 1) for name in named]
        ax.legend(
            dots,
            names,
            title=fitted(other.title, 18, 3),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            markerscale=2,
        )
        return
    known = other.x[np.isfinite(other.x)]
    scale = Normalize(*np.quantile(known, [0.05, 0.95]) if len(known) else (0, 1))
    ax.scatter(x, y, c=_LOW_TO_HIGH(scale(other.x)), **look)
    missing = "; grey: missing" if len(known) < len(other.x) else ""
    _colour_key(ax, scale).set_label(
        fitted(other.title + (f" ({other.unit})" if other.unit else "") + missing, 40)
    )


def _colour_key(ax: Any, scale: Normalize) -> Any:
    key = ax.figure.colorbar(ScalarMappable(scale, _LOW_TO_HIGH), ax=ax, aspect=40, shrink=0.8)
    key.ax.tick_params(length=0)
    key.outline.set_visible(False)
    return key


def _swarm(push: Array, width: float) -> Array:
    """Vertical offsets that pile dots with similar attributions on both sides of their line."""
    order = np.random.default_rng(0).permutation(len(push))
    bins = np.round(push[order] / width)
    by_bin = np.argsort(bins, kind="stable")
    turn = np.empty(len(push))
    turn[order[by_bin]] = np.arange(len(push)) - np.searchsorted(bins[by_bin], bins[by_bin])
    steps = np.ceil(turn / 2) * (-1) ** turn
    return 0.38 * steps / max(5, np.abs(steps).max(initial=0))


def _look(is_binned: bool) -> dict[str, Any]:
    # As an image: thousands of vector dots would make a page heavy.
    return (
        {"s": 30, "lw": 0.4, "ec": "white"}
        if is_binned
        else {"s": 11, "lw": 0, "alpha": 0.85, "rasterized": True}
    )
