"""Each metric by predicted class, subgroup, split and level of noise."""

import math
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import pandas as pd

from tabxai.results.analysis import Analysis
from tabxai.results.answer.subgroups import FEWEST_EXPLAINED
from tabxai.results.grouping import grouped, natural
from tabxai.results.records import ByClassRow, FoldRow, GapRow, SubgroupRow, SweepRow
from tabxai.results.scores import row_values
from tabxai.results.tables.summary import mean_estimate
from tabxai.stats.intervals import gap_interval
from tabxai.study.plan.cohorts import noises
from tabxai.study.validation.predictions import Predictions


def by_class_rows(analysis: Analysis) -> Iterator[ByClassRow]:
    for scores in analysis.scored:
        for label in sorted(set(scores.sample.predicted) - {""}):
            yield ByClassRow(
                *scores.key, label, *mean_estimate(scores, scores.values, scores.sample.predicted == label)
            )


def subgroup_rows(analysis: Analysis) -> Iterator[SubgroupRow]:
    for scores in analysis.scored:
        for column, labels in scores.sample.cohort.dataset.subgroups.items():
            sampled = np.asarray(labels)[scores.sample.positions]
            for label in sorted(set(labels), key=natural):
                among = sampled == label
                n_patients = len(np.unique(scores.sample.clusters[among & np.isfinite(scores.values)]))
                figures = mean_estimate(scores, scores.values, among)
                yield SubgroupRow(
                    *scores.key, column, str(label), *figures, small=n_patients < FEWEST_EXPLAINED
                )


def gap_rows(analysis: Analysis, subgroups: Iterable[SubgroupRow]) -> Iterator[GapRow]:
    """The gap between the highest and the lowest subgroup, leaving out small ones if two others remain.

    Small groups are often extreme by chance, so a gap that needs one gets no interval.
    """
    # Where a metric holds by construction, a gap is only rounding.
    certain = {
        scores.key
        for scores in analysis.scored
        if scores.by_construction and analysis.study.profile.corrected_statistics
    }
    for groups in grouped((row for row in subgroups if row.key not in certain), "key", "column").values():
        large = [group for group in groups if not group.small]
        is_small = len(large) < 2
        compared = [group for group in groups if group.n] if is_small else large
        if len(compared) < 2:
            continue
        lowest, *_, highest = sorted(compared, key=lambda group: group.mean)
        top, bottom = ((group.mean, group.ci_low, group.ci_high) for group in (highest, lowest))
        ends = (np.nan, np.nan) if is_small else gap_interval(top, bottom, math.comb(len(compared), 2))
        yield GapRow(
            *highest.key,
            highest.column,
            highest.group,
            lowest.group,
            highest.mean - lowest.mean,
            *ends,
            is_small,
        )


def fold_rows(analysis: Analysis) -> Iterator[FoldRow]:
    for cohort in analysis.cohorts:
        learners = analysis.study.learners.items()
        for model, split in (
            (model, split) for model, learner in learners for split in cohort.splits_for(learner)
        ):
            predictions = Predictions.of(analysis.study, (split,), model, analysis.fits)
            # A fold may be a site where nobody could be followed to the horizon.
            if not isinstance(predictions, Predictions) or not predictions.is_described.any():
                continue
            for name, value in predictions.values.items():
                yield FoldRow(
                    cohort.name, model, "", "", name, "", split.repeat, split.fold, len(split.test), value
                )
    for scores in analysis.scored:
        by_split = pd.Series(scores.values).groupby([scores.sample.repeat, scores.sample.fold])
        for (repeat, fold), count, mean in by_split.agg(["count", "mean"]).itertuples():
            yield FoldRow(*scores.key, repeat, fold, count, mean)


def sweep_rows(analysis: Analysis) -> Iterator[SweepRow]:
    ordered = sorted(noises(analysis.study).items(), key=lambda item: (item[1].kind, item[1].level))
    for scores, (name, noise) in product(analysis.scores, ordered):
        if name in scores.under_noise:
            yield SweepRow(
                *scores.key,
                noise.kind,
                noise.level,
                *mean_estimate(scores, row_values(scores.under_noise[name])),
            )
