"""The outcomes of blocks of samples, one bit per sample: whether the model gave the class.

The cache (entries × (1 + words), uint64) has a fixed size, and threads share it without a lock. An entry
carries a checksum of its key and its bits, so one that was replaced, or is half written, reads as absent.
"""

import numpy as np

from tabxai.kernels.anchor_samples import ASK_MODEL
from tabxai.kernels.bits import subkey
from tabxai.kernels.jit import Array, inner_kernel, lean_kernel


@inner_kernel
def _checksum(key: np.uint64, words: Array) -> np.uint64:
    for at in range(len(words)):
        key = subkey(key ^ words[at], at)
    return key


@lean_kernel
def recall(cache: Array, block_key: np.uint64, words: Array) -> bool:
    """Whether the block is there. If so, `words` now holds its outcome."""
    entry = cache[block_key % np.uint64(len(cache))]
    for at in range(len(words)):
        words[at] = entry[at + 1]
    return entry[0] == _checksum(block_key, words)


@lean_kernel
def remember(
    cache: Array,
    rule_keys: Array,
    blocks: Array,
    block_size: int,
    classes: Array,
    decisions: Array,
    answers: Array,
    outcomes: Array,
) -> None:
    """Fill `outcomes` (blocks × words, zeros) and put them into the cache, in place of whatever was there.

    `decisions` is as `draw_samples` left it, and `answers` holds the model's class of each sample asked for.
    """
    start = answered = 0
    for block in range(len(blocks)):
        size = block_size if blocks[block] else 1
        for at in range(size):
            decision = decisions[start + at]
            if decision == ASK_MODEL:
                decision = answers[answered]
                answered += 1
            outcomes[block, at >> 6] |= np.uint64(decision == classes[block]) << np.uint64(at & 63)
        start += size
        key = subkey(rule_keys[block], blocks[block])
        entry = cache[key % np.uint64(len(cache))]
        entry[0] = _checksum(key, outcomes[block])
        for word in range(outcomes.shape[1]):
            entry[word + 1] = outcomes[block, word]
