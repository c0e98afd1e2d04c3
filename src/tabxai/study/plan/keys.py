"""The key of each piece of work: a hash of its own inputs, and of the key of the piece that it builds on."""

from typing import Any, NamedTuple

from tabxai.core.arrays import Rows
from tabxai.core.hashing import digest, is_ours
from tabxai.core.memo import Memo
from tabxai.core.options import options_of
from tabxai.metrics.base import Metric
from tabxai.models.learners.registry import MODELS
from tabxai.study.config.options import StudyConfig
from tabxai.study.config.resolve import Study
from tabxai.study.plan.experiments import Experiment
from tabxai.study.plan.fit_key import FitKey
from tabxai.study.plan.inputs import Inputs
from tabxai.study.plan.splits import DataSplit
from tabxai.study.plan.versions import required_versions, source_digest, versions_of


class PieceKey(NamedTuple):
    digest: str
    # It depends on a user's function, object or plug-in, of which no hash sees everything.
    is_users: bool = False

    def then(self, *inputs: Any, is_users: bool = False) -> "PieceKey":
        return PieceKey(digest(self.digest, *inputs), self.is_users or is_users)


class Keys:
    def __init__(self, study: Study, inputs: Inputs, installed: dict[str, str]) -> None:
        self._study, self._inputs = study, inputs
        everywhere = [
            name for name, found in options_of(StudyConfig).items() if found.changes == "everything"
        ]
        self._root = PieceKey(
            digest(source_digest(), required_versions(), {name: inputs.settings[name] for name in everywhere})
        )
        self._installed = installed
        self._memo = Memo()

    def selection(self, split: DataSplit) -> PieceKey:
        return self._split(split).then("selection")

    def fit(self, split: DataSplit, key: FitKey) -> PieceKey:
        config = self._study.config
        found = self._study.learners[key.model]
        is_users = found.fit is None or not MODELS.is_built_in(key.model)
        return self._split(split).then(
            "fit",
            split.kept,
            vars(split.threshold),
            key.model,
            self._inputs.models[key.model],
            self._versions(() if is_users else found.packages, is_users),
            key.replicate,
            key.seed(config.seed),
            is_users=is_users,
        )

    def explainer(self, split: DataSplit, experiment: Experiment) -> PieceKey:
        """What all pieces of one explainer on one fitted model build on."""
        explainer, is_users = experiment.explainer, not experiment.explainer.is_built_in
        return self.fit(split, split.fit_key(experiment.model)).then(
            "explainer",
            self._inputs.explainers[explainer.key],
            self._versions(() if is_users else explainer.given._packages, is_users),
            is_users=is_users,
        )

    def score(self, explanation: PieceKey, metric: Metric, perturbed: Rows | None) -> PieceKey:
        is_users = not all(
            is_ours(function) for function in (metric.compute, metric.chance, metric.jackknife) if function
        )
        return explanation.then(
            "score",
            self._inputs.metrics[metric.name],
            vars(self._study.metric_options) if "options" in metric.needs else None,
            perturbed if "perturbed" in metric.needs else None,
            self._versions((), is_users),
            is_users=is_users,
        )

    def _split(self, split: DataSplit) -> PieceKey:
        data = split.dataset
        columns = (data.schema.to_json(), vars(data.task), data.pooled)
        of_data = self._memo.get(data, lambda: self._root.then(data.X, data.y, data.groups, columns))
        return self._memo.get(split, lambda: of_data.then(split.train, split.test))

    def _versions(self, packages: tuple[str, ...], is_users: bool) -> dict[str, str]:
        """A user's code may call anything that is installed."""
        return self._installed if is_users else self._memo.get(packages, lambda: versions_of(packages))
