import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("TABXAI_SHARED", ROOT.parent / "shared"))


def patients(n=200, seed=0):
    """A small registry-like table whose outcome follows glucose, age and smoking."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "patient_id": [f"P{number:04d}" for number in np.arange(n) * 3 // 4],
            "visit_date": pd.date_range("2022-01-03", periods=n, freq="3D").strftime("%Y-%m-%d"),
            "age": random.integers(25, 90, n),
            "sex": random.choice(["female", "male"], n),
            "bmi": random.normal(27, 4, n).round(1),
            "glucose": random.normal(6.5, 1.5, n).round(1),
            "smoker": random.choice(["no", "yes"], n, p=[0.7, 0.3]),
        }
    )
    risk = 1.5 * (frame["glucose"] - 6.9) + 0.05 * (frame["age"] - 57) + 1.2 * (frame["smoker"] == "yes")
    return frame.assign(outcome=np.where(risk + random.logistic(size=n) > 0, "yes", "no"))


def features_only(n=200, seed=0):
    return patients(n, seed).drop(columns=["patient_id", "visit_date"])


def quick(data=None, **options):
    """`evaluate` on one forest, one split and a few rows, without its notes."""
    import tabxai

    defaults = {"target": "outcome", "explainers": "shap", "rows": 20, "n_jobs": 1}
    defaults |= {} if "model" in options else {"models": "rf", "refits": 0}
    defaults |= {} if options.keys() & {"folds", "test"} else {"test_size": 0.3}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tabxai.TabxaiWarning)
        return tabxai.evaluate(features_only() if data is None else data, **defaults | options)


def slow(*case):
    """A case of a test that only the slow suite runs."""
    return pytest.param(*case, marks=pytest.mark.slow)


def sizes(cases, n_slow, quick):
    """Pairs of a case and a number of trials: each case in the slow suite, and those of `quick` in the quick one too."""
    return [*quick.items(), *(slow(case, n_slow) for case in cases)]


def least_coverage(n_trials):
    """What a right 95% interval reaches in so few trials, in all but one of a thousand seeds."""
    return stats.binom.ppf(0.001, n_trials, 0.95) / n_trials


def only(table, **wanted):
    """The one row of a table that has these values."""
    rows = table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]
    assert len(rows) == 1, rows
    return rows.iloc[0]


def report_text(run):
    """The words of a run's report, without drawing its figures."""
    from tabxai.report.contents import run_document
    from tabxai.report.document import Paragraph, Table
    from tabxai.report.writers.paper import flattened

    def words(block):
        if isinstance(block, Table):
            return " ".join(cell.text for row in block.cells for cell in row)
        return f"{block.title} {block.text}" if isinstance(block, Paragraph) else ""

    return " ".join(words(block) for _, block in flattened(run_document(run).sections))


def splits_of(dataset, **settings):
    from tabxai.data.resampling import design_for, make_splits

    return make_splits(dataset, design_for(dataset, **{"test_size": 0.3} | settings))
