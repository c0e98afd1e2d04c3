"""Cohorts with a known truth for `validate` and for sites, and the steps of a study that judge them."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from tabxai.models.learners.base import TrainingOptions
from tabxai.models.learners.registry import learner
from tabxai.pipeline.preset import Preset
from tabxai.results.records import TransportRow
from tabxai.results.tables.sites import transport_rows
from tabxai.study.added_value import added_value
from tabxai.study.execution.transporting import transport
from tabxai.study.plan.cohorts import load_cohorts
from tabxai.study.updating import updates_of
from tabxai.study.validation.executor import Executor
from tabxai.study.validation.pieces import PieceKey
from tabxai.study.validation.predictions import Predictions
from tabxai.study.validation.procedures import Training

WEIGHTS = np.array([0.7, 0.5, -0.4, 0.3])
EQUATION = 'link = "logit"\nlinear_predictor = "-1.6 + 0.7*a + 0.5*b - 0.4*c + 0.3*d"'
# The true log-odds, from the equation's.
TRUTHS = {
    "none": lambda margin: margin,
    "intercept": lambda margin: margin + 0.7,
    "slope": lambda margin: -0.7 + margin / 2,
}


def cohort(seed, truth=TRUTHS["none"], n_events=200):
    """`marker` goes with the equation's prediction, and adds nothing to it."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(20 * n_events, 4)), columns=list("abcd"))
    margin = table.to_numpy() @ WEIGHTS - 1.6
    table = table.assign(risk=expit(margin), y=(random.random(len(table)) < expit(truth(margin))).astype(int))
    table["marker"] = np.exp(margin / 2 + random.normal(0, 0.3, len(table)))
    return table[table["y"].cumsum() <= n_events]


def _cohort(table, **options):
    (own,) = load_cohorts(Preset().study(table, {"group": "none", "explainers": "random", **options}))
    return own


def _given(table, **options):
    own = _cohort(table, target="y", features="a,b,c,d,marker", model=lambda rows: rows, **options)
    risks = table["risk"].to_numpy()
    return own, Predictions.of_outputs(own.splits, [np.column_stack([1 - risks, risks])])


def recommended_step(table, seed=0, **options):
    own, given = _given(table, **options)
    terms = np.column_stack([logit(table["risk"]), own.dataset.X[:, :4]])
    return updates_of(own, given, terms, seed, Executor()).recommended.name


def is_marker_credited(table, seed=0, **options):
    own, given = _given(table, **options)
    return added_value(own, given, [4], seed, Executor()).is_shown


def transport_of(table, target, model, seed=0, **options):
    """The table `transport` of a run with --sites site, without the rest of that run."""
    own = _cohort(table, target=target, sites="site", seed=seed, **options)
    procedure = Training(model, learner(model), TrainingOptions(), PieceKey(model))
    found = transport(own, procedure, True, seed, Executor())
    return TransportRow.to_frame(transport_rows(own.dataset, own.name, model, found))
