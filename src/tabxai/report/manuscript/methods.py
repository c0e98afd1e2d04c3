"""The methods in prose. They describe only what was done, and hold no internal name, flag or path."""

import math
from collections.abc import Iterator

from tabxai.core.digits import significant
from tabxai.core.wording import counted, joined, opening, percent, with_article
from tabxai.models.learners.registry import MODELS, learner
from tabxai.report import references
from tabxai.report.document import Block, Section
from tabxai.report.manuscript.draft import Draft, gap, prose
from tabxai.report.manuscript.explanation_methods import explanation_methods
from tabxai.report.manuscript.findings import name_of
from tabxai.report.manuscript.results import table_measures
from tabxai.report.sections.external_methods import external_methods
from tabxai.report.sections.history import method_words
from tabxai.report.simple.documents import small_model_methods
from tabxai.report.view import View
from tabxai.results.answer.grades import grading_words
from tabxai.results.answer.model import USEFUL, calibration_criteria
from tabxai.results.answer.sites import summary_of
from tabxai.results.grouping import distinct
from tabxai.results.records import (
    CalibrationRow,
    CheckRow,
    CohortRow,
    FollowUpRow,
    HistoryRow,
    ModelDifferenceRow,
    NetBenefitRow,
    NoteRow,
    OptimismRow,
    PerformanceRow,
    SampleSizeRow,
    SubgroupPerformanceRow,
)
from tabxai.scoring.status import MEASURED
from tabxai.study.validation.imputing import GIVES_UP
from tabxai.tasks import Binary, Classification, Regression, Survival


def methods(draft: Draft) -> list[Block]:
    view, cited = draft.view, draft.cited
    unit = " Give the unit of time." if view.facts.horizon and not view.facts.time_unit else ""
    parts = {
        "Participants": [
            gap(
                "describe the source of the data, the setting, the dates, who was eligible, and what one record is."
            ),
            *prose(*_data(draft), method_words(view)),
        ],
        "Outcome and predictors": [
            *prose(_outcome(view), _missing(draft)),
            gap(
                f"define the outcome and each predictor, and say when, how and by whom they were measured.{unit}"
            ),
        ],
        "Sample size": [*prose(_sample_size(draft)), gap("say how the size of the study was arrived at.")],
        "The model": _given(draft) if draft.is_given else prose(*_models(draft)),
        "Validation": [
            *prose(*_design(draft)),
            *prose(*_measures(draft)),
            *prose(*external_methods(view, cited)),
        ],
        "Predictors": prose(*_claims(draft)),
        "Explanations": prose(*explanation_methods(draft)),
        "Software": prose(_software(draft)),
    }
    return [Section(title, blocks) for title, blocks in parts.items() if blocks]


def _data(draft: Draft) -> Iterator[str]:
    facts = draft.view.facts
    analysed = f"We analysed {counted(facts.n_rows, 'record')}"
    if facts.has_copies:
        analysed += f" in {facts.n_groups:,} groups (each a single record or a {facts.inferred_group})"
    elif facts.n_groups and facts.n_groups < facts.n_rows and not facts.sites:
        analysed += (
            f" from {facts.n_groups:,} groups (“{facts.inferred_group or draft.view.source['group']}”)"
        )
    yield analysed + (
        "." if draft.is_given else f" with {counted(draft.view.n_candidates, 'candidate predictor')}."
    )
    if facts.sites:
        yield f"The site was given by “{facts.sites}”, which was no predictor."


def _outcome(view: View) -> str:
    facts = view.facts
    if isinstance(view.task, Survival):
        time = f"“{facts.start}” to “{facts.duration}”" if facts.start else f"“{facts.duration}”"
        competing = any(row.competing != 0 for row in view.rows(FollowUpRow))
        return (
            f"The outcome was “{view.outcome}”, with the time from {time} and the event from “{facts.target}”."
            + " Other kinds of event competed with it." * competing
        )
    if facts.positive is not None or not facts.classes:
        return f"The outcome was “{view.outcome}”."
    sizes = view.outcome_sizes
    classes = joined(f"“{name}” (n = {size:,})" for name, size in sizes.items())
    lead = "the classes" if len(sizes) == len(facts.classes) else f"{len(facts.classes)} classes, among them"
    return f"The outcome was “{view.outcome}”" + (f", with {lead} {classes}." if classes else ".")


def missing_shares(view: View) -> dict[str, float]:
    """The share of missing values of each predictor that has any. A share is NaN where it is withheld."""
    rows = (row for row in reversed(view.rows(CohortRow)) if not row.outcome and row.missing)
    return {view.column(row.feature).test or row.feature: row.missing for row in rows}


def _missing(draft: Draft) -> str:
    if not (shares := missing_shares(draft.view)):
        return "No value of a predictor was missing."
    known = [name for name, share in shares.items() if not math.isnan(share)]
    worst = max(known, key=shares.__getitem__, default=None)
    most = (
        f", {'most often in ' * (len(shares) > 1)}{draft.quoted(worst)} ({percent(shares[worst])})"
        if worst
        else ""
    )
    if not draft.is_given:
        how = "handled within each model, from its training records alone"
    elif draft.equation and draft.view.stores(draft.model):
        how = "replaced as the table of the equation's inputs says"
    else:
        how = "passed to the model as they were"
    return (
        f"Values were missing in {counted(len(shares), 'predictor')}{most}. No record was left out for that, and "
        f"missing values were {how}."
    )


def _sample_size(draft: Draft) -> str:
    if not (rows := draft.view.rows(SampleSizeRow)):
        return ""
    kind = "a Cox–Snell" if isinstance(draft.view.task, Binary) else "an"
    source = "which we assumed" if rows[0].is_assumed else "which the held-out predictions suggested"
    return (
        "We judged the size of the sample afterwards by the criteria of Riley and others"
        f"{draft.cited.cite(references.RILEY)}, for {counted(rows[0].parameters, 'parameter')} and {kind} R² of "
        f"{significant(rows[0].r2, 2)}, {source}."
    )


def _given(draft: Draft) -> list[Block]:
    view = draft.view
    others = [
        f"“{view.model_title(row.model)}”" for row in view.rows(PerformanceRow) if row.model != draft.model
    ]
    return [
        *prose(
            f"We evaluated “{view.model_title(draft.model)}”, which had been developed beforehand.",
            f"We chose it from among it and {joined(others)} as the one that predicted best on these records once each "
            "was updated, and did not correct its figures for that choice." * bool(others),
            _threshold(draft),
        ),
        gap(
            "cite the model, and say how the setting, the outcome and the predictors differ from those of its development."
        ),
    ]


def _models(draft: Draft) -> Iterator[str]:
    view, cited = draft.view, draft.cited

    def named(model: str) -> str:
        return with_article(view.model_title(model)) + cited.cite(*view.run.models[model].citations)

    if draft.is_small:
        yield small_model_methods(view.run, cited)
    else:
        settings = view.run.models[draft.model].settings or "[Authors: describe its settings.]"
        yield f"We report {named(draft.model)} ({settings})."
    if others := [
        row.model for row in view.rows(PerformanceRow) if row.status == MEASURED and row.model != draft.model
    ]:
        yield f"We compared it with {joined(map(named, others))}, whose settings are in the supplement."
        yield from _choice(draft)
    if isinstance(view.task, Survival):
        yield from _learning_under_censoring(view, [draft.model, *others])
    yield from distinct(row.note for row in view.rows(NoteRow) if row.note == GIVES_UP)
    yield _threshold(draft)


def _learning_under_censoring(view: View, models: list[str]) -> Iterator[str]:
    known = [name for name in models if MODELS.is_built_in(name) and view.run.models[name].settings]
    if weighted := [with_article(view.model_title(name)) for name in known if not learner(name).takes_times]:
        yield f"{opening(joined(weighted))} learnt the event by the horizon, with weights for censoring."
    if known != models:
        yield (
            "Any model of our own that cannot learn from censored times learnt the event by the horizon, with "
            "weights for censoring."
        )


def _choice(draft: Draft) -> Iterator[str]:
    view, manifest = draft.view, draft.view.run.manifest
    if not manifest["recommended_by_rule"]:
        if manifest["focal_choice"]["saw_test_rows"]:
            yield "It was chosen on the test records, so its performance is slightly optimistic."
        return
    loss = "squared error" if isinstance(view.task, Regression) else "log loss"
    rule = f"We chose it as the simplest model whose {loss} lay within one paired standard error of the best"
    if view.facts.chooses_on_tested_rows:
        yield (
            f"{rule}. We corrected its performance for that choice by repeating the choice in bootstrap samples of the "
            f"held-out predictions{draft.cited.cite(references.TSAMARDINOS)}."
        )
    else:
        yield f"{rule} in 3-fold cross-validation on the training records."


def _threshold(draft: Draft) -> str:
    if math.isnan(threshold := draft.performance.threshold):
        return ""
    rule = str(draft.view.run.manifest["settings"]["decision_threshold"])
    is_prevalence = rule == "prevalence" or (rule == "auto" and threshold != 0.5 and not draft.is_given)
    why = ", the outcome's share of the training records" if is_prevalence else ""
    if rule.startswith("sensitivity:"):
        why = f", which gave a sensitivity of {rule.partition(':')[2]} in the training records"
    about = "about " if why and draft.view.facts.n_splits > 1 else ""
    return f"For sensitivity and specificity, a record counted as positive above a risk of {about}{percent(threshold)}{why}."


def _design(draft: Draft) -> Iterator[str]:
    view, facts = draft.view, draft.view.facts
    if draft.is_given and facts.n_test == facts.n_rows:
        yield "All records tested the model."
    elif view.source["test"] is not None:
        yield f"{facts.n_train:,} records served for development, and a separate cohort of {facts.n_test:,} for validation."
    elif facts.n_splits == 1:
        yield f"We used {facts.split}, which gave {facts.n_train:,} training and {facts.n_test:,} test records."
    else:
        yield f"We measured performance on held-out records, by {facts.split}."
        yield "Every step of fitting a model was repeated on each split's training records." * (
            not draft.is_given
        )
        if facts.classes and facts.compares_within_splits:
            yield (
                "The AUROC compared only records of one split, and was averaged over the splits by their numbers of "
                "pairs. All other measures were computed on the held-out predictions together."
            )
        else:
            yield "The measures were computed on the held-out predictions together."
    if facts.keeps_all_rows:
        yield "The final model was then fitted to all records."
    if view.rows(HistoryRow):
        yield "To show what the history adds, the model was also fitted to the first and to the last values alone."


def _measures(draft: Draft) -> Iterator[str]:
    view, cited = draft.view, draft.cited
    names = joined(f"the {name_of(measure)}" for measure in table_measures(draft))
    yield f"We measured {names}."
    if view.facts.classes:
        of = " of the event by the horizon" * isinstance(view.task, Survival)
        each = ", averaged over each class against the rest" * (len(view.facts.classes) > 2)
        yield f"The AUROC is the area under the receiver operating characteristic curve{of}{each}."
    if isinstance(view.task, Survival):
        yield _weights(view)
    yield from _intervals(view)
    if optimism := view.rows(OptimismRow):
        count = max(row.n_samples for row in optimism)
        yield (
            f"The regression models were also corrected for optimism by Harrell's method, with {count:,} "
            "bootstrap samples."
        )
    if view.rows(ModelDifferenceRow):
        yield "Models were compared by a paired bootstrap."
    if view.rows(CalibrationRow):
        yield "The calibration curve is a restricted cubic spline with three knots on the log-odds."
    yield grading_words(view.task.discrimination)
    if not summary_of(view, draft.model):
        yield calibration_criteria(draft.performance.estimates)
    if view.rows(NetBenefitRow):
        yield f"Clinical utility was assessed by net benefit{cited.cite(references.VICKERS)}."
        yield (
            "We give the longest range of thresholds over which the model's gain was both clear, by its interval, and "
            f"more than {percent(USEFUL)} of a perfect model's net benefit."
        )
    if columns := distinct(
        draft.quoted(row.column) for row in view.rows(SubgroupPerformanceRow) if not row.is_site
    ):
        yield f"Performance was also measured by {joined(columns)}."


def _has_one_censoring_curve(view: View) -> bool:
    return not (view.facts.sites or any(row.code == "dependent_censoring" for row in view.rows(CheckRow)))


def _weights(view: View) -> str:
    by = (
        "the predictors"
        + " and the date of entry" * bool(view.facts.start)
        + " and the sites" * bool(view.facts.sites)
    )
    source = (
        f"one Kaplan–Meier curve, since log-rank tests of {by} found no clear difference in censoring"
        if _has_one_censoring_curve(view)
        else f"Kaplan–Meier curves within the strata of {by} that log-rank tests found to differ in censoring"
    )
    return (
        f"Censoring was allowed for by inverse probability weights. These came from {source}. This assumes that "
        "censoring is independent of the outcome given the predictors."
    )


def _intervals(view: View) -> Iterator[str]:
    unit = "groups" if view.facts.n_groups and view.facts.n_groups < view.facts.n_rows else "records"
    if isinstance(view.task, Survival):
        how = (
            "estimated the weights anew"
            if _has_one_censoring_curve(view)
            else "kept the weights of any strata"
        )
        yield f"The 95% confidence intervals (CI) rest on a bootstrap over {unit}, which {how}."
    elif not view.run.manifest["settings"].get("corrected_statistics"):
        yield (
            f"The 95% confidence intervals (CI) come from a bootstrap over {unit}, and for proportions "
            "from Wilson's method."
        )
        return
    elif isinstance(view.task, Classification):
        yield (
            f"The 95% confidence interval (CI) of the AUROC is Wilson's, with its bootstrap variance over {unit}. That of "
            "the Brier score is a bootstrap-t interval."
        )
    else:
        yield f"The 95% confidence intervals (CI) come from a bootstrap over {unit}."
    if isinstance(view.task, Binary):
        yield "Those of the calibration slope and intercept come from logistic regression."
    if view.facts.n_splits > 1:
        yield "Where the splits' sharing of training records matters, the intervals were widened for it."


def _claims(draft: Draft) -> list[str]:
    view = draft.view
    sentences = (
        view.run.facts["association_methods"] if draft.is_small else view.conclusions(draft.model, "method")
    )
    chosen = "level of a category or summary of a test" if view.facts.summaries[1:] else "level of a category"
    widening = (
        f"Where we give the clearest {chosen}, Bonferroni's method widens the interval for that choice."
    )
    return [*sentences, widening] if sentences else []


def _software(draft: Draft) -> str:
    manifest = draft.view.run.manifest
    versions, seed = manifest["versions"], manifest["settings"]["seed"]
    guidelines = [references.TRIPOD, *[references.TRIPOD_CLUSTER] * bool(draft.view.facts.sites)]
    return (
        f"We used tabxai {versions['tabxai']} with Python {versions['python']}, scikit-learn "
        f"{versions['scikit-learn']} and the random seed {seed}. The supplement has the checklist of "
        f"TRIPOD+AI{draft.cited.cite(*guidelines)}."
    )
