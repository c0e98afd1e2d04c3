"""Random numbers that follow from a key, and the count of a word's bits."""

import numpy as np

from tabxai.kernels.jit import inner_kernel, lean_kernel


@inner_kernel
def subkey(key: np.uint64, number: int) -> np.uint64:
    """Output `number` of the SplitMix64 generator that starts at `key`."""
    state = key + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inner_kernel
def below(key: np.uint64, count: int) -> np.int64:
    """A uniform whole number from 0 to `count` − 1."""
    return np.int64(((key >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@lean_kernel
def count_bits(word: np.uint64) -> np.int64:
    """Written so that the compiler uses the processor's own instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
