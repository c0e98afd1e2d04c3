"""The results in prose, with their tables and figures."""

import math
from dataclasses import replace

from tabxai.core.task import Measure
from tabxai.core.wording import NO_VALUE, counted, joined, opening, p_value, percent, some_of
from tabxai.report.document import Block, Cell, Figure, Table, figures_in
from tabxai.report.manuscript import findings
from tabxai.report.manuscript.draft import Draft, prose
from tabxai.report.manuscript.equation import the_model
from tabxai.report.manuscript.participants import participants
from tabxai.report.sections import (
    claim_effects,
    follow_up,
    performance,
    sites,
    splines,
    subgroups,
    updating,
    validation,
)
from tabxai.report.simple.nomogram import nomogram_figures
from tabxai.report.simple.tables import points_blocks
from tabxai.report.view import View, estimate
from tabxai.results.answer.explainers import AVOID, CARE, RELY, UNSURE, reliances_beside
from tabxai.results.answer.predictors import predictors
from tabxai.results.answer.sites import summary_of
from tabxai.results.answer.subgroups import group_comparisons
from tabxai.results.claims.effect_words import measure_of, with_interval
from tabxai.results.claims.verdicts import BOTH
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import OptimismRow, PerformanceRow, SiteRow, SubgroupPerformanceRow
from tabxai.scoring.status import MEASURED
from tabxai.tasks import Binary
from tabxai.tasks import measures as m

_MOST_EFFECTS, _MOST_NAMED = 15, 5
_MOST_MEASURES = 6
_VERDICTS = {
    RELY: "met our criteria",
    CARE: "met only some of our criteria",
    AVOID: "did not meet our criteria",
    UNSURE: "could not be judged from these data",
}


def results(draft: Draft) -> list[Block]:
    makers = {
        "Participants": participants,
        "The model": _model,
        "Performance": _performance,
        "Performance at each site": _sites,
        "Updating": _updating,
        "Predictors": _predictors,
        "Subgroups": _subgroups,
        "Explanations": _explanations,
    }
    return [
        section for title, make in makers.items() for section in draft.exhibits.section(title, make(draft))
    ]


def table_measures(draft: Draft) -> list[Measure]:
    wanted = [draft.view.task.discrimination, m.CONCORDANCE, m.BRIER, m.RMSE, m.OE_RATIO, m.MEAN_ERROR]
    wanted += [m.CALIBRATION_SLOPE, m.CALIBRATION_INTERCEPT]
    return [measure for measure in distinct(wanted) if measure.name in draft.performance.estimates][
        :_MOST_MEASURES
    ]


def _model(draft: Draft) -> list[Block]:
    if not draft.is_small:
        return the_model(draft)
    facts, tables, cite = draft.view.run.facts, draft.view.run.tables, draft.exhibits.cite
    names = joined(f"“{title}”" for title in facts["titles"].values())
    chosen = (
        f"The model used {len(facts['titles'])} of the "
        f"{counted(facts['n_candidates'], 'candidate predictor')}: {names}."
    )
    blocks, sentences = the_model(draft), []
    if shown := [block for block in points_blocks(facts, tables, in_one=True) if isinstance(block, Table)]:
        sentences.append(
            f"{cite(shown[0])} gives the points, and {cite(shown[1], in_supplement=True)} the risk of each total."
        )
    sentences += [f"{cite(figure)} is the nomogram." for figure in nomogram_figures(facts, tables)]
    return [*prose(chosen if facts["titles"] else "No predictor was chosen."), *blocks, *prose(*sentences)]


def _performance(draft: Draft) -> list[Block]:
    view, model, cite = draft.view, draft.model, draft.exhibits.cite
    further = findings.measured(view, model, [m.CONCORDANCE, m.BRIER, m.LINEAR_PREDICTOR_SLOPE, m.MEAN_ERROR])
    sentences = [
        f"{cite(_performance_table(draft))} gives the performance.",
        *findings.performance(draft),
        f"{opening(further)}." if further else "",
        *findings.comparisons(draft),
        findings.points(draft),
        *findings.history(draft),
    ]
    if rows := view.rows(OptimismRow):
        table = performance.optimism_table(rows, view.model_title)
        sentences.append(f"{cite(table, in_supplement=True)} gives the bootstrap's correction for optimism.")
    curve = validation.calibration(view, model) or next(
        (figure for figure in performance.curves(view) if figure.name == "calibration"), None
    )
    use = [f"{cite(curve)} shows the calibration." if curve else ""]
    use.append("" if summary_of(view, model) else findings.calibration(draft))
    if curve := validation.decision_curve(view, model):
        caption = "Decision curve: the net benefit by threshold of risk, with the model's 95% band."
        use += [
            f"{cite(replace(curve, caption=caption))} shows the decision curve.",
            findings.net_benefit(draft),
        ]
    if isinstance(view.task, Binary) and not math.isnan(threshold := draft.performance.threshold):
        decisions = findings.measured(view, model, [m.SENSITIVITY, m.SPECIFICITY, m.PPV, m.NPV])
        use.append(f"At a risk threshold of {percent(threshold)}, {decisions}." if decisions else "")
    use += [
        f"{cite(figure, in_supplement=True)} shows the incidence over time by predicted risk."
        for figure in follow_up.incidence(view)[:1]
    ]
    return [*prose(*sentences), *prose(*use)]


def _performance_table(draft: Draft) -> Table:
    view, measures = draft.view, table_measures(draft)

    def line(each: View, row: PerformanceRow) -> list[str | Cell]:
        moment = each.moment if draft.series[1:] else ""
        name = Cell(each.model_title(row.model), moment, strong=row.model == draft.model)
        return [name, *(estimate(*row.estimate(measure)) for measure in measures)]

    others = [row for row in view.rows(PerformanceRow) if row.status == MEASURED and row.model != draft.model]
    lines = [line(each, each.performance(draft.model)) for each in reversed(draft.series)]
    is_corrected = view.run.manifest["recommended_by_rule"] and view.facts.chooses_on_tested_rows and others
    return Table(
        "Performance, with 95% confidence intervals",
        ["Model", *(measure.title for measure in measures)],
        [*lines, *(line(view, row) for row in others)],
        note="The figures of the first model allow for its having been chosen, and those of the others do not."
        if is_corrected
        else "",
    )


def _sites(draft: Draft) -> list[Block]:
    view, cite = draft.view, draft.exhibits.cite
    if not summary_of(view, draft.model):
        return []
    _, pooled, forest, each = sites.performance(view, draft.model)
    assert isinstance(pooled, Table) and isinstance(forest, Figure) and isinstance(each, Table)
    n_small = sum(not row.pooled for row in view.rows(SiteRow) if row.model == draft.model)
    return prose(
        *findings.at_sites(draft),
        findings.calibration(draft),
        f"{cite(pooled)} gives the pooled figures, and {cite(forest)} and "
        f"{cite(each, in_supplement=True)} give each site's.",
        f"The pooling left out {counted(n_small, 'small site')}, whose records count in the overall figures."
        * bool(n_small),
    )


def _updating(draft: Draft) -> list[Block]:
    if not draft.validates:
        return []
    view, cite = draft.view, draft.exhibits.cite
    sentences = [
        findings.updating(draft),
        f"{cite(updating.update_table(view, draft.model))} gives each step.",
    ]
    for table in updating.added_table(view, draft.model):
        sentences += [
            *findings.added_value(draft),
            f"{cite(table, in_supplement=True)} gives the other measures.",
        ]
    return prose(*sentences)


def _predictors(draft: Draft) -> list[Block]:
    view, cite = draft.view, draft.exhibits.cite
    features, sentences = predictors(view, draft.model), list(findings.associations(draft, _MOST_NAMED))
    sentences += [
        f"The association of {draft.quoted(row.feature)} was {row.shape}."
        for row in features.with_signal
        if row.shape
    ]
    sentences += [
        f"The association of {draft.quoted(pair.feature)} depended on {draft.quoted(pair.other)}."
        for pair in features.pairs
    ]
    sentences += [
        f"The group “{group.feature}” added information, although no single member did."
        for group in features.groups
    ]
    if names := [draft.quoted(row.feature) for row in features.leading]:
        sentences.append(
            f"Over refits of the model, {joined(names)} stayed among its most important predictors."
        )
    recorded = [*features.recorded, *(row for row in features.with_signal if row.evidence == BOTH)]
    if names := [draft.quoted(row.feature) for row in recorded]:
        sentences.append(
            f"Whether {some_of(names, _MOST_NAMED, 'other predictor')} had been measured was itself associated with the "
            "outcome, which may not hold where habits of measuring differ."
        )
    if shown := [row for row in features.all if row.evidence][:_MOST_EFFECTS]:
        sentences.append(f"{cite(_effects_table(draft))} gives the adjusted {measure_of(view.task)}s.")
        sentences += [f"{cite(figure)} shows them." for figure in claim_effects.forest_plot(view, shown)]
    if draft.model == "spline":
        sentences += [
            f"{cite(figure)} shows the model's curves." for figure in figures_in(splines.blocks(view))
        ]
    elsewhere = list(findings.transport(draft))
    if blocks := [block for block in sites.transport(view, draft.model) if isinstance(block, Table | Figure)]:
        places = [
            cite(block, in_supplement=bool(features.all) and isinstance(block, Table)) for block in blocks
        ]
        elsewhere.append(f"The slopes behind this are in {joined(places)}.")
    return [*prose(*sentences), *prose(*elsewhere)]


def _effects_table(draft: Draft) -> Table:
    features, measure = predictors(draft.view, draft.model), f"Adjusted {measure_of(draft.view.task)}"
    lines: list[list[str | Cell]] = [
        [
            Cell(draft.view.feature_title(row.feature), strong=row in features.with_signal),
            Cell(row.contrast or NO_VALUE, row.effect_note),
            with_interval(row.effect, row.effect_low, row.effect_high) if row.contrast else NO_VALUE,
            p_value(row.p_adjusted),
        ]
        for row in features.all[:_MOST_EFFECTS]
    ]
    note = (
        "These come from a separate regression on all candidate predictors, and are not the model's coefficients. A number "
        "is compared between its upper and lower quartile, and a category between its clearest level and its commonest. "
        "Each p is for the predictor as a whole, adjusted for the false discovery rate, and the intervals are not so "
        "adjusted. Predictors in bold added information."
    )
    more = " The supplement has the other predictors." * bool(features.all[_MOST_EFFECTS:])
    header = ["Predictor", "Contrast", f"{measure} (95% CI)", "Adjusted p"]
    return Table("Associations with the outcome", header, lines, left=2, note=note + more)


def _subgroups(draft: Draft) -> list[Block]:
    view = draft.view
    rows = [row for row in view.rows(SubgroupPerformanceRow) if row.model == draft.model and not row.is_site]
    if not rows:
        return []
    sentences = [
        f"{draft.exhibits.cite(subgroups.performance_table(view, rows))} gives the performance by group."
    ]
    for comparison in group_comparisons(view, draft.model):
        column, clear = draft.quoted(comparison.column), [gap for gap in comparison.gaps if gap.is_clear]
        sentences += [
            f"By {column}, the {findings.name_of(gap.measure)} was clearly lower for “{gap.lower.group}” than for "
            f"“{gap.higher.group}”."
            for gap in clear
        ]
        if not clear:
            sentences.append(f"By {column}, no difference was clear, which does not rule one out.")
        if comparison.small or comparison.has_withheld:
            sentences.append("Groups that were too small were left out of that comparison.")
    return prose(*sentences)


def _explanations(draft: Draft) -> list[Block]:
    view, entries = draft.view, reliances_beside(draft.view, draft.model)
    if not entries:
        return []
    lines = [
        [
            view.explainer_of(entry.explainer, entry.model),
            opening(_VERDICTS[entry.verdict]),
            opening(entry.reason),
        ]
        for entry in entries
    ]
    table = Table("The verdict on each method of explanation", ["Method", "Verdict", "Reason"], lines, left=3)
    return prose(
        *(
            f"{joined(view.explainer_of(entry.explainer, entry.model) for entry in same)} {_VERDICTS[verdict]}."
            for verdict, same in grouped(entries, "verdict").items()
        ),
        f"{draft.exhibits.cite(table, in_supplement=True)} gives the reasons.",
    )
