"""Checks of the rows and columns."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import listed
from tabxai.core.streams import row_keys
from tabxai.core.wording import counted
from tabxai.data.dataset import Dataset
from tabxai.data.follow_up import unheeded_follow_up
from tabxai.data.resampling import AllRows
from tabxai.data.screening import alone_scores, score_of
from tabxai.data.shift import column_shifts
from tabxai.results.answer.model import folds_to_try
from tabxai.results.checks.base import CheckContext, Finding
from tabxai.stats.censoring import LEAST_CHANCE, censoring_strata
from tabxai.stats.survival import is_followable
from tabxai.tasks import Survival

_OVERLAP = 0.01  # of the test rows
_AS_STRANGERS = 0.5  # of how often two random rows differ in outcome
_NEARLY_MATCHES = 0.98  # of the best model's gain over chance
_NEARLY_LEADS = 0.8  # of the best column's gain over chance
_CLEAR_GAIN = 0.2  # of the way from chance to a perfect score
_FEWEST_ROWS, _FEWEST_EVENTS = 100, 30
_CORRELATED = 0.9
_MOST_CORRELATED_ROWS, _MOST_CORRELATED_COLUMNS = 2000, 500
# For censoring that goes with a feature, with the site, and with the start.
_CENSORING_ADVICE = (
    "The models and the weights allow for that. They cannot allow for a cause of censoring that is no "
    "feature, so keep such columns among the features.",
    "The weights allow for that. A model that learns from the times, such as Cox's, leans towards the risks of the "
    "sites with the longest follow-up, so see how well it is calibrated at each site.",
    "The weights allow for that, and the models take a patient's risk to be the same whenever follow-up began. "
    "If it has changed over the years, add the year of entry as a feature.",
)


def censored_outcome(context: CheckContext) -> Iterator[Finding]:
    if finding := unheeded_follow_up(context.cohort.dataset):
        yield Finding(*finding)


def dependent_censoring(context: CheckContext) -> Iterator[Finding]:
    data = context.cohort.dataset
    if not isinstance(data.task, Survival):
        return
    if features := _censoring_features(context):
        name = _censoring_names(context)[features[0]]
        yield Finding(
            f"Being censored before the horizon goes most clearly with {name!r}.",
            _CENSORING_ADVICE[max(0, features[0] - len(data.schema) + 1)],
        )


def short_follow_up(context: CheckContext) -> Iterator[Finding]:
    data, rows = context.cohort.dataset, context.cohort.tested
    if not isinstance(data.task, Survival) or (is_described := is_followable(data.y[rows])).all():
        return
    feature = _censoring_features(context)[0]
    name = _censoring_names(context)[feature]
    theirs, others = (_typical(data, feature, rows[side]) for side in (~is_described, is_described))
    fact = (
        f"tested rows had less than a {LEAST_CHANCE:.0%} chance of being followed to the horizon "
        f"({data.task.horizon_words}), given their features{' and start' if context.results.facts.start else ''}."
    )
    evidence = f"{(~is_described).sum():,} of the {len(rows):,} {fact}"
    evidence += f" Their typical {name!r} is {theirs}, and that of the others is {others}."
    yield Finding(
        evidence,
        "No weight can make up for that. Performance, calibration and net benefit describe only the others, and the "
        "risks of these patients rest on a model's assumptions. An earlier --horizon takes in more of them.",
        fact=f"Some {fact}" if context.is_few(is_described, rows) else "",
    )


def _typical(data: Dataset, feature: int, rows: Array) -> str:
    if feature == len(data.schema):
        return data.site_names[np.bincount(data.y["site"][rows]).argmax()]
    if feature > len(data.schema):
        return f"in {pd.to_datetime(np.median(data.y['start'][rows]), unit='D'):%B %Y}"
    column, values = data.schema.columns[feature], pd.Series(data.X[rows, feature])
    if column.kind == "category":
        return column.show(values.mode(dropna=False)[0])
    return column.show(float(f"{values.quantile(0.5, 'lower'):.4g}"))


def _censoring_names(context: CheckContext) -> tuple[str, ...]:
    facts = context.results.facts
    return (*context.cohort.dataset.schema.names, facts.sites, facts.start)


def _censoring_features(context: CheckContext) -> list[int]:
    """The positions in `_censoring_names` of the features that the censoring weights depend on."""
    data = context.cohort.dataset
    assert isinstance(data.task, Survival)
    rows = context.cohort.tested if data.has_fixed_test else np.arange(len(data.y))
    return censoring_strata(data.X[rows], data.schema.is_category, data.y[rows], data.task.horizon).features


def leaking_column(context: CheckContext) -> Iterator[Finding]:
    data = context.cohort.dataset
    if len(data.schema) < 2:
        return
    measure, chance = data.task.screening_title, data.task.discrimination.chance
    best = np.nan_to_num(
        [
            score_of(predictions.y, predictions.outputs, predictions.task)
            for _, predictions in context.models()
        ]
    ).max()
    if best - chance < _CLEAR_GAIN * (1 - chance):
        return
    alone = np.nan_to_num(alone_scores(data.schema, data.X, data.y, data.task, groups=data.groups))
    tested = context.cohort.tested
    on_tested = alone
    if context.analysis.study.profile.corrected_statistics and len(tested) < len(data.y):
        # The test rows may be harder than the others, so the column must also match the model on those.
        groups = None if data.groups is None else data.groups[tested]
        on_tested = np.nan_to_num(
            alone_scores(data.schema, data.X[tested], data.y[tested], data.task, groups=groups)
        )
        # A model that leant on a column which then failed is matched by any other, and those are no leaks.
        is_leading = alone - chance >= _NEARLY_LEADS * (alone.max() - chance)
        alone = np.where(is_leading, np.minimum(alone, on_tested), chance)
    suspects = [
        column
        for column in np.argsort(-alone, kind="stable")
        if alone[column] - chance >= _NEARLY_MATCHES * (best - chance)
        # With follow-up, a summary is made only of what was measured before the outcome.
        and not (data.schema.columns[column].test and isinstance(data.task, Survival))
    ]
    if suspects:
        names = [data.schema.names[column] for column in suspects]
        others = f" So do {listed(names[1:], 3)}." if len(names) > 1 else ""
        yield Finding(
            f"{names[0]!r} alone does about as well as the best model, or better: "
            f"{measure} {on_tested[suspects[0]]:.3f} against {best:.3f}.{others}",
            "If it is known only after the outcome, leave it out with --drop. "
            "If not, one column may be all that you need.",
        )


def train_test_overlap(context: CheckContext) -> Iterator[Finding]:
    if isinstance(context.cohort.design, AllRows):
        return
    splits = [split for split in context.cohort.splits if split.repeat == 0]
    keys = row_keys(context.cohort.dataset.X)
    seen = np.concatenate([np.isin(keys[split.test], keys[split.train]) for split in splits])
    is_corrected = context.analysis.study.profile.corrected_statistics
    if seen.mean() >= _OVERLAP and not (is_corrected and _are_chance_ties(keys, context.cohort.dataset.y)):
        predicate = "also stand in the training rows, equal in every feature."
        yield Finding(
            f"{seen.sum():,} of {len(seen):,} test rows ({seen.mean():.0%}) {predicate}",
            "If they are the same patients, performance is too good: remove the repeats, or split by patient with --group.",
            fact=_uncounted(context, seen, np.concatenate([split.test for split in splits]), predicate),
        )


def _are_chance_ties(keys: Array, y: Array) -> bool:
    """Copies share their outcome. Different patients with equal features often do not."""
    _, outcomes, counts = np.unique(y, return_inverse=True, return_counts=True)
    order = np.argsort(keys, kind="stable")
    differs = (np.diff(outcomes[order]) != 0)[keys[order][1:] == keys[order][:-1]]
    return bool(differs.mean() >= _AS_STRANGERS * (1 - np.sum((counts / len(y)) ** 2)))


def _uncounted(context: CheckContext, has: Array, rows: Array, predicate: str) -> str:
    if not context.is_few(has, rows):
        return ""
    return f"{'Most' if has.mean() > 0.5 else 'Some'} test rows {predicate}"


def patient_overlap(context: CheckContext) -> Iterator[Finding]:
    data, split = context.cohort.dataset, context.cohort.splits[0]
    for name in () if isinstance(context.cohort.design, AllRows) else data.people:
        assert data.table is not None
        people = data.table.rename(columns=str)[name]
        seen = people.iloc[split.test].isin(people.iloc[split.train].dropna())
        if seen.any():
            predicate = f"have a {name!r} that is also among the training rows."
            yield Finding(
                f"{seen.sum():,} of {len(seen):,} test rows {predicate}",
                f"If that names a patient, performance is too good and the intervals too narrow. Give --group {name!r}.",
                fact=_uncounted(context, seen.to_numpy(), split.test, predicate),
            )


def too_few_rows(context: CheckContext) -> Iterator[Finding]:
    data, tested = context.cohort.dataset, context.cohort.described
    clusters, unit = context.cohort.clusters[tested], "row" if data.groups is None else "group"
    events = {
        label: len(np.unique(clusters[has]))
        for label, has in data.task.outcome_groups(data.y[tested]).items()
    }
    rarest, n_tested = min(events, key=events.__getitem__, default=None), len(np.unique(clusters))
    if n_tested >= _FEWEST_ROWS and (rarest is None or events[rarest] >= _FEWEST_EVENTS):
        return
    n_folds = folds_to_try(context.results)
    how_many = f"{counted(n_tested, unit)} {'is' if n_tested == 1 else 'are'} tested"
    is_few = any(
        not has.any() or context.is_few(has, tested)
        for has in data.task.outcome_groups(data.y[tested]).values()
    )
    yield Finding(
        how_many + ("." if rarest is None else f", {events[rarest]:,} of them with {rarest!r}."),
        f"One split of so few is largely luck. Use --folds {n_folds}, which tests every row."
        if n_folds
        else f"Read the intervals, not the means. Only more {unit}s can narrow them.",
        fact=f"{how_many}, very few of them with the rarest outcome." if is_few else "",
    )


def correlated_features(context: CheckContext) -> Iterator[Finding]:
    data = context.cohort.dataset
    features = data.schema.features
    position = {
        column.name: index for index, column in enumerate(features.columns) if len(column.categories) <= 2
    }
    names = [name for name in dict.fromkeys([*context.weights().index, *features.names]) if name in position]
    names = names[:_MOST_CORRELATED_COLUMNS]
    rows = data.X[:: -(-len(data.X) // _MOST_CORRELATED_ROWS)][
        :, [data.schema.members[position[name]][0] for name in names]
    ]
    frame = pd.DataFrame(rows)
    sizes = np.triu(np.nan_to_num(np.abs(frame.corr(method="spearman", min_periods=20).to_numpy())), 1)
    if len(pairs := np.argwhere(sizes >= _CORRELATED)):
        first, second = pairs[0]  # the most important feature that has a partner
        more = (
            f" So {'does 1 more pair' if len(pairs) == 2 else f'do {len(pairs) - 1:,} more pairs'}."
            if len(pairs) > 1
            else ""
        )
        yield Finding(
            f"{names[first]!r} and {names[second]!r} move together (Spearman {sizes[first, second]:.2f} in size).{more}",
            (
                "Explainers share the credit among such features by chance. "
                if context.analysis.experiments
                else "Which of such features is chosen is partly chance. "
            )
            + _as_a_group(context, position[names[first]], position[names[second]]),
        )


def _as_a_group(context: CheckContext, *pair: int) -> str:
    claims = context.analysis.claims.get((context.cohort.name, context.results.leading[0]))
    if claims is None:
        return "Read them as one, or keep one of each."
    for claim in claims.of_groups:
        if set(pair) <= set(claim.members):
            return f"Read them as one: in group_claims, their group has the verdict {claim.verdict!r}."
    return "Give them one feature_group in a codebook, and group_claims will judge them together."


def test_shift(context: CheckContext) -> Iterator[Finding]:
    data, split = context.cohort.dataset, context.cohort.development
    if not data.has_fixed_test:
        return
    if shifts := column_shifts(data, split.train, split.test):
        first_shifts = [f"{name!r} {how}" for name, how in list(shifts.items())[:3]]
        more = f" So do {len(shifts) - 3} more columns." if len(shifts) > 3 else ""
        yield Finding(
            f"The test rows differ from the training rows: {'; '.join(first_shifts)}.{more}",
            "Check the units and codes of those columns in both tables, or leave them out with --drop.",
            fact=f"The test rows differ from the training rows in {listed(shifts, 3)}.",
        )
