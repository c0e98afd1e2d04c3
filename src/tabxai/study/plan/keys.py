"""The key of each piece of work: a hash of its own inputs, and of the key of the piece that it builds on."""

from tabxai.core.arrays import Rows
from tabxai.core.hashing import digest, is_ours
from tabxai.core.memo import Memo
from tabxai.core.options import options_of
from tabxai.metrics.base import Metric
from tabxai.models.learners.registry import MODELS
from tabxai.study.config.explainers import NamedExplainer
from tabxai.study.config.options import StudyConfig
from tabxai.study.config.resolve import Study
from tabxai.study.plan.inputs import Inputs
from tabxai.study.plan.versions import required_versions, source_digest, versions_of
from tabxai.study.validation.pieces import PieceKey


class Keys:
    def __init__(self, study: Study, inputs: Inputs, installed: dict[str, str]) -> None:
        self._study, self._inputs = study, inputs
        everywhere = [
            name for name, declared in options_of(StudyConfig).items() if declared.changes == "everything"
        ]
        self.root = PieceKey(
            digest(source_digest(), required_versions(), {name: inputs.settings[name] for name in everywhere})
        )
        self._installed = installed
        self._memo = Memo()

    def model(self, name: str) -> PieceKey:
        learner = self._study.learners[name]
        is_users = learner.fit is None or not MODELS.is_built_in(name)
        versions = self._versions(() if is_users else learner.packages, is_users)
        return PieceKey(digest(name, self._inputs.models[name], versions), is_users)

    def explainer(self, fit: PieceKey, explainer: NamedExplainer) -> PieceKey:
        """The key that all pieces of one explainer on one fitted model build on."""
        is_users = not explainer.is_built_in
        return fit.then(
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

    def _versions(self, packages: tuple[str, ...], is_users: bool) -> dict[str, str]:
        """The versions of these packages, or of all that we know for a user's code, which may call any of them."""
        return self._installed if is_users else self._memo.get(packages, lambda: versions_of(packages))
