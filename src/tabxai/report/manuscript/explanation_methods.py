"""How the explanations were made and judged, in prose."""

from collections.abc import Iterator

from tabxai.core.wording import counted, in_a_sentence, joined
from tabxai.report import references
from tabxai.report.manuscript.draft import Draft
from tabxai.report.sections.methods import noise_words
from tabxai.report.view import View
from tabxai.results.grouping import distinct, grouped
from tabxai.results.records import RankRow, SummaryRow
from tabxai.scoring.status import MEASURED

_VERIFIED = (
    "Rules came from tabxai's own search, which accepts one only if a one-sided 95% bound on new samples reaches the "
    "precision that was asked for."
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


def explanation_methods(draft: Draft) -> Iterator[str]:
    """The short account for the paper. The supplement has the `details`."""
    view, cited = draft.view, draft.cited
    rows, applied = _scored(view), []
    for name, same in grouped(
        (row for row in rows if not row.versus and not view.is_control(row.explainer)), "explainer"
    ).items():
        record = view.run.explainers[name]
        methods = distinct(row.method for row in same if row.method != name and row.method in record.methods)
        how = (
            "the model's own explanation"
            if view.family(name)
            else joined(map(record.methods.__getitem__, methods))
        )
        applied.append(f"{record.title}{f' ({how})' if how else ''}{cited.cite(*record.citations)}")
    if applied:
        yield f"We explained {counted(view.facts.n_explained, 'test record')} by {joined(applied)}."
        yield (
            f"We scored the explanations by an extension of a published protocol{cited.cite(references.BENCHMARK)}, "
            "which the supplement describes."
        )


def details(view: View) -> Iterator[str]:
    if not (rows := _scored(view)):
        return
    yield _focal_model(view)
    scored = [
        words
        for name, words in _METRICS.items()
        if any(row.metric == name and not view.is_control(row.versus) for row in rows)
    ]
    if scored:
        yield f"We scored {joined(scored)}."
    if any(getattr(entry.passes["original"], "verified", False) for entry in view.explained):
        yield _VERIFIED
    if any("perturbed" in entry.passes for entry in view.explained):
        yield f"Records were perturbed by {noise_words(view)}."
    if any(view.is_control(row.explainer) for row in rows):
        yield "Attributions were compared with uninformative controls."
    yield "Each explainer was judged by the fixed criteria in the manual of tabxai."
    yield f"Means have 95% bootstrap-t intervals over {'groups' if view.facts.n_groups else 'records'}."
    if view.run.manifest["settings"].get("corrected_statistics") and any(
        row.metric == "repeatability" and row.status == MEASURED and not view.is_control(row.explainer)
        for row in rows
    ):
        yield "Records that shared random draws were resampled together."


def _scored(view: View) -> list[SummaryRow]:
    return [row for row in view.rows(SummaryRow) if row.has_value]


def _focal_model(view: View) -> str:
    settings, title = (
        view.run.manifest["settings"],
        joined(in_a_sentence(view.model_title(name)) for name in view.focal),
    )
    candidates = [in_a_sentence(view.model_title(row.model)) for row in view.rows(RankRow) if row.candidate]
    if settings["model"] is not None or not title:
        return ""
    if settings["focal"] is not None or len(candidates) < 2:
        return f"We compared the methods of explanation on {title}."
    if not settings.get("corrected_statistics"):
        best = f"{view.task.ranking[0].title} on the test records"
    elif view.facts.chooses_on_tested_rows:
        best = f"{view.task.proper_scores[0].title} on the held-out records"
    else:
        best = f"{view.task.proper_scores[0].title} in 3-fold cross-validation on the training records"
    return f"Of {joined(candidates)}, we compared the methods of explanation on {title}, which had the best {best}."
