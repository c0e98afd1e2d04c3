"""Whether a model is good, calibrated and useful, overall and by subgroup."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from tabxai.core.task import Measure
from tabxai.core.wording import counted, joined, percent
from tabxai.results.answer.grades import AT_CHANCE, grade, with_interval
from tabxai.results.answer.sites import site_words, summary_of
from tabxai.results.answer.subgroups import compare_groups, comparison_words
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import grouped
from tabxai.results.records import NetBenefitRow, PerformanceRow, SampleSizeRow, SubgroupPerformanceRow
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
_USEFUL = 0.02  # of the net benefit of a perfect model


def recommendation_words(results: DatasetResults) -> str:
    if not results.run.manifest["recommended_by_rule"]:
        return ""
    if results.facts.selected_from:
        return "It is the model that was recommended on all features."
    loss = results.task.proper_scores[0].title.replace("RMSE", "squared error")
    return f"It is recommended as the simplest model whose {loss} is within one standard error of the best."


def is_at_chance(results: DatasetResults, model: str) -> bool:
    measure = results.task.discrimination
    found = next(row for row in results.rows(PerformanceRow) if row.model == model).estimate(measure)
    return grade(measure, found) == AT_CHANCE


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


def calibration_faults(estimates: Mapping[str, Estimate]) -> Iterator[tuple[str, Measure, Estimate, int]]:
    """What the risks are, by which measure and figure, and its ideal. A fault is both large and clear."""
    for measure, (ideal, (low, high), _) in _limits(estimates).items():
        found = estimates.get(measure.name, Estimate())
        wide = widened(found, _TWO_TESTS)
        if (found.value < low and wide.high < ideal) or (found.value > high and wide.low > ideal):
            meanings = ("too extreme", "too cautious") if ideal else ("too high", "too low")
            yield (
                "in the wrong order" if ideal and wide.high < 0 else meanings[found.value > high],
                measure,
                found,
                ideal,
            )


def calibration_words(row: PerformanceRow) -> str:
    if CALIBRATION_SLOPE.name not in row.estimates:
        return ""
    noun = predictions_noun(row.estimates)
    if faults := [meaning for meaning, *_ in calibration_faults(row.estimates)]:
        return f"Its {noun} are {joined(faults)}."
    is_shown = all(
        good[0] <= row.estimate(measure).value <= good[1]
        and limits[0] < row.estimate(measure).low
        and row.estimate(measure).high < limits[1]
        for measure, (_, good, limits) in _limits(row.estimates).items()
    )
    return (
        f"Its {noun} are well calibrated."
        if is_shown
        else f"The test rows cannot tell whether its {noun} are calibrated."
    )


def model_words(results: DatasetResults, row: PerformanceRow) -> str:
    measure = results.task.discrimination
    found, title = row.estimate(measure), results.model_title(row.model)
    if math.isnan(found.value):
        return f"The test rows give no {measure.title} for {title}."
    figure = f"{measure.title} {with_interval(found)} on {results.tested_words(row.n)}"
    overall = [f"{title} is {grade(measure, found)}: {figure}.", calibration_words(row)]
    return " ".join(
        filter(
            None,
            [*([] if summary_of(results, row.model) else overall), site_words(results, row.model, title)],
        )
    )


def benefit_range(results: DatasetResults, model: str) -> tuple[float, float] | None:
    """The longest stretch of thresholds over which acting on the model is clearly the best strategy."""
    curves = {
        name: [row.net_benefit for row in own]
        for name, own in grouped(results.rows(NetBenefitRow), "model").items()
    }
    if model not in curves:
        return None
    thresholds = [row.threshold for row in results.rows(NetBenefitRow) if row.model == model]
    # Folders that were stored without intervals are judged by their estimates.
    leads = (
        row.net_benefit - max(everyone, 0) > _USEFUL * curves[TREAT_ALL][0] and not row.gain_low <= 0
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


def benefit_words(results: DatasetResults, model: str) -> str:
    if not any(row.model == model for row in results.rows(NetBenefitRow)):
        return ""
    if (longest := benefit_range(results, model)) is None:
        return (
            "The data cannot tell whether the model gives more net benefit than treating everyone or no one."
        )
    return (
        f"On the test rows, acting on the model gave more net benefit than treating everyone or no one at thresholds "
        f"from {percent(longest[0])} to {percent(longest[-1])}."
    )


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
        f"R² of {strictest.r2:.2g}, "
        f"{source}, needs {strictest.needed:,} patients for its development. {verdict} More flexible models need more."
    )


def subgroup_words(results: DatasetResults, rows: Sequence[SubgroupPerformanceRow]) -> tuple[bool, str]:
    """For one model and column: whether any difference is clear, and the sentence."""
    comparison = compare_groups(results, rows)
    return comparison.differs, comparison_words(results, comparison)


def folds_to_try(results: DatasetResults) -> int | None:
    """How many folds would test every row, if the run had one random split and could have folds."""
    settings, facts = results.run.manifest["settings"], results.facts
    source = next(
        entry for entry in settings["datasets"] if entry["name"] == (facts.selected_from or facts.name)
    )
    is_fixed = results.run.validates or any(
        given is not None for given in (settings["model"], source["test"], source["time"])
    )
    if is_fixed or settings["folds"] is not None or settings["test_size"] is None:
        return None
    return min(5, facts.n_groups or facts.n_rows)


def kept_model_words(results: DatasetResults) -> str:
    return "The final model was fitted on all records." if results.facts.keeps_all_rows else ""
