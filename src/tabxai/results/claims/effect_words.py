"""The sentences on what the data say: the sizes and shapes of effects, pairs, and being recorded."""

import math
from collections.abc import Iterator

from tabxai.core.schema import Column
from tabxai.core.summaries import summary_words
from tabxai.core.task import Task
from tabxai.core.wording import joined, opening
from tabxai.results.claims.effects import Effect
from tabxai.results.claims.verdicts import BOTH, RECORDED, UNSUPPORTED, USUALLY, Claim, Claims
from tabxai.tasks import Classification, Survival

_MOST_NAMED = 5


def measure_of(task: Task) -> str:
    if isinstance(task, Survival):
        return "hazard ratio"
    return "odds ratio" if isinstance(task, Classification) else "difference"


def with_interval(value: float, low: float, high: float) -> str:
    return "{} ({} to {})".format(*effect_figures(value, low, high))


def effect_figures(value: float, low: float, high: float) -> list[str]:
    """An effect and its ends as text, with two decimals or enough to show the interval's width and its
    smallest number.
    """
    sizes = [high - low, *([low] if low > 0 and high > 10 * low else [])]
    decimals = max(1 - math.floor(math.log10(max(min(sizes), 1e-9))), 2 if high - low < 10 else 0)
    return [f"{end:,.{decimals}f}".replace("-", "−") for end in (value, low, high)]


def effect_note(claims: Claims, claim: Claim) -> str:
    """Why there is no effect, or what its one number hides."""
    effect = claim.effect
    if effect.why_not or claim.verdict == UNSUPPORTED:
        return effect.why_not
    notes = [f"{opening(shape_of(effect))}."] if effect.turn else []
    if not effect.turn and _may_be_nothing(claims, claim):
        notes.append("Its signal may lie elsewhere.")
    if partners := [member for pair in _pairs(claims) if claim.members[0] in pair for member in pair]:
        others = joined(_title(claims, member) for member in partners if member != claim.members[0])
        notes.append(f"Varies with {others}.")
    return " ".join(notes)


def effect_sentences(claims: Claims, supported: list[Claim]) -> Iterator[str]:
    """The sizes of plain effects, and the shapes of those that turn. One contrast would misdescribe a U shape
    or a pair's member.
    """
    data, paired = claims.refits.cohort.dataset, {member for pair in _pairs(claims) for member in pair}
    plain = [
        claim
        for claim in supported
        if claim.effect.contrast
        and not claim.effect.turn
        and claim.members[0] not in paired
        and not _may_be_nothing(claims, claim)
    ]
    by_output: dict[int, list[str]] = {}
    for claim in plain[:_MOST_NAMED]:
        effect = claim.effect
        by_output.setdefault(effect.output, []).append(
            f"{with_interval(effect.value, effect.low, effect.high)} for {_title(claims, claim.members[0])} "
            f"({effect.contrast})"
        )
    for output, sizes in by_output.items():
        yield (
            f"Adjusted for the other features, the {measure_of(data.task)} "
            f"{'of' if isinstance(data.task, Classification) else 'in'} {_outcome(claims, output)}, with its 95% "
            f"interval, was {joined(sizes)}."
        )
    for claim in [claim for claim in supported if claim.effect.turn][:_MOST_NAMED]:
        risk = "the risk of " if isinstance(data.task, Classification) else ""
        yield (
            f"The association of {leading_column(claims, claim).title} with {risk}{_outcome(claims, claim.effect.output)} "
            f"was {shape_of(claim.effect)}."
        )


def summary_sentences(claims: Claims, supported: list[Claim]) -> Iterator[str]:
    named = [
        f"the {summary_words(summary)} of {_title(claims, claim.members[0])}"
        for claim in supported[:_MOST_NAMED]
        if (summary := leading_column(claims, claim).summary)
    ]
    if named:
        yield f"Among a test's summaries, {joined(named)} went most clearly with the outcome."


def leading_column(claims: Claims, claim: Claim) -> Column:
    """The feature itself, or of a test the summary that its effect and direction are about."""
    return claims.refits.cohort.dataset.schema.columns[claims.evidence.leaders[claim.members[0]]]


def _may_be_nothing(claims: Claims, claim: Claim) -> bool:
    no_effect = 1 if isinstance(claims.refits.cohort.dataset.task, Classification) else 0
    return claim.effect.low <= no_effect <= claim.effect.high


def pair_sentences(claims: Claims) -> Iterator[str]:
    for first, second in _pairs(claims)[:_MOST_NAMED]:
        yield (
            f"The association of {_title(claims, first)} with the outcome depended on {_title(claims, second)}, "
            f"and this interaction was found again in at least {USUALLY:.0%} of refits."
        )


def recording_sentences(claims: Claims) -> Iterator[str]:
    for evidence in (RECORDED, BOTH):
        names = [
            _title(claims, claim.members[0]) for claim in claims.of_features if claim.evidence == evidence
        ]
        if not names:
            continue
        more = [f"{len(names) - _MOST_NAMED:,} more"] if names[_MOST_NAMED:] else []
        was, value = ("was", "its value") if len(names) == 1 else ("were", "their values")
        rest = f", but {value} {was} not shown to" if evidence == RECORDED else f", as well as {value}"
        whether = "Whether, how often or how lately" if claims.refits.cohort.dataset.landmarks else "Whether"
        yield (
            f"{whether} {joined([*names[:_MOST_NAMED], *more])} {was} measured predicts the outcome{rest}. "
            "That may not hold where habits of measuring differ."
        )


def _pairs(claims: Claims) -> list[tuple[int, int]]:
    return [pair.members for pair in claims.evidence.pairs if pair.refit_share >= USUALLY]


def shape_of(effect: Effect) -> str:
    """The shape in words, such as "U-shaped, lowest near 4.2", or "" unless the association turns."""
    shape = "an inverted U, highest" if effect.is_arch else "U-shaped, lowest"
    return effect.turn and f"{shape} {effect.turn}"


def _outcome(claims: Claims, output: int) -> str:
    data = claims.refits.cohort.dataset
    if isinstance(data.task, Survival):
        return "the event"
    level = f" = {data.task.output_name(output)}" if isinstance(data.task, Classification) else ""
    return f"“{data.target_label or data.target}{level}”"


def _title(claims: Claims, feature: int) -> str:
    return claims.refits.cohort.dataset.schema.features.columns[feature].title
