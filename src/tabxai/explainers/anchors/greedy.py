"""Each row's path of ever narrower rules. It does not depend on the threshold, so one path serves them all."""

import threading

import numpy as np

from tabxai.core.arrays import Array
from tabxai.explainers.anchors.sampler import Sampler
from tabxai.kernels.anchor_samples import FREE

MOST_STEPS = 48

_SAMPLES, _SURVEY_SAMPLES, _SIFTED_SAMPLES = 128, 32, 1024
_NEARLY_THERE = 0.85
_TRIED = 6  # how many of the most promising moves are tried at each step
_STEPS_A_SURVEY = 5
_COVERAGE_ROWS = 1000
_NEW_CONDITION, _NARROWING = 0.25, 0.1  # a step's fixed cost, added to the log of the coverage that it loses
_SOFTNESS = 0.4  # the scale that smooths the precision, as a share of the leads' SD


class Paths:
    """At each step, a row takes the move that buys the most smoothed precision for the coverage that it costs.

    A move narrows one column from below or from above, halfway or all the way to the row's own bin. Every few steps
    all moves are surveyed on a few samples. In between, only the most promising are tried again. Once a rule
    seldom fails, the samples are the worst of many, since random ones would no longer show why it does.
    """

    def __init__(self, sampler: Sampler, keys: Array, budget: int) -> None:
        self._sampler, self._keys, self._budget, self._lock = sampler, keys, budget, threading.Lock()
        training, count = sampler.space.training, len(keys)
        self._states = sampler.space.bins.states(sampler.values)
        self._bounds = free_bounds(*self._states.shape)
        self._steps = np.zeros((count, MOST_STEPS, 3), np.int32)
        self._lengths, self._spent = np.zeros((2, count), np.int64)
        self._has_ended, self._is_stale = np.zeros(count, dtype=bool), np.ones(count, dtype=bool)
        self._gains = np.zeros((count, 4 * self._states.shape[1]))
        self._counted = training.states[:: -(-len(training.states) // _COVERAGE_ROWS)]
        self._covers = np.ones((count, len(self._counted)), dtype=bool)
        self._numbers, self._leads = np.tile(np.arange(_SAMPLES), (count, 1)), np.zeros((count, _SAMPLES))
        self._scales, self._is_sifted = np.zeros(count), np.zeros(count, dtype=bool)
        self.precision = np.zeros((count, MOST_STEPS + 1))  # after each step, on the search's own samples
        self._seen = self._outputs(np.arange(count), _SAMPLES)  # for the samples in `_numbers`
        self._measure(np.arange(count))

    def reach(self, rows: Array, steps: Array) -> Array:
        """Grow these rows' paths until they have `steps` steps or end. Return whether each is that long."""
        with self._lock:
            while len(short := rows[(self._lengths[rows] < steps) & ~self._has_ended[rows]]):
                self._grow(short)
            return self._lengths[rows] >= steps

    def bounds(self, steps: Array) -> Array:
        """Every row's rule after so many steps."""
        bounds = free_bounds(*self._states.shape)
        for step in range(steps.max()):
            rows = np.flatnonzero(steps > step)
            bounds[rows, :, self._steps[rows, step, 0]] = self._steps[rows, step, 1:]
        return bounds

    def is_cut_short(self, rows: Array) -> Array:
        return self._spent[rows] >= self._budget

    def _grow(self, rows: Array) -> None:
        is_near = self.precision[rows, self._lengths[rows]] >= _NEARLY_THERE
        self._sift(rows[is_near & (self._is_stale[rows] | ~self._is_sifted[rows])])
        moves, is_valid = self._moves(rows)
        costs, is_surveyed = self._costs(rows, moves), self._is_stale[rows]
        self._try(rows, moves, is_valid & is_surveyed[:, None], _SURVEY_SAMPLES)
        order = np.argsort(-np.where(is_valid, self._gains[rows] / costs, -np.inf), axis=1, kind="stable")
        is_tried = is_valid & (np.argsort(order, axis=1) < _TRIED)
        seen = self._try(rows, moves, is_tried, _SAMPLES)
        worth = np.where(is_tried, self._gains[rows] / costs, 0)
        best, helps = worth.argmax(axis=1), worth.max(axis=1) > 1e-9
        among_tried = is_tried.cumsum().reshape(is_tried.shape)[helps, best[helps]] - 1
        self._take(rows[helps], moves[helps, best[helps], 1:], seen[among_tried])
        lengths = self._lengths[rows]
        self._is_stale[rows] = ~helps | (lengths % _STEPS_A_SURVEY == 0)
        self._has_ended[rows] = (is_surveyed & ~helps) | (lengths == MOST_STEPS) | self.is_cut_short(rows)

    def _moves(self, rows: Array) -> tuple[Array, Array]:
        """The moves as rows × moves × (row, column, low, high), and which of them narrow the rule and are distinct."""
        bins, states, (low, before) = (
            self._sampler.space.bins,
            self._states[rows],
            self._bounds[rows].transpose(1, 0, 2),
        )
        high, is_single = np.minimum(before, bins.missing - 1), bins.is_category | (states == bins.missing)
        lows = np.where(is_single, states, [states, (low + states + 1) // 2, low, low])
        highs = np.where(is_single, states, [high, high, states, (high + states) // 2])
        is_valid = np.where(is_single, before == FREE, (lows != low) | (highs != high))
        is_valid[1:] &= ~is_single
        is_valid[1::2] &= (lows[1::2] != lows[::2]) | (highs[1::2] != highs[::2])
        moves = np.stack(np.broadcast_arrays(rows[:, None], np.arange(states.shape[1]), lows, highs), axis=3)
        return moves.transpose(1, 0, 2, 3).reshape(len(rows), -1, 4), is_valid.transpose(1, 0, 2).reshape(
            len(rows), -1
        )

    def _costs(self, rows: Array, moves: Array) -> Array:
        """Each move's cost in log coverage. Once a rule covers hardly any row, the columns are taken as independent."""
        starts, (_, column, low, high) = self._sampler.space.training.starts, moves.transpose(2, 0, 1)
        lines, (n_columns, width) = np.arange(len(rows))[:, None], starts.shape
        owners, covered = np.nonzero(self._covers[rows])
        cells = (owners[:, None] * n_columns + np.arange(n_columns)) * width + self._counted[covered] + 1
        below = (
            np.bincount(cells.ravel(), minlength=len(rows) * starts.size)
            .reshape(-1, *starts.shape)
            .cumsum(axis=2)
        )
        kept = below[lines, column, high + 1] - below[lines, column, low]
        was_low, was_high = self._bounds[rows[:, None], :, column].transpose(2, 0, 1)
        was = starts[column, np.minimum(was_high, width - 2) + 1] - starts[column, was_low]
        share = (starts[column, high + 1] - starts[column, low] + 1) / (was + 1)
        lost = np.log((below[:, :1, -1] + 2) / (kept + 2 * share))
        return np.maximum(lost, 0) + np.where(was_high == FREE, _NEW_CONDITION, _NARROWING)

    def _try(self, rows: Array, moves: Array, is_chosen: Array, size: int) -> Array:
        """Note each move's gain, and give the outputs after it.

        The gain is in the log-odds of the smoothed precision, which still moves when the plain one is 0 or 1.
        """
        lines, places = np.nonzero(is_chosen)
        scales, numbers = self._scales[rows], self._numbers[:, :size]
        before = _softly(self._leads[rows, :size] / scales[:, None])
        sums, seen = before.sum(axis=1)[lines], self._seen[rows[lines], :size]
        changes, n_changed = np.zeros((2, len(lines)))
        for move, sample, outputs in self._sampler.outputs(
            self._keys, self._bounds, moves[is_chosen], numbers
        ):
            line, seen[move, sample] = lines[move], outputs
            after = _softly(self._sampler.leads(outputs, rows[line]) / scales[line])
            changes += np.bincount(move, after - before[line, sample], len(lines))
            n_changed += np.bincount(move, minlength=len(lines))
        odds = [
            np.log(np.maximum(total, 1e-12) / np.maximum(size - total, 1e-12))
            for total in (sums, sums + changes)
        ]
        self._gains[rows[lines], places] = odds[1] - odds[0]
        self._spent[rows] += np.bincount(lines, n_changed, len(rows)).astype(np.int64)
        return seen

    def _take(self, rows: Array, steps: Array, seen: Array) -> None:
        if len(rows):
            self._steps[rows, self._lengths[rows]], self._bounds[rows, :, steps[:, 0]] = steps, steps[:, 1:]
            states = self._counted[:, steps[:, 0]].T
            self._covers[rows] &= (states >= steps[:, 1:2]) & (states <= steps[:, 2:])
            self._lengths[rows] += 1
            self._seen[rows] = seen
            self._measure(rows)

    def _sift(self, rows: Array) -> None:
        if len(rows):
            outputs = self._outputs(rows, _SIFTED_SAMPLES)
            leads = self._sampler.leads(outputs, rows[:, None])
            self._numbers[rows] = np.argsort(leads, axis=1, kind="stable")[:, :_SAMPLES]
            worst = np.arange(len(rows))[:, None], self._numbers[rows]
            self._leads[rows], self._seen[rows] = leads[worst], outputs[worst]
            self._is_sifted[rows] = self._is_stale[rows] = True

    def _measure(self, rows: Array) -> None:
        outputs, is_sifted = self._seen[rows], self._is_sifted[rows]
        self._leads[rows] = self._sampler.leads(outputs, rows[:, None])
        if is_sifted.any():  # the worst samples would not show the precision
            outputs[is_sifted] = self._outputs(rows[is_sifted], _SAMPLES)
        self._scales[rows] = _SOFTNESS * self._sampler.leads(outputs, rows[:, None]).std(axis=1) + 0.02
        self.precision[rows, self._lengths[rows]] = self._sampler.hits(outputs, rows[:, None]).mean(axis=1)

    def _outputs(self, rows: Array, count: int) -> Array:
        return self._sampler.whole(self._keys, self._bounds, rows, count)


def free_bounds(n_rows: int, n_columns: int) -> Array:
    return np.tile(np.array([[0], [FREE]], dtype=np.int32), (n_rows, 1, n_columns))


def _softly(leads: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(leads, -25, 25)))
