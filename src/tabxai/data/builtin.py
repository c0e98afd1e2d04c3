"""Tables that need no file."""

import os
from typing import Any

import numpy as np
import pandas as pd

BUILT_IN = ("breast-cancer", "diabetes-progression", "synthetic", "synthetic-survival")

# The table of Efron, Hastie, Johnstone and Tibshirani (2004), with scikit-learn's reading of its six blood tests.
_DIABETES_NAMES = {
    "bmi": "body mass index",
    "bp": "blood pressure",
    "s1": "total cholesterol",
    "s2": "LDL cholesterol",
    "s3": "HDL cholesterol",
    "s4": "cholesterol ratio",
    "s5": "log triglycerides",
    "s6": "blood sugar",
    "target": "progression",
}


def is_synthetic(source: Any) -> bool:
    """Whether this names a synthetic table. A file such as synthetic_cohort.csv does not."""
    return isinstance(source, str) and source.startswith("synthetic") and not _is_file_name(source)


def is_built_in(source: Any) -> bool:
    return isinstance(source, str) and (source in BUILT_IN or is_synthetic(source))


def built_in_table(source: str) -> tuple[pd.DataFrame, str, Any]:
    """The table, its target, and the function that gives its true attributions, if they are known."""
    if is_synthetic(source):
        from tabxai.data.synthetic import synthetic_follow_up, synthetic_table

        if source.partition(":")[0] == "synthetic-survival":
            return synthetic_follow_up(source), "outcome", None
        frame, truth = synthetic_table(source)
        return frame, "outcome", truth

    from sklearn.datasets import load_breast_cancer, load_diabetes

    if source == "diabetes-progression":
        return (
            load_diabetes(as_frame=True, scaled=False).frame.rename(columns=_DIABETES_NAMES),
            "progression",
            None,
        )

    bunch = load_breast_cancer(as_frame=True)
    diagnosis = np.asarray(bunch.target_names)[bunch.target.to_numpy()]
    return bunch.data.rename(columns=str).assign(diagnosis=diagnosis), "diagnosis", None


def _is_file_name(source: str) -> bool:
    suffix = source.rpartition(".")[2] if "." in source else ""
    return (
        os.path.isfile(source)
        or "/" in source
        or "\\" in source
        or (suffix.isalnum() and suffix[0].isalpha())
    )
