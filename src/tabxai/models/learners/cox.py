"""Cox's model, as the risk by the horizon."""

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import NotApplicableError
from tabxai.models.blocks import BLOCK
from tabxai.models.learners.base import Fitted, Job, Learner
from tabxai.models.learners.budget import strongest_columns
from tabxai.models.learners.encoding import FILLED_IN_A_REGRESSION, Encoding
from tabxai.models.linear import CompetingRisk, LinearRisk
from tabxai.stats import likelihoods
from tabxai.stats.shrinkage import ridge_penalty
from tabxai.stats.survival import causes_of, cox_coefficients, risk_by_horizon

_MOST_COLUMNS = 500


def cause_specific_model(
    y: Array, horizon: float, table: Array, coefficients: list[Array]
) -> LinearRisk | CompetingRisk:
    """The risk by the horizon, from the coefficients of the training `table` for each of `causes_of`."""
    centre = table.mean(axis=0)
    offsets, baselines = risk_by_horizon(y, [(table - centre) @ cause for cause in coefficients], horizon)
    intercepts = offsets - np.array(coefficients) @ centre
    if baselines is None:
        return LinearRisk(coefficients[0], float(intercepts[0]), "hazard")
    return CompetingRisk(np.array(coefficients), intercepts, baselines)


def _fit(job: Job) -> Fitted:
    if job.follow_up is None:
        raise NotApplicableError("cox needs the time to the event. Name its column with --duration.")
    keep, notes = strongest_columns(job, _MOST_COLUMNS)
    encoding = Encoding.of(job.schema, job.X, impute=True, keep=keep)
    encoding = encoding.without_rare_markers(job.schema, job.X, job.groups).scaled(job.schema, job.X)
    table = encoding.transform(job.X)
    times, fits = job.follow_up["time"], []
    for events in causes_of(job.follow_up):
        penalty = ridge_penalty(likelihoods.cox(table, times, events), table.shape[1], has_intercept=False)
        fits.append(cox_coefficients(table, times, events, penalty))
    model = cause_specific_model(job.follow_up, job.horizon, table, fits)
    return Fitted(estimator=model, design=encoding, block=BLOCK, notes=encoding.notes + notes)


COX = Learner(
    title="Cox regression",
    fit=_fit,
    takes_times=True,
    is_proportional=True,
    describe=lambda _: (
        "a model for each kind of event, with Breslow's baseline and an L2 penalty on standardised numbers, chosen by "
        "marginal likelihood; " + FILLED_IN_A_REGRESSION
    ),
    citations=(
        "Cox DR. Regression models and life-tables. Journal of the Royal Statistical Society B 1972;34(2):187–202.",
    ),
    is_baseline=True,
)
