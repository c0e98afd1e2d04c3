"""Checks of the models."""

from collections.abc import Iterator

import numpy as np

from tabxai.study.checks.base import Flag, Subject

_RARELY = 0.1  # predictions of a class, per row that has it
_FEWEST_OF_CLASS = 5


def untrained_model(subject: Subject) -> Iterator[Flag]:
    for model, found in subject.models():
        if any(fit.untrained for fit in found.fits):
            yield Flag(
                model,
                "untrained_model",
                f"{model} never trained: its weights are the random ones that it began with.",
                "Its performance and explanations mean nothing. "
                "Use the standard profile, which sizes its batches to the data.",
            )


def no_better_than_base_rate(subject: Subject) -> Iterator[Flag]:
    for model, found in subject.models():
        name, title, chance = ("auroc", "AUROC", 0.5) if found.task.classes else ("r2", "R²", 0.0)
        value, low, high = found.estimates[name]
        if value <= chance or low <= chance:
            interval = "" if np.isnan(low) else f" ({low:.2f} to {high:.2f})"
            yield Flag(
                model,
                "no_better_than_base_rate",
                f"{model} has {title} {value:.2f}{interval}; knowing only the base rate gives {chance:g}.",
                "Its explanations may describe noise. Check the target and the features before you read them.",
            )


def class_rarely_predicted(subject: Subject) -> Iterator[Flag]:
    for model, found in subject.models():
        if not found.task.classes:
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
                if found.task.kind == "binary"
                else "Set it against the rest with --positive"
            )
            yield Flag(
                model,
                "class_rarely_predicted",
                f"{model} predicts {str(found.task.classes[at])!r} for {said[at] / len(found.y):.1%} of the test rows; "
                f"{true[at] / len(found.y):.1%} have it.{more}",
                f"Rules and decision fidelity then say little about that class. {remedy}.",
            )
