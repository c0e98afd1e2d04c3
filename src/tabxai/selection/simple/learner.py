"""The small model as one of a run's learners."""

from tabxai.core.errors import NotApplicableError
from tabxai.models.learners.base import Fitted, Job, Learner
from tabxai.selection.sample import Sample
from tabxai.selection.simple.cox_search import CoxSearch
from tabxai.selection.simple.search import MOST_FEATURES, SimpleSearch
from tabxai.selection.simple.terms import FEWEST_FOR_A_TERM

NOTHING_FOUND = "No set of features predicted clearly better than a constant, so everyone gets the same risk."


def _fit(job: Job) -> Fitted:
    if job.n_classes != 2 and job.follow_up is None:
        raise NotApplicableError("simple predicts the risk of one class of two. Choose one with --positive.")
    sample = Sample(job.X, job.y, job.schema.names, job.schema.is_category, job.groups)
    search = (
        SimpleSearch(job.schema, sample, MOST_FEATURES, seed=job.seed)
        if job.follow_up is None
        else CoxSearch(
            job.schema, sample, MOST_FEATURES, seed=job.seed, follow_up=job.follow_up, horizon=job.horizon
        )
    )
    equation = search.chosen(MOST_FEATURES)
    notes = tuple(search.notes(equation)) if len(equation.features) else (NOTHING_FOUND,)
    model = search.exact_model(equation) if isinstance(search, CoxSearch) else equation.model
    return Fitted(estimator=model, design=equation.basis, notes=notes)


def _described(method: str) -> str:
    return (
        f"at most {MOST_FEATURES} predictors chosen by {method}, each straight or as a logarithm or a linear spline "
        "of up to three knots, and an L2 penalty, all by cross-validation, with "
        f"levels of fewer than {FEWEST_FOR_A_TERM} patients counted as the commonest one; missing values "
        "were replaced by the training median or commonest category"
    )


SIMPLE = Learner(
    title="Small logistic model",
    titles={"survival": "Small Cox model"},
    fit=_fit,
    takes_times=True,
    is_proportional=True,
    describe=lambda _: _described("OFEE"),
    if_censored=_described("forward selection on the partial likelihood"),
    cost=2,
    is_baseline=True,
)
