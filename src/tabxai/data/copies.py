"""Finding rows that are copies or near-copies of each other, from the features alone.

Distinct patients are alike too when the features are few or coarse. But then rows that differ by one step, or lie a
little further apart, are as common as those that agree. Copies stand out because that surrounding is empty.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tabxai.core.arrays import Array, Rows
from tabxai.core.streams import generator, row_keys

_FEWEST_SHARE = 0.01  # of the rows; fewer copies cannot move a result
_FEWEST_SETS, _USUAL_SET = 5, 6
_BEYOND_CHANCE = 4  # times the rate at which rows agree by chance
_MOST_CHANCE = 0.6
_MOST_COLUMNS, _MOST_MOVED, _MOST_PROBES, _NEIGHBOURS = 500, 40, 1000, 64
_FINE = 10  # a column with more values can hold small noise
_SMALL_NOISE = 0.15  # of a column's range of ranks; two rows at random differ by 0.41
_WIDER = 1.5
_STEADY = 2 / 3  # of the columns, the fewest in which copies agree
_MORE_COPIES = 1.2  # times as many must appear without some columns, or those belong to the patient
_MOST_COMPARED = 100_000_000  # cells


class Copies(NamedTuple):
    groups: Array
    are_exact: bool
    chance: float  # the share of rows that would have an exact copy among distinct patients


def find_copies(X: Rows, n_tested: int) -> Copies | None:
    """Each row's set of copies, if the table holds enough of them to matter among `n_tested` rows."""
    whole = _copies_in(X, n_tested)
    # The whole-row copies may be only those in which a varying column, such as the eye, agrees by chance.
    most_sets = len(X) - (0 if whole is None else _MORE_COPIES * (len(X) - whole.groups.max() - 1))
    if most_sets < 2 * _FEWEST_SETS or X.shape[1] < 3 or len(np.unique(row_keys(X))) == 1:
        return whole
    ranks = _ranks(X)
    for columns, allows_noise in _steady_columns(ranks):
        part = np.where(ranks[:, columns] < 0, np.nan, ranks[:, columns])
        if copies := _copies_in(part, n_tested, allows_noise=allows_noise):
            sizes = np.bincount(copies.groups)
            # Large sets of rows that agree in only some columns are more likely the patients of one site.
            if len(sizes) < most_sets and (sizes[sizes > 1].mean() <= _USUAL_SET or (~columns).sum() == 1):
                return copies._replace(are_exact=False)
    return whole


def _steady_columns(ranks: Array) -> Iterator[tuple[Array, bool]]:
    """Yield candidate masks of the columns in which copies agree (not the visit, say), and whether to allow noise."""
    fewest = max(_STEADY * ranks.shape[1], 3)
    columns = _shared_by_closest(ranks)
    for _ in range(3):
        if columns.sum() < fewest:
            break
        if not columns.all():
            yield columns.copy(), False
        # A coarse column often agrees by chance. It shows in how many more rows agree without it.
        places = np.flatnonzero(columns)[-_MOST_MOVED:]
        keys = {at: row_keys(ranks[:, [at]], int(at)) for at in np.flatnonzero(columns)}
        total = np.sum(list(keys.values()), axis=0)
        columns[min(places, key=lambda at: len(pd.unique(total - keys[at])))] = False
    if fewest <= (is_fine := ranks.max(axis=0) >= _FINE).sum() < len(is_fine):
        yield is_fine, True


def _shared_by_closest(ranks: Array) -> Array:
    """The columns in which the most similar pairs of rows nearly always agree. Sharing a rare value counts more."""
    n_probes = int(np.clip(_MOST_COMPARED // ranks.size, 20, _MOST_PROBES // 2))
    probes = generator("copies").permutation(len(ranks))[:n_probes]
    scores = np.zeros((len(probes), len(ranks)), dtype=np.float32)
    for column in (ranks.T + 1).astype(np.int32, order="C"):
        surprise = np.log(len(ranks) / np.bincount(column)[column[probes]]).astype(np.float32)
        scores += (column[probes, None] == column) * surprise[:, None]
    scores[np.arange(len(probes)), probes] = -1
    best = np.argsort(-scores.max(axis=1), kind="stable")[: max(2 * _FEWEST_SETS, len(probes) // 10)]
    return np.asarray((ranks[probes[best]] == ranks[scores[best].argmax(axis=1)]).mean(axis=0) >= 0.8)


def linked(ones: Array, others: Array, count: int) -> Array:
    """The connected component of each of `count` nodes, given edges from `ones` to `others`."""
    links = coo_array((np.ones(len(ones)), (ones, others)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def _copies_in(X: Rows, n_tested: int, *, allows_noise: bool = True) -> Copies | None:
    _, firsts, patterns = np.unique(row_keys(X), return_index=True, return_inverse=True)
    largest, fewest = max(10, len(X) // 15), max(_FEWEST_SETS, _FEWEST_SHARE * n_tested)
    if len(firsts) < 2 * _FEWEST_SETS or not X.shape[1]:
        return None
    ranks = _ranks(X[firsts])
    chance = _chance_of_copies(ranks, patterns, largest, fewest)
    near = _near_copies(ranks, largest, fewest) if allows_noise else None
    if near is None and chance is None:
        return None
    groups = patterns if near is None else near[patterns]
    # A crowd of equal rows, such as all those without any symptom, is no patient.
    is_crowd = np.bincount(patterns)[patterns] > largest
    groups = np.where(is_crowd, len(X) + np.arange(len(X)), groups)
    return Copies(pd.factorize(groups)[0], near is None, chance or 0.0)


def _ranks(X: Rows) -> Array:
    """Each value's place among its column's distinct values, for the columns with the most of them. Missing is −1."""
    is_known = ~np.isnan(X)
    counts = ((np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0) + is_known.any(axis=0)) + ~is_known.all(
        axis=0
    )
    columns = [at for at in np.argsort(-counts, kind="stable")[:_MOST_COLUMNS] if counts[at] > 1]
    return np.column_stack([pd.factorize(X[:, at], sort=True)[0] for at in columns]).astype(np.float64)


def _chance_of_copies(ranks: Array, patterns: Array, largest: int, fewest: float) -> float | None:
    """The share of rows that would have a copy by chance, if far more than that have one."""
    sizes = np.bincount(patterns)
    weights = np.where(sizes <= largest, sizes, 0)
    repeated = weights[weights > 1]
    if len(repeated) < _FEWEST_SETS or (repeated - 1).sum() < fewest:
        return None
    ranks = _without_derived(ranks)
    keys = row_keys(ranks)
    # Large sets are more likely the few combinations that some categories allow, so there every row counts.
    shuffled = generator("copies").permuted(
        ranks[patterns] if repeated.mean() > _USUAL_SET else ranks, axis=0
    )
    chances = [pd.Series(row_keys(shuffled)).duplicated(keep=False).mean()]
    for at in range(min(ranks.shape[1], _MOST_MOVED)):
        chances.append(np.average(np.isin(row_keys(_moved(ranks, at)), keys), weights=weights))
    chance = float(max(chances))
    # As Poisson rates, which do not level off as shares do. The margin is for sampling error.
    rate, by_chance = -np.log1p(-repeated.sum() / (weights.sum() + 1)), -np.log1p(-min(chance, _MOST_CHANCE))
    margin = 2 * np.sqrt(by_chance / len(sizes))
    return chance if chance < _MOST_CHANCE and rate > _BEYOND_CHANCE * by_chance + 2 * margin else None


def _moved(ranks: Array, at: int) -> Array:
    """The rows with column `at` moved by one rank. Setting a dummy column clears those that exclude it."""
    moved, tops = ranks.copy(), ranks.max(axis=0)
    if tops[at] == 1:
        moved[:, (tops == 1) & ~(ranks[ranks[:, at] == 1] == 1).any(axis=0)] = 0
    moved[:, at] += np.where(ranks[:, at] == tops[at], -1, 1)
    return moved


def _without_derived(ranks: Array) -> Array:
    """Drop linearly dependent columns, such as a total score. They cannot change alone, so they hide neighbours."""
    if len(ranks) <= 2 * ranks.shape[1]:
        return ranks
    # The coarsest first, so that a total goes and its items stay.
    centred = (ranks - ranks.mean(axis=0))[:, ::-1]
    is_new = np.abs(np.diag(np.linalg.qr(centred, mode="r"))) > 1e-8 * np.linalg.norm(centred, axis=0)
    return np.ascontiguousarray(ranks[:, is_new[::-1]])


def _near_copies(ranks: Array, largest: int, fewest: float) -> Array | None:
    """Per distinct row, its set of near-copies."""
    from sklearn.neighbors import NearestNeighbors

    tops = np.maximum(ranks.max(axis=0), 1)
    if not (n_fine := int((tops >= _FINE).sum())):
        return None
    points = np.where(ranks < 0, np.where(tops >= _FINE, 0.5, -0.5), ranks / tops)
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(points) // 2)).fit(points)
    probes = generator("copies").permutation(len(points))[:_MOST_PROBES]
    distances, neighbours = (result[:, 1:] for result in search.kneighbors(points[probes]))
    growths = {}
    for radius in _SMALL_NOISE * np.sqrt(n_fine) * 0.9 ** np.arange(60):
        rows, places = np.nonzero(distances <= radius)
        n_rows = len(np.unique(rows))
        if n_rows < max(3 * _FEWEST_SETS, 2 * fewest * len(probes) / len(points)):
            break
        some = slice(None, None, -(-len(rows) // _MOST_PROBES))
        differences = points[probes[rows[some]]] - points[neighbours[rows, places][some]]
        # Values lie on a grid, so the wider circle must reach at least the next step.
        step = max(np.average(1 / tops, weights=(differences**2).sum(axis=0) + 1e-12), distances.min())
        wider = max(_WIDER * radius, radius + step)
        # The neighbours that were looked up do not reach that far.
        if (distances[:, -1] <= wider).mean() > 0.05:
            continue
        # Among distinct patients, the number of pairs grows as the radius to the power of the dimension.
        n_further = (distances <= wider).sum() - len(rows)
        growth = np.log1p((n_further + 3 * np.sqrt(2 * n_further + 2)) / len(rows)) / np.log(wider / radius)
        dimension = _dimension(differences)
        if growth < min(dimension, 3) / 2:
            growths[radius] = growth
    if not growths:
        return None
    radius = min(growths, key=growths.__getitem__)
    distances, neighbours = search.kneighbors(points)
    # Too wide a radius would chain many patients together.
    for reach in radius * _WIDER * 0.9 ** np.arange(8):
        rows, places = np.nonzero(distances <= reach)
        groups = linked(rows, neighbours[rows, places], len(points))
        if np.bincount(groups).max() <= largest:
            return groups if groups.max() + 1 < len(groups) else None
    return None


def _dimension(differences: Array) -> float:
    """The effective dimension of the differences, capped at the mean number of columns that differ."""
    moments = differences.T @ differences
    return float(
        min(np.trace(moments) ** 2 / max((moments**2).sum(), 1e-300), (differences != 0).sum(axis=1).mean())
    )
