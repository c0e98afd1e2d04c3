"""Runs the searches of many rows side by side, and gathers their questions into large calls of the model."""

from collections.abc import Generator, Iterable

import numpy as np

from tabxai.core.arrays import Array
from tabxai.explainers.anchors.search import Arms, Found, Plan, Race, Result, Search
from tabxai.explainers.anchors.space import MOST_CELLS
from tabxai.kernels.anchor_races import DONE, IDLE, Races, advance, remember
from tabxai.kernels.anchor_samples import ASK_MODEL, NO_SAMPLE, draw_samples
from tabxai.models.model import Model

_MOST_SLOTS = 256
_MOST_BOUNDS = 2**23  # slots × arms × columns
_CACHE_WORDS = 3 * 2**21  # 50 MB: 200 million samples in blocks of 100
# A call of the model with fewer samples than this is filled up with blocks that the races may soon want.
_SMALL_CALL = 2_000
_MOST_AHEAD = 8


def new_cache(block_size: int) -> Array:
    """An empty cache for the outcomes of blocks of this size."""
    width = 1 + _words(block_size)
    return np.zeros((max(1, _CACHE_WORDS // width), width), dtype=np.uint64)


def _words(block_size: int) -> int:
    return -(-block_size // 64)


class Arena:
    """A fixed number of slots, each of which holds one row's current race."""

    def __init__(self, plan: Plan, model: Model, cache: Array, n_rows: int) -> None:
        self.plan, self.model, self.cache = plan, model, cache
        n_columns, n_features = len(plan.space.training.features), len(model.schema)
        arms = plan.beam_width * plan.space.most_predicates
        slots = max(1, min(n_rows, _MOST_SLOTS, _MOST_BOUNDS // (arms * n_columns)))
        block_size = plan.settings.block_size

        def whole(*shape: int) -> Array:
            return np.zeros((slots, *shape), dtype=np.int64)

        self.races = Races(
            phase=whole(),
            n_arms=whole(),
            n_winners=whole(),
            round=whole(),
            allowance=whole(),
            verify_level=np.zeros(slots),
            keys=whole(arms).view(np.uint64),
            samples=whole(arms),
            hits=whole(arms),
            blocks=whole(arms),
            winners=whole(plan.beam_width),
            accepted=np.zeros((slots, plan.beam_width), dtype=bool),
            n_logged=whole(),
            log=whole(4 * arms, 2),
            outcomes=whole(4 * arms, _words(block_size)).view(np.uint64),
        )
        self.low, self.high = np.zeros((2, slots, arms, n_columns), dtype=np.int32)
        self.values, self.classes = np.zeros((slots, n_columns)), whole()
        self.requests = np.empty((slots * (arms + 1), 2), dtype=np.int64)
        self.blocks_per_call = max(1, MOST_CELLS // (n_features * block_size))
        self.samples = np.empty((self.blocks_per_call * block_size, n_features))

    def run(self, searches: Iterable[tuple[Search, int]]) -> list[Found]:
        """The rule that each search finds for its class."""
        waiting = enumerate(searches)
        running: dict[int, tuple[int, Generator[Race, Result, Found]]] = {}
        found: dict[int, Found] = {}

        def admit(slot: int) -> None:
            self.races.phase[slot] = IDLE
            if (entry := next(waiting, None)) is not None:
                position, (search, self.classes[slot]) = entry
                self.values[slot] = search.values
                running[slot] = position, search.run()
                self._start(slot, next(running[slot][1]))

        for slot in range(len(self.classes)):
            admit(slot)
        while running:
            self._make_room_in_log()
            count = advance(self.races, self.plan.settings, self.cache, self.requests)
            if count:
                self._answer(*self.requests[:count].T)
            for slot in np.flatnonzero(self.races.phase == DONE).tolist():
                try:
                    self._start(slot, running[slot][1].send(self._result(slot)))
                except StopIteration as end:
                    found[running.pop(slot)[0]] = end.value
                    admit(slot)
        return [found[position] for position in range(len(found))]

    def _arms(self, slot: int) -> Arms:
        races, count = self.races, self.races.n_arms[slot]
        tables = races.keys, self.low, self.high, races.samples, races.hits, races.blocks
        return Arms(*(table[slot, :count] for table in tables))

    def _start(self, slot: int, race: Race) -> None:
        races = self.races
        races.phase[slot], races.n_arms[slot], races.n_winners[slot] = (
            race.phase,
            len(race.arms.keys),
            race.n_winners,
        )
        races.round[slot], races.n_logged[slot] = 1, 0
        races.allowance[slot], races.verify_level[slot] = race.allowance, race.verify_level
        for target, source in zip(self._arms(slot), race.arms, strict=True):
            target[:] = source

    def _result(self, slot: int) -> Result:
        races = self.races
        places, entries = slice(races.n_winners[slot]), slice(races.n_logged[slot])
        return Result(
            arms=self._arms(slot),
            winners=races.winners[slot, places],
            accepted=races.accepted[slot, places],
            allowance=int(races.allowance[slot]),
            log=races.log[slot, entries],
            outcomes=races.outcomes[slot, entries],
        )

    def _make_room_in_log(self) -> None:
        races = self.races
        if races.n_logged.max() + races.keys.shape[1] > races.log.shape[1]:
            log, outcomes = (
                np.concatenate([old, np.zeros_like(old)], axis=1) for old in (races.log, races.outcomes)
            )
            self.races = races._replace(log=log, outcomes=outcomes)

    def _answer(self, slots: Array, entries: Array) -> None:
        """Find the outcomes of the blocks that the races wait for."""
        races = self.races
        arms, blocks = races.log[slots, entries].T
        # Rule keys are random, so adding a block's number gives it a name of its own.
        names = races.keys[slots, arms] + blocks.astype(np.uint64)
        _, asked, same_as = np.unique(names, return_index=True, return_inverse=True)
        numbers = blocks[asked]
        depth = min(_MOST_AHEAD, _SMALL_CALL // (len(asked) * self.plan.settings.block_size))
        if depth > 1:
            # An arm that has needed many blocks is likely to need more.
            steps, which = np.nonzero(np.arange(depth)[:, None] <= numbers // 2)
            asked, numbers = asked[which], numbers[which] + steps
        parts = [slice(at, at + self.blocks_per_call) for at in range(0, len(asked), self.blocks_per_call)]
        outcomes = [self._outcomes(slots[asked[part]], arms[asked[part]], numbers[part]) for part in parts]
        answers = np.concatenate(outcomes)[same_as]
        races.outcomes[slots, entries] = answers
        races.hits[slots, arms] += np.bitwise_count(answers).sum(axis=1, dtype=np.int64)

    def _outcomes(self, slots: Array, arms: Array, blocks: Array) -> Array:
        block_size, keys = self.plan.settings.block_size, self.races.keys[slots, arms]
        decisions = np.full((len(blocks), 64 * _words(block_size)), NO_SAMPLE, dtype=np.int64)
        rules = keys, blocks, self.low[slots, arms], self.high[slots, arms], self.values[slots]
        count = draw_samples(self.plan.space.training, *rules, block_size, self.samples, decisions)
        if count:
            decisions[decisions == ASK_MODEL] = self.model.decide(self.samples[:count])
        outcomes = np.packbits(decisions == self.classes[slots, None], axis=1, bitorder="little").view("<u8")
        remember(self.cache, keys, blocks, outcomes)
        return outcomes
