"""The random forest."""

from typing import Any

from tabxai.models.learners.base import MANY_CLASSES, Fitted, Job, Learner, muted
from tabxai.models.learners.encoding import Encoding
from tabxai.models.learners.survival_forest import ROWS_PER_LEAF, survival_forest

_TREES = 100
_TREES_PER_REPORT = 10
_FEWEST_CELLS_FOR_STEPS = 30_000  # with fewer, a tree is grown sooner than it is handed to a thread
_ROWS_PER_TREE = 20_000
_REGRESSION_CELLS = 1_000_000  # rows × columns that one tree may look at


def _fit_forest(job: Job) -> Fitted:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    encoding = Encoding.of(job.schema, job.X, impute=False)
    table = encoding.transform(job.X).astype("float32")
    settings: dict[str, Any] = {}
    notes: tuple[str, ...] = ()
    if job.options.budget and len(table) > _ROWS_PER_TREE:
        settings["max_samples"] = _ROWS_PER_TREE
        notes += (f"Training budget: each tree draws {_ROWS_PER_TREE:,} of the {len(table):,} rows.",)
    cells = min(len(table), _ROWS_PER_TREE) * table.shape[1]
    if job.options.budget and not job.n_classes and cells > _REGRESSION_CELLS:
        # Unlike the classifier, the regressor tries every column at every split.
        settings["max_features"] = max(
            round(table.shape[1] ** 0.5), table.shape[1] * _REGRESSION_CELLS // cells
        )
        notes += (
            f"Training budget: each split tries {settings['max_features']:,} of {table.shape[1]:,} columns.",
        )
    if job.follow_up is not None:
        forest, gains = survival_forest(job, table, _TREES, settings.get("max_samples", len(table)))
        return Fitted(estimator=gains, forest=forest, design=encoding, notes=notes)
    kind = RandomForestClassifier if job.n_classes else RandomForestRegressor
    # Grown in steps for the progress bar; scikit-learn seeds each tree as it would in one go.
    step, n_jobs = (_TREES, 1) if cells < _FEWEST_CELLS_FOR_STEPS else (_TREES_PER_REPORT, job.n_jobs)
    forest = kind(random_state=job.seed, n_jobs=n_jobs, warm_start=True, **settings)
    for count in range(step, _TREES + 1, step):
        with muted(MANY_CLASSES):
            forest.set_params(n_estimators=count).fit(table, job.y)
        job.progress(count / _TREES)
    return Fitted(estimator=forest.set_params(n_jobs=1, warm_start=False), design=encoding, notes=notes)


FOREST = Learner(
    title="Random forest",
    titles={"survival": "Random survival forest"},
    fit=_fit_forest,
    takes_times=True,
    describe=lambda _: "100 fully grown trees, which took missing values as they were",
    if_censored=f"100 trees, split by the rates of each kind of event, with at least {ROWS_PER_LEAF} rows a leaf, or a "
    "tenth of the rows if that is fewer; each leaf's hazards over time were shrunk towards its parent's",
    citations=("Breiman L. Random forests. Machine Learning 2001;45:5–32. doi:10.1023/A:1010933404324",),
)
