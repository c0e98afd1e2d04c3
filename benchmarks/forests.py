"""The three forests on which speed is measured."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from benchmarks.harness import DATA

NAMES = ("breast-cancer", "retinopathy", "deep")


class Case(NamedTuple):
    model: RandomForestClassifier
    train: np.ndarray
    test: np.ndarray
    y_train: np.ndarray


def table(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "breast-cancer":
        return load_breast_cancer(return_X_y=True)
    if name == "retinopathy":
        frame = pd.read_csv(DATA / "clinical" / "retinopathy.csv")
        return frame.drop(columns="dr").to_numpy(float), (frame["dr"] == "yes").to_numpy(int)
    frame = pd.read_csv(DATA / "clinical" / "readmission.csv.gz", nrows=14_286, low_memory=False)
    features = frame.select_dtypes("integer").drop(columns=["encounter_id", "patient_nbr"])
    return features.to_numpy(float), (frame["readmitted"] != "NO").to_numpy(int)


@cache
def case(name: str) -> Case:
    train, test, y_train, _ = train_test_split(*table(name), test_size=0.3, random_state=42)
    return Case(RandomForestClassifier(random_state=42).fit(train, y_train), train, test, y_train)


def available() -> list[str]:
    """The forests whose data is at hand. Says which are skipped."""
    if DATA.is_dir():
        return list(NAMES)
    print(f"Skipped {' and '.join(NAMES[1:])}: there is no data folder at {DATA}.")
    return list(NAMES[:1])


def mixed_rows(rows: np.ndarray, count: int) -> np.ndarray:
    """Rows whose cells are drawn column by column, so that hardly any two are the same."""
    picks = np.random.default_rng(0).integers(len(rows), size=(count, rows.shape[1]))
    return np.take_along_axis(rows, picks, axis=0)
