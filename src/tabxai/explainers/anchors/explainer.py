"""The Anchors explainer: its options, its budget and the keys of its samples."""

import numpy as np

from tabxai.core.errors import InputError, check_number, check_whole
from tabxai.core.explanations.rules import Rules
from tabxai.core.streams import row_keys
from tabxai.explainers.anchors.arena import Arena, new_cache
from tabxai.explainers.anchors.search import UNLIMITED, Plan, Search
from tabxai.explainers.anchors.space import MOST_COLUMNS, Space
from tabxai.explainers.base import Batch, Explainer
from tabxai.kernels.anchor_races import Settings

# Rows of one pool and class share their samples. With too few pools, all rows would err the same way.
_POOLS = 32
_MOST_BEAM_WIDTH = 100
_MOST_BATCH_SIZE = 10_000

# Beyond these a sample costs so much that an unbounded search takes many seconds a row.
_COSTLY_NODES = 2_000_000
_COSTLY_FEATURES = 500
_COSTLY_SAMPLES = 20_000
_FIRST_RACE_FACTOR = 10


def check_threshold(threshold: float) -> None:
    """Refuse a precision that no rule could miss or none could reach."""
    check_number("threshold", threshold, low=0, high=1)
    if threshold == 0:
        raise InputError("threshold must be above 0, such as 0.95; got 0.")


class Anchors(Explainer[Rules]):
    """For each row, a short rule under which the model nearly always gives the row's predicted class.

    This is the method of Ribeiro, Singh and Guestrin, with the search of their `anchor-exp` package.
    Rules grow by one predicate at a time: a side of a quartile, a category, or "is missing". Candidates
    race on samples (KL-LUCB), and the winner is accepted once its precision reaches `threshold` with a
    lower confidence bound above `threshold` − 0.05. If no rule is accepted, the most precise one is
    returned with `met` false. Of more than 100 columns, rules use the 100 that move the model most.

    Parameters
    ----------
    threshold : float
        The precision that a rule must reach.
    beam_width : int
        How many rules of each length are grown further. A wider beam finds rules that cover more rows.
    delta : float
        The chance of error that the confidence bounds allow.
    tau : float
        A race ends when no other candidate can be more precise than the winners by more than this.
    batch_size : int
        How many samples a candidate draws at a time.
    max_samples : int, optional
        A rule stops growing once the search beyond its first predicate has drawn this many samples.
        By default there is no limit, except for a forest of over 2 million nodes or a table of over
        500 columns. The result's `note` states any limit.
    random_state : int, optional
        The seed. A row's rule does not depend on which rows are explained with it.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from tabxai.explainers import Anchors
    >>> X = pd.DataFrame({"age": range(20, 101), "visits": [0, 1, 2] * 27})
    >>> model = DecisionTreeClassifier().fit(X, X["age"] > 80)
    >>> rules = Anchors(random_state=0).fit(model, X).explain(X.tail(1))
    >>> rules.text, rules.precision.tolist()
    (['age > 80'], [1.0])
    """

    name = "anchors"
    summary = "an if-then rule under which the prediction holds"
    gives = frozenset({"rules"})
    is_random = True
    explains_prediction = True

    def __init__(
        self,
        *,
        threshold: float = 0.95,
        beam_width: int = 1,
        delta: float = 0.1,
        tau: float = 0.15,
        batch_size: int = 100,
        max_samples: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.beam_width = beam_width
        self.delta = delta
        self.tau = tau
        self.batch_size = batch_size
        self.max_samples = max_samples
        self.random_state = random_state
        self._check_options()

    def prepare(self) -> None:
        self._check_options()
        self._space()

    def explain_batch(self, batch: Batch) -> Rules:
        context, space, budget = self.context, self._space(), self._budget()
        block_size = int(self.batch_size)
        plan = Plan(
            space=space,
            settings=Settings(float(self.threshold), float(self.delta), float(self.tau), block_size),
            beam_width=int(self.beam_width),
            first_allowance=min(UNLIMITED, _FIRST_RACE_FACTOR * budget),
            allowance=budget,
        )
        # No key holds the threshold, so that the searches at several thresholds share their samples.
        parts = "anchors", context.seed, batch.stream
        own_keys = row_keys(np.column_stack([batch.rows, batch.class_index]), *parts)
        pools = np.column_stack([own_keys % np.uint64(_POOLS), batch.class_index])
        pool_keys = row_keys(pools.astype(np.float64), *parts, "pool")
        values = batch.rows[:, space.training.features]
        states = np.ascontiguousarray(space.bins.states(values), np.int32)
        searches = (Search(plan, *row) for row in zip(values, states, own_keys, pool_keys, strict=True))
        cache = context.memo.get(("anchors", "outcomes", block_size), lambda: new_cache(block_size))
        arena = Arena(plan, context.model, cache, len(values))
        found = arena.run(zip(searches, batch.class_index, strict=True))

        low, high, n_predicates, precision, coverage, met = map(np.array, zip(*found, strict=True))
        lower, upper, missing = space.conditions(low, high)
        return Rules(
            **self.about(batch),
            lower=lower,
            upper=upper,
            missing=missing,
            n_predicates=n_predicates,
            precision=precision,
            coverage=coverage,
            met=met,
            threshold=float(self.threshold),
            note=self._note(),
        )

    @property
    def _setting(self) -> str:
        return f"threshold={self.threshold:g}"

    def _check_options(self) -> None:
        check_threshold(self.threshold)
        check_whole("beam_width", self.beam_width, low=1, high=_MOST_BEAM_WIDTH)
        check_number("delta", self.delta, low=0, high=1, strict=True)
        check_number("tau", self.tau, low=0, high=1, strict=True)
        check_whole("batch_size", self.batch_size, low=1, high=_MOST_BATCH_SIZE)
        if self.max_samples is not None:
            check_whole("max_samples", self.max_samples, low=1)

    def _space(self) -> Space:
        context = self.context
        return context.memo.get(("anchors", "space"), lambda: Space.of(context.model, context.background))

    def _budget(self) -> int:
        if self.max_samples is not None:
            return min(UNLIMITED, int(self.max_samples))
        model = self.context.model
        n_nodes = 0 if model.trees is None else len(model.trees.forest.left)
        return (
            _COSTLY_SAMPLES if n_nodes > _COSTLY_NODES or len(model.schema) > _COSTLY_FEATURES else UNLIMITED
        )

    def _note(self) -> str:
        n_features, budget = len(self.context.model.schema), self._budget()
        notes = []
        if n_features > MOST_COLUMNS:
            notes.append(f"Rules use the {MOST_COLUMNS} of {n_features:,} columns that move the model most.")
        if budget < UNLIMITED:
            notes.append(
                f"A rule stops growing after {budget:,} samples ({_FIRST_RACE_FACTOR * budget:,} more choose its "
                "first predicate), and is flagged if it is then short of the threshold; "
                "Anchors(max_samples=...) sets this limit."
            )
        return " ".join(notes)
