"""Do the features that an explanation puts first really carry the model's output, and push the way that it says?"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tabxai.core.arrays import Array, Rows, ratio
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.streams import patient_keys, uniforms
from tabxai.metrics.base import Metric, MetricOptions
from tabxai.metrics.inputs import as_matrix, undefined_where_nan
from tabxai.models.model import Model

_STEPS, _DRAWS = 10, 16
_SIGNED_FEATURES, _SIGN_DRAWS = 3, 48
_CELLS_PER_CALL = 4_000_000
_SMALLEST_RISK = 1e-12
_OFTEN_CERTAIN = 0.1  # of the training rows
_CAVEAT = (
    "This metric replaces cells by those of other patients. That favours explainers that do the same, such as "
    "KernelSHAP and LIME, over TreeSHAP and a model's own explanation, so do not read much into a small lead."
)


@dataclass(frozen=True, eq=False)
class _Replacing:
    """Asks the model about rows in which some cells come from training rows. Its fields are a metric's needs."""

    explanation: Attributions
    outputs: Array
    model: Model
    background: Rows
    background_outputs: Array
    options: MetricOptions
    seed: int
    patients: Array | None

    @cached_property
    def values(self) -> Array:
        return as_matrix(self.explanation.values)

    @cached_property
    def ranks(self) -> Array:
        """Each feature's rank by size, from 0. Ties are broken by random draws that are the same for all explainers."""
        ties = uniforms(self._keys("ties"), self.values.shape[1])
        return np.argsort(np.lexsort((ties, -np.abs(self.values))), axis=1)

    @cached_property
    def steps(self) -> Array:
        return np.arange(1, max(1, min(_STEPS, self.values.shape[1] - 1)) + 1)

    @cached_property
    def span(self) -> float:
        """What a move of the output is divided by."""
        if self._uses_log_odds:
            return float(np.ptp(self._scaled(self.background_outputs), axis=0).max()) or np.nan
        return self.model.task.output_scale(self.background_outputs)

    def moves(self, is_kept: Callable[[Array, Array], Array], steps: Array, n_draws: int = _DRAWS) -> Array:
        """rows × steps: the mean change of the explained output. `is_kept` takes a cell's rank and the step."""
        rows, original = self.explanation.rows, self._scaled(self.outputs)
        draws = (uniforms(self._keys("replacements"), n_draws) * len(self.background)).astype(np.intp)
        moves = np.empty((len(rows), len(steps)))
        block = max(1, _CELLS_PER_CALL // (len(steps) * n_draws * rows.shape[1]))
        for start in range(0, len(rows), block):
            part = np.arange(start, min(start + block, len(rows)))
            ranks = self.ranks[part][
                :, self.explanation.schema.owners
            ]  # a test's summaries are replaced together
            kept = is_kept(ranks[:, None, None, :], steps[None, :, None, None])
            mixed = np.where(kept, rows[part, None, None, :], self.background[draws[part]][:, None, :, :])
            predicted = self._scaled(self.model.predict(mixed.reshape(-1, rows.shape[1])))
            predicted, classes = (
                predicted.reshape(len(part), len(steps), n_draws, -1),
                self.explanation.class_index[part],
            )
            moved = predicted[np.arange(len(part)), :, :, classes] - original[part, classes][:, None, None]
            moves[part] = np.ascontiguousarray(moved).mean(axis=2)
        return moves

    @cached_property
    def _uses_log_odds(self) -> bool:
        """Whether to measure changes in log-odds. Not for forests, which average risks and often give exactly 0 or 1."""
        if self.options.faithfulness == "gaps" or self.model.task.output_unit != "probability":
            return False
        if self.model.trees is not None:
            return self.model.trees.forest.link != "identity"
        return bool((self.background_outputs == 0).any(axis=1).mean() < _OFTEN_CERTAIN)

    @cached_property
    def _floor(self) -> float:
        """A risk of exactly 0 counts as half the smallest other one, so that it does not outweigh all else."""
        risks = self.background_outputs
        return max(risks.min(where=risks > 0, initial=0.5) / 2 if (risks == 0).any() else 0, _SMALLEST_RISK)

    def _scaled(self, outputs: Array) -> Array:
        if not self._uses_log_odds:
            return outputs
        risks = np.clip(outputs, self._floor, 1 - self._floor)
        fast = self.model.trees.forest if self.model.trees is not None else self.model.linear
        if (
            fast is not None and fast.link == "hazard"
        ):  # a Cox model adds up on the log of the cumulative hazard
            return np.log(-np.log(risks[:, :1])) * [-1, 1]
        return np.log(risks) - np.log1p(-risks)

    def _keys(self, purpose: str) -> Array:
        return patient_keys(self.explanation.rows, self.patients, self.seed, purpose)


def _deletion(replacing: _Replacing) -> Array:
    moves = replacing.moves(np.greater_equal, replacing.steps)
    if replacing.options.faithfulness == "paths":
        # Each step counts by its own size, or two leading features that oppose each other would cancel.
        moves = np.abs(np.diff(moves, axis=1, prepend=0)).cumsum(axis=1)
    return 1 - np.abs(moves).mean(axis=1) / replacing.span


def _insertion(replacing: _Replacing) -> Array:
    return 1 - np.abs(replacing.moves(np.less, replacing.steps)).mean(axis=1) / replacing.span


def _signs(replacing: _Replacing) -> Array:
    """A feature that pushes up should lower the output when it is replaced. One that moves nothing counts a half."""
    count = min(_SIGNED_FEATURES, replacing.values.shape[1])
    moves = replacing.moves(np.not_equal, np.arange(count), _SIGN_DRAWS)
    leading = np.take_along_axis(replacing.values, np.argsort(replacing.ranks, axis=1)[:, :count], axis=1)
    moves[np.abs(moves) <= 1e-6 * np.nan_to_num(replacing.span)] = 0  # rounding has no direction
    agrees = (1 - np.sign(leading) * np.sign(moves)) / 2
    # Weighted by size, since an attribution near 0 makes almost no claim about its sign.
    return ratio((agrees * np.abs(leading)).sum(axis=1), np.abs(leading).sum(axis=1))


def _metric(name: str, question: str, score: Callable[[_Replacing], Array], **declared: Any) -> Metric:
    def compute(**needs: Any) -> Array:
        replacing = _Replacing(**needs)
        return undefined_where_nan(score(replacing), replacing.values)

    compute.__signature__ = inspect.signature(_Replacing)  # type: ignore[attr-defined]
    # A model may leave the range of its training predictions, so there is no lower end.
    declared = {"requires": frozenset({"attributions"}), "better": "high", "low": -np.inf, **declared}
    return Metric(name=name, question=question, compute=compute, high=1, caveat=_CAVEAT, **declared)


METRICS = (
    _metric(
        "deletion",
        "How much of the output stays when the leading features are replaced?",
        _deletion,
        better="low",
    ),
    _metric("insertion", "How much of the output do the leading features restore alone?", _insertion),
    _metric(
        "sign_faithfulness",
        "Does replacing a leading feature move the output the way that its sign says?",
        _signs,
        requires=frozenset({"attributions", "signs"}),
        low=0,
        chance=lambda explanation: np.full(len(explanation), 0.5),
    ),
)
