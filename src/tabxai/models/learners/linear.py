"""Penalised logistic regression, or ridge regression for a quantity: the baseline."""

import numpy as np
from scipy.sparse import csr_array

from tabxai.core.arrays import Array
from tabxai.models.blocks import BLOCK
from tabxai.models.learners.base import MANY_CLASSES, Fitted, Job, Learner, muted
from tabxai.models.learners.encoding import FILLED_IN_A_REGRESSION, Encoding
from tabxai.stats import likelihoods
from tabxai.stats.regression import with_intercept
from tabxai.stats.shrinkage import ridge_penalty

_MOST_ITERATIONS = 1000
_LARGE = 500_000  # cells
_MOST_COLUMNS = 500  # for choosing the penalty, whose time grows with their cube
_CLASSES_TRIED = 3


def _penalty(job: Job, table: Array) -> float:
    """With a fixed penalty it would overfit a small table, and `spline` would win without bending at all.

    Of several classes, it is the mildest that any of the commonest, against the rest, asks for.
    """
    from sklearn.linear_model import RidgeCV

    if not job.n_classes:
        return float(RidgeCV(np.geomspace(0.25, 1e5, 30)).fit(table, job.y).alpha_)
    design, weights = with_intercept(table), job.weighting().get("sample_weight", np.ones(len(table)))
    commonest = np.argsort(-np.bincount(job.y), kind="stable")[: 1 if job.n_classes == 2 else _CLASSES_TRIED]
    return min(
        ridge_penalty(
            likelihoods.logistic(design, job.y == label, weights), table.shape[1], has_intercept=True
        )
        for label in commonest
    )


def _fit(job: Job) -> Fitted:
    from sklearn.linear_model import LogisticRegression, Ridge

    encoding = Encoding.of(job.schema, job.X, impute=True)
    encoding = encoding.without_rare_markers(job.schema, job.X, job.groups).scaled(job.schema, job.X)
    table, notes = encoding.transform(job.X), encoding.notes
    if table.size > _LARGE or table.shape[1] > _MOST_COLUMNS:
        penalty, notes = 1.0, (*notes, "Training budget: on so large a table, its penalty was fixed at 1.")
    else:
        penalty = _penalty(job, table)
    linear = LogisticRegression(C=1 / penalty, max_iter=_MOST_ITERATIONS) if job.n_classes else Ridge(penalty)
    if (
        job.options.budget
        and job.n_classes
        and table.size > _LARGE
        and np.count_nonzero(table) < table.size / 3
    ):
        table = csr_array(table)  # the same fit, several times sooner
    with muted(f"lbfgs failed to converge|{MANY_CLASSES}"):
        linear.fit(table, job.y, **job.weighting())
    if job.n_classes and linear.n_iter_.max() >= _MOST_ITERATIONS:
        notes += (f"It had not converged after {_MOST_ITERATIONS:,} iterations.",)
    return Fitted(estimator=linear, design=encoding, block=BLOCK, notes=notes)


LOGISTIC = Learner(
    title="Penalised logistic regression",
    titles={"regression": "Ridge regression"},
    fit=_fit,
    describe=lambda _: (
        "an L2 penalty on standardised numbers, chosen by marginal likelihood, or for a quantity by leaving "
        f"out one row at a time; {FILLED_IN_A_REGRESSION}"
    ),
    is_baseline=True,
)
