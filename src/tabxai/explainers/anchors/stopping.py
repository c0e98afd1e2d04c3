"""The fixed samples on which a rule stops growing and is loosened."""

import numpy as np

from tabxai.core.arrays import Array
from tabxai.explainers.anchors.sampler import Sampler
from tabxai.kernels.anchor_samples import FREE
from tabxai.kernels.rule_moves import WHOLE

SIZE = 800

_STAGES = (96, 320)


class StoppingSamples:
    """Most rules that are tried fall short. So the likeliest misses come first, and a rule is given up at one too many.

    The answers are those that all samples would give.
    """

    def __init__(self, sampler: Sampler, keys: Array, target: float) -> None:
        self._sampler, self._keys, self.target = sampler, keys, target
        self._hits = np.zeros((len(keys), SIZE), dtype=bool)  # under each row's rule, once it has stopped
        self._chances = np.ones((len(keys), SIZE))  # of the row's class, when the sample was last seen
        self._order = np.tile(np.arange(SIZE), (len(keys), 1))

    def stop(self, bounds: Array, rows: Array) -> Array:
        """Whether these rows' rules reach the target."""
        precision, hits = self.after(bounds, np.column_stack(np.broadcast_arrays(rows, WHOLE, 0, FREE)))
        self._hits[rows], self._order[rows] = hits, np.argsort(self._chances[rows], axis=1)
        return precision >= self.target

    def after(self, bounds: Array, moves: Array) -> tuple[Array, Array]:
        """The precision and the hits after each move of a stopped rule. The precision is 0 where it falls short."""
        sampler, rows, left = self._sampler, moves[:, 0], np.arange(len(moves))
        hits, is_seen = self._hits[rows], np.zeros(self._hits.shape, dtype=bool)
        for numbers in np.split(self._order, _STAGES, axis=1):
            for move, sample, outputs in sampler.outputs(self._keys, bounds, moves[left], numbers):
                row = rows[left[move]]
                number = numbers[row, sample]
                hits[left[move], number] = sampler.hits(outputs, row)
                self._chances[row, number] = outputs[np.arange(len(row)), sampler.classes[row]]
            np.put_along_axis(is_seen, numbers, True, axis=1)
            left = left[(hits[left] | ~is_seen[rows[left]]).mean(axis=1) >= self.target]
        precision = np.zeros(len(moves))
        precision[left] = hits[left].mean(axis=1)
        return precision, hits

    def take(self, bounds: Array, moves: Array, hits: Array) -> None:
        """Make these moves, at most one a row, whose hits `after` gave."""
        bounds[moves[:, 0], :, moves[:, 1]], self._hits[moves[:, 0]] = moves[:, 2:], hits
