"""Runs the searches of many rows side by side, and gathers their questions into large calls of the model."""

import numpy as np

from tabxai.core.arrays import Array
from tabxai.explainers.anchors.space import MOST_CELLS, RuleSpace
from tabxai.kernels.anchor_cache import remember
from tabxai.kernels.anchor_races import RULE, Settings
from tabxai.kernels.anchor_samples import ASK_MODEL, FREE, draw_samples
from tabxai.kernels.anchor_search import (
    IDLE,
    PROGRESS,
    REQUEST,
    Rows,
    Slots,
    admit,
    advance,
    deliver,
    next_races,
)
from tabxai.models.model import Model

_MOST_SLOTS = 128
_SLOT_WORDS = 2**23  # 67 MB for all slots
_EVIDENCE_WORDS = 1024  # 51,200 samples in blocks of 100
_LOG_WORDS = 2**14  # 4,096 blocks of 100
_CACHE_WORDS = 3 * 2**21  # 50 MB: 200 million samples in blocks of 100
# A model call with fewer samples than this is padded with blocks that the races may soon request.
_SMALL_CALL = 2_000
_MOST_AHEAD = 8


def new_cache(block_size: int) -> Array:
    """An empty cache for the outcomes of blocks of this size."""
    width = 1 + _words(block_size)
    return np.zeros((max(1, _CACHE_WORDS // width), width), dtype=np.uint64)


def _words(block_size: int) -> int:
    return -(-block_size // 64)


class Arena:
    """A fixed number of slots, each of which holds one row's search."""

    def __init__(
        self, space: RuleSpace, model: Model, settings: Settings, beam_width: int, cache: Array, n_rows: int
    ) -> None:
        self.training, self.model, self.settings, self.cache = space.training, model, settings, cache
        self.space = space
        n_columns, n_predicates = len(space.training.features), space.most_predicates
        n_arms, entry = beam_width * n_predicates + 1, 2 + _words(settings.block_size)
        evidence = _EVIDENCE_WORDS * beam_width, n_predicates + 1 + beam_width
        words = evidence[0] * evidence[1] + _LOG_WORDS + n_arms * n_columns
        count = max(1, min(n_rows, _MOST_SLOTS, _SLOT_WORDS // words))
        self.slots = Slots(
            progress=np.zeros(count, PROGRESS),
            predicates=np.empty((count, n_predicates, 3), np.int32),
            keys=np.empty((count, n_predicates), np.uint64),
            arms=np.zeros((count, n_arms), RULE),
            kept=np.zeros((count, n_arms), RULE),
            winners=np.empty((count, beam_width), np.int64),
            log=np.empty((count, _LOG_WORDS // entry, entry), np.uint64),
            evidence=np.empty((count, *evidence), np.uint64),
        )
        self.requests = np.empty(count * n_arms, REQUEST)
        self.bounds = np.empty((count * n_arms, 2, n_columns), np.int32)
        self.call_size = max(settings.block_size, MOST_CELLS // len(model.schema))
        self.samples = np.empty((self.call_size + settings.block_size, len(model.schema)))
        self.decisions = np.empty(len(self.samples), np.int64)

    def run(self, rows: Rows, values: Array, classes: Array, waiting: Array) -> None:
        """Search a rule for each of the `waiting` rows, and write it into `rows`."""
        slots, settings, phases = self.slots, self.settings, self.slots.progress["phase"]
        wanted, ended = np.empty(slots.arms.shape[1], np.int64), np.empty(len(phases), np.int64)
        classes = classes.astype(np.int64)
        while len(waiting) or (phases != IDLE).any():
            if len(waiting) and len(free := np.flatnonzero(phases == IDLE)):
                admit(self.training, rows, slots, free, waiting)
                waiting = waiting[len(free) :]
            count, n_ended = advance(slots, settings, self.cache, wanted, self.requests, self.bounds, ended)
            if count:
                requests = self.requests[:count]
                outcomes = self._answer(requests, values, classes)
                deliver(slots.arms, slots.log, requests, outcomes, settings.block_size)
            if n_ended:
                next_races(self.training, rows, slots, settings, ended[:n_ended])

    def _answer(self, requests: Array, values: Array, classes: Array) -> Array:
        """The outcomes of the blocks that the races wait for."""
        block_size = self.settings.block_size
        # Rule keys are random, so key + block number identifies a block.
        names = requests["key"] + requests["block"].astype(np.uint64)
        _, asked, same_as = np.unique(names, return_index=True, return_inverse=True)
        blocks = requests["block"][asked]
        depth = min(_MOST_AHEAD, _SMALL_CALL // (len(asked) * block_size))
        if depth > 1:
            # An arm that has needed many blocks is likely to need more.
            steps, which = np.nonzero(np.arange(depth)[:, None] <= blocks // 2)
            asked, blocks = asked[which], blocks[which] + steps
        keys, rows = requests["key"][asked], requests["row"][asked]
        outcomes = np.zeros((len(asked), _words(block_size)), np.uint64)
        ends = np.cumsum(np.where(blocks, block_size, 1))
        starts = np.searchsorted(ends, np.arange(0, ends[-1], self.call_size), side="right").tolist()
        for part in map(slice, starts, [*starts[1:], None]):
            named = keys[part], blocks[part]
            rules = self.bounds[asked[part]], values[rows[part]]
            count = draw_samples(self.training, *named, *rules, block_size, self.samples, self.decisions)
            samples = self.samples[:count]
            if self.model.schema.has_tests:
                is_bounded = np.repeat(rules[0][:, 1] != FREE, np.where(blocks[part], block_size, 1), axis=0)
                is_asked = self.decisions[: len(is_bounded)] == ASK_MODEL
                samples = self.space.possible(self.model.schema, samples, is_bounded[is_asked])
            answers = np.asarray(self.model.decide(samples) if count else (), np.int64)
            remember(
                self.cache, *named, block_size, classes[rows[part]], self.decisions, answers, outcomes[part]
            )
        return outcomes[same_as]
