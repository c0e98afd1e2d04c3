"""A study's data: each split of each data set, with the rows to explain."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.containers import in_container
from tabxai.core.errors import InputError
from tabxai.core.schema import Schema
from tabxai.data.dataset import Dataset, Split
from tabxai.data.inspection import run_doubts
from tabxai.data.load import load_dataset
from tabxai.data.perturbations import SWEEP, Noise, perturb
from tabxai.data.splits import make_splits, sample_rows, sampling_priority
from tabxai.models.adapters.adapt import adapt
from tabxai.models.adapters.owner import CHECKED_ROWS, check_view
from tabxai.models.adapters.survival import adapt_at_horizon
from tabxai.models.model import Model
from tabxai.study.config.options import StudyConfig
from tabxai.study.config.resolve import OWN_MODEL, Study
from tabxai.study.config.thresholds import ThresholdRule
from tabxai.study.plan.fit_key import FitKey


@dataclass(frozen=True, eq=False)
class DataSplit:
    """One split of one data set: what a model is trained and tested on."""

    name: str  # the data set's name in the tables
    dataset: Dataset
    train: Array  # positions in the data set
    test: Array
    repeat: int
    fold: int
    explained: Array  # positions in `test`
    threshold: ThresholdRule
    kept: Array | None = None  # after feature selection, the positions of the chosen features
    patients: Array | None = None  # per test row, the number that keys its draws and gives its pool

    def fit_key(self, model: str, replicate: int = 0) -> FitKey:
        return FitKey(self.name, self.repeat, self.fold, model, replicate)

    @property
    def positions(self) -> Array:
        """Of the explained rows, in the data set."""
        return self.test[self.explained]

    @cached_property
    def schema(self) -> Schema:
        return self.dataset.schema if self.kept is None else self.dataset.schema.take(self.kept)

    @cached_property
    def X_train(self) -> Rows:
        return self.narrowed(self.dataset.X[self.train])

    @cached_property
    def X_test(self) -> Rows:
        return self.narrowed(self.dataset.X[self.test])

    def narrowed(self, rows: Rows) -> Rows:
        return rows if self.kept is None else np.ascontiguousarray(rows[:, self.kept])

    def kept_first(self, rows: Rows) -> Rows:
        return (
            rows if self.kept is None else np.hstack([rows[:, self.kept], np.delete(rows, self.kept, axis=1)])
        )

    def noisy(self, noise: Noise, seed: int) -> Rows:
        """The explained rows under noise. A feature gets the same noise with and without selection."""
        data, at = self.dataset, self.positions
        training = data.X[self.train]
        return self.narrowed(
            perturb(data.X[at], data.row_numbers[at], noise, schema=data.schema, training=training, seed=seed)
        )


@dataclass(frozen=True, eq=False)
class Cohort:
    """A data set with all its splits."""

    name: str
    dataset: Dataset
    splits: tuple[DataSplit, ...]
    notes: tuple[str, ...]
    selected_from: str = ""

    @cached_property
    def clusters(self) -> Array:
        """Per row, the unit that is resampled: its patient, or the row itself."""
        return np.arange(len(self.dataset.y)) if self.dataset.groups is None else self.dataset.groups

    @cached_property
    def tested(self) -> Array:
        """The positions of the rows that any split tests."""
        return np.unique(np.concatenate([split.test for split in self.splits]))

    @property
    def explained_splits(self) -> list[DataSplit]:
        """With fewer rows to explain than folds, some splits have none."""
        return [split for split in self.splits if len(split.explained)]

    def with_features(self, selector: str, kept: Mapping[DataSplit, Array]) -> "Cohort":
        name = f"{self.name} ({selector})"
        splits = tuple(replace(split, name=name, kept=kept[split]) for split in self.splits)
        return Cohort(name, self.dataset, splits, (), selected_from=self.name)


def noises(study: Study) -> dict[str, Noise]:
    """By the name of their pass. "perturbed" is the run's own."""
    sweep = [noise for noise in SWEEP if study.config.noise_sweep and noise != study.noise]
    return {"perturbed": study.noise} | {f"{noise.kind}-{noise.level:g}": noise for noise in sweep}


def load_cohorts(study: Study) -> list[Cohort]:
    cohorts = []
    for source in study.sources:
        try:
            dataset = load_dataset(source.data, source.options, test=source.test, name=source.name)
            cohorts.append(_cohort(dataset, study))
        except InputError as error:
            if len(study.sources) == 1:
                raise
            raise InputError(f"Data set {source.name!r}: {error}") from error
    tasks = [cohort.dataset.task for cohort in cohorts]
    if study.threshold.is_explicit and not any(task.has_threshold for task in tasks):
        raise InputError(
            f"decision_threshold={study.threshold} needs a target of two classes, and this one is "
            f"{' or '.join(sorted({task.kind for task in tasks}))}. Leave it out, or make two classes with --positive."
        )
    return cohorts


def _cohort(dataset: Dataset, study: Study) -> Cohort:
    config = study.config
    made, notes = make_splits(
        dataset,
        test_size=config.test_size,
        stratify=study.profile.stratify,
        seed=config.seed,
        folds=config.folds,
        repeats=config.repeats,
    )
    _check_small_classes(dataset, made, config.min_cell)
    threshold = study.threshold.settled(dataset.task.weighted(dataset.y[made[0].train]))
    splits = tuple(
        DataSplit(
            dataset.name,
            dataset,
            **vars(split),
            explained=_explained(dataset, split, config),
            threshold=threshold,
        )
        for split in made
    )
    if study.profile.corrected_statistics:
        splits = _with_patients(dataset, splits, config.seed)
    notes = (*dataset.notes, *run_doubts(dataset), *notes, *_warnings(dataset, splits, study))
    return Cohort(dataset.name, dataset, splits, notes)


def _check_small_classes(dataset: Dataset, splits: list[Split], fewest: int) -> None:
    """Sensitivity, the threshold and the curves would all be about those few."""
    tested = np.unique(np.concatenate([split.test for split in splits]))
    for side, rows in (("test", tested), ("training", splits[0].train)):
        for label, has in dataset.task.outcome_groups(dataset.y[rows]).items():
            if 0 < has.sum() < fewest:
                raise InputError(
                    f"--min-cell {fewest} cannot be kept, since only {has.sum()} {side} rows have the outcome {label!r}, "
                    "and the model's performance would show them. Use --folds, pool rare classes, or lower it."
                )


def _with_patients(dataset: Dataset, splits: tuple[DataSplit, ...], seed: int) -> tuple[DataSplit, ...]:
    """Patients are numbered in the order in which they are sampled, so any sample fills the pools about evenly."""
    clusters = (
        np.arange(len(dataset.y))
        if dataset.groups is None
        else np.unique(dataset.groups, return_inverse=True)[1]
    )
    priority = np.full(clusters.max() + 1, np.inf)
    for split in splits:
        own = sampling_priority(len(split.test), seed, dataset.task.strata(dataset.y[split.test]))
        np.minimum.at(priority, clusters[split.test], own)
    numbers = np.argsort(np.argsort(priority, kind="stable"))
    return tuple(replace(split, patients=numbers[clusters[split.test]]) for split in splits)


def _explained(dataset: Dataset, split: Split, config: StudyConfig) -> Array:
    """The folds of one repeat share the rows to explain evenly."""
    count, folds = len(split.test), config.folds or 1
    if isinstance(config.rows, int) and config.rows < len(dataset.y):
        count = (config.rows + folds - 1 - split.fold) // folds
    return sample_rows(len(split.test), count, config.seed, dataset.task.strata(dataset.y[split.test]))


def _warnings(dataset: Dataset, splits: tuple[DataSplit, ...], study: Study) -> Iterator[str]:
    first_repeat = [split for split in splits if split.repeat == 0]
    n_test, n_explained = (
        sum(len(rows) for rows in side)
        for side in zip(*((split.test, split.explained) for split in first_repeat), strict=True)
    )
    if n_explained < n_test:
        how = "stratified sample" if dataset.strata is not None else "sample"
        yield f"A {how} of {n_explained:,} of the {n_test:,} test rows is explained; --rows all explains each."
    if dataset.is_test is not None:
        return
    if any(explainer.is_stored for explainer in study.explainers):
        raise InputError(
            "Stored attributions belong to known test rows. Give those rows as test=, in the same order."
        )
    if study.config.model is not None:
        yield (
            "No test table was given, so the table was split. If your model was fitted on all of it, "
            "its performance here is too good: give rows that it has not seen as --test."
        )


def adapted(own_model: Any, split: DataSplit) -> Model:
    data = split.dataset
    model = (
        adapt_at_horizon(own_model, split.schema, split.X_train, data.y[split.train], data.task)
        if data.task.is_censored
        else adapt(
            own_model,
            split.schema,
            split.X_train,
            name=OWN_MODEL,
            task=data.task,
            pooled=data.pooled,
            y=data.y[split.train],
            kind=data.told_task,
        )
    )
    if data.table is not None:
        table = data.table.iloc[split.test[:CHECKED_ROWS]][[column.key for column in split.schema.columns]]
        # An infinity or the like was taken for missing, with a note.
        is_same = (np.isnan(split.X_test[: len(table)]) == table.isna().to_numpy()).all(axis=1)
        if is_same.any():
            own = in_container(table[is_same], split.schema.container)
            check_view(own_model, model, own, split.X_test[: len(table)][is_same])
    return model
