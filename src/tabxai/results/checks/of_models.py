"""Checks of the models."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import listed
from tabxai.core.wording import in_a_sentence, joined, some_of
from tabxai.results.answer.model import calibration_faults, is_at_chance, predictions_noun
from tabxai.results.answer.sites import NEEDS_RECALIBRATING, calibration_at_sites
from tabxai.results.checks.base import CheckContext, Finding
from tabxai.selection.simple.terms import FEWEST_FOR_A_TERM, standardised, terms_of
from tabxai.stats.survival import EVENT, proportional_hazards_test
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Binary, Regression, Survival

_RARELY = 0.1  # predictions of a class, per row that has it
_FEWEST_OF_CLASS = 5
_NEGLIGIBLE_GAIN = 0.02
_IMPLAUSIBLE, _AT_LEAST = 0.99, 0.95
_EVENTS_FOR_A_TERM = 3
_CHANGED_RATIO = 1.2  # of the hazard ratios for one SD, at the first event and at the last


def untrained_model(context: CheckContext) -> Iterator[Finding]:
    for model, predictions in context.models():
        if any(fit.untrained for fit in predictions.fits):
            yield Finding(
                f"{model} never trained: its weights are the random ones that it began with.",
                "Its performance and explanations mean nothing. "
                "Use the standard profile, which sizes its batches to the data.",
                model,
            )


def no_better_than_base_rate(context: CheckContext) -> Iterator[Finding]:
    for model, predictions in context.models():
        name, title, _, chance, *_ = predictions.task.discrimination
        value, low, high = predictions.estimates[name]
        if not np.isnan(value) and is_at_chance(context.results, model):
            interval = "" if np.isnan(low) else f" ({low:.2f} to {high:.2f})"
            yield Finding(
                f"{model} has {title} {value:.2f}{interval}; knowing only the base rate gives {chance:g}.",
                "What it has learnt may be noise. Check the target and the features before you read anything into it.",
                model,
            )


def non_proportional_hazards(context: CheckContext) -> Iterator[Finding]:
    data, rows = context.cohort.dataset, context.cohort.development.train
    models = [name for name, _ in context.models() if context.analysis.study.learners[name].is_proportional]
    if not (isinstance(data.task, Survival) and models):
        return
    X, times, events = data.X[rows], data.y["time"][rows], data.y["status"][rows] == EVENT
    encoding = terms_of(data.schema, X, range(len(data.schema)), FEWEST_FOR_A_TERM, None)
    if not 0 < len(encoding.sources) <= events.sum() / _EVENTS_FOR_A_TERM:
        return
    tests = proportional_hazards_test(standardised(encoding.transform(X))[0], times, events, encoding.sources)
    changing = [
        data.schema.names[feature]
        for feature in sorted(tests, key=tests.__getitem__)
        if tests[feature][0] * len(tests) < 0.05 and tests[feature][1] > np.log(_CHANGED_RATIO)
    ]
    for model in [name for name in models if name in context.results.leading] if changing else ():
        yield Finding(
            f"The effect of {some_of([f'“{name}”' for name in changing], 3)} changes with time, and "
            f"{in_a_sentence(context.results.model_title(model))} takes it to be constant.",
            "It gives the effect's average over the follow-up, so its risks may be off at an early or a late horizon. "
            "A random forest assumes no such thing.",
            model,
        )


def class_rarely_predicted(context: CheckContext) -> Iterator[Finding]:
    for model, predictions in context.models():
        if isinstance(predictions.task, Regression):
            continue
        _, y, weights = predictions.task.weighted(predictions.y)
        n_observed, n_predicted = (
            np.bincount(y, weights, predictions.task.n_outputs),
            np.bincount(predictions.predicted, None, predictions.task.n_outputs),
        )
        neglected = np.flatnonzero((n_observed >= _FEWEST_OF_CLASS) & (n_predicted < _RARELY * n_observed))
        if len(neglected):
            largest = neglected[n_observed[neglected].argmax()]
            more = f" Other classes with the same fate: {len(neglected) - 1}." if len(neglected) > 1 else ""
            is_few = context.is_few(y == largest, predictions.positions)
            label, remedy = str(predictions.task.classes[largest]), _remedy(predictions, n_observed, largest)
            yield Finding(
                f"{model} predicts {label!r} for {n_predicted[largest] / len(predictions.y):.1%} of the test rows; "
                f"{n_observed[largest] / len(predictions.y):.1%} have it.{more}",
                f"Rules and decision fidelity then say little about that class. {remedy}.",
                model,
                f"{model} hardly ever predicts {'a rare class' if is_few else repr(label)}.",
            )


def _remedy(predictions: Predictions, counts: Array, neglected: int) -> str:
    if not isinstance(predictions.task, Binary):
        return "Set it against the rest with --positive"
    # The prevalence helps only a rare class, and only if the threshold is not there already.
    prevalence = counts[predictions.task.positive] / counts.sum()
    is_far = not 0.5 < predictions.thresholds[0] / prevalence < 2
    if counts[neglected] < counts.max() and is_far:
        return "Set --decision-threshold prevalence"
    threshold, is_positive = predictions.thresholds[0], neglected == predictions.task.positive
    weighted = (
        "; a model with weighted classes usually wants 0.5"
        if (threshold > 0.5) == is_positive and threshold != 0.5
        else ""
    )
    return f"Set a {'lower' if is_positive else 'higher'} --decision-threshold{weighted}"


def miscalibrated(context: CheckContext) -> Iterator[Finding]:
    for model, predictions in context.leading_models():
        faults = [
            f"{meaning} ({measure.title.lower()} {estimate.value:.2f}, {estimate.low:.2f} to {estimate.high:.2f}; "
            f"it should be {ideal})"
            for meaning, measure, estimate, ideal in calibration_faults(predictions.estimates)
        ]
        at_sites = calibration_at_sites(context.results, model)
        if at_sites is not None:  # the intervals of all patients do not allow for the sites
            if at_sites[0] in NEEDS_RECALIBRATING:
                advice = "Recalibrate it with the new site's own patients, as `tabxai validate` does."
                yield Finding(at_sites[1].replace("Its", "The model's", 1), advice, model)
        elif faults:
            title = in_a_sentence(context.results.model_title(model))
            yield Finding(
                f"The {predictions_noun(predictions.estimates)} of {title} are {joined(faults)}.",
                f"Do not quote them for a patient. {_recalibration(context, predictions)}",
                model,
            )


def _recalibration(context: CheckContext, predictions: Predictions) -> str:
    if predictions.estimates["calibration_slope"].high < 0:
        return "Check that the model and the test rows mean the same class by the positive one."
    if context.analysis.study.validates:
        return "The table `updates` shows what recalibrating does."
    if context.analysis.study.given:
        return "Recalibrate your model, as with CalibratedClassifierCV. Weighted or resampled classes are a usual cause."
    if not context.analysis.experiments:
        return "Recalibrate the model before it is used."
    return "Recalibrate the model, or explain another with --focal."


def simpler_model_as_good(context: CheckContext) -> Iterator[Finding]:
    baselines = [
        (name, predictions)
        for name, predictions in context.models()
        if context.results.run.models[name].is_baseline
        and name not in context.results.leading
        and not context.analysis.choice.is_by_rule
    ]
    for (model, predictions), (baseline, simple) in product(context.leading_models(), baselines):
        measure = predictions.task.discrimination
        if (
            not context.results.run.models[model].is_baseline
            and predictions.gain_over(simple, measure.name).high < _NEGLIGIBLE_GAIN
        ):
            ours, theirs = (in_a_sentence(context.results.model_title(name)) for name in (model, baseline))
            yield Finding(
                f"The {measure.title} of {ours} is {predictions.values[measure.name]:.3f}, and that of {theirs} is "
                f"{simple.values[measure.name]:.3f}. With 95% confidence, the gain is under {_NEGLIGIBLE_GAIN}.",
                f"The simpler model is its own explanation. Use --focal {baseline}.",
                model,
            )


def implausibly_good(context: CheckContext) -> Iterator[Finding]:
    for model, predictions in context.leading_models():
        measure = predictions.task.discrimination
        value, low, _ = predictions.estimates[measure.name]
        if value >= _IMPLAUSIBLE and not low < _AT_LEAST:
            leading = context.weights().index[:3]
            whom = f"{listed(leading)}, which matter most," if len(leading) else "all features"
            yield Finding(
                f"{context.results.model_title(model)} has {measure.title} {value:.3f}, which few clinical outcomes allow.",
                f"Check that {whom} are known before the outcome, and leave any that are not out with --drop.",
                model,
            )
