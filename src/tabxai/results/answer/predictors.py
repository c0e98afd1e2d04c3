"""What predicts the outcome, by the claims."""

from collections.abc import Sequence
from typing import NamedTuple

from tabxai.core.wording import in_words, opening, some_of
from tabxai.results.answer.model import is_at_chance
from tabxai.results.claims.effect_words import effect_figures, measure_of
from tabxai.results.claims.signal import LEVEL
from tabxai.results.claims.verdicts import FIRM, RECORDED, UNSUPPORTED
from tabxai.results.dataset_results import DatasetResults
from tabxai.results.records import AssociationRow, CheckRow, ClaimRow, GroupClaimRow, PairClaimRow
from tabxai.results.run import SMALL_MODEL
from tabxai.tasks import Classification

Association = ClaimRow | AssociationRow

_MOST_NAMED, _MOST_SIZED = 5, 3


class Predictors(NamedTuple):
    """The features of one data set, by what may be said of them. Each list has the strongest first."""

    leading: list[Association]  # they carry signal, and stay on top when the model is refitted
    others: list[Association]  # they carry signal
    recorded: list[Association]  # only whether they were measured carries signal
    rest: list[Association]
    groups: list[GroupClaimRow]  # they carry signal, and none of their members does alone
    pairs: list[PairClaimRow]

    @property
    def with_signal(self) -> list[Association]:
        return [*self.leading, *self.others]

    @property
    def all(self) -> list[Association]:
        return [*self.with_signal, *self.recorded, *self.rest]


def predictors(results: DatasetResults, model: str) -> Predictors:
    """All lists are empty if claims were not assessed."""
    rows: Sequence[Association] = [row for row in results.rows(ClaimRow) if row.model == model]
    rows = rows or results.rows(AssociationRow)
    leading = [row for row in rows if isinstance(row, ClaimRow) and row.verdict == FIRM]
    others = [row for row in rows if row.p_adjusted <= LEVEL and row not in leading]
    without = [row for row in rows if not row.p_adjusted <= LEVEL]
    groups = [
        group
        for group in results.rows(GroupClaimRow)
        if group.model == model
        and group.size > 1
        and group.verdict != UNSUPPORTED
        and not any(f", {row.feature}, " in f", {group.members}, " for row in (*leading, *others))
    ]
    return Predictors(
        list(leading),
        others,
        [row for row in without if row.evidence == RECORDED],
        [row for row in without if row.evidence != RECORDED],
        groups,
        [row for row in results.rows(PairClaimRow) if row.model == model and row.holds],
    )


def with_plain_effects(results: DatasetResults, features: Predictors) -> list[Association]:
    """The features with signal that one clear effect describes, unlike a U shape or a member of a pair."""
    no_effect = float(isinstance(results.task, Classification))
    paired = {name for pair in features.pairs for name in (pair.feature, pair.other)}
    return [
        row
        for row in features.with_signal
        if row.contrast
        and not (row.shape or row.feature in paired or row.effect_low <= no_effect <= row.effect_high)
    ]


def predictor_words(results: DatasetResults, model: str) -> str:
    features = predictors(results, model)
    if not features.all:
        return " ".join(results.conclusions(model, "features"))
    if any(row.code == "censored_outcome" for row in results.rows(CheckRow)):
        return "That cannot be said until the analysis allows for how long each patient was followed."
    sized = with_plain_effects(results, features)[:_MOST_SIZED]

    def title(feature: str) -> str:
        return f"“{results.feature_title(feature)}”"

    def described(row: Association) -> str:
        if row not in sized:
            return title(row.feature) + (f" ({row.shape})" if row.shape else "")
        value, low, high = effect_figures(row.effect, row.effect_low, row.effect_high)
        measure, interval = (f"{measure_of(results.task)} ", "95% interval ") if row is sized[0] else ("", "")
        return f"{title(row.feature)} ({measure}{value} for {row.contrast}; {interval}{low} to {high})"

    sentences = []
    if features.leading:
        subject = "predictors are" if features.leading[1:] else "predictor is"
        sentences.append(
            f"The strongest {subject} {some_of([*map(described, features.leading)], _MOST_NAMED)}."
        )
    if features.others:
        names = some_of([*map(described, features.others)], _MOST_NAMED)
        sentences.append(f"It is {'also ' * bool(sentences)}predicted by {names}.")
    sentences += [
        f"How much {title(pair.feature)} matters depends on {title(pair.other)}."
        for pair in features.pairs[:1]
    ]
    sentences += _of_groups(features.groups, is_first=not sentences)
    is_empty = not sentences
    if features.recorded:
        names = some_of([title(row.feature) for row in features.recorded], 2)
        sentences.append(
            f"For {names}, only whether it was measured was shown to predict, and not its value."
        )
    if is_empty:
        return " ".join(["No feature's value was shown to predict it, although some may.", *sentences])
    if n_rest := len(features.rest) - sum(group.size for group in features.groups):
        subject = (
            f"{opening(in_words(n_rest))} other features were" if n_rest > 1 else "One other feature was"
        )
        sentences += [f"{subject} not shown to add information, but may still matter."] * (n_rest > 0)
    if sized and results.run.kind == SMALL_MODEL:
        sentences.append("These figures come from a regression on all features, and not from the equation.")
    if is_at_chance(results, model):
        sentences.append("The model itself does not bear this out.")
    return " ".join([*sentences, "These are associations, and not causes."])


def _of_groups(groups: Sequence[GroupClaimRow], *, is_first: bool) -> list[str]:
    if not groups:
        return []
    also, count = "" if is_first else "also ", opening(in_words(len(groups)))
    return [
        f"{count} groups of related features {also}predict it. The strongest is “{groups[0].feature}”."
        if groups[1:]
        else f"The group “{groups[0].feature}” {also}predicts it.",
        "The data cannot say which member of a group matters.",
    ]
