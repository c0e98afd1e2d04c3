"""The checks that may invalidate a model's figures. Every document about the model repeats them."""

from collections.abc import Iterable, Sequence

from tabxai.core.wording import sentence
from tabxai.results.records import CheckRow

_TOO_GOOD = "The performance may therefore be overstated."
_CONSEQUENCES = {
    "train_test_overlap": _TOO_GOOD,
    "patient_overlap": _TOO_GOOD,
    "leaking_column": "It may have been recorded after the outcome.",
    "implausibly_good": "A predictor may have been recorded after the outcome.",
    "censored_outcome": "The analysis did not allow for censoring.",
    "short_follow_up": "The figures of performance describe only the others.",
    "test_shift": "The two samples may not be comparable.",
}


def cautions_for_use(checks: Sequence[CheckRow], model: str) -> list[str]:
    """The warnings for a card or a calculator: the grave checks, and any miscalibration."""
    off = [row for row in checks if row.code == "miscalibrated" and row.model == model]
    return grave_cautions(checks, model) + [
        f"{sentence(row.fact)} Do not quote them as a patient's risk until the model is recalibrated."
        for row in off
    ]


def grave_cautions(checks: Iterable[CheckRow], model: str) -> list[str]:
    """Each grave check on the model or its data, with its consequence. `checks` are those of one data set."""
    return [
        f"{sentence(row.fact)} {_CONSEQUENCES[row.code]}"
        for row in checks
        if row.code in _CONSEQUENCES and row.model in ("", model)
    ]
