"""Boosted trees with Cox's loss, one series for each kind of event."""

from dataclasses import replace
from functools import partial

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.forest import Forest
from tabxai.core.streams import generator
from tabxai.kernels.boosting import Settings
from tabxai.models.learners.base import Gains, Job
from tabxai.models.learners.early_stopping import best_stop
from tabxai.models.learners.trial_boosting import CoxSteps, trial_hazards
from tabxai.models.libraries import gain_by_column
from tabxai.models.trees import xgboost as xgboost_trees
from tabxai.models.trees.build import Tree, build_forest, float32_at_most, float32_below, tree_of
from tabxai.stats.survival import causes_of, risk_by_horizon

EVENTS_A_LEAF, LEAST_DEPTH = 25, 2  # a tree learns from the events, however many rows there are


def cox_boosting(job: Job, table: Array, settings: Settings, default_rounds: int) -> tuple[Forest, Gains]:
    """XGBoost grows the trees if the settings ask for Newton's splits, and otherwise scikit-learn does."""
    assert job.follow_up is not None
    grow, exact = (_by_xgboost, float32_below) if settings.is_newton else (_by_sklearn, float32_at_most)
    causes, trees, margins = causes_of(job.follow_up), [], []
    for cause, events in enumerate(causes):
        of_cause = replace(job, y=events.astype(np.intp))
        depth = np.clip(np.log2(events.sum() / EVENTS_A_LEAF), LEAST_DEPTH, settings.depth)
        cause_settings = settings._replace(depth=int(depth))
        stop = best_stop(of_cause, partial(trial_hazards, of_cause, table, cause_settings), default_rounds)
        # A few subsampled trees are noisy, so spread the same total step over more rounds at a lower rate.
        rounds = max(stop.rounds, default_rounds)
        cause_settings = cause_settings._replace(rate=cause_settings.rate * stop.rounds / rounds)
        grown, fitted, gains = grow(
            table, CoxSteps(job.follow_up["time"], events, cause_settings), cause_settings, rounds, job.seed
        )
        trees += [replace(tree, value=stop.shrinkage * tree.value, first_output=cause) for tree in grown]
        margins.append(stop.shrinkage * fitted)
        job.progress((cause + 1) / len(causes))
    offsets, baselines = risk_by_horizon(job.follow_up, margins, job.horizon)
    return build_forest(trees, base=offsets, link="hazard", exact=exact, baselines=baselines), Gains(gains)


def _by_sklearn(
    table: Array, steps: CoxSteps, settings: Settings, rounds: int, seed: int
) -> tuple[list[Tree], Array, Array]:
    """The trees, the training rows' margins, and each column's gain."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    table, random = np.ascontiguousarray(table, np.float32), generator(seed, "cox boosting")
    trees, margins, gains = [], np.zeros(len(table)), np.zeros(table.shape[1])
    member = DecisionTreeRegressor(
        max_depth=settings.depth,
        min_samples_leaf=int(settings.least),
        max_features=settings.column_share,
        random_state=np.random.RandomState(seed),
    )
    for _ in range(rounds):
        residuals, weights = steps.at(margins)
        is_drawn = random.permutation(len(table)) < settings.row_share * len(table)
        with config_context(skip_parameter_validation=True):
            grown = member.fit(table, residuals / weights, weights * is_drawn, check_input=False).tree_
        values = settings.rate * grown.value[:, 0, 0]
        trees.append(replace(tree_of(grown, values), cover=grown.n_node_samples))
        margins += values[grown.apply(table)]
        gains += grown.compute_feature_importances(normalize=False)
    return trees, margins, gains


def _by_xgboost(
    table: Array, steps: CoxSteps, settings: Settings, rounds: int, seed: int
) -> tuple[list[Tree], Array, Array]:
    import xgboost

    def objective(margins: Array, _: object) -> tuple[Array, Array]:
        residuals, weights = steps.at(margins.astype(np.float64))
        return -residuals, weights

    rows = xgboost.DMatrix(table, nthread=1)
    parameters = {
        "max_depth": settings.depth,
        "learning_rate": settings.rate,
        "reg_lambda": settings.penalty,
        "min_child_weight": settings.least,
        "subsample": settings.row_share,
        "colsample_bytree": settings.column_share,
        "base_score": 0,
        "seed": seed,
        "nthread": 1,
    }
    booster = xgboost.train(parameters, rows, rounds, obj=objective)
    return xgboost_trees.trees_of(booster), booster.predict(rows).astype(np.float64), gain_by_column(booster)
