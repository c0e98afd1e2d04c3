"""What a comparison of two sets of attributions gives when the features of one are shuffled."""

from collections.abc import Callable

import numpy as np

from tabxai.core.arrays import Array, ratio
from tabxai.core.streams import generator

_SHUFFLED_ROWS = 10_000


def shuffled(score: Callable[[Array, Array], Array], first: Array, second: Array, seed: int) -> Array:
    """Per row, the mean score over the shuffles for which it is defined."""
    random = generator(seed, "chance")
    shuffles = int(np.clip(_SHUFFLED_ROWS // len(first), 2, 200))
    shuffles = max(2, min(shuffles, 20_000_000 // first.size))
    scores = np.array([score(first, random.permuted(second, axis=1)) for _ in range(shuffles)])
    return ratio(np.nansum(scores, axis=0), np.isfinite(scores).sum(axis=0))
