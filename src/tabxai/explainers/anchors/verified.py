"""From a path to a verified rule: stop growing, loosen what is not needed, and test on fresh samples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from tabxai.core.arrays import Array
from tabxai.core.streams import number_keys
from tabxai.explainers.anchors.greedy import Paths
from tabxai.explainers.anchors.sampler import Sampler
from tabxai.explainers.anchors.stopping import SIZE, StoppingSamples
from tabxai.kernels.anchor_samples import FREE

HIGHEST_THRESHOLD = 0.999

_ATTEMPTS = 2  # each is tested at half of the 5% level
_TESTING_SAMPLES = 3000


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
        # The stopping target lies above the threshold by the sampling error of both the stopping and the test samples.
        spread = np.sqrt(self.threshold * (1 - self.threshold))
        target = min(1.0, self.threshold + spread * (2 / np.sqrt(n_tests) + 1.2 / np.sqrt(SIZE)))
        cut_short = np.zeros_like(met)
        for attempt in range(_ATTEMPTS):
            stopping = StoppingSamples(self.sampler, self._keys("stop", attempt), target)
            has_stopped = self._walk(rows, steps, stopping)
            cut_short[rows] = ~has_stopped & self.paths.is_cut_short(rows)
            candidates = self.paths.bounds(steps)
            self._prune(rows[has_stopped], candidates, stopping)
            self._widen(rows[has_stopped], candidates, stopping)
            tests = self.sampler.whole(self._keys("test", attempt), candidates, rows, n_tests)
            hits = self.sampler.hits(tests, rows[:, None]).sum(axis=1)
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

    def _walk(self, rows: Array, steps: Array, stopping: StoppingSamples) -> Array:
        """Advance `steps` until the target is reached, or the path ends. Gives which rows reached it."""
        has_stopped, walking = np.zeros(len(steps), dtype=bool), rows
        while len(walking):
            if len(near := walking[self.paths.precision[walking, steps[walking]] >= stopping.target - 0.02]):
                has_stopped[near] = stopping.stop(self.paths.bounds(steps), near)
            walking = walking[~has_stopped[walking]]
            walking = walking[self.paths.reach(walking, steps[walking] + 1)]
            steps[walking] += 1
        for row in rows[~has_stopped[rows]]:  # a later step may have made the rule worse
            steps[row] = self.paths.precision[row, : steps[row] + 1].argmax()
        return has_stopped[rows]

    def _prune(self, rows: Array, bounds: Array, stopping: StoppingSamples) -> None:
        """Drop the least needed condition for as long as the target holds. One that was needed once is not tried again."""
        is_spare = bounds[:, 1] != FREE
        while len(rows := rows[is_spare[rows].any(axis=1)]):
            lines, columns = np.nonzero(is_spare[rows])
            moves = np.column_stack(np.broadcast_arrays(rows[lines], columns, 0, FREE))
            without = np.zeros((len(rows), is_spare.shape[1]))
            without[lines, columns], hits = stopping.after(bounds, moves)
            is_spare[rows] = without >= stopping.target
            is_dropped = (columns == without.argmax(axis=1)[lines]) & is_spare[rows[lines], columns]
            stopping.take(bounds, moves[is_dropped], hits[is_dropped])
            is_spare[moves[is_dropped, 0], columns[is_dropped]] = False

    def _widen(self, rows: Array, bounds: Array, stopping: StoppingSamples) -> None:
        """Loosen the bound that excludes most rows by bisection, since a step may give age > 95 where age > 80 would do."""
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
        while len(active := np.flatnonzero(np.abs(bad - good) > 1)):
            moves = np.column_stack([rows[active], column[active], bounds[rows[active], :, column[active]]])
            moves[np.arange(len(active)), 2 + side[active]] = trial[active]
            precision, hits = stopping.after(bounds, moves)
            holds = precision >= stopping.target
            stopping.take(bounds, moves[holds], hits[holds])
            good[active], bad[active] = (
                np.where(holds, trial[active], good[active]),
                np.where(holds, bad[active], trial[active]),
            )
            trial = (good + bad) // 2
