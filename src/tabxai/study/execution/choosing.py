"""The rules, fixed in advance, that pick the model for the post-hoc explainers and the one to recommend."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from tabxai.core.errors import InputError, MissingDependencyError
from tabxai.core.wording import joined
from tabxai.models.learners.base import Learner
from tabxai.scoring.status import MISSING_DEPENDENCY, Problem
from tabxai.study.config.resolve import Study
from tabxai.study.execution.inner_validation import MOST_ROWS
from tabxai.study.execution.recommending import Contest
from tabxai.study.plan.cohorts import Cohort
from tabxai.study.validation.predictions import AllPredictions, Predictions


@dataclass(frozen=True, eq=False)
class Choice:
    focal: list[str]
    mean_ranks: dict[
        str, tuple[float, float]
    ]  # per candidate, by the measure and by the one that breaks ties
    # The reason is a sentence. A model's name at its start is kept in `subject`, so that a report can show
    # its title.
    subject: str
    reason: str
    saw_test_rows: bool = False  # then the focal model's performance is a little too good
    recommended: Mapping[str, str] = field(default_factory=dict)  # by data set
    is_by_rule: bool = False  # otherwise the recommended model is the focal one
    close: tuple[str, ...] = ()  # the data sets on which another model might well have been recommended

    def leading(self, cohort: Cohort) -> list[str]:
        """The models whose features and risks are judged: the recommended one, and with --focal all the others too."""
        return list(
            dict.fromkeys(
                [
                    self.recommended[cohort.selected_from or cohort.name],
                    *(self.focal if self.focal[1:] else ()),
                ]
            )
        )


def choose(
    study: Study,
    cohorts: list[Cohort],
    predictions: AllPredictions,
    cross_validate: Callable[[Cohort, list[str]], dict[str, Predictions]],
) -> tuple[Choice, AllPredictions]:
    """Choose the models. Also return the predictions, corrected for optimism if the choice used the tested rows."""
    config, profile = study.config, study.profile
    scored = {key: result for key, result in predictions.items() if isinstance(result, Predictions)}
    usable = [model for model in config.models if all((cohort.name, model) in scored for cohort in cohorts)]
    if not usable:
        raise _no_model(predictions)
    is_by_rule = profile.recommends and len(usable) > 1 and not study.given and config.focal in (None, "all")
    compared, inner = {}, {}
    for cohort in cohorts:
        if cohort.chooses_on_tested_rows or not profile.proper_scores or len(usable) == 1 or study.given:
            compared[cohort.name] = {model: scored[cohort.name, model] for model in usable}
        else:
            if cohort.whole not in inner:
                inner[cohort.whole] = cross_validate(cohort.whole, usable) if is_by_rule else {}
            compared[cohort.name] = inner[cohort.whole]
    focal = _choose_focal(study, cohorts, usable, compared)
    recommended, predictions = dict.fromkeys(compared, focal.focal[0]), dict(predictions)
    close = []
    for cohort in cohorts if is_by_rule else ():
        contest = Contest(_at_all_landmarks(cohort, cohorts, compared))
        recommended[cohort.name] = contest.winner() if contest.predictions else usable[0]
        if contest.predictions and contest.is_close():
            close.append(cohort.name)
        if cohort.chooses_on_tested_rows:
            key, chosen = (cohort.name, recommended[cohort.name]), contest.allowing_for_choice()
            predictions[key] = (
                chosen if cohort.stack is None else replace(scored[key], optimism=chosen.optimism)
            )
            # After feature selection it is the same model on the same rows, so the choice flatters it as much.
            key = f"{cohort.name} ({config.select})", recommended[cohort.name]
            if config.select and key in scored:
                predictions[key] = replace(scored[key], optimism=chosen.optimism)
    return replace(focal, recommended=recommended, is_by_rule=is_by_rule, close=tuple(close)), predictions


def _at_all_landmarks(
    cohort: Cohort, cohorts: list[Cohort], compared: Mapping[str, Mapping[str, Predictions]]
) -> Mapping[str, Predictions]:
    """Pool each model's predictions over all landmarks, since one model serves them all."""
    if cohort.stack is None or not cohort.chooses_on_tested_rows:
        return compared[cohort.name]
    landmarks, joint = [other for other in cohorts if other.stack is cohort.stack], {}
    for model, current in compared[cohort.name].items():
        parts = [compared[other.name][model] for other in landmarks]
        names = ("y", "outputs", "predicted", "clusters", "splits", "repeats")
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in names
        }
        positions = [other.stacked_rows[part.positions] for other, part in zip(landmarks, parts, strict=True)]
        joint[model] = replace(
            current, **arrays, positions=np.concatenate(positions), n_rows=sum(part.n_rows for part in parts)
        )
    return joint


def _choose_focal(
    study: Study, cohorts: list[Cohort], usable: list[str], compared: Mapping[str, Mapping[str, Predictions]]
) -> Choice:
    config, is_proper = study.config, study.profile.proper_scores
    black_boxes = [model for model in usable if not study.given and _is_black_box(study.learners[model])]
    candidates = black_boxes if study.profile.black_boxes_first and black_boxes else usable
    on_training = is_proper and not any(cohort.chooses_on_tested_rows for cohort in cohorts)
    failed = [model for model in candidates if any(model not in by_model for by_model in compared.values())]
    if config.focal is not None and failed:
        ranks = dict.fromkeys(
            candidates, (np.nan, np.nan)
        )  # ranking would need more training, and the focal model is already named
    else:
        losses = [
            _losses(by_model[model], is_proper) if model in by_model else (np.inf, np.inf)
            for by_model in compared.values()
            for model in candidates
        ]
        # Rounded, so that scores that differ only by floating-point error tie.
        table = np.array([[float(f"{loss:.12g}") for loss in pair] for pair in losses])
        means = rankdata(table.reshape(len(cohorts), len(candidates), 2), axis=1).mean(axis=0)
        ranks = dict(zip(candidates, map(tuple, means), strict=True))
    best = min(candidates, key=ranks.__getitem__)

    if study.given:
        reason = "They are the models that were given." if usable[1:] else "It is the model that was given."
        return Choice(sorted(usable, key=lambda model: model != best), ranks, "", reason)
    if config.focal == "all":
        return Choice(usable, ranks, "", "Every model is explained (--focal all).")
    if config.focal is not None:
        return Choice([config.focal], ranks, config.focal, "was named with --focal.")
    if len(usable) == 1:
        return Choice([best], ranks, best, "is the only model.")
    if len(candidates) == 1:
        return Choice([best], ranks, best, "is the only model with no explanation of its own.")
    saw_test_rows = not on_training or (config.repeats or 1) > 1
    if len(failed) == len(candidates):
        reason = "is the first in the list, since no model could be cross-validated on the training rows."
        return Choice([best], ranks, best, reason)
    reason = _reason(study, cohorts, best, ranks, candidates != usable)
    if failed:
        reason += f" Training on its folds failed for {joined(failed)}."
    return Choice([best], ranks, best, reason, saw_test_rows)


def _is_black_box(learner: Learner) -> bool:
    return not learner.family and not learner.is_baseline


def _losses(predictions: Predictions, is_proper: bool) -> tuple[float, ...]:
    task = predictions.task
    if is_proper:
        return task.proper_losses(predictions.y, predictions.outputs)
    return tuple(
        predictions.values[measure.name] * (-1 if measure.better == "high" else 1) for measure in task.ranking
    )


def _reason(
    study: Study, cohorts: list[Cohort], best: str, ranks: dict[str, tuple[float, float]], is_among_some: bool
) -> str:
    config, is_proper = study.config, study.profile.proper_scores
    measures = [
        task.proper_scores if is_proper else task.ranking
        for task in (cohort.dataset.task for cohort in cohorts)
    ]
    first, second = (
        " or ".join(sorted({measure.title for measure in side})) for side in zip(*measures, strict=True)
    )
    what = (
        f"the best {first}"
        if len(cohorts) == 1
        else f"the best average {first} rank over the {len(cohorts)} data sets"
    )
    remarks = []
    if sum(rank == ranks[best][0] for rank, _ in ranks.values()) > 1:
        remarks.append(f"A tie went by {second}, then by the order of the list.")
    if not is_proper:
        where = "on the test rows"
    elif any(cohort.chooses_on_tested_rows for cohort in cohorts):
        where = "on the held-out rows"
    else:
        is_sampled = any(len(cohort.splits[0].train) > MOST_ROWS for cohort in cohorts)
        where = f"in cross-validation on {f'up to {MOST_ROWS:,}' if is_sampled else 'the'} training rows"
        if any(len(np.unique(cohort.clusters[cohort.splits[0].train])) == 1 for cohort in cohorts):
            remarks.append("They are all of one group, so its folds part rows and not groups.")
        if (config.repeats or 1) > 1:
            remarks.append("Those are the first split's, and later repeats test some of them.")
    among = " among the models with no explanation of their own" if is_among_some else ""
    return " ".join([f"has {what} {where}{among} ({', '.join(ranks)}).", *remarks])


def _no_model(predictions: AllPredictions) -> Exception:
    (dataset, model), problem = next(
        (key, result) for key, result in predictions.items() if isinstance(result, Problem)
    )
    if problem.status == MISSING_DEPENDENCY:
        return MissingDependencyError(problem.note)
    return InputError(f"No model could be trained. {model} on {dataset}: {problem.note}")
