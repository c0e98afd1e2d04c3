"""The explainable boosting machine of the interpret package."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.schema import Schema
from tabxai.models.learners.base import Fitted, Job, Learner, muted
from tabxai.models.learners.budget import folds_of_patients, sample_rows, strongest_columns
from tabxai.models.processes import ending_with_us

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
_ABOUT_ITS_PLOTS = "All-NaN slice|Missing values detected|For multiclass we cannot currently visualize"

_MOST_COLUMNS = 200
_MOST_COLUMNS_WITH_PAIRS = 100
_BAGS = 4  # each costs the same, and at the defaults 14 take minutes on 400 rows of 30 columns
# A table is small up to this many columns × margins, and rows × columns × margins.
_FULL_WIDTH, _FULL_CELLS = 40, 60_000
# On few rows, fine bins and many pairs cost ten times the time and gain next to nothing. Larger steps would lose more.
# A bag whose validation rows are all classed rightly would never stop, so the rounds need a limit too.
_SMALL = {"max_rounds": 1000, "max_bins": 256, "max_interaction_bins": 16, "early_stopping_rounds": 50}
_PAIRS_PER_COLUMN, _MOST_PAIRS_IF_SMALL = 3, 30
_LIMITS = {"learning_rate": 0.04, "max_rounds": 1000}
_MOST_PAIRS = 10
_MOST_CELLS = 3_000_000
_FEWEST_ROWS = 5_000
_FEWEST_COLUMNS_FOR_PROCESSES = 8  # with fewer, starting them takes longer than the training
_IDLE_SECONDS = 15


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
        n_jobs=max(2, job.n_jobs),  # any number but 1 makes joblib use the backend
        **((_RELEASE_0_6_1 if job.options.ebm == "0.6.1" else {}) | limits),
    )
    # On a small table the steps are so short that threads would mostly wait for Python's lock.
    has_short_steps = not job.options.budget or _is_small(job, len(keep))
    with muted(_ABOUT_ITS_PLOTS), parallel_config(backend=_backend(job, machine, has_short_steps)):
        machine.fit(design(job.X[rows]), job.y[rows], bags=_bags(job, rows, machine), **job.weighting(rows))
    return Fitted(estimator=machine, design=design, inputs=design, notes=notes + more_notes)


def _bags(job: Job, rows: Array, machine: Any) -> Array | None:
    """rows × bags, with -1 where a bag validates and 1 where it trains. None leaves the choice to the library."""
    folds = (
        [] if job.options.ebm == "0.6.1" else folds_of_patients(job, rows, round(1 / machine.validation_size))
    )
    if not folds:
        return None
    bags = np.ones((len(rows), machine.outer_bags), dtype=np.int8)
    for bag, (_, held) in zip(bags.T, itertools.cycle(folds)):
        bag[held] = -1
    return bags


def _backend(job: Job, machine: Any, has_short_steps: bool) -> Any:
    # Each bag boosts single columns, then ranks the pairs, which takes no time, then boosts these.
    bags, width, task_counter = machine.outer_bags, len(machine.feature_names), itertools.count(1)
    shares = (0, 0.3, 0.3, 1) if machine.interactions and width > 1 else (0, 1)

    def report() -> None:
        job.progress(float(np.interp(next(task_counter) / bags, range(len(shares)), shares)))

    in_processes = job.n_jobs > 1 and has_short_steps and width >= _FEWEST_COLUMNS_FOR_PROCESSES
    return _processes(report) if in_processes else _threads(job.n_jobs, report)


def _is_small(job: Job, width: int) -> bool:
    return width * job.n_margins <= _FULL_WIDTH and len(job.X) * width * job.n_margins <= _FULL_CELLS


def _budget(job: Job, width: int) -> tuple[Array, dict[str, Any], tuple[str, ...]]:
    """The rows to train on, the settings that differ from the defaults, and the note that says so."""
    rows = np.arange(len(job.X))
    cells_per_row = width * job.n_margins
    if not job.options.budget:
        return rows, {}, ()
    if _is_small(job, width):
        pairs = min(math.comb(width, 2), _PAIRS_PER_COLUMN * width, _MOST_PAIRS_IF_SMALL)
        note = (
            f"Training budget: {_BAGS} bags in place of 14, {pairs} pairs, coarser bins and earlier stopping."
        )
        return rows, _SMALL | {"outer_bags": _BAGS, "interactions": pairs}, (note,)
    pairs = min(math.comb(width, 2), _MOST_PAIRS) if width <= _MOST_COLUMNS_WITH_PAIRS else 0
    note = (
        "Training budget: {outer_bags} bags in place of 14, {interactions} pairs, a learning rate of "
        "{learning_rate} and at most {max_rounds:,} rounds"
    ).format_map(limits := _LIMITS | {"outer_bags": _BAGS, "interactions": pairs})
    most_rows = max(_FEWEST_ROWS, _MOST_CELLS // cells_per_row)
    if len(rows) > most_rows:
        rows = sample_rows(job, most_rows, "ebm")
        note += f", on {len(rows):,} of the {len(job.X):,} rows"
    return rows, limits, (f"{note}.",)


def _reporting(kind: Any, on_done: Callable[[], None]) -> Any:
    """A kind of joblib backend that also reports each finished task."""

    class Reporting(kind):
        def batch_completed(self, batch_size: int, duration: float) -> None:
            super().batch_completed(batch_size, duration)
            for _ in range(batch_size):
                on_done()

    return Reporting


def _processes(on_done: Callable[[], None]) -> Any:
    from joblib.parallel import LokyBackend

    return _reporting(LokyBackend, on_done)(
        nesting_level=0, idle_worker_timeout=_IDLE_SECONDS, **ending_with_us()
    )


def _threads(count: int, on_done: Callable[[], None]) -> Any:
    from joblib.parallel import ThreadingBackend

    class AlsoOne(ThreadingBackend):
        """Stays in use with one thread, where joblib would fall back to a plain loop and report no progress."""

        def configure(self, n_jobs: int = 1, parallel: Any = None, **options: Any) -> int:
            super().configure(2, parallel, **options)
            self._n_jobs = max(1, count)
            return max(2, count)

    return _reporting(AlsoOne, on_done)(nesting_level=0)


EBM = Learner(
    title="Explainable boosting machine",
    fit=_fit,
    describe=lambda options: (
        f"the default settings of {'its library' if options.ebm == 'current' else 'interpret 0.6.1'}"
        f"{', within a training budget' if options.budget else ''}; missing values had a bin of their own"
    ),
    family="ebm",
    cost=20,
    citations=(
        "Nori H, Jenkins S, Koch P, Caruana R. InterpretML: A unified framework for machine learning "
        "interpretability. 2019. arXiv:1909.09223",
    ),
)
