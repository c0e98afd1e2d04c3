"""The procedure behind each of a study's models."""

from tabxai.study.config.resolve import Study
from tabxai.study.given.own import OwnModel
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.plan.keys import Keys
from tabxai.study.validation.imputing import MultiplyImputed
from tabxai.study.validation.loop import Procedure
from tabxai.study.validation.procedures import AlreadyFitted, Training, WithThreshold


def training(study: Study, keys: Keys, name: str, *, is_refit: bool = False) -> Procedure:
    plain = Training(
        name, study.learners[name], study.profile.training, keys.model(name).then(is_refit), is_refit
    )
    return MultiplyImputed(plain) if study.config.impute == "multiple" else plain


def procedures(study: Study, keys: Keys, cohort: Cohort) -> dict[str, Procedure]:
    return {
        name: WithThreshold(
            AlreadyFitted(study.given[name], keys.model(name))
            if study.given
            else training(study, keys, name),
            cohort.threshold,
            is_users=isinstance(study.given[name], OwnModel) if study.given else learner.fit is None,
        )
        for name, learner in study.learners.items()
    }
