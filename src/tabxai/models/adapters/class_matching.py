"""Which output of a user's model stands for which class of the data."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from scipy.stats import mannwhitneyu

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.task import Task
from tabxai.models.adapters.pipeline import Cutoff
from tabxai.models.libraries import is_a
from tabxai.tasks import Binary, task_for

Groups = tuple[tuple[int, ...], ...]

_REFUTED = 0.001  # a one-sided p-value: a model that has learnt nothing keeps the assumed order


@dataclass(frozen=True)
class Matched:
    """A model's task, with its classes named by the labels of the data."""

    task: Task
    groups: Groups | None = None  # per class, the model's columns that are summed; None if one each, in order
    notes: tuple[str, ...] = ()
    is_assumed: bool = False  # the model does not say which output is which class


def match_classes(
    model_classes: Sequence[Any], task: Task | None, pooled: Mapping[Any, Sequence[Any]] | None
) -> Matched:
    """Name the model's columns, in its own order, by the labels of the data."""
    if task is None:
        return Matched(task_for(tuple(model_classes)))
    if not (pooled and isinstance(task, Binary)):
        labels, notes = _labels(model_classes, task.classes)
    elif len(model_classes) > 2:
        return _pool(model_classes, task, pooled)
    else:
        labels, notes = _pooled_labels(model_classes, task, pooled)
    is_assumed = bool(notes)
    unknown = [label for label in task.classes if label not in labels]
    extra = [label for label in labels if label not in task.classes]
    groups = None
    if unknown:
        notes += (f"The model does not know the classes {listed(unknown)}: their probability is always 0.",)
        groups = (*((at,) for at in range(len(model_classes))), *(() for _ in unknown))
    if extra:
        notes += (f"The model also predicts {listed(extra)}, which the data does not hold.",)
    return Matched(reordered(task, (*labels, *unknown)), groups, notes, is_assumed)


def turned_if_wrong(matched: Matched, task: Task, outputs: Array, y: Array) -> Matched:
    """Swap two classes whose order was only assumed, if the training rows clearly refute it. Refuse more than two.

    `outputs` are the model's for rows whose classes, as positions in those of `task`, are `y`.
    """
    classes = matched.task.classes
    if len(classes) > 2:
        for at, label in enumerate(classes):
            if (
                auroc := _reversed_auroc(outputs[:, at], y == task.classes.index(label), len(classes))
            ) is not None:
                raise InputError(
                    f"The model does not name its classes, and they are not in the sorted order {listed(classes)}: on the "
                    f"training rows, its output {at} has an AUROC of {1 - auroc:.2f} for {str(label)!r}. Give the target "
                    "as the model's codes, or a function that returns a DataFrame with the classes as its columns."
                )
        return matched
    if (auroc := _reversed_auroc(outputs[:, 1], y == task.classes.index(classes[1]), 1)) is None:
        return matched
    note = (
        f"The model does not name its classes. Its class 1, or only output, was taken to be {str(classes[0])!r}, "
        f"as the training rows show (AUROC {auroc:.2f}, against {1 - auroc:.2f} for {str(classes[1])!r})."
    )
    return Matched(reordered(task, classes[::-1]), notes=(note,))


def _reversed_auroc(risks: Array, is_member: Array, n_tests: int) -> float | None:
    """1 − AUROC, if the members of a class clearly have the lower risks of it; otherwise None."""
    if is_member.all() or not is_member.any():
        return None
    ranks = mannwhitneyu(risks[is_member], risks[~is_member], alternative="less", method="asymptotic")
    is_clear = ranks.pvalue < _REFUTED / n_tests
    return 1 - ranks.statistic / (is_member.sum() * (~is_member).sum()) if is_clear else None


def with_own_ties(task: Task, estimator: Any) -> Task:
    """At exactly one half, scikit-learn's gradient boosting answers its second class, unlike all others."""
    if (
        not isinstance(task, Binary)
        or task.threshold != 0.5
        or not is_a(estimator, "GradientBoostingClassifier")
    ):
        return task
    return task.changed(ties_positive=task.positive == 1)


def reordered(task: Task, classes: tuple[Any, ...]) -> Task:
    """The task with its classes in this order. At one half, a model answers with its first class."""
    if len(classes) != 2 or not isinstance(task, Binary):
        return task_for(classes)
    positive = classes.index(task.classes[task.positive])
    ties_positive = task.ties_positive or (positive == 0 and task.threshold == 0.5)
    return task.changed(classes=classes, positive=positive, ties_positive=ties_positive)


def with_cutoff(task: Binary, model_classes: Sequence[Any], cutoff: Cutoff, *, keep_positive: bool) -> Task:
    """The task that decides as a model with a threshold of its own does."""
    position = 1 if cutoff.label is None else list(model_classes).index(cutoff.label)
    if keep_positive and position != task.positive:
        # In floats 1 − 0.9 is below 0.1, and a forest's votes often lie exactly on the threshold.
        rest = float(1 - Decimal(repr(float(cutoff.probability))))
        return task.changed(threshold=rest, ties_positive=False)
    return task.changed(positive=position, threshold=cutoff.probability, ties_positive=True)


def _labels(model_classes: Sequence[Any], wanted: Sequence[Any]) -> tuple[list[Any], tuple[str, ...]]:
    """For each class of the model, the data's label (or its own, if the data lacks it), and what was assumed."""
    spellings: tuple[Callable[[Any], Any], ...] = (lambda label: label, _text)
    for spell in spellings:
        theirs, ours = {spell(label): label for label in wanted}, [spell(label) for label in model_classes]
        is_distinct = len(theirs) == len(wanted) and len(set(ours)) == len(model_classes)
        if is_distinct and (set(ours) <= set(theirs) or set(theirs) <= set(ours)):
            return [theirs.get(key, label) for key, label in zip(ours, model_classes, strict=True)], ()
    if _are_codes(model_classes) and len(model_classes) == len(wanted):
        are_numbers = all(isinstance(label, numbers.Real) for label in wanted)
        in_order = sorted(wanted) if are_numbers else sorted(wanted, key=str)
        labels = [in_order[int(code)] for code in model_classes]
        return labels, (_assumed(model_classes, labels, "the data's classes in sorted order"),)
    raise InputError(
        f"The model's classes are {listed(model_classes)}, but the target holds {listed(wanted)}. "
        "Give the target as it was when the model was fitted."
    )


def _pooled_labels(
    model_classes: Sequence[Any], task: Binary, pooled: Mapping[Any, Sequence[Any]]
) -> tuple[list[Any], tuple[str, ...]]:
    """The labels of a two-class model for a pooled target. It knows one value of each side, or was fitted on 0 and 1."""
    side = {_text(value): label for label in task.classes for value in (label, *pooled.get(label, ()))}
    by_value = [side.get(_text(label)) for label in model_classes]
    if _are_codes(model_classes):
        labels = [task.classes[task.positive if code else 1 - task.positive] for code in model_classes]
        return labels, (_assumed(model_classes, labels, "negative and positive"),)
    if set(by_value) == set(task.classes):
        return by_value, ()
    return _labels(model_classes, task.classes)


def _pool(model_classes: Sequence[Any], task: Binary, pooled: Mapping[Any, Sequence[Any]]) -> Matched:
    members = {label: tuple(pooled.get(label, ())) for label in task.classes}
    positive, negative = task.classes[task.positive], task.classes[1 - task.positive]
    members[positive] = members[positive] or (positive,)
    values = [*members[positive], *(members[negative] or (negative,))]
    try:
        labels, notes = _labels(model_classes, values)
    except InputError:
        if members[negative] or not {_text(value) for value in members[positive]} <= set(
            map(_text, model_classes)
        ):
            raise
        # The other label only stands for "the rest".
        labels, notes = _labels(model_classes, members[positive])
    inside = tuple(at for at, label in enumerate(labels) if label in members[positive])
    outside = tuple(at for at in range(len(model_classes)) if at not in inside)
    summed = listed(model_classes[at] for at in inside)
    note = f"The probability of {str(positive)!r} is the sum of the model's for {summed}."
    return Matched(task, (outside, inside) if task.positive == 1 else (inside, outside), (*notes, note))


def _are_codes(model_classes: Sequence[Any]) -> bool:
    return all(isinstance(label, numbers.Real) for label in model_classes) and sorted(model_classes) == list(
        range(len(model_classes))
    )


def _assumed(model_classes: Sequence[Any], labels: Sequence[Any], how: str) -> str:
    pairs = ", ".join(f"{code} = {str(label)!r}" for code, label in zip(model_classes, labels, strict=True))
    return f"The model's classes are codes, which were taken to be {how}: {pairs}."


def _text(label: Any) -> str:
    """Normalise a label's case and outer spaces, and write 1.0 as 1."""
    text = str(label).strip().casefold()
    return text.removesuffix(".0") if text.removesuffix(".0").lstrip("-").isdigit() else text
