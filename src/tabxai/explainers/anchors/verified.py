"""From a path to a verified rule: stop, loosen what is not needed, and test on samples that played no part in that."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from tabxai.core.arrays import Array
from tabxai.core.streams import number_keys
from tabxai.explainers.anchors.greedy import Paths
from tabxai.explainers.anchors.sampler import Sampler
from tabxai.kernels.anchor_samples import FREE

HIGHEST_THRESHOLD = 0.999

_ATTEMPTS = 2  # each may err in half of the 5%
_STOPPING_SAMPLES, _TESTING_SAMPLES = 800, 3000


@dataclass(frozen=True, eq=False)
class Verification:
    sampler: Sampler
    paths: Paths
    keys: Array
    threshold: float

    def rules(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """Bounds, precision, `met` and `cut_short` for all rows of the sampler, of which these are searched."""
        steps, precision, met = (
            np.zeros(len(self.keys), np.int64),
            np.zeros(len(self.keys)),
            np.zeros(len(self.keys), bool),
        )
        bounds, n_tests = self.paths.bounds(steps), max(_TESTING_SAMPLES, round(20 / (1 - self.threshold)))
        # A rule must stop far enough above the threshold to pass although both samples err.
        spread = np.sqrt(self.threshold * (1 - self.threshold))
        target = min(1.0, self.threshold + spread * (2 / np.sqrt(n_tests) + 1.2 / np.sqrt(_STOPPING_SAMPLES)))
        cut_short = np.zeros_like(met)
        for attempt in range(_ATTEMPTS):
            has_stopped, stopping = self._walk(rows, steps, target, self._keys("stop", attempt))
            cut_short[rows] = ~has_stopped & self.paths.is_cut_short(rows)
            candidates = self.paths.bounds(steps)
            self._prune(rows[has_stopped], candidates, target, self._keys("stop", attempt), stopping)
            self._widen(rows[has_stopped], candidates, target, self._keys("stop", attempt))
            hits = self._hits(self._keys("test", attempt), candidates, rows, n_tests).sum(axis=1)
            passes = (
                betaincinv(np.maximum(hits, 1e-9), n_tests - hits + 1, 0.05 / _ATTEMPTS) >= self.threshold
            )
            is_better = passes | (hits / n_tests >= precision[rows])
            better = rows[is_better]
            bounds[better], precision[better], met[rows] = (
                candidates[better],
                hits[is_better] / n_tests,
                passes,
            )
            rows, target = rows[has_stopped & ~passes], target + (1 - target) / 3
            if not len(rows):
                break
        return bounds, precision, met, cut_short & ~met

    def _keys(self, purpose: str, attempt: int) -> Array:
        return self.keys ^ number_keys(np.array([attempt]), purpose)

    def _hits(self, keys: Array, bounds: Array, rows: Array, size: int) -> Array:
        return self.sampler.hits(self.sampler.whole(keys, bounds, rows, size), rows[:, None])

    def _walk(self, rows: Array, steps: Array, target: float, keys: Array) -> tuple[Array, Array]:
        """Advance `steps` until the target is reached, or the path ends. Gives which rows reached it, and the last hits."""
        has_stopped, walking = np.zeros(len(steps), dtype=bool), rows
        hits = np.zeros((len(steps), _STOPPING_SAMPLES), dtype=bool)
        while len(walking):
            if len(near := walking[self.paths.precision[walking, steps[walking]] >= target - 0.02]):
                hits[near] = self._hits(keys, self.paths.bounds(steps), near, _STOPPING_SAMPLES)
                has_stopped[near] = hits[near].mean(axis=1) >= target
            walking = walking[~has_stopped[walking]]
            walking = walking[self.paths.reach(walking, steps[walking] + 1)]
            steps[walking] += 1
        for row in rows[~has_stopped[rows]]:  # a later step may have made the rule worse
            steps[row] = self.paths.precision[row, : steps[row] + 1].argmax()
        return has_stopped[rows], hits

    def _prune(self, rows: Array, bounds: Array, target: float, keys: Array, hits: Array) -> None:
        """Drop the condition that is missed least, as long as the target holds. One that was needed once stays.

        `hits` holds each rule's stopping samples, and is kept in step.
        """
        is_spare = bounds[:, 1] != FREE
        while len(rows := rows[is_spare[rows].any(axis=1)]):
            lines, columns = np.nonzero(is_spare[rows])
            moves = np.column_stack(np.broadcast_arrays(rows[lines], columns, 0, FREE))
            after = hits[rows[lines]]
            for move, sample, outputs in self.sampler.outputs(keys, bounds, moves, _STOPPING_SAMPLES):
                after[move, sample] = self.sampler.hits(outputs, moves[move, 0])
            without = np.zeros((len(rows), is_spare.shape[1]))
            without[lines, columns] = after.mean(axis=1)
            is_spare[rows] = without >= target
            is_dropped = (columns == without.argmax(axis=1)[lines]) & is_spare[rows[lines], columns]
            dropping, column = moves[is_dropped, :2].T
            bounds[dropping, :, column], is_spare[dropping, column] = (0, FREE), False
            hits[dropping] = after[is_dropped]

    def _widen(self, rows: Array, bounds: Array, target: float, keys: Array) -> None:
        """A step may overshoot, as to age > 95 where age > 80 would do. So bisect the bound that excludes most rows."""
        bins, starts = self.sampler.space.bins, self.sampler.space.training.starts
        (low, high), last, columns = bounds[rows].transpose(1, 0, 2), bins.missing - 1, np.arange(len(starts))
        is_range = (high <= last) & ~bins.is_category
        high = np.minimum(high, last)
        excluded = np.hstack([starts[columns, low], starts[columns, last + 1] - starts[columns, high + 1]])
        excluded *= np.tile(is_range, 2)
        (side, column), lines = np.divmod(excluded.argmax(axis=1), len(columns)), np.arange(len(rows))
        # Opening the only side of a condition would drop it, which was tried.
        has_both = (low[lines, column] > 0) & (high[lines, column] < last[column])
        good = bounds[rows, side, column]
        bad = np.where(excluded.any(axis=1), np.where(side, last[column] + has_both, -1 * has_both), good)
        trial = good + np.sign(bad - good)  # most bounds cannot move at all, which one step shows
        while len(at := np.flatnonzero(np.abs(bad - good) > 1)):
            place, middle = (rows[at], side[at], column[at]), trial[at]
            bounds[place] = middle
            holds = self._hits(keys, bounds, rows[at], _STOPPING_SAMPLES).mean(axis=1) >= target
            good[at], bad[at] = np.where(holds, middle, good[at]), np.where(holds, bad[at], middle)
            bounds[place], trial = good[at], (good + bad) // 2
