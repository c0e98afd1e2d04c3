"""LIME's surrogate: choose the features, then fit a ridge to them. Both need only weighted moments."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tabxai.core.arrays import Array
from tabxai.kernels.lime import centred_moments, count_differences, weighted_overlaps
from tabxai.kernels.linear import solve_in_place

_SELECTION_ALPHA = 0.01
_ALPHA = 1.0
_MOST_BY_FORWARD_SELECTION = 6
# a column counts as determined by the chosen ones if less than this share of its variance is left
_NEGLIGIBLE = 1e-9
_MOST_IN_GRAM = 2000  # up to here, a Gram matrix of all columns is cheap however few the samples


class Neighbourhood(NamedTuple):
    """One row and its samples."""

    samples: Array  # states, columns × samples
    outputs: Array  # outputs × samples
    states: Array  # the row's, per column
    row_outputs: Array


class Surrogates(NamedTuple):
    """One linear model of "in the row's bin" per row and output."""

    features: Array  # rows × outputs × chosen
    weights: Array  # rows × outputs × chosen
    at_row: Array  # rows × outputs


class _Moments(NamedTuple):
    gram: Array  # rows × columns × columns
    cross: Array  # rows × outputs × columns
    shares: Array  # rows × columns
    means: Array  # rows × outputs


def fit_surrogates(neighbourhoods: Sequence[Neighbourhood], weights: Array, n_features: int) -> Surrogates:
    """`weights` holds a sample's weight by its distance from the row."""
    n_columns, n_samples = neighbourhoods[0].samples.shape
    if n_columns > max(n_samples, _MOST_IN_GRAM, n_features):
        fits = [_fit_wide(neighbourhood, weights, n_features) for neighbourhood in neighbourhoods]
        return Surrogates(*map(np.concatenate, zip(*fits, strict=True)))
    moments = _moments(neighbourhoods, weights, np.arange(n_columns))
    return _ridge(moments, _choose(moments, n_features))


def _moments(neighbourhoods: Sequence[Neighbourhood], weights: Array, columns: Array) -> _Moments:
    size, n_outputs = len(columns), len(neighbourhoods[0].row_outputs)
    shapes = [(size, size), (n_outputs, size), (size,), (n_outputs,)]
    moments = _Moments(*(np.empty((len(neighbourhoods), *shape)) for shape in shapes))
    for neighbourhood, *results in zip(neighbourhoods, *moments, strict=True):
        centred_moments(*neighbourhood, weights, columns, *results)
    return moments


def _choose(moments: _Moments, count: int) -> Array:
    gram, cross = moments.gram, moments.cross
    rows, columns = np.arange(len(gram))[:, None], np.arange(gram.shape[1])
    if count >= len(columns):
        return np.broadcast_to(columns, cross.shape)
    if count <= _MOST_BY_FORWARD_SELECTION:
        return _forward(gram[:, None, columns, columns], cross, lambda chosen: gram[rows, chosen], count)
    penalised = gram.copy()
    penalised[:, columns, columns] += _SELECTION_ALPHA
    return _highest(np.linalg.solve(penalised, cross.transpose(0, 2, 1)).transpose(0, 2, 1), count)


def _relative_sizes(scores: Array) -> Array:
    """|scores| over their largest, rounded so that equal columns tie and the earlier one wins."""
    sizes = np.abs(scores)
    largest = sizes.max(axis=-1, keepdims=True)
    return np.round(sizes / np.where(largest > 0, largest, 1), 8)


def _highest(scores: Array, count: int) -> Array:
    return np.sort(np.argsort(-_relative_sizes(scores), axis=-1, kind="stable")[..., :count], axis=-1)


def _forward(variances: Array, cross: Array, gram_lines: Callable[[Array], Array], count: int) -> Array:
    """Add, `count` times, the column that most raises the R² of an unpenalised fit.

    Each step takes the chosen column's part out of the others, as a Cholesky factorisation does.
    """
    left = np.broadcast_to(variances, cross.shape)
    is_free = np.ones(cross.shape, dtype=bool)
    factors: list[Array] = []
    chosen = []
    for _ in range(count):
        is_new = is_free & (left > _NEGLIGIBLE * variances) & (left > 0)
        inverse_sd = is_new / np.sqrt(np.where(is_new, left, 1))
        gains = np.where(is_free, _relative_sizes(cross * inverse_sd), -1)
        best = gains.argmax(axis=-1, keepdims=True)
        line = gram_lines(best[..., 0]) - sum(np.take_along_axis(past, best, -1) * past for past in factors)
        scale = np.take_along_axis(inverse_sd, best, -1)
        factors.append(line * scale)
        cross = cross - factors[-1] * np.take_along_axis(cross, best, -1) * scale
        left = left - factors[-1] ** 2
        np.put_along_axis(is_free, best, False, -1)
        chosen.append(best)
    return np.sort(np.concatenate(chosen, axis=-1), axis=-1)


def _ridge(moments: _Moments, chosen: Array) -> Surrogates:
    rows, count = np.arange(len(chosen))[:, None, None], chosen.shape[-1]
    matrices = moments.gram[rows[..., None], chosen[..., None], chosen[..., None, :]] + _ALPHA * np.eye(count)
    slopes = np.ascontiguousarray(np.take_along_axis(moments.cross, chosen, -1))
    solve_in_place(np.ascontiguousarray(matrices).reshape(-1, count, count), slopes.reshape(-1, count, 1))
    # The slopes are those of "differs from the row", which is 0 at the row and 1 minus LIME's feature.
    at_row = moments.means - np.cumsum(slopes * moments.shares[rows, chosen], axis=-1)[..., -1]
    return Surrogates(chosen, 0.0 - slopes, at_row)


def _fit_wide(neighbourhood: Neighbourhood, weights: Array, count: int) -> Surrogates:
    """With more columns than samples, choose without the Gram matrix of all columns."""
    samples, outputs, states, row_outputs = neighbourhood
    differs = np.zeros((len(states), samples.shape[1] + 1), dtype=bool)  # the row itself comes first
    np.not_equal(samples, states[:, None], out=differs[:, 1:])
    sample_weights = np.concatenate([[1.0], weights[count_differences(samples, states)]])
    targets = np.column_stack([row_outputs, outputs]) - row_outputs[:, None]
    targets -= np.average(targets, axis=1, weights=sample_weights, keepdims=True)

    def sums(by_sample: Array) -> Array:
        return np.einsum("cs,os->oc", differs, by_sample)[None]

    if count > _MOST_BY_FORWARD_SELECTION:
        chosen = _highest(sums(_dual_ridge(differs, sample_weights, targets)), count)
    else:
        totals = sums(sample_weights[None])
        shares = totals / sample_weights.sum()
        chosen = _forward(
            totals * (1 - shares),
            sums(targets * sample_weights),
            lambda best: sums((differs[best[0]] - shares[0, 0, best[0], None]) * sample_weights),
            count,
        )
    columns = np.unique(chosen)
    fit = _ridge(_moments([neighbourhood], weights, columns), np.searchsorted(columns, chosen))
    return fit._replace(features=chosen)


def _dual_ridge(differs: Array, weights: Array, targets: Array) -> Array:
    """outputs × samples: the factors by which the samples add up to the selecting ridge's coefficients."""
    packed = np.zeros((len(weights), -(-len(differs) // 64) * 8), dtype=np.uint8)
    packed[:, : -(-len(differs) // 8)] = np.packbits(differs, axis=0).T
    words = packed.view(np.uint64)
    products = np.empty((len(weights), len(weights)))
    weighted_overlaps(words, np.ones(words.shape[1]), products)
    shares, roots = weights / weights.sum(), np.sqrt(weights)
    products -= np.einsum("st,t->s", products, shares)[:, None]
    products -= np.einsum("st,s->t", products, shares)
    products *= roots
    products *= roots[:, None]
    products[np.diag_indices(len(weights))] += _SELECTION_ALPHA
    factor = cho_factor(products.T, overwrite_a=True, check_finite=False)
    factors = cho_solve(factor, (targets * roots).T, check_finite=False).T * roots
    return factors - factors.sum(axis=1, keepdims=True) * shares
