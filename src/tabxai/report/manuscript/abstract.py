"""The title and the structured abstract."""

import math

from tabxai.core.wording import counted, joined
from tabxai.report.document import Block, Paragraph
from tabxai.report.manuscript import findings
from tabxai.report.manuscript.draft import Draft, gap
from tabxai.report.manuscript.participants import outcome_sentences
from tabxai.results.answer.grades import AT_CHANCE, grade
from tabxai.results.answer.grave import grave_cautions
from tabxai.results.answer.sites import summary_of
from tabxai.results.records import CheckRow, PerformanceRow, SiteRow, UpdateRow
from tabxai.scoring.status import MEASURED
from tabxai.stats.intervals import Estimate
from tabxai.study.updating import NONE


def title(draft: Draft) -> str:
    facts = draft.view.facts
    if draft.is_given:
        is_updated = any(row.recommended and row.step != NONE for row in draft.view.rows(UpdateRow))
        kind = "Validation and updating" if is_updated else "Validation"
    else:
        kind = f"Development and {_validation(draft)} validation"
    source = " from repeated measurements" if facts.landmarks else ""
    return f"{kind} of a {'simple ' * draft.is_small}model to predict {draft.view.outcome}{source}"


def _validation(draft: Draft) -> str:
    source = draft.view.source
    if source["test"] is not None:
        return "external"
    return (
        "temporal"
        if source["time"] is not None
        else "internal–external"
        if draft.view.facts.sites
        else "internal"
    )


def objective(draft: Draft) -> str:
    outcome = f"“{draft.view.outcome}”"
    if draft.is_given:
        more = ", and whether it needs updating" * draft.validates
        return f"We asked how well an existing model predicts {outcome}{more}."
    what = "a model with few predictors" if draft.is_small else "a model"
    source = " from repeated measurements" if draft.view.facts.landmarks else ""
    where = " at sites that it has not seen" if draft.view.facts.sites else ""
    return (
        f"We aimed to develop {what} that predicts {outcome}{source}, and to measure how well it does{where}."
    )


def abstract(draft: Draft) -> list[Block]:
    is_pooled = bool(summary_of(draft.view, draft.model))
    results = [
        *outcome_sentences(draft),
        _model(draft),
        *(findings.at_sites(draft) if is_pooled else findings.performance(draft)),
        findings.points(draft),
        findings.net_benefit(draft),
        findings.updating(draft),
        *findings.added_value(draft),
        *findings.associations(draft, 2),
    ]
    parts = {"Objective.": [objective(draft)], "Methods.": _methods(draft), "Results.": results}
    return [
        gap("give the background, the setting, the participants and the dates of the study."),
        *(Paragraph(" ".join(filter(None, sentences)), title=label) for label, sentences in parts.items()),
        Paragraph(" ".join(filter(None, conclusions(draft))), title="Conclusions."),
    ]


def _model(draft: Draft) -> str:
    if draft.is_small:
        names = [f"“{name}”" for name in draft.view.run.facts["titles"].values()]
        return f"The model used {joined(names)}." if names else ""
    return f"We chose {draft.title}." if draft.view.run.manifest["recommended_by_rule"] else ""


def _methods(draft: Draft) -> list[str]:
    view, facts = draft.view, draft.view.facts
    n_sites = sum(row.model == draft.model for row in view.rows(SiteRow))
    data = f"We analysed {counted(facts.n_rows, 'record')}"
    data += f" from {counted(n_sites, 'site')}" if n_sites and not draft.has_second_cohort else ""
    data += "." if draft.is_given else f" with {counted(view.n_candidates, 'candidate predictor')}."
    moments = f"Predictions were made at {joined(facts.all_landmarks)}, from what had been measured by then."
    n_models = sum(row.status == MEASURED for row in view.rows(PerformanceRow))
    if draft.is_given:
        how = f"We applied “{view.model_title(draft.model)}” to them without change."
    elif view.run.manifest["recommended_by_rule"]:
        how = f"We compared {n_models} kinds of model, and chose the simplest that did about as well as the best."
    else:
        how = f"We fitted {draft.title}."
    tested = "in a separate cohort" if view.source["test"] is not None else f"by {facts.split}"
    return [
        data,
        moments * bool(facts.landmarks),
        how,
        "" if draft.is_given else f"Performance was measured {tested}.",
    ]


def conclusions(draft: Draft) -> list[str]:
    view, measure = draft.view, draft.view.task.discrimination
    estimate, where = draft.performance.estimate(measure), ""
    pooled = summary_of(view, draft.model).get(measure.name)
    if pooled and not math.isnan(pooled.new_site_low):
        estimate, where = (
            Estimate(pooled.estimate, pooled.new_site_low, pooled.new_site_high),
            " to be expected at a new site",
        )
    graded = grade(measure, estimate)
    if graded == AT_CHANCE:
        return [f"The model was not shown to predict better than chance{' at a new site' * bool(where)}."]
    is_internal = not (draft.is_given or draft.has_second_cohort or view.facts.sites)
    is_in_doubt = bool(grave_cautions(view.rows(CheckRow), draft.model))
    return [
        f"The {'discrimination' if view.facts.classes else 'accuracy'}{where} was {graded}.",
        findings.calibration(draft),
        "The analysis found problems that may undo these figures; see the limitations." * is_in_doubt,
        "The model has not been validated in other patients." * is_internal,
    ]
