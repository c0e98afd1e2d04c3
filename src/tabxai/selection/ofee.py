"""OFEE as a scikit-learn selector."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from tabxai.core.arrays import Array
from tabxai.core.containers import as_pandas, part_of
from tabxai.core.errors import TabxaiWarning
from tabxai.selection.folds import Folds
from tabxai.selection.plan import make_plan
from tabxai.selection.sample import sample_of
from tabxai.selection.scorer import Scorer
from tabxai.selection.search import feature_table, search, settings_of


class OFEE(SelectorMixin, BaseEstimator):
    """Choose features by a vote of filters, tuned for performance and explainability together.

    Each filter ranks the features. The lists are cut to `keep_fraction` of their length, again and again,
    until at most `max_features` features stand in at least `min_votes` of them. Of these three settings,
    those given are fixed and the others are searched.

    Parameters
    ----------
    filters : list of str or callable, optional
        By default "chi2", "anova" and "mutual_info"; for a logistic or linear model, "forward" and "lasso".
        Also "mrmr", "relieff", a plug-in's name, or `function(X, y)` with a score for each column.
    model : str, classifier or callable, optional
        "tree", "pruned_tree" (the pruning is searched too), "svm", "lasso", "logistic", for a quantity
        "linear", or a function from the number of features to an estimator. For classes the default is
        "pruned_tree" for size in the standard profile, and else "tree".
    performance : str or callable, optional
        A scikit-learn scorer of at most 1, or its name. By default balanced accuracy; for "paper", accuracy.
        For a logistic model it is "log_loss", as the share of a constant's loss that is saved, and for a quantity "r2".
    explainability : str or callable, default "size"
        Also "stability", "simplicity", "robustness", "consistency", or `function(model, X, y)` from 0 to 1.
    combiner : str or callable, default "harmonic"
        Also "weighted" (harmonic), "arithmetic", or `function(performance, explainability)`.
    weight : float, default 0.75
        The weight of performance in the "weighted" combiner.
    optimizer : str or callable, default "exact"
        Also "grid", "random", or a function that calls `objective(max_features, keep_fraction, min_votes)`,
        its argument, wherever it likes. The best point that it looked at is chosen.
    max_features : int or float, optional
        A count or a share, forced features included. By default sets of up to 100 are searched.
    keep_fraction : float, optional
        The share of each list that a cut keeps.
    drop_count : int, optional
        Cut each list by this many features, in place of `keep_fraction`.
    min_votes : int, optional
        1 is the union of the lists, and the number of filters their intersection.
    force : list of str or int, optional
        Names or positions of features that are always kept.
    max_loss : float, optional
        The performance that may be given up against all features. By default 0; 0.01 for a logistic or
        linear model; for "paper", any.
    profile : {"standard", "paper"}
        Cross-validation, or the published protocol with one 70/30 split.
    task : {"classification", "regression"}, optional
        By default a target of fractions, or of very many whole numbers, is a quantity.
    random_state : int, RandomState or None, default 0
        The seed of the folds and the models.

    Attributes
    ----------
    settings_ : dict
        The settings that give the chosen set with no search.
    pruning_ : float
        The `ccp_alpha` of the tree that won; 0 if no pruning was searched.
    features_ : DataFrame
        For each feature: `selected`, `forced`, `votes`, `frequency` across folds, and each filter's rank.
    candidates_ : DataFrame
        Every candidate's scores, and whether it `qualifies`, lies on the `front` and was `chosen`. These
        scores made the choice, so they are optimistic. Empty if nothing was searched.
    baseline_ : dict
        The same scores on all features with no pruning; `to_match`, their performance at the best pruning,
        from which `max_loss` counts; and the performance of a `constant`. Empty if nothing was searched.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> OFEE(max_features=2, keep_fraction=0.5, min_votes=2).fit(X, y).get_feature_names_out().tolist()
    ['petal length (cm)', 'petal width (cm)']
    """

    def __init__(
        self,
        *,
        filters: Any = None,
        model: Any = None,
        performance: Any = None,
        explainability: Any = "size",
        combiner: Any = "harmonic",
        weight: float = 0.75,
        optimizer: Any = "exact",
        max_features: float | None = None,
        keep_fraction: float | None = None,
        drop_count: int | None = None,
        min_votes: int | None = None,
        force: Any = None,
        max_loss: float | None = None,
        profile: str = "standard",
        task: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.filters = filters
        self.model = model
        self.performance = performance
        self.explainability = explainability
        self.combiner = combiner
        self.weight = weight
        self.optimizer = optimizer
        self.max_features = max_features
        self.keep_fraction = keep_fraction
        self.drop_count = drop_count
        self.min_votes = min_votes
        self.force = force
        self.max_loss = max_loss
        self.profile = profile
        self.task = task
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose the features.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (rows, features)
            The training rows.
        y : array of shape (rows,)
            Classes or a quantity.
        groups : array of shape (rows,), optional
            Rows with the same value stay on one side of every split.

        Returns
        -------
        OFEE
        """
        sample = sample_of(X, y, groups, self.task)
        plan = make_plan(self.get_params(deep=False), sample)
        scorer = Scorer(Folds(sample, profile=plan.profile, seed=plan.seed), plan)
        outcome = search(scorer)
        if outcome.warning:
            warnings.warn(outcome.warning, TabxaiWarning, stacklevel=2)
        validate_data(self, X, skip_check_array=True)
        self.settings_ = settings_of(scorer, outcome.candidate)
        self.pruning_ = outcome.pruning
        self.features_ = feature_table(scorer, outcome)
        self.candidates_ = outcome.candidates
        self.baseline_ = {} if plan.is_fixed else scorer.baseline
        self._support = np.isin(np.arange(len(sample.names)), outcome.features)
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self._support.copy()

    def transform(self, X: Any) -> Any:
        """Give the chosen columns, unchanged.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            Rows with the columns that `fit` had.

        Returns
        -------
        DataFrame, array or sparse matrix
        """
        support = self._get_support_mask()
        if isinstance(frame := as_pandas(X), pd.DataFrame) and any(
            dtype.kind not in "fiub" for dtype in frame.dtypes
        ):
            validate_data(self, frame, skip_check_array=True, reset=False)
            return X.iloc[:, support] if frame is X else part_of(X, slice(None), list(frame.columns[support]))
        return super().transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
