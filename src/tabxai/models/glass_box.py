"""What an explainable boosting machine has learnt, in the user's columns and units."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.digits import significant
from tabxai.core.errors import NotApplicableError
from tabxai.core.schema import Column
from tabxai.models.model import Model
from tabxai.tasks import Multiclass

_MOST_BINS = 64
_MOST_ROWS = 20_000
_UNITS = {"identity": "target", "log": "log target", "logit": "log-odds", "mlogit": "logit"}


def sample_for(family: str, training: Rows) -> Rows | None:
    """The training rows that a model of this family keeps."""
    return training[:: -(-len(training) // _MOST_ROWS)] if family == "ebm" else None


def own_sources(model: Model, family: str) -> Array:
    """For each input of a model with an explanation of its own, the user's column that it comes from."""
    if model.family != family:
        raise NotApplicableError(f"The explainer {family!r} explains only a model of that kind.")
    if model.design is None:
        raise NotApplicableError(
            f"The model's own explanation is not about your columns: {model.why_no_trees}."
        )
    return model.design.sources


@dataclass(frozen=True, eq=False)
class Terms:
    """An EBM's terms. Those that use the same user's columns, such as one category's indicators, are merged."""

    model: Model
    columns: tuple[tuple[int, ...], ...]  # per term, the user's columns in it
    merged_into: tuple[int, ...]  # per term of the machine, its position in `columns`

    @classmethod
    def of(cls, model: Model) -> "Terms":
        sources = own_sources(model, "ebm")
        if any(len(group) > 1 for group in model.groups or ()):
            raise NotApplicableError("The EBM's terms are for single classes, and these were pooled.")
        term_columns = [
            tuple(sorted(set(sources[list(term)].tolist()))) for term in model.estimator.term_features_
        ]
        positions = {term: at for at, term in enumerate(dict.fromkeys(term_columns))}
        return cls(model, tuple(positions), tuple(positions[term] for term in term_columns))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(" & ".join(self.model.schema.names[at] for at in term) for term in self.columns)

    @property
    def unit(self) -> str:
        return _UNITS.get(self.model.estimator.link_, self.model.estimator.link_)

    @property
    def intercept(self) -> Array:
        return self._by_output(np.atleast_1d(self.model.estimator.intercept_))

    def scores(self, rows: Rows, tables: Any = None) -> Array:
        """rows × terms × outputs. `tables` are looked up in place of the machine's own scores."""
        machine = self.model.estimator
        if tables is not None:
            machine = copy.copy(machine)
            machine.term_scores_ = tables
        assert self.model.inputs is not None
        raw_scores = np.atleast_3d(machine.eval_terms(self.model.inputs(rows)))
        merged = np.zeros((len(rows), len(self.columns), raw_scores.shape[2]))
        for term, into in enumerate(self.merged_into):
            merged[:, into] += raw_scores[:, term]
        return self._by_output(merged)

    def _by_output(self, scores: Array) -> Array:
        if scores.shape[-1] == 1 and self.model.task.n_outputs > 1:
            scores = np.concatenate([0.0 - scores, scores], axis=-1)
        if self.model.groups is None:
            return scores
        return np.stack([scores[..., list(group)].sum(axis=-1) for group in self.model.groups], axis=-1)


def ebm_terms(model: Model) -> pd.DataFrame:
    """`term, importance`: each term's mean absolute score over the training rows and the classes."""
    terms = Terms.of(model)
    sizes = np.abs(terms.scores(_sample(model))[:, :, _shown_outputs(model)])
    return pd.DataFrame({"term": terms.names, "importance": sizes.mean(axis=(0, 2))})


def ebm_shapes(model: Model) -> pd.DataFrame:
    """`feature, label, low, high, score, sd`, and `class` if there are more than two: a row for each bin.

    The score is the mean of the feature's own term over the training rows in the bin, for the positive
    of two classes. `sd` is its spread over the bags. Categories and "missing" have no `low` and `high`.
    """
    terms, rows = Terms.of(model), _sample(model)
    scores, spread = terms.scores(rows), _spread(terms, rows)
    shapes = []
    for term, (position, *others) in enumerate(terms.columns):
        if others:
            continue
        column = model.schema.columns[position]
        in_bin, bins = _bins(column, rows[:, position])
        counts = np.bincount(in_bin)
        for output in _shown_outputs(model):
            shape = {"feature": column.name, **bins}
            for name, values in (("score", scores), ("sd", spread)):
                shape[name] = np.bincount(in_bin, values[:, term, output]) / counts
            if isinstance(model.task, Multiclass):
                shape["class"] = model.task.output_name(output)
            shapes.append(pd.DataFrame(shape))
    if not shapes:
        return pd.DataFrame(columns=["feature", "label", "low", "high", "score", "sd"])
    return pd.concat(shapes, ignore_index=True)


def _sample(model: Model) -> Rows:
    assert model.sample is not None
    return model.sample


def _shown_outputs(model: Model) -> list[int]:
    return [at for at in model.task.reported_outputs if model.groups is None or model.groups[at]]


def _spread(terms: Terms, rows: Rows) -> Array:
    """The SD of each term's score over the bags. It is NaN for merged terms, since SDs do not add up."""
    tables = getattr(terms.model.estimator, "standard_deviations_", None)
    if tables is None or any(table is None for table in tables):
        return np.full((len(rows), len(terms.columns), terms.model.task.n_outputs), np.nan)
    spread = np.abs(terms.scores(rows, tables))
    spread[:, np.bincount(terms.merged_into) > 1] = np.nan
    return spread


def _bins(column: Column, values: Array) -> tuple[Array, dict[str, Any]]:
    """Each value's bin, and the bins' `label`, `low` and `high`. No bin is empty."""
    missing = np.isnan(values)
    distinct, counts = np.unique(values[~missing], return_counts=True)
    starts = np.arange(len(distinct))
    if column.kind == "number" and len(distinct) > _MOST_BINS:
        rows_below = np.cumsum(counts) - counts
        starts = np.unique(rows_below * _MOST_BINS // counts.sum(), return_index=True)[1]
    first, last = distinct[starts], distinct[np.roll(starts, -1) - 1]
    labels = [
        column.show(high) if low == high else f"{significant(low)} to {column.show(high)}"
        for low, high in zip(first, last, strict=True)
    ]
    edges = np.concatenate([first[:1], (last[:-1] + first[1:]) / 2, last[-1:]])
    if column.kind == "category":
        edges[:] = np.nan
    in_bin = np.where(missing, len(first), np.searchsorted(first, values, side="right") - 1)
    extra = int(missing.any())
    return in_bin, {
        "label": labels + ["missing"] * extra,
        "low": np.append(edges[:-1], [np.nan] * extra),
        "high": np.append(edges[1:], [np.nan] * extra),
    }
