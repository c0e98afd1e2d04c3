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
    explanation: Explanation,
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
    sizes = np.abs(values).mean(axis=0) if len(explanation) else np.empty(0)
    shown, rest = _leading(explanation, sizes, top)
    if kind == "waterfall":
        return _waterfall(explanation, values, base, unit, shown, rest, ax)
    if kind == "bar":
        return _bars(
            _titles(explanation), {"": sizes}, shown, rest, f"Mean size of the {_axis(explanation, unit)}", ax
        )
    if kind == "beeswarm":
        titles = _titles(explanation)
        lines = [_effect(explanation, at, values[:, at])._replace(title=titles[at]) for at in shown]
        if len(rest):
            nothing = np.full(len(explanation), np.nan)
            lines.append(effects.Effect.of(_others(rest), "", (), nothing, values[:, rest].sum(axis=1)))
        return in_lines(
            lambda ax: effects.beeswarm(ax, lines, _opening(_axis(explanation, unit))), ax, len(lines)
        )
    at, other = _pair(explanation, values, np.append(shown, rest), feature, by, kind)
    return _scatter(explanation, at, other, values[:, at], _opening(_axis(explanation, unit)), ax)


def _pair(
    explanation: Explanation, values: Array, ranked: Array, feature: Any, by: Any, kind: str
) -> tuple[int, int | None]:
    """The feature on the axis of a scatter plot, and the one that colours it."""
    other = None if by is None else _position(explanation, by)
    at = (
        next((int(at) for at in ranked if at != other), 0)
        if feature is None
        else _position(explanation, feature)
    )
    needs_partner = other is None and kind == "interaction"
    has_group = any(
        explanation._column_of(position) is None for position in (at, other) if position is not None
    )
    if has_group or (needs_partner and explanation.features != explanation.schema.names):
        raise InputError(
            f"A {kind} plot needs single features, and not groups or terms. Name them with feature= and by=."
        )
    return at, _partner(explanation, values, at) if needs_partner else other


def of_classes(explanation: Explanation, values: Array, unit: str, kind: str, ax: Any, top: int) -> Figure:
    if kind != "bar":
        raise InputError(
            f"Only 'bar' shows all classes at once; got {kind!r}. Choose one: explanation.of(label)."
        )
    sizes = np.abs(values).mean(axis=0)
    by_class, label = (
        dict(zip(map(str, explanation.labels), sizes.T, strict=True)),
        f"Mean size of the attribution ({unit})",
    )
    return _bars(_titles(explanation), by_class, *_leading(explanation, sizes.sum(axis=1), top), label, ax)


def of_interactions(
    explanation: Explanation,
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
        pairs, titles = strongest(top), dict(zip(explanation.features, _titles(explanation), strict=True))
        names = [
            f"{fitted(titles[pair.feature], 30, 1)}\n× {fitted(titles[pair.other], 28, 1)}"
            for pair in pairs.itertuples()
        ]
        label = f"Mean size of the pair's {_axis(explanation, unit, 'interaction')}"
        return in_lines(
            lambda ax: bars.bars(ax, names, {"": pairs["strength"].to_numpy()}, label), ax, len(names)
        )
    sizes = np.abs(values).mean(axis=0)
    np.fill_diagonal(sizes, -1)
    strengths = sizes.max(axis=1) if by is None else sizes[_position(explanation, by)]
    at = int(strengths.argmax()) if feature is None else _position(explanation, feature)
    other = int(sizes[at].argmax()) if by is None else _position(explanation, by)
    if other == at:
        return _scatter(
            explanation, at, None, values[:, at, at], _opening(_axis(explanation, unit, "main effect")), ax
        )
    return _scatter(
        explanation,
        at,
        other,
        2 * values[:, at, other],
        _opening(_axis(explanation, unit, "interaction")),
        ax,
    )


def _waterfall(
    explanation: Explanation,
    values: Array,
    bases: Array | None,
    unit: str,
    shown: Array,
    rest: Array,
    ax: Any,
) -> Figure:
    title, values = explanation._only_row("A waterfall"), values[0]
    names, pushes = [explanation._subject(0, at) for at in shown], values[shown]
    if len(rest):
        names, pushes = [*names, _others(rest)], np.append(pushes, values[rest].sum())
    base = 0.0 if bases is None else float(bases[0])
    has_risks = unit == "log-odds" and bases is not None and len(explanation.labels) == 2
    start, end = (
        measurement(value) + (f" ({percent(expit(value))})" if has_risks else "")
        for value in (base, base + values.sum())
    )
    names, label = all_fitted(names, 32), _opening(_axis(explanation, unit, "output"))
    return in_lines(
        lambda ax: bars.waterfall(ax, names, pushes, base, (start, end), label), ax, len(names) + 2, title
    )


def _bars(
    titles: list[str], by_class: dict[str, Array], shown: Array, rest: Array, label: str, ax: Any
) -> Figure:
    """Draw the leading features' bars. The others' total goes in the label, as its bar could dwarf them."""
    names, sizes = (
        all_fitted([titles[at] for at in shown], 30),
        {name: class_sizes[shown] for name, class_sizes in by_class.items()},
    )
    if len(rest):
        total = sum(class_sizes[rest].sum() for class_sizes in by_class.values())
        label += f"\n{_others(rest)}: {significant(total, 3)} in all"
    return in_lines(lambda ax: bars.bars(ax, names, sizes, label), ax, len(names))


def _scatter(
    explanation: Explanation, at: int, other: int | None, push: Array, label: str, ax: Any
) -> Figure:
    by_class, by = (
        {"": _effect(explanation, at, push)},
        None if other is None else _effect(explanation, other, push),
    )
    return drawn(lambda ax: effects.dependence(ax, by_class, label, coloured_by=by), ax, _SCATTER_HEIGHT)


def in_lines(draw: Callable[[Any], None], ax: Any, count: int, title: str = "") -> Figure:
    def titled(ax: Any) -> None:
        draw(ax)
        if title:
            ax.set_title(fitted(title.removeprefix(": "), 50), parse_math=False)

    return drawn(titled, ax, _height_of(count))


def _height_of(lines: int) -> float:
    return 1.1 + 0.33 * lines


def _leading(explanation: Explanation, sizes: Array, top: int) -> tuple[Array, Array]:
    check_whole("top", top, low=1)
    if not len(explanation):
        raise InputError("There are no rows to plot.")
    order, count = np.argsort(-sizes, kind="stable"), top + (len(sizes) == top + 1)
    return order[:count], order[count:]


def _titles(explanation: Explanation) -> list[str]:
    for schema in (explanation.schema, explanation.schema.features):
        if explanation.features == schema.names:
            return [column.title for column in schema.columns]
    return list(explanation.features)


def _others(rest: Array) -> str:
    return f"{len(rest):,} other features"


def _effect(explanation: Explanation, at: int, push: Array) -> effects.Effect:
    if (column_index := explanation._column_of(at)) is None:
        return effects.Effect.of(explanation.features[at], "", (), np.full(len(explanation), np.nan), push)
    column = explanation.schema.columns[column_index]
    return effects.Effect.of(
        column.title, column.unit, column.categories, explanation.rows[:, column_index], push
    )


def _position(explanation: Explanation, feature: Any) -> int:
    check_choice("feature", str(feature), explanation.features)
    return explanation.features.index(str(feature))


def _axis(explanation: Explanation, unit: str, noun: str = "") -> str:
    noun = noun or ("SHAP value" if "shap" in explanation.method else "attribution")
    if explanation.labels:
        noun += f" for “{fitted(str(explanation.labels[explanation.class_index[0]]), 24, 1)}”"
    return f"{noun} ({unit})" if unit else noun


def _opening(text: str) -> str:
    return text[0].upper() + text[1:]


def _partner(explanation: Explanation, values: Array, at: int) -> int | None:
    """The feature that best explains the attributions of feature `at`, within bins of that feature's values."""
    if len(explanation.features) < 2:
        return None
    feature_values, ranks = (
        explanation.rows[:, at],
        rankdata(np.nan_to_num(explanation.rows, nan=-np.inf), axis=0),
    )
    bins = np.where(
        np.isnan(feature_values),
        -1,
        feature_values
        if explanation.schema.is_category[at]
        else ranks[:, at] * 10 // (len(feature_values) + 1),
    )
    strength = np.zeros(len(explanation.features))
    for members in (bins == label for label in np.unique(bins)):
        push, others = values[members, at], ranks[members] - ranks[members].mean(axis=0)
        strength += (push @ others) ** 2 / np.maximum((others**2).sum(axis=0), 1e-9)
    strength[at] = -1
    return int(strength.argmax())
