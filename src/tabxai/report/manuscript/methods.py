"""The methods in prose. They describe only what was done, and hold no internal name, flag or path."""

import math
from collections.abc import Iterator

from tabxai.core.task import Measure
from tabxai.core.wording import counted, in_a_sentence, joined, percent
from tabxai.report import references
from tabxai.report.document import Block, Paragraph, Section
from tabxai.report.references import Bibliography
from tabxai.report.sections.external_methods import external_methods
from tabxai.report.sections.follow_up import outcome_words
from tabxai.report.sections.history import method_words
from tabxai.report.sections.methods import noise_words
from tabxai.report.view import View
from tabxai.results.answer.model import kept_model_words
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import (
    CalibrationRow,
    CohortRow,
    ModelDifferenceRow,
    NetBenefitRow,
    NoteRow,
    OptimismRow,
    PerformanceRow,
    RankRow,
    SampleSizeRow,
    SubgroupPerformanceRow,
    SummaryRow,
)
from tabxai.scoring.status import MEASURED
from tabxai.study.validation.imputing import GIVES_UP
from tabxai.tasks import Binary, Classification, Regression, Survival

_VERIFIED = (
    "Rules came from tabxai's own search, which accepts one only if a one-sided 95% bound on new samples reaches the "
    "precision that was asked for."
)
_WEIGHTING = (
    "Cox models, forests and boosting were trained on the censored times. Any other model was trained on the event by "
    "the horizon, with inverse probability of censoring weights. These came from Kaplan–Meier estimates within the "
    "strata of the predictors{} that log-rank tests found to differ in censoring, if there were any. This assumes that "
    "censoring is independent of the outcome given the predictors."
)
_METRICS = {
    "score_fidelity": "fidelity (how closely an explanation gives back the model's output)",
    "deletion": "faithfulness (how far the output moves when the leading features are replaced)",
    "simplicity": "simplicity (the number of features that matter)",
    "consistency": "consistency between methods",
    "robustness": "robustness to slight noise",
    "repeatability": "repeatability under another random seed",
    "refit_stability": "stability over refits of the model",
    "precision": "the precision of rules",
    "coverage": "their coverage",
    "validity": "the validity of counterfactuals",
}


def methods(view: View, model: str, cited: Bibliography) -> list[Block]:
    parts = {
        "Data": [*_data(view, cited), _missing(view), _sample_size(view, cited)],
        "Models": _models(view, model, cited),
        "Model performance": _performance(view, cited),
        "New patients": external_methods(view, cited),
        "Explanations": _explanations(view, cited),
        "Claims about predictors": _claims(view, model),
        "Software": [_software(view)],
    }
    return [
        Section(title, [Paragraph(" ".join(filter(None, said)))])
        for title, said in parts.items()
        if any(said)
    ]


def is_own_model(view: View) -> bool:
    return view.run.manifest["settings"]["model"] is not None


def _data(view: View, cited: Bibliography) -> list[str]:
    facts, sources = view.facts, view.run.manifest["settings"]["datasets"]
    source = next(entry for entry in sources if entry["name"] in (facts.name, facts.selected_from))
    analysed = f"We analysed {counted(facts.n_rows, 'record')}"
    if facts.has_copies:
        analysed += f" in {facts.n_groups:,} groups (each a single record or a {facts.inferred_group})"
    elif facts.n_groups:
        analysed += f" from {facts.n_groups:,} groups (“{facts.inferred_group or source['group']}”)"
    analysed += f" with {counted(facts.n_features, 'candidate predictor')}"
    lacking = " or time" if source["time"] else " or prediction" if view.run.validates else ""
    if lost := facts.n_read - facts.n_rows:
        analysed += f", after {lost:,} with no outcome{lacking} had been left out"
    if facts.n_splits > 1:
        split = f"We used {facts.split}, and measured performance on the held-out records."
    elif facts.n_test == facts.n_rows:
        split = "All records tested the model."
    elif source["test"] is not None:
        split = (
            f"{facts.n_train:,} records served for development, and a separate data set of "
            f"{facts.n_test:,} for validation."
        )
    else:
        split = (
            f"We used {facts.split}, which gave {facts.n_train:,} training and {facts.n_test:,} test records."
        )
    said = [f"{analysed}.", method_words(view), _outcome(view), split, kept_model_words(view)]
    if facts.selected_from:
        said.append(f"Predictors were selected by OFEE{cited.cite(references.OFEE)} on the training records.")
    return said


def _outcome(view: View) -> str:
    if isinstance(view.task, Survival):
        return outcome_words(view)
    facts, sizes = view.facts, view.outcome_sizes
    if facts.positive is not None and (events := sizes.get(facts.positive)):
        title, share = view.outcome_title(facts.positive), percent(events / facts.n_rows)
        return f"The outcome was “{title}”, with {counted(events, 'event')} ({share})."
    classes = joined(f"“{name}” (n = {size:,})" for name, size in sizes.items())
    lead = "the classes" if len(sizes) == len(facts.classes) else f"{len(facts.classes)} classes, among them"
    return f"The outcome was “{facts.target}”" + (f", with {lead} {classes}." if classes else ".")


def _missing(view: View) -> str:
    shares = {row.feature: row.missing for row in view.rows(CohortRow) if not row.outcome and row.missing}
    how = "passed to the model as they were" if is_own_model(view) else "handled within each model"
    how = "handled as the supplement says" if view.run.validates else how
    handled = f"No record was left out for that, and missing values were {how}."
    if any(map(math.isnan, shares.values())):
        return f"Values were missing in {counted(len(shares), 'predictor')} (see Table 1). {handled}"
    if not shares:
        return "No value of a predictor was missing."
    worst = max(shares, key=shares.__getitem__)
    return (
        f"Values were missing in {counted(len(shares), 'predictor')}, most often in {view.feature_title(worst)} "
        f"({percent(shares[worst])}). {handled}"
    )


def _sample_size(view: View, cited: Bibliography) -> str:
    if not (rows := view.rows(SampleSizeRow)):
        return ""
    kind = "a Cox–Snell" if isinstance(view.task, Binary) else "an"
    return (
        "We judged the size of the sample afterwards by the criteria of Riley and others"
        f"{cited.cite(references.RILEY)}, for {counted(rows[0].parameters, 'parameter')} and {kind} R² of "
        f"{rows[0].r2:.2f}."
    )


def _models(view: View, model: str, cited: Bibliography) -> list[str]:
    rows = [row for row in view.rows(PerformanceRow) if row.status == MEASURED]
    threshold = _threshold(view, next(row for row in rows if row.model == model))
    if is_own_model(view):
        return ["We evaluated a model that had been developed beforehand.", threshold]
    budgets = [
        f"{view.model_title(row.model)}: {row.note.removeprefix('Training budget: ')}"
        for row in view.rows(NoteRow)
        if row.note.startswith("Training budget: ")
    ]
    return [
        f"We trained {joined(_described(view, row.model, cited) for row in rows)}.",
        *(["To bound the work, training was limited.", *distinct(budgets)] if budgets else []),
        _WEIGHTING.format(" and the date of entry" if view.facts.start else "")
        if isinstance(view.task, Survival)
        else "",
        _recommendation(view, model),
        _choice(view, model if model in view.focal else view.focal[0]) if len(rows) > 1 else "",
        *distinct(row.note for row in view.rows(NoteRow) if row.note == GIVES_UP),
        threshold,
    ]


def _described(view: View, model: str, cited: Bibliography) -> str:
    record = view.run.models[model]
    settings = record.settings
    if not any(row.missing for row in view.rows(CohortRow)):
        settings = settings.partition("; ")[0].partition(", which took")[0]
    title = in_a_sentence(view.model_title(model)) + cited.cite(*record.citations)
    return f"{title} ({settings or 'to be described by the authors'})"


def _recommendation(view: View, model: str) -> str:
    if not view.run.manifest["recommended_by_rule"]:
        return ""
    loss = "squared error" if isinstance(view.task, Regression) else "log loss"
    rule = (
        f"We report {in_a_sentence(view.model_title(model))}, the simplest model whose {loss} lay "
        "within one paired standard "
        "error of the best"
    )
    if not view.facts.chooses_on_tested_rows:
        return f"{rule} in 3-fold cross-validation on the training records."
    return (
        f"{rule}. Its performance was corrected for that choice by repeating it in bootstrap samples of "
        "the held-out predictions."
    )


def _choice(view: View, model: str) -> str:
    settings, title = view.run.manifest["settings"], in_a_sentence(view.model_title(model))
    candidates = [in_a_sentence(view.model_title(row.model)) for row in view.rows(RankRow) if row.candidate]
    if settings["focal"] is not None or len(candidates) < 2:
        return f"We compared the explanation methods on {title}."
    if not settings.get("corrected_statistics"):
        best = f"{view.task.ranking[0].title} on the test records"
    elif view.facts.chooses_on_tested_rows:
        best = f"{view.task.proper_scores[0].title} on the held-out records"
    else:
        best = f"{view.task.proper_scores[0].title} in 3-fold cross-validation on the training records"
    choice = (
        f"Of {joined(candidates)}, we compared the explanation methods on {title}, which had the best {best}."
    )
    if view.run.manifest["focal_choice"]["saw_test_rows"] and not (
        view.run.manifest["recommended_by_rule"] and model in view.leading
    ):
        choice += " That choice saw the test records, so its performance is slightly optimistic."
    return choice


def _threshold(view: View, row: PerformanceRow) -> str:
    if math.isnan(row.threshold):
        return ""
    rule = str(view.run.manifest["settings"]["decision_threshold"])
    is_prevalence = rule == "prevalence" or (
        rule == "auto" and row.threshold != 0.5 and not is_own_model(view)
    )
    why = ", the prevalence in the training records" if is_prevalence else ""
    if rule.startswith("sensitivity:"):
        why = f", which gave a sensitivity of {rule.partition(':')[2]} in the training records"
    return f"A record was classed as positive above a predicted risk of {row.threshold:.3g}{why}."


def _performance(view: View, cited: Bibliography) -> list[str]:
    titles = distinct(in_a_sentence(measure.title) for measure in performance_measures(view))
    said = [f"On the test records we measured {joined(titles)}.", *_intervals(view)]
    if optimism := view.rows(OptimismRow):
        count = max(row.n_samples for row in optimism)
        said.append(
            f"The regression models were also corrected for optimism by Harrell's method, with {count:,} bootstrap samples."
        )
    if view.rows(ModelDifferenceRow):
        said.append("Models were compared by a paired bootstrap.")
    if view.rows(CalibrationRow):
        said.append("The calibration curve is a restricted cubic spline with three knots on the log-odds.")
    if view.rows(NetBenefitRow):
        said.append(f"Clinical utility was assessed by net benefit{cited.cite(references.VICKERS)}.")
    if columns := distinct(view.feature_title(row.column) for row in view.rows(SubgroupPerformanceRow)):
        said.append(f"Performance was also measured by {joined(columns)}.")
    return said


def _intervals(view: View) -> Iterator[str]:
    unit = "groups" if view.facts.n_groups else "records"
    if isinstance(view.task, Survival):
        yield "All were weighted for censoring, and the concordance is Uno's."
        yield (
            f"95% intervals come from a bootstrap over {unit}. It estimated the weights anew if censoring followed "
            "no predictor, and otherwise kept each record's weight."
        )
        return
    if not view.run.manifest["settings"].get("corrected_statistics"):
        yield f"95% intervals come from a bootstrap over {unit}, and for proportions from Wilson's method."
        return
    if isinstance(view.task, Classification):
        yield f"95% intervals are Wilson's, which for the AUROC rest on its bootstrap variance over {unit}."
        yield "That of the Brier score is a bootstrap-t interval."
    else:
        yield f"95% intervals come from a bootstrap over {unit}."
    if isinstance(view.task, Binary):
        yield "Those of calibration come from logistic regression."
    if view.facts.n_splits > 1:
        yield "All were widened because the splits share training records."


def performance_measures(view: View) -> list[Measure]:
    """Those of the paper's table."""
    first = view.task.measure_groups[0].measures
    return distinct(
        [
            view.task.discrimination,
            *(measure for measure in first if measure.name not in ("auprc", "precision", "recall")),
        ]
    )


def _explanations(view: View, cited: Bibliography) -> list[str]:
    rows = [row for row in view.rows(SummaryRow) if row.has_value]
    applied = []
    for name, same in grouped(
        (row for row in rows if not row.versus and not view.is_control(row.explainer)), "explainer"
    ).items():
        record = view.run.explainers[name]
        how = joined(
            record.methods[method]
            for method in distinct(row.method for row in same)
            if method != name and method in record.methods
        )
        own = " (the model's own explanation)" if view.family(name) else f" ({how})" if how else ""
        applied.append(f"{record.title}{own}{cited.cite(*record.citations)}")
    if not applied:
        return []
    scored = [
        words
        for name, words in _METRICS.items()
        if any(row.metric == name and not view.is_control(row.versus) for row in rows)
    ]
    has_pools = view.run.manifest["settings"].get("corrected_statistics") and any(
        row.metric == "repeatability" and row.status == MEASURED and not view.is_control(row.explainer)
        for row in rows
    )
    was_perturbed = any("perturbed" in entry.passes for entry in view.explained)
    return [
        f"We explained {counted(view.facts.n_explained, 'test record')} by {joined(applied)}.",
        f"Extending a published protocol{cited.cite(references.BENCHMARK)}, we scored {joined(scored)}."
        if scored
        else "",
        _VERIFIED
        if any(getattr(entry.passes["original"], "verified", False) for entry in view.explained)
        else "",
        f"Records were perturbed by {noise_words(view)}." if was_perturbed else "",
        "Attributions were compared with uninformative controls."
        if any(view.is_control(row.explainer) for row in rows)
        else "",
        "Each explainer was judged by the fixed criteria in the manual of tabxai.",
        f"Means have 95% bootstrap-t intervals over {'groups' if view.facts.n_groups else 'records'}.",
        "Records that shared random draws were resampled together." if has_pools else "",
    ]


def _claims(view: View, model: str) -> list[str]:
    said = view.conclusions(model, "method")
    return (
        [f"The ranks of predictors are those of {in_a_sentence(view.model_title(model))}.", *said]
        if said
        else []
    )


def _software(view: View) -> str:
    versions, seed = view.run.manifest["versions"], view.run.manifest["settings"]["seed"]
    return (
        f"We used tabxai {versions['tabxai']} with Python {versions['python']}, scikit-learn "
        f"{versions['scikit-learn']} and the random seed {seed}."
    )
