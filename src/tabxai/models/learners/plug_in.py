"""A scikit-learn estimator that another package registered, trained like one of our own."""

from collections.abc import Callable
from typing import Any

from tabxai.core.errors import InputError
from tabxai.models.blocks import BLOCK
from tabxai.models.learners.base import Fitted, Job
from tabxai.models.learners.encoding import Encoding
from tabxai.models.learners.recipe import weight_keyword
from tabxai.models.processes import in_threads
from tabxai.tasks import kind_for


def fit_plug_in(name: str, make: Callable[[str, int], Any], job: Job) -> Fitted:
    """It gets one-hot categories, and missing cells only if its tags say that it takes them."""
    kind = kind_for(job.n_classes)
    estimator = make(kind, job.seed)
    method = "predict_proba" if job.n_classes else "predict"
    if not hasattr(estimator, "fit") or not hasattr(estimator, method):
        raise InputError(
            f"The plug-in model {name!r} gave {type(estimator).__name__} for a {kind} task. "
            f"It must give an estimator with fit and {method}."
        )
    takes_missing = (
        hasattr(estimator, "__sklearn_tags__") and estimator.__sklearn_tags__().input_tags.allow_nan
    )
    encoding = Encoding.of(job.schema, job.X, impute=not takes_missing)
    weighting = weight_keyword(name, estimator, job.weights)
    with in_threads():
        estimator.fit(encoding.transform(job.X).copy(), job.y, **weighting)
    return Fitted(estimator=estimator, design=encoding, block=BLOCK, notes=encoding.notes)
