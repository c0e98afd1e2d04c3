"""A methods paragraph written from the manifest, the limits of the analysis, and how to repeat it."""

import math
from collections.abc import Sequence

from tabxai.core.digits import significant
from tabxai.core.wording import counted, joined, sentence
from tabxai.report.document import Block, Bullets, Paragraph, Section, Table
from tabxai.report.references import BENCHMARK, OFEE, Bibliography
from tabxai.report.sections.external_methods import external_methods
from tabxai.report.sections.history import method_words
from tabxai.report.view import View
from tabxai.results.answer.model import recommendation_words
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import DifferenceRow, ExplainerRow, PerformanceRow, SummaryRow
from tabxai.scoring.status import MEASURED

_LIMITS = (
    "The metrics describe the explanations of a model. They do not show that the model is right, that a feature is a "
    "cause, or that an explanation helps a clinician or a patient.",
    "An interval covers other rows like these. It does not cover training the model again, or another population.",
    "Robustness holds for the kind and level of noise that was used. An explanation that never changes is perfectly "
    "robust, so read it together with the other metrics.",
    "Explainers make up rows by changing features one by one. Where features are correlated, these may be unlike any "
    "real patient, and credit is shared among the features in ways that differ by method.",
)


def blocks(views: Sequence[View]) -> list[Block]:
    manifest, cited = views[0].run.manifest, Bibliography()
    text = [
        Paragraph(" ".join(_data(view, cited) for view in views), title="Data."),
        Paragraph(_models(views, cited), title="Models."),
        Paragraph(_explanations(views, cited), title="Explanations."),
        Paragraph(_evaluation(views, cited), title="Evaluation."),
    ]
    if external := distinct(method for view in views for method in external_methods(view, cited)):
        text.append(Paragraph(" ".join(external), title="New patients."))
    versions = [[name, version] for name, version in manifest["versions"].items()]
    options = [
        [name, ", ".join(f"{key}={value}" for key, value in given.items() if value is not None) or "none"]
        for name, given in manifest["settings"]["explainer_options"].items()
        if isinstance(given, dict)
    ]
    details = [
        Table("Options", ["Explainer", "Options"], options, left=2),
        Table("Installed versions", ["Package", "Version"], versions, left=2),
    ]
    return [
        Section("Limits of this analysis", [Bullets(limits(views))]),
        Section("What was done, with references", [*text, Bullets(cited.works, numbered=True)], folded=True),
        Section(
            "To repeat the run",
            [Paragraph(manifest["command"], "code"), *details],
            folded=True,
        ),
    ]


def _data(view: View, cited: Bibliography) -> str:
    facts = view.facts
    if facts.selected_from:
        return f"“{view.name}” is the same data with the features that OFEE{cited.cite(OFEE)} selected on the training rows."
    outcome = view.task.describe_outcome()
    sizes = f"{facts.n_train:,} training and {facts.n_test:,} test rows" + (
        " in the first split" if facts.n_splits > 1 else ""
    )
    return (
        f"The data set “{view.name}” had {counted(facts.n_rows, 'usable row')} of {facts.n_read:,} and "
        f"{counted(view.n_candidates, 'feature')}; the outcome was “{facts.target}” ({outcome}). We used "
        f"{facts.split} ({sizes}), and explained {counted(facts.n_explained, 'test row')}. {method_words(view)}"
    ).strip()


def _models(views: Sequence[View], cited: Bibliography) -> str:
    view, manifest = views[0], views[0].run.manifest
    thresholds = distinct(
        significant(line.threshold, 3) + (f" on {each.name}" if len(views) > 1 else "")
        for each in views
        for line in each.rows(PerformanceRow)
        if line.model in each.leading and not math.isnan(line.threshold)
    )
    threshold = f" The decision threshold was {joined(thresholds)}." if thresholds else ""
    if manifest["settings"]["model"] is not None:
        given = joined(map(view.model_title, manifest["focal"]))
        models = "models" if manifest["focal"][1:] else "a model"
        return f"We evaluated {models} that had been fitted beforehand ({given}).{threshold}"
    trained = distinct(
        line.model for each in views for line in each.rows(PerformanceRow) if line.status == MEASURED
    )
    names = joined(
        f"{view.model_title(name)}{cited.cite(*view.run.models[name].citations)}" for name in trained
    )
    focal = joined(map(view.model_title, manifest["focal"]))
    if why := recommendation_words(view):
        threshold = (
            f" {joined(distinct(each.model_title(each.leading[0]) for each in views))} leads the results. "
            f"{why}{threshold}"
        )
    return f"We trained: {names}. The post-hoc methods explain: {focal}. {view.focal_reason}{threshold}"


def _explanations(views: Sequence[View], cited: Bibliography) -> str:
    view = views[0]
    lines = [line for each in views for line in each.rows(SummaryRow) if line.has_value and not line.versus]
    methods, controls = [], []
    for name, same in grouped(lines, "explainer").items():
        if view.is_control(name):
            controls.append(view.title(name).lower())
            continue
        used = distinct(line.method for line in same)
        record = view.run.explainers[name]
        how = joined(record.methods.get(method, method) for method in used if method != name)
        models = joined(distinct(view.model_title(line.model) for line in same))
        methods.append(
            f"{view.title(name)}{f' ({how})' if how else ''}{cited.cite(*record.citations)} on {models}"
        )
    words = f"We applied {'; '.join(methods)}." if methods else "No explainer gave a result."
    return words + (f" As controls we scored {joined(controls)} attributions." if controls else "")


def _evaluation(views: Sequence[View], cited: Bibliography) -> str:
    manifest = views[0].run.manifest
    settings, versions = manifest["settings"], manifest["versions"]
    metrics = distinct(
        line.metric.replace("_", " ") for view in views for line in view.rows(SummaryRow) if line.has_value
    )
    was_perturbed = any("perturbed" in entry.passes for view in views for entry in view.explained)
    unit = "groups of rows" if any(view.facts.n_groups for view in views) else "rows"
    sentences = [
        f"Building on a published protocol{cited.cite(BENCHMARK)}, we scored each explained row on "
        f"{joined(metrics) or 'no metric'}",
        f"Rows were perturbed by {noise_words(views[0])}, and explained again with no refit"
        if was_perturbed
        else "",
        f"Means have 95% intervals from a bootstrap-t over {unit} (a t interval for fewer than 20 or more than 4,000), "
        "or Wilson intervals for 0/1 metrics",
        "Where an explainer shares random draws among rows, its intervals and tests resample the 32 pools that share them"
        if settings.get("corrected_statistics")
        else "",
        "Explainers of one model were compared on the same rows by a paired sign-flip test in its normal form, with "
        "Holm's correction over all comparisons for that data set and model"
        if any(view.rows(DifferenceRow) for view in views)
        else "",
        f"We used tabxai {versions['tabxai']} (profile “{settings['profile']}”, seed {settings['seed']}) with Python "
        f"{versions['python']} and scikit-learn {versions['scikit-learn']}",
    ]
    return " ".join(sentence(text) for text in sentences if text)


def noise_words(view: View) -> str:
    settings = view.run.manifest["settings"]
    return (
        f"normal noise with an SD of {significant(100 * settings['noise'], 3)}% of each column's training SD, "
        "within its range and step, and by redrawing a few category cells"
        if settings["perturbation"] == "clinical"
        else f"normal noise with an SD of {significant(settings['noise'])} on every numeric column"
    )


def limits(views: Sequence[View]) -> list[str]:
    view = views[0]
    explainers = [line.explainer for line in view.rows(ExplainerRow)]
    manifest = view.run.manifest
    was_chosen = manifest["focal_choice"]["saw_test_rows"] and not (
        manifest["recommended_by_rule"] and view.leading == view.focal
    )
    particular = [
        "The results come from one split of the data."
        if all(each.facts.n_splits == 1 for each in views) and not view.run.validates
        else "",
        "The choice of the focal model saw the test rows, so its performance is slightly optimistic."
        if was_chosen
        else "",
        view.other_models(explainers),
        "A counterfactual describes the model. It is no medical advice."
        if any(view.kind(name) == "counterfactuals" for name in explainers)
        else "",
    ]
    return [*_LIMITS, *filter(None, particular)]
