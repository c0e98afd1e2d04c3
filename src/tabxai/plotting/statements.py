"""Explanations that are statements: a rule, and a counterfactual."""

from collections.abc import Sequence
from typing import Any

from tabxai.plotting.canvas import name_lines
from tabxai.plotting.style import BLUE, GREEN, INK, MUTED, RULE, VERMILION
from tabxai.plotting.text import fitted


def rule(
    ax: Any, conditions: Sequence[tuple[str, str]], shares: Sequence[tuple[str, float, str]], threshold: float
) -> None:
    """Each condition with the row's own value, above the bars of precision and coverage."""
    for line, (_, value) in enumerate(conditions):
        ax.text(0.05, line, fitted(value, 50, 1), va="center", color=MUTED)
    for line, (_, share, words) in enumerate(shares, len(conditions)):
        ax.barh([line, line], [1, share], 0.6, color=[RULE, GREEN])
        ax.text(1.02, line, words, va="center")
    ax.vlines(threshold, len(conditions) - 0.45, len(conditions) + 0.45, color=INK, lw=1)
    name_lines(ax, [*(fitted(text, 40) for text, _ in conditions), *(name for name, *_ in shares)])
    ax.set(xlim=(0, 1.7), xticks=[])
    ax.spines["bottom"].set_visible(False)


def changes(ax: Any, moves: Sequence[tuple[str, str, str, float]], note: str) -> None:
    """Each move is a feature, its value, the new one, and the sign of the change."""
    for line, (_, before, after, sign) in enumerate(moves):
        colour = VERMILION if sign > 0 else BLUE if sign < 0 else INK
        ax.text(0.3, line, fitted(before, 18), ha="right", va="center")
        ax.annotate("", (0.5, line), (0.34, line), arrowprops={"arrowstyle": "-|>", "color": colour})
        ax.text(0.54, line, fitted(after, 22), va="center", weight="bold", color=colour)
    name_lines(ax, [fitted(name, 30) for name, *_ in moves] or [""])
    ax.set(xlim=(0, 1), xticks=[])
    ax.set_xlabel(fitted(note, 80, 6), size=7.5, loc="left")
    ax.spines["bottom"].set_visible(False)
