"""From the target column to a task."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tabxai.core.arrays import Array
from tabxai.core.errors import InputError, listed
from tabxai.core.task import Task
from tabxai.core.wording import Note
from tabxai.data.levels import levels_of
from tabxai.data.names import Finder
from tabxai.data.reading.table import fold
from tabxai.data.reading.words import NO, YES
from tabxai.tasks import task_for

MAX_CLASSES = 100
_MOST_GUESSED_CLASSES = 10  # a target with more whole numbers than this is taken for a quantity

_EVENTS = YES | {"positive", "pos", "+", "present", "malignant", "dead", "died", "death", "deceased", "case"}
_EVENTS |= {"abnormal", "disease", "diseased", "sick", "event"}
_NON_EVENTS = NO | {"negative", "neg", "-", "absent", "benign", "alive", "survived", "control", "normal"}
_NON_EVENTS |= {"healthy", "none"}


@dataclass(frozen=True)
class Target:
    task: Task
    y: Array
    pooled: dict[Any, tuple[Any, ...]] = field(default_factory=dict)


def make_target(
    values: pd.Series, is_training: Array, *, positive: tuple[Any, ...], task: str | None, notes: list[str]
) -> Target:
    """Choose the task and encode the target. `values` must have no missing cell."""
    name = str(values.name)
    if values.dtype.kind in "mM":
        raise InputError(f"The target {name!r} holds dates or times. Choose a column of classes or numbers.")
    if positive and task == "regression":
        raise InputError("--positive names a class, and regression has none. Leave one of the two out.")
    codes, labels = levels_of(values, sort=True)
    if len(labels) < 2:
        raise InputError(
            f"The target {name!r} has only one value, {listed(labels)}, so there is nothing to predict."
        )
    if task is None and not positive and values.dtype.kind in "fiu" and len(labels) > 2:
        is_whole = all(isinstance(label, int) for label in labels)
        if is_whole and len(labels) <= min(_MOST_GUESSED_CLASSES, len(values) / 2):
            notes.append(
                Note(
                    f"Took the {len(labels)} values of {name!r} for classes.",
                    "--task regression overrules that.",
                )
            )
        else:
            task = "regression"
            other = "--task classification overrules that." if is_whole and len(labels) <= MAX_CLASSES else ""
            notes.append(
                Note(
                    f"Took {name!r}, with {len(labels):,} different numbers, for a regression target.", other
                )
            )
    if task == "regression":
        if texts := [label for label in labels if isinstance(label, str)]:
            raise InputError(f"Regression needs numbers, but the target {name!r} holds {listed(texts, 3)}.")
        return Target(task_for(), np.array(labels, dtype=np.float64)[codes])

    if positive:
        chosen = Finder(labels, f"the target {name!r}").several("positive value", positive)
    elif len(labels) == 2:
        chosen = [_assumed_positive(labels, np.bincount(codes[is_training], minlength=2))]
        notes.append(
            Note(f"The positive class of {name!r} is {str(chosen[0])!r}.", "Use --positive to change it.")
        )
    else:
        _check_classes(name, labels, len(values))
        return Target(task_for(tuple(labels)), codes)
    return _against_rest(name, codes, labels, chosen)


def _check_classes(name: str, labels: list[Any], n_rows: int) -> None:
    if len(labels) > MAX_CLASSES or len(labels) == n_rows:
        limit = f"the limit is {MAX_CLASSES} classes" if len(labels) > MAX_CLASSES else "one for each row"
        raise InputError(
            f"The target {name!r} has {len(labels):,} different values ({listed(labels, 3)}); {limit}. "
            "Choose another column, name some with --positive, or use --task regression for numbers."
        )


def _against_rest(name: str, codes: Array, labels: list[Any], chosen: list[Any]) -> Target:
    rest = [label for label in labels if label not in chosen]
    if not rest or not chosen:
        raise InputError(f"--positive must name some values of {name!r} and leave some: {listed(labels)}.")
    positive = chosen[0] if len(chosen) == 1 else " or ".join(map(str, chosen))
    negative = rest[0] if len(rest) == 1 else "rest"
    if negative == positive:
        negative = f"not {positive}"
    pooled = {
        label: tuple(values) for label, values in ((negative, rest), (positive, chosen)) if len(values) > 1
    }
    is_positive = np.array([label in chosen for label in labels])
    return Target(task_for((negative, positive)), is_positive[codes].astype(np.intp), pooled)


def names_an_event(label: Any) -> bool:
    """Whether a value is a word such as "dead"."""
    return fold(label) in _EVENTS - YES


def named_positive(labels: list[Any]) -> Any:
    """The one of two labels that reads as positive, such as "yes" or "dead"; None if neither does."""
    words = [fold(label) for label in labels]
    for at in (0, 1):
        word, other = words[at], words[1 - at]
        is_negated = re.fullmatch(rf"(no|not|non|without)[ _-]?{re.escape(word)}", other)
        if is_negated or (word in _EVENTS) + (other in _NON_EVENTS) > (other in _EVENTS) + (
            word in _NON_EVENTS
        ):
            return labels[at]
    return None


def _assumed_positive(labels: list[Any], counts: Array) -> Any:
    if not any(isinstance(label, str) for label in labels):
        return labels[1]
    named = named_positive(labels)
    return labels[int(counts[1] <= counts[0])] if named is None else named
