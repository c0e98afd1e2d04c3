"""The figures that the benchmark paper prints (doi 10.1371/journal.pone.0351473). They are only compared with."""

from importlib.resources import files

import pandas as pd

KEY = ["of", "versus", "metric", "setting"]  # `of` is an explainer, or for F1 and accuracy a model
DATASETS = ("breast-cancer", "diabetes-risk", "retinopathy", "c-section")
FOREST_F1_RANKS = {"breast-cancer": 2, "diabetes-risk": 1, "retinopathy": 5, "c-section": 1}

_DECIMALS = {"f1": 6, "accuracy": 6, "score_fidelity": 3, "decision_fidelity": 3}


def published_figures(dataset: str) -> pd.DataFrame:
    """The columns of `KEY`, with `published`, `published_sd` and the `decimals` that the paper prints."""
    with (files(__package__) / "published.csv").open() as stream:
        table = pd.read_csv(stream).fillna({"versus": "", "setting": ""})
    figures = table[KEY].assign(published=table[dataset], published_sd=table[f"{dataset} sd"])
    figures["decimals"] = [
        4 if row.setting == "norm=range" else _DECIMALS.get(str(row.metric), 2)
        for row in figures.itertuples()
    ]
    return figures.dropna(subset="published").reset_index(drop=True)
