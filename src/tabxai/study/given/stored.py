"""A model that tabxai stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabxai.core.errors import InputError
from tabxai.core.task import Task
from tabxai.data.dataset import Dataset
from tabxai.data.repeated.new_patients import rows_at_landmarks
from tabxai.models.equation.equation import Development
from tabxai.models.equation.terms import place_of
from tabxai.models.model import Model
from tabxai.models.widening import Selection, widened_model
from tabxai.study.config.options import Source
from tabxai.study.given.base import Given, position_in
from tabxai.study.keeping import KeptModel
from tabxai.tasks import Binary, Regression, Survival


@dataclass(frozen=True, eq=False)
class StoredModel(Given):
    """One of ours. It reads the rows as it does in `explain`, so that both give the same risks."""

    kept: KeptModel
    cautions: Sequence[str] = ()

    @property
    def title(self) -> str:
        return self.kept.title

    @property
    def columns(self) -> Sequence[str]:
        return self.kept.intake.needed

    @property
    def horizons(self) -> Sequence[float]:
        return [task.horizon] if isinstance(task := self.kept.model.task, Survival) else []

    @property
    def development(self) -> Development:
        return self.kept.development

    def prepared(self, data: Dataset, source: Source) -> Dataset:
        _check_same_outcome(self.kept, data.task)
        intake, own = self.kept.intake, self.kept.intake.schema
        if data.landmarks is None:
            new = intake.read(source.data, dict(source.options.reading))
            rows, said = new.rows[data.row_numbers], new.notes
        else:
            rows, said = rows_at_landmarks(intake, data, source.data, source.options)
        X, columns = data.X.copy(), list(data.schema.columns)
        for name in self.columns:
            at, theirs = position_in(data.schema, name), own.names.index(name)
            X[:, at] = rows[:, theirs]
            columns[at] = replace(own.columns[theirs], name=columns[at].name, key=columns[at].key)
        notes = tuple(dict.fromkeys([*data.notes, *said, *self.cautions]))
        return replace(data, X=X, schema=replace(data.schema, columns=tuple(columns)), notes=notes)

    def model(self, data: Dataset) -> Model:
        model = self.kept.model
        task = (
            data.task.changed(threshold=model.task.threshold) if isinstance(model.task, Binary) else data.task
        )
        model = replace(model, task=task, has_own_threshold=True)
        return widened_model(model, self.selection(data), data.schema, data.X)

    def selection(self, data: Dataset) -> Selection:
        own = self.kept.intake.schema
        positions, codes = np.zeros(len(own), np.intp), {}
        for at in map(own.names.index, self.columns):
            positions[at] = position_in(data.schema, own.names[at])
            ours, theirs = own.columns[at].categories, data.schema.columns[positions[at]].categories
            if ours == theirs:
                continue
            if not (ours and theirs) or "(other)" in (*ours, *theirs):
                raise InputError(
                    f"The stored models read {own.names[at]!r} in different ways. Validate them one by one."
                )
            codes[at] = np.array([place_of(level, ours) for level in theirs], dtype=np.float64)
        return Selection(positions, codes)


def _check_same_outcome(kept: KeptModel, task: Task) -> None:
    own, start = kept.model.task, f"The stored model predicts {kept.target}"
    if isinstance(own, Survival):
        if not isinstance(task, Survival):
            raise InputError(f"{start}, an event in time. Name the column of the follow-up with --duration.")
        if own.horizon != task.horizon or (own.unit and task.unit and own.unit != task.unit):
            raise InputError(
                f"{start}, and the horizon is {task.horizon_words}. Give --horizon {own.horizon:g}, with the "
                f"follow-up in {own.unit or 'the same unit'}."
            )
    elif not isinstance(own, Binary | Regression) or isinstance(own, Binary) != isinstance(task, Binary):
        raise InputError(
            f"{start} ({own.describe_outcome()}), and the target has {task.describe_outcome()}. "
            "Check --target, --positive and --task."
        )
    elif isinstance(own, Binary) and place_of(own.output_name(1), task.classes) == 0:
        raise InputError(
            f"{start} = {own.output_name(1)!r}, and the positive class is {task.output_name(1)!r}. "
            f"Give --positive {own.output_name(1)!r}."
        )
