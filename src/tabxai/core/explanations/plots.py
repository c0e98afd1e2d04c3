"""From explanations to the arrays and words that `plotting` draws. It is loaded on the first plot."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import rankdata

from tabxai.core.arrays import Array
from tabxai.core.digits import significant
from tabxai.core.errors import InputError, check_choice, check_whole
from tabxai.core.explanations.base import E, Explanation
from tabxai.core.wording import counted, measurement, percent
from tabxai.plotting import bars, effects
from tabxai.plotting.canvas import drawn, panels
from tabxai.plotting.text import all_fitted, fitted

_KINDS = ("beeswarm", "bar", "waterfall", "dependence", "interaction")
_SCATTER_HEIGHT = 3.6


def for_each_class(explanation: E, draw: Callable[[E, Any], Figure], ax: Any) -> Figure:
    """Draw the rows of each explained class on axes of their own."""
    if ax is not None:
        explanation._refuse_mixing("A plot on your own axes")
    if not explanation._mixing:
        return draw(explanation, ax)
    parts = explanation._by_class()
    axes = panels(len(parts), _SCATTER_HEIGHT)
    for (label, rows), ax in zip(parts.items(), axes, strict=True):
        figure = draw(rows, ax)
        title = f"{counted(len(rows), 'row')} explained for “{fitted(str(label), 24, 1)}”"
        drawn(partial(_entitle, title), ax, _SCATTER_HEIGHT)
    figure.set_figheight(sum(max(_SCATTER_HEIGHT, _height_of(len(ax.get_yticks()))) for ax in axes))
    return figure


def _entitle(title: str, ax: Any) -> None:
    ax.set_title(title, parse_math=False)


def of_attributions(
    found: Explanation,
    values: Array,
    base: Array | None,
    unit: str,
    kind: str,
    ax: Any,
    top: int,
    feature: Any,
    by: Any,
) -> Figure:
    check_choice("kind of plot", kind, _KINDS)
    sizes = np.abs(values).mean(axis=0) if len(found) else np.empty(0)
    shown, rest = _leading(found, sizes, top)
    if kind == "waterfall":
        return _waterfall(found, values, base, unit, shown, rest, ax)
    if kind == "bar":
        return _bars(_titles(found), {"": sizes}, shown, rest, f"Mean size of the {_axis(found, unit)}", ax)
    if kind == "beeswarm":
        titles = _titles(found)
        lines = [_effect(found, at, values[:, at])._replace(title=titles[at]) for at in shown]
        if len(rest):
            nothing = np.full(len(found), np.nan)
            lines.append(effects.Effect.of(_others(rest), "", (), nothing, values[:, rest].sum(axis=1)))
        return in_lines(lambda ax: effects.beeswarm(ax, lines, _opening(_axis(found, unit))), ax, len(lines))
    at, other = _pair(found, values, np.append(shown, rest), feature, by, kind)
    return _scatter(found, at, other, values[:, at], _opening(_axis(found, unit)), ax)


def _pair(
    found: Explanation, values: Array, ranked: Array, feature: Any, by: Any, kind: str
) -> tuple[int, int | None]:
    """The feature on the axis of a scatter plot, and the one that colours it."""
    other = None if by is None else _position(found, by)
    at = next((int(at) for at in ranked if at != other), 0) if feature is None else _position(found, feature)
    needs_partner = other is None and kind == "interaction"
    has_group = any(found._column_of(own) is None for own in (at, other) if own is not None)
    if has_group or (needs_partner and found.features != found.schema.names):
        raise InputError(
            f"A {kind} plot needs single features, and not groups or terms. Name them with feature= and by=."
        )
    return at, _partner(found, values, at) if needs_partner else other


def of_classes(found: Explanation, values: Array, unit: str, kind: str, ax: Any, top: int) -> Figure:
    if kind != "bar":
        raise InputError(
            f"Only 'bar' shows all classes at once; got {kind!r}. Choose one: explanation.of(label)."
        )
    sizes = np.abs(values).mean(axis=0)
    by_class, label = (
        dict(zip(map(str, found.labels), sizes.T, strict=True)),
        f"Mean size of the attribution ({unit})",
    )
    return _bars(_titles(found), by_class, *_leading(found, sizes.sum(axis=1), top), label, ax)


def of_interactions(
    found: Explanation,
    values: Array,
    unit: str,
    strongest: Callable[[int], pd.DataFrame],
    kind: str,
    ax: Any,
    top: int,
    feature: Any,
    by: Any,
) -> Figure:
    check_choice("kind of plot", kind, ("interaction", "bar"))
    if kind == "bar":
        pairs, titles = strongest(top), dict(zip(found.features, _titles(found), strict=True))
        names = [
            f"{fitted(titles[pair.feature], 30, 1)}\n× {fitted(titles[pair.other], 28, 1)}"
            for pair in pairs.itertuples()
        ]
        label = f"Mean size of the pair's {_axis(found, unit, 'interaction')}"
        return in_lines(
            lambda ax: bars.bars(ax, names, {"": pairs["strength"].to_numpy()}, label), ax, len(names)
        )
    sizes = np.abs(values).mean(axis=0)
    np.fill_diagonal(sizes, -1)
    strengths = sizes.max(axis=1) if by is None else sizes[_position(found, by)]
    at = int(strengths.argmax()) if feature is None else _position(found, feature)
    other = int(sizes[at].argmax()) if by is None else _position(found, by)
    if other == at:
        return _scatter(found, at, None, values[:, at, at], _opening(_axis(found, unit, "main effect")), ax)
    return _scatter(
        found, at, other, 2 * values[:, at, other], _opening(_axis(found, unit, "interaction")), ax
    )


def _waterfall(
    found: Explanation, values: Array, bases: Array | None, unit: str, shown: Array, rest: Array, ax: Any
) -> Figure:
    title, values = found._only_row("A waterfall"), values[0]
    names, pushes = [found._subject(0, at) for at in shown], values[shown]
    if len(rest):
        names, pushes = [*names, _others(rest)], np.append(pushes, values[rest].sum())
    base = 0.0 if bases is None else float(bases[0])
    has_risks = unit == "log-odds" and bases is not None and len(found.labels) == 2
    start, end = (
        measurement(value) + (f" ({percent(expit(value))})" if has_risks else "")
        for value in (base, base + values.sum())
    )
    names, label = all_fitted(names, 32), _opening(_axis(found, unit, "output"))
    return in_lines(
        lambda ax: bars.waterfall(ax, names, pushes, base, (start, end), label), ax, len(names) + 2, title
    )


def _bars(
    titles: list[str], by_class: dict[str, Array], shown: Array, rest: Array, label: str, ax: Any
) -> Figure:
    """The rest is said in words: their summed bar could dwarf those of the leading features."""
    names, sizes = (
        all_fitted([titles[at] for at in shown], 30),
        {name: own[shown] for name, own in by_class.items()},
    )
    if len(rest):
        label += (
            f"\n{_others(rest)}: {significant(sum(own[rest].sum() for own in by_class.values()), 3)} in all"
        )
    return in_lines(lambda ax: bars.bars(ax, names, sizes, label), ax, len(names))


def _scatter(found: Explanation, at: int, other: int | None, push: Array, label: str, ax: Any) -> Figure:
    own, by = {"": _effect(found, at, push)}, None if other is None else _effect(found, other, push)
    return drawn(lambda ax: effects.dependence(ax, own, label, coloured_by=by), ax, _SCATTER_HEIGHT)


def in_lines(draw: Callable[[Any], None], ax: Any, count: int, title: str = "") -> Figure:
    def titled(ax: Any) -> None:
        draw(ax)
        if title:
            ax.set_title(fitted(title.removeprefix(": "), 50), parse_math=False)

    return drawn(titled, ax, _height_of(count))


def _height_of(lines: int) -> float:
    return 1.1 + 0.33 * lines


def _leading(found: Explanation, sizes: Array, top: int) -> tuple[Array, Array]:
    check_whole("top", top, low=1)
    if not len(found):
        raise InputError("There are no rows to plot.")
    order, count = np.argsort(-sizes, kind="stable"), top + (len(sizes) == top + 1)
    return order[:count], order[count:]


def _titles(found: Explanation) -> list[str]:
    for schema in (found.schema, found.schema.features):
        if found.features == schema.names:
            return [column.title for column in schema.columns]
    return list(found.features)


def _others(rest: Array) -> str:
    return f"{len(rest):,} other features"


def _effect(found: Explanation, at: int, push: Array) -> effects.Effect:
    if (own := found._column_of(at)) is None:
        return effects.Effect.of(found.features[at], "", (), np.full(len(found), np.nan), push)
    column = found.schema.columns[own]
    return effects.Effect.of(column.title, column.unit, column.categories, found.rows[:, own], push)


def _position(found: Explanation, feature: Any) -> int:
    check_choice("feature", str(feature), found.features)
    return found.features.index(str(feature))


def _axis(found: Explanation, unit: str, noun: str = "") -> str:
    noun = noun or ("SHAP value" if "shap" in found.method else "attribution")
    if found.labels:
        noun += f" for “{fitted(str(found.labels[found.class_index[0]]), 24, 1)}”"
    return f"{noun} ({unit})" if unit else noun


def _opening(text: str) -> str:
    return text[0].upper() + text[1:]


def _partner(found: Explanation, values: Array, at: int) -> int | None:
    """Among rows with like values of one feature, the other feature that goes best with its attribution."""
    if len(found.features) < 2:
        return None
    own, ranks = found.rows[:, at], rankdata(np.nan_to_num(found.rows, nan=-np.inf), axis=0)
    bins = np.where(
        np.isnan(own), -1, own if found.schema.is_category[at] else ranks[:, at] * 10 // (len(own) + 1)
    )
    strength = np.zeros(len(found.features))
    for members in (bins == label for label in np.unique(bins)):
        push, others = values[members, at], ranks[members] - ranks[members].mean(axis=0)
        strength += (push @ others) ** 2 / np.maximum((others**2).sum(axis=0), 1e-9)
    strength[at] = -1
    return int(strength.argmax())
