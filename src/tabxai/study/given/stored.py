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
    """A stored tabxai model. It reads rows as `explain` does, so that both give the same risks."""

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
        intake, stored_schema = self.kept.intake, self.kept.intake.schema
        if data.landmarks is None:
            new = intake.read(source.data, dict(source.options.reading))
            rows, reading_notes = new.rows[data.row_numbers], new.notes
        else:
            rows, reading_notes = rows_at_landmarks(intake, data, source.data, source.options)
        X, columns = data.X.copy(), list(data.schema.columns)
        for name in self.columns:
            position, stored_position = position_in(data.schema, name), stored_schema.names.index(name)
            X[:, position] = rows[:, stored_position]
            columns[position] = replace(
                stored_schema.columns[stored_position], name=columns[position].name, key=columns[position].key
            )
        notes = tuple(dict.fromkeys([*data.notes, *reading_notes, *self.cautions]))
        return replace(data, X=X, schema=replace(data.schema, columns=tuple(columns)), notes=notes)

    def model(self, data: Dataset) -> Model:
        model = self.kept.model
        task = (
            data.task.changed(threshold=model.task.threshold) if isinstance(model.task, Binary) else data.task
        )
        model = replace(model, task=task, has_own_threshold=True)
        return widened_model(model, self.selection(data), data.schema, data.X)

    def selection(self, data: Dataset) -> Selection:
        stored_schema = self.kept.intake.schema
        positions, codes = np.zeros(len(stored_schema), np.intp), {}
        for position in map(stored_schema.names.index, self.columns):
            positions[position] = position_in(data.schema, stored_schema.names[position])
            stored_levels, data_levels = (
                stored_schema.columns[position].categories,
                data.schema.columns[positions[position]].categories,
            )
            if stored_levels == data_levels:
                continue
            if not (stored_levels and data_levels) or "(other)" in (*stored_levels, *data_levels):
                raise InputError(
                    f"The stored models read {stored_schema.names[position]!r} in different ways. Validate them one by one."
                )
            codes[position] = np.array(
                [place_of(level, stored_levels) for level in data_levels], dtype=np.float64
            )
        return Selection(positions, codes)


def _check_same_outcome(kept: KeptModel, task: Task) -> None:
    stored_task, start = kept.model.task, f"The stored model predicts {kept.target}"
    if isinstance(stored_task, Survival):
        if not isinstance(task, Survival):
            raise InputError(f"{start}, an event in time. Name the column of the follow-up with --duration.")
        if stored_task.horizon != task.horizon or (
            stored_task.unit and task.unit and stored_task.unit != task.unit
        ):
            raise InputError(
                f"{start}, and the horizon is {task.horizon_words}. Give --horizon {stored_task.horizon:g}, with the "
                f"follow-up in {stored_task.unit or 'the same unit'}."
            )
    elif not isinstance(stored_task, Binary | Regression) or isinstance(stored_task, Binary) != isinstance(
        task, Binary
    ):
        raise InputError(
            f"{start} ({stored_task.describe_outcome()}), and the target has {task.describe_outcome()}. "
            "Check --target, --positive and --task."
        )
    elif isinstance(stored_task, Binary) and place_of(stored_task.output_name(1), task.classes) == 0:
        raise InputError(
            f"{start} = {stored_task.output_name(1)!r}, and the positive class is {task.output_name(1)!r}. "
            f"Give --positive {stored_task.output_name(1)!r}."
        )
