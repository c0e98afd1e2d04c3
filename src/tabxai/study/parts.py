"""A study's data: each split of each data set, with the rows to explain."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError
from tabxai.core.schema import Schema
from tabxai.data.dataset import Dataset, Split
from tabxai.data.inspection import run_doubts
from tabxai.data.load import load_dataset
from tabxai.data.perturbations import SWEEP, Noise, perturb
from tabxai.data.splits import make_splits, sample_rows
from tabxai.study.settings import Settings
from tabxai.study.thresholds import ThresholdRule


@dataclass(frozen=True, eq=False)
class Part:
    """One split of one data set: what a model is trained and tested on."""

    name: str  # the data set's name in the tables
    dataset: Dataset
    split: Split
    explained: Array  # positions in `split.test`
    threshold: ThresholdRule
    kept: Array | None = None  # after feature selection, the positions of the chosen features

    @property
    def key(self) -> tuple[str, int, int]:
        return self.name, self.split.repeat, self.split.fold

    @property
    def positions(self) -> Array:
        """Of the explained rows, in the data set."""
        return self.split.test[self.explained]

    @cached_property
    def schema(self) -> Schema:
        return self.dataset.schema if self.kept is None else self.dataset.schema.take(self.kept)

    @cached_property
    def X_train(self) -> Rows:
        return self.narrowed(self.dataset.X[self.split.train])

    @cached_property
    def X_test(self) -> Rows:
        return self.narrowed(self.dataset.X[self.split.test])

    def narrowed(self, rows: Rows) -> Rows:
        return rows if self.kept is None else np.ascontiguousarray(rows[:, self.kept])

    def kept_first(self, rows: Rows) -> Rows:
        return (
            rows if self.kept is None else np.hstack([rows[:, self.kept], np.delete(rows, self.kept, axis=1)])
        )

    def noisy(self, noise: Noise, seed: int) -> Rows:
        """The explained rows under noise. A feature gets the same noise with and without selection."""
        data, at = self.dataset, self.positions
        training = data.X[self.split.train]
        return self.narrowed(
            perturb(data.X[at], data.row_numbers[at], noise, schema=data.schema, training=training, seed=seed)
        )


@dataclass(frozen=True, eq=False)
class Cohort:
    """A data set with all its splits."""

    name: str
    dataset: Dataset
    parts: tuple[Part, ...]
    notes: tuple[str, ...]
    selected_from: str = ""

    @cached_property
    def clusters(self) -> Array:
        """Per row, the unit that is resampled: its patient, or the row itself."""
        return np.arange(len(self.dataset.y)) if self.dataset.groups is None else self.dataset.groups

    def with_features(self, selector: str, kept: Mapping[tuple[str, int, int], Array]) -> "Cohort":
        name = f"{self.name} ({selector})"
        parts = tuple(replace(part, name=name, kept=kept[part.key]) for part in self.parts)
        return Cohort(name, self.dataset, parts, (), selected_from=self.name)


def noises(settings: Settings) -> dict[str, Noise]:
    """By the name of their pass. "perturbed" is the run's own."""
    sweep = [noise for noise in SWEEP if settings.noise_sweep and noise != settings.noise]
    return {"perturbed": settings.noise} | {f"{noise.kind}-{noise.level:g}": noise for noise in sweep}


def load_cohorts(settings: Settings) -> list[Cohort]:
    cohorts = []
    for source in settings.sources:
        try:
            dataset = load_dataset(source.data, source.options, test=source.test, name=source.name)
            cohorts.append(_cohort(dataset, settings))
        except InputError as error:
            if len(settings.sources) == 1:
                raise
            raise InputError(f"Data set {source.name!r}: {error}") from error
    kinds = {cohort.dataset.task.kind for cohort in cohorts}
    if settings.threshold.is_explicit and "binary" not in kinds:
        raise InputError(
            f"decision_threshold={settings.threshold} needs a target of two classes, and this one is "
            f"{' or '.join(sorted(kinds))}. Leave it out, or make two classes with --positive."
        )
    return cohorts


def _cohort(dataset: Dataset, settings: Settings) -> Cohort:
    splits, notes = make_splits(
        dataset,
        test_size=settings.test_size,
        stratify=settings.profile.stratify,
        seed=settings.seed,
        folds=settings.folds,
        repeats=settings.repeats,
    )
    threshold = settings.threshold.settled(dataset.y[splits[0].train])
    parts = tuple(
        Part(dataset.name, dataset, split, _explained(dataset, split, settings), threshold)
        for split in splits
    )
    return Cohort(
        dataset.name,
        dataset,
        parts,
        (*dataset.notes, *run_doubts(dataset), *notes, *_warnings(dataset, parts, settings)),
    )


def _explained(dataset: Dataset, split: Split, settings: Settings) -> Array:
    """The folds of one repeat share the rows to explain evenly."""
    count, folds = len(split.test), settings.folds or 1
    if settings.rows is not None and settings.rows < len(dataset.y):
        count = (settings.rows + folds - 1 - split.fold) // folds
    return sample_rows(len(split.test), count, settings.seed, dataset.task.strata(dataset.y[split.test]))


def _warnings(dataset: Dataset, parts: tuple[Part, ...], settings: Settings) -> Iterator[str]:
    first_repeat = [part for part in parts if part.split.repeat == 0]
    n_test, n_explained = (
        sum(len(rows) for rows in side)
        for side in zip(*((part.split.test, part.explained) for part in first_repeat), strict=True)
    )
    if n_explained < n_test:
        how = "stratified sample" if dataset.task.classes else "sample"
        yield f"A {how} of {n_explained:,} of the {n_test:,} test rows is explained; --rows all explains each."
    if dataset.is_test is not None:
        return
    if any(entrant.is_stored for entrant in settings.entrants):
        raise InputError(
            "Stored attributions belong to known test rows. Give those rows as test=, in the same order."
        )
    if settings.own_model is not None:
        yield (
            "No test table was given, so the table was split. If your model was fitted on all of it, "
            "its performance here is too good: give rows that it has not seen as --test."
        )
