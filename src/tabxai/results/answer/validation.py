"""The answer about a model that was given: how it ranks, whether its risks are right, and what to do about it."""

import math

from tabxai.core.digits import significant
from tabxai.core.task import Measure
from tabxai.core.wording import measurement, number, p_value, percent, some_of
from tabxai.results.answer.grades import Calibration, with_interval
from tabxai.results.answer.model import calibration_words, is_at_chance
from tabxai.results.answer.sites import calibration_at_sites
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import grouped
from tabxai.results.records import (
    AddedValueRow,
    CaseMixRow,
    ModelDifferenceRow,
    UpdateRow,
)
from tabxai.stats.intervals import Estimate
from tabxai.study.updating import INTERCEPT, NONE, REFIT, SLOPE
from tabxai.tasks import Binary
from tabxai.tasks.measures import (
    BRIER,
    CALIBRATION_SLOPE,
    MEAN_ERROR,
    MEASURES,
    OE_RATIO,
    RMSE,
)

STEP_TITLES = {
    NONE: "No change",
    INTERCEPT: "A new intercept",
    SLOPE: "A new intercept and slope",
    REFIT: "New coefficients, shrunk towards the old",
}
NOTABLE_DIFFERENCE = 0.3  # in SDs

_MOST_NAMED = 3
_SUSPECT_GAIN = 2 / 3  # of the way to a perfect score
_FOR_ONE_SITE = "To update it for one site, validate it on that site's rows."


def loss_of(results: DatasetResults) -> Measure:
    """The measure by which the updates are shown."""
    return BRIER if isinstance(results.task, Binary) else RMSE


def accuracy_words(results: DatasetResults, model: str) -> str:
    row, at_sites = results.performance(model), calibration_at_sites(results, model)
    predicted = next(step.mean_prediction for step in results.rows(UpdateRow) if step.model == model)
    sentences, slope = [at_sites[1] if at_sites else calibration_words(row)], row.estimate(CALIBRATION_SLOPE)
    if not math.isnan(predicted) and isinstance(results.task, Binary):
        ratio = row.estimate(OE_RATIO)
        sentences.append(
            f"It predicts {_per_cent(predicted)} on average, and the observed risk is "
            f"{_per_cent(predicted * ratio.value)}, which is {with_interval(ratio)} times as much."
        )
    elif not math.isnan(predicted):
        observed = measurement(predicted + row.estimate(MEAN_ERROR).value)
        sentences.append(
            f"It predicts {measurement(predicted)} on average, and the mean outcome is {observed}."
        )
    if not math.isnan(slope.value):
        sentences.append(f"The calibration slope is {with_interval(slope)}, where under 1 means too extreme.")
    return " ".join(sentences)


def updating_words(results: DatasetResults, model: str) -> str:
    steps = [row for row in results.rows(UpdateRow) if row.model == model]
    chosen = next(row for row in steps if row.recommended)
    sites_differ = (at_sites := calibration_at_sites(results, model)) and at_sites[0] == Calibration.DIFFERS
    if chosen.step == NONE:
        if sites_differ:
            return f"No one update serves all sites better. {_FOR_ONE_SITE}"
        return "No update predicts clearly better, so leave it as it is."
    loss = loss_of(results)
    before, after = _told_apart(steps[0].estimate(loss).value, chosen.estimate(loss).value)
    ranking = results.task.discrimination
    is_still_blind = is_at_chance(results, model) and not chosen.estimate(ranking).low > ranking.chance
    caution = " It still ranks no better than chance." * (chosen.step != REFIT and is_still_blind)
    # The slope's sign is read from the step SLOPE, since beside new coefficients it means nothing.
    if chosen.step != INTERCEPT and next(row for row in steps if row.step == SLOPE).slope < 0:
        caution = (
            " The new slope is negative, so first check that the model and the table mean the same outcome."
        )
    if sites_differ:
        caution += f" That update suits only the average site. {_FOR_ONE_SITE}"
    return (
        f"Yes: give it {STEP_TITLES[chosen.step].lower()}. In patients who were left out of the updating, that takes "
        f"its error (the {loss.title}) from {before} to {after}.{caution}"
    )


def added_value_words(results: DatasetResults, model: str) -> str:
    measure = results.task.discrimination
    row = next(
        (row for row in results.rows(AddedValueRow) if (row.model, row.measure) == (model, measure.name)),
        None,
    )
    if row is None:
        return ""
    p = f"p {'' if row.p_value < 0.001 else '= '}{p_value(row.p_value)}"
    change = f"{row.difference:+.3f} ({row.ci_low:.3f} to {row.ci_high:.3f})".replace("-", "−")
    verdict = "improves" if row.adds else "is not shown to improve"
    blunt = ", a measure that is less sensitive than that test" * (row.adds and row.ci_low <= 0)
    return (
        f"Adding {row.columns} {verdict} the recalibrated model ({p}). The change is {change} in the "
        f"{measure.title}{blunt}. {leak_words(row)}"
    ).strip()


def leak_words(row: AddedValueRow) -> str:
    """A column from after the outcome always helps, and no check of the model sees it. `row` is of discrimination."""
    if not row.adds:
        return ""
    if row.difference >= _SUSPECT_GAIN * (1 - row.before):
        return "So large a gain suggests that what was added was recorded after the outcome."
    return "That counts only if what was added was known before the outcome."


def notable_differences(results: DatasetResults, model: str) -> list[CaseMixRow]:
    """Each feature's largest difference from the development data, the largest first."""
    rows = (row for row in results.rows(CaseMixRow) if row.model == model and not row.is_outcome)
    notable = sorted(
        (row for row in rows if abs(row.smd) >= NOTABLE_DIFFERENCE), key=lambda row: -abs(row.smd)
    )
    return [same[0] for same in grouped(notable, "feature").values()]


def case_mix_words(results: DatasetResults, model: str) -> str:
    rows = [row for row in results.rows(CaseMixRow) if row.model == model]
    if not rows:
        return ""
    sentences, features = [], [row for row in rows if not row.is_outcome]
    for row in (row for row in rows if row.is_outcome):
        here, there = map(
            _per_cent if isinstance(results.task, Binary) else measurement, (row.validation, row.development)
        )
        what = "observed risk" if isinstance(results.task, Binary) else "mean outcome"
        sentences.append(f"The {what} is {here} here, and was {there} in the development data.")
    if largest := notable_differences(results, model):
        sentences.append(
            f"The patients differ in {some_of([_contrast(results, row) for row in largest], _MOST_NAMED)}."
        )
    elif features:
        sentences.append("The patients are alike in the model's features.")
    return " ".join(sentences)


def comparison_words(results: DatasetResults, model: str) -> str:
    measure, sentences = results.task.discrimination, []
    for row in (
        row for row in results.rows(ModelDifferenceRow) if (row.model, row.measure) == (model, measure.name)
    ):
        how = (
            "higher than"
            if row.ci_low > 0
            else "lower than"
            if row.ci_high < 0
            else "not clearly different from"
        )
        gap = with_interval(Estimate(row.difference, row.ci_low, row.ci_high))
        sentences.append(
            f"Its {MEASURES[row.measure].title} is {how} that of “{results.model_title(row.versus)}”: "
            f"the difference is {gap}."
        )
    return " ".join(sentences)


def _told_apart(first: float, second: float) -> list[str]:
    """Two numbers as text, with more digits than usual if they would look the same."""
    shown = [number(first), number(second)]
    for digits in range(4, 7):
        if shown[0] == shown[1]:
            shown = [significant(first, digits), significant(second, digits)]
    return shown


def _contrast(results: DatasetResults, row: CaseMixRow) -> str:
    here, there = map(percent if row.level else measurement, (row.validation, row.development))
    return f"“{results.feature_title(row.feature)}” ({f'{row.level} in' if row.level else 'mean'} {here} against {there})"


def _per_cent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else f"{significant(100 * share, 1)}%"
