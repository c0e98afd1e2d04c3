"""Checks of the models."""

from collections.abc import Iterator

import numpy as np

from tabxai.results.checks.base import CheckContext, Finding

_RARELY = 0.1  # predictions of a class, per row that has it
_FEWEST_OF_CLASS = 5


def untrained_model(context: CheckContext) -> Iterator[Finding]:
    for model, found in context.models():
        if any(fit.untrained for fit in found.fits):
            yield Finding(
                f"{model} never trained: its weights are the random ones that it began with.",
                "Its performance and explanations mean nothing. "
                "Use the standard profile, which sizes its batches to the data.",
                model,
            )


def no_better_than_base_rate(context: CheckContext) -> Iterator[Finding]:
    for model, found in context.models():
        name, title, _, chance, *_ = found.task.discrimination
        value, low, high = found.estimates[name]
        if value <= chance or low <= chance:
            interval = "" if np.isnan(low) else f" ({low:.2f} to {high:.2f})"
            yield Finding(
                f"{model} has {title} {value:.2f}{interval}; knowing only the base rate gives {chance:g}.",
                "Its explanations may describe noise. Check the target and the features before you read them.",
                model,
            )


def class_rarely_predicted(context: CheckContext) -> Iterator[Finding]:
    for model, found in context.models():
        if not found.task.has_classes:
            continue
        true, said = (
            np.bincount(side, minlength=len(found.task.classes)) for side in (found.y, found.predicted)
        )
        neglected = np.flatnonzero((true >= _FEWEST_OF_CLASS) & (said < _RARELY * true))
        if len(neglected):
            at = neglected[true[neglected].argmax()]
            more = f" Other classes with the same fate: {len(neglected) - 1}." if len(neglected) > 1 else ""
            remedy = (
                "Set --decision-threshold prevalence"
                if found.task.has_threshold
                else "Set it against the rest with --positive"
            )
            yield Finding(
                f"{model} predicts {str(found.task.classes[at])!r} for {said[at] / len(found.y):.1%} of the test rows; "
                f"{true[at] / len(found.y):.1%} have it.{more}",
                f"Rules and decision fidelity then say little about that class. {remedy}.",
                model,
            )
