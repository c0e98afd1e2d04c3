"""The findings as a paper states them. The abstract and the results share these sentences."""

import math
from collections.abc import Iterator, Sequence

from tabxai.core.task import Measure
from tabxai.core.wording import in_a_sentence, joined, number, opening, p_value, percent, some_of
from tabxai.report.manuscript.draft import Draft
from tabxai.report.view import View
from tabxai.results.answer.grades import Calibration, figures
from tabxai.results.answer.history import HISTORY_TITLES
from tabxai.results.answer.model import (
    benefit_range,
    calibration_faults,
    calibration_of,
    harm_range,
    has_net_benefit,
    predictions_noun,
    suspected_faults,
)
from tabxai.results.answer.predictors import predictors, with_plain_effects
from tabxai.results.answer.sites import calibration_at_sites, summary_of
from tabxai.results.answer.small_model import auroc_of
from tabxai.results.answer.transport import transport_of
from tabxai.results.answer.validation import STEP_TITLES, leak_words, loss_of
from tabxai.results.claims.effect_words import effect_figures, measure_of
from tabxai.results.records import AddedValueRow, HistoryRow, ModelDifferenceRow, TransportRow, UpdateRow
from tabxai.stats.intervals import Estimate
from tabxai.study.updating import NONE
from tabxai.tasks import measures as m

_MOST_NAMED = 8
_NAMES = {
    m.OE_RATIO: "ratio of observed to expected events (O/E)",
    m.CONCORDANCE: "concordance (Uno's)",
    m.LINEAR_PREDICTOR_SLOPE: "slope of its linear predictor in a Cox model",
    m.PPV: "positive predictive value",
    m.NPV: "negative predictive value",
}


def name_of(measure: Measure) -> str:
    return _NAMES.get(measure, in_a_sentence(measure.title))


def with_ci(estimate: Estimate, digits: int = 2) -> str:
    value, low, high = figures(estimate, digits)
    return f"{value} (95% CI {low} to {high})" if low else value


def measured(view: View, model: str, measures: Sequence[Measure]) -> str:
    """A clause such as "the AUROC was 0.75 (95% CI 0.68 to 0.82) and the ...", for the measures that have a
    value.
    """
    row = view.performance(model)
    return joined(
        f"the {name_of(measure)} was {with_ci(estimate, 3 if measure is m.BRIER else 2)}"
        for measure in measures
        if not math.isnan((estimate := row.estimate(measure)).value)
    )


def main_measures(draft: Draft) -> list[Measure]:
    return [draft.view.task.discrimination, m.RMSE, m.CALIBRATION_SLOPE, m.OE_RATIO]


def performance(draft: Draft) -> Iterator[str]:
    view, facts = draft.view, draft.view.facts
    if draft.has_second_cohort:
        where = "In the validation cohort"
    elif draft.is_given:
        where = "In these records"
    else:
        where = "In cross-validation" if facts.n_splits > 1 else "In the test records"
    moment = f" {view.moment}" if draft.series[1:] else ""
    if clause := measured(view, draft.model, main_measures(draft)):
        yield f"{where}{moment}, {clause}."
    for earlier in draft.series[:-1]:
        if clause := measured(earlier, draft.model, [view.task.discrimination]):
            yield f"{opening(earlier.moment)}, {clause}."


def calibration(draft: Draft) -> str:
    """The verdict on calibration. It names its horizon or landmark, since the others may have another
    verdict.
    """
    verdict = _calibration(draft)
    return (
        f"{opening(draft.view.moment)}, {verdict[0].lower()}{verdict[1:]}"
        if verdict and draft.series[1:]
        else verdict
    )


def _calibration(draft: Draft) -> str:
    noun, estimates = predictions_noun(draft.performance.estimates), draft.performance.estimates
    if at_sites := calibration_at_sites(draft.view, draft.model):
        return {
            Calibration.HOLDS: f"The {noun} can be expected to hold at a new site.",
            Calibration.OFF: f"The {noun} needed recalibration.",
            Calibration.DIFFERS: f"Calibration differed between sites, so the {noun} need recalibration at each.",
            Calibration.UNCLEAR: f"The data could not show whether the {noun} hold at a new site.",
        }[at_sites[0]]
    return {
        Calibration.HOLDS: f"The {noun} came close to what was observed.",
        Calibration.OFF: f"The {noun} were {joined(meaning for meaning, *_ in calibration_faults(estimates))}.",
        Calibration.UNCLEAR: f"The {noun} seemed {suspected}, though that could still be chance."
        if (suspected := suspected_faults(estimates))
        else f"The data could not show whether the {noun} were well calibrated.",
        None: "",
    }[calibration_of(draft.performance)]


def comparisons(draft: Draft) -> Iterator[str]:
    """The differences from each other model that was given, or else from the best of the other models."""
    view, measure = draft.view, draft.view.task.discrimination
    rows = [
        row
        for row in view.rows(ModelDifferenceRow)
        if (row.model, row.measure) == (draft.model, measure.name)
    ]
    rows = sorted((row for row in rows if not math.isnan(row.difference)), key=lambda row: row.difference)
    for row in rows if draft.is_given else rows[:1]:
        title = view.model_title(row.versus)
        other = (
            f"“{title}”"
            if draft.is_given
            else in_a_sentence(title) + ", the best of the other models," * bool(rows[1:])
        )
        gain = with_ci(Estimate(row.difference, row.ci_low, row.ci_high), 3)
        yield f"The {name_of(measure)} differed from that of {other} by {gain}."


def points(draft: Draft) -> str:
    if not draft.is_small or draft.whole.tables["bands"].empty:
        return ""
    return f"The points score had an AUROC of {with_ci(auroc_of(draft.whole.tables, 'points'))}."


def net_benefit(draft: Draft) -> str:
    if not has_net_benefit(draft.view, draft.model):
        return ""
    sentences = []
    if useful := benefit_range(draft.view, draft.model):
        sentences.append(
            "The model gave more net benefit than treating everyone or no one at risk thresholds from "
            f"{percent(useful[0])} to {percent(useful[1])}."
        )
    if harmful := harm_range(draft.view, draft.model):
        sentences.append(
            f"At risk thresholds from {percent(harmful[0])} to {percent(harmful[1])}, treating everyone or no one "
            "gave more net benefit than the model."
        )
    return (
        " ".join(sentences)
        or "The model was not shown to give more net benefit than treating everyone or no one."
    )


def at_sites(draft: Draft) -> Iterator[str]:
    summary = summary_of(draft.view, draft.model)
    for index, measure in enumerate(
        each for each in (*main_measures(draft), m.MEAN_ERROR) if each.name in summary
    ):
        row = summary[measure.name]
        pooled = with_ci(Estimate(row.estimate, row.ci_low, row.ci_high))
        _, low, high = figures(Estimate(row.estimate, row.new_site_low, row.new_site_high))
        name = in_a_sentence(measure.title)
        lead = f"The pooled {name}" if index else f"Over {row.n_sites} sites, the pooled {name}"
        yield f"{lead} was {pooled}" + (
            f", with a prediction interval of {low} to {high} for a new site." if low else "."
        )


def updating(draft: Draft) -> str:
    steps = [row for row in draft.view.rows(UpdateRow) if row.model == draft.model]
    if not steps:
        return ""
    chosen, loss = next(row for row in steps if row.recommended), loss_of(draft.view)
    if chosen.step == NONE:
        return "No update predicted clearly better than the model as it was given."
    before, after = (number(row.estimate(loss).value) for row in (steps[0], chosen))
    return (
        f"We updated the model with {STEP_TITLES[chosen.step].lower().replace(', shrunk', ' that were shrunk')}, which took "
        f"its {loss.title} from {before} to {after} in cross-validation."
    )


def added_value(draft: Draft) -> Iterator[str]:
    measure = draft.view.task.discrimination
    for row in draft.view.rows(AddedValueRow):
        if (row.model, row.measure) == (draft.model, measure.name):
            verdict = "improved" if row.adds else "was not shown to improve"
            p = f"p {'' if row.p_value < 0.001 else '= '}{p_value(row.p_value)}"
            change = with_ci(Estimate(row.difference, row.ci_low, row.ci_high), 3)
            yield (
                f"Adding {row.columns} {verdict} the recalibrated model ({p}), and changed its "
                f"{name_of(measure)} by {change}. {leak_words(row)}"
            ).strip()


def history(draft: Draft) -> Iterator[str]:
    if not (rows := draft.view.rows(HistoryRow)):
        return
    name, last = name_of(draft.view.task.discrimination), rows[-1]
    parts = (f"{number(row.value)} from {HISTORY_TITLES[row.values]}" for row in rows)
    yield f"The {name} was {joined(parts)}."
    if rows[1:]:
        gain = with_ci(Estimate(last.gain, last.gain_low, last.gain_high), 3)
        yield f"The gain of {HISTORY_TITLES[last.values]} over {HISTORY_TITLES[rows[-2].values]} was {gain}."


def associations(draft: Draft, most: int) -> Iterator[str]:
    features = predictors(draft.view, draft.model)
    if not features.with_signal:
        yield "No single predictor was shown to add information to the others." * bool(features.all)
        return
    names = some_of(
        [draft.quoted(row.feature) for row in features.with_signal], _MOST_NAMED, "other predictor"
    )
    where = " in the development cohort" * draft.has_second_cohort
    yield (
        f"In a separate regression on all candidate predictors{where}, information beyond that of the others came "
        f"from {names}."
    )
    sizes = [
        "{} (95% CI {} to {})".format(*effect_figures(row.effect, row.effect_low, row.effect_high))
        + f" for {draft.quoted(row.feature)} ({row.contrast})"
        for row in with_plain_effects(draft.view, features)[:most]
    ]
    if sizes:
        yield f"The adjusted {measure_of(draft.view.task)} was {joined(sizes)}."


def transport(draft: Draft) -> Iterator[str]:
    rows = [row for row in draft.view.rows(TransportRow) if row.model == draft.model]
    if not rows:
        return
    there = (
        "at new sites"
        if rows[0].n_sites > 1
        else "in these records"
        if draft.is_given
        else "in the validation cohort"
    )
    features = transport_of(draft.view, draft.model)
    sentences = [
        pattern.format(some_of([draft.quoted(row.feature) for row in chosen], _MOST_NAMED, "other predictor"))
        for chosen, pattern in (
            (features.holding, f"The weight that the model gives to {{}} held {there}."),
            (features.varying, "The association of {} with the outcome differed between sites."),
            (features.failing, f"The weight that the model gives to {{}} did not hold {there}."),
            (features.stronger, f"The model gave too little weight to {{}} {there}."),
        )
        if chosen
    ]
    yield from sentences or [f"The data could not show whether the weight of any predictor held {there}."]
    if sentences and features.unclear:
        yield "For the other predictors, the data could not tell."
