"""Choosing the features on each split's training rows."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import TabxaiWarning
from tabxai.data.dataset import Dataset
from tabxai.scoring.status import Problem, all_or_problem, required
from tabxai.study.config.resolve import Study
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.loop import Fitting, Trial, validate
from tabxai.study.validation.pieces import Piece, PieceKey
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import Regression, Survival


@dataclass(frozen=True)
class Selecting:
    """A procedure that learns only which features to keep."""

    profile: str
    cost: int = 1

    @property
    def key(self) -> PieceKey:
        return PieceKey(f"OFEE {self.profile}")

    def fit(self, data: Dataset, fitting: Fitting) -> Array:
        return selected_features(data, self.profile, fitting.seed)


def select_on(
    splits: Mapping[Cohort, Sequence[DataSplit]], study: Study, executor: Executor
) -> dict[DataSplit, Array | Problem]:
    """Select features on each split. The horizons of one table share the union, or a risk could fall with time."""
    config, alike = study.config, defaultdict(list)
    for cohort, cohort_splits in splits.items():
        for index, split in enumerate(cohort_splits):
            alike[cohort.table or cohort, index].append(split)
    trials = [
        Trial(Selecting(config.profile), split, split.fit_key("").seed(config.seed))
        for cohort_splits in splits.values()
        for split in cohort_splits
    ]
    chosen: dict[DataSplit, Array | Problem] = {
        trial.split: result if isinstance(result, Problem) else result.piece[1]["kept"]
        for trial, result in validate(trials, _kept, executor, "Selecting features")
    }
    for same in alike.values():
        sets = all_or_problem(chosen[split] for split in same)
        chosen |= dict.fromkeys(same, sets if isinstance(sets, Problem) else reduce(np.union1d, sets))
    return chosen


def _kept(features: Array, trial: Trial) -> Piece:
    return {}, {"kept": features}


def with_selection(study: Study, cohorts: list[Cohort], executor: Executor) -> list[Cohort]:
    """Follow each cohort with a copy that has only the features chosen on each split's training rows."""
    if study.config.select is None:
        return cohorts
    selected = select_on({cohort: cohort.splits for cohort in cohorts}, study, executor)
    kept = {split: required(result) for split, result in selected.items()}
    return [both for cohort in cohorts for both in (cohort, cohort.with_features(study.config.select, kept))]


def selected_features(data: Dataset, profile: str, seed: int) -> Array:
    from tabxai.selection.methods import scorer_on
    from tabxai.selection.ofee import OFEE
    from tabxai.selection.plan import make_plan
    from tabxai.selection.sample import Sample, sample_of
    from tabxai.selection.search import search

    if isinstance(data.task, Survival | Regression):
        sample = Sample.of(data.schema, data.X, data.y, data.task, data.groups)
    else:  # decoded to a frame, since its order of the categories decides ties
        sample = sample_of(data.schema.decode(data.X), data.y, data.groups, "classification")
    plan = make_plan(OFEE(random_state=seed, profile=profile).get_params(deep=False), sample)
    outcome = search(scorer_on(sample, np.arange(len(data.y)), plan))
    if outcome.warning:
        warnings.warn(outcome.warning, TabxaiWarning, stacklevel=1)
    return outcome.features
