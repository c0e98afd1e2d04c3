"""The learners by name."""

from functools import partial

from tabxai.core.errors import InputError
from tabxai.core.registry import Registry
from tabxai.models.learners.base import Learner

MODELS = Registry(
    "model",
    {
        "rf": "tabxai.models.learners.forest:FOREST",
        "gbc": "tabxai.models.learners.boosting:BOOSTING",
        "xgb": "tabxai.models.learners.boosting:XGBOOST",
        "ebm": "tabxai.models.learners.ebm:EBM",
        "tabnet": "tabxai.models.learners.tabnet:TABNET",
        "logistic": "tabxai.models.learners.linear:LOGISTIC",
        "spline": "tabxai.models.learners.spline:SPLINE",
        "cox": "tabxai.models.learners.cox:COX",
        "simple": "tabxai.selection.simple.learner:SIMPLE",
    },
)


def learner(name: str) -> Learner:
    """A built-in learner, or a plug-in: a function `(task_kind, seed)` that gives an unfitted estimator."""
    entry = MODELS.load(name)
    if isinstance(entry, Learner):
        return entry
    if not callable(entry):
        raise InputError(
            f"The plug-in model {name!r} must be a function (task_kind, seed) that returns an unfitted "
            f"estimator; got {type(entry).__name__}."
        )
    from tabxai.models.learners.plug_in import fit_plug_in

    title = (entry.__doc__ or "").strip().partition("\n")[0].rstrip(".")
    return Learner(title=title or name, fit=partial(fit_plug_in, name, entry))
