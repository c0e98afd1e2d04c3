"""Choosing the features on each split's training rows."""

import warnings
from functools import partial

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import TabxaiWarning
from tabxai.data.dataset import Dataset
from tabxai.study.config.resolve import Study
from tabxai.study.execution.executor import Executor
from tabxai.study.execution.workers import in_threads
from tabxai.study.plan.splits import Cohort


def with_selection(study: Study, cohorts: list[Cohort], executor: Executor) -> list[Cohort]:
    """Each data set, followed by itself with the features that were chosen on each split's training rows."""
    if study.config.select is None:
        return cohorts
    step, kept, calls = "Selecting features", {}, {}
    for split in (split for cohort in cohorts for split in cohort.splits):
        if (piece := executor.store.get(executor.keys.selection(split))) is not None:
            kept[split] = piece[1]["kept"]
        else:
            calls[split] = partial(
                selected_features, split.dataset, split.train, study.config.profile, study.config.seed
            )
            executor.progress.add(step, 1)
            executor.progress.advance(step)
    for split, positions in in_threads(calls, executor.n_jobs):
        kept[split] = positions
        executor.store.put(executor.keys.selection(split), ({}, {"kept": positions}))
        executor.progress.advance(step, 1)
    return [both for cohort in cohorts for both in (cohort, cohort.with_features(study.config.select, kept))]


def selected_features(data: Dataset, rows: Array, profile: str, seed: int) -> Array:
    from tabxai.selection.held_out import scorer_on
    from tabxai.selection.ofee import OFEE
    from tabxai.selection.plan import make_plan
    from tabxai.selection.sample import Sample, sample_of
    from tabxai.selection.search import search

    groups = None if data.groups is None else data.groups[rows]
    if data.task.is_censored or not data.task.has_classes:
        sample = Sample.of(data.schema, data.X[rows], data.y[rows], data.task, groups)
    else:  # through a frame, whose order of the categories decides ties
        sample = sample_of(data.schema.decode(data.X[rows]), data.y[rows], groups, "classification")
    plan = make_plan(OFEE(random_state=seed, profile=profile).get_params(deep=False), sample)
    outcome = search(scorer_on(sample, np.arange(len(rows)), plan))
    if outcome.warning:
        warnings.warn(outcome.warning, TabxaiWarning, stacklevel=1)
    return outcome.features
