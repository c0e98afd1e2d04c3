"""Checks of what the metrics can show."""

from collections.abc import Iterator

import numpy as np

from tabxai.core.errors import listed
from tabxai.core.explanations.rules import Rules
from tabxai.core.wording import in_a_sentence, interval, number, p_value
from tabxai.results.checks.base import CheckContext, Finding
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import DifferenceRow
from tabxai.results.tables.data import noise_rates
from tabxai.results.verdicts import BEHIND, NOT_SHOWN, standings
from tabxai.scoring.chunks import Chunk

_NOTICEABLE = 0.01  # of a column's SD
_LEAST_REACH = 0.1  # the share of the rows that the noise moves, weighted by the features' importance
_NAMED = 3
_OVERSTATED = 0.1


def no_better_than_control(context: CheckContext) -> Iterator[Finding]:
    results = context.results
    for (model, explainer), standing in standings(results).items():
        verdict, test, is_one_ranking, contrary, varies_by_split = standing
        title = results.run.explainers[explainer].title
        whose = f"{title}'s explanations" + (
            "" if results.family(explainer) else f" of {in_a_sentence(results.model_title(model))}"
        )
        control = (
            "random numbers"
            if results.run.explainers[test.versus].is_random
            else "one fixed ranking for everyone"
        )
        gap = f"The difference in {test.metric} is {_size(results, test)}."
        gap += " It does not hold from split to split." if varies_by_split else ""
        if is_one_ranking:
            predicate = "are nearly the same for every patient, so they are not shown to be ahead of one fixed ranking."
            yield Finding(
                f"{whose} {predicate}",
                "Read them as one ranking for the model, not as made for the patient.",
                model,
            )
        elif verdict == BEHIND:
            predicate = f"are behind {control}: they are less faithful to the model. {gap}"
            yield Finding(f"{whose} {predicate}", "Do not read them as made for the patient.", model)
        elif contrary:
            yield Finding(
                f"{whose} are ahead of {control} on {contrary.metric}, but behind on {test.metric}. "
                f"The differences are {_size(results, contrary)} and {_size(results, test)}.",
                "The two metrics disagree, so take care in reading them as made for the patient.",
                model,
            )
        elif verdict == NOT_SHOWN:
            advice = (
                "If the interval is wide, explain more rows before you read them as made for the patient."
            )
            yield Finding(f"{whose} are not shown to be ahead of {control}. {gap}", advice, model)


def _size(results: DatasetResults, test: DifferenceRow) -> str:
    better = "higher" if results.declared(test).better == "high" else "lower"
    p = p_value(test.p_holm)
    tested = f"p {p if p.startswith('<') else f'= {p}'} after Holm's correction"
    ends = interval(test.ci_low, test.ci_high)
    return f"{number(test.difference, signed=True)} ({ends}; {better} is better; {tested})"


def rule_precision_overstated(context: CheckContext) -> Iterator[Finding]:
    """The search counts a longer rule's precision on its parent's samples, in which correlated columns still agree."""
    analysis = context.analysis
    worst: dict[str, tuple[float, str]] = {}
    for scores in analysis.scored:
        if scores.sample.cohort is not context.cohort or scores.key.metric != "precision":
            continue
        chunks = [analysis.explanations.get((split, scores.experiment)) for split in context.cohort.splits]
        rules = [chunk.passes["original"] for chunk in chunks if isinstance(chunk, Chunk)]
        claimed = np.concatenate(
            [batch.precision for batch in rules if isinstance(batch, Rules)] or [np.array([np.nan])]
        ).mean()
        fresh, (_, model, explainer, _, _, setting) = np.nanmean(scores.values), scores.key
        if claimed - fresh > worst.get(model, (_OVERSTATED,))[0]:
            real = context.results.summary.get(scores.key._replace(metric="held_out_precision"))
            on_real = f", and real test rows {real.mean:.2f}" if real and real.has_value else ""
            claim = f"The search of {explainer} on {model} ({setting}) puts its precision at {claimed:.2f}"
            worst[model] = claimed - fresh, f"{claim}; fresh samples give {fresh:.2f}{on_real}."
    for model, (_, evidence) in worst.items():
        yield Finding(
            evidence,
            "The rules lean on correlated columns that they do not name: they describe such rows, but do not alone "
            "fix the answer. Anchors' verified search finds rules that do.",
            model,
        )


def noise_missed(context: CheckContext) -> Iterator[Finding]:
    if not any("perturbed" in metric.needs for metric in context.analysis.study.metrics):
        return
    weights = context.weights()
    weights = weights[weights.cumsum() - weights < weights.sum() / 2]  # the leading half of the importance
    rates = (
        noise_rates(context.analysis, context.cohort, least=_NOTICEABLE).reindex(weights.index).fillna(0.0)
    )
    if len(weights) and (weights * rates).sum() < _LEAST_REACH * weights.sum():
        missed = rates[rates < _LEAST_REACH].iloc[:_NAMED]
        yield Finding(
            f"The noise moved {listed(missed.index)}, which matter most, in at most {missed.max():.1%} of the rows.",
            "Robustness then looks better than it is. Raise --noise, or set those columns' noise in a codebook.",
        )
