"""The answer about a model that was given: how it ranks, whether its risks are right, and what to do about it."""

import math
from itertools import groupby

from tabxai.core.wording import counted, joined, measurement, number, p_value, percent, sentence
from tabxai.results.answer.grades import grade, with_interval
from tabxai.results.answer.model import TREAT_ALL, benefit_range, calibration_words, is_at_chance
from tabxai.results.answer.sites import Calibration, calibration_at_sites, ranking_at_sites, small_sites_words
from tabxai.results.answer.transport import transport_words
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import grouped
from tabxai.results.records import (
    AddedValueRow,
    CaseMixRow,
    ModelDifferenceRow,
    NetBenefitRow,
    PerformanceRow,
    UpdateRow,
)
from tabxai.stats.intervals import Estimate
from tabxai.study.updating import INTERCEPT, NONE, REFIT, SLOPE
from tabxai.tasks import Binary
from tabxai.tasks.measures import (
    BRIER,
    CALIBRATION_SLOPE,
    LINEAR_PREDICTOR_SLOPE,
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


def validation_answer(results: DatasetResults, model: str) -> dict[str, str]:
    """By the question that each answers. Those without an answer are left out."""
    row = next(row for row in results.rows(PerformanceRow) if row.model == model)
    said = {
        "Model": f"{sentence(results.model_title(model))} {comparison_words(results, model)}".strip(),
        "Ranking": ranking_words(results, row),
        "Risks" if results.facts.classes else "Accuracy": accuracy_words(results, row),
        "Usefulness": usefulness_words(results, model),
        "Case mix": case_mix_words(results, model),
        "Updating": updating_words(results, model),
        "Added value": added_value_words(results, model),
        "Features": transport_words(results, model),
    }
    return {question: text for question, text in said.items() if text}


def ranking_words(results: DatasetResults, row: PerformanceRow) -> str:
    measure = results.task.discrimination
    if at_sites := ranking_at_sites(results, row.model, "It"):
        return f"{at_sites} {small_sites_words(results, row.model)}".strip()
    if math.isnan((found := row.estimate(measure)).value):
        return f"These rows give no {measure.title}."
    what = "Its ranking of the patients is" if isinstance(results.task, Binary) else "Its predictions are"
    verdict = (
        f"{what} {grade(measure, found)}: {measure.title} {with_interval(found)} on {counted(row.n, 'row')}."
    )
    return f"{verdict} {small_sites_words(results, row.model)}".strip()


def accuracy_words(results: DatasetResults, row: PerformanceRow) -> str:
    predicted = next(step.mean_prediction for step in results.rows(UpdateRow) if step.model == row.model)
    at_sites = calibration_at_sites(results, row.model)
    verdict = at_sites[1] if at_sites else calibration_words(row).replace("The test rows", "These rows")
    slope = row.estimate(CALIBRATION_SLOPE)
    of_slope = (
        ""
        if math.isnan(slope.value)
        else f" The calibration slope is {with_interval(slope)}, where 1 is right."
    )
    if not math.isnan((by_cox := row.estimate(LINEAR_PREDICTOR_SLOPE)).value):
        of_slope += f" In a Cox model of its linear predictor, it is {with_interval(by_cox)}."
    if math.isnan(predicted):
        return f"{verdict}{of_slope}"
    if not isinstance(results.task, Binary):
        observed = measurement(predicted + row.estimate(MEAN_ERROR).value)
        return f"{verdict} It predicts {measurement(predicted)} on average, and the mean outcome is {observed}.{of_slope}"
    ratio = row.estimate(OE_RATIO)
    return (
        f"{verdict} It predicts {_per_cent(predicted)} on average, and the observed risk is "
        f"{_per_cent(predicted * ratio.value)}, which is {with_interval(ratio)} times as much.{of_slope}"
    )


def usefulness_words(results: DatasetResults, model: str) -> str:
    everyone = [row.net_benefit for row in results.rows(NetBenefitRow) if row.model == TREAT_ALL]
    curve = [row for row in results.rows(NetBenefitRow) if row.model == model]
    if not curve:
        return ""
    marked = zip(curve, everyone, strict=True)
    stretches = groupby(marked, lambda pair: pair[0].ci_high < max(pair[1], 0))
    worse = max(
        ([row.threshold for row, _ in same] for is_worse, same in stretches if is_worse), key=len, default=[]
    )
    rivals, said = "treating everyone or no one", []
    if useful := benefit_range(results, model):
        said.append(
            f"If you would act at a risk between {percent(useful[0])} and {percent(useful[1])}, using it does more "
            f"good than {rivals}."
        )
    if len(worse) > 1:
        said.append(
            f"At a threshold between {percent(worse[0])} and {percent(worse[-1])}, it does more harm than the better of "
            f"{'those two' if said else 'treating everyone and treating no one'}."
        )
    return " ".join(said) or f"The data cannot tell whether using it does more good than {rivals}."


def updating_words(results: DatasetResults, model: str) -> str:
    steps = [row for row in results.rows(UpdateRow) if row.model == model]
    chosen = next(row for row in steps if row.recommended)
    if chosen.step == NONE:
        if (at_sites := calibration_at_sites(results, model)) and at_sites[0] == Calibration.DIFFERS:
            return "No one update serves all sites better. To update it for one site, validate it on that site's rows."
        return "Leave it as it is: no update predicts clearly better."
    loss = BRIER if isinstance(results.task, Binary) else RMSE
    before, after = (number(row.estimate(loss).value) for row in (steps[0], chosen))
    caution = (
        " It still ranks no better than chance."
        if chosen.step != REFIT and is_at_chance(results, model)
        else ""
    )
    if chosen.step != INTERCEPT and chosen.slope < 0:
        caution = (
            " The new slope is negative, so first check that the model and the table mean the same outcome."
        )
    return (
        f"Give it {STEP_TITLES[chosen.step].lower()}. In patients who were left out of the updating, that takes its "
        f"{loss.title} from {before} to {after}.{caution}"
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
    return f"Adding {row.columns} {verdict} the recalibrated model ({p}). Its {measure.title} changes by {change}."


def case_mix_words(results: DatasetResults, model: str) -> str:
    rows = [row for row in results.rows(CaseMixRow) if row.model == model]
    if not rows:
        return ""
    said, features = [], [row for row in rows if not row.is_outcome]
    for row in (row for row in rows if row.is_outcome):
        here, there = map(
            _per_cent if isinstance(results.task, Binary) else measurement, (row.validation, row.development)
        )
        what = "observed risk" if isinstance(results.task, Binary) else "mean outcome"
        said.append(f"The {what} is {here} here, and was {there} in the development data.")
    notable = sorted(
        (row for row in features if abs(row.smd) >= NOTABLE_DIFFERENCE), key=lambda row: -abs(row.smd)
    )
    if largest := [same[0] for same in grouped(notable, "feature").values()]:
        more = [counted(len(largest) - _MOST_NAMED, "other feature")] if largest[_MOST_NAMED:] else []
        said.append(
            f"The patients differ in {joined([*(_contrast(results, row) for row in largest[:_MOST_NAMED]), *more])}."
        )
    elif features:
        said.append("The patients are alike in the model's features.")
    return " ".join(said)


def comparison_words(results: DatasetResults, model: str) -> str:
    measure, said = results.task.discrimination, []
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
        said.append(
            f"Its {MEASURES[row.measure].title} is {how} that of {results.model_title(row.versus)}: the difference is {gap}."
        )
    return " ".join(said)


def _contrast(results: DatasetResults, row: CaseMixRow) -> str:
    here, there = map(percent if row.level else measurement, (row.validation, row.development))
    return f"“{results.feature_title(row.feature)}” ({f'{row.level} in' if row.level else 'mean'} {here} against {there})"


def _per_cent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else f"{100 * share:.1g}%"
