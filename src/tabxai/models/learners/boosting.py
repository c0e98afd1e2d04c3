"""Gradient boosting and XGBoost. At their libraries' defaults both overfit small clinical tables badly."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tabxai.kernels.boosting import Settings
from tabxai.models.learners.base import MANY_CLASSES, Fitted, Job, Learner, TrainingOptions, muted
from tabxai.models.learners.cox_boosting import EVENTS_A_LEAF, LEAST_DEPTH, cox_boosting
from tabxai.models.learners.early_stopping import Stop, best_stop
from tabxai.models.learners.encoding import FILLED, Encoding
from tabxai.models.learners.trial_boosting import suits_histograms, trial_predictions, xgboost_predictions

_DEFAULT_ROUNDS = 100
# Rows × columns × margins that one round may look at.
_BOOSTING_CELLS = 10_000_000
_XGBOOST_CELLS = 100_000_000
_FEWEST_BOOSTING_ROWS = 5_000
_BOOSTING = Settings(
    depth=3, rate=0.1, penalty=0.0, least=10.0, row_share=0.7, column_share=0.5, is_newton=False
)
_XGBOOST = Settings(
    depth=4, rate=0.1, penalty=5.0, least=1.0, row_share=0.7, column_share=1.0, is_newton=True
)
_MANY_ROWS, _QUICK_RATE = 20_000, 0.3  # with slow steps, such a table is underfitted when the rounds run out
_COX = "Cox's loss for each kind of event and Breslow's baseline"
_IF_FEW = (
    f"with under {EVENTS_A_LEAF} events a leaf the depth was lowered, as far as {LEAST_DEPTH}, and fewer than "
    f"{_DEFAULT_ROUNDS} rounds were spread over {_DEFAULT_ROUNDS} at a lower rate"
)


def _fit_boosting(job: Job) -> Fitted:
    from sklearn import config_context
    from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

    encoding = Encoding.of(job.schema, job.X, impute=True)
    table = encoding.transform(job.X)
    rows, columns, notes = _shares(job, table.shape[1], _BOOSTING_CELLS)
    kind = GradientBoostingClassifier if job.n_classes else GradientBoostingRegressor
    boosting = kind(random_state=job.seed, subsample=rows, max_features=None if columns == 1 else columns)
    stop = Stop(_DEFAULT_ROUNDS)
    chosen = _BOOSTING._replace(
        least=float(np.clip(len(table) // 20, 1, _BOOSTING.least)),
        row_share=min(rows, _BOOSTING.row_share),
        column_share=min(columns, _BOOSTING.column_share),
    )
    if job.follow_up is not None:
        forest, gains = cox_boosting(job, table, chosen, _DEFAULT_ROUNDS)
        return Fitted(estimator=gains, forest=forest, design=encoding, notes=encoding.notes + notes)
    if job.options.boosting == "regularised":
        stop = best_stop(job, partial(trial_predictions, job, table, chosen), _DEFAULT_ROUNDS)
        boosting.set_params(
            n_estimators=stop.rounds,
            max_depth=chosen.depth,
            learning_rate=chosen.rate,
            min_samples_leaf=int(chosen.least),
            subsample=chosen.row_share,
            max_features=chosen.column_share,
        )
    # On a small table, checking the inputs again for every tree takes a fifth of the time.
    with muted(MANY_CLASSES), config_context(assume_finite=True, skip_parameter_validation=True):
        boosting.fit(table, job.y, monitor=lambda stage, *_: job.progress((stage + 1) / stop.rounds))
    boosting.learning_rate *= stop.shrinkage  # it multiplies the leaves whenever it predicts
    return Fitted(estimator=boosting, design=encoding, notes=encoding.notes + notes)


def _fit_xgboost(job: Job) -> Fitted:
    import xgboost

    encoding = Encoding.of(job.schema, job.X, impute=False)
    table = encoding.transform(job.X)
    rows, columns, notes = _shares(job, table.shape[1], _XGBOOST_CELLS)
    shares = {"subsample": rows, "colsample_bytree": columns} if notes else {}
    kind = xgboost.XGBClassifier if job.n_classes else xgboost.XGBRegressor
    # One thread, since the order in which several add up their histograms can change a split.
    boosting = kind(random_state=job.seed, n_jobs=1, **shares)
    stop, unit = Stop(_DEFAULT_ROUNDS), 1.0
    if job.options.boosting == "regularised" or job.follow_up is not None:
        chosen = _XGBOOST._replace(row_share=min(rows, _XGBOOST.row_share))
        if len(table) >= _MANY_ROWS:
            chosen = chosen._replace(rate=_QUICK_RATE)
            notes += (
                f"Training budget: a learning rate of {_QUICK_RATE}, so that {_DEFAULT_ROUNDS} rounds are enough.",
            )
        if job.follow_up is not None:
            forest, gains = cox_boosting(job, table, chosen._replace(column_share=columns), _DEFAULT_ROUNDS)
            return Fitted(estimator=gains, forest=forest, design=encoding, notes=notes)
        boosting.set_params(
            max_depth=chosen.depth,
            learning_rate=chosen.rate,
            reg_lambda=chosen.penalty,
            subsample=chosen.row_share,
        )
        if not job.n_classes:
            # XGBoost makes no split that gains under 1e-6, in whatever unit. A power of two changes no digit.
            unit = 2.0 ** np.frexp(job.y.std())[1]
            job = replace(job, y=job.y / unit)
        trial = (
            partial(xgboost_predictions, job, table, boosting.get_xgb_params())
            if shares or suits_histograms(table)
            else partial(trial_predictions, job, table, chosen)
        )
        stop = best_stop(job, trial, _DEFAULT_ROUNDS)
        boosting.set_params(n_estimators=stop.rounds)
    boosting.set_params(callbacks=[_reporter(lambda n_rounds: job.progress(n_rounds / stop.rounds))]).fit(
        table, job.y
    )
    boosting.callbacks = None
    if stop.shrinkage < 1 or unit != 1:
        _rescale(boosting.get_booster(), stop.shrinkage, unit)
    return Fitted(estimator=boosting, design=encoding, notes=notes)


def _rescale(booster: Any, shrinkage: float, unit: float) -> None:
    """Scale the leaves and the base score in place. XGBoost stores a leaf's value in `split_conditions`."""
    model, factor = json.loads(booster.save_raw("json")), shrinkage * unit
    for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
        nodes = zip(tree["split_conditions"], tree["left_children"], strict=True)
        tree["split_conditions"] = [factor * value if left < 0 else value for value, left in nodes]
    start = model["learner"]["learner_model_param"]
    start["base_score"] = json.dumps(np.multiply(json.loads(start["base_score"]), unit).tolist())
    booster.load_model(bytearray(json.dumps(model).encode()))
    booster.set_param({"nthread": 1})


def _reporter(progress: Callable[[int], None]) -> Any:
    from xgboost.callback import TrainingCallback

    class Reporter(TrainingCallback):
        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            progress(epoch + 1)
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


def _described(options: TrainingOptions, settings: Settings) -> str:
    if options.boosting == "defaults":
        return "the library's default settings"
    penalty = f", an L2 penalty of {settings.penalty:g}" if settings.penalty else ""
    return (
        f"trees of depth {settings.depth}, a learning rate of {settings.rate:g}{penalty} and {settings.row_share:.0%} "
        "of the rows in each round, with the number of rounds and a final shrinkage chosen on held-out training rows"
    )


BOOSTING = Learner(
    title="Gradient boosting",
    fit=_fit_boosting,
    takes_times=True,
    is_proportional=True,
    if_censored=f"{_COX}, {_described(TrainingOptions(), _BOOSTING)}; {_IF_FEW}; {FILLED}",
    describe=lambda options: f"{_described(options, _BOOSTING)}; {FILLED}",
    cost=3,
    citations=(
        "Friedman JH. Greedy function approximation: A gradient boosting machine. Annals of Statistics 2001. "
        "doi:10.1214/aos/1013203451",
    ),
)


XGBOOST = Learner(
    title="XGBoost",
    fit=_fit_xgboost,
    takes_times=True,
    is_proportional=True,
    if_censored=f"{_COX}, {_described(TrainingOptions(), _XGBOOST)}; {_IF_FEW}; the trees took missing values as they were",
    describe=lambda options: f"{_described(options, _XGBOOST)}; the trees took missing values as they were",
    citations=(
        "Chen T, Guestrin C. XGBoost: A scalable tree boosting system. KDD 2016:785–794. doi:10.1145/2939672.2939785",
    ),
)
