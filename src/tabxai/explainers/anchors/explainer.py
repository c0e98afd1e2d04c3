"""The Anchors explainer: its options and the keys of its samples."""

import inspect
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, check_choice, check_number, check_whole, listed
from tabxai.core.explanations.rules import Rules
from tabxai.core.memo import RecentMemo
from tabxai.core.streams import patient_keys, row_keys
from tabxai.explainers.anchors.arena import Arena, new_cache
from tabxai.explainers.anchors.budget import Budget, verified_budget
from tabxai.explainers.anchors.greedy import Paths, free_bounds
from tabxai.explainers.anchors.sampler import Sampler
from tabxai.explainers.anchors.space import RuleSpace
from tabxai.explainers.anchors.verified import HIGHEST_THRESHOLD, Verification
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.kernels.anchor_races import Settings
from tabxai.kernels.anchor_samples import FREE
from tabxai.kernels.anchor_search import ROW, Rows

_OF_PUBLISHED = ("beam_width", "delta", "tau", "batch_size", "reuse_samples")
_ROWS_AT_ONCE, _PATHS_KEPT = 64, 96
_MOST_BEAM_WIDTH = 32
_MOST_BATCH_SIZE = 10_000


def check_threshold(threshold: float) -> None:
    """Refuse a precision that no rule could miss or none could reach."""
    check_number("threshold", threshold, low=0, high=1)
    if threshold == 0:
        raise InputError("threshold must be above 0, such as 0.95; got 0.")


class Anchors(Explainer[Rules]):
    """For each row, a short rule under which the model nearly always gives the row's predicted class.

    This is the method of Ribeiro, Singh and Guestrin. A rule's conditions are ranges of numbers, categories, or
    "is missing". If no rule is accepted, the most precise one is returned with `met` false. Of more than 100
    columns, rules use the 100 that move the model most.

    Parameters
    ----------
    threshold : float, default 0.95
        The precision that a rule must reach.
    search : {"verified", "published"}, default "verified"
        With "verified", a rule is `met` only if a one-sided 95% bound on fresh samples reaches the threshold.
        "published" is the search of the `anchor-exp` package, whose precision can be far too high. The options
        `beam_width`, `delta`, `tau`, `batch_size` and `reuse_samples` belong to it, and need `search="published"`.
    beam_width : int
        How many rules of each length are grown further. A wider beam finds rules that cover more rows.
    delta : float
        The chance of error that the confidence bounds allow.
    tau : float
        A race ends when no other candidate can be more precise than the winners by more than this.
    batch_size : int
        How many samples a candidate draws at a time.
    max_samples : int, "auto" or None
        The budget of one row. Its races are then kept short, and a rule that is still growing when the
        budget is spent has `cut_short` true. "auto" sets a budget only where the model or the table is so
        large that the full search would take long; None never does. The result's `note` states any budget.
    reuse_samples : bool
        True, as in `anchor-exp`: a rule starts with those of its parent's samples that happen to meet it.
        Where columns are correlated, `precision` can then lie far above that of fresh samples under the
        rule. False: rules are accepted, and `precision` is estimated, on fresh samples only. That gives
        longer rules that cover fewer rows, and takes longer.
    random_state : int, optional
        The seed. A row's rule does not depend on which rows are explained with it.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from tabxai.explainers import Anchors
    >>> X = pd.DataFrame({"age": range(20, 101), "visits": [0, 1, 2] * 27})
    >>> model = DecisionTreeClassifier().fit(X, X["age"] > 80)
    >>> rules = Anchors().fit(model, X).explain(X.tail(1))
    >>> rules.text, rules.precision.tolist()
    (['age > 80'], [1.0])
    """

    name = "anchors"
    title = "Anchors"
    colour = "#009e73"
    citations = (
        "Ribeiro MT, Singh S, Guestrin C. Anchors: High-precision model-agnostic explanations. AAAI 2018. "
        "doi:10.1609/aaai.v32i1.11491",
    )
    summary = "an if-then rule under which the prediction holds"
    gives = frozenset({"rules"})
    is_random = True
    _shares_draws = True
    explains_prediction = True

    def __init__(
        self,
        *,
        threshold: float = 0.95,
        search: Literal["published", "verified"] = "verified",
        beam_width: int = 1,
        delta: float = 0.1,
        tau: float = 0.15,
        batch_size: int = 100,
        max_samples: int | Literal["auto"] | None = "auto",
        reuse_samples: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.search = search
        self.beam_width = beam_width
        self.delta = delta
        self.tau = tau
        self.batch_size = batch_size
        self.max_samples = max_samples
        self.reuse_samples = reuse_samples
        self.random_state = random_state
        self._check_options()

    def prepare(self) -> None:
        self._space()
        self._shares_draws = self.search == "published"

    def explain_batch(self, batch: Batch) -> Rules:
        training = self.context.memo.get(
            "background by column", lambda: np.asfortranarray(self.context.background)
        )
        if self.search == "published":
            return self._published(batch)._counted(training)
        starts = range(0, len(batch.rows), _ROWS_AT_ONCE)
        keys = patient_keys(batch.rows, batch.patients, "verified anchors", self.context.seed, batch.stream)
        parts = (slice(start, start + _ROWS_AT_ONCE) for start in starts)
        by_part = [
            self._verified(Batch(batch.rows[part], batch.class_index[part]), keys[part]) for part in parts
        ]
        rules = Rules._concatenate(by_part)._counted(training)
        return replace(rules, coverage=np.asarray(rules.n_covered) / len(training))

    def _verified(self, batch: Batch, keys: Array) -> Rules:
        context, space = self.context, self._space()
        values, budget = (
            np.ascontiguousarray(batch.rows[:, space.training.features]),
            verified_budget(self.max_samples, context.model, space),
        )
        sampler = Sampler(context.model, space, values, batch.class_index)
        paths = context.memo.get("anchors paths", lambda: RecentMemo(_PATHS_KEPT)).get(
            (keys.tobytes(), batch.class_index.tobytes(), budget), lambda: Paths(sampler, keys, budget)
        )
        precision = self._empty_rule_precision(batch)
        met, bounds, cut_short = (
            precision >= self.threshold,
            free_bounds(*values.shape),
            np.zeros(len(keys), dtype=bool),
        )
        if len(rows := np.flatnonzero(~met)):
            verified = Verification(sampler, paths, keys, float(self.threshold)).rules(rows)
            bounds[rows], precision[rows], met[rows], cut_short[rows] = (part[rows] for part in verified)
        lower, upper, missing = space.conditions(bounds[:, 0], bounds[:, 1])
        cut = f"The search stopped at about {budget:,} samples for some rows; max_samples=None lifts that budget."
        return Rules(
            **self.about(batch),
            lower=lower,
            upper=upper,
            missing=missing,
            n_predicates=(bounds[:, 1] != FREE).sum(axis=1),
            precision=precision,
            coverage=np.full(len(keys), np.nan),
            met=met,
            cut_short=cut_short,
            threshold=float(self.threshold),
            verified=True,
            note=f"{space.note} {cut if cut_short.any() else ''}".strip(),
        )

    def _empty_rule_precision(self, batch: Batch) -> Array:
        """The empty rule's exact precision: the share of the training rows that get the row's class."""
        decisions = self._space().training.decisions
        return np.bincount(decisions, minlength=self.context.model.task.n_outputs)[batch.class_index] / len(
            decisions
        )

    def _published(self, batch: Batch) -> Rules:
        context, space, block_size = self.context, self._space(), int(self.batch_size)
        budget = Budget.of(self.max_samples, context.model, space, reuse_samples=bool(self.reuse_samples))
        settings = Settings(float(self.threshold), float(self.delta), float(self.tau), block_size, *budget)
        values = np.ascontiguousarray(batch.rows[:, space.training.features])
        rows = self._rows(batch, values)
        facts = rows.facts
        facts["precision"], facts["coverage"] = self._empty_rule_precision(batch), 1.0
        facts["met"] = facts["precision"] >= self.threshold
        if len(waiting := np.flatnonzero(~facts["met"])):
            cache = context.memo.get(("anchors", "outcomes", block_size), lambda: new_cache(block_size))
            arena = Arena(space, context.model, settings, int(self.beam_width), cache, len(waiting))
            arena.run(rows, values, batch.class_index, waiting)

        lower, upper, missing = space.conditions(rows.bounds[:, 0], rows.bounds[:, 1])
        return Rules(
            **self.about(batch),
            lower=lower,
            upper=upper,
            missing=missing,
            n_predicates=facts["n_predicates"].copy(),
            precision=facts["precision"].copy(),
            coverage=facts["coverage"].copy(),
            met=facts["met"].copy(),
            cut_short=facts["cut_short"].copy(),
            threshold=float(self.threshold),
            note=" ".join(filter(None, [space.note, budget.note])),
        )

    @property
    def _setting(self) -> str:
        return f"threshold={self.threshold:g}"

    def _check_options(self) -> None:
        check_threshold(self.threshold)
        check_choice("search", self.search, ("published", "verified"))
        if self.search == "verified":
            if self.threshold > HIGHEST_THRESHOLD:
                raise InputError(
                    f"The threshold of a verified search can be at most {HIGHEST_THRESHOLD:g}; "
                    f"got {self.threshold:g}. Lower it, or give search='published'."
                )
            defaults = inspect.signature(Anchors).parameters
            if given := [name for name in _OF_PUBLISHED if getattr(self, name) != defaults[name].default]:
                raise InputError(
                    f"The verified search, which is the default, does not use {listed(given)}. "
                    "Leave that out, or give search='published', whose precision can be far too high."
                )
        check_whole("beam_width", self.beam_width, low=1, high=_MOST_BEAM_WIDTH)
        check_number("delta", self.delta, low=0, high=1, strict=True)
        check_number("tau", self.tau, low=0, high=1, strict=True)
        check_whole("batch_size", self.batch_size, low=1, high=_MOST_BATCH_SIZE)
        if not isinstance(self.reuse_samples, bool | np.bool_):
            raise InputError(f"reuse_samples must be True or False; got {self.reuse_samples!r}.")
        if isinstance(self.max_samples, str):
            if self.max_samples != "auto":
                raise InputError(
                    f"max_samples must be a whole number, 'auto' or None; got {self.max_samples!r}."
                )
        elif self.max_samples is not None:
            check_whole("max_samples", self.max_samples, low=1)

    def _space(self) -> RuleSpace:
        context = self.context
        space = partial(RuleSpace.of, context.model, context.background, fine=self.search == "verified")
        return context.memo.get(("anchors", "space", self.search), space)

    def _rows(self, batch: Batch, values: Array) -> Rows:
        """The rows with their keys, each with the empty rule."""
        # No key holds the threshold, so that the searches at several thresholds share their samples.
        parts = "anchors", self.context.seed, batch.stream
        facts = np.zeros(len(values), ROW)
        facts["key"] = patient_keys(np.column_stack([batch.rows, batch.class_index]), batch.patients, *parts)
        pools = np.column_stack([batch.pools(facts["key"]), batch.class_index])
        facts["pool_key"] = row_keys(pools.astype(np.float64), *parts, "pool")
        bounds = free_bounds(*values.shape)
        states = np.ascontiguousarray(self._space().bins.states(values), np.int32)
        return Rows(facts, states, row_keys(values.reshape(-1, 1), "value").reshape(values.shape), bounds)
