"""Forest prediction against scikit-learn, on rows like those that the explainers make up."""

from functools import partial

import numpy as np

from benchmarks.forests import available, case, mixed_rows
from benchmarks.harness import Side, compare
from tabxai.core.schema import Schema
from tabxai.models.adapters.adapt import adapt

TARGETS = {100: None, 1_000: None, 5_000: 5}


def same_bits(ours: np.ndarray, theirs: np.ndarray) -> str:
    np.testing.assert_array_equal(ours, theirs)
    return "the same bits"


def main() -> None:
    for name in available():
        forest, train, *_ = case(name)
        model = adapt(forest, Schema.of(train), train)
        for count, target in TARGETS.items():
            rows = mixed_rows(train, count)
            compare(
                f"prediction, {name}, {count:,} rows",
                Side("tabxai", partial(model.predict, rows), count),
                Side("scikit-learn", partial(forest.predict_proba, rows), count),
                agree=same_bits,
                target=target,
                rounds=9,
            )


if __name__ == "__main__":
    main()
