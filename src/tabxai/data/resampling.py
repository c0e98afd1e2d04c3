"""The ways of splitting a data set into training and test rows. Each is a `Resampling`."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from sklearn.model_selection import KFold, train_test_split

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.streams import generator, key
from tabxai.data.dataset import Dataset, Split
from tabxai.data.follow_up import check_followed
from tabxai.data.patients import check_apart
from tabxai.stats.folds import by_stratum, deal, inner_folds, units_of
from tabxai.tasks import Survival

TEST_SIZE = 0.3
_FOLDS, _MOST_REPEATS = 5, 10
# The folds are repeated until they have tested this many events in all. The seed then moves an AUROC by about 0.005.
_EVENTS_OVER_REPEATS = 500
_MOST_VISITS = 10
_MOST_SITE_FOLDS = 30
_EVENTS_IN_A_HOLD_OUT = 1000  # of each class, which gives an AUROC to about 0.01


class Resampling(Protocol):
    def split(self, dataset: Dataset, notes: list[str]) -> list[Split]:
        """The splits. Whatever the user must know about them is added to `notes`."""


class Design(Resampling, Protocol):
    """A resampling by which a study reports its performance."""

    def describe(self, dataset: Dataset) -> str:
        """The words that complete "tested by ..."."""


@dataclass(frozen=True, kw_only=True)
class RandomSplits:
    """Cross-validation if there are `folds`, and otherwise one hold-out. Either may be repeated. Sites stay whole."""

    folds: int | None = None
    test_size: float = TEST_SIZE
    repeats: int = 1
    is_automatic: bool = False  # the size of the table chose it
    repeats_are_automatic: bool = False
    stratify: bool = True
    seed: int = 42

    def split(self, dataset: Dataset, notes: list[str]) -> list[Split]:
        units = dataset if dataset.sites is None else replace(dataset, groups=dataset.sites)
        splits = [
            Split(train, test, repeat, fold)
            for repeat in range(self.repeats)
            for fold, (train, test) in enumerate(
                _at_random(units, self.test_size, self.stratify, self._seed_of(repeat), self.folds, notes)
            )
        ]
        return (
            splits if dataset.sites is None else [_without_tested(dataset, split, notes) for split in splits]
        )

    def _seed_of(self, repeat: int) -> int:
        """A repeat's seed. Automatic repeats hash it, or neighbouring seeds would share most splits and look too stable."""
        return (
            key(self.seed, "repeat", repeat) if repeat and self.repeats_are_automatic else self.seed + repeat
        ) % 2**32

    def describe(self, dataset: Dataset) -> str:
        if dataset.sites is not None and self.folds == len(dataset.site_names):
            return f"leaving out each of the {self.folds} sites ({dataset.site_column}) in turn"
        if dataset.sites is not None and self.folds is not None and self.repeats == 1:
            return f"leaving out the {len(dataset.site_names)} sites ({dataset.site_column}) in {self.folds} batches"
        how = "stratified" if self.stratify and dataset.strata is not None else "random"
        rest = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        rest += (
            _by_group(dataset)
            if dataset.sites is None
            else f", keeping each site ({dataset.site_column}) on one side"
        )
        if self.folds is not None:
            return f"{how} {self.folds}-fold cross-validation{rest}"
        return f"a {how} {100 * (1 - self.test_size):.3g}/{100 * self.test_size:.3g} split{rest}"


class SecondTable:
    """The rows of the test file are the test rows."""

    def split(self, dataset: Dataset, notes: list[str]) -> list[Split]:
        is_test, groups = dataset.is_test, dataset.groups
        assert is_test is not None
        if groups is not None and len(shared := np.intersect1d(groups[is_test], groups[~is_test])):
            notes.append(
                f"{len(shared):,} of the groups have rows in both the training and the test table, "
                "so the test scores may be too good."
            )
        return [Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))]

    def describe(self, dataset: Dataset) -> str:
        return "a separate test table"


@dataclass(frozen=True)
class LaterRows:
    """The latest rows are the test rows, unless their group was seen earlier."""

    test_size: float

    def split(self, dataset: Dataset, notes: list[str]) -> list[Split]:
        assert dataset.times is not None
        times = first_seen = dataset.times
        if dataset.groups is not None and dataset.inferred is None:  # a guess must remove no row
            groups = np.unique(dataset.groups, return_inverse=True)[1]
            firsts = np.full(groups.max() + 1, np.inf)
            np.minimum.at(firsts, groups, times)
            first_seen = firsts[groups]
        cuts = np.unique(first_seen)[1:]
        if not len(cuts):
            what = "row has" if first_seen is times else "group starts at"
            raise InputError(f"Every {what} the same time, so none is later than another. Leave out --time.")
        n_train = np.searchsorted(np.sort(times), cuts)
        n_test = len(times) - np.searchsorted(np.sort(first_seen), cuts)
        cut = cuts[np.argmin(np.abs(n_test / (n_train + n_test) - self.test_size))]
        split = Split(np.flatnonzero(times < cut), np.flatnonzero(first_seen >= cut))
        notes.append(
            f"Split by time: {len(split.train):,} earlier rows train and {len(split.test):,} later rows test."
        )
        if unused := len(times) - len(split.train) - len(split.test):
            notes.append(
                f"{unused:,} of the later rows are not used, because their group is among the training rows."
            )
        return [split]

    def describe(self, dataset: Dataset) -> str:
        return f"a split by {dataset.time_column}, with the later rows for testing{_by_group(dataset)}"


class AllRows:
    """For a model that is already fitted. The rows test it, and are the background of its explanations."""

    def split(self, dataset: Dataset, notes: list[str]) -> list[Split]:
        return [Split(np.arange(len(dataset.y)), np.arange(len(dataset.y)))]

    def describe(self, dataset: Dataset) -> str:
        return "all rows as test rows"


@dataclass(frozen=True)
class Bootstrap:
    """Patients are drawn with replacement to train on, and all rows test."""

    count: int
    seed: int

    def split(self, dataset: Dataset, notes: list[str]) -> list[Split]:
        rows, units = np.arange(len(dataset.y)), units_of(len(dataset.y), dataset.groups)
        splits = []
        for repeat in range(self.count):
            drawn = generator(self.seed, "bootstrap", repeat).integers(units.max() + 1, size=units.max() + 1)
            splits.append(
                Split(np.repeat(rows, np.bincount(drawn, minlength=len(drawn))[units]), rows, repeat)
            )
        return splits


@dataclass(frozen=True)
class InnerFolds:
    """For choices that are made inside the training rows. Very few rows give fewer folds, or none."""

    count: int
    seed: int

    def split(self, dataset: Dataset, notes: list[str]) -> list[Split]:
        folds = inner_folds(len(dataset.y), dataset.strata, dataset.groups, self.count, self.seed)
        return [Split(train, test, fold=fold) for fold, (train, test) in enumerate(folds)]


def design_for(
    dataset: Dataset,
    *,
    folds: int | None = None,
    test_size: float | None = None,
    repeats: int | None = None,
    stratify: bool = True,
    seed: int = 42,
    is_fitted: bool = False,
    every_row: bool = False,
) -> Design:
    """Choose the design: a test file first, then a time column, then the options, and else one that suits the size."""
    if dataset.has_fixed_test:
        if folds is not None or (repeats or 1) > 1:
            fixed_by = "--test" if dataset.is_test is not None else "--time"
            asked = "--folds" if folds is not None else "--repeats"
            raise InputError(
                f"{fixed_by} fixes the test rows, so {asked} cannot choose others. Leave one of the two out."
            )
        return SecondTable() if dataset.is_test is not None else LaterRows(test_size or TEST_SIZE)
    design = RandomSplits(
        folds=folds, test_size=test_size or TEST_SIZE, repeats=repeats or 1, stratify=stratify, seed=seed
    )
    if folds is not None or test_size is not None:
        return design
    if is_fitted:
        return AllRows()
    if dataset.sites is not None:
        if design.repeats > 1:
            raise InputError(
                "Each site is left out once, so --repeats would change nothing. Leave it out, or give --folds."
            )
        return replace(design, folds=min(len(dataset.site_names), _MOST_SITE_FOLDS), is_automatic=True)
    n_rows, n_units = len(dataset.y), units_of(len(dataset.y), dataset.groups).max() + 1
    sizes = (
        sorted(int(has.sum()) for has in dataset.task.outcome_groups(dataset.y).values()) or [n_rows // 2] * 2
    )
    if TEST_SIZE * sizes[0] * n_units / n_rows >= _EVENTS_IN_A_HOLD_OUT and not every_row:
        return replace(design, is_automatic=True)
    # A patient's visits count about as one. A site's many rows do not.
    n_events = sum(sizes[:-1]) / min(n_rows / n_units, _MOST_VISITS)
    needed = min(_MOST_REPEATS, math.ceil(_EVENTS_OVER_REPEATS / max(1, n_events))) if n_units > _FOLDS else 1
    return replace(
        design,
        folds=int(np.clip(n_units, 2, _FOLDS)),
        repeats=repeats or needed,
        is_automatic=True,
        repeats_are_automatic=repeats is None,
    )


def make_splits(dataset: Dataset, resampling: Resampling) -> tuple[list[Split], tuple[str, ...]]:
    """Make and check the splits. Return them with the notes for the user."""
    notes: list[str] = []
    splits = resampling.split(dataset, notes)
    return splits, tuple(dict.fromkeys([*notes, *check_splits(dataset, splits)]))


def check_splits(dataset: Dataset, splits: list[Split]) -> tuple[str, ...]:
    """Refuse splits that cannot be trained on or scored, and return notes on lesser problems."""
    notes: list[str] = []
    check_apart(dataset, splits[0])
    _check_classes(dataset, splits, notes)
    if isinstance(dataset.task, Survival):
        tested = np.unique(np.concatenate([split.test for split in splits]))
        for name, rows in [("test rows", tested), *(("training rows", split.train) for split in splits)]:
            check_followed(dataset.y[rows], dataset.task.horizon, dataset.task.unit, name)
    return tuple(notes)


def _without_tested(dataset: Dataset, split: Split, notes: list[str]) -> Split:
    """Drop the training rows of patients who are also in the test rows, as they were seen at two sites."""
    if dataset.groups is None:
        return split
    is_tested = np.isin(dataset.groups[split.train], dataset.groups[split.test])
    if is_tested.any():
        notes.append(
            "Some patients have rows at several sites. A model that is tested on them is trained on none of these."
        )
    return replace(split, train=split.train[~is_tested])


def _by_group(dataset: Dataset) -> str:
    return "" if dataset.groups is None else f", keeping each {dataset.group_unit} on one side"


def _at_random(
    dataset: Dataset, test_size: float, stratify: bool, seed: int, folds: int | None, notes: list[str]
) -> list[tuple[Array, Array]]:
    rows = np.arange(len(dataset.y))
    units = units_of(len(rows), dataset.groups)
    word = "site" if dataset.sites is not None else "row" if dataset.groups is None else "group"
    sizes = np.bincount(units)
    classes = dataset.strata if stratify else None
    if dataset.groups is None and classes is None:
        _check_enough(len(rows), folds, word)
        if folds is not None:
            return list(KFold(folds, shuffle=True, random_state=seed).split(rows))
        if np.ceil(test_size * len(rows)) >= len(rows):
            raise InputError(
                f"test_size {test_size} leaves none of the {len(rows)} rows to train on. Lower it."
            )
        train, test = train_test_split(rows, test_size=test_size, random_state=seed)
        return [(train, test)]

    is_free = np.ones(len(sizes), dtype=bool)
    if classes is not None:
        holders = np.unique(np.column_stack([classes, units]), axis=0)
        is_lone = np.bincount(holders[:, 0])[holders[:, 0]] == 1
        is_free[holders[is_lone, 1]] = False
        if is_lone.any():
            lone = listed(dataset.task.classes[at] for at in holders[is_lone, 0])
            notes.append(
                f"A class with only one {word} stays in the training rows and is never tested: {lone}."
            )
    if not is_free.all() and is_free.sum() < (folds or 1):
        raise InputError(
            f"Too few {word}s to test on: nearly every class has only one {word}. Add more rows."
        )
    _check_enough(len(sizes), folds, word)

    shuffled = generator("split", seed).permutation(np.flatnonzero(is_free))
    strata = by_stratum(shuffled, units, classes)
    part = _hold_out(strata, sizes, test_size) if folds is None else deal(strata, sizes, folds)
    return [(rows[part[units] != fold], rows[part[units] == fold]) for fold in range(folds or 1)]


def _check_enough(count: int, folds: int | None, word: str) -> None:
    if folds is not None and count < folds:
        raise InputError(f"{folds} folds need at least {folds} {word}s; there are {count}. Lower --folds.")
    if count < 2:
        raise InputError(f"A split needs at least 2 {word}s; there is {count}.")


def _hold_out(strata: list[Array], sizes: Array, test_size: float) -> Array:
    """0 for the test units, -1 for the others. A stratum of two or more units is on both sides."""
    part = np.full(len(sizes), -1)
    owed = 0.0  # carried from stratum to stratum, so that rounding does not add up over many classes
    for members in strata:
        running = np.concatenate([[0], np.cumsum(sizes[members])])
        owed += test_size * running[-1]
        count = (
            int(np.clip(np.argmin(np.abs(running - owed)), 1, len(members) - 1)) if len(members) > 1 else 0
        )
        part[members[:count]] = 0
        owed -= running[count]
    if (part < 0).all():
        part[strata[-1][0]] = 0
    return part


def _check_classes(dataset: Dataset, splits: list[Split], notes: list[str]) -> None:
    classes, strata = dataset.task.classes, dataset.strata
    if strata is None:
        return
    if isinstance(dataset.task, Survival):  # its strata are the events at any time, and no classes
        strata = dataset.task.weighted(dataset.y).y
    untrained, untested = set(), set()
    for split in splits:
        trained = set(np.unique(strata[split.train]).tolist())
        if len(trained) < 2:
            raise InputError(
                f"The training rows hold only the class {listed(classes[at] for at in trained)}, "
                "so nothing can be learnt. Split them another way, or add rows of another class."
            )
        untrained |= set(range(len(classes))) - trained
        untested |= set(range(len(classes))) - set(np.unique(strata[split.test]).tolist())
    where = " of some splits" if len(splits) > 1 else ""
    for side, absent in (("training", untrained), ("test", untested)):
        if absent:
            notes.append(
                f"The {side} rows{where} hold no row of {listed(classes[at] for at in sorted(absent))}."
            )
