"""Parting the rows into training and test rows."""

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, train_test_split

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, check_number, check_whole, listed
from tabxai.core.streams import generator
from tabxai.data.dataset import Dataset, Split
from tabxai.data.follow_up import check_followed


def make_splits(
    dataset: Dataset,
    *,
    test_size: float = 0.3,
    stratify: bool = True,
    seed: int = 42,
    folds: int | None = None,
    repeats: int = 1,
) -> tuple[list[Split], tuple[str, ...]]:
    """The splits and what must be said of them: by test file, else by time, else by group, else at random."""
    check_number("test_size", test_size, low=0, high=1, strict=True)
    check_whole("seed", seed, low=0, high=2**32 - 1)
    check_whole("repeats", repeats, low=1)
    if folds is not None:
        check_whole("folds", folds, low=2)
    is_fixed = dataset.is_test is not None or dataset.times is not None
    if is_fixed and (folds is not None or repeats > 1):
        fixed_by = "--test" if dataset.is_test is not None else "--time"
        asked = "--folds" if folds is not None else "--repeats"
        raise InputError(
            f"{fixed_by} fixes the test rows, so {asked} cannot choose others. Leave one of the two out."
        )

    notes: list[str] = []
    if dataset.is_test is not None:
        splits = [_by_file(dataset, dataset.is_test, notes)]
    elif dataset.times is not None:
        splits = [_by_time(dataset, dataset.times, test_size, notes)]
    else:
        splits = [
            Split(train, test, repeat, fold)
            for repeat in range(repeats)
            for fold, (train, test) in enumerate(
                _at_random(dataset, test_size, stratify, (seed + repeat) % 2**32, folds, notes)
            )
        ]
    _check_classes(dataset, splits, notes)
    if dataset.task.is_censored:
        tested = np.unique(np.concatenate([split.test for split in splits]))
        for name, rows in [("test rows", tested), *(("training rows", split.train) for split in splits)]:
            check_followed(dataset.y[rows], dataset.task.horizon, name)
    return splits, tuple(dict.fromkeys(notes))


def sample_rows(total: int, n: int, seed: int, strata: Array | None = None) -> Array:
    """The sorted positions of at most `n` of `total` rows. The strata keep their shares."""
    if n >= total:
        return np.arange(total)
    shuffled = _sampling_order(total, seed)
    if strata is None:
        return np.sort(shuffled[:n])
    _, classes, counts = np.unique(np.asarray(strata)[shuffled], return_inverse=True, return_counts=True)
    wanted = counts * n / total
    taken = np.floor(wanted).astype(int)
    if n >= len(counts):
        taken = np.maximum(taken, 1)
    while taken.sum() < n:
        taken[np.argmax(wanted - taken)] += 1
    while taken.sum() > n:
        taken[np.argmax(np.where(taken > 1, taken - wanted, -np.inf))] -= 1
    return np.sort(np.concatenate([shuffled[classes == at][:count] for at, count in enumerate(taken)]))


def sampling_priority(total: int, seed: int, strata: Array | None) -> Array:
    """Per row, about the share of the rows that `sample_rows` must take for this one to be among them."""
    shuffled = _sampling_order(total, seed)
    by_stratum = pd.Series(shuffled).groupby(
        np.zeros(total) if strata is None else np.asarray(strata)[shuffled]
    )
    return ((by_stratum.cumcount() + 0.5) / by_stratum.transform("size")).to_numpy()[np.argsort(shuffled)]


def _sampling_order(total: int, seed: int) -> Array:
    return generator("sample_rows", seed).permutation(total)


def _by_file(dataset: Dataset, is_test: Array, notes: list[str]) -> Split:
    if dataset.groups is not None:
        shared = np.intersect1d(dataset.groups[is_test], dataset.groups[~is_test])
        if len(shared):
            notes.append(
                f"{len(shared):,} of the groups have rows in both the training and the test table, "
                "so the test scores may be too good."
            )
    return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def _by_time(dataset: Dataset, times: Array, test_size: float, notes: list[str]) -> Split:
    first_seen = times
    if dataset.groups is not None:
        groups = np.unique(dataset.groups, return_inverse=True)[1]
        firsts = np.full(groups.max() + 1, np.inf)
        np.minimum.at(firsts, groups, times)
        first_seen = firsts[groups]
    cuts = np.unique(first_seen)[1:]
    if not len(cuts):
        what = "row has" if dataset.groups is None else "group starts at"
        raise InputError(f"Every {what} the same time, so none is later than another. Leave out --time.")
    n_train = np.searchsorted(np.sort(times), cuts)
    n_test = len(times) - np.searchsorted(np.sort(first_seen), cuts)
    cut = cuts[np.argmin(np.abs(n_test / (n_train + n_test) - test_size))]
    split = Split(np.flatnonzero(times < cut), np.flatnonzero(first_seen >= cut))
    notes.append(
        f"Split by time: {len(split.train):,} earlier rows train and {len(split.test):,} later rows test."
    )
    if unused := len(times) - len(split.train) - len(split.test):
        notes.append(
            f"{unused:,} of the later rows are not used, because their group is among the training rows."
        )
    return split


def _at_random(
    dataset: Dataset, test_size: float, stratify: bool, seed: int, folds: int | None, notes: list[str]
) -> list[tuple[Array, Array]]:
    rows = np.arange(len(dataset.y))
    units = rows if dataset.groups is None else np.unique(dataset.groups, return_inverse=True)[1]
    word = "row" if dataset.groups is None else "group"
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

    strata = np.zeros(len(sizes), dtype=int)
    is_free = np.ones(len(sizes), dtype=bool)
    if classes is not None:
        strata = _rarest_class(classes, units)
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
    by_stratum = [shuffled[strata[shuffled] == stratum] for stratum in np.unique(strata[shuffled])]
    part = _hold_out(by_stratum, sizes, test_size) if folds is None else _deal(by_stratum, sizes, folds)
    return [(rows[part[units] != fold], rows[part[units] == fold]) for fold in range(folds or 1)]


def _check_enough(count: int, folds: int | None, word: str) -> None:
    if folds is not None and count < folds:
        raise InputError(f"{folds} folds need at least {folds} {word}s; there are {count}. Lower --folds.")
    if count < 2:
        raise InputError(f"A split needs at least 2 {word}s; there is {count}.")


def _rarest_class(y: Array, units: Array) -> Array:
    """Each unit's stratum: the rank, from the rarest, of the rarest class among its rows."""
    rank = np.argsort(np.argsort(np.bincount(y), kind="stable"))
    strata = np.full(units.max() + 1, len(rank))
    np.minimum.at(strata, units, rank[y])
    return strata


def _hold_out(by_stratum: list[Array], sizes: Array, test_size: float) -> Array:
    """0 for the test units, -1 for the others. A stratum of two or more units is on both sides."""
    part = np.full(len(sizes), -1)
    owed = 0.0  # carried from stratum to stratum, so that rounding does not add up over many classes
    for members in by_stratum:
        running = np.concatenate([[0], np.cumsum(sizes[members])])
        owed += test_size * running[-1]
        count = (
            int(np.clip(np.argmin(np.abs(running - owed)), 1, len(members) - 1)) if len(members) > 1 else 0
        )
        part[members[:count]] = 0
        owed -= running[count]
    if (part < 0).all():
        part[by_stratum[-1][0]] = 0
    return part


def _deal(by_stratum: list[Array], sizes: Array, folds: int) -> Array:
    """Each unit goes to the fold that has the fewest rows of its stratum, and then the fewest in all."""
    part = np.full(len(sizes), -1)
    totals = [0] * folds
    for members in by_stratum:
        loads = [0] * folds
        for unit, size in zip(members.tolist(), sizes[members].tolist(), strict=True):
            fold = min(zip(loads, totals, range(folds), strict=True))[2]
            part[unit] = fold
            loads[fold] += size
            totals[fold] += size
    return part


def _check_classes(dataset: Dataset, splits: list[Split], notes: list[str]) -> None:
    classes, strata = dataset.task.classes, dataset.strata
    if strata is None:
        return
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
