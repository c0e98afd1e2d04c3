"""A user's function or stored attributions, behind the interface of an explainer."""

import threading
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tabxai.core.arrays import Array, Rows
from tabxai.core.errors import InputError, listed
from tabxai.core.explanations.attributions import Attributions
from tabxai.core.memo import Memo
from tabxai.core.task import Task
from tabxai.explainers.base import Explainer
from tabxai.explainers.custom.containers import Given, read_given
from tabxai.explainers.hooks import Batch
from tabxai.tasks import Binary, Multiclass

_TRIAL_ROWS = 12
_LINKS: dict[str, Callable[[Array], Array]] = {
    "probability": np.asarray,
    "log-odds": expit,
    "logit": lambda totals: softmax(totals, axis=1),
    "target": np.asarray,
    "log target": lambda totals: np.exp(np.minimum(totals, 700)),
}


def custom_explainer(name: str, given: Any, test_rows: Rows) -> Explainer[Attributions]:
    """`given` is a function of a DataFrame, or holds attributions for all of the encoded `test_rows`."""
    return _Function(name, given) if callable(given) else _Stored(name, given, test_rows)


@dataclass(frozen=True)
class _Reading:
    """The class and unit of the user's numbers, which their containers do not state."""

    task: Task
    about: int  # two classes: the one that a single table is about
    unit: str = ""  # known only from base values

    def by_output(self, numbers: Array, whole: float = 0.0) -> Array:
        """Expand the one column of a two-class model to both. The other class gets `whole` minus it."""
        if not isinstance(self.task, Binary) or numbers.shape[-1] == 2:
            return numbers
        pair = [whole - numbers, numbers]
        return np.concatenate(pair if self.about == 1 else pair[::-1], axis=-1)

    def base(self, given: Given) -> Array:
        assert given.base is not None
        return self.by_output(given.base, float(self.unit == "probability"))

    def outputs(self, given: Given) -> Array:
        return self.by_output(_LINKS[self.unit](given.base + given.values.sum(axis=1)), 1.0)


def _reading(task: Task, given: Given, outputs: Array) -> _Reading:
    """The unit and class in which base values and attributions come nearest to the model's outputs."""
    positive = task.positive if isinstance(task, Binary) else 1
    if given.base is None or (isinstance(task, Multiclass) and given.values.shape[2] == 1):
        return _Reading(task, positive)
    # A single table of the shap package is about the model's second class, whichever is positive.
    readings = [
        _Reading(task, about, unit) for about in (positive, 1) for unit in (task.output_unit, task.link_unit)
    ]
    return min(readings, key=lambda reading: np.nansum(np.abs(reading.outputs(given) - outputs)))


class _Custom(Explainer[Attributions]):
    gives = frozenset({"attributions", "signs"})

    def __init__(self, name: str) -> None:
        self.name = name  # type: ignore[misc]

    @abstractmethod
    def _given(self, batch: Batch) -> Given: ...

    def explain_batch(self, batch: Batch) -> Attributions:
        given, reading = self._given(batch), self._reading
        values = reading.by_output(given.values)
        rows, outputs = np.arange(len(values)), np.minimum(batch.class_index, values.shape[2] - 1)
        return Attributions(
            **self.about(batch),
            values=values[rows, :, outputs],
            unit=reading.unit or f"unit of {self.name}",
            base=reading.base(given)[rows, outputs] if reading.unit else None,
            reconstruction=reading.outputs(given) if reading.unit else None,
            note=self._note,
        )

    def _read(self, given: Any, rows: Rows) -> Given:
        model = self.context.model
        read = read_given(self.name, given, len(rows), model)
        if (
            isinstance(given, Attributions)
            and isinstance(model.task, Multiclass)
            and given.labels == model.task.classes
        ):
            is_other = given.class_index != model.decide(rows)
            if is_other.any():
                raise InputError(
                    f"For {is_other.sum()} of {len(rows)} rows, the attributions of {self.name!r} are not about the "
                    "predicted class, which a run explains. Leave `classes` out of explain, or give classes='all'."
                )
        return read

    def _settle(self, given: Given, rows: Rows) -> None:
        """Decide once, for all chunks, how the numbers are read and what they support."""
        model = self.context.model
        task = model.task
        self._reading = reading = _reading(task, given, model.predict(rows))
        self.gives = frozenset({"attributions", *(["reconstruction"] if reading.unit else [])})
        notes = [] if given.is_named else [f"The columns were taken to be {listed(model.schema.names, 5)}."]
        if (given.values < 0).any():
            self.gives |= {"signs"}
        if given.values.shape[2] == 1 and task.n_outputs > 1:
            about = (
                "each row's prediction"
                if isinstance(task, Multiclass)
                else repr(task.output_name(reading.about))
            )
            notes.append(f"The attributions were taken to be about {about}.")
        if reading.unit:
            notes.append(
                f"Their unit was taken to be {reading.unit}, in which they come nearest to the model."
            )
        elif given.base is not None:
            notes.append("Fidelity needs attributions and base values for every class.")
        self._note = " ".join(notes)


class _Stored(_Custom):
    def __init__(self, name: str, stored: Any, test_rows: Rows) -> None:
        super().__init__(name)
        self._stored, self._test_rows = stored, test_rows

    @property
    def _streams(self) -> frozenset[str]:
        return frozenset({"original"})

    def prepare(self) -> None:
        self._check_order()
        self._all = self._read(self._stored, self._test_rows)
        self._settle(self._all, self._test_rows)

    def _given(self, batch: Batch) -> Given:
        assert batch.numbers is not None
        return self._all.take(batch.numbers)

    def _check_order(self) -> None:
        """Refuse attributions for the test rows in another order, if their container keeps the rows that it explains."""
        stored, schema = self._stored, self.context.model.schema
        try:
            if isinstance(stored, Attributions):
                theirs = schema.encode(stored.schema.decode(stored.rows))
            else:
                theirs = schema.encode(pd.DataFrame(stored.data, columns=stored.feature_names))
        except (AttributeError, TypeError, ValueError):
            return
        one, other = (np.nan_to_num(rows).astype(np.float32) for rows in (theirs, self._test_rows))
        is_reordered = np.array_equal(one[np.lexsort(one.T)], other[np.lexsort(other.T)])
        if is_reordered and not np.array_equal(one, other):
            raise InputError(
                f"The attributions of {self.name!r} are for the test rows in another order. Give both in one."
            )


class _Function(_Custom):
    def __init__(self, name: str, function: Callable[[pd.DataFrame], Any]) -> None:
        super().__init__(name)
        self._function, self._memo = function, Memo()

    def prepare(self) -> None:
        background = self.context.background
        rows = background[np.unique(np.linspace(0, len(background) - 1, _TRIAL_ROWS).astype(np.intp))]
        first, second = self._call(rows), self._call(rows)
        self.is_random = not np.array_equal(first.values, second.values, equal_nan=True)
        self._settle(first, rows)

    def _given(self, batch: Batch) -> Given:
        given = self._call(batch.rows)
        if self._reading.unit and given.base is None:
            raise InputError(
                f"The explainer {self.name!r} gave base values for some rows only. Give all or none."
            )
        return given

    def _call(self, rows: Rows) -> Given:
        model = self.context.model
        # the user's function need not be thread-safe
        with self._memo.get("one call at a time", threading.Lock):
            return self._read(self._function(model.schema.decode(rows)), rows)
