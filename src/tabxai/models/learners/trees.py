"""The random forest, gradient boosting and XGBoost."""

from collections.abc import Callable
from typing import Any

from tabxai.models.learners.base import Fitted, Job, Learner, muted
from tabxai.models.learners.encoding import Encoding

_TREES = 100
_TREES_PER_REPORT = 10
_ROWS_PER_FOREST_TREE = 20_000
# Rows × columns × margins that one round of boosting may look at.
_BOOSTING_CELLS = 10_000_000
_XGBOOST_CELLS = 100_000_000
_FEWEST_BOOSTING_ROWS = 5_000
_MANY_CLASSES = "The number of unique classes is greater than"


def _fit_forest(job: Job) -> Fitted:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    encoding = Encoding.of(job.schema, job.X, impute=False)
    table = encoding.transform(job.X).astype("float32")
    settings: dict[str, Any] = {}
    notes: tuple[str, ...] = ()
    if job.options.budget and len(table) > _ROWS_PER_FOREST_TREE:
        settings["max_samples"] = _ROWS_PER_FOREST_TREE
        notes += (f"Training budget: each tree draws {_ROWS_PER_FOREST_TREE:,} of the {len(table):,} rows.",)
    cells = min(len(table), _ROWS_PER_FOREST_TREE) * table.shape[1]
    if job.options.budget and not job.n_classes and cells > _BOOSTING_CELLS // 10:
        # Unlike the classifier, the regressor tries every column at every split.
        settings["max_features"] = max(
            round(table.shape[1] ** 0.5), table.shape[1] * _BOOSTING_CELLS // 10 // cells
        )
        notes += (
            f"Training budget: each split tries {settings['max_features']:,} of {table.shape[1]:,} columns.",
        )
    kind = RandomForestClassifier if job.n_classes else RandomForestRegressor
    # Grown in steps for the progress bar; scikit-learn seeds each tree as it would in one go.
    forest = kind(random_state=job.seed, n_jobs=job.n_jobs, warm_start=True, **settings)
    for count in range(_TREES_PER_REPORT, _TREES + 1, _TREES_PER_REPORT):
        with muted(_MANY_CLASSES):
            forest.set_params(n_estimators=count).fit(table, job.y)
        job.progress(count / _TREES)
    return Fitted(estimator=forest.set_params(n_jobs=1, warm_start=False), design=encoding, notes=notes)


def _fit_boosting(job: Job) -> Fitted:
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

    encoding = Encoding.of(job.schema, job.X, impute=True)
    table = encoding.transform(job.X)
    rows, columns, notes = _shares(job, table.shape[1], _BOOSTING_CELLS)
    kind = GradientBoostingClassifier if job.n_classes else GradientBoostingRegressor
    boosting = kind(random_state=job.seed, subsample=rows, max_features=None if columns == 1 else columns)
    with muted(_MANY_CLASSES):
        boosting.fit(table, job.y, monitor=lambda done, *_: job.progress((done + 1) / _TREES))
    return Fitted(estimator=boosting, design=encoding, notes=encoding.notes + notes)


def _fit_xgboost(job: Job) -> Fitted:
    import xgboost

    encoding = Encoding.of(job.schema, job.X, impute=False)
    table = encoding.transform(job.X)
    rows, columns, notes = _shares(job, table.shape[1], _XGBOOST_CELLS)
    shares = {"subsample": rows, "colsample_bytree": columns} if notes else {}
    kind = xgboost.XGBClassifier if job.n_classes else xgboost.XGBRegressor
    # One thread, since the order in which several add up their histograms can change a split.
    boosting = kind(random_state=job.seed, n_jobs=1, callbacks=[_reporter(job.progress)], **shares)
    boosting.fit(table, job.y)
    boosting.callbacks = None
    return Fitted(estimator=boosting, design=encoding, notes=notes)


def _reporter(progress: Callable[[float], None]) -> Any:
    from xgboost.callback import TrainingCallback

    class Reporter(TrainingCallback):
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            progress((epoch + 1) / _TREES)
            return False

    return Reporter()


def _shares(job: Job, width: int, most_cells: int) -> tuple[float, float, tuple[str, ...]]:
    """The shares of rows and of columns that keep a round within `most_cells`. Rows give way first."""
    count = len(job.X)
    cells_per_row = width * job.n_margins
    if not job.options.budget or count * cells_per_row <= most_cells:
        return 1.0, 1.0, ()
    rows = min(count, max(_FEWEST_BOOSTING_ROWS, most_cells // cells_per_row))
    columns = min(width, max(1, most_cells // (rows * job.n_margins)))
    drawn = [f"{rows:,} of the {count:,} rows"] if rows < count else []
    drawn += [f"{columns:,} of the {width:,} encoded columns"] if columns < width else []
    note = f"Training budget: each round draws {' and '.join(drawn)}."
    return rows / count, columns / width, (note,) if drawn else ()


FOREST = Learner(
    title="Random forest",
    fit=_fit_forest,
    citations=("Breiman L. Random forests. Machine Learning 2001;45:5–32. doi:10.1023/A:1010933404324",),
)
BOOSTING = Learner(
    title="Gradient boosting",
    fit=_fit_boosting,
    cost=2,
    citations=(
        "Friedman JH. Greedy function approximation: A gradient boosting machine. Annals of Statistics 2001. "
        "doi:10.1214/aos/1013203451",
    ),
)
XGBOOST = Learner(
    title="XGBoost",
    fit=_fit_xgboost,
    citations=(
        "Chen T, Guestrin C. XGBoost: A scalable tree boosting system. KDD 2016:785–794. doi:10.1145/2939672.2939785",
    ),
)
