"""A study's data: each split of each data set, with the rows to explain."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.summaries import LANDMARK
from tabxai.core.wording import Note
from tabxai.data.censoring import with_censoring_model
from tabxai.data.dataset import Dataset, Split
from tabxai.data.inspection import run_doubts
from tabxai.data.load import load_dataset
from tabxai.data.perturbations import SWEEP, Noise
from tabxai.data.repeated.load import at_landmark, load_landmarks
from tabxai.data.resampling import Design, RandomSplits, check_splits, design_for, make_splits
from tabxai.data.sampling import sample_rows, sampling_priority
from tabxai.models.learners.base import Learner
from tabxai.stats.survival import is_followable
from tabxai.study.config.options import Source
from tabxai.study.config.resolve import Study
from tabxai.study.config.thresholds import ThresholdRule
from tabxai.study.given.stored import StoredModel
from tabxai.study.validation.split import DataSplit
from tabxai.tasks import Binary, Survival

_CELLS_EXPLAINED, _FEWEST_EXPLAINED, _MOST_EXPLAINED = 250_000, 50, 500


@dataclass(frozen=True, eq=False)
class Cohort:
    """A data set with all its splits."""

    name: str
    dataset: Dataset
    design: Design
    splits: tuple[DataSplit, ...]
    threshold: ThresholdRule
    notes: tuple[str, ...]
    selected_from: str = ""
    table: str = ""  # with several horizons, the name that their cohorts share, as they do their splits
    source: str = ""  # the name of its source in the study
    # For one of several landmarks: the stacked cohort that the models are fitted on, and this one's rows in
    # it.
    stack: "Cohort | None" = None
    stacked_rows: Array = field(default_factory=lambda: np.empty(0, np.intp))

    @property
    def whole(self) -> "Cohort":
        """The cohort that its models learn from."""
        return self.stack or self

    def share_of(self, split: DataSplit) -> DataSplit:
        """Restrict a split of `whole` to this cohort's rows."""
        return split if self.stack is None else split.at_landmark(self.name, self.dataset, self.stacked_rows)

    @cached_property
    def clusters(self) -> Array:
        """Per row, the unit that is resampled: its patient, or the row itself."""
        return np.arange(len(self.dataset.y)) if self.dataset.groups is None else self.dataset.groups

    @cached_property
    def tested(self) -> Array:
        """The positions of the rows that any split tests."""
        return np.unique(np.concatenate([split.test for split in self.splits]))

    @cached_property
    def described(self) -> Array:
        """The tested rows, but for those that could not have been followed to the horizon."""
        data = self.dataset
        return (
            self.tested[is_followable(data.y[self.tested])]
            if isinstance(data.task, Survival)
            else self.tested
        )

    @cached_property
    def development(self) -> DataSplit:
        """The rows of the model that a user keeps: all, but for those of a test file or a later time."""
        if self.dataset.has_fixed_test:
            return self.splits[0]
        rows = np.arange(len(self.whole.dataset.y))
        return self.share_of(DataSplit(self.name, self.whole.dataset, rows, rows[:0]))

    @property
    def has_folds(self) -> bool:
        return isinstance(self.design, RandomSplits) and self.design.folds is not None

    @property
    def chooses_on_tested_rows(self) -> bool:
        """Whether models are chosen on the tested rows. Rows that the user set aside are kept out of any choice."""
        return self.has_folds or (isinstance(self.design, RandomSplits) and self.design.is_automatic)

    def splits_for(self, learner: Learner) -> tuple[DataSplit, ...]:
        """The splits to train this learner on. A slow learner skips the automatic repeats."""
        is_spared = (
            learner.is_slow and isinstance(self.design, RandomSplits) and self.design.repeats_are_automatic
        )
        return tuple(split for split in self.splits if not (is_spared and split.repeat))

    @property
    def explained_splits(self) -> list[DataSplit]:
        """With fewer rows to explain than folds, some splits have none."""
        return [split for split in self.splits if len(split.explained)]

    def with_features(self, selector: str, kept: Mapping[DataSplit, Array]) -> "Cohort":
        name = f"{self.name} ({selector})"
        splits = tuple(replace(split, name=name, kept=kept[split]) for split in self.splits)
        return replace(self, name=name, splits=splits, notes=(), selected_from=self.name)


def noises(study: Study) -> dict[str, Noise]:
    """The noises by the name of their pass. "perturbed" is the run's main noise."""
    sweep = [noise for noise in SWEEP if study.config.noise_sweep and noise != study.noise]
    return {"perturbed": study.noise} | {f"{noise.kind}-{noise.level:g}": noise for noise in sweep}


def load_cohorts(study: Study, *, by_landmark: bool = True) -> list[Cohort]:
    """One cohort for each source and landmark. Without `by_landmark`, landmarks become subgroups of one
    cohort.

    A cohort of one of several horizons is named only here, since the unit of time comes from the table.
    """
    datasets, designs, cohorts = {}, {}, []
    for source in study.sources:
        with _naming(source, study):
            datasets[source.name] = dataset = _dataset(source, study)
            designs[source.name] = _design(dataset, study)
    for source in study.sources:
        alike = [
            designs[other.name]
            for other in study.sources
            if other is source or "" != source.table == other.table
        ]
        with _naming(source, study):
            whole = _cohort(datasets[source.name], max(alike, key=_n_splits), study, source)
        cohorts += _of_landmarks(whole, study, by_landmark=by_landmark)
    if len({cohort.name for cohort in cohorts}) < len(cohorts):
        raise InputError(
            f"Two of the data sets {listed(cohort.name for cohort in cohorts)} have the same name. "
            "Give horizons that lie further apart, or give each data set a `name` of its own."
        )
    tasks = [cohort.dataset.task for cohort in cohorts]
    if study.threshold.is_explicit and not any(isinstance(task, Binary) for task in tasks):
        raise InputError(
            f"decision_threshold={study.threshold} needs a target of two classes, and this one is "
            f"{' or '.join(sorted({task.kind for task in tasks}))}. Leave it out, or make two classes with --positive."
        )
    return cohorts


@contextmanager
def _naming(source: Source, study: Study) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if len(study.sources) == 1:
            raise
        raise InputError(f"Data set {source.name!r}: {error}") from error


def _dataset(source: Source, study: Study) -> Dataset:
    load = load_dataset if source.options.when is None else load_landmarks
    dataset = load(source.data, source.options, test=source.test, name=source.name)
    # Stored models come first, since they settle how their columns are read.
    for given in sorted(study.given.values(), key=lambda given: not isinstance(given, StoredModel)):
        dataset = given.prepared(dataset, source)
    if not (source.table and isinstance(task := dataset.task, Survival)):
        return dataset
    return replace(
        dataset, name=f"{source.table} by {task.horizon_words}", task=task.changed(earlier=source.earlier)
    )


def _n_splits(design: Design) -> int:
    """The number of splits. A table's horizons all take the design with the most, which the rarest events need."""
    return (design.folds or 1) * design.repeats if isinstance(design, RandomSplits) else 1


def _design(dataset: Dataset, study: Study) -> Design:
    config = study.config
    return design_for(
        dataset,
        folds=config.folds,
        test_size=config.test_size,
        repeats=config.repeats,
        stratify=study.profile.stratify,
        seed=config.seed,
        is_fitted=bool(study.given),
    )


def _cohort(dataset: Dataset, design: Design, study: Study, source: Source) -> Cohort:
    made, notes = make_splits(dataset, design)
    return replace(_with_splits(dataset, design, made, notes, study), table=source.table, source=source.name)


def _of_landmarks(whole: Cohort, study: Study, *, by_landmark: bool) -> list[Cohort]:
    """One cohort for each landmark. All share the whole's splits, so one model serves them and no patient leaks."""
    data = whole.dataset
    if data.landmarks is None or len((timeline := data.landmarks.timeline).landmarks) == 1:
        return [whole]
    if not by_landmark:
        words = np.array(list(map(timeline.in_words, data.landmarks.times)), dtype=object)
        data = replace(data, subgroups={**data.subgroups, LANDMARK: words})
        return [
            replace(whole, dataset=data, splits=tuple(replace(split, dataset=data) for split in whole.splits))
        ]
    cohorts = []
    for landmark in timeline.landmarks:
        table = f"{whole.table or whole.name} at {timeline.in_words(landmark)}"
        name = table + whole.name.removeprefix(whole.table or whole.name)
        dataset, rows = at_landmark(data, landmark, name)
        shares = [split.at_landmark(name, dataset, rows) for split in whole.splits]
        made = [Split(share.train, share.test, share.repeat, share.fold) for share in shares]
        try:
            if not all(len(split.test) and len(split.train) for split in made):
                raise InputError(
                    "Too few patients are left to train and test on. Give an earlier --landmark."
                )
            cohort = _with_splits(dataset, whole.design, made, check_splits(dataset, made), study)
        except InputError as error:
            raise InputError(f"Data set {name!r}: {error}") from error
        cohorts.append(
            replace(
                cohort,
                splits=tuple(
                    replace(split, source=source)
                    for split, source in zip(cohort.splits, whole.splits, strict=True)
                ),
                threshold=whole.threshold,
                table=whole.table and table,
                source=whole.source,
                stack=whole,
                stacked_rows=rows,
            )
        )
    return cohorts


def _with_splits(
    dataset: Dataset, design: Design, made: list[Split], notes: tuple[str, ...], study: Study
) -> Cohort:
    config = study.config
    dataset = with_censoring_model(
        dataset, *((made[0].train, made[0].test) if dataset.has_fixed_test else ())
    )
    _check_small_classes(dataset, made, config.min_cell)
    threshold = study.threshold.settled(dataset.task.weighted(dataset.y[made[0].train]))
    splits = tuple(
        DataSplit(
            dataset.name,
            dataset,
            **vars(split),
            explained=_explained(dataset, split, study, design),
        )
        for split in made
    )
    if study.profile.corrected_statistics:
        splits = _with_patients(dataset, splits, config.seed)
    notes = (*dataset.notes, *run_doubts(dataset), *notes, *_warnings(dataset, splits, study))
    return Cohort(dataset.name, dataset, design, splits, threshold, notes)


def _check_small_classes(dataset: Dataset, splits: list[Split], fewest: int) -> None:
    """Refuse a class of fewer than `fewest` rows, since sensitivity, the threshold and the curves would reveal them."""
    tested = np.unique(np.concatenate([split.test for split in splits]))
    for side, rows in [("test", tested), *(("training", split.train) for split in splits)]:
        for label, has in dataset.task.outcome_groups(dataset.y[rows]).items():
            if 0 < has.sum() < fewest:
                raise InputError(
                    f"--min-cell {fewest} cannot be kept, since only {has.sum()} {side} rows have the outcome {label!r}, "
                    "and the model's performance would show them. Use --folds, pool rare classes, or lower it."
                )


def _with_patients(dataset: Dataset, splits: tuple[DataSplit, ...], seed: int) -> tuple[DataSplit, ...]:
    """Number the patients in the order in which they are sampled, so that any sample fills the pools about evenly."""
    clusters = (
        np.arange(len(dataset.y))
        if dataset.groups is None
        else np.unique(dataset.groups, return_inverse=True)[1]
    )
    priority = np.full(clusters.max() + 1, np.inf)
    for split in splits:
        split_priority = sampling_priority(len(split.test), seed, dataset.task.strata(dataset.y[split.test]))
        np.minimum.at(priority, clusters[split.test], split_priority)
    numbers = np.argsort(np.argsort(priority, kind="stable"))
    return tuple(replace(split, patients=numbers[clusters[split.test]]) for split in splits)


def _explained(dataset: Dataset, split: Split, study: Study, design: Design) -> Array:
    """The test rows to explain. The folds of one repeat share them evenly, and automatic repeats explain none."""
    config, at_random = study.config, design if isinstance(design, RandomSplits) else RandomSplits()
    if not study.explainers or (split.repeat and at_random.repeats_are_automatic):
        return split.test[:0]
    count, folds = len(split.test), at_random.folds or 1
    # LIME and Anchors take longer on each row as the columns grow.
    rows = config.rows or int(
        np.clip(_CELLS_EXPLAINED // len(dataset.schema), _FEWEST_EXPLAINED, _MOST_EXPLAINED)
    )
    if isinstance(rows, int) and rows < len(dataset.y):
        count = (rows + folds - 1 - split.fold) // folds
    return sample_rows(len(split.test), count, config.seed, dataset.task.strata(dataset.y[split.test]))


def _warnings(dataset: Dataset, splits: tuple[DataSplit, ...], study: Study) -> Iterator[str]:
    first_repeat = [split for split in splits if split.repeat == 0]
    n_test, n_explained = (
        sum(len(rows) for rows in side)
        for side in zip(*((split.test, split.explained) for split in first_repeat), strict=True)
    )
    if 0 < n_explained < n_test:
        how = "stratified sample" if dataset.strata is not None else "sample"
        yield Note(
            f"A {how} of {n_explained:,} of the {n_test:,} test rows is explained.",
            "--rows all explains each.",
        )
    if study.config.bootstrap is not None and not all(
        learner.is_baseline for learner in study.learners.values()
    ):
        yield "Only the regression models are bootstrapped, since the bootstrap would flatter the others."
    if dataset.is_test is not None:
        return
    if any(explainer.is_stored for explainer in study.explainers):
        raise InputError(
            "Stored attributions belong to known test rows. Give those rows as test=, in the same order."
        )
    if study.given and not study.validates:
        yield Note(
            "No test table was given, so rows of this table test the model. If it was fitted on them, "
            "its performance here is too good.",
            "Give rows that it has not seen as --test.",
        )
