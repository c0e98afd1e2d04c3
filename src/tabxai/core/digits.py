"""Formatting numbers without the exponents that the format `g` falls back on."""

from decimal import Decimal

_SMALLEST, _LARGEST = 1e-20, 1e20  # beyond these, nobody could count the zeros


def significant(value: float, digits: int = 6, *, signed: bool = False) -> str:
    """Round to `digits` significant digits, as in 0.000053. A large number keeps all of its whole part."""
    sign = "+" if signed else ""
    rounded = f"{value:{sign}.{digits}g}"
    if "e" not in rounded or not _SMALLEST <= abs(value) < _LARGEST:
        return rounded
    return f"{value:{sign}.0f}" if abs(value) > 1 else f"{Decimal(rounded):{sign}f}"
