"""The fixed samples on which a rule stops growing and is loosened."""

from itertools import pairwise

import numpy as np

from tabxai.core.arrays import Array
from tabxai.explainers.anchors.sampler import Sampler
from tabxai.kernels.anchor_samples import FREE
from tabxai.kernels.rule_moves import WHOLE

SIZE = 800

_STAGES = (0, 96, 320, SIZE)


class StoppingSamples:
    """Tests rules against a target precision. The likeliest misses come first, so a rule that falls short ends early.

    The answers are those that all samples would give.
    """

    def __init__(self, sampler: Sampler, keys: Array, target: float) -> None:
        self._sampler, self._keys, self.target = sampler, keys, target
        # Per row: the samples' numbers, and in that order what was last seen of each.
        self._numbers = np.tile(np.arange(SIZE), (len(keys), 1))
        self._hits, self._chances = np.zeros((len(keys), SIZE), dtype=bool), np.ones((len(keys), SIZE))

    def stop(self, bounds: Array, rows: Array) -> Array:
        """Whether these rows' rules reach the target."""
        precision, self._hits[rows] = self.after(
            bounds, np.column_stack(np.broadcast_arrays(rows, WHOLE, 0, FREE))
        )
        order = SIZE * rows[:, None] + np.argsort(self._chances[rows], axis=1)
        for per_sample in (self._numbers, self._hits, self._chances):
            per_sample[rows] = per_sample.take(order)
        return precision >= self.target

    def after(self, bounds: Array, moves: Array) -> tuple[Array, Array]:
        """The precision and the hits after each move of a stopped rule. The precision is 0 where it falls short."""
        sampler, left, hits = self._sampler, np.arange(len(moves)), self._hits[moves[:, 0]]
        for start, end in pairwise(_STAGES):
            for move, sample, outputs in sampler.outputs(
                self._keys, bounds, moves[left], self._numbers[:, start:end]
            ):
                rows = moves[left, 0][move]
                hits[:, start:][left[move], sample] = sampler.hits(outputs, rows)
                self._chances[:, start:][rows, sample] = outputs[np.arange(len(rows)), sampler.classes[rows]]
            at_best = (np.count_nonzero(hits[left, :end], axis=1) + SIZE - end) / SIZE
            left = left[is_left := at_best >= self.target]
        precision = np.zeros(len(moves))
        precision[left] = at_best[is_left]
        return precision, hits

    def take(self, bounds: Array, moves: Array, hits: Array) -> None:
        """Apply these moves, at most one a row. `hits` are those that `after` gave for them."""
        bounds[moves[:, 0], :, moves[:, 1]], self._hits[moves[:, 0]] = moves[:, 2:], hits
