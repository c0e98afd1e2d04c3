"""The model to recommend: the simplest whose loss is within one paired standard error of the best."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tabxai.core.arrays import Array
from tabxai.stats.intervals import resample_counts
from tabxai.study.validation.predictions import Predictions
from tabxai.tasks import Survival
from tabxai.tasks.measures import MEASURES

_SIMPLEST_FIRST = ("simple", "logistic", "cox", "spline", "ebm")
_SIMPLEST_FIRST_IF_CENSORED = (
    "simple",
    "cox",
    "spline",
    "logistic",
    "ebm",
)  # Cox models use all of the follow-up
_RESAMPLES = 200
_FLATTERED = ("auroc", "concordance", "auprc", "brier", "scaled_brier", "r2", "rmse", "mae")


@dataclass(frozen=True, eq=False)
class Contest:
    """Several models' held-out predictions for the same patients."""

    predictions: Mapping[str, Predictions]

    @property
    def _order(self) -> list[str]:
        is_censored = any(isinstance(tested.task, Survival) for tested in self.predictions.values())
        return [
            name
            for name in (_SIMPLEST_FIRST_IF_CENSORED if is_censored else _SIMPLEST_FIRST)
            if name in self.predictions
        ]

    def winner(self) -> str:
        losses = self._losses()
        return list(self.predictions)[self._chosen(losses, np.ones((1, losses.shape[1])))[0]]

    def is_close(self) -> bool:
        """Whether the rule picks another model than the winner in most bootstrap samples of the patients."""
        losses, winner = self._losses(), list(self.predictions).index(self.winner())
        return bool(
            (self._chosen(losses, resample_counts(losses.shape[1], _RESAMPLES)) != winner).mean() > 0.5
        )

    def allowing_for_choice(self) -> Predictions:
        """The winner's predictions, with the optimism that choosing it on these rows brings.

        The choice is repeated in each bootstrap sample of the patients, and the chosen model is scored on the
        others (Tsamardinos and others, 2018). On average a model loses outside a sample what it gains inside
        it, so the intervals' samples are reused and nothing is refitted. The winner's figure is never
        improved.
        """
        models, winner, losses = (
            list(self.predictions.values()),
            self.predictions[self.winner()],
            self._losses(),
        )
        n_resamples = len(winner.resampled[winner.task.discrimination.name])
        chosen = self._chosen(losses, resample_counts(losses.shape[1], n_resamples))
        optimism = {}
        for name in (name for name in _FLATTERED if name in winner.values):
            resampled = np.array([model.resampled[name] for model in models])
            if np.isfinite(resampled).all(axis=0).any():
                usual = np.nanmean(resampled, axis=1)
                luck = np.nanmean((resampled - usual[:, None])[chosen, np.arange(n_resamples)])
                outside = np.nanmean(np.array([model.values[name] for model in models])[chosen]) - luck
                gain = winner.values[name] - outside
                optimism[name] = float(max(gain, 0) if MEASURES[name].better == "high" else min(gain, 0))
        return replace(winner, optimism=optimism)

    def _losses(self) -> Array:
        """models × patients: each patient's summed loss, averaged over the repeats that the model had."""
        lines = []
        for model in self.predictions.values():
            _, places, n_repeats = np.unique(model.positions, return_inverse=True, return_counts=True)
            by_row = model.task.row_losses(model.y, model.outputs) / n_repeats[places]
            lines.append(np.bincount(np.unique(model.clusters, return_inverse=True)[1], by_row))
        return np.array(lines)

    def _chosen(self, losses: Array, counts: Array) -> Array:
        """For each bootstrap sample in `counts`, the position of the model that the rule picks."""
        n_patients, names = losses.shape[1], list(self.predictions)
        means = counts @ losses.T / n_patients
        # As in `Predictions.gain_over`: folds share their training rows, which doubles the variance of a difference.
        overlap = 2 if any(model.splits.any() for model in self.predictions.values()) else 1
        chosen = best = means.argmin(axis=1)
        for simpler in (names.index(name) for name in reversed(self._order)):
            gaps = losses[simpler] - losses[best]
            mean = (counts * gaps).sum(axis=1) / n_patients
            variance = (counts * (gaps - mean[:, None]) ** 2).sum(axis=1) / max(1, n_patients - 1)
            chosen = np.where(mean <= np.sqrt(overlap * variance / n_patients), simpler, chosen)
        return chosen
