"""The explainable boosting machine of the interpret package."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema
from tabxai.models.learner import Fitted, Job, Learner, muted
from tabxai.models.learners.budget import sample_rows, strongest_columns

_RELEASE_0_6_1 = {
    "interactions": 0.95,
    "max_interaction_bins": 32,
    "learning_rate": 0.01,
    "greedy_ratio": 1.5,
    "cyclic_progress": True,
    "smoothing_rounds": 200,
    "interaction_smoothing_rounds": 50,
    "max_rounds": 25000,
    "early_stopping_rounds": 50,
    "early_stopping_tolerance": 0,
    "min_samples_leaf": 2,
    "max_leaves": 3,
}
_ABOUT_ITS_PLOTS = "Missing values detected|For multiclass we cannot currently visualize"

_MOST_COLUMNS = 200
_MOST_COLUMNS_WITH_PAIRS = 100
_FULL_CELLS = 60_000  # rows × columns × margins up to which the library's defaults stand
_MOST_CELLS = 3_000_000
_FEWEST_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class Nominal:
    """A `Design` that leaves categories whole. The machine knows each by its code, as text."""

    schema: Schema  # of the columns in `sources`
    sources: Array

    def transform(self, rows: Rows) -> Array:
        return rows.take(self.sources, axis=1)

    def __call__(self, rows: Rows) -> Any:
        table = np.asfortranarray(self.transform(rows))  # the library reads a column at a time
        if not self.schema.is_category.any():
            return table
        columns: dict[str, Any] = {}
        for column, values in zip(self.schema.columns, table.T, strict=True):
            columns[column.name] = values
            if column.kind == "category":
                codes = np.nan_to_num(values, nan=-1).astype(np.intp)
                levels = pd.Index([str(code) for code in range(len(column.categories))], dtype=object)
                columns[column.name] = pd.Categorical.from_codes(codes, levels, validate=False)
        return pd.DataFrame(columns, copy=False)


def _fit(job: Job) -> Fitted:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
    from joblib import parallel_config

    keep, notes = strongest_columns(job, _MOST_COLUMNS)
    design = Nominal(job.schema.take(keep), keep)
    rows, limits, more_notes = _budget(job, len(keep))
    kind = ExplainableBoostingClassifier if job.n_classes else ExplainableBoostingRegressor
    machine = kind(
        feature_names=list(design.schema.names),
        feature_types=[
            "nominal" if is_category else "continuous" for is_category in design.schema.is_category
        ],
        random_state=job.seed % 2**31,
        n_jobs=2,  # any number but 1 makes joblib use the backend
        **((_RELEASE_0_6_1 if job.options.ebm == "0.6.1" else {}) | limits),
    )
    # Each bag boosts single columns, then ranks the pairs, then boosts these.
    tasks = machine.outer_bags * (3 if machine.interactions and len(keep) > 1 else 1)
    done = itertools.count(1)
    backend = _threads(job.n_jobs, lambda: job.progress(min(1.0, next(done) / tasks)))
    with parallel_config(backend=backend), muted(_ABOUT_ITS_PLOTS):
        machine.fit(design(job.X[rows]), job.y[rows])
    return Fitted(estimator=machine, design=design, inputs=design, notes=notes + more_notes)


def _budget(job: Job, width: int) -> tuple[Array, dict[str, Any], tuple[str, ...]]:
    """The rows to train on, the settings that differ from the defaults, and the note that says so."""
    rows = np.arange(len(job.X))
    cells_per_row = width * job.n_margins
    if not job.options.budget or (len(rows) * cells_per_row <= _FULL_CELLS and width <= 40):
        return rows, {}, ()
    pairs = min(width, 10) if width <= _MOST_COLUMNS_WITH_PAIRS else 0
    limits = {"outer_bags": 4, "interactions": pairs, "learning_rate": 0.04, "max_rounds": 1000}
    note = "Training budget: 4 bags in place of 14"
    most_rows = max(_FEWEST_ROWS, _MOST_CELLS // cells_per_row)
    if len(rows) > most_rows:
        rows = sample_rows(job, most_rows, "ebm")
    return rows, limits, (note,)


def _threads(count: int, on_done: Callable[[], None]) -> Any:
    """A joblib backend of `count` threads that reports each task. The library's own choice is processes."""
    from joblib.parallel import ThreadingBackend

    class Reporting(ThreadingBackend):
        def configure(self, n_jobs: int = 1, parallel: Any = None, **options: Any) -> int:
            super().configure(2, parallel, **options)
            self._n_jobs = max(1, count)
            return max(2, count)

        def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
            def reported() -> Any:
                result = func()
                on_done()
                return result

            return super().submit(reported, callback)

    return Reporting(nesting_level=0)


EBM = Learner(title="Explainable boosting machine", fit=_fit, family="ebm")
