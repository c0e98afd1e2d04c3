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
    """For entries with one verdict, and without a full stop. Any but the `leading` model is named."""
    titles = []
    for model, same in grouped(entries, "model").items():
        names = joined(results.run.explainers[entry.explainer].title for entry in same)
        if any(results.family(entry.explainer) for entry in same) and not same[1:]:
            titles.append(f"{names}'s own explanations")
        else:
            titles.append(
                names
                if model == leading
                else f"{names} for {with_article(results.model_title(model), 'the')}"
            )
    return _ADVICE[entries[0].verdict].format(joined(titles))


def trust_words(results: DatasetResults, entries: Sequence[Reliance], leading: str) -> str:
    """With the reasons for the leading model's explainers. The report has those of the others."""
    own = [entry for entry in entries if entry.model == leading]
    said = [
        f"{advice_on(results, same, leading)}: {'for each, ' if same[1:] else ''}{reason}."
        for (_, reason), same in grouped(own, "verdict", "reason").items()
    ]
    others = grouped((entry for entry in entries if entry.model != leading), "verdict")
    rest = [f"{advice_on(results, same, leading)}." for same in others.values()]
    if own and rest:
        rest[0] = f"As for the other models, {rest[0][0].lower()}{rest[0][1:]}"
    return " ".join([*said, *rest])
