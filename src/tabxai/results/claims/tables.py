"""The claims, and each explained patient's stability, as rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.core.explanations.attributions import Attributions
from tabxai.metrics.stability import leading
from tabxai.results.analysis import Analysis
from tabxai.results.claims.effect_words import effect_note, shape_of
from tabxai.results.claims.verdicts import UNSUPPORTED, USUALLY, Claim, Claims
from tabxai.results.records import ClaimRow, GroupClaimRow, PairClaimRow, StabilityRow
from tabxai.study.execution.refitting import Refits
from tabxai.study.validation.fit import Fit
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import Classification, Multiclass


def claim_rows(analysis: Analysis) -> Iterator[ClaimRow]:
    for key, claims in analysis.claims.items():
        yield from (ClaimRow(*key, *_cells(claims, claim)) for claim in claims.of_features)


def group_claim_rows(analysis: Analysis) -> Iterator[GroupClaimRow]:
    for key, claims in analysis.claims.items():
        names = claims.refits.cohort.dataset.schema.features.names
        for claim in claims.of_groups:
            members = ", ".join(names[member] for member in claim.members)
            yield GroupClaimRow(*key, *_cells(claims, claim), members=members, size=len(claim.members))  # type: ignore[misc]


def pair_claim_rows(analysis: Analysis) -> Iterator[PairClaimRow]:
    for key, claims in analysis.claims.items():
        names = claims.refits.cohort.dataset.schema.features.names
        for (first, second), p_adjusted, share in claims.evidence.pairs:
            yield PairClaimRow(*key, names[first], names[second], p_adjusted, share, share >= USUALLY)


def _cells(claims: Claims, claim: Claim) -> tuple[Any, ...]:
    task, effect = claims.refits.cohort.dataset.task, claim.effect
    direction = claim.direction.as_text(task), claim.direction.share
    of_class = f" ({task.output_name(effect.output)})" if isinstance(task, Multiclass) else ""
    ranks = claim.rank, claim.rank_low, claim.rank_high
    return (
        claim.name,
        *ranks,
        claim.top_share,
        *direction,
        claim.p_adjusted,
        claim.models_agree,
        claim.verdict,
        claim.evidence,
        effect.value,
        effect.low,
        effect.high,
        effect.contrast and effect.contrast + of_class,
        effect_note(claims, claim),
        "" if claim.verdict == UNSUPPORTED else shape_of(effect),
    )


def stability_rows(analysis: Analysis) -> Iterator[StabilityRow]:
    for (_, model), claims in analysis.claims.items():
        for split in claims.refits.cohort.explained_splits:
            yield from _of_split(analysis, claims.refits, split, model)


def _of_split(analysis: Analysis, refits: Refits, split: DataSplit, model: str) -> Iterator[StabilityRow]:
    data, fit = split.dataset, analysis.fits[split.fit_key(model)]
    assert isinstance(fit, Fit)
    original, is_unseen = fit.test_outputs[split.explained], refits.is_unseen(split)
    rows, explained, counts = (
        np.arange(len(original)),
        fit.task.explained_classes(original),
        is_unseen.sum(axis=1),
    )
    # The refits have the data's order of the classes, and a user's model may have another.
    outputs = np.zeros((len(original), len(refits.own), original.shape[1]))
    places = fit.task.recode(np.arange(data.task.n_outputs), data.task)
    outputs[:, :, places] = np.stack([refit.outputs[refits.followed(split)] for refit in refits.own], axis=1)
    predictions = np.where(is_unseen, outputs[rows, :, explained], np.nan)
    decisions = fit.task.decide(outputs.reshape(-1, original.shape[1])).reshape(is_unseen.shape)
    stays = ratio((is_unseen & (decisions == fit.task.decide(original)[:, None])).sum(axis=1), counts)
    reasons, n_agreeing = _reasons(analysis, refits, split, model)
    columns = (
        data.row_numbers[split.positions],
        counts,
        original[rows, explained],
        np.fmin.reduce(predictions, axis=1),
        np.fmax.reduce(predictions, axis=1),
        stays if isinstance(data.task, Classification) else np.full(len(original), np.nan),
        [split.schema.features.names[feature] if feature >= 0 else "" for feature in reasons],
        np.where(reasons >= 0, ratio(n_agreeing, counts), np.nan),
    )
    return (
        StabilityRow(split.name, model, split.repeat, split.fold, *cells)
        for cells in zip(*columns, strict=True)
    )


def _reasons(analysis: Analysis, refits: Refits, split: DataSplit, model: str) -> tuple[Array, Array]:
    """Each patient's leading feature in the run's own explanation by the refits' method, and how many refits share it."""
    for experiment, chunk in analysis.chunks(split):
        explanation = chunk.passes["original"]
        leaders = refits.leaders_of(split, explanation.method)
        if (
            experiment.model == model
            and leaders is not None
            and isinstance(explanation, Attributions)
            and explanation._is_by_feature
        ):
            reasons = leading(explanation.values, 1)
            return reasons[:, 0], (leaders[:, :, 0] == reasons).sum(axis=1)
    return np.full(len(split.explained), -1), np.zeros(len(split.explained))
