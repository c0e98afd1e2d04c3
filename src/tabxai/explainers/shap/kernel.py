"""KernelSHAP: Shapley values of any model, from its outputs alone."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, NotApplicableError, check_whole
from tabxai.core.explanations.attributions import Attributions, terms_for
from tabxai.core.schema import Schema
from tabxai.core.streams import generator
from tabxai.explainers.base import Explainer
from tabxai.explainers.hooks import Batch
from tabxai.explainers.shap.background import background_pools, representative_rows
from tabxai.explainers.shap.coalitions import CoalitionPlan, can_enumerate, plan
from tabxai.kernels.coalitions import mix_rows
from tabxai.models.blocks import BLOCK

_CELLS_PER_PREDICTION = 2**20
_COALITIONS_AT_ONCE = 2**16
_MOST_COALITIONS = 2**20
# the cells that the model is asked about for one row, within the limits of `_DEFAULT_BACKGROUND`
_DEFAULT_CELLS = 2**24
_DEFAULT_BACKGROUND = (8, 50)
# larger plans are costly and hardly differ in quality, so all pools share one
_MOST_PLAYERS_WITH_OWN_PLAN = 64
_MOST_FEATURES = 3000  # time and memory grow with the square of the count


class _Game(NamedTuple):
    background: Array
    players: Array
    plan: CoalitionPlan


class KernelShap(Explainer[Attributions]):
    """KernelSHAP (Lundberg and Lee): Shapley values of any model, by a weighted regression on coalitions.

    A feature that is left out of a coalition takes its value from a background row. The Shapley values are
    the mean of those against each background row alone, and each of these has coalitions of its own, so their
    sampling errors average out. Only the features in which the two rows differ take part. Where `n_samples`
    covers all their coalitions, the values are exact. They always add up to the model's output.

    Parameters
    ----------
    n_samples : int, optional
        Coalitions per background row. The default is 224 plus 4 per feature, which covers all those of 8
        features. Fewer than 2 per feature cannot determine the values; that many are then used, and the
        result's `note` says so.
    n_background : int, optional
        The most training rows to use as background. They are chosen to match the training rows in the model's
        outputs and in each column. The default is 50; from about 260 features on it falls, to 8 at the least.
        The model is asked about `n_samples` × `n_background` rows for each explained row.
    random_state : int, optional
        The seed. The default is the run's seed, or 42.

    Notes
    -----
    No feature is dropped or shrunk. A feature gets exactly 0 if it equals that of every background row, if
    the model's trees never split on it, or if it changes no output and all coalitions are covered. Otherwise
    a feature that the model ignores keeps a small sampling error.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from tabxai.explainers import KernelShap
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = GaussianNB().fit(X, y)
    >>> attributions = KernelShap().fit(model, X).explain(X.head(3))
    >>> (attributions.base + attributions.values.sum(axis=1)).round(6).tolist()
    [1.0, 1.0, 1.0]
    """

    name = "kernel-shap"
    title = "KernelSHAP"
    citations = (
        "Lundberg SM, Lee SI. A unified approach to interpreting model predictions. NeurIPS 2017. arXiv:1705.07874",
    )
    _gives_shap = True
    summary = "Shapley values of any model, estimated from its outputs"
    gives = frozenset({"attributions", "signs", "reconstruction"})
    by_construction = frozenset({"score_fidelity", "decision_fidelity"})
    is_random = True

    def __init__(
        self,
        *,
        n_samples: int | None = None,
        n_background: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_samples = n_samples
        self.n_background = n_background
        self.random_state = random_state

    def _check_options(self) -> None:
        if self.n_samples is not None:
            check_whole("n_samples", self.n_samples, low=1)
        if self.n_background is not None:
            check_whole("n_background", self.n_background, low=1)

    def prepare(self) -> None:
        self._may_matter = self.context.model.schema.summed(self._columns_in_use()) > 0
        size, n_training = int(self._may_matter.sum()), len(self.context.background)
        if size > _MOST_FEATURES:
            raise NotApplicableError(
                f"{self.name} takes up to {_MOST_FEATURES:,} features; got {size:,}. "
                "Select features first, or use a tree model."
            )
        default_samples = 224 + 4 * size
        asked = int(self.n_samples or default_samples)
        self._n_samples = min(max(asked, 2 * size), max(1, 2**size - 2))
        if self._n_samples > _MOST_COALITIONS:
            raise InputError(
                f"n_samples can be at most {_MOST_COALITIONS:,} for {size} features; got {asked:,}."
            )
        affordable = _DEFAULT_CELLS // (default_samples * len(self.context.model.schema))
        self._n_background = min(
            n_training, int(self.n_background or np.clip(affordable, *_DEFAULT_BACKGROUND))
        )
        is_exact = can_enumerate(size, self._n_samples)
        self.is_random = self._shares_draws = not is_exact or self._n_background < n_training

        coalitions = "all coalitions" if is_exact else f"up to {self._n_samples:,} coalitions"
        self._note = (
            f"KernelSHAP with {self._n_background:,} of {n_training:,} training rows as background, "
            f"and {coalitions} for each."
        )
        if self._n_samples > asked:
            self._note += f" n_samples={asked} was raised, as it cannot determine {size} values."

    def explain_batch(self, batch: Batch) -> Attributions:
        task = self.context.model.task
        pools = background_pools(batch)
        values, base = np.empty((len(batch.rows), len(self._may_matter))), np.empty(len(batch.rows))
        reconstruction = np.empty((len(batch.rows), task.n_outputs))
        keys = batch.keys(self.context.seed, "kernel-shap", batch.stream)
        for position, (row, explained) in enumerate(zip(batch.rows, batch.class_index, strict=True)):
            background = representative_rows(self.context, self._n_background, batch.stream, *pools[position])
            all_values, bases = self._explain_row(
                row.copy(), background, np.random.default_rng(keys[position]), pools[position]
            )
            values[position], base[position] = all_values[:, explained], bases[explained]
            reconstruction[position] = bases + all_values.sum(axis=0)
        return Attributions(
            **self.about(batch),
            **terms_for(self.context.model.schema),
            values=values,
            base=base,
            unit=task.output_unit,
            reconstruction=reconstruction,
            note=self._note,
        )

    def _columns_in_use(self) -> Array:
        model = self.context.model
        if model.trees is None:
            return np.ones(len(model.schema), dtype=bool)
        forest = model.trees.forest
        split_on = np.asarray(model.trees.design.sources)[forest.feature[forest.left >= 0]]
        return np.isin(np.arange(len(model.schema)), split_on)

    def _explain_row(
        self, row: Array, background: Rows, rng: np.random.Generator, pool: tuple[int, ...]
    ) -> tuple[Array, Array]:
        """The values (features × outputs) and the base value of each output."""
        model = self.context.model
        n_outputs = model.task.n_outputs
        values, base = np.zeros((len(self._may_matter), n_outputs)), np.zeros(n_outputs)
        step = max(1, _COALITIONS_AT_ONCE // self._n_samples)
        for start in range(0, len(background), step):
            others = background[start : start + step]
            differs = (others != row) & ~(np.isnan(others) & np.isnan(row))
            differs = (model.schema.summed(differs) > 0) & self._may_matter
            games = [self._game(*pair, rng, pool) for pair in zip(others, differs, strict=True)]
            worths = np.ascontiguousarray(
                np.concatenate(list(map(model.predict, _mixed_rows(row, games, model.schema))))
            )
            first = 0
            for game in games:
                last = first + len(game.plan.members)
                game.plan.add_values(worths[first:last], game.players, values)
                base += worths[first]
                first = last
        return values / len(background), base / len(background)

    def _game(self, other: Array, differs: Array, rng: np.random.Generator, pool: tuple[int, ...]) -> _Game:
        players = differs.nonzero()[0]
        if not can_enumerate(len(players), self._n_samples):
            # Large games are filled up to a few round sizes, as each size needs a plan of its own.
            step = 2 ** (len(players).bit_length() - 4) if len(players) > 32 else 1
            size = min(len(players) + -len(players) % step, int(self._may_matter.sum()))
            # Assigning the features to the plan's players at random gives each game its own coalitions.
            players = rng.permutation(np.concatenate([players, np.full(size - len(players), -1)]))
        is_per_pool = (
            not can_enumerate(len(players), self._n_samples) and len(players) <= _MOST_PLAYERS_WITH_OWN_PLAN
        )
        key = (
            self.context.seed,
            "kernel-shap plan",
            len(players),
            self._n_samples,
            *(pool if is_per_pool else ()),
        )
        shared = self.context.memo.get(key, lambda: plan(len(players), self._n_samples, generator(*key)))
        return _Game(other, np.ascontiguousarray(players), shared)


def _mixed_rows(row: Array, games: Sequence[_Game], schema: Schema) -> Iterator[Rows]:
    """The rows of all coalitions of the games, in order, in blocks of a bounded size."""
    left = sum(len(game.plan.members) for game in games)
    most = BLOCK * max(1, _CELLS_PER_PREDICTION // len(row) // BLOCK)  # other sizes are padded, by a copy
    block, filled = np.empty((min(left, most), len(row))), 0
    for game in games:
        players, members = game.players, game.plan.members
        if schema.has_tests:  # a test's summaries enter and leave a coalition together
            places, players = np.nonzero(players[:, None] == schema.owners)
            players, members = np.ascontiguousarray(players), np.ascontiguousarray(members[:, places])
        while len(members):
            count = min(len(members), len(block) - filled)
            mix_rows(row, game.background, players, members[:count], block[filled : filled + count])
            members, filled, left = members[count:], filled + count, left - count
            if filled == len(block):
                yield block
                block, filled = np.empty((min(left, most), len(row))), 0
