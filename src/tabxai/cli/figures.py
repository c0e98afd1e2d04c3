"""Numbers as the terminal shows them."""

import math


def number(value: float, like: float | None = None) -> str:
    """About three significant digits of `like`, or of the value, and never 0.000 for what is not 0."""
    if math.isnan(value):
        return "–"
    size = abs(value if like is None else like)
    if 1e-12 < size < 0.0005:
        return f"{value:.1e}"
    decimals = (
        0 if size >= 100 else 1 if size >= 10 else 2 if size > 1.0005 else 4 if 1e-12 < size < 0.01 else 3
    )
    return f"{round(value, decimals) + 0.0:,.{decimals}f}"


def estimate(value: float, low: float, high: float) -> str:
    if math.isnan(low) or high - low < 1e-9:
        return number(value)
    return f"{number(value)} ({number(low, value)}, {number(high, value)})"
