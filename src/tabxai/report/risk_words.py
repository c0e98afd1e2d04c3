"""How one patient's risk is put into words. The page of new patients and the calculator share them."""

import math

from tabxai.core.wording import measurement
from tabxai.study.track_record import WITHIN, RiskGroup

NOT_VALIDATED = "This model is not validated for clinical use."
MOST_REASONS = 8

# The calculator's script fills in the same patterns.
WORDS = {
    "some": "Of 100 patients like this one, about {count} would have this outcome, and {rest} would not.",
    "none": "Of 100 patients like this one, fewer than 1 would have this outcome.",
    "all": "Of 100 patients like this one, nearly all would have this outcome.",
    "refits": "Refitted on {count} random halves of its patients, the model gave {low} to {high}. "
    "That is no confidence interval, and the truth may well lie outside it.",
    "unsure": "Nothing was stored that tells how sure this is.",
    "raises": "What raises it",
    "lowers": "What lowers it",
    "no_reason": "Nothing",
    "others": "All other features",
    "unknown": "not known",
    "points": "In percentage points. They add up from {start}, the risk of a patient who is average in everything.",
    "amounts": "They add up from {start}, the prediction for a patient who is average in everything.",
    "no_causes": "They describe the model, and are no causes.",
}

_LEAST_RISK = 0.001  # no cohort of this kind can tell smaller risks apart
_MOST_DECIMALS = 14


def risk_words(risk: float) -> str:
    """Whole per cent, with a decimal near either end."""
    if not _LEAST_RISK <= risk <= 1 - _LEAST_RISK:
        return "<0.1%" if risk < _LEAST_RISK else ">99.9%"
    return _per_cent(risk, _decimals(risk))


def decimals_of_amounts(error: float | None) -> int | None:
    """The decimals of a predicted quantity: enough to show its test error to two digits. None if that is
    unknown.
    """
    return min(max(0, 1 - math.floor(math.log10(error))), _MOST_DECIMALS) if error else None


def amount_words(decimals: int | None, value: float) -> str:
    return measurement(value) if decimals is None else f"{value:,.{decimals}f}".replace("-", "−")


def beside_threshold(risk: float, threshold: float) -> tuple[str, str]:
    """The risk and the threshold in words, with enough decimals to show which is larger."""
    decimals = max(_decimals(risk), _decimals(threshold))
    while decimals < _MOST_DECIMALS and (
        (risk != threshold and _rounded(risk, decimals) == _rounded(threshold, decimals))
        or _rounded(threshold, decimals) in (0, 100 * 10**decimals)
    ):
        decimals += 1
    is_plainly_beyond = (
        not _LEAST_RISK <= risk <= 1 - _LEAST_RISK and _LEAST_RISK <= threshold <= 1 - _LEAST_RISK
    )
    return risk_words(risk) if is_plainly_beyond else _per_cent(risk, decimals), _per_cent(
        threshold, decimals
    )


def out_of_100(risk: float) -> tuple[int, str]:
    count = _rounded(risk, 0)
    return count, WORDS[{0: "none", 100: "all"}.get(count, "some")].format(count=count, rest=100 - count)


def points_words(change: float) -> str:
    """A change of risk, in percentage points."""
    return f"{'−' if change < 0 else '+'}{_rounded(abs(change), 1) / 10:.1f}"


def group_words(group: RiskGroup) -> str:
    ends = [f"over {_per_cent(group.above, 1)}"] * (group.above > 0)
    ends += [f"up to {_per_cent(group.up_to, 1)}"] * (group.up_to < 1)
    whom = f"patients with a risk {' and '.join(ends)}" if ends else "patients"
    observed, low, high = (
        f"{figure:.0%}" if figure in (0, 1) else risk_words(figure)
        for figure in (group.observed, group.low, group.high)
    )
    return (
        f"In testing, {group.patients:,} {whom} were given {risk_words(group.predicted)} on average, "
        f"and {observed} had the outcome (95% interval: {low} to {high})."
    )


def error_words(error: float) -> str:
    return f"In testing, {WITHIN:.0%} of the predictions were within {measurement(error)} of the true value."


def _decimals(risk: float) -> int:
    return 0 if 0.1 <= risk <= 0.99 else 1


def _rounded(share: float, decimals: int) -> int:
    """The share in units of its last decimal of a per cent. Halves round up, as in the calculator's script."""
    return math.floor(share * 10 ** (2 + decimals) + 0.5)


def _per_cent(share: float, decimals: int) -> str:
    digits = f"{_rounded(share, decimals) / 10**decimals:.{decimals}f}"
    return f"{digits.rstrip('0').rstrip('.') if decimals else digits}%"
