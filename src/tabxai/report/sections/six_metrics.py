"""The benchmark's six metrics in one small table."""

from collections.abc import Iterable

from tabxai.core.wording import in_a_sentence, number
from tabxai.report.document import Cell, Table
from tabxai.report.view import View, estimate
from tabxai.report.words import metric_title
from tabxai.results.answer.explainers import leading_scores
from tabxai.results.records import SummaryRow
from tabxai.results.verdicts import asked_precision, is_capped
from tabxai.scoring.status import BY_CONSTRUCTION

# For each of the six, the metrics that may stand for it, the preferred one first.
_SIX = (
    ("score_fidelity",),
    ("simplicity",),
    ("top_k_overlap", "consistency"),
    ("relative_robustness", "robustness"),
    ("precision",),
    ("coverage",),
)
_LEGENDS = {
    "score_fidelity": "Score fidelity: 1 gives back the model's output.",
    "simplicity": "Simplicity: how many features matter.",
    "top_k_overlap": "Top k overlap: the leading features shared with another explainer.",
    "consistency": "Consistency: the rank correlation with another explainer; its chance level is below 0.",
    "relative_robustness": "Relative robustness: the share that shifts under slight noise.",
    "robustness": "Robustness: how much changes under slight noise; for a rule, the share of its features.",
    "precision": "Precision and coverage: how often a rule holds, and how often it applies.",
}


def six_metrics(view: View, model: str, *, with_intervals: bool = False) -> list[Table]:
    """The table for `model` if it was explained, and otherwise for the focal model.

    A column holds one metric, under the name that its section and the stored tables give it.
    """
    lines, model = {}, model if model in view.focal else view.focal[0]
    for (explained, explainer), scores in leading_scores(view).items():
        if explained == model or view.family(explainer):
            scores = _pairs(view, explained, explainer) | scores
            chosen = (next((name for name in names if name in scores), "") for names in _SIX)
            lines[explainer] = {name: scores[name] for name in chosen if name}
    used = [
        name for names in _SIX for name in names if any(name in by_metric for by_metric in lines.values())
    ]
    if not used:
        return []
    shown = [row for by_metric in lines.values() for row in by_metric.values()]
    notes = [_LEGENDS[name] for name in used if name in _LEGENDS]
    notes += ["† By construction."] if any(row.status == BY_CONSTRUCTION for row in shown) else []
    notes += ["‡ At the most that it may name."] if any(is_capped(view, row) for row in shown) else []
    starred = [name for name in lines if view.family(name)] if view.other_models(lines) else []
    notes += ["* Explains its own model."] if starred else []
    notes += ["Robustness counts only the rows that the noise changed."] if with_intervals else []
    rows: list[list[str | Cell]] = [
        [
            _name(view, explainer, by_metric.values()) + ("*" if explainer in starred else ""),
            *(_cell(view, explainer, by_metric.get(name), with_intervals) for name in used),
        ]
        for explainer, by_metric in lines.items()
    ]
    caption = (
        f"The explanations of {in_a_sentence(view.model_title(model))} for {view.facts.n_explained:,} test rows"
        + (", with 95% intervals" if with_intervals else "")
    )
    return [Table(caption, ["Explainer", *map(metric_title, used)], rows, note=" ".join(notes))]


def shared_features(view: View, row: SummaryRow) -> str:
    """A row of `top_k_overlap`, as "3.1 of 5"."""
    count = min(int(row.setting.rpartition("k=")[2]), view.facts.n_features)
    return f"{row.mean * count:.1f} of {count}"


def _pairs(view: View, model: str, explainer: str) -> dict[str, SummaryRow]:
    """For each metric of pairs, the explainer's first comparison with another that is no control."""
    rows = [
        row
        for row in view.rows(SummaryRow)
        if row.versus and row.has_value and explainer in row.explainers and not view.is_control(row.versus)
        if row.model == model or view.family(explainer)
    ]
    return {row.metric: row for row in reversed(rows)}


def _name(view: View, explainer: str, rows: Iterable[SummaryRow]) -> str:
    asked = next((precision for row in rows if (precision := asked_precision(row))), None)
    return view.title(explainer) + (f" at {asked:g}" if asked else "")


def _cell(view: View, explainer: str, row: SummaryRow | None, with_interval: bool) -> Cell:
    if row is None:
        return Cell("")
    if row.versus:
        other = next(name for name in row.explainers if name != explainer)
        return Cell(
            shared_features(view, row) if row.metric == "top_k_overlap" else number(row.mean),
            f"with {view.title(other)}",
        )
    if row.status == BY_CONSTRUCTION:
        return Cell(f"{number(row.mean)} †")
    detail = (
        estimate(row.mean, row.ci_low, row.ci_high).detail
        if with_interval and row.ci_high > row.ci_low
        else ""
    )
    text = number(row.mean)
    return Cell(f"{text} ‡" if is_capped(view, row) else text, detail)
