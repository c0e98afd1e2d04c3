"""A forest's margins."""

from typing import Any

import numpy as np

from tabxai.kernels.jit import kernel


class Predictor:
    def __init__(self, forest: Any) -> None:
        self._forest = forest

    def margins(self, inputs: Any) -> Any:
        f = self._forest
        sums = np.zeros((len(inputs), len(f.base)))
        _walk(
            inputs,
            f.roots,
            f.first_output,
            f.left,
            f.right,
            f.feature,
            f.threshold,
            f.missing_left,
            f.category_set,
            f.category_sets,
            f.value,
            sums,
        )
        return f.base + sums / f.divisor


@kernel()
def _walk(
    inputs, roots, first, left, right, feature, threshold, missing_left, category_set, sets, value, sums
):  # type: ignore[no-untyped-def]
    for tree in range(len(roots)):
        for row in range(len(inputs)):
            node = roots[tree]
            while left[node] >= 0:
                x = inputs[row, feature[node]]
                if np.isnan(x):
                    goes_left = missing_left[node]
                elif category_set[node] >= 0:
                    goes_left = 0 <= x < sets.shape[1] and x == int(x) and sets[category_set[node], int(x)]
                else:
                    goes_left = x <= threshold[node]
                node = left[node] if goes_left else right[node]
            for k in range(value.shape[1]):
                sums[row, first[tree] + k] += value[node, k]
