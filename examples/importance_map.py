"""Where do impurity and permutation importance part from SHAP?

On synthetic data the irrelevant features have no effect at all, so whatever importance a method gives them
is its error. This maps that share over the relevant features' cardinality and their correlation with the
irrelevant ones.

    python examples/importance_map.py [ROWS]
"""

import sys
import warnings

import pandas as pd

import tabxai


def share_given_to_irrelevant(rows: int, cardinality: int, correlation: float) -> pd.Series:
    data = f"synthetic:rows={rows},cardinality={cardinality},correlation={correlation}"
    results = tabxai.evaluate(data, models="rf", explainers="shap", metrics="recovery", progress=False)
    table = (
        results.table("importance")
        .pivot(index="feature", columns="method", values="importance")
        .clip(lower=0)
    )
    return table[table.index.str.startswith("irrelevant")].sum() / table.sum()


def main(rows: int = 2000) -> None:
    warnings.simplefilter("ignore", tabxai.TabxaiWarning)
    shares = {
        (cardinality or "continuous", correlation): share_given_to_irrelevant(rows, cardinality, correlation)
        for cardinality in (2, 5, 0)
        for correlation in (0.0, 0.5, 0.9)
    }
    print("The share of a forest's importance that goes to the 4 irrelevant features (0 is right):")
    print(pd.DataFrame(shares).T.rename_axis(["cardinality", "correlation"]).round(2).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
