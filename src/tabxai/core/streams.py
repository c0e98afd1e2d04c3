"""Keyed randomness: a draw depends on what it is for, never on what was drawn before."""

import hashlib

import numpy as np
from scipy.special import ndtri

from tabxai.core.arrays import Array, Rows

N_POOLS = 32

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def key(*parts: int | str | bytes) -> int:
    """A 64-bit key that is the same in every process and on every machine."""
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode()
        digest.update(len(data).to_bytes(8, "little") + data)
    return int.from_bytes(digest.digest(), "little")


def generator(*parts: int | str | bytes) -> np.random.Generator:
    """An independent NumPy generator for these parts."""
    return np.random.default_rng(key(*parts))


def _mix(state: Array) -> Array:
    """The output function of SplitMix64."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def _counters(count: int) -> Array:
    return np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN


def row_keys(rows: Rows, *parts: int | str | bytes) -> Array:
    """One uint64 key per row, from the parts and the row's contents alone."""
    # Adding 0.0 turns -0.0 into 0.0, and `where` gives every NaN one bit pattern.
    cells = np.ascontiguousarray(np.where(np.isnan(rows), np.nan, rows + 0.0), dtype=np.float64)
    by_column = _mix(_counters(cells.shape[1]) + np.uint64(key(*parts)))
    return _mix(_mix(cells.view(np.uint64) ^ by_column).sum(axis=1, dtype=np.uint64))


def number_keys(numbers: Array, *parts: int | str | bytes) -> Array:
    """One uint64 key per row number."""
    return row_keys(np.asarray(numbers, dtype=np.float64)[:, None], *parts)


def uniforms(keys: Array, count: int) -> Array:
    """keys × count draws, strictly between 0 and 1."""
    bits = _mix(keys[:, None] + _counters(count)) >> np.uint64(12)
    return (bits + 0.5) * 2.0**-52


def normals(keys: Array, count: int) -> Array:
    """keys × count standard normal draws."""
    return ndtri(uniforms(keys, count))


def patient_keys(rows: Rows, patients: Array | None, *parts: int | str | bytes) -> Array:
    """Like `row_keys`, but patients with equal values get different keys, so their sampling errors average out."""
    return row_keys(rows if patients is None else np.column_stack([rows, patients]), *parts)


def pools_of(patients: Array) -> Array:
    """Each patient's pool. The patients of a pool share costly draws, so intervals resample whole pools."""
    return patients % N_POOLS
