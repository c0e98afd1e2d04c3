"""Whether a model is good, calibrated and useful, overall and by subgroup."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby

from tabxai.core.digits import significant
from tabxai.core.task import Measure
from tabxai.core.wording import counted, joined, percent
from tabxai.results.answer.grades import AT_CHANCE, Calibration, ability_of, grade, with_interval
from tabxai.results.answer.sites import ranking_at_sites
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import grouped
from tabxai.results.records import NetBenefitRow, PerformanceRow, SampleSizeRow
from tabxai.stats.intervals import Estimate
from tabxai.stats.model_intervals import widened
from tabxai.tasks.measures import CALIBRATION_INTERCEPT, CALIBRATION_SLOPE, MEAN_ERROR, RMSE

TREAT_ALL, TREAT_NONE = "treat all", "treat none"

# The ideal, the values that count as good, and the limits that the interval must keep to for that to be shown.
Limits = tuple[int, tuple[float, float], tuple[float, float]]
_CALIBRATION: dict[Measure, Limits] = {
    CALIBRATION_SLOPE: (1, (0.8, 1.25), (0.6, 1.6)),
    CALIBRATION_INTERCEPT: (0, (-0.25, 0.25), (-0.6, 0.6)),
}
_TWO_TESTS = 1.15  # from a 95% interval to one of 97.5%
USEFUL = 0.02  # of the net benefit of a perfect model


def recommendation_words(results: DatasetResults) -> str:
    """The rule by which the model was recommended, for a methods section."""
    if not results.run.manifest["recommended_by_rule"]:
        return ""
    if results.facts.selected_from:
        return "It is the model that was recommended on all features."
    loss = results.task.proper_scores[0].title.replace("RMSE", "squared error")
    return f"It is recommended as the simplest model whose {loss} is within one standard error of the best."


def close_choice_words(results: DatasetResults) -> str:
    manifest = results.run.manifest
    if not (manifest["recommended_by_rule"] and results.name in manifest["close_choices"]):
        return ""
    return (
        "The choice of the model was close: other patients, or other folds, could well have led to another."
    )


def is_at_chance(results: DatasetResults, model: str) -> bool:
    measure = results.task.discrimination
    return grade(measure, results.performance(model).estimate(measure)) == AT_CHANCE


def _limits(estimates: Mapping[str, Estimate]) -> dict[Measure, Limits]:
    """The mean error of a quantity is judged as an intercept is, in units of the RMSE."""
    if MEAN_ERROR.name not in estimates:
        return _CALIBRATION
    _, good, shown = _CALIBRATION[CALIBRATION_INTERCEPT]
    rmse = estimates[RMSE.name].value
    scaled = 0, (good[0] * rmse, good[1] * rmse), (shown[0] * rmse, shown[1] * rmse)
    return {CALIBRATION_SLOPE: _CALIBRATION[CALIBRATION_SLOPE], MEAN_ERROR: scaled}


def predictions_noun(estimates: Mapping[str, Estimate]) -> str:
    return "predictions" if MEAN_ERROR.name in estimates else "risks"


def calibration_faults(
    estimates: Mapping[str, Estimate], widening: float = _TWO_TESTS
) -> Iterator[tuple[str, Measure, Estimate, int]]:
    """Each large and clear fault of calibration: its meaning (such as "too high"), measure, estimate and
    ideal value.
    """
    for measure, (ideal, (low, high), _) in _limits(estimates).items():
        estimate = estimates.get(measure.name, Estimate())
        wide = widened(estimate, widening)
        if (estimate.value < low and wide.high < ideal) or (estimate.value > high and wide.low > ideal):
            meanings = ("too extreme", "too cautious") if ideal else ("too high", "too low")
            yield (
                "in the wrong order" if ideal and wide.high < 0 else meanings[estimate.value > high],
                measure,
                estimate,
                ideal,
            )


def suspected_faults(estimates: Mapping[str, Estimate]) -> str:
    """The faults by the plain 95% intervals. Beside a printed interval that excludes the ideal, "cannot tell"
    would look false.
    """
    return joined(meaning for meaning, *_ in calibration_faults(estimates, 1))


def calibration_criteria(estimates: Mapping[str, Estimate]) -> str:
    """The criteria of calibration, for a methods section."""
    if CALIBRATION_SLOPE.name not in estimates:
        return ""
    slope, level = (
        "between {:g} and {:g}, with its interval inside {:g} to {:g}".format(*good, *shown).replace("-", "−")
        for _, good, shown in _CALIBRATION.values()
    )
    name = "mean error in units of the RMSE" if MEAN_ERROR.name in estimates else "intercept"
    return (
        f"We called the calibration good if the slope lay {slope}, and the {name} {level}. We called it faulty if "
        "either lay outside its first range and its 97.5% interval excluded the ideal."
    )


def calibration_of(row: PerformanceRow) -> Calibration | None:
    """The verdict on calibration, or None if it is not measured for this kind of outcome."""
    if CALIBRATION_SLOPE.name not in row.estimates:
        return None
    if any(calibration_faults(row.estimates)):
        return Calibration.OFF
    is_shown = all(
        good[0] <= row.estimate(measure).value <= good[1]
        and limits[0] < row.estimate(measure).low
        and row.estimate(measure).high < limits[1]
        for measure, (_, good, limits) in _limits(row.estimates).items()
    )
    return Calibration.HOLDS if is_shown else Calibration.UNCLEAR


def calibration_words(row: PerformanceRow) -> str:
    noun, suspected = predictions_noun(row.estimates), suspected_faults(row.estimates)
    return {
        Calibration.HOLDS: f"Its {noun} come close to what was observed.",
        Calibration.OFF: f"Its {noun} are {joined(meaning for meaning, *_ in calibration_faults(row.estimates))}.",
        Calibration.UNCLEAR: f"Its {noun} seem {suspected}, though that could still be chance."
        if suspected
        else f"The data cannot tell whether its {noun} are accurate.",
        None: "",
    }[calibration_of(row)]


def ranking_words(results: DatasetResults, model: str) -> str:
    row, measure = results.performance(model), results.task.discrimination
    if at_sites := ranking_at_sites(results, model):
        return at_sites
    if math.isnan((estimate := row.estimate(measure)).value):
        return f"The test rows give no {measure.title}."
    is_trained = results.run.manifest["settings"]["model"] is None
    rows = results.tested_words(row.n, "row") + " that it had not learnt from" * (
        is_trained and not results.facts.n_unfollowed
    )
    return (
        f"Its {ability_of(results.task)} is {grade(measure, estimate)}: on {rows}, the {measure.title} is "
        f"{with_interval(estimate, '95% interval')}, where {measure.chance:g} is chance and 1 is perfect."
    )


def has_net_benefit(results: DatasetResults, model: str) -> bool:
    return any(row.model == model for row in results.rows(NetBenefitRow))


def benefit_range(results: DatasetResults, model: str) -> tuple[float, float] | None:
    """The longest stretch of thresholds over which acting on the model is clearly the best strategy."""
    curves = {
        name: [row.net_benefit for row in points]
        for name, points in grouped(results.rows(NetBenefitRow), "model").items()
    }
    if model not in curves:
        return None
    thresholds = [row.threshold for row in results.rows(NetBenefitRow) if row.model == model]
    # Folders that were stored without intervals are judged by their estimates.
    leads = (
        row.net_benefit - max(everyone, 0) > USEFUL * curves[TREAT_ALL][0] and not row.gain_low <= 0
        for row, everyone in zip(
            (row for row in results.rows(NetBenefitRow) if row.model == model), curves[TREAT_ALL], strict=True
        )
    )
    stretches = [
        [threshold for threshold, _ in same]
        for is_ahead, same in groupby(zip(thresholds, leads, strict=True), lambda pair: pair[1])
        if is_ahead
    ]
    longest = max(stretches, key=len, default=[])
    return None if len(longest) < 3 or is_at_chance(results, model) else (longest[0], longest[-1])


def harm_range(results: DatasetResults, model: str) -> tuple[float, float] | None:
    """The longest stretch of thresholds over which treating everyone or no one is clearly better."""
    curves = grouped(results.rows(NetBenefitRow), "model")
    marked = zip(curves[model], curves[TREAT_ALL], strict=True) if model in curves else ()
    stretches = groupby(marked, lambda pair: pair[0].ci_high < max(pair[1].net_benefit, 0))
    worse = max(
        ([row.threshold for row, _ in same] for is_worse, same in stretches if is_worse), key=len, default=[]
    )
    return (worse[0], worse[-1]) if worse[1:] else None


def benefit_words(results: DatasetResults, model: str) -> str:
    if not has_net_benefit(results, model):
        return ""
    rivals, sentences = "treating everyone or no one", []
    if useful := benefit_range(results, model):
        sentences.append(
            f"If you would treat above a risk of anywhere from {percent(useful[0])} to {percent(useful[1])}, using it "
            f"does more good than {rivals}."
        )
    else:
        sentences.append(f"Using it was not shown to do more good than {rivals}.")
    if harmful := harm_range(results, model):
        sentences.append(
            f"For a threshold from {percent(harmful[0])} to {percent(harmful[1])}, it does worse."
        )
    return " ".join(sentences)


def sample_size_words(results: DatasetResults) -> str:
    rows = results.rows(SampleSizeRow)
    if not rows:
        return ""
    strictest = max(rows, key=lambda row: row.needed)
    is_enough = strictest.available >= strictest.needed
    verdict = f"There were {strictest.available:,}, which is {'enough' if is_enough else 'too few'}."
    if strictest.is_assumed and is_enough:
        verdict = f"There were {strictest.available:,}, but the data cannot tell whether that is enough for a weaker signal."
    source = (
        "which is assumed since the model found nothing"
        if strictest.is_assumed
        else "as the test rows suggest"
    )
    return (
        f"By Riley's criteria, a regression with {counted(strictest.parameters, 'parameter')} and an "
        f"R² of {significant(strictest.r2, 2)}, "
        f"{source}, needs {strictest.needed:,} patients for its development. {verdict} More flexible models need more."
    )


def folds_to_try(results: DatasetResults) -> int | None:
    """How many folds would test every row, if the run had one random split and could have folds."""
    settings, facts, source = results.run.manifest["settings"], results.facts, results.source
    is_fixed = results.run.validates or any(
        given is not None for given in (settings["model"], source["test"], source["time"])
    )
    if is_fixed or settings["folds"] is not None or settings["test_size"] is None:
        return None
    return min(5, facts.n_groups or facts.n_rows)


def kept_model_words(results: DatasetResults) -> str:
    return "The final model was fitted on all records." if results.facts.keeps_all_rows else ""
