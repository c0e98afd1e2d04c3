"""The benchmark's six metrics in one small table."""

from tabxai.core.wording import in_a_sentence, number
from tabxai.report.document import Cell, Table
from tabxai.report.view import View, estimate
from tabxai.results.answer.explainers import leading_scores
from tabxai.results.records import SummaryRow
from tabxai.results.verdicts import asked_precision, is_capped
from tabxai.scoring.status import BY_CONSTRUCTION

# Each with the metrics that may stand for it, the preferred one first.
_SIX = {
    "Fidelity": ("score_fidelity",),
    "Simplicity": ("simplicity",),
    "Consistency": ("top_k_overlap", "consistency"),
    "Robustness": ("relative_robustness", "robustness"),
    "Precision": ("precision",),
    "Coverage": ("coverage",),
}
_EXACT = {"top_k_overlap": "Consistency (top overlap)", "relative_robustness": "Relative robustness"}
_LEGENDS = {
    "score_fidelity": "Fidelity: 1 gives back the model's output.",
    "simplicity": "Simplicity: how many features matter.",
    "top_k_overlap": "Consistency: the leading features shared with another explainer.",
    "consistency": "Consistency: the rank correlation with another explainer; chance is near −0.7.",
    "relative_robustness": "Robustness: the share that shifts under slight noise.",
    "precision": "Precision and coverage: how often a rule holds, and how often it applies.",
}


def six_metrics(view: View, model: str, *, with_intervals: bool = False) -> list[Table]:
    """Of the focal model, on which the explainers are compared, unless every model is explained."""
    lines, model = {}, model if model in view.focal else view.focal[0]
    for (own, explainer), scores in leading_scores(view).items():
        if own == model or view.family(explainer):
            scores = _pairs(view, own, explainer) | scores
            lines[explainer] = [
                next((scores[name] for name in names if name in scores), None) for names in _SIX.values()
            ]
    used = [at for at in range(len(_SIX)) if any(rows[at] for rows in lines.values())]
    if not used:
        return []
    shown = [row for rows in lines.values() for row in rows if row]
    notes = [legend for name, legend in _LEGENDS.items() if any(row.metric == name for row in shown)]
    notes += ["† By construction."] if any(row.status == BY_CONSTRUCTION for row in shown) else []
    notes += ["‡ At the most that it may name."] if any(is_capped(view, row) for row in shown) else []
    starred = [name for name in lines if view.family(name)] if view.other_models(lines) else []
    notes += ["* Explains its own model."] if starred else []
    rows: list[list[str | Cell]] = [
        [
            _name(view, explainer, own) + ("*" if explainer in starred else ""),
            *(_cell(view, explainer, own[at], with_intervals) for at in used),
        ]
        for explainer, own in lines.items()
    ]
    caption = (
        f"The explanations of {in_a_sentence(view.model_title(model))} for {view.facts.n_explained:,} test rows"
        + (", with 95% intervals" if with_intervals else "")
    )
    titles = [list(_SIX)[at] for at in used]
    if with_intervals:  # in a paper, the supplement has other metrics under the plain names
        exact = {
            name: _EXACT[row.metric]
            for name, own in _SIX.items()
            for row in shown
            if row.metric in own and row.metric in _EXACT
        }
        titles = [exact.get(name, name) for name in titles]
        notes.append("Robustness counts only the rows that the noise changed.")
    return [Table(caption, ["Explainer", *titles], rows, note=" ".join(notes))]


def shared_features(view: View, row: SummaryRow) -> str:
    """A row of `top_k_overlap`, as "3.1 of 5"."""
    count = min(int(row.setting.rpartition("k=")[2]), view.facts.n_features)
    return f"{row.mean * count:.1f} of {count}"


def _pairs(view: View, model: str, explainer: str) -> dict[str, SummaryRow]:
    """By metric, its first comparison with another real explainer."""
    rows = [
        row
        for row in view.rows(SummaryRow)
        if row.versus and row.has_value and explainer in row.explainers and not view.is_control(row.versus)
        if row.model == model or view.family(explainer)
    ]
    return {row.metric: row for row in reversed(rows)}


def _name(view: View, explainer: str, rows: list[SummaryRow | None]) -> str:
    asked = next((found for row in rows if row and (found := asked_precision(row))), None)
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
    text = f"{row.mean:.1f}" if row.metric == "simplicity" else number(row.mean)
    return Cell(f"{text} ‡" if is_capped(view, row) else text, detail)
