"""Samples of rows and columns that depend on a table's size and contents, never on a clock."""

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.streams import generator
from tabxai.models.learners.base import Job
from tabxai.models.learners.encoding import Encoding
from tabxai.stats.folds import inner_folds
from tabxai.stats.survival import expected_events

_SCREENING_CELLS = 20_000_000


def sample_rows(job: Job, count: int, purpose: str, *, least: int = 1) -> Array:
    """About `count` positions, in order, with the classes in their shares and `least` rows of each."""
    order = generator(job.seed, purpose).permutation(len(job.y))
    if not job.n_classes:
        return np.sort(order[:count])
    members = (order[job.y[order] == label] for label in range(job.n_classes))
    taken = [rows[: max(least, round(len(rows) * count / len(order)))] for rows in members]
    return np.sort(np.concatenate(taken))


def folds_of_patients(job: Job, rows: Array, count: int) -> list[tuple[Array, Array]]:
    """Folds of these rows for stopping early, or none unless rows are grouped.

    A learner that is judged on other rows of its own patients would stop only once it has memorised them.
    """
    if job.groups is None:
        return []
    return inner_folds(len(rows), job.y[rows] if job.n_classes else None, job.groups[rows], count, job.seed)


def strongest_columns(job: Job, most: int) -> tuple[Array, tuple[str, ...]]:
    """The columns most correlated with the target in the training rows, in order, and a note if any is left out."""
    total = len(job.schema)
    if not job.options.budget or total <= most:
        return np.arange(total), ()
    rows = sample_rows(job, max(1000, _SCREENING_CELLS // total), "screening")
    encoding = Encoding.of(job.schema, job.X[rows], impute=True)
    table = encoding.transform(job.X[rows])
    y = job.y[rows]
    targets = [y == label for label in range(job.n_classes)] or [y]
    if job.follow_up is not None:  # the events less those expected, since a longer follow-up sees more
        targets = [y - expected_events(job.follow_up["time"][rows], y > 0)]
    table = _unit(table)
    correlation = np.max([np.abs(np.einsum("ij,i->j", table, _unit(target))) for target in targets], axis=0)
    strength = np.zeros(total)
    np.maximum.at(strength, encoding.sources, correlation)
    note = (
        f"Training budget: it uses the {most:,} of {total:,} columns that correlate most with the target "
        "in the training rows."
    )
    return np.sort(np.argsort(-strength, kind="stable")[:most]), (note,)


def _unit(values: Array) -> Array:
    values = values.astype(np.float64)
    centred = values - values.mean(axis=0)
    return centred / np.where(np.ptp(values, axis=0) > 0, np.sqrt((centred**2).sum(axis=0)), np.inf)
