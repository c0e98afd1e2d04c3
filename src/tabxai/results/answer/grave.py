"""The checks that may undo a model's figures. They go wherever the model goes."""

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
    """For whoever reads a patient's risk off the model: the grave ones, and that its risks were off when it was tested."""
    off = [row for row in checks if row.code == "miscalibrated" and row.model == model]
    return grave_cautions(checks, model) + [
        f"{sentence(row.fact)} Do not quote them as a patient's risk until the model is recalibrated."
        for row in off
    ]


def grave_cautions(checks: Iterable[CheckRow], model: str) -> list[str]:
    """`checks` are those of one data set."""
    return [
        f"{sentence(row.fact)} {_CONSEQUENCES[row.code]}"
        for row in checks
        if row.code in _CONSEQUENCES and row.model in ("", model)
    ]
