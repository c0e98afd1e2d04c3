"""What every explainer shares: the public `fit` and `explain`, and the hooks behind them."""

import copy
import inspect
import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array, Rows
from tabxai.core.containers import as_frame, container_of
from tabxai.core.errors import InputError, NotApplicableError, TabxaiWarning, check_whole, listed, unknown
from tabxai.core.explanations.base import Explanation
from tabxai.core.explanations.by_class import AttributionsByClass
from tabxai.core.schema import Schema
from tabxai.explainers.hooks import Batch, Context
from tabxai.tasks import Classification, Multiclass, Regression

E = TypeVar("E", bound=Explanation)

_DEFAULT_SEED = 42


class Explainer(ABC, Generic[E]):
    """The base class of explainers.

    A subclass sets `name` and `gives`, stores its keyword-only options under their own names, and
    writes `explain_batch`. A row's explanation may depend on the seed, the batch's stream, the row and
    its class, and on nothing else. `explain_batch` is called from several threads at once.
    """

    name: ClassVar[str]
    title: ClassVar[str] = ""  # in the report; by default the name
    colour: ClassVar[str] = ""  # as "#0072b2"; by default one that follows from the name
    citations: ClassVar[tuple[str, ...]] = ()  # for the report's list of references
    summary: ClassVar[str] = ""
    # The kind ("attributions", "terms", "rules", "counterfactuals", "examples") and any of
    # "signs", "reconstruction", "neighbourhood". Metrics apply by these.
    gives: frozenset[str]
    family: ClassVar[str] = ""  # set if it is one kind of model's own explanation
    is_random: bool = False  # whether another seed gives another explanation
    is_control: ClassVar[bool] = False  # a yardstick, never a winner
    by_construction: frozenset[str] = frozenset()  # metrics that cannot fail for it
    explains_prediction: ClassVar[bool] = False  # always the predicted class, which regression lacks
    random_state: int | None = None
    _gives_shap: ClassVar[bool] = False
    _shares_draws: bool = False
    _parts_summaries: ClassVar[bool] = (
        False  # it draws each column on its own, also the summaries of one test
    )
    _packages: ClassVar[tuple[str, ...]] = ()

    context: Context

    def prepare(self) -> None:
        """Check the options and do the work that all rows share. `self.context` is set."""

    @abstractmethod
    def explain_batch(self, batch: Batch) -> E:
        """Explain encoded rows."""

    def fit(
        self, model: Any, X: Any, *, task: str | None = None, horizon: float | None = None, y: Any = None
    ) -> Self:
        """Get ready to explain a fitted model. The model is not changed.

        Parameters
        ----------
        model : estimator or callable
            A fitted model, or a function from rows to probabilities or predictions.
        X : DataFrame, array or sparse matrix
            Its training rows.
        task : {"classification", "regression"}, optional
            What the model is, if it does not say so itself, as a function or a neural network does not.
        horizon : float, optional
            A survival model is explained by its risk at this time.
        y : structured array of (event, time), optional
            The training rows' outcomes. Only a Cox model without a baseline hazard needs them.

        Returns
        -------
        Explainer
            The explainer itself.
        """
        from tabxai.models.adapters.owner import OwnModel  # loads scikit-learn, which only fitting needs

        self._source = OwnModel.of(model, X, task, horizon, y)
        self._fit_to(self._source.schema, X)
        return self

    def explain(self, X: Any, *, classes: Any = None) -> E:
        """Explain each row.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The rows to explain. A table's columns are matched by name.
        classes : label, sequence of labels or "all", optional
            The class to explain, for all rows or for each. The default is the positive class of two, and
            otherwise the predicted one. For attributions, "all" gives an `AttributionsByClass`.

        Returns
        -------
        Attributions, AttributionsByClass, Rules, Counterfactuals or Examples
        """
        fitted, rows = self._encoded(X)
        model = fitted.context.model
        refuse_if_reordered(classes, X)

        def explained(classes: Any) -> Any:
            explanation = fitted.explain_batch(Batch(rows, fitted._class_index(rows, classes)))
            return (
                explanation._of_rows(row_labels(X, rows))
                if isinstance(explanation, Explanation)
                else explanation
            )

        if (
            isinstance(classes, str)
            and classes == "all"
            and isinstance(model.task, Classification)
            and "all" not in model.task.classes
        ):
            if not self.gives & {"attributions", "terms"}:
                raise InputError(f"{self.name} gives no attributions, so it cannot explain all classes.")
            return cast(
                E, AttributionsByClass._of(list(map(explained, model.task.classes)), model.decide(rows))
            )
        return explained(classes)

    def about(self, batch: Batch) -> dict[str, Any]:
        """The fields that every explanation of this batch has, to be passed to its constructor."""
        model = self.context.model
        return {
            "schema": model.schema,
            "rows": batch.rows,
            "labels": model.task.classes,
            "class_index": batch.class_index,
            "method": self.name,
        }

    def generators(self, batch: Batch) -> list[np.random.Generator]:
        """One random generator per row, keyed by the seed, the batch's stream and the row's contents."""
        keys = batch.keys(self.context.seed, batch.stream, self.name)
        return [np.random.default_rng(key) for key in keys.tolist()]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options by name, as in scikit-learn, whose `clone` gives an unfitted copy."""
        options = self._options()
        if lacking := [name for name in inspect.signature(type(self)).parameters if name not in options]:
            raise InputError(
                f"{type(self).__name__} does not keep {listed(lacking)}. Store each option under its own name."
            )
        return options

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._options().items())
        return f"{type(self).__name__}({options})"

    # The rest implements `hooks.StudyHooks`, which documents each method.

    @property
    def _setting(self) -> str:
        return ""

    @property
    def _streams(self) -> frozenset[str]:
        return frozenset({"original", "perturbed", "repeated"})

    def _neighbour_error(self, batch: Batch, explanation: E) -> Array:
        raise NotImplementedError

    def _check_options(self) -> None:
        """Without options there is nothing to check."""

    def _options(self) -> dict[str, Any]:
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def _bound(self, context: Context) -> Self:
        bound = copy.copy(self)
        bound._bind(context)
        return bound

    def _bind(self, context: Context) -> None:
        if self.random_state is not None:
            check_whole("random_state", self.random_state, low=0)
            context = replace(context, seed=int(self.random_state))
        if self.explains_prediction and isinstance(context.model.task, Regression):
            raise NotApplicableError(f"{self.name} explains a predicted class, and regression has none.")
        if self._parts_summaries and context.model.schema.has_tests:
            raise NotApplicableError(f"{self.name} would draw summaries of a test that no patient can have.")
        self._check_options()
        self.context = context
        self.prepare()

    def _encoded(self, X: Any) -> tuple[Self, Rows]:
        """Return this explainer, or a refitted copy if X has new categories or another container, and the encoded rows."""
        if not hasattr(self, "_source"):
            raise InputError(f"Call {type(self).__name__}.fit(model, X_train) before explain.")
        schema = replace(self.context.model.schema.widened(X), container=container_of(X))
        rows = self._source.encode(schema, X)
        if len(rows) == 0:
            raise InputError("There are no rows to explain.")
        if schema == self.context.model.schema and (schema.container == "sparse") == self._source.is_sparse:
            self._source.check(self.context.model, X, rows)
            return self, rows
        fitted = copy.copy(self)
        fitted._fit_to(schema, X)
        return fitted, rows

    def _fit_to(self, schema: Schema, X: Any) -> None:
        model = self._source.adapted(schema, X)
        for note in model.notes:
            warnings.warn(note, TabxaiWarning, stacklevel=3)
        self._bind(Context(model, self._source.background, _DEFAULT_SEED))

    def _default_classes(self, outputs: Array) -> Array:
        task = self.context.model.task
        return task.decide(outputs) if self.explains_prediction else task.explained_classes(outputs)

    def _class_index(self, rows: Rows, classes: Any) -> Array:
        model = self.context.model
        if classes is None:
            needs_outputs = self.explains_prediction or isinstance(model.task, Multiclass)
            return self._default_classes(model.predict(rows) if needs_outputs else np.zeros((len(rows), 1)))
        if isinstance(model.task, Regression):
            raise InputError(f"classes={classes!r} was given, but a regression model has no classes.")
        labels = [classes] * len(rows) if np.ndim(classes) == 0 else list(classes)
        if len(labels) != len(rows):
            raise InputError(
                f"classes has {len(labels)} labels for {len(rows)} rows. Give one, or one a row."
            )
        positions = {label: position for position, label in enumerate(model.task.classes)}
        for label in labels:
            if label not in positions:
                raise unknown("class", label, model.task.classes)
        index = np.array([positions[label] for label in labels])
        if self.explains_prediction and (index != model.decide(rows)).any():
            raise InputError(f"{self.name} explains the predicted class only. Leave `classes` out.")
        return index


def refuse_if_reordered(classes: Any, X: Any) -> None:
    are_labelled = isinstance(classes, pd.Series) and isinstance(X, pd.DataFrame)
    if are_labelled and not classes.index.equals(X.index) and classes.index.isin(X.index).all():
        raise InputError(
            "classes has the labels of the rows in another order. Give classes.loc[X.index] to match them by label, "
            "or classes.to_numpy() to match them by position."
        )


def row_labels(X: Any, rows: Rows) -> pd.Index:
    return as_frame(X).index if isinstance(X, pd.DataFrame | pd.Series) else pd.RangeIndex(len(rows))
