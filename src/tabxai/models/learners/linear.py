"""Penalised logistic regression, or ridge regression for a quantity: the baseline."""

import numpy as np
from scipy.sparse import csr_array

from tabxai.models.blocks import BLOCK
from tabxai.models.learners.base import MANY_CLASSES, Fitted, Job, Learner, muted
from tabxai.models.learners.encoding import FILLED_IN_A_REGRESSION, Encoding

_MOST_ITERATIONS = 1000
_LARGE = 500_000  # cells


def _fit(job: Job) -> Fitted:
    from sklearn.linear_model import LogisticRegression, Ridge

    encoding = Encoding.of(job.schema, job.X, impute=True)
    encoding = encoding.without_rare_markers(job.schema, job.X, job.groups).scaled(job.schema, job.X)
    notes = encoding.notes
    linear = LogisticRegression(max_iter=_MOST_ITERATIONS) if job.n_classes else Ridge()
    table = encoding.transform(job.X)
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
    describe=lambda _: f"an L2 penalty of 1 on standardised numbers; {FILLED_IN_A_REGRESSION}",
    is_baseline=True,
)
