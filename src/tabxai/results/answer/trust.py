"""The verdicts on the explainers, in whole sentences."""

from collections.abc import Sequence

from tabxai.core.wording import joined, with_article
from tabxai.results.answer.explainers import AVOID, CARE, RELY, UNSURE, Reliance
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.grouping import grouped

_ADVICE = {
    RELY: "You can rely on {}",
    UNSURE: "The data cannot tell whether to rely on {}",
    CARE: "Use {} with care",
    AVOID: "Do not use {}",
}


def advice_on(results: DatasetResults, entries: Sequence[Reliance], leading: str) -> str:
    """The advice on explainers that share a verdict, without a full stop. Any model but `leading` is named."""
    glass_boxes, titles = [], []
    for model, same in grouped(entries, "model").items():
        names = joined(results.run.explainers[entry.explainer].title for entry in same)
        if any(results.family(entry.explainer) for entry in same) and not same[1:]:
            glass_boxes.append(f"{names}'s own explanations")
        else:
            titles.append(
                names
                if model == leading
                else f"{names} for {with_article(results.model_title(model), 'the')}"
            )
    # In the other order, "SHAP for the forest and EBM's own explanations" would read as SHAP for both.
    return _ADVICE[entries[0].verdict].format(joined([*glass_boxes, *titles]))


def trust_words(results: DatasetResults, entries: Sequence[Reliance], leading: str) -> str:
    """All verdicts, with reasons only for the leading model's explainers. The report has the other reasons."""
    of_leading = [entry for entry in entries if entry.model == leading]
    sentences = [
        f"{advice_on(results, same, leading)}: {'for each, ' if same[1:] else ''}{reason}."
        for (_, reason), same in grouped(of_leading, "verdict", "reason").items()
    ]
    others = grouped((entry for entry in entries if entry.model != leading), "verdict")
    rest = [f"{advice_on(results, same, leading)}." for same in others.values()]
    if of_leading and rest:
        rest[0] = f"As for the other models, {rest[0][0].lower()}{rest[0][1:]}"
    return " ".join([*sentences, *rest])
